//! Stroke features of a glyph: straighten it by its moments, then pool its edges by direction.

use std::f32::consts::SQRT_2;
use std::sync::LazyLock;

use fewlabel_nn::vector::{dot, normalise, rows, rows_mut, sum};
use fewlabel_nn::{multiply, vectorised};
use ndarray::{Array2, ArrayView2, ArrayViewMut2};

/// Glyphs are squares of this many pixels, with light ink on black.
pub const SIDE: usize = 28;
pub const PIXELS: usize = SIDE * SIDE;
const GRID: usize = 7;
const DIRECTIONS: usize = 8;
pub const WIDTH: usize = GRID * DIRECTIONS * GRID;

/// A row is padded to whole vector registers.
const STRIDE: usize = 32;
/// The deviation of a straightened glyph's ink, where the image runs from -1 to 1.
const SPREAD: f32 = 0.44;
const POOL_DEVIATION: f32 = 2.0;

/// A glyph inside a black border: pixel (y, x) is at `[y + 1][x + 1]`.
type Framed = [[f32; STRIDE + 2]; SIDE + 2];

/// Gaussian weights of the pixels (rows) for the grid's cells (columns); 0 for the padding.
static POOL: LazyLock<Array2<f32>> = LazyLock::new(|| {
    Array2::from_shape_fn((STRIDE, GRID), |(pixel, cell)| {
        let centre = (cell as f32 + 0.5) * (SIDE / GRID) as f32 - 0.5;
        let distance = (pixel as f32 - centre) / POOL_DEVIATION;
        let weight = (-0.5 * distance * distance).exp();
        if pixel < SIDE && weight > 1e-12 { weight } else { 0.0 }
    })
});

/// Each row of `images` (784 bytes) centred, unslanted and scaled, as 784 numbers from 0 to 1.
pub fn straightened(images: ArrayView2<u8>, out: ArrayViewMut2<f32>) {
    for (image, out) in rows(images).zip(rows_mut(out)) {
        let glyph = vectorised!(straighten(image));
        for (out, row) in out.as_chunks_mut::<SIDE>().0.iter_mut().zip(&glyph[1..]) {
            out.copy_from_slice(&row[1..=SIDE]);
        }
    }
}

/// For each row of `images`, the edge strength of the straightened glyph, as (grid row,
/// direction, grid column): square-rooted, and of unit length.
pub fn stroke_features(images: ArrayView2<u8>, out: ArrayViewMut2<f32>) {
    let mut edges = Array2::zeros((SIDE, DIRECTIONS * STRIDE));
    let mut by_row = Array2::zeros((GRID, DIRECTIONS * STRIDE));
    let pool_rows = POOL.slice(ndarray::s![..SIDE, ..]).reversed_axes();
    for (image, out) in rows(images).zip(rows_mut(out)) {
        vectorised!(edge_strengths(&straighten(image), edges.view_mut()));
        multiply(by_row.view_mut(), pool_rows, edges.view());
        let lines = by_row.view().into_shape_with_order((GRID * DIRECTIONS, STRIDE));
        let cells = ArrayViewMut2::from_shape((GRID * DIRECTIONS, GRID), &mut *out);
        multiply(cells.expect("WIDTH numbers"), lines.expect("whole lines"), POOL.view());
        vectorised! {
            for value in out.iter_mut() {
                *value = value.sqrt();
            }
            normalise(out);
        }
    }
}

/// Raises a row of [`stroke_features`] to the power 3/4, so that faint edges count for more.
#[inline(always)]
pub fn flatten(features: &mut [f32]) {
    for value in features.iter_mut() {
        *value = (*value * value.sqrt()).sqrt();
    }
    normalise(features);
}

/// The centre of a pixel, where the image runs from -1 to 1.
#[inline(always)]
fn coordinate(pixel: usize) -> f32 {
    (2 * pixel + 1) as f32 / SIDE as f32 - 1.0
}

/// The map from the straightened glyph (x, y) back to the original:
/// (scale_x · x + shear · y + centre_x, scale_y · y + centre_y).
struct Warp {
    scale_x: f32,
    scale_y: f32,
    shear: f32,
    centre_x: f32,
    centre_y: f32,
}

