//! A table with categories, gaps or text. A number becomes a score that needs no common unit, and a
//! category one column for each of its common values.

use std::collections::HashMap;

use anyhow::{Result, bail, ensure};
use fewlabel_features::Pca;
use fewlabel_items::{Table, Values};
use fewlabel_nn::vector::{add_scaled, row, rows_mut};
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

use super::{Encode, Raw, check_numbers};

/// The scores between these values are interpolated.
const KNOTS: usize = 256;
/// So many deviations from its mean, a number itself stops counting.
const MOST_DEVIATIONS: f64 = 3.0;
/// Two rows that differ in a category are then as far apart as 2 deviations of a number.
const CATEGORY_WEIGHT: f32 = 1.4;
/// A rarer value tells too little to get a column.
const RARE_SHARE: f32 = 0.002;
const MOST_VALUES: usize = 256;
/// The text varies as much as all other columns together, and at least as much as so many.
const LEAST_TEXT_VARIANCE: f32 = 8.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct MixedTable {
    numbers: Vec<Scores>,
    /// For each category, its common values, ascending.
    categories: Vec<Vec<u64>>,
    /// The mean of the texts' embeddings, which stands in for an empty text. Empty without text.
    text_mean: Vec<f32>,
    text_weight: f32,
}

/// Ascending (value, score) pairs. A score is the sum of the standardised rank, which spreads a skewed
/// column, and the standardised number, which keeps the gaps between groups. It is standardised too.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Scores(Vec<(f32, f32)>);

impl Scores {
    fn fit(column: ArrayView1<f32>) -> Self {
        let mut sorted = Vec::from_iter(column.iter().copied().filter(|value| !value.is_nan()));
        sorted.sort_unstable_by(f32::total_cmp);
        let rank = standardised(&sorted, |value| {
            let below = sorted.partition_point(|&other| other < value);
            (below + sorted.partition_point(|&other| other <= value)) as f64
        });
        let number = standardised(&sorted, f64::from);
        let score = standardised(&sorted, |value| {
            rank(value) + number(value).clamp(-MOST_DEVIATIONS, MOST_DEVIATIONS)
        });
        let mut knots = Vec::from_iter(
            sorted
                .iter()
                .step_by(sorted.len().div_ceil(KNOTS).max(1))
                .chain(sorted.last())
                .copied(),
        );
        knots.dedup();
        Self(knots.into_iter().map(|value| (value, score(value) as f32)).collect())
    }

    /// A gap has the mean, 0.
    fn of(&self, value: f32) -> f32 {
        let above = self.0.partition_point(|knot| knot.0 < value);
        match (above.checked_sub(1).map(|below| self.0[below]), self.0.get(above).copied()) {
            _ if value.is_nan() => 0.0,
            (Some(low), Some(high)) => {
                low.1 + (high.1 - low.1) * (value - low.0) / (high.0 - low.0)
            }
            (low, high) => low.or(high).map_or(0.0, |knot| knot.1),
        }
    }
}

/// `measure`, moved and scaled to a mean of 0 and a deviation of 1 over `values`.
fn standardised(values: &[f32], measure: impl Fn(f32) -> f64) -> impl Fn(f32) -> f64 {
    let all = Array1::from_iter(values.iter().map(|&value| measure(value)));
    let mean = all.mean().unwrap_or(0.0);
    let deviation = (all - mean).pow2().mean().unwrap_or(0.0).sqrt();
    move |value| if deviation > 0.0 { (measure(value) - mean) / deviation } else { 0.0 }
}

fn common_values(column: ArrayView1<u64>) -> Vec<u64> {
    let mut counts = HashMap::new();
    column.iter().for_each(|&value| *counts.entry(value).or_insert(0) += 1);
    let least = (RARE_SHARE * column.len() as f32).max(2.0) as usize;
    let mut common = Vec::from_iter(counts.into_iter().filter(|entry| entry.1 >= least));
    common.sort_unstable_by_key(|&(value, count)| (std::cmp::Reverse(count), value));
    let mut values = Vec::from_iter(common.into_iter().take(MOST_VALUES).map(|entry| entry.0));
    values.sort_unstable();
    values
}

impl MixedTable {
    pub fn is_needed(table: &Table) -> bool {
        !table.categories.is_empty()
            || !table.texts.is_empty()
            || table.numbers.iter().any(|number| number.is_nan())
    }

