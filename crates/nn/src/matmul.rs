//! The matrix product, and the one way that a tall matrix is cut up for threads.

use ndarray::parallel::prelude::*;
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis};

/// Enough rows to pay for packing the other factor, few enough to stay in cache.
const BLOCK_ROWS: usize = 256;

/// `out = left · right`, on the calling thread.
pub fn multiply(out: ArrayViewMut2<f32>, left: ArrayView2<f32>, right: ArrayView2<f32>) {
    dense_product(out, left, right, false);
}

/// `out += left · right`, on the calling thread.
pub fn multiply_add(out: ArrayViewMut2<f32>, left: ArrayView2<f32>, right: ArrayView2<f32>) {
    dense_product(out, left, right, true);
}

/// `left · right` as a new matrix, on all threads.
pub fn product(left: ArrayView2<f32>, right: ArrayView2<f32>) -> Array2<f32> {
    map_blocks(left, right.ncols(), |block, out| multiply(out, block, right))
}

/// A matrix with a row of `width` numbers for each row of `rows`, filled block by block on all
/// threads.
pub fn map_blocks<T: Sync>(
    rows: ArrayView2<T>,
    width: usize,
    fill: impl Fn(ArrayView2<T>, ArrayViewMut2<f32>) + Sync,
) -> Array2<f32> {
    let mut out = crate::aligned_matrix(rows.nrows(), width);
    out.axis_chunks_iter_mut(Axis(0), BLOCK_ROWS)
        .into_par_iter()
        .zip(rows.axis_chunks_iter(Axis(0), BLOCK_ROWS))
        .for_each(|(out, block)| fill(block, out));
    out
}

#[allow(unsafe_code)]
pub(crate) fn dense_product(
    mut out: ArrayViewMut2<f32>,
    left: ArrayView2<f32>,
    right: ArrayView2<f32>,
    add: bool,
) {
    assert!(
        left.ncols() == right.nrows() && out.dim() == (left.nrows(), right.ncols()),
        "cannot multiply {:?} by {:?} into {:?}",
        left.dim(),
        right.dim(),
        out.dim()
    );
    let (out_row, out_column) = (out.strides()[0], out.strides()[1]);
    // SAFETY: the shapes agree, each pointer and its strides come from a live view, and `out` is
    // borrowed exclusively, so it overlaps neither factor.
    unsafe {
        gemm::gemm(
            left.nrows(),
            right.ncols(),
            left.ncols(),
            out.as_mut_ptr(),
            out_column,
            out_row,
            add,
            left.as_ptr(),
            left.strides()[1],
            left.strides()[0],
            right.as_ptr(),
            right.strides()[1],
            right.strides()[0],
            1.0,
            1.0,
            false,
            false,
            false,
            gemm::Parallelism::None,
        );
    }
}
