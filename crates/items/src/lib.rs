//! A user's own files: items from image folders, arrays and tables, and the labels file.

mod arrays;
mod columns;
mod csv_header;
mod csv_table;
mod delimited;
mod folder;
mod labels_file;
mod names;
mod notation;
mod parquet_table;
mod scan;

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use ndarray::Array2;

pub use delimited::{as_cell, marked_for_excel};
pub use labels_file::{Entry, LabelsFile, read_class_shares};
pub use names::Names;

/// Images are squares of this many pixels.
pub const SIDE: usize = 28;
pub const MAX_ITEMS: usize = 5_000_000;
pub const MAX_WIDTH: usize = 16_384;
/// 8 GB of 32-bit numbers.
pub const MAX_VALUES: usize = 2_000_000_000;

/// A row for each item.
#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    /// [`SIDE`] x [`SIDE`] pixels, with light ink on black.
    Images(Array2<u8>),
    Vectors(Array2<f32>),
}

#[derive(Clone, Debug)]
pub struct Items {
    pub values: Values,
    pub names: Names,
    /// For a table, the columns that the values come from.
    pub columns: Vec<String>,
    pub id_column: Option<String>,
    /// What was left out or assumed, to show to the user.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    pub id_column: Option<String>,
    pub ignore_columns: Vec<String>,
    /// Columns to use even though they look like an index or a label.
    pub keep_columns: Vec<String>,
    /// If not empty, a table must have these columns, and only they are used.
    pub only_columns: Vec<String>,
    /// Which array of an npz file.
    pub array: Option<String>,
    /// Takes vectors of a square width for images.
    pub as_images: bool,
}

impl Values {
    /// (items, numbers for each)
    pub fn dim(&self) -> (usize, usize) {
        match self {
            Self::Images(pixels) => pixels.dim(),
            Self::Vectors(numbers) => numbers.dim(),
        }
    }
}

impl From<Values> for Items {
    /// Items that are named by their row numbers.
    fn from(values: Values) -> Self {
        Self {
            names: Names::Rows(values.dim().0),
            values,
            columns: Vec::new(),
            id_column: None,
            notes: Vec::new(),
        }
    }
}

impl Items {
    /// A folder of images, or a file whose ending tells its format.
    pub fn read(path: &Path, options: &ReadOptions) -> Result<Self> {
        let items = read_by_ending(path, options)
            .with_context(|| format!("cannot read {}", path.display()))?;
        match items.values {
            Values::Vectors(numbers) if options.as_images => {
                let (count, width) = numbers.dim();
                let side = width.isqrt();
                ensure!(
                    side * side == width,
                    "{} has {width} numbers for each item, which is no square image",
                    path.display()
                );
                Ok(Self {
                    values: arrays::images(
                        numbers.into_shape_with_order((count, side, side))?.view(),
                    ),
                    ..items
                })
            }
            _ => Ok(items),
        }
    }
}

fn read_by_ending(path: &Path, options: &ReadOptions) -> Result<Items> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let items = match name.rsplit('.').next().unwrap_or_default() {
        _ if path.metadata()?.is_dir() => folder::read(path)?,
        "csv" | "tsv" | "txt" | "tab" => return csv_table::read(path, options),
        "parquet" | "pq" => return parquet_table::read(path, options),
        "npy" => arrays::read_npy(path)?,
        "npz" => arrays::read_npz(path, options.array.as_deref())?,
        _ if name.contains("idx") => arrays::read_idx(path, name.starts_with("emnist"))?,
        _ if folder::is_image(path) => folder::read_one(path)?,
        _ => bail!(
            "items come from a folder of images, or from a npy, npz, IDX, CSV, TSV or parquet file"
        ),
    };
    let names_columns = options.id_column.is_some()
        || !options.ignore_columns.is_empty()
        || !options.keep_columns.is_empty();
    ensure!(
        !names_columns || !options.only_columns.is_empty(),
        "it is not a table, so it has no columns to name"
    );
    Ok(items)
}

fn check_size(count: usize, width: usize) -> Result<()> {
    ensure!(count <= MAX_ITEMS, "it has more than the limit of {MAX_ITEMS} items");
    ensure!(width <= MAX_WIDTH, "an item has {width} numbers, and the limit is {MAX_WIDTH}");
    ensure!(count * width <= MAX_VALUES, "it has more than the limit of {MAX_VALUES} numbers");
    Ok(())
}
