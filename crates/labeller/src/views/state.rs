//! The figures beside every view. The page asks for them again and again.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::Ordering;

use anyhow::Result;
use fewlabel_pipeline::{Book, CONFIDENT, Labelling};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::session::Session;

#[derive(Deserialize)]
pub(crate) struct Request {
    tab: String,
}

impl Session {
    pub fn state(&self, Request { tab }: Request) -> Result<Value> {
        self.hear_from(&tab);
        let ledger = self.ledger()?;
        let (answers, corpus) = (self.books.answers()?, self.corpus());
        let steps = ledger.tabs.get(&tab).map(|tab| {
            [&tab.done, &tab.undone].map(|steps| steps.last().map(|step| step.title.clone()))
        });
        let ([undo, redo], lost) = (steps.unwrap_or_default(), ledger.lost(&answers).len());
        drop(ledger);
        let fit = self.refitter.request(&answers);

        // As in the predictions, a labelled item counts for its label, and is sure.
        let (mut classes, mut is_labelled) =
            (BTreeMap::<&str, [usize; 2]>::new(), vec![false; corpus.count()]);
        for (row, label) in answers.of(Book::Labels) {
            classes.entry(label).or_default()[0] += 1;
            is_labelled[*row] = true;
        }
        let (mut guessed, mut confident) =
            (vec![0; fit.classes().len()], answers.of(Book::Labels).len());
        for (row, guess) in fit.guesses.iter().enumerate().filter(|(row, _)| !is_labelled[*row]) {
            guessed[guess.class as usize] += 1;
            confident += usize::from(guess.confidence >= CONFIDENT && !corpus.is_blank(row));
        }
        for (name, counts) in &mut classes {
            counts[1] = counts[0]
                + fit
                    .classes()
                    .binary_search_by_key(name, String::as_str)
                    .map_or(0, |class| guessed[class]);
        }
        let audit = answers.of(Book::Audit);
        audit.iter().for_each(|answer| _ = classes.entry(&answer.1).or_default());
        let span = Labelling::new(&self.project, &[])?.audited_span(audit);
        let outcomes = audit.iter().filter(|(row, _)| *row < span && !is_labelled[*row]);
        let outcomes = outcomes.filter_map(|(row, truth)| Some(fit.guess(*row)?.0 == truth));

        let exists = self.books.labels.exists();
        let mut version = DefaultHasher::new();
        answers.hash(&mut version);
        Ok(json!({
            "project": self.id,
            "version": version.finish().to_string(),
            "is_current": fit.answers == answers,
            "file": self.books.labels.display().to_string(),
            "is_file_gone": self.had_labels_file.fetch_or(exists, Ordering::Relaxed) && !exists,
            "form": corpus.reading.form,
            "items": corpus.count(),
            "labels": answers.of(Book::Labels).len(),
            "classes": Vec::from_iter(classes.into_iter().map(|(name, [labels, items])| json!({ "name": name, "labels": labels, "items": items }))),
            "confident": confident,
            "rough": fit.rough,
            "audit": fewlabel_pipeline::estimate(outcomes),
            "suspects": fit.predictor.as_ref().map_or(0, |predictor| predictor.suspects().count()),
            "lost": lost,
            "undo": undo,
            "redo": redo,
            "error": fit.error,
        }))
    }
}
