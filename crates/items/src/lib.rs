//! A user's own files: items from folders, arrays and tables, the labels file, and tables going
//! back out.

mod arrays;
mod images;
mod item;
mod labels;
mod reader;
mod source;
mod tables;
mod text;
mod writing;

pub use arrays::{Shades, idx};
pub use images::{Photo, Prepared, as_png, glyph_image, transpose_glyphs};
pub use item::{Fingerprint, Found, Input, Items, Lost, Names, Register, Table, Values};
pub use labels::{Entry, LabelsFile, composed, read_class_shares};
pub use reader::{Batches, ColumnOptions, Form, Format, ItemFile, ReadOptions, Reading};
pub use source::MAX_ITEMS;
pub use tables::{Cell, DayOrder, Feature, Notation, Original, Role, Sheet};
pub use writing::{CellType, Rows, TableFormat, TableWriter, export_rows};

/// Glyphs are squares of this many pixels.
pub const SIDE: usize = 28;
/// From this width on, vectors are taken for embeddings.
pub const EMBEDDING_WIDTH: usize = 48;

fn are_finite(numbers: &[f32]) -> bool {
    // Without an early exit, the loop is vectorised.
    numbers.iter().fold(true, |all, number| all & number.is_finite())
}
