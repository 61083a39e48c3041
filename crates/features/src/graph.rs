//! The neighbour graph, made symmetric, as a sparse matrix.

use fewlabel_nn::vector::{add_scaled, prefetch};
use fewlabel_nn::vectorised;
use ndarray::{ArrayView2, ArrayViewMut2, Axis};
use rayon::prelude::*;

const BLOCK_ROWS: usize = 1024;
const LOOK_AHEAD: usize = 3;

/// A matrix W of edge weights, by compressed rows.
#[derive(Clone, Debug)]
pub struct Graph {
    starts: Vec<usize>,
    edges: Vec<(u32, f32)>,
}

impl Graph {
    /// W = (A + Aᵀ) / 2, where A has `weight(item, rank)` at `(item, neighbours[item, rank])`.
    pub fn symmetric(neighbours: ArrayView2<u32>, weight: impl Fn(usize, usize) -> f32) -> Self {
        let mut entries = Vec::with_capacity(2 * neighbours.len());
        for ((item, rank), &other) in neighbours.indexed_iter() {
            let half = weight(item, rank) / 2.0;
            entries.extend([(item as u32, other, half), (other, item as u32, half)]);
        }
        entries.par_sort_unstable_by_key(|&(from, to, _)| u64::from(from) << 32 | u64::from(to));
        let mut starts = vec![0; neighbours.nrows() + 1];
        let mut edges = Vec::new();
        for twins in entries.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            starts[twins[0].0 as usize + 1] += 1;
            edges.push((twins[0].1, twins.iter().map(|entry| entry.2).sum()));
        }
        for item in 0..neighbours.nrows() {
            starts[item + 1] += starts[item];
        }
        Self { starts, edges }
    }

    pub fn items(&self) -> usize {
        self.starts.len() - 1
    }

    /// An item's neighbours, with the weights of the edges to them.
    pub fn edges(&self, item: usize) -> &[(u32, f32)] {
        &self.edges[self.starts[item]..self.starts[item + 1]]
    }

    /// The row sums of W.
    pub fn degrees(&self) -> Vec<f32> {
        (0..self.items()).map(|item| self.edges(item).iter().map(|edge| edge.1).sum()).collect()
    }

    /// The sets of items that edges connect.
    pub fn connected_parts(&self) -> Vec<Vec<usize>> {
        let mut seen = vec![false; self.items()];
        let mut parts = Vec::new();
        for start in 0..self.items() {
            if std::mem::replace(&mut seen[start], true) {
                continue;
            }
            let (mut part, mut visited) = (vec![start], 0);
            while let Some(&item) = part.get(visited) {
                let others = self.edges(item).iter().map(|edge| edge.0 as usize);
                part.extend(others.filter(|&other| !std::mem::replace(&mut seen[other], true)));
                visited += 1;
            }
            parts.push(part);
        }
        parts
    }

    /// The graph with weights `factors[i] · W[i, j] · factors[j]`.
    pub fn scaled(&self, factors: &[f32]) -> Self {
        let scale = |item: usize| {
            let edges = self.edges(item).iter();
            edges.map(move |&(other, weight)| {
                (other, factors[item] * weight * factors[other as usize])
            })
        };
        Self { starts: self.starts.clone(), edges: (0..self.items()).flat_map(scale).collect() }
    }

    /// The matrix whose rows are scaled to sum to 1.
    pub fn into_averaging(mut self) -> Self {
        for (item, degree) in self.degrees().into_iter().enumerate() {
            self.edges[self.starts[item]..self.starts[item + 1]]
                .iter_mut()
                .for_each(|edge| edge.1 /= degree);
        }
        self
    }

    /// `out = W · values`. It is fastest when the width is a multiple of 16.
    pub fn multiply(&self, mut out: ArrayViewMut2<f32>, values: ArrayView2<f32>) {
        let width = values.ncols();
        let values = values.to_slice().expect("a contiguous matrix");
        let blocks = out.axis_chunks_iter_mut(Axis(0), BLOCK_ROWS).into_par_iter();
        blocks.enumerate().for_each(|(block, mut out)| {
            let out = out.as_slice_mut().expect("a contiguous matrix");
            vectorised! {
                for (item, out) in (block * BLOCK_ROWS..).zip(out.chunks_exact_mut(width)) {
                    // Rows lie all over the memory, so those of a later item are sent for now.
                    if width >= 16 && item + LOOK_AHEAD < self.items() {
                        for &(other, _) in self.edges(item + LOOK_AHEAD) {
                            prefetch(&values[other as usize * width..][..width.min(32)]);
                        }
                    }
                    let edges = self.edges(item);
                    let done = mix::<32>(out, 0, edges, values);
                    let done = mix::<16>(out, done, edges, values);
                    mix::<1>(out, done, edges, values);
                }
            }
        });
    }
}

/// Fills `out` from the column `first` on, `LANES` at a time, and returns the first column left.
#[inline(always)]
fn mix<const LANES: usize>(
    out: &mut [f32],
    mut first: usize,
    edges: &[(u32, f32)],
    values: &[f32],
) -> usize {
    let width = out.len();
    for out in out[first..].as_chunks_mut::<LANES>().0 {
        let mut total = [0.0; LANES];
        for &(other, weight) in edges {
            add_scaled(&mut total, weight, &values[other as usize * width + first..][..LANES]);
        }
        *out = total;
        first += LANES;
    }
    first
}
