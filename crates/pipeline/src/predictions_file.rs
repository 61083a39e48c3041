//! Predictions as CSV, TSV or parquet.

use std::io::{BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use fewlabel_items::{as_cell, mark_for_excel};
use fewlabel_tables::{ItemPrediction, TableWriter};
use rayon::prelude::*;
use tempfile::SpooledTempFile;

use crate::{Names, Predicted};

const HEADER: [&str; 7] =
    ["item", "label", "confidence", "cluster", "runner_up", "given", "suspect"];
const BYTES_IN_MEMORY: usize = 16 << 20;
const BLOCK_ROWS: usize = 4096;

#[derive(Clone, Copy)]
pub enum PredictionsFormat {
    /// With its separator.
    Text(u8),
    Parquet,
}

impl PredictionsFormat {
    /// Refuses a path that holds anything but earlier predictions: it could be someone's labels.
    pub fn for_path(path: &Path) -> Result<Self> {
        let format = match &*path.extension().unwrap_or_default().to_string_lossy().to_lowercase() {
            "csv" => Self::Text(b','),
            "tsv" => Self::Text(b'\t'),
            "parquet" => Self::Parquet,
            _ => bail!("{} must end in .csv, .tsv or .parquet", path.display()),
        };
        if path.metadata().is_ok_and(|file| file.len() > 0) {
            let holds_predictions = match format {
                Self::Parquet => fewlabel_tables::holds_predictions(path),
                Self::Text(separator) => {
                    let mut start = Vec::new();
                    std::fs::File::open(path)?.take(100).read_to_end(&mut start)?;
                    String::from_utf8_lossy(&start)
                        .trim_start_matches('\u{feff}')
                        .starts_with(&header(separator))
                }
            };
            ensure!(
                holds_predictions,
                "{} is not a file of predictions as fewlabel wrote it, and is left as it is",
                path.display()
            );
        }
        fewlabel_files::check_writable(path)?;
        Ok(format)
    }
}

/// Gathers predictions batch by batch, in a temporary file once they are many.
pub struct PredictionsFile {
    body: Body,
    rows: usize,
    folder: PathBuf,
}

enum Body {
    Text { separator: u8, spool: SpooledTempFile, is_ascii: bool },
    Parquet(Box<TableWriter<ItemPrediction, SpooledTempFile>>),
}

impl PredictionsFile {
    /// The temporary file lies `beside` this one, since `$TMPDIR` is often in memory.
    pub fn new(format: PredictionsFormat, beside: &Path) -> Result<Self> {
        let folder = std::path::absolute(beside)?.with_file_name("");
        let mut spool = SpooledTempFile::new_in(BYTES_IN_MEMORY, &folder);
        let body = match format {
            PredictionsFormat::Text(separator) => {
                spool.write_all(header(separator).as_bytes())?;
                Body::Text { separator, spool, is_ascii: true }
            }
            PredictionsFormat::Parquet => {
                Body::Parquet(TableWriter::for_predictions(spool)?.into())
            }
        };
        Ok(Self { body, rows: 0, folder })
    }

    /// Names by row number go on from the earlier batches.
    pub fn add(&mut self, names: &Names, predicted: &[Predicted]) -> Result<()> {
        let first_row = self.rows;
        self.rows += predicted.len();
        let rows_of = |(block, predicted): (usize, &[Predicted])| -> Vec<ItemPrediction> {
            let describe = |(row, found): (usize, &Predicted)| ItemPrediction {
                item: match names {
                    Names::Rows(_) => (first_row + row).to_string(),
                    Names::Texts(names) => names[row].clone(),
                },
                label: found.label.map(String::from),
                confidence: found.confidence,
                cluster: found.cluster,
                runner_up: found.runner_up.map(String::from),
                given: found.given,
                suspect: found.suspect,
            };
            (block * BLOCK_ROWS..).zip(predicted).map(describe).collect()
        };
        let blocks = predicted.par_chunks(BLOCK_ROWS).enumerate().map(rows_of);
        let added = match &mut self.body {
            Body::Parquet(writer) => writer.add(&blocks.flatten_iter().collect::<Vec<_>>()),
            Body::Text { separator, spool, is_ascii } => {
                let texts =
                    blocks.map(|rows| as_text(&rows, *separator)).collect::<Result<Vec<_>>>()?;
                *is_ascii &= texts.iter().all(|text| text.is_ascii());
                texts.iter().try_for_each(|text| Ok(spool.write_all(text)?))
            }
        };
        added.with_context(|| format!("cannot write a temporary file in {}", self.folder.display()))
    }

    pub fn copy_to(self, out: &mut dyn Write) -> Result<()> {
        let mut spool = match self.body {
            Body::Text { spool, is_ascii, .. } => {
                out.write_all(mark_for_excel(is_ascii))?;
                spool
            }
            Body::Parquet(writer) => writer.finish()?,
        };
        spool.rewind()?;
        std::io::copy(&mut BufReader::with_capacity(1 << 20, spool), out)?;
        Ok(())
    }
}

fn header(separator: u8) -> String {
    HEADER.join(&char::from(separator).to_string()) + "\n"
}

fn as_text(rows: &[ItemPrediction], separator: u8) -> Result<Vec<u8>> {
    let mut writer =
        csv::WriterBuilder::new().delimiter(separator).has_headers(false).from_writer(Vec::new());
    for ItemPrediction { item, label, confidence, cluster, runner_up, given, suspect } in rows {
        let [label, runner_up] = [label, runner_up].map(|text| text.as_deref().map(as_cell));
        let confidence = format!("{confidence:.4}");
        writer.serialize((as_cell(item), label, confidence, cluster, runner_up, given, suspect))?;
    }
    Ok(writer.into_inner()?)
}
