//! The next item to label or to audit.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::Result;
use fewlabel_pipeline::{Answers, Book, Labelling};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::locked;
use crate::refit::Fit;
use crate::session::Session;

const OFFERS: usize = 5;
const NEIGHBOURS: usize = 10;
/// A tab in the background may be heard from only once a minute.
const LEASE: Duration = Duration::from_secs(90);

#[derive(Deserialize)]
pub(crate) struct Request {
    tab: String,
    #[serde(default)]
    is_audit: bool,
    /// This item, in place of the next one.
    row: Option<usize>,
}

impl Session {
    /// The item that `tab` asks for stays its own.
    pub(super) fn hear_from(&self, tab: &str) {
        let mut asking = locked(&self.asking);
        asking.retain(|other, (_, heard)| other == tab || heard.elapsed() < LEASE);
        asking.get_mut(tab).into_iter().for_each(|(_, heard)| *heard = Instant::now());
    }

    pub fn question(&self, Request { tab, is_audit, row }: Request) -> Result<Value> {
        self.hear_from(&tab);
        let (answers, skipped) = (self.books.answers()?, self.ledger()?.skipped(&tab));
        let mut barred = HashSet::<usize>::from_iter(skipped);
        barred.extend(
            locked(&self.asking).iter().filter(|entry| *entry.0 != tab).map(|entry| entry.1.0),
        );
        let first_open = |rows: &[usize]| {
            rows.iter().copied().find(|row| !answers.settles(*row) && !barred.contains(row))
        };
        // In an audit, nothing hints at the answer.
        let fit = match is_audit {
            true => Default::default(),
            false => self
                .refitter
                .fit_for(&answers, |fit| row.is_some() || first_open(&fit.queue).is_some()),
        };
        let mut row =
            row.or_else(|| first_open(if is_audit { &self.audit_order } else { &fit.queue }));
        if row.is_none() && !is_audit && !fit.queue.is_empty() {
            let labelling = Labelling::from_answers(&self.project, Answers::clone(&answers))?;
            row = labelling.suggest(&Vec::from_iter(barred), 1)?.pop();
        }
        let Some(row) = row else { return Ok(json!({ "item": null })) };
        locked(&self.asking).insert(tab, (self.check_row(row)?, Instant::now()));
        let mut item = self.items(&[row], &answers, &fit)?.remove(0);
        if is_audit {
            item["label"] = json!(answers.get(Book::Audit, row));
            return Ok(json!({ "item": item, "offers": [], "neighbours": [] }));
        }
        let neighbours = Vec::from_iter(self.corpus().neighbours(row).take(NEIGHBOURS));
        Ok(
            json!({ "item": item, "offers": offers(&fit, row), "neighbours": self.briefs(&neighbours, &answers, &fit)? }),
        )
    }
}

/// The likeliest classes, with their probabilities.
fn offers(fit: &Fit, row: usize) -> Vec<(&String, f32)> {
    let Some(predictor) = &fit.predictor else { return Vec::new() };
    let mut classes =
        Vec::from_iter(fit.classes().iter().zip(predictor.probabilities().row(row).to_vec()));
    classes.sort_by(|a, b| b.1.total_cmp(&a.1));
    classes.truncate(OFFERS);
    classes
}
