//! Kernel ridge regression on points of unit length, with the kernel exp(1.3 (cosine - 1)).
//!
//! The exact solution takes time by the square of the labels, or more. So many labels are sorted into
//! overlapping cells, each with an exact solution of its own, and a query asks its nearest cell.

use fewlabel_features::keep_best;
use fewlabel_features::kmeans::{Centres, refine};
use fewlabel_nn::random::{sample, stream};
use fewlabel_nn::vector::{add_scaled, exp, row, row_mut};
use fewlabel_nn::{aligned_matrix, map_blocks, multiply, product, vectorised};
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis};
use rayon::prelude::*;

use crate::solver;

const SHARPNESS: f32 = 1.3;
const RIDGE: f32 = 0.15;
const TOLERANCE: f32 = 1e-2;
/// Up to so many labels, one cell has them all. No cell has over twice as many.
const EXACT_LABELS: usize = 2048;
/// Past that, the mean number in a cell.
const CELL_LABELS: usize = 1024;
const CELLS_OF_A_LABEL: usize = 3;
const PLACING_ROUNDS: usize = 5;
const BLOCK_ROWS: usize = 512;

pub(crate) struct KernelRidge {
    centres: Centres,
    cells: Vec<Cell>,
}

struct Cell {
    /// (width, labels)
    points: Array2<f32>,
    /// (labels, outputs)
    coefficients: Array2<f32>,
}

impl KernelRidge {
    /// `weights` say how much each row of `targets` counts.
    pub fn fit(points: ArrayView2<f32>, targets: ArrayView2<f32>, weights: &[f32]) -> Self {
        let count = points.nrows();
        let cell_count =
            if count <= EXACT_LABELS { 1 } else { CELLS_OF_A_LABEL * count / CELL_LABELS };
        let mut centres = points.select(Axis(0), &sample(count, cell_count, &mut stream(&[0])));
        refine(&mut centres, points, PLACING_ROUNDS);
        let centres = Centres::new(centres.view());
        let nearest = centres.map_closeness(points, |closeness| {
            let mut best = [(f32::NEG_INFINITY, 0); CELLS_OF_A_LABEL];
            vectorised!(keep_best(&mut best, closeness, |cell| Some(cell as u32)));
            best
        });
        // Rank by rank, so that a crowded cell keeps its own labels first.
        let mut members = vec![Vec::new(); cell_count];
        for rank in 0..CELLS_OF_A_LABEL.min(cell_count) {
            nearest
                .iter()
                .enumerate()
                .for_each(|(label, best)| members[best[rank].1 as usize].push(label));
        }
        let cell = |mut labels: Vec<usize>| {
            labels.truncate(2 * EXACT_LABELS);
            let weights = Vec::from_iter(labels.iter().map(|&label| weights[label]));
            Cell::fit(
                points.select(Axis(0), &labels).view(),
                targets.select(Axis(0), &labels),
                &weights,
            )
        };
        Self { centres, cells: members.into_par_iter().with_max_len(1).map(cell).collect() }
    }

    /// Adds its predictions for the `chosen` rows of `points` to those rows of `out`.
    pub fn add_predictions(
        &self,
        mut out: ArrayViewMut2<f32>,
        points: ArrayView2<f32>,
        chosen: &[usize],
    ) {
        let nearest = (self.cells.len() > 1).then(|| self.centres.nearest(points));
        let mut by_cell = vec![Vec::new(); self.cells.len()];
        chosen.iter().for_each(|&item| {
            by_cell[nearest.as_ref().map_or(0, |nearest| nearest[item] as usize)].push(item)
        });
        let blocks = self
            .cells
            .iter()
            .zip(&by_cell)
            .flat_map(|(cell, items)| items.chunks(BLOCK_ROWS).map(move |items| (cell, items)));
        // In waves, so that the predictions are never all held beside `out`.
        for wave in Vec::from_iter(blocks).chunks(16 * rayon::current_num_threads()) {
            let predict = |&(cell, items): &(&Cell, &[usize])| {
                cell.predict(points.select(Axis(0), items).view())
            };
            let predictions: Vec<_> = wave.par_iter().map(predict).collect();
            vectorised! {
                for ((_, items), predicted) in wave.iter().zip(&predictions) {
                    for (place, &item) in items.iter().enumerate() {
                        add_scaled(row_mut(out.view_mut(), item), 1.0, row(predicted.view(), place));
                    }
                }
            }
        }
    }
}

impl Cell {
    fn fit(points: ArrayView2<f32>, targets: Array2<f32>, weights: &[f32]) -> Self {
        let columns = points.t().as_standard_layout().into_owned();
        let mut gram = map_blocks(points, points.nrows(), |block, out| {
            similarities(block, columns.view(), out)
        });
        gram.diag_mut().iter_mut().zip(weights).for_each(|(own, weight)| *own += RIDGE / weight);
        let multiply =
            |values: ArrayView2<f32>, out: &mut Array2<f32>| *out = product(gram.view(), values);
        Self {
            coefficients: solver::solve((0.0, 1.0), multiply, targets, TOLERANCE).0,
            points: columns,
        }
    }

    /// On the calling thread.
    fn predict(&self, points: ArrayView2<f32>) -> Array2<f32> {
        let mut kernel = aligned_matrix(points.nrows(), self.points.ncols());
        similarities(points, self.points.view(), kernel.view_mut());
        let mut out = aligned_matrix(points.nrows(), self.coefficients.ncols());
        multiply(out.view_mut(), kernel.view(), self.coefficients.view());
        out
    }
}

fn similarities(points: ArrayView2<f32>, landmarks: ArrayView2<f32>, mut out: ArrayViewMut2<f32>) {
    multiply(out.view_mut(), points, landmarks);
    let cosines = out.as_slice_mut().expect("a contiguous matrix");
    vectorised! {
        for value in cosines {
            *value = exp(SHARPNESS * (*value - 1.0));
        }
    }
}

#[test]
fn two_points_give_the_closed_form() {
    let points = ndarray::array![[1.0, 0.0], [0.0, 1.0]];
    let mut fitted = Array2::zeros((2, 1));
    KernelRidge::fit(points.view(), ndarray::array![[1.0], [-1.0]].view(), &[1.0, 1.0])
        .add_predictions(fitted.view_mut(), points.view(), &[0]);
    let signal = 1.0 - (-SHARPNESS).exp();
    assert!((fitted[[0, 0]] - signal / (signal + RIDGE)).abs() < 1e-5);
}
