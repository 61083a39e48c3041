//! Products of bytes on AVX2 without VNNI.
//!
//! There, half of a general kernel's multiplications only widen its sums to 32 bits. Here eight
//! products are added in 16 bits first. That is exact, since the weights are scaled to allow it.

use fewlabel_nn::vector::rows;
use ndarray::ArrayView2;
use pulp::cast;
use pulp::x86::V3;

/// The inputs that are taken at once. Their even pairs share a short sum, and so do their odd ones.
const DEPTH: usize = crate::integers::PADDING;
/// Of the weights of one sign in a short sum: 255 times this fits 16 bits.
const LARGEST_LOAD: f32 = 128.0;
const LANES: usize = 8;
/// Tokens that share each load of weights.
const TOKENS: usize = 8;

pub(crate) struct ShortSums {
    simd: V3,
    /// (outputs / LANES, inputs / DEPTH), each with 4 vectors of 4 inputs for every lane.
    weights: Vec<Step>,
    outputs: usize,
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Step([[[i8; 4]; LANES]; 4]);

/// The largest total of one sign in any short sum of `weights`.
#[inline(always)]
fn load(weights: &[f32], round: impl Fn(f32) -> f32) -> f32 {
    let mut largest = [0.0_f32; 4];
    for step in weights.chunks(DEPTH) {
        let mut totals = [0.0_f32; 4];
        step.iter().enumerate().for_each(|(input, &weight)| {
            totals[(input & 2) + usize::from(weight < 0.0)] += round(weight.abs())
        });
        largest = std::array::from_fn(|place| largest[place].max(totals[place]));
    }
    largest.into_iter().fold(0.0, f32::max)
}

/// The finest step for one output's `weights` at which no short sum can overflow.
#[inline(always)]
pub(crate) fn scale_for(weights: &[f32]) -> f32 {
    let mut scale = load(weights, |weight| weight).max(1e-20) / (LARGEST_LOAD - 1.0);
    // A little over a half, since the integers are rounded in another way.
    while load(weights, |weight| (weight / scale + 0.501).floor()) > LARGEST_LOAD {
        scale *= 1.01;
    }
    scale
}

impl ShortSums {
    pub fn suits(outputs: usize) -> bool {
        V3::is_available() && outputs.is_multiple_of(LANES)
    }

    /// `integers` is (outputs, a multiple of [`DEPTH`]), at the steps of [`scale_for`].
    pub fn new(integers: ArrayView2<i8>) -> Self {
        let (all, mut weights) =
            (Vec::from_iter(rows(integers).map(|row| row.as_chunks::<4>().0)), Vec::new());
        for lanes in all.chunks(LANES) {
            let step = |first: usize| {
                Step(std::array::from_fn(|quad| {
                    std::array::from_fn(|lane| lanes[lane][first + quad])
                }))
            };
            weights.extend((0..lanes[0].len()).step_by(4).map(step));
        }
        Self { simd: V3::try_new().expect("a processor that suits"), weights, outputs: all.len() }
    }

    /// `out` (tokens, outputs) = `bytes` (tokens, inputs) · weightsᵀ
    pub fn multiply(&self, bytes: &[u8], out: &mut [i32]) {
        let (steps, bytes) = (self.weights.len() * LANES / self.outputs, bytes.as_chunks().0);
        let mut outs = out.chunks_exact_mut(TOKENS * self.outputs);
        let groups = bytes.chunks_exact(TOKENS * steps);
        let rest = groups.remainder();
        groups.zip(&mut outs).for_each(|(bytes, out)| self.multiply_tokens::<TOKENS>(bytes, out));
        let (rest, out) =
            (rest.chunks(4 * steps), outs.into_remainder().chunks_mut(4 * self.outputs));
        rest.zip(out).for_each(|(bytes, out)| match bytes.len() / steps {
            1 => self.multiply_tokens::<1>(bytes, out),
            2 => self.multiply_tokens::<2>(bytes, out),
            3 => self.multiply_tokens::<3>(bytes, out),
            _ => self.multiply_tokens::<4>(bytes, out),
        });
    }

    fn multiply_tokens<const COUNT: usize>(&self, bytes: &[[u8; DEPTH]], out: &mut [i32]) {
        let (V3 { avx, avx2, .. }, steps) = (self.simd, bytes.len() / COUNT);
        // Step by step, so that the loop needs one pointer for all tokens.
        let inputs = Vec::from_iter((0..steps).map(|step| -> [[i32; 4]; COUNT] {
            std::array::from_fn(|token| cast(bytes[token * steps + step]))
        }));
        self.simd.vectorize(
            #[inline(always)]
            || {
                let ones = avx._mm256_set1_epi16(1);
                for (panel, weights) in self.weights.chunks_exact(steps).enumerate() {
                    let mut sums = [avx._mm256_setzero_si256(); COUNT];
                    for (Step(weights), inputs) in weights.iter().zip(&inputs) {
                        for token in 0..COUNT {
                            let mut short = avx._mm256_setzero_si256();
                            for quad in 0..4 {
                                let pairs = avx2._mm256_maddubs_epi16(
                                    avx._mm256_set1_epi32(inputs[token][quad]),
                                    cast(weights[quad]),
                                );
                                short = avx2._mm256_add_epi16(short, pairs);
                            }
                            sums[token] = avx2
                                ._mm256_add_epi32(sums[token], avx2._mm256_madd_epi16(short, ones));
                        }
                    }
                    for token in 0..COUNT {
                        out[token * self.outputs + panel * LANES..][..LANES]
                            .copy_from_slice(&cast::<_, [i32; LANES]>(sums[token]));
                    }
                }
            },
        );
    }
}

#[test]
fn it_is_exact_even_for_the_worst_bytes() {
    use fewlabel_nn::random::{fill_normal, stream};
    use ndarray::Array2;
    if !ShortSums::suits(16) {
        return;
    }
    let mut weights = Array2::zeros((16, 3 * DEPTH));
    fill_normal(weights.as_slice_mut().unwrap(), &mut stream(&[0]));
    let scales = Vec::from_iter(rows(weights.view()).map(scale_for));
    let integers = Array2::from_shape_fn(weights.dim(), |place| {
        (weights[place] / scales[place.0]).round() as i8
    });
    for count in 1..=32 {
        // Each token drives one output as far as it can go, up or down.
        let bytes = Array2::from_shape_fn((count, 3 * DEPTH), |(token, input)| {
            255 * u8::from((integers[[token / 2, input]] > 0) == (token % 2 == 0))
        });
        let mut out = vec![0; count * 16];
        ShortSums::new(integers.view()).multiply(bytes.as_slice().unwrap(), &mut out);
        assert!(bytes.mapv(i32::from).dot(&integers.t().mapv(i32::from)).iter().eq(&out));
    }
}
