//! The posteriors of several models side by side, kept sparse.

use fewlabel_features::{Neighbours, keep_best};
use fewlabel_nn::random::{sample, stream};
use fewlabel_nn::vector::{add_scaled, row, rows};
use fewlabel_nn::{product, vectorised};
use ndarray::{Array2, ArrayView2, Axis, s};
use rayon::prelude::*;

/// Clusters kept for an item in each model. The rest hold almost nothing of its posterior.
const TOP_K: usize = 8;
const OVERLAP_SAMPLE: usize = 32_768;
const BLOCK_ROWS: usize = 256;

/// What is kept of one model's posterior.
pub struct Mixture {
    best: Vec<[(f32, u32); TOP_K]>,
    /// Whole rows, since their tails tell which clusters are alike.
    sample: Array2<f32>,
}

impl Mixture {
    /// `posterior_of` gets a part of the `items` at a time, so the whole posterior is never held.
    pub fn new(
        items: ArrayView2<f32>,
        posterior_of: impl Fn(ArrayView2<f32>) -> Array2<f32> + Sync,
    ) -> Self {
        let mut best = vec![[(0.0, 0); TOP_K]; items.nrows()];
        best.par_chunks_mut(BLOCK_ROWS).zip(items.axis_chunks_iter(Axis(0), BLOCK_ROWS)).for_each(
            |(best, block)| {
                let posterior = posterior_of(block);
                vectorised! {
                    for (best, shares) in best.iter_mut().zip(rows(posterior.view())) {
                        keep_best(best, shares, |cluster| Some(cluster as u32));
                    }
                }
            },
        );
        let chosen = sample(items.nrows(), OVERLAP_SAMPLE, &mut stream(&[0]));
        // Products of tiny shares would be subnormal, which is slow.
        let sample = posterior_of(items.select(Axis(0), &chosen).view())
            .mapv_into(|share| if share < 1e-12 { 0.0 } else { share });
        Self { best, sample }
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
    pub fn new(mixtures: Vec<Mixture>) -> Self {
        let (models, each) = (mixtures.len() as f32, mixtures[0].sample.ncols());
        let shape = (mixtures[0].best.len(), mixtures.len() * TOP_K);
        let clusters = Array2::from_shape_fn(shape, |(item, place)| {
            mixtures[place / TOP_K].best[item][place % TOP_K].1 + (place / TOP_K * each) as u32
        });
        let mut shares = Array2::from_shape_fn(shape, |(item, place)| {
            mixtures[place / TOP_K].best[item][place % TOP_K].0
        });
        shares /= &shares.sum_axis(Axis(1)).insert_axis(Axis(1));
        let mut overlap = Array2::zeros((mixtures.len() * each, mixtures.len() * each));
        let factor = (models * models * mixtures[0].sample.nrows() as f32).recip();
        for (a, b) in (0..mixtures.len()).flat_map(|a| (0..=a).map(move |b| (a, b))) {
            let (block, [rows, columns]) = (
                product(mixtures[a].sample.t(), mixtures[b].sample.view()) * factor,
                [a, b].map(|model| model * each..(model + 1) * each),
            );
            overlap.slice_mut(s![columns.clone(), rows.clone()]).assign(&block.t());
            overlap.slice_mut(s![rows, columns]).assign(&block);
        }
        Self { clusters, shares, overlap }
    }

    pub fn items(&self) -> usize {
        self.clusters.nrows()
    }

    pub fn models(&self) -> usize {
        self.clusters.ncols() / TOP_K
    }

    pub fn clusters_of_a_model(&self) -> usize {
        self.overlap.nrows() / self.models()
    }

    /// An item's most probable cluster in one model, counted over all models.
    pub fn best(&self, item: usize, model: usize) -> usize {
        self.clusters[[item, model * TOP_K]] as usize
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
        self.posterior_from(self.items(), |item| [(item, 1.0)].into_iter())
    }

    /// The same for new items, from their `neighbours` in the pool.
    pub fn mixed_posterior(&self, neighbours: &Neighbours) -> Array2<f32> {
        self.posterior_from(neighbours.rows.nrows(), |query| neighbours.shares(query))
    }

    fn posterior_from<I: Iterator<Item = (usize, f32)>>(
        &self,
        count: usize,
        sources: impl Fn(usize) -> I + Sync,
    ) -> Array2<f32> {
        let mut posterior = Array2::zeros((count, self.clusters_of_a_model()));
        posterior.outer_iter_mut().into_par_iter().enumerate().for_each(|(place, mut out)| {
            for (item, weight) in sources(place) {
                for (cluster, share) in self.of(item).take(TOP_K) {
                    out[cluster % self.clusters_of_a_model()] +=
                        weight * share * self.models() as f32;
                }
            }
        });
        posterior
    }
}
