//! Labels as votes for the clusters, spread to the clusters that overlap with them.

use fewlabel_nn::vector::{rows_mut, scale, sum};
use fewlabel_nn::{product, vectorised};
use ndarray::{Array1, Array2, Axis};
use rayon::prelude::*;

use crate::Pool;

/// How often a label is expected to be wrong, before any evidence.
const WRONG_RATE: f32 = 0.08;
/// The weight, in labels, of "any class is possible here".
const OPEN_MIND: f32 = 0.05;
/// Even a contradicted label keeps some say.
const LEAST_WEIGHT: f32 = 0.05;
/// A class that won more items by luck of the draw has its votes divided by this power of its
/// share. At 0 the label counts would be taken at face value, and at 1 ignored.
const LUCK_DAMPING: f32 = 0.8;
const SHARPENING: f32 = 1.5;
const SHARE_ROUNDS: usize = 50;

pub(crate) struct Votes {
    /// (clusters, classes): the density of each class's labels.
    pub density: Array2<f32>,
    /// For each label, the chance that it is wrong, judged by the other labels.
    pub suspicion: Vec<f32>,
}

impl Votes {
    /// `places` are the labels of `rows`, each below `classes`.
    pub fn count(pool: &Pool, rows: &[usize], places: &[usize], classes: usize) -> Self {
        let (memberships, reach) = (&pool.memberships, pool.reach());
        let density_of = |suspicion: &[f32]| {
            let mut votes = Array2::zeros((pool.weights.len(), classes));
            for ((&item, &place), &suspicion) in rows.iter().zip(places).zip(suspicion) {
                memberships.of(item).for_each(|(cluster, share)| {
                    votes[[cluster, place]] += weight(suspicion) * share
                });
            }
            product(reach.view(), votes.view())
        };
        let mut counts = vec![0; classes];
        places.iter().for_each(|&place| counts[place] += 1);
        let own_density = |&item: &usize| {
            let pairs =
                memberships.of(item).flat_map(|a| memberships.of(item).map(move |b| (a, b)));
            pairs.map(|(a, b)| a.1 * b.1 * reach[[a.0, b.0]]).sum::<f32>()
        };
        let own: Vec<f32> = rows.par_iter().map(own_density).collect();

        let mut suspicion = vec![0.0; rows.len()];
        // In the second round, labels that are themselves suspect accuse others less.
        for _ in 0..2 {
            let density = density_of(&suspicion);
            let judge = |label: usize| {
                // A class's only label has no other that could vouch for it.
                if counts[places[label]] < 2 {
                    return 0.0;
                }
                let mut around = vec![0.0; classes];
                vectorised!(memberships.add_mix(&mut around, rows[label], density.view()));
                let others = |total: f32| (total / own[label] - weight(suspicion[label])).max(0.0);
                let support = (others(around[places[label]]) + OPEN_MIND / classes as f32)
                    / (others(sum(&around)) + OPEN_MIND);
                // Where classes need not follow clusters, a contradiction means less.
                let if_wrong = WRONG_RATE * pool.cluster_trust / classes as f32;
                if_wrong / (if_wrong + (1.0 - WRONG_RATE) * support)
            };
            suspicion = (0..rows.len()).into_par_iter().map(judge).collect();
        }
        Self { density: density_of(&suspicion), suspicion }
    }

    /// (clusters, classes): p(class | cluster). `shares` are those of the classes, if known.
    pub fn class_table(&self, pool: &Pool, shares: Option<&Array1<f32>>) -> Array2<f32> {
        let won = |table: &Array2<f32>| pool.weights.dot(table) + 1e-9;
        let plain = normalised(self.density.clone());
        let damped = normalised(&plain / &won(&plain).powf(LUCK_DAMPING));
        let mut table = normalised(damped.mapv_into(|share| share.max(1e-12).powf(SHARPENING)));
        if let Some(shares) = shares {
            for _ in 0..SHARE_ROUNDS {
                table = normalised(&table * &(shares / won(&table)));
            }
        }
        table
    }

    pub fn total_density(&self) -> Array1<f32> {
        self.density.sum_axis(Axis(1))
    }
}

/// The say of a label.
pub(crate) fn weight(suspicion: f32) -> f32 {
    (1.0 - suspicion).max(LEAST_WEIGHT)
}

/// Rows that sum to 1. An empty row becomes even.
fn normalised(mut table: Array2<f32>) -> Array2<f32> {
    for row in rows_mut(table.view_mut()) {
        row.iter_mut().for_each(|value| *value += 1e-20);
        scale(row, sum(row).recip());
    }
    table
}

#[test]
fn known_shares_are_imposed_on_the_table() {
    use ndarray::array;
    let posterior = array![[0.9, 0.1], [0.6, 0.4], [0.3, 0.7], [0.2, 0.8]];
    let memberships =
        crate::Memberships::new(vec![crate::Mixture::new(posterior.view(), |rows| {
            rows.to_owned()
        })]);
    let neighbours = fewlabel_features::nearest_neighbours(posterior.view(), 1);
    let pool = Pool::new(memberships, posterior, neighbours, 1.0);
    let table =
        Votes::count(&pool, &[0, 3], &[0, 1], 2).class_table(&pool, Some(&array![0.8, 0.2]));
    assert!((pool.weights.dot(&table)[0] - 0.8).abs() < 0.01 && table[[0, 0]] > table[[1, 0]]);
}
