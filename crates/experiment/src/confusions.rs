//! The classes that `fit` confuses most, with examples.

use std::collections::BTreeMap;

use anyhow::Result;
use fewlabel_decoders::Guess;
use fewlabel_pipeline::{Corpus, Picture};
use fewlabel_tables::Confusion;

const PAIRS: usize = 8;
const EXAMPLES: usize = 3;
const MOST_LETTERS: usize = 160;

#[derive(Default)]
pub(crate) struct Confusions {
    /// For each true class and predicted class: how often each item was taken so.
    mistakes: BTreeMap<(u32, u32), BTreeMap<usize, usize>>,
    /// How often an item of each class was scored.
    scored: BTreeMap<u32, usize>,
}

impl Confusions {
    /// Each scored item of a draw, with its true class.
    pub fn add(&mut self, items: impl Iterator<Item = (usize, u32, Guess)>) {
        for (row, class, guess) in items {
            *self.scored.entry(class).or_default() += 1;
            if guess.class != class {
                *self.mistakes.entry((class, guess.class)).or_default().entry(row).or_default() +=
                    1;
            }
        }
    }

    /// The most frequent mistakes, each with the items that suffer it in most draws.
    pub fn rows(
        &self,
        variant: &str,
        n_labels: usize,
        classes: &[String],
        corpus: &Corpus,
    ) -> Result<Vec<Confusion>> {
        let mut pairs = Vec::from_iter(
            self.mistakes.iter().map(|(pair, items)| (items.values().sum::<usize>(), pair, items)),
        );
        pairs.sort_by_key(|pair| std::cmp::Reverse(pair.0));
        let mut rows = Vec::new();
        for (count, &(class, predicted), items) in pairs.into_iter().take(PAIRS) {
            let mut examples = Vec::from_iter(items.keys().copied());
            examples.sort_by_key(|row| std::cmp::Reverse(items[row]));
            examples.truncate(EXAMPLES);
            for (&row, preview) in examples.iter().zip(corpus.previews(&examples)?) {
                let cells = || {
                    Vec::from_iter(
                        preview.cells.iter().map(|(name, cell)| format!("{name}: {cell}")),
                    )
                    .join(", ")
                };
                rows.push(Confusion {
                    variant: variant.into(),
                    n_labels,
                    class: classes[class as usize].clone(),
                    predicted: classes[predicted as usize].clone(),
                    share: count as f64 / self.scored[&class] as f64,
                    item: corpus.register.names.of(row).into(),
                    text: preview
                        .text
                        .clone()
                        .map_or_else(cells, |text| text.1)
                        .chars()
                        .take(MOST_LETTERS)
                        .collect(),
                    image: corpus
                        .picture(row)?
                        .map(Picture::as_file)
                        .transpose()?
                        .unwrap_or_default()
                        .1,
                });
            }
        }
        Ok(rows)
    }
}
