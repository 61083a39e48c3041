//! Dense layers, in 8 bits or in 32.
//!
//! In 8 bits, a token is `low + step · byte`, and the weights of an output are `scale · integer`.
//! Then y = scale · (step · Σ byte · integer + low · Σ integer) + bias. The sums are exact.

use anyhow::Result;
use fewlabel_nn::multiply;
use fewlabel_nn::vector::{max, min};
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, concatenate};

use crate::integers::{Integers, PADDING};
use crate::pointwise::ROUND;
use crate::weights::Weights;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Precision {
    #[default]
    EightBits,
    /// The plain form, against which the other is tested.
    Full,
}

/// A dense layer as it is stored.
pub(crate) struct Dense {
    /// (outputs, inputs)
    pub weights: Array2<f32>,
    pub bias: Vec<f32>,
}

pub(crate) struct Linear {
    weights: Form,
    bias: Vec<f32>,
}

enum Form {
    Full(Array2<f32>),
    EightBits(Integers),
}

/// The input of a layer: tokens of one width, in its precision.
pub(crate) struct Tokens {
    precision: Precision,
    width: usize,
    numbers: Vec<f32>,
    bytes: Vec<u8>,
    /// Each token's `low` and `step`.
    ranges: Vec<[f32; 2]>,
}

impl Dense {
    pub fn read(weights: &Weights, name: &str, inputs: usize) -> Result<Self> {
        let matrix = weights.rows(&format!("{name}.weight"), inputs)?;
        Ok(Self { bias: weights.vector(&format!("{name}.bias"), matrix.nrows())?, weights: matrix })
    }

    /// One layer with the outputs of all.
    pub fn stacked(parts: &[Self]) -> Result<Self> {
        let weights =
            concatenate(Axis(0), &Vec::from_iter(parts.iter().map(|part| part.weights.view())))?;
        Ok(Self {
            weights,
            bias: parts.iter().flat_map(|part| part.bias.iter().copied()).collect(),
        })
    }

    /// With each output multiplied by its factor.
    pub fn scaled(mut self, factors: &[f32]) -> Self {
        for ((mut weights, bias), &factor) in
            self.weights.outer_iter_mut().zip(&mut self.bias).zip(factors)
        {
            weights *= factor;
            *bias *= factor;
        }
        self
    }

    pub fn prepare(self, precision: Precision) -> Linear {
        let weights = match precision {
            Precision::Full => Form::Full(self.weights),
            Precision::EightBits => Form::EightBits(Integers::new(self.weights.view())),
        };
        Linear { weights, bias: self.bias }
    }
}

impl Tokens {
    pub fn new(precision: Precision) -> Self {
        Self { precision, width: 0, numbers: Vec::new(), bytes: Vec::new(), ranges: Vec::new() }
    }

    /// Makes room for `count` tokens of `width` numbers.
    pub fn reset(&mut self, count: usize, width: usize) {
        self.width = width;
        self.ranges.resize(count, [0.0; 2]);
        match self.precision {
            Precision::Full => grow(&mut self.numbers, count * width),
            Precision::EightBits => grow(&mut self.bytes, count * width.next_multiple_of(PADDING)),
        }
    }

    #[inline(always)]
    pub fn set(&mut self, place: usize, token: &[f32]) {
        if self.precision == Precision::Full {
            return self.numbers[place * self.width..][..self.width].copy_from_slice(token);
        }
        let (low, high) = (min(token), max(token));
        let step = (high - low).max(1e-20) / 255.0;
        self.ranges[place] = [low, step];
        for (byte, value) in self.bytes[place * self.width.next_multiple_of(PADDING)..]
            [..self.width]
            .iter_mut()
            .zip(token)
        {
            *byte = (value - low).mul_add(step.recip(), ROUND).to_bits() as u8;
        }
    }
}

pub(crate) fn grow<T: Clone + Default>(buffer: &mut Vec<T>, length: usize) {
    buffer.resize(buffer.len().max(length), T::default());
}

impl Linear {
    pub fn outputs(&self) -> usize {
        self.bias.len()
    }

    /// Leaves the outputs of all `tokens` at the start of `buffer`. `then` gets each token's place
    /// and its outputs while those are in the cache.
    #[inline(always)]
    pub fn apply(
        &self,
        tokens: &Tokens,
        buffer: &mut Vec<f32>,
        mut then: impl FnMut(usize, &mut [f32]),
    ) {
        let out = self.multiply(tokens, buffer);
        for (place, (out, &[low, step])) in
            out.chunks_exact_mut(self.outputs()).zip(&tokens.ranges).enumerate()
        {
            match &self.weights {
                Form::Full(_) => {
                    out.iter_mut().zip(&self.bias).for_each(|(out, bias)| *out += bias)
                }
                Form::EightBits(Integers { scales, sums, .. }) => {
                    for (((out, scale), sum), &bias) in
                        out.iter_mut().zip(scales).zip(sums).zip(&self.bias)
                    {
                        *out = (out.to_bits() as i32 as f32)
                            .mul_add(scale * step, sum.mul_add(low, bias));
                    }
                }
            }
            then(place, out);
        }
    }

    /// In 8 bits, the result holds the bits of integers.
    fn multiply<'a>(&self, tokens: &Tokens, buffer: &'a mut Vec<f32>) -> &'a mut [f32] {
        let shape @ (count, inputs) = (tokens.ranges.len(), tokens.width);
        grow(buffer, count * self.outputs());
        let out = &mut buffer[..count * self.outputs()];
        match &self.weights {
            Form::Full(weights) => {
                let left =
                    ArrayView2::from_shape(shape, &tokens.numbers).expect("room for the tokens");
                let out = ArrayViewMut2::from_shape((count, self.outputs()), &mut *out)
                    .expect("room for the outputs");
                multiply(out, left, weights.t());
            }
            Form::EightBits(integers) => integers.multiply(
                &tokens.bytes[..count * inputs.next_multiple_of(PADDING)],
                bytemuck::cast_slice_mut(out),
            ),
        }
        out
    }
}
