//! Picks the reader for a path, and takes items from it whole or in batches.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::arrays::ArraySource;
use crate::csv_table::CsvSource;
use crate::folder::{self, FolderSource};
use crate::parquet_table::ParquetSource;
use crate::ready_images::Shades;
use crate::stored_array::StoredArray;
use crate::{Items, MAX_ITEMS, MAX_VALUES, MAX_WIDTH, ReadOptions, Values, ready_images};

/// A batch ends once it has about this many items, or this many numbers.
const BATCH: (usize, usize) = (1 << 15, 1 << 24);

pub(crate) trait Source {
    /// The first call gives items or fails. What was left out is noted once.
    fn next_batch(&mut self) -> Result<Option<Items>>;
}

/// How much of a file is in memory at once.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Extent {
    Whole,
    Batch,
}

impl Extent {
    pub fn rows(self, width: usize) -> usize {
        if self == Self::Whole { usize::MAX } else { BATCH.0.min(BATCH.1.div_ceil(width.max(1))) }
    }

    pub fn check(self, count: usize, width: usize) -> Result<()> {
        let count = count.min(self.rows(width));
        ensure!(count <= MAX_ITEMS, "it has more than the limit of {MAX_ITEMS} items");
        ensure!(width <= MAX_WIDTH, "an item has {width} numbers, and the limit is {MAX_WIDTH}");
        ensure!(count * width <= MAX_VALUES, "it has more than the limit of {MAX_VALUES} numbers");
        Ok(())
    }
}

/// The items of a file or a folder, in order. Names by row number start from 0 in each batch, and a
/// last batch may hold only notes.
pub struct Batches {
    path: PathBuf,
    as_images: bool,
    source: Box<dyn Source>,
    /// For a table of images: those of its first batch, so that all are scaled alike.
    shades: Option<Shades>,
}

impl Items {
    /// A folder of images, or a file whose ending tells its format.
    pub fn read(path: &Path, options: &ReadOptions) -> Result<Self> {
        Batches::open(path, options, Extent::Whole)?.next().context("it has no items")?
    }

    /// As [`read`](Self::read), in memory that does not grow with the file. Only the names
    /// in one folder are held together, to sort them.
    pub fn read_in_batches(path: &Path, options: &ReadOptions) -> Result<Batches> {
        Batches::open(path, options, Extent::Batch)
    }
}

impl Batches {
    fn open(path: &Path, options: &ReadOptions, extent: Extent) -> Result<Self> {
        let source = fewlabel_files::reading(path, || source_for(path, options, extent))?;
        Ok(Self { path: path.to_owned(), as_images: options.as_images, source, shades: None })
    }
}

impl Iterator for Batches {
    type Item = Result<Items>;

    fn next(&mut self) -> Option<Result<Items>> {
        let read = || {
            let Some(mut items) = self.source.next_batch()? else { return Ok(None) };
            if let (true, Values::Vectors(numbers)) = (self.as_images, &mut items.values) {
                items.values = ready_images::from_rows(std::mem::take(numbers), &mut self.shades)?;
            }
            Ok(Some(items))
        };
        fewlabel_files::reading(&self.path, read).transpose()
    }
}

fn source_for(path: &Path, options: &ReadOptions, extent: Extent) -> Result<Box<dyn Source>> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let from_array = |(array, note), is_transposed| {
        ArraySource::new(array, note, options.as_images, is_transposed, extent).map(Box::new)
    };
    let source: Box<dyn Source> = match name.rsplit('.').next().unwrap_or_default() {
        _ if path.metadata()?.is_dir() => Box::new(FolderSource::new(path, extent)),
        "csv" | "tsv" | "txt" | "tab" => {
            return Ok(Box::new(CsvSource::open(path, options, extent)?));
        }
        "parquet" | "pq" => return Ok(Box::new(ParquetSource::open(path, options, extent)?)),
        "npy" => from_array((StoredArray::from_npy(path, extent)?, None), false)?,
        "npz" => from_array(StoredArray::from_npz(path, options.array.as_deref(), extent)?, false)?,
        _ if folder::is_image(path) => Box::new(FolderSource::new(path, extent)),
        _ if name.contains("idx") => {
            from_array((StoredArray::from_idx(path, extent)?, None), name.starts_with("emnist"))?
        }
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
    Ok(source)
}
