//! From a scan of a glyph, of any size and shade, to a small square of light ink on black.

use image::imageops::{FilterType, resize};
use image::{DynamicImage, GrayImage};
use ndarray::{Array2, ArrayView2, Axis, s};

use crate::SIDE;

/// Of the side, the part that a cropped glyph fills.
const GLYPH_SIDE: usize = 24;
/// Fainter than this share of the strongest ink is paper.
const FAINT: f32 = 0.15;
/// A stroke must differ from the paper by this much, and by this many times the paper's grain.
const LEAST_CONTRAST: (f32, f32) = (0.04, 9.0);
/// Ink that lies apart and is less than this share of all is a speck.
const SPECK: f32 = 0.015;
/// Larger scans are shrunk first.
const WORKING_SIDE: u32 = 512;

pub(crate) fn normalise(image: DynamicImage) -> Vec<u8> {
    let is_large = image.width().max(image.height()) > WORKING_SIDE;
    let pixels = if is_large { image.thumbnail(WORKING_SIDE, WORKING_SIDE) } else { image }
        .to_luma_alpha32f();
    let ink_on = |paper: f32| {
        ink(Array2::from_shape_fn((pixels.height() as usize, pixels.width() as usize), |(y, x)| {
            let [shade, opacity] = pixels.get_pixel(x as u32, y as u32).0;
            shade * opacity + paper * (1.0 - opacity)
        }))
    };
    // White ink on a transparent ground shows only on black.
    let Some(ink) = ink_on(1.0).or_else(|| ink_on(0.0)) else { return vec![0; SIDE * SIDE] };
    let [rows, columns] = [1, 0].map(|axis| extent(&ink.sum_axis(Axis(axis)).to_vec()));
    into_square(ink.slice(s![rows, columns]), GLYPH_SIDE)
}

pub(crate) fn border(image: ArrayView2<f32>) -> Vec<f32> {
    let (height, width) = image.dim();
    [image.row(0), image.row(height - 1), image.column(0), image.column(width - 1)]
        .into_iter()
        .flatten()
        .copied()
        .collect()
}

pub(crate) fn median(mut values: Vec<f32>) -> f32 {
    let middle = values.len() / 2;
    *values.select_nth_unstable_by(middle, f32::total_cmp).1
}

/// From 0 to 1. The ink is on the side of the paper's shade that has the larger extreme.
fn ink(shades: Array2<f32>) -> Option<Array2<f32>> {
    let edge = border(shades.view());
    let paper = median(edge.clone());
    let grain = median(edge.iter().map(|shade| (shade - paper).abs()).collect()).min(0.05);
    let extreme =
        shades.iter().map(|shade| shade - paper).max_by(|a, b| a.abs().total_cmp(&b.abs()))?;
    let strength =
        |shade: f32| Some((shade - paper) / extreme).filter(|&ink| ink >= FAINT).unwrap_or(0.0);
    (extreme.abs() > LEAST_CONTRAST.0.max(LEAST_CONTRAST.1 * grain))
        .then(|| shades.mapv_into(strength))
}

/// The lines that hold the glyph, given each line's ink: all but specks, and what touches that.
fn extent(ink: &[f32]) -> std::ops::Range<usize> {
    let speck = SPECK * ink.iter().sum::<f32>();
    let lines_of_specks = |lines: &mut dyn Iterator<Item = &f32>| {
        let mut total = 0.0;
        lines
            .take_while(|&ink| {
                total += ink;
                total <= speck
            })
            .count()
    };
    let (start, end) =
        (lines_of_specks(&mut ink.iter()), ink.len() - lines_of_specks(&mut ink.iter().rev()));
    let reach = (end - start) / 4;
    let touching = |lines: &mut dyn Iterator<Item = &f32>| {
        lines.take(reach).take_while(|&&ink| ink > 0.0).count()
    };
    start - touching(&mut ink[..start].iter().rev())..end + touching(&mut ink[end..].iter())
}

/// `ink`, from 0 to 1, scaled so that its longer side is `longer`, in the middle of the square.
pub(crate) fn into_square(ink: ArrayView2<f32>, longer: usize) -> Vec<u8> {
    let (height, width) = ink.dim();
    let mut glyph = GrayImage::from_fn(width as u32, height as u32, |x, y| {
        [(ink[[y as usize, x as usize]] * 255.0).round() as u8].into()
    });
    let [new_width, new_height] =
        [width, height].map(|side| (side * longer).div_ceil(width.max(height)) as u32);
    if glyph.dimensions() != (new_width, new_height) {
        glyph = resize(&glyph, new_width, new_height, FilterType::Triangle);
    }
    let mut square = GrayImage::new(SIDE as u32, SIDE as u32);
    let [left, top] = [new_width, new_height].map(|side| (SIDE as i64 - i64::from(side)) / 2);
    image::imageops::replace(&mut square, &glyph, left, top);
    square.into_raw()
}
