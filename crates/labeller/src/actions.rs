//! What the page can change.

use std::collections::HashSet;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use fewlabel_pipeline::{Answers, Book, counted};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::books::Change;
use crate::journal::{FORMAT, Item, Kind, Line, Noted};
use crate::ledger::{Ledger, Step};
use crate::session::Session;

const MAX_LABEL_LETTERS: usize = 200;
/// What stands beside an item in the file of unclear ones.
const CANNOT_TELL: &str = "cannot tell";

#[derive(Deserialize)]
pub(crate) struct Request {
    id: String,
    tab: String,
    #[serde(flatten)]
    action: Action,
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "lowercase")]
enum Action {
    Name { book: Book, items: Vec<Seen> },
    Remove { book: Book, items: Vec<Seen> },
    Unclear { book: Book, items: Vec<Seen> },
    Keep { items: Vec<Seen> },
    Rename { from: String, to: String },
    Skip { row: usize },
    Undo,
    Redo,
    Restore,
    Accept,
}

/// An item as the page showed it.
#[derive(Deserialize)]
struct Seen {
    row: usize,
    /// Its answer then.
    #[serde(default)]
    was: String,
    #[serde(default)]
    label: String,
    /// The label is one that the page offered, so it must not begin a class.
    #[serde(default)]
    is_offered: bool,
}

/// The changes of one action, as they are gathered.
struct Draft<'a> {
    answers: &'a Answers,
    changes: Vec<Change>,
}

impl Draft<'_> {
    fn set(&mut self, book: Book, row: usize, to: &str) {
        let from = self.answers.get(book, row).unwrap_or_default();
        if from != to {
            self.changes.push(Change { book, row, from: from.into(), to: to.into() });
        }
    }

    /// An answer that somebody has changed since stays as it is.
    fn set_if(&mut self, book: Book, row: usize, expected: &str, to: &str) {
        if self.answers.get(book, row).unwrap_or_default() == expected {
            self.set(book, row, to);
        }
    }

    /// Of the labels and the audit.
    fn classes(&self) -> HashSet<&str> {
        [Book::Labels, Book::Audit]
            .iter()
            .flat_map(|&book| self.answers.of(book))
            .map(|answer| answer.1.as_str())
            .collect()
    }
}

impl Session {
    /// When this returns, the change is on disk.
    pub fn act(&self, Request { id, tab, action }: Request) -> Result<Value> {
        let _turn = fewlabel_files::lock(&self.books.labels, || {})?;
        let (mut ledger, register) = (self.ledger()?, &self.corpus().register);
        if !ledger.steps.contains_key(&id) {
            let answers = self.books.answers()?;
            let (kind, Step { title, mut changes, skipped }) =
                self.plan(action, &tab, &answers, &ledger)?;
            if kind != Kind::Accept {
                self.books.write(&changes)?;
                // The file has its own spelling: among whole numbers, 1.0 is 1.
                let saved = self.books.answers()?;
                for change in &mut changes {
                    change.to = saved.get(change.book, change.row).unwrap_or_default().into();
                }
                self.refitter.request(&saved);
            }
            let note = |Change { book, row, from, to }| Noted {
                book,
                item: Item::at(row, register),
                from,
                to,
            };
            ledger.journal.append(&Line {
                format: FORMAT,
                id: id.clone(),
                tab,
                time: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs(),
                kind,
                title,
                changes: changes.into_iter().map(note).collect(),
                skipped: skipped.map(|row| Item::at(row, register)),
            })?;
            ledger.catch_up(register)?;
        }
        let step = ledger.steps.get(&id).context("the history was changed while it was written")?;
        let rows = HashSet::<usize>::from_iter(
            step.changes.iter().map(|change| change.row).chain(step.skipped),
        );
        let is_audit = step.changes.iter().any(|change| change.book == Book::Audit);
        Ok(
            json!({ "title": step.title, "row": rows.iter().next().filter(|_| rows.len() == 1), "is_audit": is_audit }),
        )
    }

