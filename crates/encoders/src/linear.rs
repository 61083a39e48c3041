//! Dense layers, in 8 bits or in 32.
//!
//! In 8 bits, a token is `low + step · byte`, and the weights of an output are `scale · integer`.
//! Then y = scale · (step · Σ byte · integer + low · Σ integer) + bias. The sums are exact.

use anyhow::Result;
use fewlabel_nn::vector::{max, min, rows};
use fewlabel_nn::{multiply, vectorised};
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, concatenate};
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_tensor::Matrix;

use crate::weights::Weights;

thread_local!(static GEMM: GemmExecutor<u8, i8, i32> = GemmExecutor::new());
/// Adding it rounds a small number, and leaves it in the low bits. A cast would not be vectorised.
const ROUND: f32 = 12_582_912.0;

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
    EightBits { integers: PackedBMatrix<i8>, scales: Vec<f32>, scaled_sums: Vec<f32> },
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
        let (outputs, inputs) = self.weights.dim();
        if precision == Precision::Full {
            return Linear { weights: Form::Full(self.weights), bias: self.bias };
        }
        // Without VNNI, pairs of products are added in 16 bits, which full weights would overflow.
        let largest = if GEMM.with(GemmExecutor::may_saturate) { 63.0 } else { 127.0 };
        let (mut integers, mut scales, mut scaled_sums) =
            (vec![0_i8; outputs * inputs], Vec::new(), Vec::new());
        vectorised! {
            for (weights, integers) in rows(self.weights.view()).zip(integers.chunks_mut(inputs)) {
                let scale = max(weights).max(-min(weights)).max(1e-20) / largest;
                for (integer, weight) in integers.iter_mut().zip(weights) {
                    *integer = weight.mul_add(scale.recip(), ROUND).to_bits() as i8;
                }
                scales.push(scale);
                scaled_sums.push(scale * integers.iter().map(|&integer| i32::from(integer)).sum::<i32>() as f32);
            }
        }
        let integers = GEMM.with(|gemm| {
            gemm.prepack_b(Matrix::from_data([outputs, inputs], &integers[..]).transposed())
        });
        Linear { weights: Form::EightBits { integers, scales, scaled_sums }, bias: self.bias }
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
            Precision::EightBits => grow(&mut self.bytes, count * width),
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
        for (byte, value) in self.bytes[place * self.width..][..self.width].iter_mut().zip(token) {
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
                Form::EightBits { scales, scaled_sums, .. } => {
                    for (((out, scale), sum), &bias) in
                        out.iter_mut().zip(scales).zip(scaled_sums).zip(&self.bias)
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
            Form::EightBits { integers, .. } => {
                let left = GemmInputA::Unpacked(Matrix::from_data(
                    [count, inputs],
                    &tokens.bytes[..count * inputs],
                ));
                GEMM.with(|gemm| {
                    gemm.gemm(
                        bytemuck::cast_slice_mut(out),
                        left,
                        GemmInputB::Packed(integers),
                        GemmOptions::default(),
                    )
                })
                .expect("sizes that were checked on loading");
            }
        }
        out
    }
}
