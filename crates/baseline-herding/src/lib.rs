//! A peer that chooses its labels, after UHerding (Bae, Oliveira and Sutherland 2025): greedy kernel
//! coverage, weighted by the margin of a logistic regression, which also predicts.

use std::sync::OnceLock;

use anyhow::{Context, ensure};
use fewlabel_baseline::{Baseline, Fitted, Items, Labels, Method, Prediction, Prepared, Result};
use fewlabel_baseline_logistic::regression::{Problem, Regression};
use fewlabel_decoders::{herd, similarities, top_two};
use fewlabel_features::into_unit_rows;
use fewlabel_nn::random::{sample, stream};
use fewlabel_nn::vector::{argmax_rows, max, rows};
use fewlabel_nn::{cached, map_blocks};
use ndarray::{Array1, Array2, ArrayView2, Axis};
use serde::Deserialize;

pub const METHOD: Method = Method::new::<Settings>("herding", include_str!("lib.rs"));

/// On the length of the gradient of the mean loss.
const TOLERANCE: f64 = 1e-4;
const MOST_STEPS: u64 = 2000;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    /// The inverse of the regression's penalty, as in scikit-learn.
    c: f32,
    /// The kernel is exp(sharpness · (cosine - 1)).
    sharpness: f32,
    /// It picks among so many items, and covers those. Their kernel is held in memory.
    sample: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self { c: 30.0, sharpness: 2.0, sample: 8000 }
    }
}

struct Pool<'a> {
    settings: &'a Settings,
    mean: Array1<f32>,
    /// Centred, and of unit length.
    points: Array2<f32>,
    sample: Vec<usize>,
    kernel: OnceLock<Array2<f32>>,
}

struct Trained<'a> {
    pool: &'a Pool<'a>,
    /// The classes that have a label.
    seen: Vec<u32>,
    regression: Regression,
}

impl Baseline for Settings {
    fn prepare<'a>(&'a self, pool: Items<'a>, seed: u64) -> Result<Box<dyn Prepared + 'a>> {
        ensure!(
            self.c > 0.0 && self.sharpness > 0.0 && self.sample > 0,
            "`c`, `sharpness` and `sample` must be above 0"
        );
        let mean = pool.mean_axis(Axis(0)).context("there are no items")?;
        let (points, sample) = (
            into_unit_rows(&pool - &mean),
            sample(pool.nrows(), self.sample, &mut stream(&[seed])),
        );
        Ok(Box::new(Pool { settings: self, mean, points, sample, kernel: OnceLock::new() }))
    }
}

impl Pool<'_> {
    /// Every class weighs the same.
    fn train(&self, labels: &Labels) -> Result<Trained<'_>> {
        let ((seen, classes), points) =
            (labels.compact(), self.points.select(Axis(0), &labels.rows));
        let (class_count, mut sizes) = (seen.len(), vec![0.0; seen.len()]);
        classes.iter().for_each(|&class| sizes[class] += 1.0);
        let share = self.settings.c * classes.len() as f32 / class_count as f32;
        let costs = &Vec::from_iter(classes.iter().map(|&class| share / sizes[class]));
        let problem = Problem { points: points.view(), classes: &classes, class_count, costs };
        Ok(Trained { regression: problem.solve(TOLERANCE, MOST_STEPS)?, pool: self, seen })
    }

    fn kernel(&self, left: ArrayView2<f32>, right: ArrayView2<f32>) -> Array2<f32> {
        map_blocks(left, right.nrows(), |block, out| {
            similarities(out, block, right.t(), self.settings.sharpness)
        })
    }
}

impl Prepared for Pool<'_> {
    fn fit(&self, labels: &Labels, _seed: u64) -> Result<Box<dyn Fitted + '_>> {
        Ok(Box::new(self.train(labels)?))
    }

    fn choose(
        &self,
        labels: &Labels,
        is_open: &dyn Fn(usize) -> bool,
        count: usize,
    ) -> Result<Vec<usize>> {
        let points = self.points.select(Axis(0), &self.sample);
        let kernel = cached(&self.kernel, || self.kernel(points.view(), points.view()));
        let (mut doubt, mut covered) = (vec![1.0; points.nrows()], vec![0.0; points.nrows()]);
        if !labels.rows.is_empty() {
            let to_labels =
                self.kernel(points.view(), self.points.select(Axis(0), &labels.rows).view());
            covered = rows(to_labels.view()).map(max).collect();
        }
        if labels.compact().0.len() > 1 {
            let chances = self.train(labels)?.regression.probabilities(points.view());
            doubt = rows(chances.view())
                .map(top_two)
                .map(|[first, second]| 1.0 - (first.0 - second.0))
                .collect();
        }
        let open = (0..points.nrows()).filter(|&place| is_open(self.sample[place]));
        Ok(herd(kernel.view(), covered, &doubt, open, count)
            .into_iter()
            .map(|place| self.sample[place])
            .collect())
    }
}

impl Trained<'_> {
    fn classes_of(&self, points: ArrayView2<f32>) -> Vec<Prediction> {
        let places = argmax_rows(self.regression.scores(points).view());
        places.into_iter().map(|place| Some(self.seen[place as usize])).collect()
    }
}

impl Fitted for Trained<'_> {
    fn predict(&self, items: Items) -> Result<Vec<Prediction>> {
        Ok(self.classes_of(into_unit_rows(&items - &self.pool.mean).view()))
    }

    fn label_pool(&self, _pool: Items) -> Result<Vec<Prediction>> {
        Ok(self.classes_of(self.pool.points.view()))
    }

    fn converged(&self) -> Option<bool> {
        Some(self.regression.converged)
    }
}

#[test]
fn passes_the_shared_suite() {
    fewlabel_baseline::suite::check(METHOD, "");
}

#[test]
fn its_first_picks_cover_every_group_and_only_open_items() {
    let pool =
        Array2::from_shape_fn(
            (90, 4),
            |(item, column)| if column == item % 3 { 1.0 } else { item as f32 / 900.0 },
        );
    let (settings, none) = (Settings::default(), Labels::reveal(Vec::new(), &[], 3));
    let picks =
        settings.prepare(pool.view(), 0).unwrap().choose(&none, &|item| item >= 60, 3).unwrap();
    assert!(
        (0..3).all(|group| picks.iter().any(|&item| item % 3 == group && item >= 60)),
        "{picks:?}"
    );
}
