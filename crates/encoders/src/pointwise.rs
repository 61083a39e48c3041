//! What is done to each token on its own. Call these inside `vectorised!`.

use anyhow::Result;
use fewlabel_nn::vector::{sum, sum_by};

use crate::weights::Weights;

/// Adding it rounds a small number, and leaves it in the low bits. A cast would not be vectorised.
pub(crate) const ROUND: f32 = 12_582_912.0;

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

/// x · Φ(x) to 2e-4, far under a step of 8 bits. The normal distribution Φ is a minimax polynomial
/// that reaches 0 and 1 at ∓4.
#[inline(always)]
pub(crate) fn gelu(x: f32) -> f32 {
    const ODD_TERMS: [f32; 8] = [
        -0.469_637_04,
        3.388_351_2,
        -9.685_073,
        15.043_882,
        -14.462_647,
        9.256_453_5,
        -4.164_075,
        1.592_745_2,
    ];
    let part = (0.25 * x).clamp(-1.0, 1.0);
    x * polynomial(ODD_TERMS, part * part).mul_add(part, 0.5)
}

/// eˣ for x up to 0, to 4e-6 of itself, and with no subnormal results.
#[inline(always)]
pub(crate) fn quick_exp(x: f32) -> f32 {
    let power = if x > -60.0 { x } else { -60.0 } * std::f32::consts::LOG2_E;
    let whole = power + ROUND;
    let rest = polynomial(
        [0.009_570_782, 0.055_918_37, 0.240_247_16, 0.693_121_8, 0.999_999_3],
        power - (whole - ROUND),
    );
    f32::from_bits(rest.to_bits().wrapping_add(whole.to_bits() << 23))
}

/// The highest power comes first.
#[inline(always)]
fn polynomial<const TERMS: usize>(coefficients: [f32; TERMS], x: f32) -> f32 {
    coefficients[1..].iter().fold(coefficients[0], |sum, &coefficient| sum.mul_add(x, coefficient))
}

#[test]
fn gelu_follows_the_normal_distribution() {
    for (x, normal) in [
        (-3.0, 0.001_349_898),
        (-0.5, 0.308_537_54),
        (0.0, 0.5),
        (-40.0, 0.0),
        (1.0, 0.841_344_7),
        (40.0, 1.0),
    ] {
        assert!((gelu(x) - x * normal).abs() < 2e-4, "{x}");
    }
}
