//! Items from parquet: a column for each number, or a list column of embeddings.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use arrow_array::cast::AsArray;
use arrow_array::types::Float32Type;
use arrow_array::{Array, ArrayRef, Float32Array};
use arrow_cast::cast;
use arrow_schema::{DataType, Field};
use ndarray::{Array2, ArrayView2, Axis, s};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use crate::columns::{Choice, Column, Kind};
use crate::{Items, ReadOptions, check_size};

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

pub(crate) fn read(path: &Path, options: &ReadOptions) -> Result<Items> {
    let reader = ParquetRecordBatchReaderBuilder::try_new(File::open(path)?)
        .context("it is cut short, or no parquet file")?;
    let count = usize::try_from(reader.metadata().file_metadata().num_rows())?;
    let fields = reader.schema().fields().iter();
    let columns: Vec<Column> = fields
        .map(|field| Column { name: field.name().clone(), kind: kind_of(field.data_type()) })
        .collect();
    let choice = Choice::new(&columns, options)?;
    check_size(count, choice.features.len())?;
    let mut used: Vec<usize> = choice.features.iter().copied().chain(choice.id).collect();
    used.sort_unstable();
    let mask = ProjectionMask::roots(reader.parquet_schema(), used.iter().copied());

    let (mut values, mut widths, mut ids, mut first_row) =
        (Array2::zeros((0, 0)), Vec::new(), Vec::new(), 0);
    for batch in reader.with_projection(mask).build()? {
        let batch = batch?;
        ensure!(first_row + batch.num_rows() <= count, "it has more rows than it says");
        let array = |place: usize| batch.column(used.partition_point(|&other| other < place));
        let mut parts = Vec::new();
        for (index, &place) in choice.features.iter().enumerate() {
            let part = numbers(array(place), widths.get(index).copied(), first_row);
            parts.push(part.with_context(|| format!("in the column `{}`", columns[place].name))?);
        }
        if widths.is_empty() {
            widths = parts.iter().map(|part| part.1).collect();
            check_size(count, widths.iter().sum())?;
            values = Array2::zeros((count, widths.iter().sum()));
        }
        let mut rest = values.slice_mut(s![first_row..first_row + batch.num_rows(), ..]);
        for (numbers, width) in &parts {
            let mut part;
            (part, rest) = rest.split_at(Axis(1), *width);
            part.assign(&ArrayView2::from_shape(part.dim(), numbers.values())?);
        }
        if let Some(place) = choice.id {
            ids.extend(
                cast(array(place), &DataType::Utf8)?
                    .as_string::<i32>()
                    .iter()
                    .map(|id| id.unwrap_or_default().trim().to_owned()),
            );
        }
        first_row += batch.num_rows();
    }
    ensure!(first_row == count, "it has fewer rows than it says");
    choice.finish(values, ids, |row| format!("row {row}"))
}

/// A column's numbers, row after row, and how many each row has. That must be `width`, if known.
fn numbers(
    array: &ArrayRef,
    width: Option<usize>,
    first_row: usize,
) -> Result<(Float32Array, usize)> {
    if let Some(row) = (0..array.len()).find(|&row| array.is_null(row)) {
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
    if let Some(place) = flat.iter().position(|value| !value.is_some_and(f32::is_finite)) {
        bail!("row {} (from 0) has a value that is not a finite number", first_row + place / width);
    }
    Ok((flat, width))
}
