//! Panels of lines, points and bars, in a grid above one legend.

use std::f64::consts::TAU;

use anyhow::Result;
use plotters::style::text_anchor::HPos;
use plotters::style::{Color, RGBColor, WHITE};

use crate::axis::Axis;
use crate::canvas::{Canvas, Drawing, INK, Point, TEXT, text_width};

/// From Okabe and Ito, and Paul Tol. Markers differ too, so no reading rests on colour alone.
const COLOURS: [RGBColor; 13] = [
    RGBColor(0, 0, 0),
    RGBColor(213, 94, 0),
    RGBColor(0, 114, 178),
    RGBColor(230, 159, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(86, 180, 233),
    RGBColor(136, 34, 85),
    RGBColor(153, 153, 51),
    RGBColor(136, 136, 136),
    RGBColor(51, 34, 136),
    RGBColor(17, 119, 51),
    RGBColor(204, 102, 119),
];
/// The corners of a marker, and the turn of the first.
const MARKERS: [(u32, f64); 9] = [
    (16, 0.0),
    (4, 0.125),
    (3, 0.75),
    (4, 0.0),
    (3, 0.25),
    (3, 0.0),
    (3, 0.5),
    (5, 0.75),
    (5, 0.25),
];
/// Lengths drawn and left out.
const DASHES: [Option<(f64, f64)>; 4] =
    [None, Some((8.0, 5.0)), Some((2.0, 4.0)), Some((16.0, 6.0))];
const GRID_LINES: RGBColor = RGBColor(230, 230, 230);
const LINE_HEIGHT: f64 = 1.6 * TEXT;
const LEGEND_SAMPLE: f64 = 40.0;

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Style {
    /// Picks the colour and the marker.
    pub kind: usize,
    pub dash: usize,
    pub has_markers: bool,
}

pub(crate) enum Mark {
    /// Points, each with half of its interval.
    Line(Vec<(Point, Option<f64>)>),
    Dots(Vec<Point>),
    /// From zero, each a unit wide.
    Bars(Vec<Point>),
    /// Texts at points, moved where they would overlap. `true` also marks the points.
    Names(Vec<(Point, String)>, bool),
    Level(f64),
}

pub(crate) struct Panel {
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    pub marks: Vec<(Mark, Style)>,
}

pub(crate) struct Chart {
    pub panels: Vec<Panel>,
    pub columns: usize,
    pub panel_size: Point,
    pub legend: Vec<(String, Style)>,
}

impl Style {
    pub fn of(kind: usize) -> Self {
        Self { kind, ..Self::default() }
    }

    pub fn marked(kind: usize) -> Self {
        Self { kind, dash: 0, has_markers: true }
    }

    fn colour(self) -> RGBColor {
        COLOURS[self.kind % COLOURS.len()]
    }

    fn marker(self, canvas: &dyn Canvas, (x, y): Point, radius: f64) -> Result<()> {
        let (corners, turn) = MARKERS[self.kind % MARKERS.len()];
        let radius = radius * (1.0 + 1.5 / f64::from(corners));
        let angles =
            (0..corners).map(|corner| TAU * (turn + f64::from(corner) / f64::from(corners)));
        let corners: Vec<Point> =
            angles.map(|angle| (x + radius * angle.cos(), y + radius * angle.sin())).collect();
        canvas.polygon(&corners, self.colour().mix(1.0))
    }

    fn line(self, canvas: &dyn Canvas, points: &[Point]) -> Result<()> {
        let Some((drawn, gap)) = DASHES[self.dash % DASHES.len()] else {
            return canvas.line(points, self.colour(), 2.0);
        };
        let mut start = 0.0;
        for &[from, to] in points.array_windows() {
            let length = (to.0 - from.0).hypot(to.1 - from.1).max(1e-9);
            let along = |distance: f64| {
                let part = (distance / length).clamp(0.0, 1.0);
                (from.0 + part * (to.0 - from.0), from.1 + part * (to.1 - from.1))
            };
            while start < length {
                canvas.line(&[along(start), along(start + drawn)], self.colour(), 1.5)?;
                start += drawn + gap;
            }
            start -= length + drawn + gap;
        }
        Ok(())
    }
}

impl Chart {
    fn panels_size(&self) -> Point {
        let (columns, rows) =
            (self.columns.min(self.panels.len()), self.panels.len().div_ceil(self.columns));
        (columns as f64 * self.panel_size.0, rows as f64 * self.panel_size.1)
    }

    /// The width of a legend's entry, and how many fit in a row.
    fn legend_layout(&self) -> (f64, usize) {
        let width = self.legend.iter().map(|entry| text_width(&entry.0)).fold(0.0, f64::max)
            + LEGEND_SAMPLE
            + 30.0;
        (width, (((self.panels_size().0 - 50.0) / width) as usize).max(1))
    }
}

impl Drawing for Chart {
    fn size(&self) -> Point {
        let (width, height) = self.panels_size();
        (
            width,
            height + LINE_HEIGHT * self.legend.len().div_ceil(self.legend_layout().1) as f64 + 8.0,
        )
    }

    fn draw(&self, canvas: &dyn Canvas) -> Result<()> {
        let (width, height) = self.panel_size;
        for (place, panel) in self.panels.iter().enumerate() {
            let (x, y) =
                ((place % self.columns) as f64 * width, (place / self.columns) as f64 * height);
            panel.draw(canvas, (x + 68.0, y + 36.0), (x + width - 24.0, y + height - 56.0))?;
        }
        let (entry_width, per_row) = self.legend_layout();
        for (place, (name, style)) in self.legend.iter().enumerate() {
            let x = 50.0 + (place % per_row) as f64 * entry_width;
            let y = self.panels_size().1 + LINE_HEIGHT * ((place / per_row) as f64 + 0.5);
            style.line(canvas, &[(x, y), (x + LEGEND_SAMPLE, y)])?;
            if style.has_markers {
                style.marker(canvas, (x + LEGEND_SAMPLE / 2.0, y), 3.5)?;
            }
            canvas.text(name, (x + LEGEND_SAMPLE + 8.0, y), HPos::Left)?;
        }
        Ok(())
    }
}

impl Panel {
    fn draw(&self, canvas: &dyn Canvas, (left, top): Point, (right, bottom): Point) -> Result<()> {
        let at = |(x, y): Point| {
            (left + self.x.place(x) * (right - left), bottom - self.y.place(y) * (bottom - top))
        };
        let mut free_from = f64::MIN;
        for (tick, name) in &self.x.ticks {
            let (x, half) = (at((*tick, 1.0)).0, text_width(name) / 2.0);
            canvas.line(&[(x, top), (x, bottom)], GRID_LINES, 0.5)?;
            if x - half >= free_from {
                canvas.text(name, (x, bottom + 14.0), HPos::Center)?;
                free_from = x + half + 4.0;
            }
        }
        for (tick, name) in &self.y.ticks {
            let y = at((1.0, *tick)).1;
            canvas.line(&[(left, y), (right, y)], GRID_LINES, 0.5)?;
            canvas.text(name, (left - 6.0, y), HPos::Right)?;
        }
        canvas.text(&self.title, (left.midpoint(right), top - 16.0), HPos::Center)?;
        canvas.text(&self.x.title, (left.midpoint(right), bottom + 36.0), HPos::Center)?;
        canvas.styled_text(
            &self.y.title,
            (left - 54.0, top.midpoint(bottom)),
            HPos::Center,
            INK,
            true,
        )?;

        for (mark, style) in &self.marks {
            match mark {
                Mark::Line(points) => {
                    style.line(canvas, &Vec::from_iter(points.iter().map(|point| at(point.0))))?;
                    for &((x, y), margin) in points {
                        draw_interval(
                            canvas,
                            margin.map(|margin| [at((x, y - margin)), at((x, y + margin))]),
                            *style,
                        )?;
                        if style.has_markers || points.len() == 1 {
                            style.marker(canvas, at((x, y)), 3.5)?;
                        }
                    }
                }
                Mark::Dots(points) => {
                    let radius = if points.len() > 100 { 1.5 } else { 2.5 };
                    points.iter().try_for_each(|&point| style.marker(canvas, at(point), radius))?;
                }
                Mark::Bars(bars) => {
                    let bar = |&(x, y): &Point| {
                        canvas.rectangle(
                            at((x - 0.38, y.max(0.0))),
                            at((x + 0.38, y.min(0.0))),
                            style.colour(),
                        )
                    };
                    bars.iter().try_for_each(bar)?;
                }
                Mark::Names(names, has_dots) => {
                    let names: Vec<_> =
                        names.iter().map(|(point, name)| (at(*point), name.as_str())).collect();
                    draw_names(
                        canvas,
                        &names,
                        has_dots.then_some(*style),
                        [(left, top), (right, bottom)],
                    )?;
                }
                Mark::Level(level) => style
                    .line(canvas, &[(left, at((1.0, *level)).1), (right, at((1.0, *level)).1)])?,
            }
        }
        canvas.line(&[(left, top), (left, bottom), (right, bottom)], INK, 0.5)
    }
}

fn draw_interval(canvas: &dyn Canvas, ends: Option<[Point; 2]>, style: Style) -> Result<()> {
    let Some(ends) = ends else { return Ok(()) };
    canvas.line(&ends, style.colour(), 1.0)?;
    ends.iter()
        .try_for_each(|&(x, y)| canvas.line(&[(x - 3.0, y), (x + 3.0, y)], style.colour(), 1.0))
}

/// Each name takes the first free place on a spiral around its point.
fn draw_names(
    canvas: &dyn Canvas,
    names: &[(Point, &str)],
    dots: Option<Style>,
    [from, to]: [Point; 2],
) -> Result<()> {
    // Boxes, as a centre and half of the size.
    let mut taken: Vec<(Point, Point)> =
        names.iter().filter(|_| dots.is_some()).map(|name| (name.0, (3.0, 3.0))).collect();
    let first_name = taken.len();
    for &((x, y), name) in names {
        let half = (text_width(name) / 2.0 + 3.0, TEXT / 2.0 + 1.0);
        let is_free = |&(x, y): &Point| {
            (from.0 + half.0..to.0 - half.0).contains(&x)
                && (from.1 + half.1..to.1 - half.1).contains(&y)
                && taken.iter().all(|(at, other)| {
                    (x - at.0).abs() > half.0 + other.0 || (y - at.1).abs() > half.1 + other.1
                })
        };
        let mut spiral = (0..2000)
            .map(f64::from)
            .map(|step| (x + 0.1 * step * (0.4 * step).cos(), y + 0.1 * step * (0.4 * step).sin()));
        let place = spiral.find(is_free).unwrap_or((x, y));
        taken.push((place, half));
        if dots.is_some() {
            canvas.line(&[(x, y), place], COLOURS[9], 0.5)?;
        }
    }
    for (&(point, name), &((x, y), half)) in names.iter().zip(&taken[first_name..]) {
        canvas.rectangle((x - half.0, y - half.1), (x + half.0, y + half.1), WHITE)?;
        canvas.text(name, (x, y), HPos::Center)?;
        dots.map_or(Ok(()), |style| style.marker(canvas, point, 2.5))?;
    }
    Ok(())
}