#[inline(always)]
fn warp_by_moments(ink: &Framed) -> Warp {
    // For each column: its ink, and that times y and y².
    let [mut mass, mut by_y, mut by_yy] = [[0.0_f32; STRIDE]; 3];
    for row in 0..SIDE {
        let y = coordinate(row);
        for column in 0..STRIDE {
            let ink = ink[row + 1][column + 1];
            mass[column] += ink;
            by_y[column] += ink * y;
            by_yy[column] += ink * y * y;
        }
    }
    let xs: [f32; STRIDE] = std::array::from_fn(coordinate);
    let total = sum(&mass) + 1e-6;
    let (centre_x, centre_y) = (dot(&mass, &xs) / total, sum(&by_y) / total);
    let variance_x = dot(&mass, &xs.map(|x| x * x)) / total - centre_x * centre_x;
    let variance_y = sum(&by_yy) / total - centre_y * centre_y + 1e-4;
    let covariance = dot(&by_y, &xs) / total - centre_x * centre_y;
    let slant = (covariance / variance_y).clamp(-1.0, 1.0);
    let width =
        (variance_x - 2.0 * slant * covariance + slant * slant * variance_y).max(1e-3).sqrt();
    let height = variance_y.sqrt();
    // Half of the aspect ratio is kept, so that "l" stays thin.
    let longer = width.max(height);
    let (scale_x, scale_y) = ((width * longer).sqrt() / SPREAD, (height * longer).sqrt() / SPREAD);
    Warp { scale_x, scale_y, shear: slant * scale_y, centre_x, centre_y }
}

/// The framed pixel at or before a coordinate, and how far past it the coordinate lies.
#[inline(always)]
fn locate(coordinate: f32) -> (usize, f32) {
    const ROUND: f32 = 8_388_608.0;
    let place = coordinate.mul_add(SIDE as f32 / 2.0, SIDE as f32 / 2.0 + 0.5);
    let place = place.clamp(0.0, SIDE as f32 + 1.0);
    let pixel = place.floor().min(SIDE as f32);
    // The low bits of this sum are the pixel's number; a cast would not be vectorised.
    (((pixel + ROUND).to_bits() & 31) as usize, place - pixel)
}

#[inline(always)]
fn straighten(image: &[u8]) -> Framed {
    let mut ink: Framed = [[0.0; STRIDE + 2]; SIDE + 2];
    for (ink, row) in ink[1..].iter_mut().zip(image.as_chunks::<SIDE>().0) {
        for (ink, &pixel) in ink[1..].iter_mut().zip(row) {
            *ink = f32::from(pixel) * (1.0 / 255.0);
        }
    }
    let warp = warp_by_moments(&ink);
    let xs: [f32; STRIDE] = std::array::from_fn(coordinate);
    let mut glyph: Framed = [[0.0; STRIDE + 2]; SIDE + 2];
    for (row, out) in glyph[1..=SIDE].iter_mut().enumerate() {
        // A row of the result comes from one line of the original.
        let y = coordinate(row);
        let (above, down) = locate(warp.scale_y * y + warp.centre_y);
        let mut line = [0.0; STRIDE + 2];
        for ((line, upper), lower) in line.iter_mut().zip(&ink[above]).zip(&ink[above + 1]) {
            *line = upper + down * (lower - upper);
        }
        let shift = warp.shear * y + warp.centre_x;
        for (out, x) in out[1..].iter_mut().zip(xs) {
            let (left, across) = locate(warp.scale_x * x + shift);
            *out = line[left] + across * (line[left + 1] - line[left]);
        }
        out[SIDE + 1..].fill(0.0);
    }
    glyph
}

/// Splits each Sobel gradient between its two nearest of eight directions.
#[inline(always)]
fn edge_strengths(glyph: &Framed, edges: ArrayViewMut2<f32>) {
    let positive = |value: f32| if value > 0.0 { value } else { 0.0 };
    let diagonal = |a: f32, b: f32| positive(if a < b { a } else { b }) * SQRT_2;
    for (y, out) in rows_mut(edges).enumerate() {
        let out: &mut [f32; DIRECTIONS * STRIDE] = out.try_into().expect("a row of edges");
        let (up, level, down) = (glyph[y], glyph[y + 1], glyph[y + 2]);
        for x in 0..STRIDE {
            let gx = up[x + 2] - up[x] + 2.0 * (level[x + 2] - level[x]) + down[x + 2] - down[x];
            let gy = down[x] - up[x] + 2.0 * (down[x + 1] - up[x + 1]) + down[x + 2] - up[x + 2];
            out[x] = positive(gx - gy.abs());
            out[x + STRIDE] = positive(-gx - gy.abs());
            out[x + 2 * STRIDE] = positive(gy - gx.abs());
            out[x + 3 * STRIDE] = positive(-gy - gx.abs());
            out[x + 4 * STRIDE] = diagonal(gx, gy);
            out[x + 5 * STRIDE] = diagonal(gx, -gy);
            out[x + 6 * STRIDE] = diagonal(-gx, gy);
            out[x + 7 * STRIDE] = diagonal(-gx, -gy);
        }
    }
}
