//! What is done to each token on its own. Call these inside `vectorised!`.

use anyhow::Result;
use fewlabel_nn::vector::{exp, sum, sum_by};

use crate::weights::Weights;

pub(crate) struct Norm {
    gain: Vec<f32>,
    bias: Vec<f32>,
    epsilon: f32,
}

impl Norm {
    pub fn read(weights: &Weights, name: &str, width: usize, epsilon: f32) -> Result<Self> {
        let part = |part| weights.vector(&format!("{name}.{part}"), width);
        Ok(Self { gain: part("weight")?, bias: part("bias")?, epsilon })
    }

    /// (x - mean) / √(variance + ε) · gain + bias
    #[inline(always)]
    pub fn apply(&self, token: &mut [f32]) {
        let mean = sum(token) / token.len() as f32;
        let variance =
            sum_by(token, token, |value, _| (value - mean) * (value - mean)) / token.len() as f32;
        let factor = (variance + self.epsilon).sqrt().recip();
        for ((value, gain), &bias) in token.iter_mut().zip(&self.gain).zip(&self.bias) {
            *value = ((*value - mean) * factor).mul_add(*gain, bias);
        }
    }
}

/// x · Φ(x), with the normal distribution Φ to 1e-7 (Abramowitz and Stegun, 26.2.17).
#[inline(always)]
pub(crate) fn gelu(x: f32) -> f32 {
    const DENSITY_AT_0: f32 = 0.398_942_3;
    let t = x.abs().mul_add(0.231_641_9, 1.0).recip();
    let mut series = 1.330_274_4 * DENSITY_AT_0;
    for coefficient in [-1.821_256, 1.781_477_9, -0.356_563_78, 0.319_381_53] {
        series = f32::mul_add(series, t, coefficient * DENSITY_AT_0);
    }
    let tail = exp(-0.5 * x * x) * series * t;
    x.abs().mul_add(-tail, x.max(0.0))
}

#[test]
fn gelu_follows_the_normal_distribution() {
    for (x, normal) in
        [(-3.0, 0.001_349_898), (-0.5, 0.308_537_54), (0.0, 0.5), (1.0, 0.841_344_7), (40.0, 1.0)]
    {
        assert!((gelu(x) - x * normal).abs() < 1e-6, "{x}");
    }
}
