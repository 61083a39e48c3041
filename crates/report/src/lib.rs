//! Charts and the written report. All is drawn from tables, and no method is known by name.

mod accuracy;
mod answer;
mod axis;
mod canvas;
mod chart;
mod contact;
mod grids;
mod markdown;
mod model_figures;
mod page_file;
mod sheet;
mod trust;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fewlabel_files::write_atomically;
use fewlabel_tables::{About, Tables};

use crate::canvas::Drawing;
pub use crate::contact::{image_sheet, text_sheet};
pub use crate::grids::{Grid, grids};
pub use crate::page_file::check_folder;

/// A drawing with its place in the report.
struct Figure {
    /// Within the results folder, without an extension.
    path: String,
    caption: String,
    drawing: Box<dyn Drawing>,
}

/// Writes `README.md` and its figures into `folder`. Returns where an edited one has gone.
pub fn write(folder: &Path, tables: &Tables, about: &About) -> Result<Option<PathBuf>> {
    fewlabel_files::create_folder(&folder.join("figures"))?;
    let mut charts = accuracy::figures(tables, about);
    charts.extend(trust::figures(tables));
    let model_figures = model_figures::figures(tables, about);
    for figure in charts.iter().chain(model_figures.iter().flat_map(|(_, figures)| figures)) {
        let png = canvas::png(&*figure.drawing)
            .with_context(|| format!("cannot draw {}", figure.path))?;
        write_atomically(&folder.join(format!("{}.png", figure.path)), &png)?;
    }
    for figure in &charts {
        write_atomically(
            &folder.join(format!("{}.svg", figure.path)),
            canvas::svg(&*figure.drawing)?.as_bytes(),
        )?;
    }
    for (place, example) in tables.confusions.iter().enumerate() {
        markdown::example_path(place, example)
            .map(|path| write_atomically(&folder.join(path), &example.image))
            .transpose()?;
    }
    page_file::replace(folder, &markdown::report(tables, about, &charts, &model_figures))
}

/// Each value once, in the order of first appearance.
fn distinct<T: PartialEq>(values: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = Vec::new();
    for value in values {
        if !seen.contains(&value) {
            seen.push(value);
        }
    }
    seen
}

/// 145600 as 145,600.
fn thousands(number: usize) -> String {
    if number < 1000 {
        number.to_string()
    } else {
        format!("{},{:03}", thousands(number / 1000), number % 1000)
    }
}
