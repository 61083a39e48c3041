//! Tells photographs from glyphs. A glyph is a few thin strokes of one ink on one paper, whatever
//! their colours and however noisy the scan.

use std::path::PathBuf;

use fewlabel_files::without_panic;
use image::RgbaImage;
use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use rayon::prelude::*;

use super::ImageFile;
use super::photo::{opaque, shrunk};
use super::scan::{border, median};
use crate::SIDE;

const SAMPLE: usize = 48;
/// Every so many of the sample vote first. If they all agree, the others are spared.
const FIRST_VOTERS_STEP: usize = 8;
/// Shrinking to this side evens out a scan's noise, and keeps its strokes.
const WORKING_SIDE: u32 = 96;
/// The share of the variance of the colours that the two tones must explain.
const TWO_TONES: f32 = 0.7;
/// The thickest place of a stroke, against the glyph's longer side.
const THICKEST: f32 = 0.42;
/// The length of a glyph's outline, against its longer side.
const LONGEST_OUTLINE: f32 = 14.0;
/// How far the ink may vary inside the strokes, against its distance from the paper.
const UNEVEN_INK: f32 = 0.19;
/// The same for the paper, which shadows and noise make less even.
const UNEVEN_PAPER: f32 = 0.24;

pub(crate) fn looks_like_photos(paths: &[PathBuf]) -> bool {
    are_photos(paths.len(), |place| {
        Ok(opaque(ImageFile::read(&paths[place])?.decode(0, Some(WORKING_SIDE))?))
    })
}

/// By the majority of a sample from all over `count` images. Blank and damaged ones have no vote.
pub(crate) fn are_photos(
    count: usize,
    image: impl Fn(usize) -> anyhow::Result<RgbaImage> + Sync,
) -> bool {
    let taken = count.min(SAMPLE);
    let vote = |voter: usize| {
        is_glyph(
            &without_panic(|| shrunk(opaque(image(voter * count / taken)?.into()), WORKING_SIDE))
                .ok()?,
        )
    };
    let poll = |step: usize| {
        (0..taken).into_par_iter().step_by(step).filter_map(vote).collect::<Vec<bool>>()
    };
    let first = poll(FIRST_VOTERS_STEP);
    let agree =
        first.len() == SAMPLE / FIRST_VOTERS_STEP && first.iter().all(|vote| *vote == first[0]);
    let votes = if agree { first } else { poll(1) };
    2 * votes.iter().filter(|&&is_glyph| is_glyph).count() < votes.len()
}

fn is_glyph(image: &RgbaImage) -> Option<bool> {
    let shape = (image.height() as usize, image.width() as usize);
    let is_grey = image
        .pixels()
        .all(|pixel| pixel[0].abs_diff(pixel[1]).max(pixel[1].abs_diff(pixel[2])) < 8);
    if is_grey && shape.0.max(shape.1) <= SIDE {
        return Some(true);
    }
    let colours = Array2::from_shape_fn((shape.0 * shape.1, 3), |(pixel, channel)| {
        f32::from(image.as_raw()[4 * pixel + channel])
    });
    let is_light = two_tones(colours.view())?;
    let of_tone = |tone: bool, mask: &[bool]| {
        colours
            .select(Axis(0), &Vec::from_iter((0..mask.len()).filter(|&pixel| mask[pixel] == tone)))
    };
    let (light, dark) = (of_tone(true, &is_light), of_tone(false, &is_light));
    let contrast = (light.mean_axis(Axis(0))? - dark.mean_axis(Axis(0))?).pow2().sum().sqrt();
    let spread = |pixels: &Array2<f32>| pixels.var_axis(Axis(0), 0.0).sum().sqrt();
    let tones = Array2::from_shape_fn(shape, |(y, x)| f32::from(is_light[y * shape.1 + x]));
    // A small glyph explains little of the whole image's variance, so the tones weigh the same.
    let separation = contrast.powi(2)
        / (contrast.powi(2) + 2.0 * (spread(&light).powi(2) + spread(&dark).powi(2)));
    let reads_with = |paper: f32| {
        let depths = depths(tones.view(), paper);
        let strokes = Strokes::of(depths.view());
        // A blurred stroke has its full ink only in its core.
        let rim = depths.fold(1.0_f32, |rim, &depth| rim.max(depth / 2.0));
        let inner = Vec::from_iter(depths.iter().map(|&depth| depth > rim));
        let inner = of_tone(true, &inner);
        let unevenness = if inner.nrows() > 8 { spread(&inner) / contrast } else { 0.0 };
        strokes.thickness <= THICKEST
            && strokes.outline <= LONGEST_OUTLINE
            && unevenness <= UNEVEN_INK
            && spread(if paper == 0.0 { &dark } else { &light }) / contrast <= UNEVEN_PAPER
    };
    // In a tight crop, the border does not tell the paper.
    let edge = border(tones.view());
    let paper = median(edge.clone());
    let is_tight = 5 * edge.iter().filter(|&&tone| tone != paper).count() > edge.len();
    Some(separation >= TWO_TONES && (reads_with(paper) || is_tight && reads_with(1.0 - paper)))
}

