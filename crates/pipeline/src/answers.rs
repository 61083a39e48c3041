//! All that a user has said of a project's items, and the files that hold it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// The ending of the labelling page's record, [beside the labels](beside_labels).
pub const HISTORY: &str = "history.jsonl";

/// A file of answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Book {
    Labels,
    /// Answers on random items, which the fit never sees.
    Audit,
    /// Suspect labels that the user stands by.
    Confirmed,
    /// Items whose class the user cannot tell.
    Unclear,
}

impl Book {
    pub const ALL: [Self; 4] = [Self::Labels, Self::Audit, Self::Confirmed, Self::Unclear];

    /// Its file, for the labels file `labels`.
    pub fn beside(self, labels: &Path) -> PathBuf {
        match self {
            Self::Labels => labels.to_owned(),
            Self::Audit => beside_labels(labels, "audit.csv"),
            Self::Confirmed => beside_labels(labels, "confirmed.csv"),
            Self::Unclear => beside_labels(labels, "unclear.csv"),
        }
    }
}

/// The labels file with another `ending`. Through a link too, it lies beside the real one.
pub fn beside_labels(labels: &Path, ending: &str) -> PathBuf {
    let real =
        if labels.is_symlink() { fewlabel_files::behind_links(labels) } else { labels.to_owned() };
    real.with_extension(ending)
}

/// For each book, its (row, label) pairs. They ascend, so that the order in which they were written
/// down does not matter.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Answers([Vec<(usize, String)>; Book::ALL.len()]);

impl Answers {
    pub fn read<Fault>(
        mut read: impl FnMut(Book) -> Result<Vec<(usize, String)>, Fault>,
    ) -> Result<Self, Fault> {
        Book::ALL
            .into_iter()
            .try_fold(Self::default(), |answers, book| Ok(answers.with(book, read(book)?)))
    }

    pub fn with(mut self, book: Book, mut pairs: Vec<(usize, String)>) -> Self {
        pairs.sort();
        self.0[book as usize] = pairs;
        self
    }

    pub fn of(&self, book: Book) -> &[(usize, String)] {
        &self.0[book as usize]
    }

    pub fn get(&self, book: Book, row: usize) -> Option<&str> {
        let pairs = self.of(book);
        pairs.binary_search_by_key(&row, |pair| pair.0).ok().map(|place| pairs[place].1.as_str())
    }

    /// A label that was given since overrules "cannot tell".
    pub fn is_unclear(&self, row: usize) -> bool {
        self.get(Book::Unclear, row).is_some() && self.get(Book::Labels, row).is_none()
    }

    /// Whether the user stands by the label that the row has now.
    pub fn is_confirmed(&self, row: usize) -> bool {
        self.get(Book::Confirmed, row).is_some_and(|kept| Some(kept) == self.get(Book::Labels, row))
    }

    /// Whether the row needs no more asking for.
    pub fn settles(&self, row: usize) -> bool {
        [Book::Labels, Book::Audit, Book::Unclear]
            .into_iter()
            .any(|book| self.get(book, row).is_some())
    }
}
