//! Principal components, not whitened: one common factor makes the scores' mean variance 1.

use anyhow::{Context, Result, ensure};
use fewlabel_nn::random::{fill_normal, sample, stream};
use fewlabel_nn::{map_blocks, multiply, product};
use linfa_linalg::eigh::{EigSort, EighInto};
use ndarray::parallel::prelude::*;
use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut2, Axis, s};

/// The components of more rows than this differ only by noise.
const SAMPLE_ROWS: usize = 32_768;
const SAMPLE_VALUES: usize = 1 << 26;
const PART_ROWS: usize = 4096;
/// An exact decomposition is cubic in the width, so wider items are first reduced by subspace
/// iteration.
const EXACT_WIDTH: usize = 400;
const SPARE_AXES: usize = 48;
const SUBSPACE_ROUNDS: usize = 4;

#[derive(Clone, Debug)]
pub struct Pca {
    pub mean: Array1<f32>,
    /// (width, components), the largest first, with the common factor multiplied in.
    pub axes: Array2<f32>,
}

impl Pca {
    /// Keeps at most `components` axes.
    pub fn fit(items: ArrayView2<f32>, components: usize) -> Result<Self> {
        let chosen = Self::sample_rows(items.dim());
        let mut sample = Array2::zeros((chosen.len(), items.ncols()));
        sample
            .axis_iter_mut(Axis(0))
            .into_par_iter()
            .zip(&chosen)
            .for_each(|(mut row, &item)| row.assign(&items.row(item)));
        Self::fit_sample(sample, components)
    }

    /// The rows to fit on: all of a small input, else a fixed random choice.
    pub fn sample_rows((count, width): (usize, usize)) -> Vec<usize> {
        sample(count, SAMPLE_ROWS.min(SAMPLE_VALUES / width.max(1)), &mut stream(&[0]))
    }

    /// Fits on all of `sample`.
    pub(crate) fn fit_sample(mut sample: Array2<f32>, components: usize) -> Result<Self> {
        ensure!(components > 0, "at least one principal component is needed");
        let (count, width) = sample.dim();
        let mean = sample.mean_axis(Axis(0)).context("there are no items")?;
        ensure!(
            sample.rows().into_iter().any(|item| item != sample.row(0)),
            "all {count} items are the same"
        );
        sample -= &mean;
        let (variances, axes) = if width > EXACT_WIDTH.max(components + SPARE_AXES) {
            let basis = leading_subspace(sample.view(), components + SPARE_AXES)?;
            let (variances, axes) = decompose(product(sample.view(), basis.view()).view())?;
            (variances, basis.mapv(f64::from).dot(&axes))
        } else {
            decompose(sample.view())?
        };
        let kept = components.min(variances.len());
        let deviation = (variances.slice(s![..kept]).sum() / kept as f64).sqrt();
        ensure!(
            deviation.is_normal(),
            "the items' numbers are too large or too small to compute with"
        );
        Ok(Self {
            mean,
            axes: Array2::from_shape_fn((width, kept), |place| (axes[place] / deviation) as f32),
        })
    }

    pub fn components(&self) -> usize {
        self.axes.ncols()
    }

    pub fn scores(&self, items: ArrayView2<f32>) -> Array2<f32> {
        map_blocks(items, self.components(), |block, out| self.project(&mut block.to_owned(), out))
    }

    /// On the calling thread. It leaves `block` centred.
    pub fn project(&self, block: &mut Array2<f32>, out: ArrayViewMut2<f32>) {
        *block -= &self.mean;
        multiply(out, block.view(), self.axes.view());
    }
}

/// The eigenvalues, descending, and the eigenvectors of `rows`ᵀ `rows` / their number.
pub(crate) fn decompose(rows: ArrayView2<f32>) -> Result<(Array1<f64>, Array2<f64>)> {
    let (count, width) = rows.dim();
    let scatter_of = |part: ArrayView2<f32>| {
        let mut scatter = Array2::zeros((width, width));
        multiply(scatter.view_mut(), part.t(), part);
        scatter
    };
    let scatters: Vec<_> =
        rows.axis_chunks_iter(Axis(0), PART_ROWS).into_par_iter().map(scatter_of).collect();
    let mut covariance = Array2::<f64>::zeros((width, width));
    for scatter in scatters {
        covariance.zip_mut_with(&scatter, |total, &part| *total += f64::from(part) / count as f64);
    }
    ensure!(
        covariance.iter().all(|value| value.is_finite()),
        "the items' numbers are too large to compute with"
    );
    Ok(covariance.eigh_into()?.sort_eig_desc())
}

/// Up to `size` orthonormal columns that nearly span the leading axes (Halko, Martinsson and Tropp
/// 2011).
fn leading_subspace(centred: ArrayView2<f32>, size: usize) -> Result<Array2<f32>> {
    let mut basis = Array2::zeros((centred.ncols(), size));
    fill_normal(basis.as_slice_mut().expect("a new matrix"), &mut stream(&[0]));
    for _ in 0..SUBSPACE_ROUNDS {
        let image = product(centred.t(), product(centred, basis.view()).view()).mapv(f64::from);
        let (squares, turn) = image.t().dot(&image).eigh_into()?.sort_eig_desc();
        // Directions at the level of rounding are dropped.
        let rank = squares.iter().take_while(|&&square| square > 1e-12 * squares[0]).count().max(1);
        let orthonormal = image.dot(&turn.slice(s![.., ..rank])) / squares.slice(s![..rank]).sqrt();
        basis = orthonormal.mapv(|value| value as f32);
    }
    Ok(basis)
}
