//! Items from parquet: a column for each number, or a list column of embeddings.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use arrow_array::cast::AsArray;
use arrow_array::types::Float32Type;
use arrow_array::{Array, ArrayRef, Float32Array};
use arrow_cast::cast;
use arrow_schema::{DataType, Field};
use ndarray::Array2;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};
use rayon::prelude::*;

use crate::columns::{Choice, Column, Kind};
use crate::{Extent, Items, ReadOptions, Source, are_finite};

/// Rows that are decoded at once, of plain columns and of lists.
const STEP_ROWS: (usize, usize) = (4096, 512);

fn kind_of(kind: &DataType) -> Kind {
    match kind {
        DataType::List(field) | DataType::LargeList(field) | DataType::FixedSizeList(field, _)
            if field.data_type().is_numeric() =>
        {
            Kind::List
        }
        _ if kind.is_numeric() || *kind == DataType::Boolean => Kind::Number,
        _ => Kind::Other,
    }
}

pub(crate) struct ParquetSource {
    /// They keep step, each with its share of the columns.
    readers: Vec<Reader>,
    choice: Choice,
    /// For each feature column, the numbers of a row, once they are known.
    widths: Vec<usize>,
    step_rows: usize,
    count: usize,
    next: usize,
    extent: Extent,
}

struct Reader {
    batches: ParquetRecordBatchReader,
    /// The table's columns that it gives, ascending.
    places: Vec<usize>,
}

impl ParquetSource {
    pub fn open(path: &Path, options: &ReadOptions, extent: Extent) -> Result<Self> {
        let metadata = ArrowReaderMetadata::load(&File::open(path)?, Default::default())
            .context("it is cut short, or no parquet file")?;
        let count = usize::try_from(metadata.metadata().file_metadata().num_rows())?;
        ensure!(count > 0, "it has no items");
        let fields = metadata.schema().fields().iter();
        let columns: Vec<Column> = fields
            .map(|field| Column { name: field.name().clone(), kind: kind_of(field.data_type()) })
            .collect();
        let choice = Choice::new(&columns, options)?;
        extent.check(count, choice.features.len())?;
        let used =
            Vec::from_iter(BTreeSet::from_iter(choice.features.iter().copied().chain(choice.id)));
        let has_list = used.iter().any(|&place| columns[place].kind == Kind::List);
        let step_rows = if has_list { STEP_ROWS.1 } else { STEP_ROWS.0 };
        let reader = |places: &[usize]| {
            let mask = ProjectionMask::roots(metadata.parquet_schema(), places.iter().copied());
            let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(
                File::open(path)?,
                metadata.clone(),
            );
            Ok(Reader {
                batches: builder.with_projection(mask).with_batch_size(step_rows).build()?,
                places: places.to_vec(),
            })
        };
        let readers = used
            .chunks(used.len().div_ceil(rayon::current_num_threads()))
            .map(reader)
            .collect::<Result<_>>()?;
        Ok(Self { readers, choice, widths: Vec::new(), step_rows, count, next: 0, extent })
    }

    /// The next rows: the numbers of each feature column, and the ids.
    fn step(&mut self, rows: usize) -> Result<(Vec<Float32Array>, Vec<String>)> {
        let read = |reader: &mut Reader| {
            let batch = reader.batches.next().transpose()?.filter(|batch| batch.num_rows() == rows);
            let batch = batch.context("it does not have as many rows as it says")?;
            Ok(Vec::from_iter(reader.places.iter().copied().zip(batch.columns().iter().cloned())))
        };
        let arrays = self.readers.par_iter_mut().map(read).collect::<Result<Vec<_>>>()?.concat();
        let array = |place: usize| &arrays[arrays.partition_point(|other| other.0 < place)].1;
        let (choice, widths, first_row) = (&self.choice, &self.widths, self.next);
        let convert = |(index, &place): (usize, &usize)| {
            numbers(array(place), widths.get(index).copied(), first_row)
                .with_context(|| format!("in the column `{}`", choice.columns[place].name))
        };
        let converted: Vec<_> = choice.features.par_iter().enumerate().map(convert).collect();
        let (parts, widths) = converted.into_iter().collect::<Result<(Vec<_>, Vec<_>)>>()?;
        let mut ids = Vec::new();
        if let Some(place) = choice.id {
            let texts = cast(array(place), &DataType::Utf8)?;
            ids.extend(
                texts.as_string::<i32>().iter().map(|id| id.unwrap_or_default().trim().to_owned()),
            );
        }
        self.widths = widths;
        self.next += rows;
        Ok((parts, ids))
    }
}

