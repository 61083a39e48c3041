//! Label propagation on the pool's neighbour graph: Laplace learning with Poisson reweighting.

mod propagation;
mod solver;

use anyhow::ensure;
use fewlabel_baseline::{Baseline, Fitted, Items, Labels, Method, Prediction, Prepared, Result};
use fewlabel_features::{Graph, NeighbourIndex, Neighbours, Pca};
use fewlabel_nn::vector::argmax_rows;
use ndarray::{Array2, Axis};
use serde::Deserialize;

use crate::propagation::propagate;

pub const METHOD: Method = Method::new::<Settings>(
    "graph",
    concat!(include_str!("lib.rs"), include_str!("propagation.rs"), include_str!("solver.rs")),
);

/// See [`fewlabel_features::Neighbours::graph`].
const FALLOFF: f32 = 4.0;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    neighbours: usize,
    /// Principal components in which neighbours are found.
    dimensions: usize,
    /// On the residual of a linear system, as a share of its right side.
    tolerance: f32,
}

impl Default for Settings {
    fn default() -> Self {
        Self { neighbours: 10, dimensions: 64, tolerance: 3e-3 }
    }
}

struct Pool<'a> {
    settings: &'a Settings,
    pca: Pca,
    index: NeighbourIndex,
    /// Its nodes are in the order of the index's cells, so that an item's neighbours are in the cache.
    graph: Graph,
    /// Each item's node.
    nodes: Vec<usize>,
}

struct Propagated<'a> {
    pool: &'a Pool<'a>,
    /// The classes that have a label, and each item's score for them.
    seen: Vec<u32>,
    scores: Array2<f32>,
    converged: bool,
}

impl Baseline for Settings {
    fn prepare<'a>(&'a self, pool: Items<'a>, _seed: u64) -> Result<Box<dyn Prepared + 'a>> {
        ensure!((1..=256).contains(&self.neighbours), "`neighbours` must be from 1 to 256");
        let pca = Pca::fit(pool, self.dimensions)?;
        let index = NeighbourIndex::new(pca.scores(pool).view());
        let (order, mut nodes) = (index.rows_by_cell(), vec![0; pool.nrows()]);
        order.iter().enumerate().for_each(|(node, &item)| nodes[item] = node);
        let Neighbours { rows, cosines } = index.own_neighbours(self.neighbours);
        let rows = rows.select(Axis(0), &order).mapv(|item| nodes[item as usize] as u32);
        let graph = Neighbours { rows, cosines: cosines.select(Axis(0), &order) }.graph(FALLOFF);
        Ok(Box::new(Pool { settings: self, pca, index, graph, nodes }))
    }
}

impl Prepared for Pool<'_> {
    fn fit(&self, labels: &Labels, _seed: u64) -> Result<Box<dyn Fitted + '_>> {
        let rows = labels.rows.iter().map(|&item| self.nodes[item]).collect();
        let (scores, converged) =
            propagate(&self.graph, &Labels { rows, ..labels.clone() }, self.settings.tolerance);
        let scores = scores.select(Axis(0), &self.nodes);
        Ok(Box::new(Propagated { pool: self, seen: labels.compact().0, scores, converged }))
    }
}

impl Propagated<'_> {
    fn best(&self, scores: &Array2<f32>) -> Vec<Prediction> {
        argmax_rows(scores.view())
            .into_iter()
            .map(|place| Some(self.seen[place as usize]))
            .collect()
    }
}

impl Fitted for Propagated<'_> {
    /// A new item takes the weighted scores of its neighbours in the pool.
    fn predict(&self, items: Items) -> Result<Vec<Prediction>> {
        let Pool { settings, pca, index, .. } = self.pool;
        let mut scores = Array2::zeros((items.nrows(), self.seen.len()));
        index
            .search(pca.scores(items).view(), settings.neighbours)
            .mix(scores.view_mut(), self.scores.view());
        Ok(self.best(&scores))
    }

    fn label_pool(&self, _pool: Items) -> Result<Vec<Prediction>> {
        Ok(self.best(&self.scores))
    }

    fn converged(&self) -> Option<bool> {
        Some(self.converged)
    }
}

#[test]
fn passes_the_shared_suite() {
    fewlabel_baseline::suite::check(METHOD, "");
}
