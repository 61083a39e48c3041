//! The `spread` decoder. Labels vote for clusters; items take their clusters' classes; those scores
//! are averaged over the neighbour graph; and a kernel regression on the labelled items' residuals
//! takes them past the clusters' purity.

use fewlabel_features::Neighbours;
use fewlabel_nn::vector::{row, rows_mut, scale, sum};
use fewlabel_nn::{aligned_matrix, vectorised};
use ndarray::parallel::prelude::*;
use ndarray::{Array1, Array2, ArrayView2, Axis, s};

use crate::beliefs::top_two;
use crate::kernel::KernelRidge;
use crate::propagation::propagate;
use crate::votes::{Votes, weight};
use crate::{Beliefs, Labels, Pool};

const AVERAGING_ROUNDS: usize = 6;
/// Up to this size, clusters rest on few items, and graph propagation gets half of the say.
const SMALL_POOL: usize = 20_000;
const PROPAGATION_TOLERANCE: f32 = 3e-3;
/// The kernel would not overturn a larger lead, so such items are spared its cost.
const SAFE_LEAD: f32 = 0.85;
/// Where labels are this thin, against their mean density, confidence is halved.
const THIN_EVIDENCE: f32 = 0.2;
const BLOCK_ROWS: usize = 512;

/// Its methods take the pool that it was fitted on.
pub struct Spread {
    classes: Vec<u32>,
    /// For each item of the pool: its class scores before the kernel, its evidence, and padding.
    scores: Array2<f32>,
    kernel: KernelRidge,
    /// For each label, the chance that it is wrong, judged by the other labels.
    pub suspicion: Vec<f32>,
}

impl Spread {
    /// A label whose suspicion is over this is reported.
    pub const SUSPECT: f32 = 0.5;

    /// `labels` must not be empty. `shares` has the size of each of its `class_count` classes, if
    /// those are known.
    pub fn fit(pool: &Pool, labels: &Labels, shares: Option<&[f32]>) -> Self {
        let (classes, places) = labels.compact();
        let count = classes.len();
        let votes = Votes::count(pool, &labels.rows, &places, count);
        let shares = shares
            .map(|shares| Array1::from_iter(classes.iter().map(|&class| shares[class as usize])));
        let shares = shares.map(|shares| &shares / shares.sum());
        let mut table = aligned_matrix(pool.weights.len(), (count + 1).next_multiple_of(16));
        table.slice_mut(s![.., ..count]).assign(&votes.class_table(pool, shares.as_ref()));
        // Past a few labels for each cluster, more labels elsewhere make no place less known.
        let usual_density = labels.rows.len().min(2 * pool.memberships.clusters_of_a_model());
        table.column_mut(count).assign(&(votes.total_density() / usual_density as f32));

        let mut scores = item_scores(pool, table.view());
        let mut class_scores = scores.slice_mut(s![.., ..count]);
        if pool.items() <= SMALL_POOL {
            let trusted = without_suspects(labels, &votes.suspicion);
            class_scores += &propagate(pool.weighted_graph(), &trusted, PROPAGATION_TOLERANCE).0;
            class_scores *= 0.5;
        }
        if pool.cluster_trust < 1.0 {
            class_scores *= pool.cluster_trust;
        }
        let kernel =
            fit_residuals(pool, class_scores.view(), &labels.rows, &places, &votes.suspicion);
        Self { classes, scores, kernel, suspicion: votes.suspicion }
    }

    pub fn label_pool(&self, pool: &Pool) -> Beliefs {
        self.believe(pool, self.scores.clone(), pool.points.view())
    }

    /// For new `points` of unit length, with their `neighbours` in the pool.
    pub fn predict(
        &self,
        pool: &Pool,
        points: ArrayView2<f32>,
        neighbours: &Neighbours,
    ) -> Beliefs {
        let mut scores = aligned_matrix(points.nrows(), self.scores.ncols());
        neighbours.mix(scores.view_mut(), self.scores.view());
        self.believe(pool, scores, points)
    }

