//! What the page can change.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Mutex;

use anyhow::{Result, ensure};
use fewlabel_pipeline::Project;
use serde::Deserialize;

use crate::files::{Book, Files};
use crate::refit::{Answers, Refitter};

const MAX_LABEL_LETTERS: usize = 200;

pub(crate) struct Session<'a> {
    pub project: &'a Project,
    pub files: Files<'a>,
    pub refitter: Refitter<'a>,
    /// All rows in random order. An audit goes through them.
    pub audit_order: Vec<usize>,
    skipped: Mutex<BTreeSet<usize>>,
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "lowercase")]
pub(crate) enum Action {
    /// `was` is the label that the page believes the row to have. An empty label takes it away.
    Set {
        book: Book,
        row: usize,
        label: String,
        was: String,
    },
    Skip {
        row: usize,
        skipped: bool,
    },
    Rename {
        from: String,
        to: String,
    },
}

impl<'a> Session<'a> {
    pub fn new(project: &'a Project, labels: &Path) -> Result<Self> {
        // Through a link, the audit file too lies beside the real labels file.
        let files = Files { project, labels: fewlabel_files::behind_links(labels) };
        fewlabel_files::check_writable(&files.labels)?;
        let refitter = Refitter::new(project, answers(&files, BTreeSet::new())?);
        Ok(Self {
            project,
            files,
            refitter,
            audit_order: project.suggest_audit(&[], usize::MAX),
            skipped: Mutex::default(),
        })
    }

    /// As they are on disk now.
    pub fn answers(&self) -> Result<Answers> {
        answers(&self.files, self.skipped.lock().expect("no panic under the lock").clone())
    }

    pub fn check_row(&self, row: usize) -> Result<()> {
        ensure!(row < self.project.pool.items(), "the project has no row {row}");
        Ok(())
    }

    /// When this returns, the change is on disk.
    pub fn apply(&self, action: Action) -> Result<()> {
        let names = &self.project.names;
        match action {
            Action::Set { book, row, label, was } => {
                self.check_row(row)?;
                let (label, was) = (&checked(&label)?, fewlabel_items::composed(&was));
                self.files.edit(book, |file| {
                    let now = file
                        .labels()
                        .into_iter()
                        .find(|given| given.0 == row)
                        .map(|given| given.1)
                        .unwrap_or_default();
                    // Among whole numbers, the file reads 1.0 as 1.
                    let is_expected = [&*was, label.as_str()]
                        .iter()
                        .any(|text| *text == now || text.strip_suffix(".0") == Some(&now));
                    ensure!(
                        book == Book::Confirmed || is_expected,
                        "`{}` was changed elsewhere to `{now}`, and is left so",
                        names.of(row)
                    );
                    file.set(row, label, names);
                    Ok(())
                })
            }
            Action::Skip { row, skipped } => {
                self.check_row(row)?;
                let mut rows = self.skipped.lock().expect("no panic under the lock");
                if skipped {
                    rows.insert(row)
                } else {
                    rows.remove(&row)
                };
                Ok(())
            }
            Action::Rename { from, to } => {
                let to = &checked(&to)?;
                ensure!(!to.is_empty(), "a class needs a name");
                [Book::Labels, Book::Audit, Book::Confirmed].into_iter().try_for_each(|book| {
                    self.files.edit(book, |file| {
                        file.labels()
                            .iter()
                            .filter(|given| given.1 == from)
                            .for_each(|given| file.set(given.0, to, names));
                        Ok(())
                    })
                })
            }
        }
    }
}

fn answers(files: &Files, mut barred: BTreeSet<usize>) -> Result<Answers> {
    barred.extend(files.read(Book::Audit)?.labels().iter().map(|label| label.0));
    Ok(Answers { labels: files.read(Book::Labels)?.labels(), barred })
}

fn checked(label: &str) -> Result<String> {
    ensure!(
        label.chars().count() <= MAX_LABEL_LETTERS && !label.contains(char::is_control),
        "a label is one line of at most {MAX_LABEL_LETTERS} letters"
    );
    Ok(fewlabel_items::composed(label.trim()))
}
