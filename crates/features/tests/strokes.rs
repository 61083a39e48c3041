//! The stroke features against a plain version in f64.

use fewlabel_features::strokes::{PIXELS, WIDTH, stroke_features};
use fewlabel_nn::random::{Rng, stream};
use ndarray::Array2;

type Image = Array2<f64>;

fn at(image: &Image, y: f64, x: f64) -> f64 {
    if y < 0.0 || x < 0.0 {
        0.0
    } else {
        image.get([y as usize, x as usize]).copied().unwrap_or(0.0)
    }
}

fn straighten(ink: &Image) -> Image {
    let axis = |pixel: usize| (2 * pixel + 1) as f64 / 28.0 - 1.0;
    let moment = |term: fn(f64, f64) -> f64| {
        ink.indexed_iter().map(|((y, x), ink)| ink * term(axis(x), axis(y))).sum::<f64>()
            / (ink.sum() + 1e-6)
    };
    let (cx, cy) = (moment(|x, _| x), moment(|_, y| y));
    let (xx, yy, xy) = (
        moment(|x, _| x * x) - cx * cx,
        moment(|_, y| y * y) - cy * cy + 1e-4,
        moment(|x, y| x * y) - cx * cy,
    );
    let slant = (xy / yy).clamp(-1.0, 1.0);
    let (width, height) =
        ((xx - 2.0 * slant * xy + slant * slant * yy).max(1e-3).sqrt(), yy.sqrt());
    let [scale_x, scale_y] = [width, height].map(|size| (size * width.max(height)).sqrt() / 0.44);
    Image::from_shape_fn((28, 28), |(y, x)| {
        let from = [scale_y * axis(y) + cy, scale_x * axis(x) + slant * scale_y * axis(y) + cx];
        let [y, x] = from.map(|place| (place + 1.0) * 14.0 - 0.5);
        let corners = [y.floor(), y.floor() + 1.0]
            .into_iter()
            .flat_map(|top| [(top, x.floor()), (top, x.floor() + 1.0)]);
        corners
            .map(|(top, left)| {
                at(ink, top, left) * (1.0 - (top - y).abs()) * (1.0 - (left - x).abs())
            })
            .sum()
    })
}

fn plain_features(ink: &Image) -> Vec<f64> {
    let glyph = straighten(ink);
    let mut pooled = vec![0.0; WIDTH];
    for ((y, x), _) in glyph.indexed_iter() {
        let (y, x) = (y as f64, x as f64);
        let sobel = |change: &dyn Fn(f64) -> f64| change(-1.0) + 2.0 * change(0.0) + change(1.0);
        let gx = sobel(&|side| at(&glyph, y + side, x + 1.0) - at(&glyph, y + side, x - 1.0));
        let gy = sobel(&|side| at(&glyph, y + 1.0, x + side) - at(&glyph, y - 1.0, x + side));
        let straight = [gx - gy.abs(), -gx - gy.abs(), gy - gx.abs(), -gy - gx.abs()];
        let diagonal =
            [(gx, gy), (gx, -gy), (-gx, gy), (-gx, -gy)].map(|(a, b)| a.min(b) * 2_f64.sqrt());
        let strengths = [straight, diagonal].concat();
        let weight =
            |pixel: f64, cell: usize| (-(pixel - 4.0 * cell as f64 - 1.5).powi(2) / 8.0).exp();
        for (place, total) in pooled.iter_mut().enumerate() {
            *total +=
                strengths[place / 7 % 8].max(0.0) * weight(y, place / 56) * weight(x, place % 7);
        }
    }
    let total = pooled.iter().sum::<f64>().max(1e-24);
    pooled.iter().map(|value| (value / total).sqrt()).collect()
}

#[test]
fn match_the_plain_version_on_scribbles_and_on_blank_and_full_images() {
    let generator = &mut stream(&[0]);
    let mut images = Array2::<u8>::zeros((12, PIXELS));
    images.row_mut(1).fill(255);
    for mut image in images.rows_mut().into_iter().skip(2) {
        let (mut y, mut x) = (14_usize, 14_usize);
        for _ in 0..150 {
            [y, x] = [y, x].map(|place| {
                place.saturating_add_signed(generator.gen_range(-2..=2_i32) as isize).min(27)
            });
            image[y * 28 + x] = generator.r#gen();
        }
    }
    let mut fast = Array2::zeros((12, WIDTH));
    stroke_features(images.view(), fast.view_mut());
    for (image, fast) in images.rows().into_iter().zip(fast.rows()) {
        let plain = plain_features(&Image::from_shape_fn((28, 28), |(y, x)| {
            f64::from(image[y * 28 + x]) / 255.0
        }));
        let error = fast
            .iter()
            .zip(plain)
            .map(|(&fast, plain)| (f64::from(fast) - plain).abs())
            .fold(0.0, f64::max);
        assert!(error < 2e-4 && fast.iter().all(|value| value.is_finite()), "off by {error}");
    }
}
