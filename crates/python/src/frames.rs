//! The columns of a data frame as a parquet file, so that they are read as a user's own file is.

use std::io::Cursor;
use std::path::PathBuf;

use chrono::DateTime;
use fewlabel_items::{Cell, CellType, TableFormat, TableWriter};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::work;

const BLOCK_CELLS: usize = 1 << 21;

enum Column {
    Singles(Vec<f32>),
    Numbers(Vec<f64>),
    Wholes(Vec<Option<i64>>),
    Truths(Vec<Option<bool>>),
    Texts(Vec<Option<String>>),
    /// Microseconds since 1970.
    Moments(Vec<Option<i64>>),
    /// All of one width.
    Vectors(Vec<f32>),
}

impl Column {
    fn new(kind: &str, values: &Bound<PyAny>) -> PyResult<Self> {
        Ok(match kind {
            "single" => Self::Singles(bytemuck::pod_collect_to_vec(values.extract::<&[u8]>()?)),
            "number" => Self::Numbers(bytemuck::pod_collect_to_vec(values.extract::<&[u8]>()?)),
            "vector" => Self::Vectors(bytemuck::pod_collect_to_vec(values.extract::<&[u8]>()?)),
            "whole" => Self::Wholes(values.extract()?),
            "truth" => Self::Truths(values.extract()?),
            "text" => Self::Texts(values.extract()?),
            "moment" => Self::Moments(values.extract()?),
            _ => return Err(PyValueError::new_err(format!("there is no kind of column `{kind}`"))),
        })
    }

    fn kind(&self) -> CellType {
        match self {
            Self::Singles(_) => CellType::Single,
            Self::Numbers(_) => CellType::Number,
            Self::Wholes(_) => CellType::Whole,
            Self::Truths(_) => CellType::Truth,
            Self::Texts(_) => CellType::Text,
            Self::Moments(_) => CellType::Moment,
            Self::Vectors(_) => CellType::Vector,
        }
    }

    /// pandas writes a gap among numbers as NaN.
    fn cell(&self, row: usize, rows: usize) -> Option<Cell> {
        match self {
            Self::Singles(values) => {
                Some(values[row]).filter(|value| !value.is_nan()).map(Cell::Single)
            }
            Self::Numbers(values) => {
                Some(values[row]).filter(|value| !value.is_nan()).map(Cell::Number)
            }
            Self::Wholes(values) => Some(Cell::Whole(values[row]?.into())),
            Self::Truths(values) => values[row].map(Cell::Truth),
            Self::Texts(values) => values[row].clone().map(Cell::Text),
            Self::Moments(values) => {
                Some(Cell::Moment(DateTime::from_timestamp_micros(values[row]?)?.naive_utc()))
            }
            Self::Vectors(values) => {
                Some(Cell::Vector(values.chunks((values.len() / rows).max(1)).nth(row)?.into()))
            }
        }
    }
}

/// Each column is a name, a kind, and `rows` values.
#[pyfunction]
pub fn write_frame(
    path: PathBuf,
    rows: usize,
    columns: Vec<(String, String, Bound<PyAny>)>,
    show: &Bound<PyAny>,
) -> PyResult<()> {
    let columns =
        columns.into_iter().map(|(name, kind, values)| Ok((name, Column::new(&kind, &values)?)));
    let columns = columns.collect::<PyResult<Vec<_>>>()?;
    work::run(show, move |_| {
        let header =
            Vec::from_iter(columns.iter().map(|(name, column)| (name.as_str(), column.kind())));
        let mut writer = TableWriter::new(TableFormat::Parquet, &header, Cursor::new(Vec::new()))?;
        let cells = |&row: &usize| {
            columns.iter().map(|column| column.1.cell(row, rows).unwrap_or_default()).collect()
        };
        for block in Vec::from_iter(0..rows).chunks(BLOCK_CELLS.div_ceil(columns.len().max(1))) {
            writer.add(&block.par_iter().map(cells).collect::<Vec<_>>())?;
        }
        Ok(std::fs::write(path, writer.into_bytes()?)?)
    })
}
