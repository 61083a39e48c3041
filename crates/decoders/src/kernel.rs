//! Kernel ridge regression on points of unit length, with the kernel exp(1.3 (cosine - 1)).

use fewlabel_nn::vector::exp;
use fewlabel_nn::{aligned_matrix, map_blocks, multiply, product, vectorised};
use ndarray::{Array2, ArrayView2, ArrayViewMut2};

use crate::solver;

const SHARPNESS: f32 = 1.3;
const RIDGE: f32 = 0.15;
const TOLERANCE: f32 = 1e-2;

pub(crate) struct KernelRidge {
    /// (width, landmarks)
    landmarks: Array2<f32>,
    /// (landmarks, outputs)
    coefficients: Array2<f32>,
}

impl KernelRidge {
    /// `weights` say how much each row of `targets` counts.
    pub fn fit(points: ArrayView2<f32>, targets: Array2<f32>, weights: &[f32]) -> Self {
        let landmarks = points.t().as_standard_layout().into_owned();
        let mut gram = map_blocks(points, points.nrows(), |block, out| {
            similarities(block, landmarks.view(), out)
        });
        gram.diag_mut().iter_mut().zip(weights).for_each(|(own, weight)| *own += RIDGE / weight);
        let (coefficients, _) = solver::solve(
            (0.0, 1.0),
            |values, out| *out = product(gram.view(), values),
            targets,
            TOLERANCE,
        );
        Self { landmarks, coefficients }
    }

    /// On the calling thread.
    pub fn predict(&self, points: ArrayView2<f32>) -> Array2<f32> {
        let mut kernel = aligned_matrix(points.nrows(), self.landmarks.ncols());
        similarities(points, self.landmarks.view(), kernel.view_mut());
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
    let fitted = KernelRidge::fit(points.view(), ndarray::array![[1.0], [-1.0]], &[1.0, 1.0])
        .predict(points.view());
    let signal = 1.0 - (-SHARPNESS).exp();
    assert!((fitted[[0, 0]] - signal / (signal + RIDGE)).abs() < 1e-5);
}
