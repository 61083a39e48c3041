//! From a user's items to the vectors that the models see. It is fitted once, and serves new items
//! too.

use anyhow::Result;
use fewlabel_features::{Pca, neighbour_metric, strokes};
use fewlabel_items::Values;
use fewlabel_nn::vector::{dot, normalise, rows, rows_mut};
use fewlabel_nn::{aligned_matrix, multiply, vectorised};
use ndarray::{Array2, ArrayView1, ArrayView2, Axis, s};
use rayon::prelude::*;

use crate::Features;

const COMPONENTS: usize = 128;
/// Columns are put on one scale only if the widest varies this many times more than the median one.
/// Elsewhere their own scales carry information.
const UNEVEN_SCALES: f32 = 10.0;
/// In deviations. It tames outliers, and codes such as -9999.
const CLIP: f32 = 4.0;
/// A table's rows get one more number, of this many times their usual length. Angles between them
/// then follow their distances.
const LIFT: f32 = 1.0;
const BLOCK_ROWS: usize = 256;

#[derive(Clone, Debug)]
pub struct FeatureMap {
    pub(crate) features: Features,
    /// If it has rows: each column's centre, and the factor that follows.
    pub(crate) scaling: Array2<f32>,
    pub(crate) pca: Pca,
    /// It follows the PCA. With it, stroke features are [flattened](strokes::flatten) too.
    pub(crate) metric: Option<Array2<f32>>,
}

pub struct Mapped {
    pub items: Array2<f32>,
    /// The share of each item's length that the principal components keep; 0 for a blank item.
    pub kept: Vec<f32>,
}

impl FeatureMap {
    /// Later components of an image add only noise and time to a neighbour search.
    pub const IMAGE_SEARCH_WIDTH: usize = COMPONENTS / 2;

    /// A `refined` map also learns a metric from the items' neighbours.
    pub fn fit(features: Features, refined: bool, values: &Values) -> Result<Self> {
        let chosen = Pca::sample_rows(values.dim());
        let scaling = match values {
            Values::Vectors(numbers) => fit_scaling(numbers.select(Axis(0), &chosen).view()),
            Values::Images(_) => Array2::zeros((0, 0)),
        };
        let prepared = |rows| prepare(features, refined, &scaling, values, rows);
        let mut sample = Array2::zeros((chosen.len(), prepared(&[]).ncols()));
        let blocks = sample.axis_chunks_iter_mut(Axis(0), BLOCK_ROWS).into_par_iter();
        blocks
            .zip(chosen.par_chunks(BLOCK_ROWS))
            .for_each(|(mut block, rows)| block.assign(&prepared(rows)));
        let pca = Pca::fit(sample.view(), COMPONENTS)?;
        let mut map = Self { features, scaling, pca, metric: None };
        if refined {
            map.metric =
                Some(neighbour_metric(map.pca.scores(sample.view()).view(), map.search_width())?);
        }
        Ok(map)
    }

    /// Leading columns by which neighbours are found.
    pub fn search_width(&self) -> usize {
        if self.features.needs_images() {
            self.width().min(Self::IMAGE_SEARCH_WIDTH)
        } else {
            self.width()
        }
    }

    pub fn width(&self) -> usize {
        self.pca.components() + usize::from(self.features == Features::Table)
    }

    /// Whether its parts fit each other, and items of `width` numbers.
    pub(crate) fn suits(&self, width: usize) -> bool {
        let (prepared, components) = self.pca.axes.dim();
        prepared == if self.features == Features::Strokes { strokes::WIDTH } else { width }
            && components > 0
            && self.pca.mean.len() == prepared
            && (self.scaling.nrows() == 0 || self.scaling.dim() == (2, width))
            && self.metric.as_ref().is_none_or(|metric| metric.dim() == (components, components))
    }

