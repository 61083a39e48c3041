//! One network trained on known answers: a classifier or a regressor.

use ndarray::{Array1, Array2, ArrayView2};
use rayon::prelude::*;

use crate::random::Generator;
use crate::vector::{add_scaled, gather, rows, rows_mut, scale};
use crate::{Adam, Layout, Network, SHARD_ROWS, Tape, map_blocks, vectorised};

pub struct Learner {
    network: Network,
    parameters: Array1<f32>,
    gradient: Array1<f32>,
    adam: Adam,
    tapes: Vec<Tape>,
}

impl Learner {
    pub fn new(inputs: usize, hidden: &[usize], outputs: usize, generator: &mut Generator) -> Self {
        let mut layout = Layout::default();
        let network = Network::new(&mut layout, "layer", inputs, hidden, outputs);
        let mut parameters = layout.zeros();
        network.initialise(parameters.as_slice_mut().expect("a flat buffer"), generator);
        Self {
            network,
            parameters,
            gradient: layout.zeros(),
            adam: Adam::new(&layout),
            tapes: Vec::new(),
        }
    }

    /// One Adam step on the rows `batch` of `items`; returns their mean loss.
    ///
    /// `loss(row, output, delta)` returns one item's loss and writes its derivative by `output`.
    /// The weights also pay `penalty / 2` times their squared length, for each batch.
    pub fn step(
        &mut self,
        items: ArrayView2<f32>,
        batch: &[u32],
        rate: f32,
        penalty: f32,
        loss: impl Fn(usize, &[f32], &mut [f32]) -> f32 + Sync,
    ) -> f32 {
        let (network, shards) = (&self.network, batch.len().div_ceil(SHARD_ROWS));
        self.tapes.resize_with(shards.max(self.tapes.len()), || network.tape(SHARD_ROWS));
        let parameters = self.parameters.as_slice_mut().expect("a flat buffer");
        let gradient = self.gradient.as_slice_mut().expect("a flat buffer");
        let share = 1.0 / batch.len() as f32;
        let pass = |(tape, chosen): (&mut Tape, &[u32])| {
            gather(tape.start(chosen.len()), items, chosen);
            network.forward(parameters, tape);
            let (output, delta) = tape.output_and_delta();
            let mut total = 0.0;
            for ((output, delta), &row) in rows(output).zip(rows_mut(delta)).zip(chosen) {
                total += loss(row as usize, output, delta);
                scale(delta, share);
            }
            network.backward(parameters, tape);
            total
        };
        let losses: Vec<f32> =
            self.tapes.par_iter_mut().zip(batch.par_chunks(SHARD_ROWS)).map(pass).collect();
        network.add_gradient(gradient, self.tapes[..shards].iter());
        for weight in network.layers().iter().map(|layer| layer.weight.range()) {
            vectorised!(add_scaled(
                &mut gradient[weight.clone()],
                penalty * share,
                &parameters[weight]
            ));
        }
        self.adam.step(parameters, gradient, rate);
        losses.iter().sum::<f32>() * share
    }

    /// The network's output for every row of `items`.
    pub fn outputs(&self, items: ArrayView2<f32>) -> Array2<f32> {
        let parameters = self.parameters.as_slice().expect("a flat buffer");
        map_blocks(items, self.network.outputs(), |block, mut out| {
            out.assign(&self.network.apply(parameters, block));
        })
    }
}
