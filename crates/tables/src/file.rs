//! One table as a parquet file.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use arrow_schema::FieldRef;
use atomic_write_file::AtomicWriteFile;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_arrow::schema::{SchemaLike, TracingOptions};

use crate::ItemPrediction;

const PREDICTIONS_KEY: &str = "fewlabel.predictions";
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

/// A reader never sees half of a file, and a kill leaves the old one. A link stays a link.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        let mut file = AtomicWriteFile::open(path.canonicalize().as_deref().unwrap_or(path))?;
        file.write_all(bytes)?;
        file.commit()
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

pub(crate) fn write<Row: Serialize + DeserializeOwned>(
    path: &Path,
    rows: &[Row],
    about: &About,
) -> Result<()> {
    if rows.is_empty() {
        return match std::fs::remove_file(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed.with_context(|| format!("cannot remove {}", path.display())),
        };
    }
    write_atomically(path, &encode(rows, (ABOUT_KEY, serde_json::to_string(about)?))?)
}

pub fn predictions_as_parquet(rows: &[ItemPrediction]) -> Result<Vec<u8>> {
    encode(rows, (PREDICTIONS_KEY, env!("CARGO_PKG_VERSION").into()))
}

/// Whether `path` came from [`predictions_as_parquet`].
pub fn holds_predictions(path: &Path) -> bool {
    let reader =
        File::open(path).ok().and_then(|file| ParquetRecordBatchReaderBuilder::try_new(file).ok());
    reader.is_some_and(|reader| metadata(&reader, PREDICTIONS_KEY).is_ok())
}

fn encode<Row: Serialize + DeserializeOwned>(
    rows: &[Row],
    entry: (&str, String),
) -> Result<Vec<u8>> {
    let fields = Vec::<FieldRef>::from_type::<Row>(TracingOptions::default())?;
    let batch = serde_arrow::to_record_batch(&fields, &rows)?;
    let metadata = [(FORMAT_KEY, FORMAT.to_owned()), entry];
    let properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .set_key_value_metadata(Some(
            metadata.map(|(key, value)| KeyValue::new(key.into(), value)).into(),
        ))
        .build();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties))?;
    writer.write(&batch)?;
    Ok(writer.into_inner()?)
}

/// A missing file is an empty table.
pub(crate) fn read<Row: DeserializeOwned>(path: &Path) -> Result<Vec<Row>> {
    let read = || -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        for batch in open(path)?.0.build()? {
            rows.extend(serde_arrow::from_record_batch::<Vec<Row>>(&batch?)?);
        }
        Ok(rows)
    };
    if path.exists() {
        read().with_context(|| format!("cannot read {}", path.display()))
    } else {
        Ok(Vec::new())
    }
}

/// `None` if `folder` holds no results.
pub fn read_about(folder: &Path) -> Result<Option<About>> {
    let path = ["runs.parquet", "training.parquet"]
        .map(|name| folder.join(name))
        .into_iter()
        .find(|path| path.exists());
    path.map(|path| Ok(open(&path).with_context(|| format!("cannot read {}", path.display()))?.1))
        .transpose()
}

fn open(path: &Path) -> Result<(ParquetRecordBatchReaderBuilder<File>, About)> {
    let reader = ParquetRecordBatchReaderBuilder::try_new(File::open(path)?)?;
    let format = metadata(&reader, FORMAT_KEY)?;
    ensure!(format == FORMAT, "it has format {format}, and this version reads format {FORMAT}");
    let about = serde_json::from_str(&metadata(&reader, ABOUT_KEY)?)?;
    Ok((reader, about))
}

fn metadata(reader: &ParquetRecordBatchReaderBuilder<File>, key: &str) -> Result<String> {
    let mut entries = reader.metadata().file_metadata().key_value_metadata().into_iter().flatten();
    entries
        .find(|entry| entry.key == key)
        .and_then(|entry| entry.value.clone())
        .context("fewlabel did not write it")
}
