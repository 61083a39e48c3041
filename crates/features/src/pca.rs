//! Principal components, not whitened: one common factor makes the scores' mean variance 1.

use anyhow::{Context, Result, ensure};
use fewlabel_nn::random::{sample, stream};
use fewlabel_nn::{map_blocks, multiply};
use linfa_linalg::eigh::{EigSort, EighInto};
use ndarray::parallel::prelude::*;
use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut2, Axis, s};

/// The components of more rows than this differ only by noise.
const SAMPLE_ROWS: usize = 32_768;
const PART_ROWS: usize = 4096;

#[derive(Clone, Debug)]
pub struct Pca {
    pub mean: Array1<f32>,
    /// (width, components), the largest first, with the common factor multiplied in.
    pub axes: Array2<f32>,
}

impl Pca {
    /// Keeps at most `components` axes.
    pub fn fit(items: ArrayView2<f32>, components: usize) -> Result<Self> {
        Self::fit_sample(Self::sample(items), components)
    }

    /// The rows to fit on: all of a small input, else a fixed random choice.
    pub(crate) fn sample<T: Copy>(items: ArrayView2<T>) -> Array2<T> {
        items.select(Axis(0), &sample(items.nrows(), SAMPLE_ROWS, &mut stream(&[0])))
    }

    pub(crate) fn fit_sample(mut sample: Array2<f32>, components: usize) -> Result<Self> {
        ensure!(components > 0, "at least one principal component is needed");
        let (count, width) = sample.dim();
        let mean = sample.mean_axis(Axis(0)).context("there are no items")?;
        let scatter_of = |mut part: ArrayViewMut2<f32>| {
            part -= &mean;
            let mut scatter = Array2::zeros((width, width));
            multiply(scatter.view_mut(), part.t(), part.view());
            scatter
        };
        let parts = sample.axis_chunks_iter_mut(Axis(0), PART_ROWS);
        let scatters: Vec<_> = parts.into_par_iter().map(scatter_of).collect();
        let mut covariance = Array2::<f64>::zeros((width, width));
        for scatter in scatters {
            covariance
                .zip_mut_with(&scatter, |total, &part| *total += f64::from(part) / count as f64);
        }
        let (variances, axes) = covariance.eigh_into()?.sort_eig_desc();
        let kept = components.min(width);
        let mean_variance = variances.slice(s![..kept]).sum() / kept as f64;
        ensure!(mean_variance > 1e-12, "all {count} items are the same");
        let axes = Array2::from_shape_fn((width, kept), |place| {
            (axes[place] / mean_variance.sqrt()) as f32
        });
        Ok(Self { mean, axes })
    }

    pub fn components(&self) -> usize {
        self.axes.ncols()
    }

    pub fn scores(&self, items: ArrayView2<f32>) -> Array2<f32> {
        map_blocks(items, self.components(), |block, out| self.project(block.to_owned(), out))
    }

    pub(crate) fn project(&self, mut block: Array2<f32>, out: ArrayViewMut2<f32>) {
        block -= &self.mean;
        multiply(out, block.view(), self.axes.view());
    }
}
