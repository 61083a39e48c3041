//! Kernel ridge regression from points of unit length to the classes.
//!
//! The exact solution takes time by the cube of the labels. So they are sorted into overlapping
//! cells, each with an exact solution of its own, and a query asks its nearest cell. Few labels are
//! all in every cell, which is then the exact solution for all.

use std::sync::Arc;

use fewlabel_features::keep_best;
use fewlabel_features::kmeans::{Centres, refine};
use fewlabel_nn::random::{sample, stream};
use fewlabel_nn::vector::{add_scaled, row, row_mut};
use fewlabel_nn::{aligned_matrix, vectorised};
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, Zip};
use rayon::prelude::*;

use super::{ClusterScores, Examples, Fitted, Groundwork, Queries, Scorer};
use crate::Pool;
use crate::linear_algebra::{Inverse, similarities, times};

const PLAIN_SHARPNESS: f32 = 1.5;
const PLAIN_RIDGE: f32 = 0.12;
const SMOOTHED_SHARPNESS: f32 = 2.0;
const SMOOTHED_RIDGE: f32 = 0.1;
/// On smoothed points, a label weighs the size of its class to minus this power.
const BALANCE: f32 = 0.35;
/// The target of a label's class. It puts the scores on the scale of the other scorers'.
const TARGET: f32 = 4.0;
/// The mean number in a cell.
const CELL_LABELS: usize = 640;
/// Equal items cannot be told apart, and would all crowd into one cell.
const MOST_CELL_LABELS: usize = 2560;
const CELLS_OF_A_LABEL: usize = 3;
const PLACING_ROUNDS: usize = 5;
const BLOCK_ROWS: usize = 256;

#[derive(Clone, Copy)]
pub(super) struct Settings {
    is_smoothed: bool,
    /// See [`similarities`].
    sharpness: f32,
    ridge: f32,
    balance: f32,
}

pub(super) fn on_plain() -> Settings {
    Settings { is_smoothed: false, sharpness: PLAIN_SHARPNESS, ridge: PLAIN_RIDGE, balance: 0.0 }
}

pub(super) fn on_smoothed() -> Settings {
    Settings {
        is_smoothed: true,
        sharpness: SMOOTHED_SHARPNESS,
        ridge: SMOOTHED_RIDGE,
        balance: BALANCE,
    }
}

struct KernelRidge {
    settings: Settings,
    /// It predicts what is left after this factor times the clusters' shares.
    start: (f32, Arc<ClusterScores>),
    centres: Centres,
    cells: Vec<Cell>,
}

struct Cell {
    /// (width, labels)
    points: Array2<f32>,
    /// (labels, padded classes)
    coefficients: Array2<f32>,
}

pub(super) fn fit(
    pool: &Pool,
    examples: &Examples,
    ground: &Groundwork,
    settings: Settings,
) -> Fitted {
    let settings = Settings { ridge: settings.ridge * ground.overlap, ..settings };
    let (queries, start) = (Queries::rows(pool, &examples.rows), TARGET * ground.start);
    let points = queries.points(settings.is_smoothed);
    let mut targets = ground.clusters.shares(&queries).into_owned() * -start;
    let usual_size = examples.rows.len() as f32 / examples.classes() as f32;
    for (label, &class) in examples.places.iter().enumerate() {
        targets[[label, class]] +=
            TARGET * (usual_size / examples.counts[class] as f32).powf(settings.balance);
    }
    let (centres, members) = sort_into_cells(points);
    let solve =
        |members: &Members| Cell::fit(points, targets.view(), ground.weights, members, settings);
    let solved: Vec<_> = members.par_iter().with_max_len(1).map(solve).collect();
    let mut held_out = ground.held_out_shares * start;
    for (members, (_, scores)) in members.iter().zip(&solved) {
        for (&label, scores) in members.labels.iter().zip(scores.rows()) {
            held_out.row_mut(label).scaled_add(1.0, &scores);
        }
    }
    let (start, cells) =
        ((start, ground.clusters.clone()), solved.into_iter().map(|(cell, _)| cell).collect());
    Fitted { scorer: Arc::new(KernelRidge { settings, start, centres, cells }), held_out }
}

#[derive(Clone, Default)]
struct Members {
    /// Those whose nearest cell it is come first.
    labels: Vec<usize>,
    own: usize,
}

