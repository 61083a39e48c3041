//! Vectors as they are: embeddings, and tables of numbers alone.

use anyhow::{Result, ensure};
use fewlabel_features::Pca;
use ndarray::{Array2, ArrayView1, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

use super::{Encode, Raw, check_numbers, with_unit_rows};

/// Columns are put on one scale only if the widest varies this many times more than the median one.
/// Elsewhere their own scales carry information.
const UNEVEN_SCALES: f32 = 10.0;
/// In deviations. It tames outliers, and codes such as -9999.
const CLIP: f32 = 4.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Vectors {
    pub width: usize,
    /// Otherwise they are compared by distance.
    pub by_direction: bool,
    /// For each column, or for none.
    pub scales: Vec<Scale>,
    /// What fills a gap in each column of a new row. Without them, gaps are refused.
    pub means: Vec<f32>,
}

/// (value - centre) · factor
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Scale {
    pub centre: f32,
    pub factor: f32,
}

impl Vectors {
    pub fn fit(numbers: ArrayView2<f32>, by_direction: bool) -> Self {
        let sample = numbers.select(Axis(0), &Pca::sample_rows(numbers.dim()));
        let means = sample.mean_axis(Axis(0)).filter(|_| !by_direction).map(|means| means.to_vec());
        Self {
            width: numbers.ncols(),
            by_direction,
            scales: fit_scales(sample.view()),
            means: means.unwrap_or_default(),
        }
    }
}

impl Encode for Vectors {
    fn width(&self) -> usize {
        self.width
    }

    fn check(&self, raw: Raw) -> Result<()> {
        ensure!(self.width > 0, "the items have no numbers");
        let is_table = raw.values.form() == fewlabel_items::Form::Table;
        check_numbers(raw.numbers()?, self.width, is_table && !self.means.is_empty())
    }

    fn encode(&self, raw: Raw, rows: &[usize]) -> Array2<f32> {
        let mut block = raw
            .numbers()
            .expect("checked items")
            .select(Axis(0), rows)
            .as_standard_layout()
            .into_owned();
        for row in fewlabel_nn::vector::rows_mut(block.view_mut()) {
            row.iter_mut()
                .zip(&self.means)
                .filter(|(value, _)| value.is_nan())
                .for_each(|(value, mean)| *value = *mean);
            for (value, Scale { centre, factor }) in row.iter_mut().zip(&self.scales) {
                *value = ((*value - centre) * factor).clamp(-CLIP, CLIP);
            }
        }
        if self.by_direction { with_unit_rows(block) } else { block }
    }

    /// In a table, zeros are values like any others.
    fn is_blank(&self, raw: Raw, row: usize) -> bool {
        let is_void =
            |number: &f32| if self.by_direction { *number == 0.0 } else { number.is_nan() };
        raw.numbers().is_ok_and(|numbers| numbers.row(row).iter().all(is_void))
    }
}

fn fit_scales(sample: ArrayView2<f32>) -> Vec<Scale> {
    let deviations = sample.std_axis(Axis(0), 0.0);
    let mut varying: Vec<f32> =
        deviations.iter().copied().filter(|&deviation| deviation > 0.0).collect();
    varying.sort_by(f32::total_cmp);
    if varying
        .last()
        .is_none_or(|&widest| widest <= UNEVEN_SCALES * varying[(varying.len() - 1) / 2])
    {
        return Vec::new();
    }
    let by_quartiles = |(column, &deviation): (ArrayView1<f32>, &f32)| {
        let mut sorted = column.to_vec();
        sorted.sort_unstable_by(f32::total_cmp);
        let [low, centre, high] = [1, 2, 3].map(|quarter| sorted[quarter * (sorted.len() - 1) / 4]);
        // The quartiles of a normal distribution lie 1.349 deviations apart.
        let spread = if high > low { (high - low) / 1.349 } else { deviation };
        Scale {
            centre,
            factor: Some(spread.recip()).filter(|factor| factor.is_finite()).unwrap_or(0.0),
        }
    };
    sample.columns().into_iter().zip(&deviations).map(by_quartiles).collect()
}
