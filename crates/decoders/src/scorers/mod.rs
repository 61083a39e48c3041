//! Ways to score the classes from a few labels. Each can also score a labelled item without seeing
//! its label, which tells the blend how far to trust it.

mod clusters;
mod discriminant;
mod kernel;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use fewlabel_features::Neighbours;
use fewlabel_nn::random::{sample, stream};
use fewlabel_nn::{aligned_matrix, cached};
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, CowArray, Ix2};
use serde::{Deserialize, Serialize};

pub(crate) use clusters::{ClusterScores, Votes, as_scores};

use crate::{Labels, Pool};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ScorerKind {
    /// Labels vote for the GMVAEs' clusters.
    Clusters,
    /// Kernel regression on the points as the neighbour graph smooths them.
    Graph,
    /// Kernel regression on the points as they are, which mends what the clusters get wrong.
    Kernel,
    /// A linear discriminant that also learns from its own guesses.
    Discriminant,
}

impl ScorerKind {
    pub const ALL: [Self; 4] = [Self::Clusters, Self::Graph, Self::Kernel, Self::Discriminant];

    pub fn name(self) -> &'static str {
        ["clusters", "graph", "kernel", "discriminant"][self as usize]
    }
}

pub(crate) trait Scorer: Send + Sync {
    /// Adds `weight` times its scores to `out`, which is (items, padded classes).
    fn add_scores(&self, out: ArrayViewMut2<f32>, weight: f32, queries: &Queries);
}

pub(crate) struct Fitted {
    pub scorer: Arc<dyn Scorer>,
    /// (labels, padded classes): the scores of each labelled item, as if it had no label.
    pub held_out: Array2<f32>,
}

/// What the clusters say. They are fitted first, and the other scorers build on them.
pub(crate) struct Groundwork<'a> {
    pub clusters: &'a Arc<ClusterScores>,
    pub held_out_shares: &'a Array2<f32>,
    /// The say of each label. One that the clusters contradict has less.
    pub weights: &'a [f32],
    /// The part of the clusters' shares from which the kernel on plain points starts.
    pub start: f32,
    /// How far classes overlap, as a factor on the kernels' ridge.
    pub overlap: f32,
}

pub(crate) fn fit(
    kind: ScorerKind,
    pool: &Pool,
    examples: &Examples,
    ground: &Groundwork,
) -> Fitted {
    match kind {
        ScorerKind::Clusters => {
            Fitted { scorer: ground.clusters.clone(), held_out: as_scores(ground.held_out_shares) }
        }
        ScorerKind::Graph => kernel::fit(
            pool,
            examples,
            &Groundwork { start: 0.0, ..*ground },
            kernel::on_smoothed(),
        ),
        ScorerKind::Kernel => kernel::fit(pool, examples, ground, kernel::on_plain()),
        ScorerKind::Discriminant => discriminant::fit(pool, examples),
    }
}

/// Labels, with the classes that have one numbered from 0.
pub(crate) struct Examples {
    pub rows: Vec<usize>,
    pub places: Vec<usize>,
    /// The number of labels of each class.
    pub counts: Vec<usize>,
}

impl Examples {
    /// With the classes that the places stand for.
    pub fn new(labels: &Labels) -> (Self, Vec<u32>) {
        let (classes, places) = labels.compact();
        let mut counts = vec![0; classes.len()];
        places.iter().for_each(|&place| counts[place] += 1);
        (Self { rows: labels.rows.clone(), places, counts }, classes)
    }

    pub fn classes(&self) -> usize {
        self.counts.len()
    }

    /// Zeros for the scores of `items`. Rows are padded to whole vector registers, with a column to spare.
    pub fn blank_scores(&self, items: usize) -> Array2<f32> {
        aligned_matrix(items, (self.classes() + 1).next_multiple_of(16))
    }

    /// The rows without a label among `count` random ones.
    pub fn sample_others(&self, pool: &Pool, count: usize) -> Vec<usize> {
        let labelled = HashSet::<&usize>::from_iter(&self.rows);
        sample(pool.items(), count, &mut stream(&[0]))
            .into_iter()
            .filter(|row| !labelled.contains(row))
            .collect()
    }

    /// A class's only label has no other that could vouch for it.
    pub fn is_alone(&self, label: usize) -> bool {
        self.counts[self.places[label]] == 1
    }
}

/// The items to score.
pub(crate) struct Queries<'a> {
    pool: &'a Pool,
    origin: Origin<'a>,
    points: CowArray<'a, f32, Ix2>,
    smoothed: OnceLock<CowArray<'a, f32, Ix2>>,
}

#[derive(Clone, Copy)]
enum Origin<'a> {
    WholePool,
    Rows(&'a [usize]),
    New(&'a Neighbours),
}

impl<'a> Queries<'a> {
    pub fn whole(pool: &'a Pool) -> Self {
        Self::from(pool, Origin::WholePool, pool.points.view().into())
    }

    pub fn rows(pool: &'a Pool, rows: &'a [usize]) -> Self {
        Self::from(pool, Origin::Rows(rows), pool.points.select(Axis(0), rows).into())
    }

    pub fn new(pool: &'a Pool, points: ArrayView2<'a, f32>, neighbours: &'a Neighbours) -> Self {
        Self::from(pool, Origin::New(neighbours), points.into())
    }

    fn from(pool: &'a Pool, origin: Origin<'a>, points: CowArray<'a, f32, Ix2>) -> Self {
        Self { pool, origin, points, smoothed: OnceLock::new() }
    }

    pub fn count(&self) -> usize {
        self.points.nrows()
    }

    fn points(&self, is_smoothed: bool) -> ArrayView2<'_, f32> {
        if !is_smoothed {
            return self.points.view();
        }
        let smooth = || match self.origin {
            Origin::WholePool => self.pool.smoothed().view().into(),
            Origin::Rows(rows) => self.pool.smoothed().select(Axis(0), rows).into(),
            Origin::New(neighbours) => self.pool.smooth(self.points.view(), neighbours).into(),
        };
        cached(&self.smoothed, smooth).view()
    }

    /// Their own rows of `values`, which has one for each item of the pool.
    fn gather<'v>(&self, values: &'v Array2<f32>) -> CowArray<'v, f32, Ix2> {
        match self.origin {
            Origin::WholePool => values.view().into(),
            Origin::Rows(rows) => values.select(Axis(0), rows).into(),
            Origin::New(neighbours) => {
                let mut mixed = aligned_matrix(self.count(), values.ncols());
                neighbours.mix(mixed.view_mut(), values.view());
                mixed.into()
            }
        }
    }
}
