//! One dense layer: `output = input · weight + bias`.

use std::ops::Range;

use ndarray::parallel::prelude::*;
use ndarray::{ArrayView2, ArrayViewMut2, Axis, s};

use crate::random::{Generator, Rng};
use crate::vector::{add_scaled, rows, rows_mut};
use crate::{Layout, Slot, multiply, multiply_add, vectorised};

/// Rows of a weight's gradient that one task computes.
const TILE_ROWS: usize = 128;

/// The weight is (inputs, outputs) and the bias (1, outputs).
#[derive(Clone, Copy, Debug)]
pub struct Dense {
    pub weight: Slot,
    pub bias: Slot,
}

impl Dense {
    pub fn new(layout: &mut Layout, name: &str, inputs: usize, outputs: usize) -> Self {
        Self {
            weight: layout.add(format!("{name}.weight"), inputs, outputs),
            bias: layout.add(format!("{name}.bias"), 1, outputs),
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

    pub fn forward(&self, parameters: &[f32], input: ArrayView2<f32>, output: ArrayViewMut2<f32>) {
        self.forward_then(parameters, input, output, |value| value);
    }

    pub(crate) fn forward_then(
        &self,
        parameters: &[f32],
        input: ArrayView2<f32>,
        mut output: ArrayViewMut2<f32>,
        activation: impl Fn(f32) -> f32,
    ) {
        multiply(output.view_mut(), input, self.weight.view(parameters));
        let bias = &parameters[self.bias.range()];
        vectorised! {
            for row in rows_mut(output) {
                for (value, bias) in row.iter_mut().zip(bias) {
                    *value = activation(*value + bias);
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
        multiply(d_input, d_output, self.weight.view(parameters).t());
    }

    /// `d_input += d_output · weightᵀ`, for an input that feeds several layers.
    pub fn backward_add(
        &self,
        parameters: &[f32],
        d_output: ArrayView2<f32>,
        d_input: ArrayViewMut2<f32>,
    ) {
        multiply_add(d_input, d_output, self.weight.view(parameters).t());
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
                multiply_add(tile.view_mut(), input.slice(s![.., inputs.clone()]).t(), d_output);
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
