//! Label propagation on a neighbour graph: Laplace learning (Zhu, Ghahramani and Lafferty 2003)
//! with Poisson reweighting (Miller and Calder 2023).
//!
//! With few labels, plain Laplace learning is nearly constant away from them. Reweighting makes the
//! edges near labels heavy enough for the labels to reach far.

use fewlabel_baseline::Labels;
use fewlabel_features::Graph;
use fewlabel_nn::aligned_matrix;
use fewlabel_nn::vector::{rows_mut, scale};
use ndarray::{Array2, s};

use crate::solver;

/// Keeps the system regular where a part of the graph is cut off from the labels.
const SHIFT: f32 = 1e-5;
const LEAST_FACTOR: f32 = 1e-5;

/// Each item's score for each class that has a label, and whether the solver reached `tolerance`.
pub fn propagate(graph: &Graph, labels: &Labels, tolerance: f32) -> (Array2<f32>, bool) {
    let (factors, reweighted) = poisson_factors(graph, &labels.rows, tolerance);
    let (scores, solved) = laplace(&graph.scaled(&factors), labels, tolerance);
    (scores, reweighted && solved)
}

/// The w ≥ 0 with L w = [labelled] - its mean, where L = D - W is the graph's Laplacian.
fn poisson_factors(graph: &Graph, labelled: &[usize], tolerance: f32) -> (Vec<f32>, bool) {
    let mut sources = Array2::zeros((graph.items(), 1));
    labelled.iter().for_each(|&item| sources[[item, 0]] = 1.0);
    // The mean is taken over each connected part, since L w sums to zero on each.
    for part in graph.connected_parts() {
        let mean = part.iter().map(|&item| sources[[item, 0]]).sum::<f32>() / part.len() as f32;
        part.iter().for_each(|&item| sources[[item, 0]] -= mean);
    }
    let (potential, converged) = solve(graph, &[], sources, tolerance);
    let lowest = potential.fold(f32::INFINITY, |lowest, &value| lowest.min(value));
    (potential.iter().map(|value| value - lowest + LEAST_FACTOR).collect(), converged)
}

/// Scores that are one-hot on the labelled items, and elsewhere the weighted mean of an item's
/// neighbours.
fn laplace(graph: &Graph, labels: &Labels, tolerance: f32) -> (Array2<f32>, bool) {
    let (seen, places) = labels.compact();
    let mut sources = aligned_matrix(graph.items(), seen.len().next_multiple_of(16));
    for (&item, &place) in labels.rows.iter().zip(&places) {
        graph
            .edges(item)
            .iter()
            .for_each(|&(other, weight)| sources[[other as usize, place]] += weight);
    }
    let (mut scores, converged) = solve(graph, &labels.rows, sources, tolerance);
    labels.rows.iter().zip(&places).for_each(|(&item, &place)| scores[[item, place]] = 1.0);
    (scores.slice_move(s![.., ..seen.len()]), converged)
}

/// L x = `right` on the items that are not `fixed`, where x is 0. It solves for √D x, whose matrix
/// has a unit diagonal.
fn solve(
    graph: &Graph,
    fixed: &[usize],
    right: Array2<f32>,
    tolerance: f32,
) -> (Array2<f32>, bool) {
    let mut factors: Vec<f32> =
        graph.degrees().iter().map(|degree| degree.max(1e-30).sqrt().recip()).collect();
    fixed.iter().for_each(|&item| factors[item] = 0.0);
    let normalised = graph.scaled(&factors);
    let rescale = |mut values: Array2<f32>| {
        rows_mut(values.view_mut()).zip(&factors).for_each(|(row, &factor)| scale(row, factor));
        values
    };
    let (solution, converged) = solver::solve(
        (1.0 + SHIFT, -1.0),
        |values, out| normalised.multiply(out.view_mut(), values),
        rescale(right),
        tolerance,
    );
    (rescale(solution), converged)
}

#[test]
fn laplace_scores_rise_linearly_along_a_path() {
    let ring = Array2::from_shape_fn((20, 1), |(item, _)| (item as u32 + 1) % 20);
    let labels = Labels { rows: vec![0, 10], classes: vec![0, 1], class_count: 2 };
    let (scores, converged) = laplace(&Graph::symmetric(ring.view(), |_, _| 1.0), &labels, 1e-5);
    assert!(converged);
    for item in 0..=10 {
        assert!((scores[[item, 1]] - item as f32 / 10.0).abs() < 1e-3, "{}", scores.column(1));
    }
}
