//! Nearest neighbours by cosine, approximately: points are sorted into k-means cells, and a query
//! is compared with the points that have its cell among their nearest few.

use fewlabel_nn::random::{sample, stream};
use fewlabel_nn::vector::{add_scaled, normalise, row, rows, rows_mut};
use fewlabel_nn::{aligned_matrix, map_blocks, multiply, vectorised};
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, s};
use rayon::prelude::*;

use crate::Graph;
use crate::kmeans::{Centres, refine};

/// Up to this many points, one cell holds them all and the search is exact.
const EXACT_POINTS: usize = 10_000;
const CELLS_OF_A_POINT: usize = 6;
const POINTS_TO_PLACE_A_CELL: usize = 150;
const CELL_ROUNDS: usize = 6;
/// A block of queries times a block of candidates fits the second-level cache.
const QUERY_BLOCK: usize = 512;
const CANDIDATE_BLOCK: usize = 256;
const SHARE_FALLOFF: f32 = 4.0;

/// For each query (row), its nearest points, the nearest first.
#[derive(Clone, Debug)]
pub struct Neighbours {
    pub rows: Array2<u32>,
    pub cosines: Array2<f32>,
}

impl Neighbours {
    /// exp(-`falloff` · d² / d²_last), where d is the distance to a neighbour.
    fn weight(&self, query: usize, rank: usize, falloff: f32) -> f32 {
        let squared_distance = |rank: usize| (1.0 - self.cosines[[query, rank]]).max(0.0);
        (-falloff * squared_distance(rank) / squared_distance(self.rows.ncols() - 1).max(1e-6))
            .exp()
    }

    /// For points' own neighbours: the graph in which the last one weighs exp(-`falloff`) of a copy.
    pub fn graph(&self, falloff: f32) -> Graph {
        Graph::symmetric(self.rows.view(), |item, rank| self.weight(item, rank, falloff))
    }

    /// A query's neighbours, with weights that sum to 1.
    pub fn shares(&self, query: usize) -> impl Iterator<Item = (usize, f32)> {
        let weights: Vec<f32> =
            (0..self.rows.ncols()).map(|rank| self.weight(query, rank, SHARE_FALLOFF)).collect();
        let total: f32 = weights.iter().sum();
        row(self.rows.view(), query)
            .iter()
            .zip(weights)
            .map(move |(&other, weight)| (other as usize, weight / total))
    }

    /// Adds to each query's row of `out` the weighted mean of its neighbours' rows of `values`.
    pub fn mix(&self, mut out: ArrayViewMut2<f32>, values: ArrayView2<f32>) {
        out.outer_iter_mut().into_par_iter().enumerate().for_each(|(query, out)| {
            let (out, shares) = (out.into_slice().expect("contiguous rows"), self.shares(query));
            vectorised! {
                for (neighbour, share) in shares {
                    add_scaled(out, share, row(values, neighbour));
                }
            }
        });
    }
}

/// Each point's `count` nearest other points, or all of them if there are fewer.
pub fn nearest_neighbours(points: ArrayView2<f32>, count: usize) -> Neighbours {
    NeighbourIndex::new(points).own_neighbours(count)
}

pub struct NeighbourIndex {
    /// Of unit length.
    points: Array2<f32>,
    cells: Centres,
    /// For each cell, the points to compare its queries with.
    candidates: Vec<Vec<usize>>,
}

impl NeighbourIndex {
    pub fn new(points: ArrayView2<f32>) -> Self {
        let points = unit_rows(points);
        let total = points.nrows();
        let cell_count =
            if total <= EXACT_POINTS { 1 } else { ((total as f64).sqrt() / 1.5) as usize };
        let generator = &mut stream(&[0]);
        let mut centres = points.select(Axis(0), &sample(total, cell_count, generator));
        let placing = sample(total, cell_count * POINTS_TO_PLACE_A_CELL, generator);
        refine(&mut centres, points.select(Axis(0), &placing).view(), CELL_ROUNDS);
        let cells = Centres::new(centres.view());
        let nearest_cells = cells.map_closeness(points.view(), |closeness| {
            let mut best = [NOBODY; CELLS_OF_A_POINT];
            vectorised!(keep_best(&mut best, closeness, |cell| Some(cell as u32)));
            best
        });
        let mut candidates = vec![Vec::new(); cell_count];
        for (point, best) in nearest_cells.iter().enumerate() {
            for &(_, cell) in best.iter().take(cell_count) {
                candidates[cell as usize].push(point);
            }
        }
        Self { points, cells, candidates }
    }

    /// The indexed points in an order that keeps near ones together.
    pub fn rows_by_cell(&self) -> Vec<usize> {
        let cells = self.cells.nearest(self.points.view());
        let mut rows = Vec::from_iter(0..cells.len());
        rows.sort_by_key(|&row| cells[row]);
        rows
    }

