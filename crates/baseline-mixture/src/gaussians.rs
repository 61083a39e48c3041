//! Gaussians with full covariances, fitted by expectation-maximisation.
//!
//! A log-density is linear in a point's moments, which are the products of every two entries of
//! [1 | point]. So each of the two steps is one matrix product.

use anyhow::{Context, Result};
use fewlabel_nn::vector::{argmax_rows, rows, rows_mut, softmax};
use fewlabel_nn::{aligned_matrix, multiply, multiply_add, vectorised};
use linfa_linalg::cholesky::Cholesky;
use linfa_linalg::triangular::{SolveTriangular, UPLO};
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, concatenate, s};
use rayon::prelude::*;

const BLOCK_ROWS: usize = 256;
/// A thread sums the moments of so many points, and those sums are added in their order.
const PART_ROWS: usize = 10 * BLOCK_ROWS;
const MOST_ROUNDS: usize = 1000;

pub(crate) struct Gaussians {
    /// (moments, components). It gives the log of each weighted density, up to a common constant.
    coefficients: Array2<f32>,
}

/// The entries of a symmetric matrix of `size`, in the order of the moments.
fn pairs(size: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..size).flat_map(move |first| (first..size).map(move |second| (first, second)))
}

fn moments(points: ArrayView2<f32>) -> Array2<f32> {
    let width = points.ncols();
    let mut all = aligned_matrix(points.nrows(), (width + 1) * (width + 2) / 2);
    vectorised! {
        for (out, point) in rows_mut(all.view_mut()).zip(rows(points)) {
            out[0] = 1.0;
            out[1..=width].copy_from_slice(point);
            let mut start = 1 + width;
            for (place, first) in point.iter().enumerate() {
                out[start..].iter_mut().zip(&point[place..]).for_each(|(out, second)| *out = first * second);
                start += width - place;
            }
        }
    }
    all
}

/// Each component's sum of moments, and the mean log-likelihood. `weigh` gives both for a block: the
/// points' shares in the components from their first row and their moments.
fn weighted_sums(
    points: ArrayView2<f32>,
    components: usize,
    weigh: impl Fn(usize, ArrayView2<f32>) -> (Array2<f32>, f32) + Sync,
) -> (Array2<f64>, f64) {
    let size = (components, pairs(points.ncols() + 1).count());
    let sum_part = |(part, points): (usize, ArrayView2<f32>)| {
        let (mut sums, mut likelihood) = (Array2::zeros(size), 0.0);
        for (block, points) in points.axis_chunks_iter(Axis(0), BLOCK_ROWS).enumerate() {
            let moments = moments(points);
            let (shares, gain) = weigh(part * PART_ROWS + block * BLOCK_ROWS, moments.view());
            multiply_add(sums.view_mut(), shares.t(), moments.view());
            likelihood += f64::from(gain);
        }
        (sums, likelihood)
    };
    let parts = points.axis_chunks_iter(Axis(0), PART_ROWS).into_par_iter().enumerate();
    let parts: Vec<_> = parts.map(sum_part).collect();
    parts.iter().fold((Array2::zeros(size), 0.0), |(sums, likelihood), part| {
        (sums + part.0.mapv(f64::from), likelihood + part.1 / points.nrows() as f64)
    })
}

/// Of the component with these `sums` of moments.
fn coefficients(sums: ArrayView1<f64>, width: usize, regularisation: f64) -> Result<Vec<f32>> {
    let (mass, mut means) = (sums[0] + 1e-10, Array2::zeros((width + 1, width + 1)));
    for ((first, second), sum) in pairs(width + 1).zip(sums) {
        (means[[first, second]], means[[second, first]]) = (sum / mass, sum / mass);
    }
    let (mean, identity) = (means.slice(s![1.., ..1]), Array2::eye(width));
    let covariance = &means.slice(s![1.., 1..]) - mean.dot(&mean.t()) + &identity * regularisation;
    let root = covariance.cholesky().context("a component is flat; raise `regularisation`")?;
    // From [1 | point] to the point's whitened distance from the mean.
    let whiten = root.solve_triangular(&concatenate![Axis(1), -&mean, identity], UPLO::Lower)?;
    let mut form = whiten.t().dot(&whiten);
    form[[0, 0]] += 2.0 * (root.diag().ln().sum() - mass.ln());
    let entry = |(first, second)| form[[first, second]] * if first == second { -0.5 } else { -1.0 };
    Ok(pairs(width + 1).map(|pair| entry(pair) as f32).collect())
}

