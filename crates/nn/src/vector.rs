//! Arithmetic on slices, written so that the compiler turns it into vector instructions.
//!
//! The `#[inline(always)]` functions take on the instructions of their caller: call them inside
//! [`vectorised!`](crate::vectorised).

use ndarray::{ArrayView2, ArrayViewMut2};

/// Independent running totals: one AVX-512 register, or two of AVX2.
const LANES: usize = 16;

/// Compiles its body for AVX-512, AVX2 and the base instruction set, and runs the best one that
/// the processor has.
#[macro_export]
macro_rules! vectorised {
    ($($body:tt)*) => {
        $crate::vector::dispatch(#[inline(always)] || { $($body)* })
    };
}

#[doc(hidden)]
#[inline(always)]
pub fn dispatch<R>(body: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(body)
}

/// The vector instructions that [`vectorised!`](crate::vectorised) runs on this processor.
pub fn instruction_set() -> &'static str {
    match pulp::Arch::new() {
        #[cfg(target_arch = "x86_64")]
        pulp::Arch::V4(_) => "AVX-512",
        #[cfg(target_arch = "x86_64")]
        pulp::Arch::V3(_) => "AVX2",
        #[cfg(target_arch = "aarch64")]
        pulp::Arch::Neon(_) => "Neon",
        _ => "base instructions",
    }
}

/// The rows of a matrix whose rows are contiguous.
#[inline(always)]
pub fn rows<'a, T>(matrix: ArrayView2<'a, T>) -> impl Iterator<Item = &'a [T]> {
    (0..matrix.nrows()).map(move |index| row(matrix, index))
}

/// The rows of a matrix whose rows are contiguous.
#[inline(always)]
pub fn rows_mut<'a, T>(matrix: ArrayViewMut2<'a, T>) -> impl Iterator<Item = &'a mut [T]> {
    let mut rest = Some(matrix);
    std::iter::from_fn(move || {
        let (first, others) =
            rest.take().filter(|rest| rest.nrows() > 0)?.split_at(ndarray::Axis(0), 1);
        rest = Some(others);
        Some(row_mut(first, 0))
    })
}

/// One row of a matrix whose rows are contiguous.
#[inline(always)]
pub fn row<'a, T>(matrix: ArrayView2<'a, T>, index: usize) -> &'a [T] {
    let row = matrix.index_axis_move(ndarray::Axis(0), index);
    row.to_slice().expect("contiguous rows")
}

/// One row of a matrix whose rows are contiguous.
#[inline(always)]
pub fn row_mut<'a, T>(matrix: ArrayViewMut2<'a, T>, index: usize) -> &'a mut [T] {
    let row = matrix.index_axis_move(ndarray::Axis(0), index);
    row.into_slice().expect("contiguous rows")
}

/// Starts to load `values` into the cache, without waiting for them.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub fn prefetch(values: &[f32]) {
    #[cfg(target_arch = "x86_64")]
    #[allow(unsafe_code)]
    for line in values.chunks(LANES) {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        // SAFETY: every x86-64 processor has the instruction, and it changes no memory.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(line.as_ptr().cast()) }
    }
}

/// Copies the chosen rows of `source` into `out`.
pub fn gather(out: ArrayViewMut2<f32>, source: ArrayView2<f32>, chosen: &[u32]) {
    chosen.iter().take(out.nrows()).for_each(|&index| prefetch(row(source, index as usize)));
    for (out, &index) in rows_mut(out).zip(chosen) {
        out.copy_from_slice(row(source, index as usize));
    }
}

/// eˣ to a few units in the last place. Below e⁻⁶⁰ it is 0, which keeps products of results out
/// of the slow subnormal range.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    // Adding 1.5 · 2²³ rounds to a whole number and leaves it in the low bits.
    const ROUND: f32 = 12_582_912.0;
    const LN_2_HIGH: f32 = 355.0 / 512.0;
    const LN_2_LOW: f32 = (std::f64::consts::LN_2 - LN_2_HIGH as f64) as f32;
    let rounded = x.mul_add(std::f32::consts::LOG2_E, ROUND);
    let exponent = rounded - ROUND;
    let rest = exponent.mul_add(-LN_2_LOW, exponent.mul_add(-LN_2_HIGH, x));
    let mut series = 1.0_f32 / 720.0;
    for coefficient in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = series.mul_add(rest, coefficient);
    }
    let value = series * f32::from_bits(rounded.to_bits().wrapping_add(127) << 23);
    let value = if x > 88.0 { f32::INFINITY } else { value };
    if x < -60.0 { 0.0 } else { value }
}

