//! The posteriors of several models side by side, kept sparse.

use fewlabel_features::keep_best;
use fewlabel_nn::random::{sample, stream};
use fewlabel_nn::vector::{add_scaled, row};
use fewlabel_nn::{product, vectorised};
use ndarray::{Array2, ArrayView2, Axis, concatenate};
use rayon::prelude::*;

/// Clusters kept for an item in each model. The rest hold almost nothing of its posterior.
const KEPT: usize = 8;
const OVERLAP_SAMPLE: usize = 32_768;

/// What is kept of one model's posterior.
pub struct Mixture {
    best: Vec<[(f32, u32); KEPT]>,
    /// Whole rows, since their tails tell which clusters are alike.
    sample: Array2<f32>,
}

impl Mixture {
    pub fn new(posterior: ArrayView2<f32>) -> Self {
        let best_of = |item| {
            let mut best = [(0.0, 0); KEPT];
            vectorised!(keep_best(&mut best, row(posterior, item), |cluster| Some(cluster as u32)));
            best
        };
        Self {
            best: (0..posterior.nrows()).into_par_iter().map(best_of).collect(),
            sample: posterior
                .select(Axis(0), &sample(posterior.nrows(), OVERLAP_SAMPLE, &mut stream(&[0]))),
        }
    }
}

/// Q, with a row for each item that sums to 1, and a column for each cluster of each model.
#[derive(Clone, Debug)]
pub struct Memberships {
    /// For each item, model after model, its most probable clusters, the best first.
    pub clusters: Array2<u32>,
    pub shares: Array2<f32>,
    /// QᵀQ / items.
    pub overlap: Array2<f32>,
}

impl Memberships {
    /// All `mixtures` have the same items and the same number of clusters.
    pub fn new(mixtures: &[Mixture]) -> Self {
        let (models, each) = (mixtures.len() as f32, mixtures[0].sample.ncols());
        let shape = (mixtures[0].best.len(), mixtures.len() * KEPT);
        let clusters = Array2::from_shape_fn(shape, |(item, place)| {
            mixtures[place / KEPT].best[item][place % KEPT].1 + (place / KEPT * each) as u32
        });
        let mut shares = Array2::from_shape_fn(shape, |(item, place)| {
            mixtures[place / KEPT].best[item][place % KEPT].0
        });
        shares /= &shares.sum_axis(Axis(1)).insert_axis(Axis(1));
        let samples: Vec<_> = mixtures.iter().map(|mixture| mixture.sample.view()).collect();
        // Products of tiny shares would be subnormal, which is slow.
        let sample = concatenate(Axis(1), &samples)
            .expect("the same items")
            .mapv_into(|share| if share < 1e-12 { 0.0 } else { share / models });
        Self {
            clusters,
            shares,
            overlap: product(sample.t(), sample.view()) / sample.nrows() as f32,
        }
    }

    pub fn items(&self) -> usize {
        self.clusters.nrows()
    }

    pub fn models(&self) -> usize {
        self.clusters.ncols() / KEPT
    }

    pub fn clusters_of_a_model(&self) -> usize {
        self.overlap.nrows() / self.models()
    }

    /// An item's most probable cluster in one model, counted over all models.
    pub fn best(&self, item: usize, model: usize) -> usize {
        self.clusters[[item, model * KEPT]] as usize
    }

    /// An item's (cluster, share) pairs.
    #[inline(always)]
    pub fn of(&self, item: usize) -> impl Iterator<Item = (usize, f32)> + Clone {
        row(self.clusters.view(), item)
            .iter()
            .zip(row(self.shares.view(), item))
            .map(|(&cluster, &share)| (cluster as usize, share))
    }

    /// `out += Q[item] · table`.
    #[inline(always)]
    pub(crate) fn add_mix(&self, out: &mut [f32], item: usize, table: ArrayView2<f32>) {
        for (cluster, share) in self.of(item) {
            add_scaled(out, share, row(table, cluster));
        }
    }

    /// The first model's posterior, for the article's decoders.
    pub fn first_posterior(&self) -> Array2<f32> {
        let mut posterior = Array2::zeros((self.items(), self.clusters_of_a_model()));
        for item in 0..self.items() {
            self.of(item).take(KEPT).for_each(|(cluster, share)| {
                posterior[[item, cluster]] += share * self.models() as f32
            });
        }
        posterior
    }
}
