//! What follows from the journal: each tab's undo and redo, and the answers that the files have lost.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use anyhow::Result;
use fewlabel_items::Register;
use fewlabel_pipeline::{Answers, Book};

use crate::books::Change;
use crate::journal::{Item, Journal, Kind, Line};

/// An action, with the rows that its items have now.
pub(crate) struct Step {
    pub title: String,
    pub changes: Vec<Change>,
    pub skipped: Option<usize>,
}

#[derive(Default)]
pub(crate) struct Tab {
    pub done: Vec<Arc<Step>>,
    pub undone: Vec<Arc<Step>>,
}

/// The page's last word on one answer.
#[derive(Default)]
pub(crate) struct Record {
    label: String,
    /// What the answer has been before.
    earlier: Vec<String>,
    /// Later actions have larger ones.
    pub order: usize,
    pub time: u64,
}

pub(crate) struct Ledger {
    pub journal: Journal,
    /// By the id of their line.
    pub steps: HashMap<String, Arc<Step>>,
    pub tabs: HashMap<String, Tab>,
    pub records: BTreeMap<(Book, usize), Record>,
}

impl Ledger {
    pub fn new(journal: Journal) -> Self {
        Self { journal, steps: HashMap::new(), tabs: HashMap::new(), records: BTreeMap::new() }
    }

    /// Takes in the journal's new lines.
    pub fn catch_up(&mut self, register: &Register) -> Result<()> {
        let lines = self.journal.new_lines()?;
        if lines.is_empty() {
            return Ok(());
        }
        let items = lines
            .iter()
            .flat_map(|line| line.changes.iter().map(|noted| &noted.item).chain(&line.skipped));
        let (names, fingerprints): (Vec<_>, Vec<_>) =
            items.map(|item| (item.item.as_str(), item.fingerprint.parse().ok())).unzip();
        let mut rows =
            register.find(&names, &fingerprints).into_iter().map(|found| Some(found.ok()?.row));
        for Line { id, tab, time, kind, title, changes, skipped, .. } in lines {
            let changes = changes.into_iter().filter_map(|noted| {
                Some(Change {
                    book: noted.book,
                    row: rows.next()??,
                    from: noted.from,
                    to: noted.to,
                })
            });
            let changes = changes.collect();
            let step =
                Arc::new(Step { title, changes, skipped: skipped.and_then(|_| rows.next()?) });
            for change in &step.changes {
                let record = self.records.entry((change.book, change.row)).or_default();
                record.earlier.push(change.from.clone());
                (record.label, record.order, record.time) =
                    (change.to.clone(), self.steps.len(), time);
            }
            let Tab { done, undone } = self.tabs.entry(tab).or_default();
            match kind {
                Kind::Do => {
                    done.push(step.clone());
                    undone.clear();
                }
                Kind::Undo => undone.extend(done.pop()),
                Kind::Redo => done.extend(undone.pop()),
                Kind::Accept => {}
            }
            self.steps.insert(id, step);
        }
        Ok(())
    }

    pub fn skipped(&self, tab: &str) -> Vec<usize> {
        self.tabs
            .get(tab)
            .iter()
            .flat_map(|tab| &tab.done)
            .filter_map(|step| step.skipped)
            .collect()
    }

    /// What would give the files the page's answers back, where they have gone or have become what
    /// they were before, as when a spreadsheet saves its older copy. A new label is somebody's edit.
    pub fn lost(&self, answers: &Answers) -> Vec<Change> {
        let restore = |(&(book, row), record): (&(Book, usize), &Record)| {
            let now = answers.get(book, row).unwrap_or_default();
            let is_lost = now != record.label
                && (now.is_empty() || record.earlier.iter().any(|label| label == now));
            is_lost.then(|| Change { book, row, from: now.into(), to: record.label.clone() })
        };
        self.records.iter().filter_map(restore).collect()
    }
}

impl Item {
    pub fn at(row: usize, register: &Register) -> Self {
        Self {
            item: register.names.of(row).into(),
            fingerprint: register.fingerprints[row].to_string(),
        }
    }
}
