//! The experiment files beside this one, by name.

macro_rules! embedded {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!($name, ".toml")))),*] };
}

pub const EMBEDDED: &[(&str, &str)] = embedded!(
    "ablation",
    "adults",
    "ag-news",
    "article",
    "article-small",
    "banking77",
    "banking77-test",
    "cifar25",
    "clusters",
    "digits",
    "emnist-letters",
    "exhaustive",
    "fashion-mnist",
    "few-labels",
    "few-labels-english",
    "flowers",
    "german-news",
    "hwu64",
    "mnist",
    "penguins",
    "solar-cells"
);