    pub fn apply(&self, values: &Values) -> Mapped {
        let components = self.pca.components();
        let mut items = aligned_matrix(values.dim().0, self.width());
        items.slice_mut(s![.., components..]).fill(LIFT * (components as f32).sqrt());
        let stretch = self.pca.axes.column(0).pow2().sum();
        let blocks = items.axis_chunks_iter_mut(Axis(0), BLOCK_ROWS).into_par_iter().enumerate();
        let kept = blocks.flat_map_iter(|(block, out)| {
            let chosen = Vec::from_iter(block * BLOCK_ROWS..block * BLOCK_ROWS + out.nrows());
            let mut prepared =
                prepare(self.features, self.metric.is_some(), &self.scaling, values, &chosen);
            let (mut scores, mut out) =
                (aligned_matrix(chosen.len(), components), out.slice_move(s![.., ..components]));
            self.pca.project(&mut prepared, scores.view_mut());
            match &self.metric {
                Some(metric) => multiply(out, scores.view(), metric.view()),
                None => out.assign(&scores),
            }
            let kept = |((&item, whole), scores): ((&usize, &[f32]), &[f32])| {
                let share = vectorised!(
                    (dot(scores, scores) + 1e-12) / (stretch * dot(whole, whole) + 1e-12)
                )
                .sqrt();
                if self.is_blank(values, item) || !share.is_finite() { 0.0 } else { share }
            };
            Vec::from_iter(
                chosen.iter().zip(rows(prepared.view())).zip(rows(scores.view())).map(kept),
            )
        });
        Mapped { kept: kept.collect(), items }
    }

    fn is_blank(&self, values: &Values, item: usize) -> bool {
        match values {
            Values::Images(pixels) => {
                pixels.row(item).iter().all(|&pixel| pixel == pixels[[item, 0]])
            }
            // In a table, zeros are values like any others.
            Values::Vectors(numbers) => {
                self.features == Features::Embeddings
                    && numbers.row(item).iter().all(|&number| number == 0.0)
            }
        }
    }
}

/// What the PCA takes, for the `chosen` items.
fn prepare(
    features: Features,
    refined: bool,
    scaling: &Array2<f32>,
    values: &Values,
    chosen: &[usize],
) -> Array2<f32> {
    let mut block = match values {
        Values::Images(pixels) if features == Features::Strokes => {
            let mut block = Array2::zeros((chosen.len(), strokes::WIDTH));
            strokes::stroke_features(pixels.select(Axis(0), chosen).view(), block.view_mut());
            if refined {
                vectorised! {
                    for row in rows_mut(block.view_mut()) {
                        strokes::flatten(row);
                    }
                }
            }
            return block;
        }
        Values::Images(pixels) => pixels.select(Axis(0), chosen).mapv(f32::from),
        Values::Vectors(numbers) => numbers.select(Axis(0), chosen),
    };
    if scaling.nrows() > 0 {
        block =
            ((block - scaling.row(0)) * scaling.row(1)).mapv_into(|value| value.clamp(-CLIP, CLIP));
    }
    if features != Features::Table {
        vectorised! {
            for row in rows_mut(block.view_mut()) {
                normalise(row);
            }
        }
    }
    block
}

fn fit_scaling(sample: ArrayView2<f32>) -> Array2<f32> {
    let deviations = sample.std_axis(Axis(0), 0.0);
    let mut varying: Vec<f32> =
        deviations.iter().copied().filter(|&deviation| deviation > 0.0).collect();
    varying.sort_by(f32::total_cmp);
    if varying
        .last()
        .is_none_or(|&widest| widest <= UNEVEN_SCALES * varying[(varying.len() - 1) / 2])
    {
        return Array2::zeros((0, 0));
    }
    let centre_and_factor = |(column, &deviation): (ArrayView1<f32>, &f32)| {
        let mut sorted = column.to_vec();
        sorted.sort_unstable_by(f32::total_cmp);
        let [low, median, high] = [1, 2, 3].map(|quarter| sorted[quarter * (sorted.len() - 1) / 4]);
        // The quartiles of a normal distribution lie 1.349 deviations apart.
        let spread = if high > low { (high - low) / 1.349 } else { deviation };
        [median, if spread > 0.0 { spread.recip() } else { 0.0 }]
    };
    let columns: Vec<_> =
        sample.columns().into_iter().zip(&deviations).map(centre_and_factor).collect();
    Array2::from_shape_fn((2, columns.len()), |(row, column)| columns[column][row])
}