    pub fn fit(table: &Table, embeddings: Option<ArrayView2<f32>>) -> Self {
        let chosen = Pca::sample_rows((
            table.numbers.nrows(),
            table.numbers.ncols() + table.categories.ncols(),
        ));
        let (numbers, categories) =
            (table.numbers.select(Axis(0), &chosen), table.categories.select(Axis(0), &chosen));
        let mut encoder = Self {
            numbers: numbers.columns().into_iter().map(Scores::fit).collect(),
            categories: categories.columns().into_iter().map(common_values).collect(),
            text_mean: Vec::new(),
            text_weight: 0.0,
        };
        if let Some(embeddings) = embeddings {
            let variance = |block: &Array2<f32>| block.var_axis(Axis(0), 0.0).sum();
            let others = variance(&encoder.encode_table(table, None, &chosen));
            let texts = embeddings.select(Axis(0), &chosen);
            encoder.text_weight =
                (others.max(LEAST_TEXT_VARIANCE) / variance(&texts).max(1e-6)).sqrt();
            encoder.text_mean =
                texts.mean_axis(Axis(0)).map(|mean| mean.to_vec()).unwrap_or_default();
        }
        encoder
    }

    fn encode_table(
        &self,
        table: &Table,
        embeddings: Option<ArrayView2<f32>>,
        rows: &[usize],
    ) -> Array2<f32> {
        let mut block = Array2::zeros((rows.len(), self.width()));
        for (out, &item) in rows_mut(block.view_mut()).zip(rows) {
            let (numbers, mut rest) = out.split_at_mut(self.numbers.len());
            for ((out, ranks), &value) in
                numbers.iter_mut().zip(&self.numbers).zip(table.numbers.row(item))
            {
                *out = ranks.of(value);
            }
            for (values, value) in self.categories.iter().zip(table.categories.row(item)) {
                let own = rest.split_off_mut(..values.len()).expect("room for every value");
                values
                    .binary_search(value)
                    .into_iter()
                    .for_each(|place| own[place] = CATEGORY_WEIGHT);
            }
            if let Some(embeddings) = embeddings {
                let text = if table.texts[item].is_empty() {
                    &self.text_mean
                } else {
                    row(embeddings, item)
                };
                add_scaled(rest, self.text_weight, text);
            }
        }
        block
    }
}

impl Encode for MixedTable {
    fn width(&self) -> usize {
        self.numbers.len()
            + self.categories.iter().map(Vec::len).sum::<usize>()
            + self.text_mean.len()
    }

    fn check(&self, raw: Raw) -> Result<()> {
        let Values::Table(table) = raw.values else {
            bail!("the new items are {}, and the project's are rows of a table", raw.values.form())
        };
        ensure!(
            table.categories.dim() == (table.numbers.nrows(), self.categories.len())
                && raw.embeddings.map_or(0, |embeddings| embeddings.ncols())
                    == self.text_mean.len(),
            "the new items do not have the project's categories and text"
        );
        ensure!(self.width() > 0, "no value of any column comes twice");
        check_numbers(table.numbers.view(), self.numbers.len(), true)
    }

    fn encode(&self, raw: Raw, rows: &[usize]) -> Array2<f32> {
        let Values::Table(table) = raw.values else { unreachable!("checked items") };
        self.encode_table(table, raw.embeddings, rows)
    }

    fn is_blank(&self, raw: Raw, row: usize) -> bool {
        let Values::Table(table) = raw.values else { return false };
        table.numbers.row(row).iter().all(|number| number.is_nan())
            && table.categories.row(row).iter().all(|&value| value == 0)
            && table.texts.get(row).is_none_or(String::is_empty)
    }
}

#[test]
fn scores_agree_with_scipy_and_end_at_the_known_values() {
    let column = [[0.0, 1.0, 1.0, 2.0].repeat(5), vec![40.0, f32::NAN]].concat();
    let scores = Scores::fit(ndarray::aview1(&column));
    let found = [0.0, 1.0, 1.5, 40.0, 1e12, f32::NAN].map(|value| scores.of(value));
    // zscore(zscore(rankdata(x)) + zscore(x).clip(-3, 3))
    let expected = [-1.1477, -0.1642, 0.3275, 3.2844, 3.2844, 0.0];
    assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-3), "{found:?}");
}
