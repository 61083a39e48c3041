//! k-means by matrix products: it places the GMVAE's clusters and the neighbour search's cells.

use fewlabel_nn::random::{Generator, Rng, sample};
use fewlabel_nn::vector::{add_scaled, argmax, dot, row, row_mut, rows, rows_mut};
use fewlabel_nn::{aligned_matrix, map_blocks, multiply, vectorised};
use ndarray::parallel::prelude::*;
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis};

const BLOCK_ROWS: usize = 256;
/// Seeding looks at this many points for each centre.
const SEED_POINTS: usize = 100;

/// Centres, ready to score points.
pub struct Centres {
    /// (width, centres)
    columns: Array2<f32>,
    half_squares: Vec<f32>,
}

impl Centres {
    pub fn new(centres: ArrayView2<f32>) -> Self {
        let mut columns = aligned_matrix(centres.ncols(), centres.nrows());
        columns.assign(&centres.t());
        Self {
            columns,
            half_squares: rows(centres).map(|centre| 0.5 * dot(centre, centre)).collect(),
        }
    }

    /// A point's closeness to a centre is x · c - |c|² / 2: the nearest centre has the largest.
    fn fill_closeness(&self, block: ArrayView2<f32>, mut out: ArrayViewMut2<f32>) {
        multiply(out.view_mut(), block, self.columns.view());
        vectorised! {
            for row in rows_mut(out) {
                add_scaled(row, -1.0, &self.half_squares);
            }
        }
    }

    /// Each point's closeness to every centre, with each row passed through `finish`.
    pub fn closeness(
        &self,
        points: ArrayView2<f32>,
        finish: impl Fn(&mut [f32]) + Sync,
    ) -> Array2<f32> {
        map_blocks(points, self.half_squares.len(), |block, mut out| {
            self.fill_closeness(block, out.view_mut());
            rows_mut(out).for_each(&finish);
        })
    }

    /// `pick` of each point's closeness to every centre, without keeping the whole matrix.
    pub fn map_closeness<T: Send>(
        &self,
        points: ArrayView2<f32>,
        pick: impl Fn(&[f32]) -> T + Sync,
    ) -> Vec<T> {
        let score = |block: ArrayView2<f32>| {
            let mut closeness = Array2::zeros((block.nrows(), self.half_squares.len()));
            self.fill_closeness(block, closeness.view_mut());
            rows(closeness.view()).map(&pick).collect::<Vec<_>>()
        };
        points.axis_chunks_iter(Axis(0), BLOCK_ROWS).into_par_iter().flat_map_iter(score).collect()
    }

    pub fn nearest(&self, points: ArrayView2<f32>) -> Vec<u32> {
        self.map_closeness(points, |closeness| vectorised!(argmax(closeness) as u32))
    }
}

/// Starting centres by greedy k-means++ (Arthur and Vassilvitskii 2007), on a sample of `points`.
pub fn seed_centres(
    points: ArrayView2<f32>,
    count: usize,
    generator: &mut Generator,
) -> Array2<f32> {
    let points = points.select(Axis(0), &sample(points.nrows(), count * SEED_POINTS, generator));
    let columns = points.t().as_standard_layout().into_owned();
    let squares: Vec<f32> = rows(points.view()).map(|point| dot(point, point)).collect();
    let trials = 2 + (count as f32).ln() as usize;
    let mut nearest = vec![f32::MAX / points.nrows() as f32 / 2.0; points.nrows()];
    let mut distances = Array2::zeros((trials, points.nrows()));
    let mut chosen = Vec::with_capacity(count);
    while chosen.len() < count {
        let running = nearest.iter().scan(0.0, |total, &distance| {
            *total += f64::from(distance);
            Some(*total)
        });
        let running: Vec<f64> = running.collect();
        let draw = |_| {
            let target = generator.r#gen::<f64>() * running[running.len() - 1];
            running.partition_point(|&total| total <= target).min(running.len() - 1)
        };
        let candidates: Vec<usize> = (0..trials).map(draw).collect();
        multiply(distances.view_mut(), points.select(Axis(0), &candidates).view(), columns.view());
        let mut gains = Vec::with_capacity(trials);
        vectorised! {
            for (distances, &candidate) in rows_mut(distances.view_mut()).zip(&candidates) {
                let own = squares[candidate];
                for ((distance, square), &nearest) in distances.iter_mut().zip(&squares).zip(&nearest) {
                    *distance = (square + own - 2.0 * *distance).max(0.0).min(nearest);
                }
                gains.push(-fewlabel_nn::vector::sum(distances));
            }
        }
        let best = argmax(&gains);
        nearest.copy_from_slice(row(distances.view(), best));
        chosen.push(candidates[best]);
    }
    points.select(Axis(0), &chosen)
}

/// Moves each row of `means` to the mean of its members. One without members stays.
pub fn update_means(means: &mut Array2<f32>, points: ArrayView2<f32>, membership: &[u32]) {
    let mut sums = Array2::zeros(means.dim());
    let mut counts = vec![0_u32; means.nrows()];
    vectorised! {
        for (point, &cluster) in rows(points).zip(membership) {
            add_scaled(row_mut(sums.view_mut(), cluster as usize), 1.0, point);
            counts[cluster as usize] += 1;
        }
    }
    for (cluster, &count) in counts.iter().enumerate().filter(|(_, count)| **count > 0) {
        means.row_mut(cluster).assign(&(&sums.row(cluster) / count as f32));
    }
}

/// Lloyd's rounds from `centres`, until nothing moves or `rounds` are done. Returns the
/// membership of which the centres are now the means.
pub fn refine(centres: &mut Array2<f32>, points: ArrayView2<f32>, rounds: usize) -> Vec<u32> {
    let mut membership = Vec::new();
    for _ in 0..rounds {
        let next = Centres::new(centres.view()).nearest(points);
        if next == membership {
            break;
        }
        membership = next;
        update_means(centres, points, &membership);
    }
    membership
}
