//! A layer's weights as small integers, in the form that the processor multiplies fastest.

use fewlabel_nn::vector::{max, min, rows, rows_mut};
use fewlabel_nn::vectorised;
use ndarray::{Array2, ArrayView2};
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_tensor::Matrix;

use crate::pointwise::ROUND;
#[cfg(target_arch = "x86_64")]
use crate::short_sums::{self, ShortSums};
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
use crate::tiles::Tiles;

/// Inputs are padded to a multiple of this, with weights of 0.
pub(crate) const PADDING: usize = 16;

thread_local!(static GEMM: GemmExecutor<u8, i8, i32> = GemmExecutor::new());

/// The weights of an output are `scale · integer`.
pub(crate) struct Integers {
    packed: Packed,
    pub scales: Vec<f32>,
    /// Of each output's weights.
    pub sums: Vec<f32>,
}

enum Packed {
    General(PackedBMatrix<i8>),
    #[cfg(target_arch = "x86_64")]
    Short(ShortSums),
    #[cfg(all(target_arch = "x86_64", target_os = "linux"))]
    Tiles(Tiles),
}

impl Integers {
    /// `weights` is (outputs, inputs).
    pub fn new(weights: ArrayView2<f32>) -> Self {
        // Without VNNI, products are added in 16 bits, which full weights would overflow.
        let may_saturate = GEMM.with(GemmExecutor::may_saturate);
        #[cfg(target_arch = "x86_64")]
        if may_saturate && ShortSums::suits(weights.nrows()) {
            return Self::round(
                weights,
                |row| vectorised!(short_sums::scale_for(row)),
                |integers| Packed::Short(ShortSums::new(integers.view())),
            );
        }
        let largest = if may_saturate { 63.0 } else { 127.0 };
        let pack = |integers: Array2<i8>| {
            #[cfg(all(target_arch = "x86_64", target_os = "linux"))]
            if let Some(tiles) = Tiles::new(integers.view()) {
                return Packed::Tiles(tiles);
            }
            let matrix = Matrix::from_data(
                integers.dim().into(),
                integers.as_slice().expect("a new matrix"),
            );
            Packed::General(GEMM.with(|gemm| gemm.prepack_b(matrix.transposed())))
        };
        Self::round(weights, |row| vectorised!(max(row).max(-min(row))).max(1e-20) / largest, pack)
    }

    fn round(
        weights: ArrayView2<f32>,
        scale_for: impl Fn(&[f32]) -> f32,
        pack: impl Fn(Array2<i8>) -> Packed,
    ) -> Self {
        let mut integers =
            Array2::zeros((weights.nrows(), weights.ncols().next_multiple_of(PADDING)));
        let (scales, mut sums) = (Vec::from_iter(rows(weights).map(scale_for)), Vec::new());
        vectorised! {
            for ((weights, integers), scale) in rows(weights).zip(rows_mut(integers.view_mut())).zip(&scales) {
                for (integer, weight) in integers.iter_mut().zip(weights) {
                    *integer = weight.mul_add(scale.recip(), ROUND).to_bits() as i8;
                }
                sums.push(scale * integers.iter().map(|&integer| i32::from(integer)).sum::<i32>() as f32);
            }
        }
        Self { packed: pack(integers), scales, sums }
    }

    /// `out` (tokens, outputs) = `bytes` (tokens, padded inputs) · integersᵀ
    pub fn multiply(&self, bytes: &[u8], out: &mut [i32]) {
        match &self.packed {
            Packed::General(integers) => {
                let tokens = out.len() / self.scales.len();
                let left =
                    GemmInputA::Unpacked(Matrix::from_data([tokens, bytes.len() / tokens], bytes));
                let product = |gemm: &GemmExecutor<_, _, _>| {
                    gemm.gemm(out, left, GemmInputB::Packed(integers), GemmOptions::default())
                };
                GEMM.with(product).expect("sizes that were checked on loading");
            }
            #[cfg(target_arch = "x86_64")]
            Packed::Short(integers) => integers.multiply(bytes, out),
            #[cfg(all(target_arch = "x86_64", target_os = "linux"))]
            Packed::Tiles(integers) => integers.multiply(bytes, out),
        }
    }
}

#[test]
fn every_form_gives_the_product_at_odd_sizes() {
    use fewlabel_nn::random::{fill_normal, stream};
    // Short sums take only multiples of 8 outputs, and tiles of 32 outputs and 64 inputs.
    for (tokens, inputs, outputs) in [(3, 21, 8), (3, 21, 7), (70, 125, 64)] {
        let mut weights = Array2::zeros((outputs, inputs));
        fill_normal(weights.as_slice_mut().unwrap(), &mut stream(&[0]));
        let byte = |(token, input): (usize, usize)| (token * 90 + input * 37) as u8;
        let bytes = Array2::from_shape_fn((tokens, inputs.next_multiple_of(PADDING)), byte);
        let (integers, mut out) = (Integers::new(weights.view()), vec![0; tokens * outputs]);
        integers.multiply(bytes.as_slice().unwrap(), &mut out);
        let plain = bytes.slice(ndarray::s![.., ..inputs]).mapv(f32::from).dot(&weights.t());
        assert!(plain.indexed_iter().zip(out).all(|(((_, output), plain), found)| {
            (plain - integers.scales[output] * found as f32).abs() < 12.0 * (inputs as f32).sqrt()
        }));
    }
}
