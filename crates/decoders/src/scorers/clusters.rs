//! Labels vote for the clusters, and the votes walk to clusters that overlap. Items take their
//! clusters' classes, averaged over the neighbour graph.

use fewlabel_nn::vector::{add_scaled, ln, row, rows, rows_mut, sum};
use fewlabel_nn::{product, vectorised};
use ndarray::{Array1, Array2, ArrayViewMut2, Axis, CowArray, Ix2, s};
use rayon::prelude::*;

use super::{Examples, Queries, Scorer};
use crate::Pool;

/// Where labels have this density, half of a cluster is left open to any class. Their mean density is
/// their number.
const OPEN_MIND: f32 = 10.0;
/// Every class has it everywhere, so that no sum is 0.
const TRACE: f32 = 1e-4;
/// A class that won more items by luck of the draw has its votes divided by this power of its
/// share. At 0 the label counts would be taken at face value, and at 1 ignored.
const LUCK_DAMPING: f32 = 0.8;
const AVERAGING_ROUNDS: usize = 6;
/// A score is the logarithm of a share plus this, so that the clusters rule no class out.
const LEAST_SHARE: f32 = 0.01;
const BLOCK_ROWS: usize = 512;

pub(crate) struct Votes<'a> {
    pool: &'a Pool,
    examples: &'a Examples,
    /// The say of each label.
    weights: &'a [f32],
    /// (clusters, classes): the density of each class's labels.
    density: Array2<f32>,
    /// For each class, the factor on its votes.
    damping: Vec<f32>,
}

impl<'a> Votes<'a> {
    pub fn count(pool: &'a Pool, examples: &'a Examples, weights: &'a [f32]) -> Self {
        let mut votes = Array2::zeros((pool.weights.len(), examples.classes()));
        for ((&item, &place), weight) in examples.rows.iter().zip(&examples.places).zip(weights) {
            for (cluster, share) in pool.memberships.of(item) {
                votes[[cluster, place]] += weight * share;
            }
        }
        let density = product(pool.reach().view(), votes.view()) + TRACE;
        let won = (&pool.weights / density.sum_axis(Axis(1))).dot(&density);
        let damping = won.powf(-LUCK_DAMPING).to_vec();
        Self { pool, examples, weights, density, damping }
    }

    /// Turns a cluster's densities into p(class | cluster). The power 1.5 makes up for the contrast
    /// that averaging takes.
    #[inline(always)]
    fn make_shares(&self, density: &mut [f32]) {
        let open = OPEN_MIND / (OPEN_MIND + sum(density));
        for (value, damping) in density.iter_mut().zip(&self.damping) {
            *value *= damping;
            *value *= value.sqrt();
        }
        let (factor, even) = ((1.0 - open) / sum(density), open / density.len() as f32);
        density.iter_mut().for_each(|value| *value = factor * *value + even);
    }

    /// (labels, padded classes): each labelled item's share of each class, as if it had no label.
    pub fn held_out_shares(&self) -> Array2<f32> {
        let (memberships, reach, classes) =
            (&self.pool.memberships, self.pool.reach(), self.examples.classes());
        let mut scores = self.examples.blank_scores(self.weights.len());
        scores.outer_iter_mut().into_par_iter().enumerate().for_each(|(label, out)| {
            let out = &mut out.into_slice().expect("contiguous rows")[..classes];
            let (item, place) = (self.examples.rows[label], self.examples.places[label]);
            let mut others = vec![0.0; classes];
            vectorised! {
                for (cluster, share) in self.pool.memberships_around(item) {
                    let reach = row(reach.view(), cluster);
                    let own: f32 = memberships.of(item).map(|(other, share)| share * reach[other]).sum();
                    others.copy_from_slice(row(self.density.view(), cluster));
                    others[place] = (others[place] - self.weights[label] * own).max(TRACE);
                    self.make_shares(&mut others);
                    add_scaled(out, share, &others);
                }

            }
        });
        scores
    }

    pub fn score_pool(&self) -> ClusterScores {
        let (pool, classes) = (self.pool, self.examples.classes());
        let mut table = self.examples.blank_scores(self.density.nrows());
        table.slice_mut(s![.., ..classes]).assign(&self.density);
        for row in rows_mut(table.view_mut()) {
            row[classes] = sum(row);
            self.make_shares(&mut row[..classes]);
        }
        let [mut shares, mut spare] = [(); 2].map(|()| self.examples.blank_scores(pool.items()));
        let blocks = shares.axis_chunks_iter_mut(Axis(0), BLOCK_ROWS).into_par_iter();
        blocks.enumerate().for_each(|(block, out)| {
            vectorised! {
                for (item, out) in (block * BLOCK_ROWS..).zip(rows_mut(out)) {
                    pool.memberships.add_mix(out, item, table.view());
                }
            }
        });
        for _ in 0..AVERAGING_ROUNDS {
            pool.averaging().multiply(spare.view_mut(), shares.view());
            std::mem::swap(&mut shares, &mut spare);
        }
        ClusterScores { shares, classes }
    }
}

pub(crate) fn as_scores(shares: &Array2<f32>) -> Array2<f32> {
    vectorised!(shares.mapv(|share| ln(share + LEAST_SHARE)))
}

pub(crate) struct ClusterScores {
    /// For each item of the pool: its share of each class, the density of labels, and padding.
    shares: Array2<f32>,
    classes: usize,
}

impl ClusterScores {
    /// (queries, padded classes)
    pub fn shares<'a>(&'a self, queries: &Queries) -> CowArray<'a, f32, Ix2> {
        queries.gather(&self.shares)
    }

    /// The density of labels at each item. Its mean over the pool is the number of labels.
    pub fn density(&self, queries: &Queries) -> Array1<f32> {
        queries.gather(&self.shares).column(self.classes).to_owned()
    }
}

impl Scorer for ClusterScores {
    fn add_scores(&self, mut out: ArrayViewMut2<f32>, weight: f32, queries: &Queries) {
        let shares = queries.gather(&self.shares);
        let blocks = out.axis_chunks_iter_mut(Axis(0), BLOCK_ROWS).into_par_iter();
        blocks.zip(shares.axis_chunks_iter(Axis(0), BLOCK_ROWS)).for_each(|(out, shares)| {
            vectorised! {
                for (out, shares) in rows_mut(out).zip(rows(shares)) {
                    out.iter_mut().zip(shares).for_each(|(out, share)| *out += weight * ln(share + LEAST_SHARE));
                }
            }
        });
    }
}
