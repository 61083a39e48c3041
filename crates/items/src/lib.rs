//! A user's own files: items from image folders, arrays and tables, and the labels file.

mod arrays;
mod batches;
mod class_shares;
mod columns;
mod csv_header;
mod csv_table;
mod delimited;
mod folder;
pub mod idx;
mod labels_file;
mod names;
mod notation;
mod parquet_table;
mod ready_images;
mod scan;
mod spreadsheet;
mod stored_array;

use ndarray::Array2;

pub use batches::Batches;
use batches::{Extent, Source};
pub use class_shares::read_class_shares;
pub use labels_file::{Entry, LabelsFile, composed};
pub use names::Names;
pub use spreadsheet::{as_cell, mark_for_excel};

/// Images are squares of this many pixels.
pub const SIDE: usize = 28;
const MAX_ITEMS: usize = 5_000_000;
const MAX_WIDTH: usize = 16_384;
/// 8 GB of 32-bit numbers.
const MAX_VALUES: usize = 2_000_000_000;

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

fn are_finite(numbers: &[f32]) -> bool {
    // Without an early exit, the loop is vectorised.
    numbers.iter().fold(true, |all, number| all & number.is_finite())
}
