//! One table as a parquet file.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::marker::PhantomData;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use arrow_schema::{FieldRef, Schema};
use fewlabel_files::{reading, write_atomically};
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
    let mut writer = TableWriter::new(Vec::new(), (ABOUT_KEY, serde_json::to_string(about)?))?;
    writer.add(rows)?;
    write_atomically(path, &writer.finish()?)
}

/// Writes rows to `Out` as parquet, a group at a time.
pub struct TableWriter<Row, Out: Write + Send> {
    fields: Vec<FieldRef>,
    writer: ArrowWriter<Out>,
    row: PhantomData<Row>,
}

impl<Out: Write + Send> TableWriter<ItemPrediction, Out> {
    pub fn for_predictions(out: Out) -> Result<Self> {
        Self::new(out, (PREDICTIONS_KEY, env!("CARGO_PKG_VERSION").into()))
    }
}

impl<Row: Serialize + DeserializeOwned, Out: Write + Send> TableWriter<Row, Out> {
    fn new(out: Out, entry: (&str, String)) -> Result<Self> {
        let fields = Vec::<FieldRef>::from_type::<Row>(TracingOptions::default())?;
        let metadata = [(FORMAT_KEY, FORMAT.to_owned()), entry];
        let properties = WriterProperties::builder()
            .set_compression(Compression::ZSTD(ZstdLevel::default()))
            .set_key_value_metadata(Some(
                metadata.map(|(key, value)| KeyValue::new(key.into(), value)).into(),
            ))
            .build();
        let writer =
            ArrowWriter::try_new(out, Schema::new(fields.clone()).into(), Some(properties))?;
        Ok(Self { fields, writer, row: PhantomData })
    }

    pub fn add(&mut self, rows: &[Row]) -> Result<()> {
        self.writer.write(&serde_arrow::to_record_batch(&self.fields, &rows)?)?;
        Ok(self.writer.flush()?)
    }

    pub fn finish(self) -> Result<Out> {
        Ok(self.writer.into_inner()?)
    }
}

/// Whether `path` came from [`TableWriter::for_predictions`].
pub fn holds_predictions(path: &Path) -> bool {
    let reader =
        File::open(path).ok().and_then(|file| ParquetRecordBatchReaderBuilder::try_new(file).ok());
    reader.is_some_and(|reader| metadata(&reader, PREDICTIONS_KEY).is_ok())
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

fn open(path: &Path) -> Result<(ParquetRecordBatchReaderBuilder<File>, About)> {
    let reader = ParquetRecordBatchReaderBuilder::try_new(File::open(path)?)?;
    let format = metadata(&reader, FORMAT_KEY)?;
    ensure!(
        format == FORMAT,
        "it has format {format}, and this version of fewlabel reads up to format {FORMAT}"
    );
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
