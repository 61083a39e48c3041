//! One project with one labels file, as all tabs share it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::Instant;

use anyhow::{Result, ensure};
use fewlabel_items::Fingerprint;
use fewlabel_pipeline::{Answers, Corpus, Map, Project};

use crate::books::Books;
use crate::journal::Journal;
use crate::ledger::Ledger;
use crate::locked;
use crate::refit::{Fit, Refitter};

pub(crate) struct Session {
    /// Of the items and the labels file.
    pub id: String,
    pub project: Project,
    pub folder: PathBuf,
    pub books: Books,
    pub refitter: Refitter,
    /// All rows in random order. An audit goes through them.
    pub audit_order: Vec<usize>,
    /// For each tab, the row that it asks for, and when it was last heard from.
    pub asking: Mutex<HashMap<String, (usize, Instant)>>,
    pub had_labels_file: AtomicBool,
    pub map: OnceLock<Map>,
    /// For each item, all that a search looks through.
    pub searched: OnceLock<Vec<String>>,
    ledger: Mutex<Ledger>,
}

impl Session {
    pub fn new(project: Project, folder: &Path, labels: &Path) -> Result<Self> {
        let labels = std::path::absolute(labels)?;
        fewlabel_files::check_writable(&labels)?;
        let id = Fingerprint::of_parts(&[
            &project.id().0.to_le_bytes(),
            labels.as_os_str().as_encoded_bytes(),
        ]);
        let (ledger, books) =
            (Ledger::new(Journal::beside(&labels)), Books::new(project.clone(), labels));
        Ok(Self {
            id: id.to_string(),
            folder: std::path::absolute(folder)?,
            refitter: Refitter::start(project.clone(), books.answers()?),
            audit_order: project.suggest_audit(&[], usize::MAX),
            asking: Mutex::default(),
            had_labels_file: AtomicBool::default(),
            map: OnceLock::new(),
            searched: OnceLock::new(),
            ledger: ledger.into(),
            project,
            books,
        })
    }

    pub fn corpus(&self) -> &Corpus {
        self.project.corpus()
    }

    /// As the journal is on disk now. No action runs while it is held.
    pub fn ledger(&self) -> Result<MutexGuard<'_, Ledger>> {
        let mut ledger = locked(&self.ledger);
        ledger.catch_up(&self.corpus().register)?;
        Ok(ledger)
    }

    /// The answers on disk, and [a fit for them](Refitter::fit_for).
    pub fn fitted(&self, is_enough: impl Fn(&Fit) -> bool) -> Result<(Arc<Answers>, Arc<Fit>)> {
        let answers = self.books.answers()?;
        let fit = self.refitter.fit_for(&answers, is_enough);
        Ok((answers, fit))
    }

    pub fn check_row(&self, row: usize) -> Result<usize> {
        ensure!(row < self.corpus().count(), "the project has no row {row}");
        Ok(row)
    }
}