    /// The neighbours of the indexed points themselves; a point is not its own.
    pub fn own_neighbours(&self, count: usize) -> Neighbours {
        self.search_units(self.points.view(), count.min(self.points.nrows() - 1), true)
    }

    /// The neighbours of new points.
    pub fn search(&self, queries: ArrayView2<f32>, count: usize) -> Neighbours {
        self.search_units(unit_rows(queries).view(), count.min(self.points.nrows()), false)
    }

    fn search_units(&self, queries: ArrayView2<f32>, count: usize, skip_self: bool) -> Neighbours {
        let mut by_cell = vec![Vec::new(); self.candidates.len()];
        for (query, cell) in self.cells.nearest(queries).into_iter().enumerate() {
            by_cell[cell as usize].push(query);
        }
        let everyone: Vec<usize> = (0..self.points.nrows()).collect();
        let blocks = by_cell.iter().zip(&self.candidates).flat_map(|(members, candidates)| {
            let candidates = if candidates.len() > count { candidates } else { &everyone };
            members.chunks(QUERY_BLOCK).map(move |block| (block, candidates))
        });
        let search = |(block, candidates): (_, &Vec<usize>)| {
            (block, self.search_block(queries, block, candidates, count, skip_self))
        };
        let found: Vec<_> = blocks.collect::<Vec<_>>().into_par_iter().map(search).collect();
        let shape = (queries.nrows(), count);
        let mut neighbours =
            Neighbours { rows: Array2::zeros(shape), cosines: Array2::zeros(shape) };
        for (block, best) in found {
            for ((query, rank), &(cosine, point)) in best.indexed_iter() {
                neighbours.rows[[block[query], rank]] = point;
                neighbours.cosines[[block[query], rank]] = cosine;
            }
        }
        neighbours
    }

    fn search_block(
        &self,
        queries: ArrayView2<f32>,
        block: &[usize],
        candidates: &[usize],
        count: usize,
        skip_self: bool,
    ) -> Array2<(f32, u32)> {
        let queries = queries.select(Axis(0), block);
        let mut best = Array2::from_elem((block.len(), count), NOBODY);
        let mut cosines = aligned_matrix(block.len(), CANDIDATE_BLOCK);
        for candidates in candidates.chunks(CANDIDATE_BLOCK) {
            let mut cosines = cosines.slice_mut(s![.., ..candidates.len()]);
            multiply(
                cosines.view_mut(),
                queries.view(),
                self.points.select(Axis(0), candidates).t(),
            );
            vectorised! {
                for ((best, cosines), &query) in rows_mut(best.view_mut()).zip(rows(cosines.view())).zip(block) {
                    keep_best(best, cosines, |place| {
                        (!skip_self || candidates[place] != query).then_some(candidates[place] as u32)
                    });
                }
            }
        }
        best
    }
}

const NOBODY: (f32, u32) = (f32::NEG_INFINITY, 0);

/// Merges `scores` into `best`, which stays sorted with the largest first. `name` gives the id of
/// a place in `scores`, or `None` to pass it over.
#[inline(always)]
pub fn keep_best(best: &mut [(f32, u32)], scores: &[f32], name: impl Fn(usize) -> Option<u32>) {
    const RUN: usize = 32;
    let Some(last) = best.len().checked_sub(1) else { return };
    for (run, scores) in scores.chunks(RUN).enumerate() {
        // Few scores pass the bar, so a run is tested at once and only its hits are visited.
        let bar = best[last].0;
        let above = |scores: &[f32]| {
            (0..)
                .zip(scores)
                .fold(0_u32, |hits, (bit, &score)| hits | u32::from(score > bar) << bit)
        };
        let mut hits =
            <&[f32; RUN]>::try_from(scores).map_or_else(|_| above(scores), |whole| above(whole));
        while hits != 0 {
            let place = hits.trailing_zeros() as usize;
            hits &= hits - 1;
            let score = scores[place];
            if let Some(id) = name(run * RUN + place).filter(|_| score > best[last].0) {
                let mut rank = last;
                while rank > 0 && best[rank - 1].0 < score {
                    best[rank] = best[rank - 1];
                    rank -= 1;
                }
                best[rank] = (score, id);
            }
        }
    }
}

fn unit_rows(points: ArrayView2<f32>) -> Array2<f32> {
    into_unit_rows(map_blocks(points, points.ncols(), |block, mut out| out.assign(&block)))
}

pub fn into_unit_rows(mut points: Array2<f32>) -> Array2<f32> {
    points.axis_chunks_iter_mut(Axis(0), QUERY_BLOCK).into_par_iter().for_each(|block| {
        vectorised! {
            for row in rows_mut(block) {
                normalise(row);
            }
        }
    });
    points
}
