//! One table as a parquet file.

use std::fs::File;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use fewlabel_files::{fill_atomically, reading};
use polars::prelude::{KeyValueMetadata, ParquetReader, ParquetWriter, SerReader};
use serde::{Deserialize, Serialize};

use crate::fields::Row;

const FORMAT: &str = "1";
const FORMAT_KEY: &str = "fewlabel.format";
const ABOUT_KEY: &str = "fewlabel";

/// What made a set of tables. Every file has it, as JSON in its metadata.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct About {
    pub experiment: String,
    pub description: String,
    /// The text of the experiment file.
    pub settings: String,
    /// Each model's settings with the defaults filled in, by its name.
    pub models: serde_json::Map<String, serde_json::Value>,
    pub dataset: String,
    pub checksum: String,
    pub n_items: usize,
    /// The budget at which curves and cluster scores are taken.
    pub headline_labels: usize,
    /// The accuracy that charts mark.
    pub target: Option<f64>,
    pub jobs_done: usize,
    pub jobs: usize,
    pub version: String,
    pub processor: String,
}

pub(crate) fn write(path: &Path, rows: &[impl Row], about: &About) -> Result<()> {
    if rows.is_empty() {
        return match std::fs::remove_file(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed.with_context(|| format!("cannot remove {}", path.display())),
        };
    }
    let entries = [(FORMAT_KEY, FORMAT.to_owned()), (ABOUT_KEY, serde_json::to_string(about)?)];
    let metadata =
        KeyValueMetadata::from_static(entries.map(|(key, text)| (key.into(), text)).into());
    fill_atomically(path, |file| {
        let writer = ParquetWriter::new(file).with_key_value_metadata(Some(metadata));
        Ok(writer.finish(&mut Row::to_frame(rows)?).map(drop)?)
    })
}

/// A missing file is an empty table.
pub(crate) fn read<Kind: Row>(path: &Path) -> Result<Vec<Kind>> {
    let read = || Kind::from_frame(&open(path)?.0.finish()?);
    if path.exists() { reading(path, read) } else { Ok(Vec::new()) }
}

/// `None` if `folder` holds no results.
pub fn read_about(folder: &Path) -> Result<Option<About>> {
    let path = ["runs.parquet", "training.parquet"]
        .map(|name| folder.join(name))
        .into_iter()
        .find(|path| path.exists());
    path.map(|path| Ok(reading(&path, || open(&path))?.1)).transpose()
}

fn open(path: &Path) -> Result<(ParquetReader<File>, About)> {
    let mut reader = ParquetReader::new(File::open(path)?);
    let entries = reader.get_metadata()?.key_value_metadata().clone().unwrap_or_default();
    let entry = |key: &str| {
        let found = entries.iter().find(|entry| entry.key == key);
        found.and_then(|entry| entry.value.as_deref()).context("fewlabel did not write it")
    };
    let format = entry(FORMAT_KEY)?;
    ensure!(
        format == FORMAT,
        "it has format {format}, and this version of fewlabel reads up to format {FORMAT}"
    );
    Ok((reader, serde_json::from_str(entry(ABOUT_KEY)?)?))
}
