//! Ready-made images keep their framing. One range of shades and one ground serve them all.

use anyhow::{Result, ensure};
use fewlabel_nn::{vector, vectorised};
use ndarray::{Array2, ArrayView3};

use crate::{SIDE, Values, scan};

/// Images whose borders decide whether the ink is light or dark.
const GROUND_SAMPLE: usize = 2000;

pub(crate) struct Shades {
    low: f32,
    high: f32,
    /// Shades from borders. Once parts are merged, only their median.
    ground: Vec<f32>,
}

impl Shades {
    /// `stack` has the images from number `first` on, of `count` in all.
    pub fn of(stack: ArrayView3<f32>, first: usize, count: usize) -> Self {
        let step = count.div_ceil(GROUND_SAMPLE);
        let sample = stack.outer_iter().skip(first.next_multiple_of(step) - first).step_by(step);
        let all = stack.to_slice_memory_order().expect("a contiguous array");
        let (low, high) = vectorised!((vector::min(all), vector::max(all)));
        Self { low, high, ground: sample.flat_map(scan::border).collect() }
    }

    pub fn merge(parts: Vec<Self>) -> Self {
        Self {
            low: parts.iter().map(|part| part.low).fold(f32::MAX, f32::min),
            high: parts.iter().map(|part| part.high).fold(f32::MIN, f32::max),
            ground: vec![scan::median(parts.into_iter().flat_map(|part| part.ground).collect())],
        }
    }

    /// The pixels of the images in `stack`, as squares of light ink on black.
    pub fn squares(&self, stack: ArrayView3<f32>) -> Vec<u8> {
        let Self { low, high, .. } = *self;
        let (ground, ink) =
            if self.ground[0] > low.midpoint(high) { (high, low) } else { (low, high) };
        let factor = if high > low { (ink - ground).recip() } else { 0.0 };
        let inks = stack.mapv(|shade| (shade - ground) * factor);
        if inks.shape()[1..] == [SIDE, SIDE] {
            return inks.mapv(scan::as_byte).into_flat().into_raw_vec_and_offset().0;
        }
        inks.outer_iter().flat_map(|ink| scan::into_square(ink, SIDE)).collect()
    }
}

pub(crate) fn square_side(width: usize) -> Result<usize> {
    ensure!(
        width >= 16 && width.isqrt().pow(2) == width,
        "it has {width} numbers for each item, which is no square image; a single image needs a shape such as (1, 28, 28)"
    );
    Ok(width.isqrt())
}

/// Takes each row of a table for a square image. Without `shades`, it finds them.
pub(crate) fn from_rows(numbers: Array2<f32>, shades: &mut Option<Shades>) -> Result<Values> {
    let (count, side) = (numbers.nrows(), square_side(numbers.ncols())?);
    let stack = numbers.into_shape_with_order((count, side, side))?;
    let shades =
        shades.get_or_insert_with(|| Shades::merge(vec![Shades::of(stack.view(), 0, count)]));
    let pixels = shades.squares(stack.view());
    Ok(Values::Images(Array2::from_shape_vec((count, SIDE * SIDE), pixels)?))
}
