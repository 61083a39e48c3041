//! The page's own files, which are part of the program.

macro_rules! embedded {
    ($($name:literal),* $(,)?) => {
        [$(($name, include_str!(concat!("../page/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = &embedded![
    "index.html",
    "page.css",
    "api.js",
    "dom.js",
    "item.js",
    "main.js",
    "naming.js",
    "panel.js",
    "store.js",
    "views/clusters.js",
    "views/history.js",
    "views/map.js",
    "views/question.js",
    "views/review.js",
];

/// Its type and its content.
pub(crate) fn find(path: &str) -> Option<(&'static str, &'static str)> {
    let wanted = if path.is_empty() { "index.html" } else { path };
    let (name, content) = FILES.iter().find(|file| file.0 == wanted)?;
    let kind = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        _ => "text/javascript; charset=utf-8",
    };
    Some((kind, content))
}
