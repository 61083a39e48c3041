//! Picks that stand for many doubtful items. Those lie between classes, also where the classes cut
//! through the clusters or outnumber them.

use std::collections::BinaryHeap;

use fewlabel_nn::random::{Generator, Rng};
use fewlabel_nn::vector::{max, row, rows};
use fewlabel_nn::{aligned_matrix, map_blocks, vectorised};
use ndarray::{Array2, ArrayView2, Axis};

use crate::{Pool, similarities};

const SHARPNESS: f32 = 4.0;
/// The doubtful items that are picked among, and that the picks stand for.
const SAMPLE: usize = 1536;
pub(super) const PICKS_FROM_A_SAMPLE: usize = SAMPLE / 4;

/// Up to `count` of the `open` rows, each with its doubt.
pub(super) fn choose(
    pool: &Pool,
    asked: &[usize],
    open: impl Iterator<Item = (usize, f32)>,
    count: usize,
    generator: &mut Generator,
) -> Vec<usize> {
    // Priority sampling (Duffield, Lund and Thorup 2007): doubtful items are the likeliest to be
    // drawn, and a rarely drawn one weighs more.
    let mut drawn = Vec::from_iter(
        open.map(|(row, doubt)| (doubt / (1.0 - generator.r#gen::<f32>()), row, doubt)),
    );
    let mut least_weight = 0.0;
    if drawn.len() > SAMPLE {
        least_weight = drawn.select_nth_unstable_by(SAMPLE, |a, b| b.0.total_cmp(&a.0)).1.0;
        drawn.truncate(SAMPLE);
    }
    let (sample, weights): (Vec<usize>, Vec<f32>) =
        drawn.iter().map(|&(_, row, doubt)| (row, doubt.max(least_weight))).unzip();
    let (points, labelled) =
        (pool.points.select(Axis(0), &sample), pool.points.select(Axis(0), asked));
    let kernel = map_blocks(points.view(), sample.len(), |block, out| {
        similarities(out, block, points.t(), SHARPNESS)
    });
    let picks = herd(
        kernel.view(),
        nearest(points.view(), labelled.view()),
        &weights,
        0..sample.len(),
        count,
    );
    picks.into_iter().map(|place| sample[place]).collect()
}

/// Each point's largest similarity to the `labelled`.
fn nearest(points: ArrayView2<f32>, labelled: ArrayView2<f32>) -> Vec<f32> {
    let nearest: Array2<f32> = map_blocks(points, 1, |block, mut out| {
        for part in labelled.axis_chunks_iter(Axis(0), SAMPLE) {
            let mut kernel = aligned_matrix(block.nrows(), part.nrows());
            similarities(kernel.view_mut(), block, part.t(), SHARPNESS);
            out.iter_mut()
                .zip(rows(kernel.view()))
                .for_each(|(out, near)| *out = out.max(vectorised!(max(near))));
        }
    });
    nearest.into_flat().to_vec()
}

/// Greedy coverage: up to `count` of the `open` places, each of which most raises
/// Σ weight · (largest similarity to a pick). `covered` has those similarities so far.
pub fn herd(
    kernel: ArrayView2<f32>,
    mut covered: Vec<f32>,
    weights: &[f32],
    open: impl Iterator<Item = usize>,
    count: usize,
) -> Vec<usize> {
    let mut added = vec![0.0; covered.len()];
    // Numbers that are not negative sort as their bits do.
    let mut gain = |place: usize, covered: &[f32]| {
        vectorised! {
            for ((added, near), covered) in added.iter_mut().zip(row(kernel, place)).zip(covered) {
                *added = if near > covered { near - covered } else { 0.0 };
            }
            (fewlabel_nn::vector::dot(&added, weights).to_bits(), place)
        }
    };
    let (mut queue, mut chosen) =
        (BinaryHeap::from_iter(open.map(|place| gain(place, &covered))), Vec::new());
    // A gain can only fall, so one that still leads after an update is the best.
    while chosen.len() < count
        && let Some((_, place)) = queue.pop()
    {
        let now = gain(place, &covered);
        if queue.peek().is_some_and(|next| *next > now) {
            queue.push(now);
        } else {
            covered
                .iter_mut()
                .zip(row(kernel, place))
                .for_each(|(covered, near)| *covered = covered.max(*near));
            chosen.push(place);
        }
    }
    chosen
}
