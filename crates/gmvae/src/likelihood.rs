//! The cost of a reconstruction, and its derivative.

use fewlabel_nn::vector::{sigmoid_and_softplus, sum};
use fewlabel_nn::vectorised;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Likelihood {
    /// Σ (output - target)² / 2.
    Gaussian,
    /// The binary cross-entropy of sigmoid(output), for targets from 0 to 1.
    Bce,
    /// Σ (sigmoid(output) - target)², for targets from 0 to 1.
    SquaredError,
}

impl Likelihood {
    /// Returns one item's cost, and writes `factor` times its derivative by `output` to `delta`.
    pub fn cost(self, output: &[f32], target: &[f32], factor: f32, delta: &mut [f32]) -> f32 {
        vectorised! {
            match self {
                Self::Gaussian => total(output, target, factor, delta, |output, target| {
                    (0.5 * (output - target) * (output - target), output - target)
                }),
                Self::Bce => total(output, target, factor, delta, #[inline(always)] |output, target| {
                    let (sigmoid, softplus) = sigmoid_and_softplus(output);
                    (softplus - target * output, sigmoid - target)
                }),
                Self::SquaredError => total(output, target, factor, delta, #[inline(always)] |output, target| {
                    let sigmoid = sigmoid_and_softplus(output).0;
                    let error = sigmoid - target;
                    (error * error, 2.0 * error * sigmoid * (1.0 - sigmoid))
                }),
            }
        }
    }

    /// The expected target, given the decoder's output.
    pub fn mean(self, output: f32) -> f32 {
        match self {
            Self::Gaussian => output,
            Self::Bce | Self::SquaredError => sigmoid_and_softplus(output).0,
        }
    }
}

#[inline(always)]
fn total(
    output: &[f32],
    target: &[f32],
    factor: f32,
    delta: &mut [f32],
    cost_and_slope: impl Fn(f32, f32) -> (f32, f32),
) -> f32 {
    const RUN: usize = 256;
    let mut costs = [0.0; RUN];
    let mut total = 0.0;
    for ((output, target), delta) in
        output.chunks(RUN).zip(target.chunks(RUN)).zip(delta.chunks_mut(RUN))
    {
        for ((&output, &target), (delta, cost)) in
            output.iter().zip(target).zip(delta.iter_mut().zip(&mut costs))
        {
            let slope;
            (*cost, slope) = cost_and_slope(output, target);
            *delta = factor * slope;
        }
        total += sum(&costs[..output.len()]);
    }
    total
}
