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
/// A border with less paper than this, or an image with less than half, leaves the ink in doubt.
const CLEAR_BORDER: f32 = 0.8;

pub(crate) enum Scan {
    Blank,
    Clear {
        glyph: Vec<u8>,
        is_ink_dark: bool,
    },
    /// A tight crop or a frame, which reads either way.
    Doubtful {
        if_dark: Vec<u8>,
        if_light: Vec<u8>,
    },
}

impl Scan {
    pub fn new(image: DynamicImage) -> Self {
        let is_deep = image.color().bytes_per_pixel() > image.color().channel_count();
        let is_large = image.width().max(image.height()) > WORKING_SIDE;
        let pixels = if is_large { image.thumbnail(WORKING_SIDE, WORKING_SIDE) } else { image }
            .to_luma_alpha32f();
        // A 16-bit file often uses only 10 or 12 of its bits.
        let white = if is_deep {
            pixels.pixels().fold(1e-6, |white, pixel| pixel[0].max(white))
        } else {
            1.0
        };
        let on = |ground: f32| {
            Self::from_shades(&Array2::from_shape_fn(
                (pixels.height() as usize, pixels.width() as usize),
                |(y, x)| {
                    let [shade, opacity] = pixels.get_pixel(x as u32, y as u32).0;
                    shade / white * opacity + ground * (1.0 - opacity)
                },
            ))
        };
        // White ink on a transparent ground shows only on black.
        on(1.0).or_else(|| on(0.0)).unwrap_or(Self::Blank)
    }

    /// The border is paper, and the ink is on the side of it that has the larger extreme.
    fn from_shades(shades: &Array2<f32>) -> Option<Self> {
        let edge = border(shades.view());
        let paper = median(edge.clone());
        let grain = median(edge.iter().map(|shade| (shade - paper).abs()).collect()).min(0.05);
        let (darkest, lightest) = shades
            .fold((f32::MAX, f32::MIN), |(low, high), &shade| (low.min(shade), high.max(shade)));
        let is_ink_dark = paper - darkest > lightest - paper;
        let ink = if is_ink_dark { darkest } else { lightest };
        if (ink - paper).abs() <= LEAST_CONTRAST.0.max(LEAST_CONTRAST.1 * grain) {
            return None;
        }
        let paper_share = |shades: &[f32]| {
            shades.iter().filter(|&&shade| (shade - paper).abs() < (shade - ink).abs()).count()
                as f32
                / shades.len() as f32
        };
        Some(if paper_share(&edge) >= CLEAR_BORDER && paper_share(shades.as_slice()?) >= 0.5 {
            Self::Clear { glyph: glyph(shades, paper, ink), is_ink_dark }
        } else {
            let paper_beyond = |extreme: f32, other: f32| {
                median(
                    shades
                        .iter()
                        .copied()
                        .filter(|shade| (shade - extreme).abs() <= (shade - other).abs())
                        .collect(),
                )
            };
            Self::Doubtful {
                if_dark: glyph(shades, paper_beyond(lightest, darkest), darkest),
                if_light: glyph(shades, paper_beyond(darkest, lightest), lightest),
            }
        })
    }

    /// By the clear ones among `scans`. Without any, it is dark.
    pub fn is_ink_mostly_dark(scans: &[Self]) -> bool {
        let lean = |scan: &Self| match scan {
            Self::Clear { is_ink_dark, .. } => 2 * i64::from(*is_ink_dark) - 1,
            _ => 0,
        };
        scans.iter().map(lean).sum::<i64>() >= 0
    }

    /// `is_ink_dark` settles a doubtful scan.
    pub fn pixels(self, is_ink_dark: bool) -> Vec<u8> {
        match self {
            Self::Blank => vec![0; SIDE * SIDE],
            Self::Clear { glyph, .. } => glyph,
            Self::Doubtful { if_dark, .. } if is_ink_dark => if_dark,
            Self::Doubtful { if_light, .. } => if_light,
        }
    }
}

fn glyph(shades: &Array2<f32>, paper: f32, ink: f32) -> Vec<u8> {
    let strengths = shades.mapv(|shade| {
        Some((shade - paper) / (ink - paper)).filter(|&strength| strength >= FAINT).unwrap_or(0.0)
    });
    let [rows, columns] = [1, 0].map(|axis| extent(&strengths.sum_axis(Axis(axis)).to_vec()));
    into_square(strengths.slice(s![rows, columns]), GLYPH_SIDE)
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

pub(crate) fn as_byte(ink: f32) -> u8 {
    // Adding 2²³ rounds, and leaves the number in the low bits; a cast would not be vectorised.
    ((ink * 255.0).clamp(0.0, 255.0) + 8_388_608.0).to_bits() as u8
}

/// `ink`, from 0 to 1, scaled so that its longer side is `longer`, in the middle of the square.
pub(crate) fn into_square(ink: ArrayView2<f32>, longer: usize) -> Vec<u8> {
    let (height, width) = ink.dim();
    let mut glyph = GrayImage::from_fn(width as u32, height as u32, |x, y| {
        [as_byte(ink[[y as usize, x as usize]])].into()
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
