//! From blended scores to probabilities that can be taken at their word.

use fewlabel_nn::vector::{exp, ln, max, scale, softmax, sum};
use fewlabel_nn::vectorised;
use ndarray::{Array1, Array2, Axis};

use super::blend::{Blend, Evidence, Scores};

/// The log odds of a class without a label: a constant, and the weights of what tells of one.
const UNKNOWN_BASE: f32 = -5.4;
/// The log odds of a label being its class's only one: Good and Turing's chance of a new class.
const UNKNOWN_BY_NOVELTY: f32 = 0.92;
/// The log number of classes.
const UNKNOWN_BY_CLASSES: f32 = 0.9;
/// How much surer the scorers are of other items than of the labelled ones. Labels that were chosen
/// to differ have found more classes than random ones would.
const UNKNOWN_BY_EASE: f32 = -4.5;
/// The log density of labels at the item, against its mean.
const UNKNOWN_BY_DENSITY: f32 = -0.6;
const LEAST_DENSITY: f32 = 0.01;
/// Under this part of the mean density, no label is near: the odds of a class without one rise by up
/// to `UNREACHED_ODDS`, the more so the more labels there are for each cluster.
const UNREACHED_DENSITY: f32 = 0.06;
const UNREACHED_ODDS: f32 = 3.0;
/// Nobody labels items that are all of one class.
const UNKNOWN_BESIDE_ONE: f32 = 0.25;
const SHARE_ROUNDS: usize = 100;

pub(super) struct Confidence {
    noise: f32,
    /// Where labels have their mean density.
    unknown_odds: f32,
    labels: f32,
    unreached_odds: f32,
    /// For each class, the factor on its probability that gives it its known share.
    share_factors: Option<Vec<f32>>,
}

impl Confidence {
    /// `prior` is the blend before any label, and `sampled` has the scores of random items.
    pub fn fit(
        blend: &Blend,
        prior: &Blend,
        evidence: &Evidence,
        sampled: &Scores,
        clusters: usize,
    ) -> Self {
        let count = sampled.iter().flatten().next().map_or(0, Array2::nrows);
        let of_items = (0..count)
            .map(|item| vectorised!(max(&prior.chances(sampled, item, &evidence.log_counts))));
        let of_labels = evidence
            .judged
            .iter()
            .map(|&label| vectorised!(max(&prior.held_out_chances(evidence, label))));
        let ease =
            mean(of_items).zip(mean(of_labels)).map_or(0.0, |(items, labels)| items - labels);
        let counts = &evidence.examples.counts;
        let labels = evidence.examples.rows.len() as f32;
        let alone = counts.iter().filter(|&&count| count == 1).count() as f32;
        let unknown_odds = UNKNOWN_BASE
            + UNKNOWN_BY_NOVELTY * ((alone + 1.0) / (labels - alone + 1.0)).ln()
            + UNKNOWN_BY_CLASSES * (counts.len() as f32).ln()
            + UNKNOWN_BY_EASE * ease;
        Self {
            noise: blend.noise,
            unknown_odds,
            labels,
            unreached_odds: UNREACHED_ODDS * labels / (labels + clusters as f32),
            share_factors: None,
        }
    }

    /// Turns an item's `scores` into probabilities. `density` is that of the labels around it.
    #[inline(always)]
    pub fn apply(&self, scores: &mut [f32], density: f32) {
        softmax(scores);
        let even = self.noise / scores.len() as f32;
        scores.iter_mut().for_each(|chance| *chance = (1.0 - self.noise) * *chance + even);
        if let Some(factors) = &self.share_factors {
            scores.iter_mut().zip(factors).for_each(|(chance, factor)| *chance *= factor);
        }
        let odds =
            self.unknown_odds + UNKNOWN_BY_DENSITY * ln(density / self.labels + LEAST_DENSITY);
        let unreached =
            self.unreached_odds / (1.0 + (density / self.labels / UNREACHED_DENSITY).powi(2));
        let most = if scores.len() == 1 { 1.0 - UNKNOWN_BESIDE_ONE } else { 1.0 };
        scale(scores, most / (1.0 + exp(odds) + unreached) / sum(scores));
    }

    /// From now on, the classes' probabilities have these `shares` of their sum. `probabilities` are
    /// those of random items so far.
    pub fn impose(&mut self, shares: &Array1<f32>, probabilities: &Array2<f32>) {
        let mut factors = Array1::ones(shares.len());
        for _ in 0..SHARE_ROUNDS {
            let totals = probabilities.dot(&factors);
            let won = fewlabel_nn::product(
                totals.recip().insert_axis(Axis(0)).view(),
                probabilities.view(),
            );
            factors = shares / &won.row(0);
            factors /= factors.sum();
        }
        self.share_factors = Some(factors.to_vec());
    }
}

fn mean(values: impl Iterator<Item = f32>) -> Option<f32> {
    Array1::from_iter(values).mean()
}
