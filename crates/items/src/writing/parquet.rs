//! Rows of cells as data frames, and those as the row groups of a parquet file.

use std::io::Write;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use chrono::{NaiveDate, NaiveTime};
use polars::io::parquet::write::BatchedWriter;
use polars::prelude::*;
use rayon::prelude::*;

use super::CellType;
use crate::Cell;

pub(super) struct FrameWriter<Out: Write> {
    writer: BatchedWriter<Lent<Out>>,
    out: Arc<Mutex<Out>>,
    columns: Vec<(String, CellType)>,
}

/// polars does not give its writer back.
struct Lent<Out>(Arc<Mutex<Out>>);

impl<Out: Write> Write for Lent<Out> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().expect("no panic under the lock").write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        self.0.lock().expect("no panic under the lock").flush()
    }
}

impl<Out: Write> FrameWriter<Out> {
    pub fn new(columns: &[(&str, CellType)], out: Out) -> Result<Self> {
        let columns = Vec::from_iter(columns.iter().map(|column| (column.0.to_owned(), column.1)));
        let (out, empty) = (Arc::new(Mutex::new(out)), frame(&columns, &[])?);
        Ok(Self { writer: writer(Lent(out.clone())).batched(empty.schema())?, out, columns })
    }

    pub fn add(&mut self, rows: &[Vec<Cell>]) -> Result<()> {
        Ok(self.writer.write_batch(&frame(&self.columns, rows)?)?)
    }

    pub fn finish(self) -> Result<Out> {
        self.writer.finish()?;
        drop(self.writer);
        Arc::into_inner(self.out)
            .and_then(|out| out.into_inner().ok())
            .context("the writer is still in use")
    }
}

/// Statistics would be computed by code that is built without optimisation.
pub(super) fn writer<Out: Write>(out: Out) -> ParquetWriter<Out> {
    ParquetWriter::new(out).with_statistics(StatisticsOptions::empty())
}

pub(super) fn frame(columns: &[(String, CellType)], rows: &[Vec<Cell>]) -> Result<DataFrame> {
    let named = |(place, (name, kind)): (usize, &(String, CellType))| {
        Ok(column(*kind, rows.iter().map(|cells| &cells[place]))?.with_name(name.into()).into())
    };
    Ok(DataFrame::new(
        rows.len(),
        columns.par_iter().enumerate().map(named).collect::<Result<_>>()?,
    )?)
}

fn column<'a>(kind: CellType, cells: impl ExactSizeIterator<Item = &'a Cell>) -> Result<Series> {
    macro_rules! gathered {
        ($chunked:ty, $($cell:pat => $value:expr),*) => {
            <$chunked>::from_iter(cells.map(|cell| match *cell {
                $($cell => Some($value),)*
                _ => None,
            }))
        };
    }
    let first_day = NaiveDate::default();
    Ok(match kind {
        CellType::Text => StringChunked::from_iter(cells.map(|cell| (*cell != Cell::Empty).then(|| cell.to_string()))).into_series(),
        CellType::Whole => gathered!(Int64Chunked, Cell::Whole(number) => number as i64).into_series(),
        CellType::Count => gathered!(UInt64Chunked, Cell::Whole(number) => number as u64).into_series(),
        CellType::Number => gathered!(Float64Chunked, Cell::Number(number) => number, Cell::Whole(number) => number as f64, Cell::Single(number) => number.into()).into_series(),
        CellType::Single => gathered!(Float32Chunked, Cell::Single(number) | Cell::Share(number) => number).into_series(),
        CellType::Truth => gathered!(BooleanChunked, Cell::Truth(truth) => truth).into_series(),
        CellType::Date => gathered!(Int32Chunked, Cell::Date(day) => (day - first_day).num_days() as i32).into_date().into_series(),
        CellType::Moment => gathered!(
            Int64Chunked,
            Cell::Moment(moment) => moment.and_utc().timestamp_micros(),
            Cell::Date(day) => day.and_time(NaiveTime::MIN).and_utc().timestamp_micros()
        )
        .into_datetime(TimeUnit::Microseconds, None)
        .into_series(),
        CellType::Time => gathered!(Int64Chunked, Cell::Time(time) => (time - NaiveTime::MIN).num_nanoseconds().unwrap_or(0)).into_time().into_series(),
        CellType::Vector => {
            let mut lists = ListPrimitiveChunkedBuilder::<Float32Type>::new("".into(), cells.len(), 0, DataType::Float32);
            cells.for_each(|cell| lists.append_opt_slice(if let Cell::Vector(numbers) = cell { Some(numbers) } else { None }));
            lists.finish().into_series()
        }
    })
}
