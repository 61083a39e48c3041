//! A table with categories, gaps or text. A number becomes its standardised rank, which needs no
//! common unit, and a category one column for each of its common values.

use std::collections::HashMap;

use anyhow::{Result, bail, ensure};
use fewlabel_features::Pca;
use fewlabel_items::{Table, Values};
use fewlabel_nn::vector::{add_scaled, row, rows_mut};
use ndarray::{Array2, ArrayView1, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

use super::{Encode, Raw, check_numbers};

/// The ranks between these values are interpolated.
const KNOTS: usize = 256;
/// Two rows that differ in a category are then as far apart as 2 deviations of a number.
const CATEGORY_WEIGHT: f32 = 1.4;
/// A rarer value tells too little to get a column.
const RARE_SHARE: f32 = 0.002;
const MOST_VALUES: usize = 256;
/// The text varies as much as all other columns together, and at least as much as so many.
const LEAST_TEXT_VARIANCE: f32 = 8.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct MixedTable {
    numbers: Vec<Ranks>,
    /// For each category, its common values, ascending.
    categories: Vec<Vec<u64>>,
    /// The mean of the texts' embeddings, which stands in for an empty text. Empty without text.
    text_mean: Vec<f32>,
    text_weight: f32,
}

/// Ascending (value, standardised rank) pairs.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Ranks(Vec<(f32, f32)>);

impl Ranks {
    fn fit(column: ArrayView1<f32>) -> Self {
        let mut sorted = Vec::from_iter(column.iter().copied().filter(|value| !value.is_nan()));
        sorted.sort_unstable_by(f32::total_cmp);
        let count = sorted.len() as f32;
        let rank = |value: f32| {
            let (below, up_to) = (
                sorted.partition_point(|&other| other < value),
                sorted.partition_point(|&other| other <= value),
            );
            (below + up_to) as f32 / (2.0 * count) - 0.5
        };
        let deviation =
            (sorted.iter().map(|&value| rank(value).powi(2)).sum::<f32>() / count).sqrt();
        let mut knots = Vec::from_iter(
            sorted
                .iter()
                .step_by(sorted.len().div_ceil(KNOTS).max(1))
                .chain(sorted.last())
                .copied(),
        );
        knots.dedup();
        Self(knots.into_iter().map(|value| (value, rank(value) / deviation.max(1e-6))).collect())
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
            numbers: numbers.columns().into_iter().map(Ranks::fit).collect(),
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
fn ranks_have_unit_variance_and_ignore_outliers() {
    let ranks = Ranks::fit(ndarray::aview1(&[1.0, 2.0, 2.0, f32::NAN, 1e9]));
    let found = [1.0, 2.0, 1e9, 1e12, 1.5, f32::NAN].map(|value| ranks.of(value));
    let root = std::f32::consts::SQRT_2;
    assert!(
        found
            .iter()
            .zip([-root, 0.0, root, root, -root / 2.0, 0.0])
            .all(|(found, plain)| (found - plain).abs() < 1e-6)
    );
}
