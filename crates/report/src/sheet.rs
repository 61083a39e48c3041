//! Strips of images with captions, dark on light.

use anyhow::Result;
use fewlabel_tables::Picture;
use plotters::style::RGBColor;
use plotters::style::text_anchor::HPos;

use crate::canvas::{Canvas, Drawing, Point, TEXT, text_width};
use crate::chart::Chart;

const GAP: f64 = 14.0;
const CAPTION: f64 = 1.5 * TEXT;

pub(crate) struct Sheet {
    pub strips: Vec<Picture>,
    pub columns: usize,
    /// The width of an image, in layout units.
    pub image_width: f64,
}

impl Sheet {
    fn dot(&self, strip: &Picture) -> f64 {
        self.image_width / strip.width as f64
    }

    fn cell(&self) -> Point {
        let size = |strip: &Picture| {
            let rows = strip.images.first().map_or(0, |image| image.len() / strip.width);
            (
                text_width(&strip.caption).max(strip.images.len() as f64 * self.image_width),
                rows as f64 * self.dot(strip),
            )
        };
        let (width, height) = self
            .strips
            .iter()
            .map(size)
            .fold((0.0_f64, 0.0_f64), |a, b| (a.0.max(b.0), a.1.max(b.1)));
        (width + GAP, height + CAPTION + 8.0)
    }

    fn draw_at(&self, canvas: &dyn Canvas, origin: Point) -> Result<()> {
        let cell = self.cell();
        for (place, strip) in self.strips.iter().enumerate() {
            let left = origin.0 + GAP + (place % self.columns) as f64 * cell.0;
            let top = origin.1 + GAP + (place / self.columns) as f64 * cell.1 + CAPTION;
            canvas.text(&strip.caption, (left, top - CAPTION / 2.0), HPos::Left)?;
            let dot = self.dot(strip);
            for (column, image) in strip.images.iter().enumerate() {
                for (pixel, &ink) in image.iter().enumerate() {
                    let x = left
                        + column as f64 * self.image_width
                        + (pixel % strip.width) as f64 * dot;
                    let y = top + (pixel / strip.width) as f64 * dot;
                    let shade = (245.0 * (1.0 - f64::from(ink) / 255.0)) as u8;
                    canvas.rectangle((x, y), (x + dot, y + dot), RGBColor(shade, shade, shade))?;
                }
            }
        }
        Ok(())
    }
}

impl Drawing for Sheet {
    fn size(&self) -> Point {
        let (cell, count) = (self.cell(), self.strips.len());
        (
            GAP + cell.0 * self.columns.min(count) as f64,
            2.0 * GAP + cell.1 * count.div_ceil(self.columns) as f64,
        )
    }

    fn draw(&self, canvas: &dyn Canvas) -> Result<()> {
        self.draw_at(canvas, (0.0, 0.0))
    }
}

/// A chart with a sheet on its right.
pub(crate) struct Beside(pub Chart, pub Sheet);

impl Drawing for Beside {
    fn size(&self) -> Point {
        let (chart, sheet) = (self.0.size(), self.1.size());
        (chart.0 + sheet.0, chart.1.max(sheet.1))
    }

    fn draw(&self, canvas: &dyn Canvas) -> Result<()> {
        self.0.draw(canvas)?;
        self.1.draw_at(canvas, (self.0.size().0, 0.0))
    }
}
