//! A surface to draw on in layout units, as a PNG or an SVG.

use std::sync::LazyLock;

use anyhow::{Result, anyhow};
use image::RgbImage;
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

pub(crate) type Point = (f64, f64);

pub(crate) const INK: RGBColor = RGBColor(34, 34, 34);
/// Pixels for a layout unit. plotters places things on whole pixels, so it needs more than one.
const ZOOM: f64 = 2.0;
pub(crate) const TEXT: f64 = 14.0;

static FONT: LazyLock<FontDesc> = LazyLock::new(|| {
    let registered =
        plotters::style::register_font("sans-serif", FontStyle::Normal, dejavu::sans::regular());
    assert!(registered.is_ok(), "the embedded font is valid");
    FontDesc::new(FontFamily::SansSerif, TEXT * ZOOM, FontStyle::Normal)
});

pub(crate) trait Drawing {
    /// (width, height)
    fn size(&self) -> Point;
    fn draw(&self, canvas: &dyn Canvas) -> Result<()>;
}

pub(crate) trait Canvas {
    fn line(&self, points: &[Point], colour: RGBColor, width: f64) -> Result<()>;
    fn polygon(&self, corners: &[Point], colour: RGBAColor) -> Result<()>;
    fn rectangle(&self, from: Point, to: Point, colour: RGBColor) -> Result<()>;
    /// `at` is at the text's middle height. `upward` turns it for a vertical axis.
    fn styled_text(
        &self,
        text: &str,
        at: Point,
        align: HPos,
        colour: RGBColor,
        upward: bool,
    ) -> Result<()>;

    fn text(&self, text: &str, at: Point, align: HPos) -> Result<()> {
        self.styled_text(text, at, align, INK, false)
    }
}

pub(crate) fn text_width(text: &str) -> f64 {
    FONT.box_size(text).map_or(0.0, |(width, _)| f64::from(width) / ZOOM)
}

pub(crate) fn pixel((x, y): Point) -> (i32, i32) {
    ((x * ZOOM).round() as i32, (y * ZOOM).round() as i32)
}

fn pixels(points: &[Point]) -> Vec<(i32, i32)> {
    points.iter().copied().map(pixel).collect()
}

impl<Backend: DrawingBackend> Canvas for DrawingArea<Backend, Shift> {
    fn line(&self, points: &[Point], colour: RGBColor, width: f64) -> Result<()> {
        // plotters' own thick lines vary in width with their slope, and spike at sharp turns.
        points.array_windows().try_for_each(|&[from, to]| {
            let angle = (to.1 - from.1).atan2(to.0 - from.0);
            let half = (width - 1.0 / ZOOM) / 2.0;
            let beside = |(x, y): Point, side: f64| {
                (x - side * half * angle.sin(), y + side * half * angle.cos())
            };
            let corners =
                [beside(from, 1.0), beside(to, 1.0), beside(to, -1.0), beside(from, -1.0)];
            self.polygon(&corners, colour.mix(1.0))?;
            let outline = pixels(&[&corners[..], &corners[..1]].concat());
            self.draw(&PathElement::new(outline, colour)).map_err(|error| anyhow!("{error}"))
        })
    }

    fn polygon(&self, corners: &[Point], colour: RGBAColor) -> Result<()> {
        self.draw(&Polygon::new(pixels(corners), colour.filled()))
            .map_err(|error| anyhow!("{error}"))
    }

    fn rectangle(&self, from: Point, to: Point, colour: RGBColor) -> Result<()> {
        self.draw(&Rectangle::new([pixel(from), pixel(to)], colour.filled()))
            .map_err(|error| anyhow!("{error}"))
    }

    fn styled_text(
        &self,
        text: &str,
        at: Point,
        align: HPos,
        colour: RGBColor,
        upward: bool,
    ) -> Result<()> {
        let font =
            FONT.transform(if upward { FontTransform::Rotate270 } else { FontTransform::None });
        let style = font.color(&colour).pos(Pos::new(align, VPos::Center));
        // plotters centres the font's box, which leaves letters a little high.
        let at = if upward { at } else { (at.0, at.1 + 0.12 * TEXT) };
        self.draw_text(text, &style, pixel(at)).map_err(|error| anyhow!("{error}"))
    }
}

fn paint<Backend: DrawingBackend>(drawing: &dyn Drawing, backend: Backend) -> Result<()> {
    let area = backend.into_drawing_area();
    area.rectangle((0.0, 0.0), drawing.size(), WHITE)?;
    drawing.draw(&area)?;
    area.present().map_err(|error| anyhow!("{error}"))
}

fn pixel_size(drawing: &dyn Drawing) -> (u32, u32) {
    let (width, height) = pixel(drawing.size());
    (width as u32, height as u32)
}

pub(crate) fn bitmap(drawing: &dyn Drawing) -> Result<RgbImage> {
    let (width, height) = pixel_size(drawing);
    let mut image = RgbImage::new(width, height);
    paint(drawing, BitMapBackend::with_buffer(&mut image, (width, height)))?;
    Ok(image)
}

pub(crate) fn png(drawing: &dyn Drawing) -> Result<Vec<u8>> {
    let mut file = Vec::new();
    let encoder =
        PngEncoder::new_with_quality(&mut file, CompressionType::Default, FilterType::NoFilter);
    bitmap(drawing)?.write_with_encoder(encoder)?;
    Ok(file)
}

pub(crate) fn svg(drawing: &dyn Drawing) -> Result<String> {
    let mut file = String::new();
    paint(drawing, SVGBackend::with_string(&mut file, pixel_size(drawing)))?;
    Ok(file)
}
