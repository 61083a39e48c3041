//! All that is known of the items before any label.

use std::sync::OnceLock;

use fewlabel_features::{Graph, Neighbours};
use fewlabel_nn::{cached, product};
use ndarray::{Array1, Array2, Axis};

use crate::Memberships;

/// The chance that a label takes one more step between overlapping clusters.
const SPREAD_STEP: f32 = 0.6;

pub struct Pool {
    pub memberships: Memberships,
    /// The items' features, of unit length.
    pub points: Array2<f32>,
    pub neighbours: Neighbours,
    /// From 0 to 1, how far classes follow the clusters. The kernel regression explains the rest.
    pub cluster_trust: f32,
    /// Each cluster's share of the items.
    pub(crate) weights: Array1<f32>,
    reach: OnceLock<Array2<f32>>,
    averaging: OnceLock<Graph>,
    weighted_graph: OnceLock<Graph>,
}

impl Pool {
    pub fn new(
        memberships: Memberships,
        points: Array2<f32>,
        neighbours: Neighbours,
        cluster_trust: f32,
    ) -> Self {
        let weights = memberships.overlap.sum_axis(Axis(1)) + 1e-3 / memberships.items() as f32;
        Self {
            reach: OnceLock::new(),
            averaging: OnceLock::new(),
            weighted_graph: OnceLock::new(),
            memberships,
            points,
            neighbours,
            cluster_trust,
            weights,
        }
    }

    pub fn items(&self) -> usize {
        self.points.nrows()
    }

    pub(crate) fn reach(&self) -> &Array2<f32> {
        cached(&self.reach, || reach(&self.memberships.overlap, &self.weights, SPREAD_STEP))
    }

    /// Replaces each item's value by the mean of its neighbours'.
    pub(crate) fn averaging(&self) -> &Graph {
        cached(&self.averaging, || {
            Graph::symmetric(self.neighbours.rows.view(), |_, _| 1.0).into_averaging()
        })
    }

    pub(crate) fn weighted_graph(&self) -> &Graph {
        cached(&self.weighted_graph, || self.neighbours.graph())
    }
}

/// (1 - step) (I - step · P)⁻¹ / w, where P is the walk between clusters that the rows of the
/// overlap give. Entry (a, b) is the density at cluster a of one label put at cluster b.
pub(crate) fn reach(overlap: &Array2<f32>, weights: &Array1<f32>, step: f32) -> Array2<f32> {
    let flush =
        |matrix: Array2<f32>| matrix.mapv_into(|value| if value < 1e-15 { 0.0 } else { value });
    let mut power = flush(overlap / &weights.view().insert_axis(Axis(1)) * step);
    let mut total = Array2::eye(weights.len()) + &power;
    // (I + A)(I + A²)(I + A⁴)... doubles the terms of the series with each factor.
    let mut last_term = step;
    while last_term > 0.01 {
        power = flush(product(power.view(), power.view()));
        total = flush(product(total.view(), power.view()) + total);
        last_term *= last_term;
    }
    total * (1.0 - step) / weights
}

#[test]
fn reach_is_the_inverse_that_it_stands_for() {
    let overlap = ndarray::array![[0.3, 0.1, 0.0], [0.1, 0.2, 0.05], [0.0, 0.05, 0.2]];
    let weights = overlap.sum_axis(Axis(1));
    let identity =
        (Array2::from_diag(&weights) - &overlap * 0.8).dot(&reach(&overlap, &weights, 0.8)) / 0.2;
    assert!((identity - Array2::<f32>::eye(3)).iter().all(|error| error.abs() < 1e-3));
}
