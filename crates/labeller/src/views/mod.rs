//! What the page can see: a file for each view, and here the items as all of them show them.

mod clusters;
mod downloads;
mod history;
mod map;
mod question;
mod review;
mod state;

use anyhow::Result;
use fewlabel_pipeline::{Answers, Book, Preview};
use serde_json::{Value, json};

use crate::refit::Fit;
use crate::session::Session;

/// The items of a list that are shown at once.
const SCREEN: usize = 40;
/// Of a text that is shown beside others, unless it is to be judged there.
const BRIEF_LETTERS: usize = 200;

impl Session {
    /// Each of `rows` whole, with its label or else its guess.
    fn items(&self, rows: &[usize], answers: &Answers, fit: &Fit) -> Result<Vec<Value>> {
        let describe = |(&row, Preview { text, cells }): (&usize, Preview)| {
            let label = answers.get(Book::Labels, row);
            json!({
                "row": row,
                "name": self.corpus().register.names.of(row),
                "text": text.map(|text| text.1),
                "cells": Vec::from_iter(cells.iter().map(|(name, cell)| (name, cell.to_string()))),
                "label": label,
                "guess": fit.guess(row).filter(|_| label.is_none() && !self.corpus().is_blank(row)),
                "is_unclear": answers.is_unclear(row),
            })
        };
        Ok(rows.iter().zip(self.corpus().previews(rows)?).map(describe).collect())
    }

    /// The same with texts cut short, for items that only give context.
    fn briefs(&self, rows: &[usize], answers: &Answers, fit: &Fit) -> Result<Vec<Value>> {
        let mut items = self.items(rows, answers, fit)?;
        for item in &mut items {
            if let Value::String(text) = &mut item["text"]
                && let Some((end, _)) = text.char_indices().nth(BRIEF_LETTERS)
            {
                text.replace_range(end.., "…");
            }
        }
        Ok(items)
    }
}

/// The rows on screen `page`, the one with the least key first. Past the end it is the last screen.
fn screen_of<T>(
    mut entries: Vec<T>,
    page: usize,
    order: impl Fn(&T, &T) -> std::cmp::Ordering,
) -> (Vec<T>, usize) {
    let page = page.min(entries.len().saturating_sub(1) / SCREEN);
    let end = (page + 1) * SCREEN;
    if end < entries.len() {
        entries.select_nth_unstable_by(end, &order);
        entries.truncate(end);
    }
    entries.sort_unstable_by(order);
    (entries.split_off(page * SCREEN), page)
}
