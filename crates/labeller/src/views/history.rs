//! Every answer so far, the newest or the most suspect first.

use std::collections::HashMap;

use anyhow::Result;
use fewlabel_pipeline::{Book, Suspicion};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{SCREEN, screen_of};
use crate::session::Session;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Request {
    by_suspicion: bool,
    page: usize,
}

struct Answer<'a> {
    book: Book,
    row: usize,
    label: &'a str,
    /// Its order and its time. One that did not come through the page has none.
    given: Option<(usize, u64)>,
    suspicion: Option<Suspicion>,
}

impl Session {
    pub fn history(&self, Request { by_suspicion, page }: Request) -> Result<Value> {
        let (answers, fit) = self.fitted(|_| !by_suspicion)?;
        let suspicions = HashMap::<_, _>::from_iter(
            fit.predictor.iter().flat_map(|predictor| predictor.suspicions()),
        );
        let (ledger, mut all) = (self.ledger()?, Vec::new());
        for book in [Book::Labels, Book::Audit, Book::Unclear] {
            all.extend(answers.of(book).iter().map(|&(row, ref label)| {
                Answer {
                    book,
                    row,
                    label,
                    given: ledger
                        .records
                        .get(&(book, row))
                        .map(|record| (record.order, record.time)),
                    suspicion: suspicions
                        .get(&row)
                        .copied()
                        .filter(|_| book == Book::Labels && !answers.is_confirmed(row)),
                }
            }));
        }
        drop(ledger);
        let chance = |answer: &Answer| {
            answer.suspicion.filter(|_| by_suspicion).map_or(0.0, |suspicion| suspicion.chance)
        };
        let total = all.len();
        let (shown, page) = screen_of(all, page, |a, b| {
            chance(b)
                .total_cmp(&chance(a))
                .then(b.given.cmp(&a.given))
                .then((a.book, a.row).cmp(&(b.book, b.row)))
        });
        let items =
            self.items(&Vec::from_iter(shown.iter().map(|answer| answer.row)), &answers, &fit)?;
        let describe = |(answer, item): (&Answer, Value)| {
            let suspicion = answer.suspicion.filter(|suspicion| suspicion.is_suspect());
            json!({
                "item": item,
                "book": answer.book,
                "label": answer.label,
                "time": answer.given.map(|given| given.1),
                "is_kept": answer.book == Book::Labels && answers.is_confirmed(answer.row),
                "instead": suspicion.and_then(|suspicion| Some((&fit.classes()[suspicion.instead? as usize], suspicion.chance))),
            })
        };
        Ok(
            json!({ "answers": Vec::from_iter(shown.iter().zip(items).map(describe)), "total": total, "page": page, "first": page * SCREEN }),
        )
    }
}