/// ln `x` to about 1e-6, for a normal `x` above 0.
#[inline(always)]
pub fn ln(x: f32) -> f32 {
    // x = 2ᵉ m, with m between √½ and √2, where ln m = 2 atanh((m - 1) / (m + 1)) has a quick series.
    let exponent = (x.to_bits() as i32 - std::f32::consts::FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let mantissa = f32::from_bits((x.to_bits() as i32 - (exponent << 23)) as u32);
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let square = ratio * ratio;
    let series = square.mul_add(square.mul_add(square.mul_add(1.0 / 7.0, 0.2), 1.0 / 3.0), 1.0);
    (exponent as f32).mul_add(std::f32::consts::LN_2, 2.0 * ratio * series)
}

/// The sigmoid of `x`, and its softplus ln(1 + eˣ).
#[inline(always)]
pub fn sigmoid_and_softplus(x: f32) -> (f32, f32) {
    let small = exp(-x.abs());
    // ln(1 + u) = 2 atanh(u / (2 + u)), and the series of atanh is quick up to 1/3.
    let ratio = small / (2.0 + small);
    let square = if ratio < 1e-10 { 0.0 } else { ratio * ratio };
    let mut series = 1.0_f32 / 13.0;
    for coefficient in [1.0 / 11.0, 1.0 / 9.0, 1.0 / 7.0, 0.2, 1.0 / 3.0, 1.0] {
        series = series.mul_add(square, coefficient);
    }
    let (numerator, ramp) = if x > 0.0 { (1.0, x) } else { (small, 0.0) };
    (numerator / (1.0 + small), ramp + 2.0 * ratio * series)
}

#[inline(always)]
fn reduce(
    left: &[f32],
    right: &[f32],
    start: f32,
    step: impl Fn(f32, f32, f32) -> f32,
    merge: impl Fn(f32, f32) -> f32,
) -> f32 {
    let (left_chunks, left_rest) = left.as_chunks::<LANES>();
    let (right_chunks, right_rest) = right[..left.len()].as_chunks::<LANES>();
    let mut lanes = [start; LANES];
    for (left, right) in left_chunks.iter().zip(right_chunks) {
        for lane in 0..LANES {
            lanes[lane] = step(lanes[lane], left[lane], right[lane]);
        }
    }
    // Hides the merging below from the compiler, which would otherwise narrow the loop above.
    let mut lanes = std::hint::black_box(lanes);
    for half in [8, 4, 2, 1] {
        for lane in 0..half {
            lanes[lane] = merge(lanes[lane], lanes[lane + half]);
        }
    }
    let rest = left_rest.iter().zip(right_rest);
    rest.fold(lanes[0], |total, (&a, &b)| step(total, a, b))
}

/// Σ term(leftᵢ, rightᵢ).
#[inline(always)]
pub fn sum_by(left: &[f32], right: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    reduce(left, right, 0.0, |sum, a, b| sum + term(a, b), |a, b| a + b)
}

#[inline(always)]
pub fn sum(values: &[f32]) -> f32 {
    sum_by(values, values, |value, _| value)
}

#[inline(always)]
pub fn dot(left: &[f32], right: &[f32]) -> f32 {
    sum_by(left, right, |a, b| a * b)
}

#[inline(always)]
pub fn squared_distance(left: &[f32], right: &[f32]) -> f32 {
    sum_by(left, right, |a, b| (a - b) * (a - b))
}

#[inline(always)]
pub fn max(values: &[f32]) -> f32 {
    let larger = |a: f32, b: f32| if b > a { b } else { a };
    let step = |largest, value, _| larger(largest, value);
    reduce(values, values, f32::NEG_INFINITY, step, larger)
}

#[inline(always)]
pub fn min(values: &[f32]) -> f32 {
    let smaller = |a: f32, b: f32| if b < a { b } else { a };
    reduce(values, values, f32::INFINITY, |smallest, value, _| smaller(smallest, value), smaller)
}

/// The place of the largest value; the first of equals.
#[inline(always)]
pub fn argmax(values: &[f32]) -> usize {
    let largest = max(values);
    let has_it =
        |run: &[f32; LANES]| run.iter().fold(false, |found, &value| found | (value == largest));
    let start = LANES * values.as_chunks().0.iter().take_while(|run| !has_it(run)).count();
    let place = values[start..].iter().position(|&value| value == largest);
    place.map_or(values.len().saturating_sub(1), |place| start + place)
}

/// The place of each row's largest value, on all threads.
pub fn argmax_rows(matrix: ArrayView2<f32>) -> Vec<u32> {
    use rayon::prelude::*;
    (0..matrix.nrows())
        .into_par_iter()
        .with_min_len(1024)
        .map(|index| vectorised!(argmax(row(matrix, index)) as u32))
        .collect()
}

#[inline(always)]
pub fn scale(values: &mut [f32], factor: f32) {
    for value in values {
        *value *= factor;
    }
}

/// `total += factor · values`.
#[inline(always)]
pub fn add_scaled(total: &mut [f32], factor: f32, values: &[f32]) {
    for (total, &value) in total.iter_mut().zip(values) {
        *total = value.mul_add(factor, *total);
    }
}

/// Scales to unit length. Zeros stay zeros.
#[inline(always)]
pub fn normalise(values: &mut [f32]) {
    scale(values, 1.0 / dot(values, values).sqrt().max(1e-12));
}

/// Turns scores into probabilities, and returns ln Σ exp(score).
#[inline(always)]
pub fn softmax(scores: &mut [f32]) -> f32 {
    let largest = max(scores);
    for score in scores.iter_mut() {
        *score = exp(*score - largest);
    }
    let total = sum(scores);
    scale(scores, 1.0 / total);
    largest + total.ln()
}
