//! Conjugate gradients, for the systems of a sparse graph.

use fewlabel_nn::vector::{add_scaled, dot};
use fewlabel_nn::{aligned_matrix, vectorised};
use ndarray::{Array2, ArrayView2};

const MAX_ITERATIONS: usize = 2000;
/// Numbers that stay in the first-level cache between two loops over them.
const RUN: usize = 2048;

/// Solves (`shift` · I + `sign` · A) x = `right`, where `multiply(x, out)` sets `out` to A x and
/// the whole matrix is symmetric and positive definite. Also says whether the residual fell to
/// `tolerance` times the right side.
///
/// All columns share their step lengths, so that the vector work runs on flat buffers.
pub(crate) fn solve(
    (shift, sign): (f32, f32),
    multiply: impl Fn(ArrayView2<f32>, &mut Array2<f32>),
    mut right: Array2<f32>,
    tolerance: f32,
) -> (Array2<f32>, bool) {
    let [mut solution, mut direction, mut image] =
        [(); 3].map(|()| aligned_matrix(right.nrows(), right.ncols()));
    direction.assign(&right);
    let residual = flat(&mut right);
    let mut length = vectorised!(dot(residual, residual));
    let goal = length * tolerance * tolerance;
    for _ in 0..MAX_ITERATIONS {
        if length <= goal {
            break;
        }
        multiply(direction.view(), &mut image);
        let (solution, direction, image) =
            (flat(&mut solution), flat(&mut direction), flat(&mut image));
        vectorised! {
            let mut curvature = 0.0;
            for (image, direction) in image.chunks_mut(RUN).zip(direction.chunks(RUN)) {
                image.iter_mut().zip(direction).for_each(|(image, direction)| *image = shift * direction + sign * *image);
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
    (solution, length <= goal)
}

fn flat(matrix: &mut Array2<f32>) -> &mut [f32] {
    matrix.as_slice_mut().expect("a contiguous matrix")
}