impl Gaussians {
    /// From each point's component in `start`, until a round gains less than `tolerance` in the mean
    /// log-likelihood.
    pub fn fit(
        points: ArrayView2<f32>,
        (start, components): (&[u32], usize),
        regularisation: f64,
        tolerance: f64,
    ) -> Result<Self> {
        let maximise = |sums: Array2<f64>| {
            let each = sums.outer_iter().into_par_iter();
            let each = each.map(|sums| coefficients(sums, points.ncols(), regularisation));
            let all = Array1::from(each.collect::<Result<Vec<_>>>()?.concat());
            let by_component = all.into_shape_with_order(sums.dim())?;
            anyhow::Ok(Self { coefficients: by_component.t().as_standard_layout().into_owned() })
        };
        let (sums, _) = weighted_sums(points, components, |first, moments| {
            let share = |(point, component): (usize, usize)| {
                f32::from(start[first + point] as usize == component)
            };
            (Array2::from_shape_fn((moments.nrows(), components), share), 0.0)
        });
        let (mut model, mut best) = (maximise(sums)?, f64::NEG_INFINITY);
        for _ in 0..MOST_ROUNDS {
            let (sums, likelihood) = weighted_sums(points, components, |_, moments| {
                let mut shares = model.log_densities(moments);
                let gain = vectorised!(rows_mut(shares.view_mut()).map(softmax).sum());
                // Subnormal numbers would slow the product down.
                (shares.mapv_into(|share| if share < 1e-12 { 0.0 } else { share }), gain)
            });
            model = maximise(sums)?;
            if (likelihood - std::mem::replace(&mut best, likelihood)).abs() < tolerance {
                break;
            }
        }
        Ok(model)
    }

    pub fn count(&self) -> usize {
        self.coefficients.ncols()
    }

    fn log_densities(&self, moments: ArrayView2<f32>) -> Array2<f32> {
        let mut out = aligned_matrix(moments.nrows(), self.count());
        multiply(out.view_mut(), moments, self.coefficients.view());
        out
    }

    /// Each point's likeliest component.
    pub fn assign(&self, points: ArrayView2<f32>) -> Vec<u32> {
        let assign = |block| argmax_rows(self.log_densities(moments(block).view()).view());
        points.axis_chunks_iter(Axis(0), BLOCK_ROWS).into_par_iter().flat_map_iter(assign).collect()
    }
}

#[test]
fn it_agrees_with_scikit_learn() {
    // More points than a part has, on two crossing bands.
    let points = Array2::from_shape_fn((3000, 2), |(point, column)| {
        let (along, across) = ((point as f32).sin(), (1.7 * point as f32).cos());
        let slope = if column == 1 && point % 3 == 0 { -1.0 } else { 1.0 };
        slope * 2.0 * along + 0.3 * across * column as f32
    });
    let start = Vec::from_iter((0..3000).map(|point| u32::from(point % 3 == 0 || point % 7 == 0)));
    let model = Gaussians::fit(points.view(), (&start, 2), 0.05, 1e-6).unwrap();
    let scores =
        model.log_densities(moments(ndarray::array![[0.3, 0.0], [1.0, 0.5]].view()).view());
    // The log-odds of `GaussianMixture(2, reg_covar=0.05, tol=1e-6)`, from the same start.
    for (scores, expected) in scores.outer_iter().zip([0.723, 7.093]) {
        assert!((scores[0] - scores[1] - expected).abs() < 0.02, "{scores}");
    }
}
