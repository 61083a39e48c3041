//! Dense layers with ReLU between them, and the activations that their backward pass needs.

use std::ops::Range;

use ndarray::{Array2, ArrayView2, ArrayViewMut2, s};

use crate::random::Generator;
use crate::vector::{rows, rows_mut};
use crate::{Dense, Layout, aligned_matrix, vectorised};

/// Items of a batch that one thread takes through a network and back.
pub const SHARD_ROWS: usize = 64;

/// Dense layers with ReLU between them and none after the last.
#[derive(Clone, Debug)]
pub struct Network {
    layers: Vec<Dense>,
}

/// The activations of a few items at every layer, and the loss's derivatives by them.
pub struct Tape {
    activations: Vec<Array2<f32>>,
    deltas: Vec<Array2<f32>>,
    rows: usize,
}

impl Network {
    pub fn new(
        layout: &mut Layout,
        name: &str,
        inputs: usize,
        hidden: &[usize],
        outputs: usize,
    ) -> Self {
        let widths = [&[inputs], hidden, &[outputs]].concat();
        let layer = |(index, pair): (usize, &[usize])| Dense {
            after_relu: index > 0,
            before_relu: index < hidden.len(),
            ..Dense::new(layout, &format!("{name}.{index}"), pair[0], pair[1])
        };
        Self { layers: widths.windows(2).enumerate().map(layer).collect() }
    }

    pub fn layers(&self) -> &[Dense] {
        &self.layers
    }

    pub fn outputs(&self) -> usize {
        self.layers[self.layers.len() - 1].bias.columns
    }

    /// This network's part of a flat buffer.
    pub fn range(&self) -> Range<usize> {
        self.layers[0].range().start..self.layers[self.layers.len() - 1].range().end
    }

    pub fn initialise(&self, parameters: &mut [f32], generator: &mut Generator) {
        for layer in &self.layers {
            layer.initialise(parameters, generator);
        }
    }

    /// Room for up to `rows` items.
    pub fn tape(&self, rows: usize) -> Tape {
        let widths = self.layers.iter().map(|layer| layer.weight.rows).chain([self.outputs()]);
        let buffers = || widths.clone().map(|width| aligned_matrix(rows, width)).collect();
        Tape { activations: buffers(), deltas: buffers(), rows }
    }

    /// The output for `input`, on the calling thread, keeping nothing for a backward pass.
    pub fn apply(&self, parameters: &[f32], input: ArrayView2<f32>) -> Array2<f32> {
        let step = |index: usize, input: ArrayView2<f32>| {
            let mut output = aligned_matrix(input.nrows(), self.layers[index].bias.columns);
            self.layers[index].forward(parameters, input, output.view_mut());
            output
        };
        (1..self.layers.len()).fold(step(0, input), |input, index| step(index, input.view()))
    }

    /// From the tape's input to its output.
    pub fn forward(&self, parameters: &[f32], tape: &mut Tape) {
        let used = s![..tape.rows, ..];
        for index in 0..self.layers.len() {
            let (before, after) = tape.activations.split_at_mut(index + 1);
            self.layers[index].forward(
                parameters,
                before[index].slice(used),
                after[0].slice_mut(used),
            );
        }
    }

    /// From the derivative by the tape's output back to the first layer's output.
    pub fn backward(&self, parameters: &[f32], tape: &mut Tape) {
        let used = s![..tape.rows, ..];
        for (index, layer) in self.layers.iter().enumerate().skip(1).rev() {
            let (before, after) = tape.deltas.split_at_mut(index + 1);
            let mut delta = before[index].slice_mut(used);
            layer.backward(parameters, after[0].slice(used), delta.view_mut());
            let activation = tape.activations[index].slice(used);
            vectorised! {
                for (delta, activation) in rows_mut(delta).zip(rows(activation)) {
                    for (delta, &activation) in delta.iter_mut().zip(activation) {
                        // A product, since a choice would become a masked store, which is slow.
                        *delta *= f32::from(activation > 0.0);
                    }
                }
            }
        }
    }

    /// [`backward`](Self::backward), and on to the derivative by the input, which it returns.
    pub fn backward_to_input<'t>(
        &self,
        parameters: &[f32],
        tape: &'t mut Tape,
    ) -> ArrayView2<'t, f32> {
        self.backward(parameters, tape);
        let used = s![..tape.rows, ..];
        let (input, later) = tape.deltas.split_at_mut(1);
        self.layers[0].backward(parameters, later[0].slice(used), input[0].slice_mut(used));
        input[0].slice(used)
    }

    /// Adds the gradient from `tapes` to `gradient`, which is this network's
    /// [`range`](Self::range) of the flat gradient.
    pub fn add_gradient<'a>(
        &self,
        gradient: &mut [f32],
        tapes: impl Iterator<Item = &'a Tape> + Clone + Sync + Send,
    ) {
        for_each_layer(&self.layers, gradient, &|index, gradient| {
            let signals = tapes.clone().map(|tape| {
                let used = s![..tape.rows, ..];
                (tape.activations[index].slice(used), tape.deltas[index + 1].slice(used))
            });
            self.layers[index].add_gradient(gradient, signals);
        });
    }
}

/// Runs `work(index, part)` for all `layers` at once, each on its own part of `buffer`, which
/// starts where the first layer does.
pub fn for_each_layer(
    layers: &[Dense],
    buffer: &mut [f32],
    work: &(dyn Fn(usize, &mut [f32]) + Sync),
) {
    match layers {
        [] => {}
        [only] => work(0, &mut buffer[..only.range().len()]),
        _ => {
            let middle = layers.len() / 2;
            let (first, second) = layers.split_at(middle);
            let (front, back) =
                buffer.split_at_mut(second[0].range().start - first[0].range().start);
            rayon::join(
                || for_each_layer(first, front, work),
                || for_each_layer(second, back, &|index, part| work(middle + index, part)),
            );
        }
    }
}

impl Tape {
    /// Starts a pass with `rows` items, and returns the input to fill.
    pub fn start(&mut self, rows: usize) -> ArrayViewMut2<'_, f32> {
        self.rows = rows;
        self.activations[0].slice_mut(s![..rows, ..])
    }

    pub fn output(&self) -> ArrayView2<'_, f32> {
        self.activations[self.activations.len() - 1].slice(s![..self.rows, ..])
    }

    /// The output, and the loss's derivative by it, to fill before the backward pass.
    pub fn output_and_delta(&mut self) -> (ArrayView2<'_, f32>, ArrayViewMut2<'_, f32>) {
        let (last, used) = (self.deltas.len() - 1, s![..self.rows, ..]);
        (self.activations[last].slice(used), self.deltas[last].slice_mut(used))
    }
}
