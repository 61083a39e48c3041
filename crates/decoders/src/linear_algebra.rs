//! The kernel between points, and the factor by which the scorers solve their systems.

use fewlabel_nn::vector::{add_scaled, exp, scale};
use fewlabel_nn::{aligned_matrix, multiply, vectorised};
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, s};

/// Below this size, a matrix product costs more to start than to do.
const PLAIN_SIZE: usize = 32;

/// exp(`sharpness` · (cosine - 1)) between `points` and `columns`, both of unit length, on the
/// calling thread.
pub fn similarities(
    mut out: ArrayViewMut2<f32>,
    points: ArrayView2<f32>,
    columns: ArrayView2<f32>,
    sharpness: f32,
) {
    multiply(out.view_mut(), points, columns);
    let cosines = out.as_slice_mut().expect("a contiguous matrix");
    vectorised! {
        for value in cosines {
            *value = exp(sharpness * (*value - 1.0));
        }
    }
}

/// `left · right`, on the calling thread.
pub(crate) fn times(left: ArrayView2<f32>, right: ArrayView2<f32>) -> Array2<f32> {
    let mut out = aligned_matrix(left.nrows(), right.ncols());
    multiply(out.view_mut(), left, right);
    out
}

/// The inverse of a symmetric, positive definite matrix, as Wᵀ W.
pub(crate) struct Inverse {
    /// The inverse of the Cholesky factor.
    factor: Array2<f32>,
}

impl Inverse {
    pub fn of(mut matrix: Array2<f32>) -> Self {
        invert_factor(matrix.view_mut());
        Self { factor: matrix }
    }

    pub fn times(&self, right: ArrayView2<f32>) -> Array2<f32> {
        times(self.factor.t(), times(self.factor.view(), right).view())
    }

    pub fn diagonal(&self) -> Vec<f32> {
        self.factor.pow2().sum_axis(Axis(0)).to_vec()
    }
}

/// It halves the matrix again and again, so that nearly all work is in matrix products.
fn invert_factor(mut matrix: ArrayViewMut2<f32>) {
    if matrix.nrows() <= PLAIN_SIZE {
        return invert_small_factor(matrix);
    }
    let half = (matrix.nrows() / 2).next_multiple_of(16);
    let (mut first, mut above, mut below, mut second) = matrix.multi_slice_mut((
        s![..half, ..half],
        s![..half, half..],
        s![half.., ..half],
        s![half.., half..],
    ));
    invert_factor(first.view_mut());
    let link = times(first.view(), above.view());
    second -= &times(link.t(), link.view());
    invert_factor(second.view_mut());
    multiply(below.view_mut(), second.view(), (-times(link.t(), first.view())).view());
    above.fill(0.0);
}

/// Gaussian elimination on the matrix, with the identity beside it.
fn invert_small_factor(mut matrix: ArrayViewMut2<f32>) {
    let size = matrix.nrows();
    let mut joined = [[0.0; 2 * PLAIN_SIZE]; PLAIN_SIZE];
    for (place, own) in matrix.rows().into_iter().enumerate() {
        joined[place].iter_mut().zip(own).for_each(|(out, &value)| *out = value);
        joined[place][PLAIN_SIZE + place] = 1.0;
    }
    vectorised! {
        for place in 0..size {
            let mut pivot = joined[place];
            scale(&mut pivot, joined[place][place].max(1e-12).sqrt().recip());
            joined[place] = pivot;
            for later in place + 1..size {
                add_scaled(&mut joined[later], -pivot[later], &pivot);
            }
        }
    }
    matrix
        .indexed_iter_mut()
        .for_each(|((row, column), out)| *out = joined[row][PLAIN_SIZE + column]);
}

#[test]
fn a_matrix_times_its_inverse_is_the_identity() {
    for size in [1, 7, PLAIN_SIZE, PLAIN_SIZE + 1, 150] {
        let mut random = Array2::zeros((size, size));
        let generator = &mut fewlabel_nn::random::stream(&[size as u64]);
        fewlabel_nn::random::fill_normal(random.as_slice_mut().unwrap(), generator);
        let (matrix, identity) =
            (random.dot(&random.t()) + Array2::<f32>::eye(size), Array2::eye(size));
        let inverse = Inverse::of(matrix.clone());
        assert!((inverse.times(matrix.view()) - &identity).iter().all(|error| error.abs() < 1e-3));
        let whole = inverse.times(identity.view());
        assert!(whole.diag().iter().zip(inverse.diagonal()).all(|(a, b)| (a - b).abs() < 1e-5));
    }
}
