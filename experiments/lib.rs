//! The experiment files beside this one, by name.

macro_rules! embedded {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!($name, ".toml")))),*] };
}

pub const EMBEDDED: &[(&str, &str)] = embedded!(
    "ablation",
    "article",
    "article-small",
    "clusters",
    "digits",
    "emnist-letters",
    "exhaustive",
    "fashion-mnist",
    "few-labels",
    "few-labels-english",
    "mnist"
);
