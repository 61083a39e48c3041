//! Ready-made images keep their framing. One range of shades and one ground serve them all.

use anyhow::{Result, ensure};
use fewlabel_messages::{Note, counted};
use fewlabel_nn::{vector, vectorised};
use ndarray::{ArrayView2, ArrayView3};
use serde::{Deserialize, Serialize};

use crate::SIDE;
use crate::images::scan;

/// Images whose borders decide whether the ink is light or dark.
const GROUND_SAMPLE: usize = 2000;
/// An image that passes the usual range by this many times its span has a code such as -9999 in it.
const WILD: f32 = 8.0;
/// An image with less of the range than this may be on another scale.
const FAINT: f32 = 0.02;
/// Images are saved from 0 to 1 or from 0 to 255, and these factors lead between the two.
const RESCALINGS: [f32; 3] = [1.0, 255.0, 1.0 / 255.0];

/// The shades that become 0 and 255.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shades {
    pub ground: f32,
    pub ink: f32,
}

/// What is seen of some images on the way to their [`Shades`].
#[derive(Default)]
pub(crate) struct Survey {
    /// Each image's lowest and highest shade.
    extremes: Vec<(f32, f32)>,
    borders: Vec<f32>,
}

pub(crate) fn extremes(shades: &[f32]) -> (f32, f32) {
    vectorised!((vector::min(shades), vector::max(shades)))
}

fn flat(image: ArrayView2<'_, f32>) -> &'_ [f32] {
    image.to_slice().expect("a contiguous image")
}

impl Survey {
    /// `stack` has the images from number `first` on, of `count` in all.
    pub fn of(stack: ArrayView3<f32>, first: usize, count: usize) -> Self {
        let step = count.div_ceil(GROUND_SAMPLE);
        let sample = stack.outer_iter().skip(first.next_multiple_of(step) - first).step_by(step);
        Self {
            extremes: stack.outer_iter().map(|image| extremes(flat(image))).collect(),
            borders: sample.flat_map(scan::border).collect(),
        }
    }

    pub fn join(mut self, other: Self) -> Self {
        self.extremes.extend(other.extremes);
        self.borders.extend(other.borders);
        self
    }

    /// The lowest and the highest shade, outside wild images.
    fn range(&self) -> (f32, f32) {
        let varying = self.extremes.iter().filter(|(low, high)| low < high);
        let (lows, highs): (Vec<f32>, Vec<f32>) = varying.copied().unzip();
        if lows.is_empty() {
            return self.extremes[0];
        }
        let (low, high) = (scan::median(lows), scan::median(highs));
        let tame = self.extremes.iter().filter(|own| {
            own.0 >= low - WILD * (high - low) && own.1 <= high + WILD * (high - low)
        });
        tame.fold((low, high), |all, own| (all.0.min(own.0), all.1.max(own.1)))
    }

    /// For glyphs: the ground is the end of the range that the borders are near.
    pub fn of_glyphs(self) -> Shades {
        let (low, high) = self.range();
        let is_ink_dark = scan::median(self.borders) > low.midpoint(high);
        if is_ink_dark {
            Shades { ground: high, ink: low }
        } else {
            Shades { ground: low, ink: high }
        }
    }

    /// For photographs: black and white, at one of the usual scales if they fit it.
    pub fn of_photos(&self) -> Shades {
        let (low, high) = self.range();
        let usual = [1.0, 255.0]
            .into_iter()
            .find(|&white| low >= 0.0 && (white / 8.0..=white).contains(&high));
        usual.map_or(Shades { ground: low, ink: high }, |white| Shades { ground: 0.0, ink: white })
    }
}

impl Shades {
    /// What takes an image's shades to the range from 0 to 1, or `None` if they lie far outside.
    pub(crate) fn scale_for(self, image: &[f32]) -> Option<impl Fn(f32) -> f32 + use<>> {
        let (low, high) = extremes(image);
        let (least, span) = (self.ground.min(self.ink), (self.ink - self.ground).abs());
        let fits =
            |factor: &f32| factor * low >= least - span && factor * high <= least + 2.0 * span;
        let shows = |factor: &f32| factor * (high - low) >= FAINT * span;
        let rescalings = RESCALINGS.into_iter().filter(|&factor| factor != 255.0 || high <= 1.0);
        let factor = rescalings.filter(fits).find(shows).or(Some(1.0).filter(fits))?;
        let slope = if span > 0.0 { (self.ink - self.ground).recip() } else { 0.0 };
        Some(move |shade: f32| (factor * shade - self.ground) * slope)
    }
}

/// The images in `stack` as squares of light ink on black, and how many lie far outside `shades`
/// and are left blank. Without `shades`, each image has its own.
pub(crate) fn squares(stack: ArrayView3<f32>, shades: Option<Shades>) -> (Vec<u8>, usize) {
    let (mut pixels, mut outside) = (Vec::with_capacity(stack.dim().0 * SIDE * SIDE), 0);
    for image in stack.outer_iter() {
        let own = || Survey::of(image.insert_axis(ndarray::Axis(0)), 0, 1).of_glyphs();
        match shades.unwrap_or_else(own).scale_for(flat(image)) {
            Some(scale) if image.dim() == (SIDE, SIDE) => {
                pixels.extend(flat(image).iter().map(|&shade| scan::as_byte(scale(shade))));
            }
            Some(scale) => pixels.extend(scan::into_square(image.mapv(scale).view(), SIDE)),
            None => {
                pixels.extend([0; SIDE * SIDE]);
                outside += 1;
            }
        }
    }
    (pixels, outside)
}

pub(crate) fn outside_note(count: usize, shades: Option<Shades>) -> Option<Note> {
    let Shades { ground, ink } = shades.filter(|_| count > 0)?;
    let (low, high, count) = (ground.min(ink), ground.max(ink), counted(count, "image"));
    Some(
        format!("left blank, with no confidence: {count} with shades far outside {low} to {high}")
            .into(),
    )
}

pub(crate) fn square_side(width: usize) -> Result<usize> {
    ensure!(
        width >= 16 && width.isqrt().pow(2) == width,
        "it has {width} numbers for each item, which is no square image; a single image needs a shape such as (1, 28, 28)"
    );
    Ok(width.isqrt())
}
