//! What the page can change.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Mutex;

use anyhow::{Result, ensure};
use fewlabel_items::Fingerprint;
use fewlabel_pipeline::{Book, Corpus, Project};
use serde::Deserialize;

use crate::files::Files;
use crate::refit::{Answers, Refitter};

const MAX_LABEL_LETTERS: usize = 200;

pub(crate) struct Session {
    /// Of the items and the labels file.
    pub id: String,
    pub files: Files,
    pub refitter: Refitter,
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

impl Session {
    pub fn new(project: Project, labels: &Path) -> Result<Self> {
        let labels = std::path::absolute(labels)?;
        fewlabel_files::check_writable(&labels)?;
        let id = Fingerprint::of_parts(&[
            &project.id().0.to_le_bytes(),
            labels.as_os_str().as_encoded_bytes(),
        ]);
        let files = Files { project: project.clone(), labels };
        let audit_order = project.suggest_audit(&[], usize::MAX);
        let refitter = Refitter::start(project, answers(&files, BTreeSet::new())?);
        Ok(Self { id: id.to_string(), files, refitter, audit_order, skipped: Mutex::default() })
    }

    pub fn corpus(&self) -> &Corpus {
        self.files.project.corpus()
    }

    /// As they are on disk now.
    pub fn answers(&self) -> Result<Answers> {
        answers(&self.files, self.skipped.lock().expect("no panic under the lock").clone())
    }

    pub fn check_row(&self, row: usize) -> Result<()> {
        ensure!(row < self.corpus().count(), "the project has no row {row}");
        Ok(())
    }

    /// When this returns, the change is on disk.
    pub fn apply(&self, action: Action) -> Result<()> {
        let register = &self.corpus().register;
        match action {
            Action::Set { book, row, label, was } => {
                self.check_row(row)?;
                let (label, was) = (&checked(&label)?, fewlabel_items::composed(&was));
                self.files.edit(book, |file| {
                    let now = file.label(row);
                    // Among whole numbers, the file reads 1.0 as 1.
                    let is_expected = [&*was, label.as_str()]
                        .iter()
                        .any(|text| *text == now || text.strip_suffix(".0") == Some(now));
                    ensure!(
                        book == Book::Confirmed || is_expected,
                        "`{}` was changed elsewhere to `{now}`, and is left so",
                        register.names.of(row)
                    );
                    file.set(row, label, register);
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
                Book::ALL.into_iter().try_for_each(|book| {
                    self.files.edit(book, |file| {
                        file.labels()
                            .iter()
                            .filter(|given| given.1 == from)
                            .for_each(|given| file.set(given.0, to, register));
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
