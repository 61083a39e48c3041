//! All that is known of the items before any label.

use std::sync::OnceLock;

use fewlabel_features::{Graph, Neighbours, into_unit_rows, keep_best};
use fewlabel_nn::{aligned_matrix, cached, product};
use ndarray::{Array1, Array2, ArrayView2, Axis, Zip};

use crate::Memberships;

/// The chance that a label takes one more step between overlapping clusters.
const SPREAD_STEP: f32 = 0.6;
/// See [`Neighbours::graph`].
const NEIGHBOUR_FALLOFF: f32 = 2.0;
const SMOOTHING_STEPS: usize = 10;
/// The chance that a step over the neighbours returns to the item.
const RETURN: f32 = 0.1;
/// The share of the item itself in its smoothed point.
const OWN_SHARE: f32 = 0.2;

pub struct Pool {
    pub memberships: Memberships,
    /// The items' features, of unit length.
    pub points: Array2<f32>,
    pub neighbours: Neighbours,
    /// Each cluster's share of the items.
    pub(crate) weights: Array1<f32>,
    reach: OnceLock<Array2<f32>>,
    averaging: OnceLock<Graph>,
    smoothed: OnceLock<Array2<f32>>,
}

impl Pool {
    pub fn new(memberships: Memberships, points: Array2<f32>, neighbours: Neighbours) -> Self {
        let weights = memberships.overlap.sum_axis(Axis(1)) + 1e-3 / memberships.items() as f32;
        Self {
            reach: OnceLock::new(),
            averaging: OnceLock::new(),
            smoothed: OnceLock::new(),
            memberships,
            points,
            neighbours,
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
        cached(&self.averaging, || self.neighbours.graph(NEIGHBOUR_FALLOFF).into_averaging())
    }

    /// The clusters that have most of an item's neighbours, with shares that sum to 1.
    pub(crate) fn memberships_around(&self, item: usize) -> Vec<(usize, f32)> {
        let mut shares = vec![0.0; self.weights.len()];
        for &(other, weight) in self.averaging().edges(item) {
            self.memberships
                .of(other as usize)
                .for_each(|(cluster, share)| shares[cluster] += weight * share);
        }
        let mut best = vec![(0.0, 0); self.memberships.clusters.ncols()];
        keep_best(&mut best, &shares, |cluster| Some(cluster as u32));
        let total: f32 = best.iter().map(|entry| entry.0).sum();
        best.into_iter().map(|(share, cluster)| (cluster as usize, share / total)).collect()
    }

    /// The points, each drawn towards those that a walk over the neighbours reaches from it.
    pub(crate) fn smoothed(&self) -> &Array2<f32> {
        cached(&self.smoothed, || {
            let mut around = self.points.clone();
            let mut spare = aligned_matrix(self.items(), self.points.ncols());
            for _ in 0..SMOOTHING_STEPS {
                self.averaging().multiply(spare.view_mut(), around.view());
                std::mem::swap(&mut around, &mut spare);
                mix_in(&mut around, self.points.view(), RETURN);
            }
            let mut around = into_unit_rows(around);
            mix_in(&mut around, self.points.view(), OWN_SHARE);
            into_unit_rows(around)
        })
    }

    /// The same for new `points`, from their `neighbours` in the pool.
    pub(crate) fn smooth(&self, points: ArrayView2<f32>, neighbours: &Neighbours) -> Array2<f32> {
        let mut around = aligned_matrix(points.nrows(), points.ncols());
        neighbours.mix(around.view_mut(), self.smoothed().view());
        mix_in(&mut around, points, OWN_SHARE);
        into_unit_rows(around)
    }
}

fn mix_in(values: &mut Array2<f32>, other: ArrayView2<f32>, share: f32) {
    Zip::from(values).and(other).par_for_each(|value, other| *value += share * (other - *value));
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
