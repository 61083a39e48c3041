//! A table's own bytes, which a project keeps so that its rows can be shown and given back.

use std::fs::File;
use std::io::Cursor;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use polars::io::mmap::MmapBytesReader;
use polars::prelude::DataFrame;
use rayon::prelude::*;

use super::frames;
use super::parquet::ParquetTable;
use super::plan::Kind;
use super::text_rows::RowTable;
use super::{Cell, Notation, TableFile};
use crate::source::Extent;
use crate::{Format, Input};

/// Each file of the table, with its path in the table's folder if it has parts.
#[derive(Clone)]
pub struct Original(pub Vec<(String, Arc<Vec<u8>>)>);

#[derive(Clone)]
pub(crate) struct Shared(Arc<Vec<u8>>);

#[derive(Clone)]
pub(crate) enum Content {
    Memory(Shared),
    File(PathBuf),
}

impl AsRef<[u8]> for Shared {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl std::fmt::Debug for Original {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter
            .debug_map()
            .entries(self.0.iter().map(|(name, bytes)| (name, bytes.len())))
            .finish()
    }
}

impl Content {
    pub fn open(&self) -> Result<Box<dyn MmapBytesReader>> {
        Ok(match self {
            Self::Memory(bytes) => Box::new(Cursor::new(bytes.clone())),
            Self::File(path) => Box::new(File::open(path)?),
        })
    }

    pub fn bytes(&self) -> Result<Shared> {
        match self {
            Self::Memory(bytes) => Ok(bytes.clone()),
            Self::File(path) => Ok(Shared(std::fs::read(path)?.into())),
        }
    }
}

impl Original {
    pub(crate) fn read(files: &[(String, PathBuf)]) -> Result<Self> {
        let read = |(name, path): &(String, PathBuf)| {
            Ok((name.clone(), fewlabel_files::read_whole(path)?.into()))
        };
        Ok(Self(files.iter().map(read).collect::<Result<_>>()?))
    }

    pub(crate) fn contents(&self) -> Vec<(String, Content)> {
        self.0
            .iter()
            .map(|(name, bytes)| (name.clone(), Content::Memory(Shared(bytes.clone()))))
            .collect()
    }
}

/// All columns of a table, with its rows as the file has them.
pub struct Sheet {
    pub names: Vec<String>,
    /// For each column, whether it holds embeddings or bytes, which mean nothing to a reader.
    pub is_bulky: Vec<bool>,
    /// For delimited text: the separator, and how numbers are written.
    pub notation: Option<(u8, Notation)>,
    body: Body,
}

enum Body {
    Rows { table: Box<RowTable>, starts: Vec<usize> },
    Frame(DataFrame),
}

impl Sheet {
    pub fn open(input: &Input, original: &Original) -> Result<Self> {
        let (contents, options) = (original.contents(), &input.options);
        if input.format == Format::Parquet {
            let frame = ParquetTable::whole_frame(contents)?;
            let is_bulky = |column: &polars::prelude::Column| {
                matches!(frames::kind_of(column.dtype()), Kind::List | Kind::Opaque)
            };
            return Ok(Self {
                names: frame.columns().iter().map(|column| column.name().to_string()).collect(),
                is_bulky: frame.columns().iter().map(is_bulky).collect(),
                notation: None,
                body: Body::Frame(frame),
            });
        }
        let table = RowTable::open(
            input.format,
            &contents.first().context("it is empty")?.1,
            options,
            Extent::Whole,
        )?;
        Ok(Self {
            names: table.columns().iter().map(|column| column.name.clone()).collect(),
            is_bulky: table.columns().iter().map(|column| column.kind == Kind::List).collect(),
            notation: table.notation(),
            body: Body::Rows { starts: table.starts()?, table: table.into() },
        })
    }

    pub(crate) fn frame(&self) -> Option<&DataFrame> {
        if let Body::Frame(frame) = &self.body { Some(frame) } else { None }
    }

    /// The cells of the items at `rows`, which ascend.
    pub fn rows(&self, rows: &[usize]) -> Result<Vec<Vec<Cell>>> {
        match &self.body {
            Body::Frame(frame) => {
                let cells = |&row: &usize| {
                    frame.columns().iter().map(|column| frames::cell(column.get(row)?)).collect()
                };
                rows.par_iter().map(cells).collect()
            }
            Body::Rows { table, starts } => {
                let piece_of = |row: &usize| starts.partition_point(|start| start <= row) - 1;
                let of_piece = |rows: &[usize]| {
                    let piece = piece_of(&rows[0]);
                    anyhow::ensure!(piece + 1 < starts.len(), "the table has no row {}", rows[0]);
                    table.cells(piece, &Vec::from_iter(rows.iter().map(|row| row - starts[piece])))
                };
                let pieces = rows.par_chunk_by(|a, b| piece_of(a) == piece_of(b)).map(of_piece);
                Ok(pieces.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
            }
        }
    }
}
