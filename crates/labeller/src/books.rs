//! The files that answers go to. Each change reads its file afresh and replaces it atomically, so
//! edits from outside are kept and a kill loses nothing.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use anyhow::Result;
use fewlabel_pipeline::{Answers, Book, LabelsFile, Project};

use crate::locked;

/// A file's size, and when it was written. A missing file has none.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Version(Option<(u64, SystemTime)>);

impl Version {
    pub fn of(path: &Path) -> Self {
        Self(path.metadata().and_then(|file| Ok((file.len(), file.modified()?))).ok())
    }
}

/// One answer that becomes another. An empty one is none.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Change {
    pub book: Book,
    pub row: usize,
    pub from: String,
    pub to: String,
}

pub(crate) struct Books {
    project: Project,
    pub labels: PathBuf,
    /// What was last read, from which version of each book.
    known: Mutex<([Version; Book::ALL.len()], Arc<Answers>)>,
}

impl Books {
    pub fn new(project: Project, labels: PathBuf) -> Self {
        Self { project, labels, known: Mutex::default() }
    }

    fn read(&self, book: Book) -> Result<LabelsFile> {
        Ok(self.project.read_book(book, &self.labels)?)
    }

    /// As they are on disk now.
    pub fn answers(&self) -> Result<Arc<Answers>> {
        let mut known = locked(&self.known);
        for book in Book::ALL {
            let version = Version::of(&book.beside(&self.labels));
            if version != known.0[book as usize] {
                known.1 = Answers::clone(&known.1).with(book, self.read(book)?.labels()).into();
                known.0[book as usize] = version;
            }
        }
        Ok(known.1.clone())
    }

    /// The caller has the lock on the labels file. Nothing is written if a file cannot take its changes.
    pub fn write(&self, changes: &[Change]) -> Result<()> {
        let mut files = BTreeMap::new();
        for Change { book, row, to, .. } in changes {
            if !files.contains_key(book) {
                files.insert(*book, self.read(*book)?);
            }
            files
                .entry(*book)
                .and_modify(|file| file.set(*row, to, &self.project.corpus().register));
        }
        let contents = files.iter().map(|(book, file)| Ok((*book, file.to_bytes()?)));
        for (book, bytes) in contents.collect::<Result<Vec<_>>>()? {
            fewlabel_files::write_atomically(&book.beside(&self.labels), &bytes)?;
            // Two writes within one tick of the clock can have the same version.
            locked(&self.known).0[book as usize] = Version::default();
        }
        Ok(())
    }
}
