//! One dense layer: `output = input · weight + bias`.

use std::ops::Range;

use ndarray::parallel::prelude::*;
use ndarray::{ArrayView2, ArrayViewMut2, Axis, s};

use crate::matmul::dense_product;
use crate::random::{Generator, Rng};
use crate::sparse::sparse_product;
use crate::vector::{add_scaled, rows, rows_mut};
use crate::{Layout, Slot, vectorised};

/// Rows of a weight's gradient that one task computes.
const TILE_ROWS: usize = 128;

/// The weight is (inputs, outputs) and the bias (1, outputs).
#[derive(Clone, Copy, Debug)]
pub struct Dense {
    pub weight: Slot,
    pub bias: Slot,
    /// The input has passed a ReLU, so most of it is zero.
    pub(crate) after_relu: bool,
    /// A ReLU follows, so most of the derivative by the output is zero.
    pub(crate) before_relu: bool,
}

fn product(is_sparse: bool) -> fn(ArrayViewMut2<f32>, ArrayView2<f32>, ArrayView2<f32>, bool) {
    if is_sparse { sparse_product } else { dense_product }
}

impl Dense {
    pub fn new(layout: &mut Layout, name: &str, inputs: usize, outputs: usize) -> Self {
        Self {
            weight: layout.add(format!("{name}.weight"), inputs, outputs),
            bias: layout.add(format!("{name}.bias"), 1, outputs),
            after_relu: false,
            before_relu: false,
        }
    }

    /// This layer's part of a flat buffer.
    pub fn range(&self) -> Range<usize> {
        self.weight.range().start..self.bias.range().end
    }

    /// Uniform within 1 / √inputs.
    pub fn initialise(&self, parameters: &mut [f32], generator: &mut Generator) {
        let bound = (self.weight.rows as f32).sqrt().recip();
        for slot in [self.weight, self.bias] {
            parameters[slot.range()].fill_with(|| generator.gen_range(-bound..bound));
        }
    }

    /// With the ReLU, if one follows.
    pub fn forward(
        &self,
        parameters: &[f32],
        input: ArrayView2<f32>,
        mut output: ArrayViewMut2<f32>,
    ) {
        product(self.after_relu)(output.view_mut(), input, self.weight.view(parameters), false);
        let bias = &parameters[self.bias.range()];
        let floor = if self.before_relu { 0.0 } else { f32::NEG_INFINITY };
        vectorised! {
            for row in rows_mut(output) {
                for (value, bias) in row.iter_mut().zip(bias) {
                    // Unlike `max`, this lets a NaN through to the loss, where it stops the run.
                    *value = if *value + bias < floor { floor } else { *value + bias };
                }
            }
        }
    }

    /// `d_input = d_output · weightᵀ`.
    pub fn backward(
        &self,
        parameters: &[f32],
        d_output: ArrayView2<f32>,
        d_input: ArrayViewMut2<f32>,
    ) {
        product(self.before_relu)(d_input, d_output, self.weight.view(parameters).t(), false);
    }

    /// `d_input += d_output · weightᵀ`, for an input that feeds several layers.
    pub fn backward_add(
        &self,
        parameters: &[f32],
        d_output: ArrayView2<f32>,
        d_input: ArrayViewMut2<f32>,
    ) {
        product(self.before_relu)(d_input, d_output, self.weight.view(parameters).t(), true);
    }

    /// Adds the gradient from each `(input, d_output)` to `gradient`, which is this layer's
    /// [`range`](Self::range) of the flat gradient.
    pub fn add_gradient<'a>(
        &self,
        gradient: &mut [f32],
        signals: impl Iterator<Item = (ArrayView2<'a, f32>, ArrayView2<'a, f32>)> + Clone + Sync,
    ) {
        let (weight, bias) = gradient.split_at_mut(self.range().len() - self.bias.columns);
        let shape = (self.weight.rows, self.weight.columns);
        let mut weight = ArrayViewMut2::from_shape(shape, weight).expect("its shape");
        let tiles = weight.axis_chunks_iter_mut(Axis(0), TILE_ROWS);
        tiles.into_par_iter().enumerate().for_each(|(index, mut tile)| {
            let inputs = index * TILE_ROWS..index * TILE_ROWS + tile.nrows();
            for (input, d_output) in signals.clone() {
                let input = input.slice(s![.., inputs.clone()]);
                product(self.after_relu)(tile.view_mut(), input.t(), d_output, true);
            }
        });
        vectorised! {
            for (_, d_output) in signals {
                for row in rows(d_output) {
                    add_scaled(bias, 1.0, row);
                }
            }
        }
    }
}
