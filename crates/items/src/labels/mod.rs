//! Files that people fill in: labels, and class shares.

mod class_shares;
mod file;
mod grid;

use unicode_normalization::UnicodeNormalization;

pub use class_shares::read_class_shares;
pub use file::{Entry, LabelsFile};

/// A label as it is read: keyboards and file systems differ in how they spell accents.
pub fn composed(label: &str) -> String {
    label.nfc().collect()
}

/// [`composed`] labels. pandas writes whole numbers as `3.0` once a column has an empty cell. Where
/// all labels are whole numbers, `3.0` is therefore `3`.
pub(crate) fn tidy_labels<'a>(labels: impl Iterator<Item = &'a str> + Clone) -> Vec<String> {
    let whole = labels.clone().map(|label| label.strip_suffix(".0").unwrap_or(label));
    if whole.clone().all(|label| label.is_empty() || label.parse::<i64>().is_ok()) {
        whole.map(String::from).collect()
    } else {
        labels.map(composed).collect()
    }
}
