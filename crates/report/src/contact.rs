//! Contact sheets: the items that wait for a label, with their names, in reading order.

use anyhow::Result;
use image::DynamicImage;
use image::imageops::{FilterType, replace};
use plotters::style::text_anchor::HPos;
use rayon::prelude::*;

use crate::canvas::{self, Canvas, Drawing, Point, TEXT, pixel, text_width};

const COLUMNS: usize = 8;
const GAP: f64 = 10.0;
const CAPTION: f64 = 1.5 * TEXT;
/// In layout units.
const CELL_WIDTH: f64 = 128.0;
/// A glyph or a small photograph is enlarged at most this many times.
const MOST_ZOOM: u32 = 4;

struct Captions<'a> {
    names: Vec<&'a str>,
    image_height: f64,
}

impl Captions<'_> {
    /// Of the image at `place`.
    fn corner(&self, place: usize) -> Point {
        let (column, row) = ((place % COLUMNS) as f64, (place / COLUMNS) as f64);
        (
            GAP + column * (CELL_WIDTH + GAP),
            GAP + CAPTION + row * (CAPTION + self.image_height + GAP),
        )
    }
}

impl Drawing for Captions<'_> {
    fn size(&self) -> Point {
        let last = self.names.len().saturating_sub(1);
        (
            self.corner(last.min(COLUMNS - 1)).0 + CELL_WIDTH + GAP,
            self.corner(last).1 + self.image_height + GAP,
        )
    }

    fn draw(&self, canvas: &dyn Canvas) -> Result<()> {
        self.names.iter().enumerate().try_for_each(|(place, name)| {
            let (left, top) = self.corner(place);
            canvas.text(&shortened(name), (left, top - CAPTION / 2.0), HPos::Left)
        })
    }
}

/// The end of a path tells most.
fn shortened(name: &str) -> String {
    let endings = name
        .char_indices()
        .map(|(start, _)| format!("{}{}", if start > 0 { "…" } else { "" }, &name[start..]));
    let mut candidates = endings.skip(name.chars().count().saturating_sub(40));
    candidates.find(|ending| text_width(ending) <= CELL_WIDTH).unwrap_or_default()
}

/// A PNG.
pub fn image_sheet(items: &[(String, DynamicImage)]) -> Result<Vec<u8>> {
    let cell = pixel((CELL_WIDTH, 0.0)).0 as u32;
    let fitted = |(_, image): &(String, DynamicImage)| {
        let side = cell.min(MOST_ZOOM * image.width().max(image.height()));
        image.resize(side, side, FilterType::Triangle).into_rgb8()
    };
    let images: Vec<_> = items.par_iter().map(fitted).collect();
    let tallest = images.iter().map(|image| image.height()).max().unwrap_or(0);
    let names = items.iter().map(|item| item.0.as_str()).collect();
    let captions =
        Captions { names, image_height: CELL_WIDTH * f64::from(tallest) / f64::from(cell) };
    let (mut sheet, mut file) = (canvas::bitmap(&captions)?, std::io::Cursor::new(Vec::new()));
    for (place, image) in images.iter().enumerate() {
        let (left, top) = pixel(captions.corner(place));
        replace(&mut sheet, image, left.into(), top.into());
    }
    sheet.write_to(&mut file, image::ImageFormat::Png)?;
    Ok(file.into_inner())
}

/// A web page, since a browser has fonts for every script and room for whole texts.
pub fn text_sheet(items: &[(String, String)]) -> String {
    let plain = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;");
    let entry = |(name, text): &(String, String)| {
        format!("<dt>{}</dt><dd dir=auto>{}</dd>\n", plain(name), plain(text))
    };
    format!(
        "<!doctype html>\n<meta charset=utf-8>\n<title>Items to label</title>\n\
         <style>dl {{ max-width: 50rem; margin: auto; font: 16px/1.4 system-ui }} dt {{ color: grey }} \
         dd {{ margin: 0 0 1rem; white-space: pre-wrap; overflow-wrap: anywhere }}</style>\n<dl>\n{}</dl>\n",
        String::from_iter(items.iter().map(entry))
    )
}