impl Source for ParquetSource {
    fn next_batch(&mut self) -> Result<Option<Items>> {
        let (first_row, left) = (self.next, self.count - self.next);
        if left == 0 {
            return Ok(None);
        }
        let (mut parts, mut ids) = self.step(left.min(self.step_rows))?;
        let width = self.widths.iter().sum();
        self.extent.check(left, width)?;
        let count = left.min(self.extent.rows(width).min(left).next_multiple_of(self.step_rows));
        let mut values = vec![0.0; count * width];
        let (widths, mut blocks) =
            (self.widths.clone(), values.chunks_mut(self.step_rows * width).peekable());
        while let Some(rows) = blocks.next() {
            let ahead = blocks.peek().map(|rows| rows.len() / width);
            let (next, ()) = rayon::join(
                || ahead.map(|rows| self.step(rows)),
                || interleave(rows, &parts, &widths),
            );
            if let Some((next, more)) = next.transpose()? {
                parts = next;
                ids.extend(more);
            }
        }
        let values = Array2::from_shape_vec((count, width), values)?;
        self.choice.finish(values, ids, |row| format!("row {}", first_row + row)).map(Some)
    }
}

/// Puts columns side by side, a few rows at a time so that those stay in cache.
fn interleave(rows: &mut [f32], parts: &[Float32Array], widths: &[usize]) {
    const ROWS: usize = 32;
    let total: usize = widths.iter().sum();
    rows.par_chunks_mut(ROWS * total).enumerate().for_each(|(block, rows)| {
        let mut start = 0;
        for (part, &width) in parts.iter().zip(widths) {
            let (numbers, rows) =
                (&part.values()[block * ROWS * width..], rows[start..].chunks_mut(total));
            if width == 1 {
                rows.zip(numbers).for_each(|(row, &number)| row[0] = number);
            } else {
                rows.zip(numbers.chunks(width))
                    .for_each(|(row, numbers)| row[..width].copy_from_slice(numbers));
            }
            start += width;
        }
    });
}

/// A column's numbers, row after row, and how many each row has. That must be `width`, if known.
fn numbers(
    array: &ArrayRef,
    width: Option<usize>,
    first_row: usize,
) -> Result<(Float32Array, usize)> {
    if array.null_count() > 0
        && let Some(row) = (0..array.len()).find(|&row| array.is_null(row))
    {
        bail!("row {} (from 0) is null", first_row + row);
    }
    let (flat, width) = if kind_of(array.data_type()) == Kind::List {
        let lists = cast(
            array,
            &DataType::LargeList(Arc::new(Field::new_list_field(DataType::Float32, true))),
        )?;
        let lists = lists.as_list::<i64>();
        let width = width.unwrap_or(lists.value_length(0) as usize);
        for (row, length) in lists.offsets().lengths().enumerate() {
            ensure!(
                length == width && width > 0,
                "row {} (from 0) has {length} numbers, and the first has {width}",
                first_row + row
            );
        }
        (lists.values().slice(lists.offsets()[0] as usize, width * lists.len()), width)
    } else {
        (cast(array, &DataType::Float32)?, 1)
    };
    let flat = flat.as_primitive::<Float32Type>().clone();
    if (flat.null_count() > 0 || !are_finite(flat.values()))
        && let Some(place) = flat.iter().position(|value| !value.is_some_and(f32::is_finite))
    {
        bail!("row {} (from 0) has a value that is not a finite number", first_row + place / width);
    }
    Ok((flat, width))
}
