//! A screen of items to confirm or correct, the least sure first.

use anyhow::Result;
use fewlabel_pipeline::{Book, Preview};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{SCREEN, screen_of};
use crate::session::Session;

const BLOCK_ROWS: usize = 1 << 16;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Request {
    class: Option<String>,
    cluster: Option<usize>,
    /// The items most like this one come first.
    like: Option<usize>,
    /// Words that an item's name, text or cells all have.
    search: String,
    /// Corners on the map.
    lasso: Vec<[f32; 2]>,
    show: Show,
    page: usize,
    /// Just these, as a screen had them.
    rows: Option<Vec<usize>>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Show {
    #[default]
    Open,
    Labelled,
    Unclear,
    All,
}

impl Session {
    pub fn review(&self, request: Request) -> Result<Value> {
        let ((answers, fit), corpus) = (self.fitted(|_| true)?, self.corpus());
        if let Some(rows) = &request.rows {
            rows.iter().try_for_each(|&row| self.check_row(row).map(drop))?;
            return Ok(json!({ "items": self.items(rows, &answers, &fit)? }));
        }
        let (mut labels, mut kinds) =
            (vec![None; corpus.count()], vec![Show::Open; corpus.count()]);
        answers.of(Book::Unclear).iter().for_each(|answer| kinds[answer.0] = Show::Unclear);
        for (row, label) in answers.of(Book::Labels) {
            (labels[*row], kinds[*row]) = (Some(label.as_str()), Show::Labelled);
        }
        let mut rows = self.rows_within(&request)?;
        rows.retain(|&row| {
            [Show::All, kinds[row]].contains(&request.show)
                && request.class.as_deref().is_none_or(|class| {
                    labels[row].or(fit.guess(row).map(|guess| guess.0)) == Some(class)
                })
        });
        let likeness = request
            .like
            .map(|row| self.check_row(row).map(|row| corpus.likeness(row)))
            .transpose()?;
        // A blank item has no guess to confirm, and would stay on top for ever.
        let key = |row: usize| match &likeness {
            Some(likeness) => -likeness[row],
            None if corpus.is_blank(row) || kinds[row] != Show::Open => 2.0,
            None => fit.guesses.get(row).map_or(0.0, |guess| guess.confidence),
        };
        let (total, ranked) = (rows.len(), rows.into_iter().map(|row| (key(row), row)).collect());
        let (ranked, page) =
            screen_of(ranked, request.page, |a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        let rows = Vec::from_iter(ranked.into_iter().map(|entry| entry.1));
        Ok(
            json!({ "items": self.items(&rows, &answers, &fit)?, "total": total, "page": page, "first": page * SCREEN }),
        )
    }

    fn rows_within(&self, request: &Request) -> Result<Vec<usize>> {
        let mut rows = match request.cluster {
            Some(cluster) => {
                anyhow::ensure!(
                    cluster < self.project.choices.clusters,
                    "there is no cluster {cluster}"
                );
                self.corpus().members(cluster).iter().map(|&row| row as usize).collect()
            }
            None if !request.lasso.is_empty() => self.the_map().enclosed(&request.lasso),
            None => Vec::from_iter(0..self.corpus().count()),
        };
        for word in folded(&request.search).split_whitespace() {
            let searched = self.searched()?;
            rows.retain(|&row| searched[row].contains(word));
        }
        Ok(rows)
    }

    fn searched(&self) -> Result<&[String]> {
        if let Some(searched) = self.searched.get() {
            return Ok(searched);
        }
        let (corpus, mut searched) = (self.corpus(), Vec::new());
        for rows in Vec::from_iter(0..corpus.count()).chunks(BLOCK_ROWS) {
            let words = |(&row, preview): (&usize, Preview)| {
                let cells = preview.into_columns().into_iter().map(|(_, cell)| format!("\n{cell}"));
                folded(&String::from_iter(
                    [corpus.register.names.of(row).into()].into_iter().chain(cells),
                ))
            };
            searched.extend(rows.iter().zip(corpus.previews(rows)?).map(words));
        }
        Ok(self.searched.get_or_init(|| searched))
    }
}

fn folded(text: &str) -> String {
    fewlabel_items::composed(text).to_lowercase()
}
