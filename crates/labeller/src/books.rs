//! The files that answers go to. Each change starts from its file as that is now, and replaces it atomically, so
//! edits from outside are kept and a kill loses nothing.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::SystemTime;

use anyhow::Result;
use fewlabel_pipeline::{Answers, Book, LabelsFile, Project};

use crate::locked;

/// A file's size, when it was written, and its inode, which tells two writes within one tick of the
/// clock apart. A missing file has none.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Version(Option<(u64, SystemTime, u64)>);

impl Version {
    pub fn of(path: &Path) -> Self {
        #[cfg(unix)]
        let inode = std::os::unix::fs::MetadataExt::ino;
        #[cfg(not(unix))]
        let inode = |_: &std::fs::Metadata| 0;
        Self(path.metadata().and_then(|file| Ok((file.len(), file.modified()?, inode(&file)))).ok())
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
    known: Mutex<Known>,
}

/// What was last read or written.
#[derive(Default)]
struct Known {
    files: BTreeMap<Book, (Version, LabelsFile)>,
    answers: Arc<Answers>,
}

impl Known {
    fn take_in(&mut self, book: Book, version: Version, file: LabelsFile) {
        self.answers = Answers::clone(&self.answers).with(book, file.labels()).into();
        self.files.insert(book, (version, file));
    }
}

impl Books {
    pub fn new(project: Project, labels: PathBuf) -> Self {
        Self { project, labels, known: Mutex::default() }
    }

    fn current(&self) -> Result<MutexGuard<'_, Known>> {
        let mut known = locked(&self.known);
        for book in Book::ALL {
            let version = Version::of(&book.beside(&self.labels));
            if known.files.get(&book).is_none_or(|file| file.0 != version) {
                known.take_in(book, version, self.project.read_book(book, &self.labels)?);
            }
        }
        Ok(known)
    }

    /// As they are on disk now.
    pub fn answers(&self) -> Result<Arc<Answers>> {
        Ok(self.current()?.answers.clone())
    }

    /// The caller has the lock on the labels file. Nothing is written if a file cannot take its changes.
    pub fn write(&self, changes: &[Change]) -> Result<()> {
        let (mut known, mut edited) = (self.current()?, Vec::new());
        // A file that is taken out is read again if anything fails.
        for (book, (_, mut file)) in
            changes.iter().filter_map(|change| known.files.remove_entry(&change.book))
        {
            for change in changes.iter().filter(|change| change.book == book) {
                file.set(change.row, &change.to, &self.project.corpus().register);
            }
            edited.push((book, file.to_bytes()?, file));
        }
        for (book, bytes, file) in edited {
            let path = book.beside(&self.labels);
            fewlabel_files::write_atomically(&path, &bytes)?;
            if !file.entries().any(|entry| may_be_respelt(&entry.label)) {
                known.take_in(book, Version::of(&path), file);
            }
        }
        Ok(())
    }
}

/// Reading makes 3 of 3.0, and takes off the apostrophe that guards a formula.
fn may_be_respelt(label: &str) -> bool {
    label.ends_with(".0") || label.starts_with('\'')
}
