//! Tables on their way out, in any of the formats that come in.

mod export;
mod parquet;
mod spreadsheet;
mod workbook;

use std::io::{Cursor, Seek, Write};
use std::path::Path;

use anyhow::{Result, bail};
use rayon::prelude::*;

pub use export::{Rows, export_rows};
pub(crate) use spreadsheet::needs_guard;
use spreadsheet::{guarded, mark_for_excel};

use crate::Cell;

const BLOCK_ROWS: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TableFormat {
    /// With its separator.
    Delimited(u8),
    JsonLines,
    Workbook,
    Parquet,
}

/// The type of a parquet column. In the other formats, each cell has its own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CellType {
    Text,
    Whole,
    Count,
    Number,
    Single,
    Truth,
    Date,
    Moment,
    Time,
    Vector,
}

impl TableFormat {
    pub fn of(path: &Path) -> Result<Self> {
        Ok(match &*fewlabel_files::ending(path) {
            "csv" => Self::Delimited(b','),
            "tsv" => Self::Delimited(b'\t'),
            "jsonl" => Self::JsonLines,
            "xlsx" => Self::Workbook,
            "parquet" => Self::Parquet,
            _ => bail!("{} must end in .csv, .tsv, .xlsx, .parquet or .jsonl", path.display()),
        })
    }
}

/// Takes rows batch by batch.
pub struct TableWriter<Out: Write + Seek + Send> {
    body: Body<Out>,
}

enum Body<Out: Write + Seek + Send> {
    Delimited { out: Out, separator: u8, is_ascii: bool },
    JsonLines { out: Out, keys: Vec<String> },
    Workbook(Box<workbook::SheetWriter>, Out),
    Parquet(Box<parquet::FrameWriter<Out>>),
}

impl<Out: Write + Seek + Send> TableWriter<Out> {
    pub fn new(format: TableFormat, columns: &[(&str, CellType)], out: Out) -> Result<Self> {
        let header = Vec::from_iter(columns.iter().map(|column| Cell::Text(column.0.into())));
        Ok(match format {
            TableFormat::JsonLines => Self {
                body: Body::JsonLines { out, keys: header.iter().map(Cell::to_json).collect() },
            },
            TableFormat::Parquet => {
                Self { body: Body::Parquet(parquet::FrameWriter::new(columns, out)?.into()) }
            }
            _ => {
                let mut writer = Self::without_header(format, None, out)?;
                writer.add(&[header])?;
                writer
            }
        })
    }

    /// For delimited text, or a workbook whose `sheet` may have a name.
    pub(crate) fn without_header(
        format: TableFormat,
        sheet: Option<&str>,
        out: Out,
    ) -> Result<Self> {
        let body = match format {
            TableFormat::Delimited(separator) => Body::Delimited { out, separator, is_ascii: true },
            _ => Body::Workbook(workbook::SheetWriter::new(sheet)?.into(), out),
        };
        Ok(Self { body })
    }

    pub fn add(&mut self, rows: &[Vec<Cell>]) -> Result<()> {
        match &mut self.body {
            Body::Delimited { out, separator, is_ascii } => {
                let blocks = rows.par_chunks(BLOCK_ROWS).map(|rows| delimited(rows, *separator));
                for text in blocks.collect::<Result<Vec<_>>>()? {
                    *is_ascii &= text.is_ascii();
                    out.write_all(&text)?;
                }
            }
            Body::JsonLines { out, keys } => {
                let line = |cells: &Vec<Cell>| {
                    let entries = keys
                        .iter()
                        .zip(cells)
                        .map(|(key, cell)| format!("{key}: {}", cell.to_json()));
                    format!("{{{}}}\n", Vec::from_iter(entries).join(", "))
                };
                out.write_all(rows.par_iter().map(line).collect::<String>().as_bytes())?;
            }
            Body::Workbook(sheet, _) => rows.iter().try_for_each(|cells| sheet.add(cells))?,
            Body::Parquet(writer) => writer.add(rows)?,
        }
        Ok(())
    }

    /// What must go before the content, and the content.
    pub fn finish(self) -> Result<(&'static [u8], Out)> {
        Ok(match self.body {
            Body::Delimited { out, is_ascii, .. } => (mark_for_excel(is_ascii), out),
            Body::JsonLines { out, .. } => (b"", out),
            Body::Workbook(sheet, mut out) => sheet.save(&mut out).map(|()| (&[][..], out))?,
            Body::Parquet(writer) => (b"", writer.finish()?),
        })
    }
}

impl TableWriter<Cursor<Vec<u8>>> {
    pub fn into_bytes(self) -> Result<Vec<u8>> {
        let (start, content) = self.finish()?;
        Ok([start, content.get_ref()].concat())
    }
}

/// A cell that was typed into such a file goes back as it was. Other text is guarded.
fn delimited(rows: &[Vec<Cell>], separator: u8) -> Result<Vec<u8>> {
    use std::fmt::Write;
    let mut writer =
        csv::WriterBuilder::new().delimiter(separator).flexible(true).from_writer(Vec::new());
    let mut buffer = String::new();
    for cells in rows {
        for cell in cells {
            buffer.clear();
            match cell {
                Cell::Text(text) => buffer += &guarded(text),
                cell => write!(buffer, "{cell}")?,
            }
            writer.write_field(&buffer)?;
        }
        writer.write_record(None::<&[u8]>)?;
    }
    Ok(writer.into_inner()?)
}