    fn believe(&self, pool: &Pool, mut scores: Array2<f32>, points: ArrayView2<f32>) -> Beliefs {
        let count = self.classes.len();
        let is_open = |&item: &usize| {
            let [first, second] = top_two(&row(scores.view(), item)[..count]);
            first.0 - second.0.max(0.0) < SAFE_LEAD
        };
        let open: Vec<usize> = (0..scores.nrows()).into_par_iter().filter(is_open).collect();
        self.kernel.add_predictions(scores.view_mut(), points, &open);
        scores.axis_chunks_iter_mut(Axis(0), BLOCK_ROWS).into_par_iter().for_each(|block| {
            vectorised! {
                for scores in rows_mut(block) {
                    let evidence = scores[count];
                    calibrate(&mut scores[..count], evidence, pool.cluster_trust);
                }
            }
        });
        Beliefs { classes: self.classes.clone(), probabilities: scores.slice_move(s![.., ..count]) }
    }
}

/// Propagation takes a label as certain, so it gets no suspect one, unless a class has no other.
fn without_suspects(labels: &Labels, suspicion: &[f32]) -> Labels {
    let judged = || {
        labels
            .iter()
            .zip(suspicion)
            .map(|(label, &suspicion)| (label, suspicion <= Spread::SUSPECT))
    };
    let mut has_trusted = vec![false; labels.class_count];
    judged().for_each(|((_, class), is_trusted)| has_trusted[class] |= is_trusted);
    let kept = judged().filter(|&((_, class), is_trusted)| is_trusted || !has_trusted[class]);
    let (rows, classes) = kept.map(|((row, class), _)| (row, class as u32)).unzip();
    Labels { rows, classes, class_count: labels.class_count }
}

/// Q · `table`, averaged over the neighbour graph.
fn item_scores(pool: &Pool, table: ArrayView2<f32>) -> Array2<f32> {
    let [mut scores, mut spare] = [(); 2].map(|()| aligned_matrix(pool.items(), table.ncols()));
    scores.axis_chunks_iter_mut(Axis(0), BLOCK_ROWS).into_par_iter().enumerate().for_each(
        |(block, out)| {
            vectorised! {
                for (item, out) in (block * BLOCK_ROWS..).zip(rows_mut(out)) {
                    pool.memberships.add_mix(out, item, table);
                }
            }
        },
    );
    // In a small pool a few steps would cross whole classes.
    for _ in 0..if pool.items() <= SMALL_POOL { 1 } else { AVERAGING_ROUNDS } {
        pool.averaging().multiply(spare.view_mut(), scores.view());
        std::mem::swap(&mut scores, &mut spare);
    }
    scores
}

fn fit_residuals(
    pool: &Pool,
    scores: ArrayView2<f32>,
    rows: &[usize],
    places: &[usize],
    suspicion: &[f32],
) -> KernelRidge {
    let residuals = Array2::from_shape_fn((rows.len(), scores.ncols()), |(label, class)| {
        f32::from(places[label] == class) - scores[[rows[label], class]]
    });
    let weights = Vec::from_iter(suspicion.iter().copied().map(weight));
    KernelRidge::fit(pool.points.select(Axis(0), rows).view(), residuals.view(), &weights)
}

/// Averaging has flattened the scores, and the power 1.5 restores their contrast. The kernel's are
/// flatter still, and get 2. Where labels are thin, the probabilities sum to less than 1.
#[inline(always)]
fn calibrate(scores: &mut [f32], evidence: f32, cluster_trust: f32) {
    for score in scores.iter_mut() {
        let positive = score.max(1e-9);
        *score = positive * if cluster_trust < 1.0 { positive } else { positive.sqrt() };
    }
    let support = (evidence / (THIN_EVIDENCE * cluster_trust)).clamp(0.03, 100.0).powi(4);
    // The kernel reaches beyond the clusters, so its share of the say keeps some confidence.
    let known = (support / (1.0 + support)).max((1.0 - cluster_trust) / 2.0);
    scale(scores, known / sum(scores));
}
