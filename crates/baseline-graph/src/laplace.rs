//! Linear systems in a graph's Laplacian L = D - W, by conjugate gradients.

use fewlabel_features::Graph;
use fewlabel_nn::vector::{add_scaled, dot, row_mut, scale};
use fewlabel_nn::{aligned_matrix, vectorised};
use ndarray::{Array2, Axis};

const MAX_ITERATIONS: usize = 2000;
/// Keeps the system regular where a part of the graph is cut off from the labels.
const SHIFT: f32 = 1e-5;
const LEAST_FACTOR: f32 = 1e-5;

/// The w ≥ 0 with L w = [labelled] - its mean, and whether the solver converged.
pub fn poisson_factors(graph: &Graph, labelled: &[usize], tolerance: f32) -> (Vec<f32>, bool) {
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
/// neighbours. Columns past `class_count` are padding.
pub fn propagate(
    graph: &Graph,
    labelled: &[usize],
    classes: &[usize],
    class_count: usize,
    tolerance: f32,
) -> (Array2<f32>, bool) {
    let mut sources = aligned_matrix(graph.items(), class_count.next_multiple_of(16));
    for (&item, &class) in labelled.iter().zip(classes) {
        graph
            .edges(item)
            .iter()
            .for_each(|&(other, weight)| sources[[other as usize, class]] += weight);
    }
    let (mut scores, converged) = solve(graph, labelled, sources, tolerance);
    labelled.iter().zip(classes).for_each(|(&item, &class)| scores[[item, class]] = 1.0);
    (scores, converged)
}

/// L x = `right` on the items that are not `fixed`, where x is 0.
///
/// It solves for √D x, whose matrix has a unit diagonal. All columns share their step lengths, so
/// that the vector work runs on flat buffers.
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
        (0..values.len_of(Axis(0)))
            .for_each(|item| scale(row_mut(values.view_mut(), item), factors[item]));
        values
    };
    let mut residual = rescale(right);
    let [mut solution, mut direction, mut image] =
        [(); 3].map(|()| aligned_matrix(residual.nrows(), residual.ncols()));
    direction.assign(&residual);
    let residual = flat(&mut residual);
    let mut length = vectorised!(dot(residual, residual));
    let goal = length * tolerance * tolerance;
    for _ in 0..MAX_ITERATIONS {
        if length <= goal {
            break;
        }
        normalised.multiply(image.view_mut(), direction.view());
        let (solution, direction, image) =
            (flat(&mut solution), flat(&mut direction), flat(&mut image));
        vectorised! {
            let mut curvature = 0.0;
            for (image, direction) in image.chunks_mut(RUN).zip(direction.chunks(RUN)) {
                image.iter_mut().zip(direction).for_each(|(image, direction)| *image = (1.0 + SHIFT) * direction - *image);
                curvature += dot(image, direction);
            }
            let step = length / curvature;
            let before = std::mem::take(&mut length);
            for (residual, image) in residual.chunks_mut(RUN).zip(image.chunks(RUN)) {
                add_scaled(residual, -step, image);
                length += dot(residual, residual);
            }
            let keep = length / before;
            for ((solution, direction), residual) in solution.iter_mut().zip(direction).zip(&*residual) {
                *solution += step * *direction;
                *direction = residual + keep * *direction;
            }
        }
    }
    (rescale(solution), length <= goal)
}

/// Numbers that stay in the first-level cache between two loops over them.
const RUN: usize = 2048;

fn flat(matrix: &mut Array2<f32>) -> &mut [f32] {
    matrix.as_slice_mut().expect("a contiguous matrix")
}

#[test]
fn scores_fall_linearly_along_a_path() {
    let ring = Array2::from_shape_fn((20, 1), |(item, _)| (item as u32 + 1) % 20);
    let (scores, converged) =
        propagate(&Graph::symmetric(ring.view(), |_, _| 1.0), &[0, 10], &[0, 1], 2, 1e-5);
    assert!(converged);
    for item in 0..=10 {
        assert!((scores[[item, 1]] - item as f32 / 10.0).abs() < 1e-3, "{}", scores.column(1));
    }
}