/// For each pixel, whether it is of the lighter of two tones, by 2-means on its brightness. `None`
/// for a blank image.
fn two_tones(colours: ArrayView2<f32>) -> Option<Vec<bool>> {
    let greys: Array1<f32> = colours.mean_axis(Axis(1))?;
    let (mut dark, mut light) =
        greys.fold((f32::MAX, f32::MIN), |(low, high), &grey| (low.min(grey), high.max(grey)));
    if light - dark < 16.0 {
        return None;
    }
    for _ in 0..8 {
        let middle = dark.midpoint(light);
        let (lights, darks): (Vec<f32>, Vec<f32>) = greys.iter().partition(|&&grey| grey > middle);
        (dark, light) = (Array1::from(darks).mean()?, Array1::from(lights).mean()?);
    }
    Some(greys.iter().map(|&grey| grey > dark.midpoint(light)).collect())
}

/// Each pixel's steps to the paper, which also lies all around the image.
fn depths(tones: ArrayView2<f32>, paper: f32) -> Array2<f32> {
    let (height, width) = tones.dim();
    let mut depths = Array2::zeros((height + 2, width + 2));
    depths
        .slice_mut(s![1..=height, 1..=width])
        .assign(&tones.mapv(|tone| if tone == paper { 0.0 } else { f32::MAX }));
    for _ in 0..2 {
        for (y, x) in (1..=height).flat_map(|y| (1..=width).map(move |x| (y, x))) {
            let straight: f32 = f32::min(depths[[y - 1, x]], depths[[y, x - 1]]) + 1.0;
            let slanted =
                f32::min(depths[[y - 1, x - 1]], depths[[y - 1, x + 1]]) + std::f32::consts::SQRT_2;
            depths[[y, x]] = straight.min(slanted).min(depths[[y, x]]);
        }
        depths.invert_axis(Axis(0));
        depths.invert_axis(Axis(1));
    }
    depths.slice_move(s![1..=height, 1..=width])
}

/// Both against the longer side of the ink's box.
struct Strokes {
    thickness: f32,
    outline: f32,
}

impl Strokes {
    fn of(depths: ArrayView2<f32>) -> Self {
        let span = |axis| {
            let lines = depths.sum_axis(Axis(axis));
            let inked = || lines.iter().enumerate().filter(|line| *line.1 > 0.0).map(|line| line.0);
            inked().max().zip(inked().min()).map_or(1, |(last, first)| last + 1 - first)
        };
        let size = span(0).max(span(1)) as f32;
        Self {
            thickness: (2.0 * depths.fold(0.0_f32, |most, &depth| most.max(depth)) - 1.0) / size,
            outline: depths.iter().filter(|&&depth| depth == 1.0).count() as f32 / size,
        }
    }
}