fn sort_into_cells(points: ArrayView2<f32>) -> (Centres, Vec<Members>) {
    let count = points.nrows();
    let cell_count = Some(CELLS_OF_A_LABEL * count / CELL_LABELS)
        .filter(|&cells| cells > CELLS_OF_A_LABEL)
        .unwrap_or(1);
    let mut centres = points.select(Axis(0), &sample(count, cell_count, &mut stream(&[0])));
    refine(&mut centres, points, PLACING_ROUNDS);
    let centres = Centres::new(centres.view());
    let nearest = centres.map_closeness(points, |closeness| {
        let mut best = [(f32::NEG_INFINITY, 0); CELLS_OF_A_LABEL];
        vectorised!(keep_best(&mut best, closeness, |cell| Some(cell as u32)));
        best
    });
    let mut cells = vec![Members::default(); cell_count];
    for rank in 0..CELLS_OF_A_LABEL.min(cell_count) {
        for (label, best) in nearest.iter().enumerate() {
            let cell = &mut cells[best[rank].1 as usize];
            cell.labels.push(label);
            cell.own += usize::from(rank == 0);
        }
    }
    (centres, cells)
}

impl Cell {
    /// With the held-out scores of its own labels.
    fn fit(
        points: ArrayView2<f32>,
        targets: ArrayView2<f32>,
        weights: &[f32],
        members: &Members,
        settings: Settings,
    ) -> (Self, Array2<f32>) {
        let labels = &members.labels[..members.labels.len().min(MOST_CELL_LABELS)];
        let (chosen, count) = (points.select(Axis(0), labels), labels.len());
        let (mut gram, targets) = (aligned_matrix(count, count), targets.select(Axis(0), labels));
        let columns = chosen.t().as_standard_layout().into_owned();
        similarities(gram.view_mut(), chosen.view(), columns.view(), settings.sharpness);
        for (own, &label) in gram.diag_mut().iter_mut().zip(labels) {
            *own += settings.ridge / weights[label];
        }
        let inverse = Inverse::of(gram);
        let cell = Self { points: columns, coefficients: inverse.times(targets.view()) };
        let mut held_out = aligned_matrix(members.own, targets.ncols());
        // Leaving a label out changes its prediction by its coefficient over the inverse's diagonal.
        for (place, own) in inverse.diagonal().into_iter().enumerate().take(members.own) {
            let out = row_mut(held_out.view_mut(), place);
            out.copy_from_slice(row(targets.view(), place));
            add_scaled(out, -own.recip(), row(cell.coefficients.view(), place));
        }
        // The fit has not seen those that found no room.
        for (place, &label) in members.labels[..members.own].iter().enumerate().skip(count) {
            let point = points.row(label).insert_axis(Axis(0));
            held_out.row_mut(place).assign(&cell.predict(point, settings).row(0));
        }
        (cell, held_out)
    }

    /// On the calling thread.
    fn predict(&self, points: ArrayView2<f32>, settings: Settings) -> Array2<f32> {
        let mut kernel = aligned_matrix(points.nrows(), self.points.ncols());
        similarities(kernel.view_mut(), points, self.points.view(), settings.sharpness);
        times(kernel.view(), self.coefficients.view())
    }
}

impl Scorer for KernelRidge {
    fn add_scores(&self, mut out: ArrayViewMut2<f32>, weight: f32, queries: &Queries) {
        if self.start.0 > 0.0 {
            Zip::from(&mut out)
                .and(&self.start.1.shares(queries))
                .par_for_each(|out, share| *out += weight * self.start.0 * share);
        }
        let points = queries.points(self.settings.is_smoothed);
        let nearest = (self.cells.len() > 1).then(|| self.centres.nearest(points));
        let mut by_cell = Vec::from_iter(self.cells.iter().map(|_| (Vec::new(), Vec::new())));
        for (item, out) in fewlabel_nn::vector::rows_mut(out).enumerate() {
            let (items, outs) =
                &mut by_cell[nearest.as_ref().map_or(0, |nearest| nearest[item] as usize)];
            items.push(item);
            outs.push(out);
        }
        by_cell.par_iter_mut().zip(&self.cells).for_each(|((items, outs), cell)| {
            items.par_chunks(BLOCK_ROWS).zip(outs.par_chunks_mut(BLOCK_ROWS)).for_each(
                |(items, outs)| {
                    let scores = cell.predict(points.select(Axis(0), items).view(), self.settings);
                    vectorised! {
                        for (place, out) in outs.iter_mut().enumerate() {
                            add_scaled(out, weight, row(scores.view(), place));
                        }
                    }
                },
            );
        });
    }
}
