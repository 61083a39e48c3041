//! Label propagation on the pool's neighbour graph: Laplace learning (Zhu, Ghahramani and Lafferty
//! 2003) with Poisson reweighting (Miller and Calder 2023).
//!
//! With few labels, plain Laplace learning is nearly constant away from them. Reweighting makes the
//! edges near labels heavy enough for the labels to reach far.

use anyhow::ensure;
use fewlabel_baseline::{Baseline, Fitted, Items, Labels, Method, Prediction, Prepared, Result};
use fewlabel_features::{Graph, NeighbourIndex, Pca};
use fewlabel_nn::vector::{add_scaled, argmax, argmax_rows, row, rows};
use ndarray::{Array2, s};
use serde::Deserialize;

mod laplace;

pub const METHOD: Method =
    Method::new::<Settings>("graph", concat!(include_str!("lib.rs"), include_str!("laplace.rs")));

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
    graph: Graph,
}

struct Propagated<'a> {
    pool: &'a Pool<'a>,
    /// The classes that have a label, and each item's score for them.
    seen: Vec<u32>,
    scores: Array2<f32>,
    converged: bool,
}

/// exp(-4 d² / d_last²), given the cosines of an item's neighbours.
fn edge_weight(cosines: &[f32], rank: usize) -> f32 {
    let squared_distance = |cosine: f32| (1.0 - cosine).max(0.0);
    (-4.0 * squared_distance(cosines[rank])
        / squared_distance(cosines[cosines.len() - 1]).max(1e-6))
    .exp()
}

impl Baseline for Settings {
    fn prepare<'a>(&'a self, pool: Items<'a>, _seed: u64) -> Result<Box<dyn Prepared + 'a>> {
        ensure!((1..=256).contains(&self.neighbours), "`neighbours` must be from 1 to 256");
        let pca = Pca::fit(pool, self.dimensions)?;
        let index = NeighbourIndex::new(pca.scores(pool).view());
        let near = index.own_neighbours(self.neighbours);
        let graph = Graph::symmetric(near.rows.view(), |item, rank| {
            edge_weight(row(near.cosines.view(), item), rank)
        });
        Ok(Box::new(Pool { settings: self, pca, index, graph }))
    }
}

impl Prepared for Pool<'_> {
    fn fit(&self, labels: &Labels, _seed: u64) -> Result<Box<dyn Fitted + '_>> {
        let (seen, places) = labels.compact();
        let tolerance = self.settings.tolerance;
        let (factors, reweighted) = laplace::poisson_factors(&self.graph, &labels.rows, tolerance);
        let (scores, solved) = laplace::propagate(
            &self.graph.scaled(&factors),
            &labels.rows,
            &places,
            seen.len(),
            tolerance,
        );
        Ok(Box::new(Propagated { pool: self, seen, scores, converged: reweighted && solved }))
    }
}

impl Fitted for Propagated<'_> {
    /// A new item takes the weighted scores of its neighbours in the pool.
    fn predict(&self, items: Items) -> Result<Vec<Prediction>> {
        let Pool { settings, pca, index, .. } = self.pool;
        let near = index.search(pca.scores(items).view(), settings.neighbours);
        let vote = |(neighbours, cosines): (&[u32], &[f32])| {
            let mut total = vec![0.0; self.seen.len()];
            for (rank, &neighbour) in neighbours.iter().enumerate() {
                add_scaled(
                    &mut total,
                    edge_weight(cosines, rank),
                    row(self.scores.view(), neighbour as usize),
                );
            }
            Some(self.seen[argmax(&total)])
        };
        Ok(rows(near.rows.view()).zip(rows(near.cosines.view())).map(vote).collect())
    }

    fn label_pool(&self, _pool: Items) -> Result<Vec<Prediction>> {
        let best = argmax_rows(self.scores.slice(s![.., ..self.seen.len()]));
        Ok(best.into_iter().map(|place| Some(self.seen[place as usize])).collect())
    }

    fn converged(&self) -> Option<bool> {
        Some(self.converged)
    }
}

#[test]
fn passes_the_shared_suite() {
    fewlabel_baseline::suite::check(METHOD, "");
}