    fn plan(
        &self,
        action: Action,
        tab: &str,
        answers: &Answers,
        ledger: &Ledger,
    ) -> Result<(Kind, Step)> {
        let (mut draft, mut skipped) = (Draft { answers, changes: Vec::new() }, None);
        let (kind, title) = match action {
            Action::Name { book, items } => (Kind::Do, self.name(&mut draft, book, &items)?),
            Action::Remove { book, items } => {
                self.check_seen(answers, book, &items)?;
                items.iter().for_each(|item| draft.set(book, item.row, ""));
                (Kind::Do, format!("Removed the answer for {}", self.subject(&items)))
            }
            Action::Unclear { book, items } => {
                self.check_seen(answers, book, &items)?;
                for item in &items {
                    draft.set(book, item.row, "");
                    draft.set(Book::Unclear, item.row, CANNOT_TELL);
                }
                (Kind::Do, format!("Marked {} as unclear", self.subject(&items)))
            }
            Action::Keep { items } => {
                self.check_seen(answers, Book::Labels, &items)?;
                items.iter().for_each(|item| draft.set(Book::Confirmed, item.row, &item.was));
                (Kind::Do, format!("Kept the label of {}", self.subject(&items)))
            }
            Action::Rename { from, to } => (Kind::Do, rename(&mut draft, &from, &checked(&to)?)?),
            Action::Skip { row } => {
                skipped = Some(self.check_row(row)?);
                (Kind::Do, format!("Skipped {}", self.corpus().register.names.of(row)))
            }
            Action::Undo => {
                let step = ledger
                    .tabs
                    .get(tab)
                    .and_then(|tab| tab.done.last())
                    .context("There is nothing to undo.")?;
                step.changes.iter().for_each(|change| {
                    draft.set_if(change.book, change.row, &change.to, &change.from)
                });
                skipped = step.skipped;
                (Kind::Undo, format!("Undone: {}", step.title))
            }
            Action::Redo => {
                let step = ledger
                    .tabs
                    .get(tab)
                    .and_then(|tab| tab.undone.last())
                    .context("There is nothing to redo.")?;
                step.changes.iter().for_each(|change| {
                    draft.set_if(change.book, change.row, &change.from, &change.to)
                });
                (Kind::Redo, format!("Redone: {}", step.title))
            }
            Action::Restore => {
                draft.changes = ledger.lost(answers);
                (Kind::Do, format!("Restored {}", counted(draft.changes.len(), "answer")))
            }
            Action::Accept => {
                let as_it_is = |lost: Change| Change { from: lost.to, to: lost.from, ..lost };
                draft.changes = ledger.lost(answers).into_iter().map(as_it_is).collect();
                (Kind::Accept, "Left the files as they are".into())
            }
        };
        Ok((kind, Step { title, changes: draft.changes, skipped }))
    }

    fn name(&self, draft: &mut Draft, book: Book, items: &[Seen]) -> Result<String> {
        ensure!(
            matches!(book, Book::Labels | Book::Audit),
            "a label goes to the labels or the audit"
        );
        self.check_seen(draft.answers, book, items)?;
        let labels = items.iter().map(|item| checked(&item.label)).collect::<Result<Vec<_>>>()?;
        let classes = draft.classes();
        for (_, label) in items.iter().zip(&labels).filter(|(item, _)| item.is_offered) {
            ensure!(
                classes.contains(label.as_str()),
                "There is no class “{label}” any more, so nothing was saved."
            );
        }
        for (item, label) in items.iter().zip(&labels) {
            draft.set(book, item.row, label);
            draft.set(Book::Unclear, item.row, "");
        }
        let is_one_class = labels.iter().all(|label| *label == labels[0]);
        Ok(format!(
            "Saved {}{}",
            self.subject(items),
            if is_one_class { format!(" as {}", labels[0]) } else { String::new() }
        ))
    }

    /// Fails if an answer is no longer what the page showed.
    fn check_seen(&self, answers: &Answers, book: Book, items: &[Seen]) -> Result<()> {
        ensure!(!items.is_empty(), "No item is selected.");
        for Seen { row, was, label, .. } in items {
            let now = answers.get(book, self.check_row(*row)?).unwrap_or_default();
            let name = self.corpus().register.names.of(*row);
            let state = if now.is_empty() {
                "lost its answer".into()
            } else {
                format!("become “{now}”")
            };
            ensure!(
                now == was || now == label,
                "{name} has {state} elsewhere, so nothing was saved."
            );
        }
        Ok(())
    }

    fn subject(&self, items: &[Seen]) -> String {
        match items {
            [only] => self.corpus().register.names.of(only.row).into(),
            _ => counted(items.len(), "item"),
        }
    }
}

fn rename(draft: &mut Draft, from: &str, to: &str) -> Result<String> {
    let classes = draft.classes();
    ensure!(classes.contains(from), "There is no class “{from}” any more.");
    let title = if classes.contains(to) {
        format!("Merged {from} into {to}")
    } else {
        format!("Renamed {from} to {to}")
    };
    for book in [Book::Labels, Book::Audit, Book::Confirmed] {
        draft.answers.of(book).iter().for_each(|answer| draft.set_if(book, answer.0, from, to));
    }
    Ok(title)
}

fn checked(label: &str) -> Result<String> {
    let label = fewlabel_items::composed(label.trim());
    ensure!(
        (1..=MAX_LABEL_LETTERS).contains(&label.chars().count())
            && !label.contains(char::is_control),
        "A label is one line of 1 to {MAX_LABEL_LETTERS} letters."
    );
    Ok(label)
}
