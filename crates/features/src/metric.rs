//! A metric learnt without labels. Near neighbours mostly share a class, so the directions in
//! which they differ, such as a stroke's weight or a slight turn, should count for less.

use anyhow::Result;
use fewlabel_nn::product;
use ndarray::{Array2, ArrayView2, Axis, s};

use crate::pca::decompose;
use crate::{Pca, nearest_neighbours};

const NEIGHBOURS: usize = 5;
/// The second round finds its neighbours by the first one's metric.
const ROUNDS: usize = 2;
/// No direction is taken to vary by less than this share of the mean.
const FLOOR: f64 = 0.2;
/// Among this many items, neighbours lie so far apart that the floor rises by the whole mean.
const FEW_ITEMS: f64 = 2000.0;

/// A square matrix that whitens the differences between neighbours in `sample`, and then turns
/// the result to its principal axes. Neighbours are found by the first `search_width` columns.
pub fn neighbour_metric(sample: ArrayView2<f32>, search_width: usize) -> Result<Array2<f32>> {
    let mut metric = Array2::eye(sample.ncols());
    for _ in 0..ROUNDS {
        let placed = product(sample, metric.slice(s![.., ..search_width]));
        let near = nearest_neighbours(placed.view(), NEIGHBOURS).rows;
        let mut differences =
            sample.select(Axis(0), &Vec::from_iter(near.iter().map(|&row| row as usize)));
        for (mut around, own) in
            differences.axis_chunks_iter_mut(Axis(0), near.ncols()).zip(sample.rows())
        {
            around -= &own;
        }
        let (variances, axes) = decompose(differences.view())?;
        let floor =
            (FLOOR + (FEW_ITEMS / sample.nrows() as f64).powi(2)) * variances.mean().unwrap_or(0.0);
        // Where all neighbours are copies of each other, every direction gets the same weight.
        let whitening = (axes / variances.mapv(|variance| (variance + floor).max(1e-6).sqrt()))
            .mapv(|value| value as f32);
        let turn = Pca::fit_sample(product(sample, whitening.view()), sample.ncols())?.axes;
        metric = product(whitening.view(), turn.view());
    }
    Ok(metric)
}
