//! A linear discriminant on the smoothed points. Few labels tell little of a class's shape, so
//! unlabelled items first join the class whose labels' mean is nearest.

use std::sync::Arc;

use fewlabel_nn::vector::{add_scaled, argmax, normalise, row, row_mut, rows, rows_mut};
use fewlabel_nn::{multiply_add, product, vectorised};
use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut2, Axis, s};
use rayon::prelude::*;

use super::{Examples, Fitted, Queries, Scorer};
use crate::linear_algebra::{Inverse, times};
use crate::{Pool, top_two};

const UNLABELLED_SAMPLE: usize = 4096;
/// The share of the covariance that is taken to be the same in all directions.
const SHRINKAGE: f32 = 0.4;
const FOLDS: usize = 5;
const BLOCK_ROWS: usize = 256;

struct Discriminant {
    /// (width, padded classes)
    slopes: Array2<f32>,
    offsets: Array1<f32>,
}

/// The labelled items, and then a sample of the others.
struct Training<'a> {
    examples: &'a Examples,
    points: ArrayView2<'a, f32>,
    /// pointsᵀ · points
    scatter: Array2<f32>,
}

pub(super) fn fit(pool: &Pool, examples: &Examples) -> Fitted {
    let chosen = [examples.rows.clone(), examples.sample_others(pool, UNLABELLED_SAMPLE)].concat();
    let points = pool.smoothed().select(Axis(0), &chosen);
    let training =
        Training { examples, points: points.view(), scatter: product(points.t(), points.view()) };
    // Each class is dealt over the folds, so that it always keeps a label.
    let mut dealt = Vec::from_iter(0..examples.classes());
    let deal = |label: usize| {
        dealt[examples.places[label]] += 1;
        (!examples.is_alone(label)).then_some(dealt[examples.places[label]] % FOLDS)
    };
    let folds = Vec::from_iter((0..examples.rows.len()).map(deal));
    let without = |fold| training.fit(|label| folds[label] != Some(fold));
    let mut fits: Vec<Discriminant> = (0..=FOLDS).into_par_iter().map(without).collect();
    let mut held_out = examples.blank_scores(folds.len());
    for (fold, fit) in fits[..FOLDS].iter().enumerate() {
        let labels = Vec::from_iter((0..folds.len()).filter(|&label| folds[label] == Some(fold)));
        let scores = fit.scores(points.select(Axis(0), &labels).view());
        labels
            .iter()
            .zip(scores.rows())
            .for_each(|(&label, scores)| held_out.row_mut(label).assign(&scores));
    }
    Fitted { scorer: Arc::new(fits.swap_remove(FOLDS)), held_out }
}

impl Training<'_> {
    /// It sees only the labels for which `is_seen` holds.
    fn fit(&self, is_seen: impl Fn(usize) -> bool) -> Discriminant {
        let (places, classes) = (&self.examples.places, self.examples.classes());
        let given = |item: usize| (item < places.len() && is_seen(item)).then(|| places[item]);
        let (mut directions, _) = self.means(given);
        rows_mut(directions.view_mut()).for_each(normalise);
        let cosines = times(self.points, directions.t());
        let (means, sizes) =
            self.means(|item| given(item).or_else(|| Some(argmax(row(cosines.view(), item)))));

        let between = times((&means * &sizes.insert_axis(Axis(1))).t(), means.view());
        let mut covariance = (&self.scatter - &between) / self.points.nrows() as f32;
        let even = covariance.diag().mean().unwrap_or(0.0).max(1e-5);
        covariance *= 1.0 - SHRINKAGE;
        covariance.diag_mut().mapv_inplace(|variance| variance + SHRINKAGE * even);
        let mut columns = self.examples.blank_scores(means.ncols());
        columns.slice_mut(s![.., ..classes]).assign(&means.t());
        let slopes = Inverse::of(covariance).times(columns.view());
        let plain = Discriminant { offsets: (&slopes * &columns).sum_axis(Axis(0)) * -0.5, slopes };

        // Smoothing makes the classes look far tighter than they are, so the scores' own scale means little.
        let lead = |scores: &[f32]| {
            let [first, second] = top_two(&scores[..classes]);
            if classes > 1 { first.0 - second.0 } else { 1.0 }
        };
        let usual = rows(plain.scores(self.points).view()).map(lead).sum::<f32>()
            / self.points.nrows() as f32;
        Discriminant {
            slopes: plain.slopes / usual.max(1e-3),
            offsets: plain.offsets / usual.max(1e-3),
        }
    }

    /// The mean and the size of each class.
    fn means(&self, class_of: impl Fn(usize) -> Option<usize>) -> (Array2<f32>, Array1<f32>) {
        let mut sums = Array2::zeros((self.examples.classes(), self.points.ncols()));
        let mut sizes = Array1::zeros(sums.nrows());
        vectorised! {
            for (item, point) in rows(self.points).enumerate() {
                if let Some(class) = class_of(item) {
                    add_scaled(row_mut(sums.view_mut(), class), 1.0, point);
                    sizes[class] += 1.0;
                }
            }
        }
        (sums / sizes.view().insert_axis(Axis(1)), sizes)
    }
}

impl Discriminant {
    fn scores(&self, points: ArrayView2<f32>) -> Array2<f32> {
        times(points, self.slopes.view()) + &self.offsets
    }
}

impl Scorer for Discriminant {
    fn add_scores(&self, mut out: ArrayViewMut2<f32>, weight: f32, queries: &Queries) {
        let (slopes, offsets, points) =
            (&self.slopes * weight, &self.offsets * weight, queries.points(true));
        let blocks = out.axis_chunks_iter_mut(Axis(0), BLOCK_ROWS).into_par_iter();
        blocks.zip(points.axis_chunks_iter(Axis(0), BLOCK_ROWS)).for_each(|(mut out, points)| {
            out += &offsets;
            multiply_add(out, points, slopes.view());
        });
    }
}
