//! Pictures and files.

use std::io::Cursor;

use anyhow::{Context, Result};
use fewlabel_items::{Cell, CellType, TableFormat, TableWriter};
use fewlabel_pipeline::{Book, ExportOptions, PredictionsFile, Predictor, Silent, counted};
use serde::Deserialize;
use serde_json::json;

use crate::http::{Reply, as_json};
use crate::session::Session;

const CSV: TableFormat = TableFormat::Delimited(b',');
const CSV_TYPE: &str = "text/csv; charset=utf-8";

#[derive(Deserialize)]
pub(crate) struct Export {
    to: Destination,
    #[serde(default)]
    min_confidence: f32,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Destination {
    Csv,
    Xlsx,
    Parquet,
    Folders,
}

fn as_image(bytes: Vec<u8>) -> Result<Reply> {
    Ok((image::guess_format(&bytes)?.to_mime_type(), bytes))
}

impl Session {
    pub fn thumbnail(&self, row: usize) -> Result<Reply> {
        as_image(
            self.corpus()
                .picture(self.check_row(row)?)?
                .context("the item has no image")?
                .as_file()?
                .1,
        )
    }

    /// The thumbnail stands in for a file that is gone.
    pub fn original(&self, row: usize) -> Result<Reply> {
        self.corpus().image_file(self.check_row(row)?).map_or_else(|| self.thumbnail(row), as_image)
    }

    /// As CSV, whatever their file is.
    pub fn labels_table(&self) -> Result<Reply> {
        let (register, columns) = (
            &self.corpus().register,
            ["item", "label", "fingerprint"].map(|name| (name, CellType::Text)),
        );
        let cells = |(row, label): &(usize, String)| {
            [register.names.of(*row).into(), label.clone(), register.fingerprints[*row].to_string()]
                .map(Cell::Text)
                .into()
        };
        let mut writer = TableWriter::new(CSV, &columns, Cursor::new(Vec::new()))?;
        writer.add(&Vec::from_iter(self.books.answers()?.of(Book::Labels).iter().map(cells)))?;
        Ok((CSV_TYPE, writer.into_bytes()?))
    }

    fn current_predictor(&self) -> Result<Predictor> {
        let (_, fit) = self.fitted(|_| false)?;
        fit.predictor
            .clone()
            .with_context(|| fit.error.clone().unwrap_or("There are no labels yet.".into()))
    }

    pub fn predictions_table(&self) -> Result<Reply> {
        let mut file = PredictionsFile::new(CSV, Cursor::new(Vec::new()))?;
        file.add(&self.corpus().register.names, &self.current_predictor()?.predict())?;
        let (start, content) = file.finish()?;
        Ok((CSV_TYPE, [start, content.get_ref()].concat()))
    }

    /// A table comes back as a file. Class folders go into the project's folder.
    pub fn export(&self, Export { to, min_confidence }: Export) -> Result<Reply> {
        let (predictor, options) = (
            self.current_predictor()?,
            ExportOptions { min_confidence, ..ExportOptions::default() },
        );
        let ending = match to {
            Destination::Csv => "csv",
            Destination::Xlsx => "xlsx",
            Destination::Parquet => "parquet",
            Destination::Folders => {
                let path = self.folder.join("export");
                let exported = predictor.export(&path, &options, &Silent)?;
                let (count, left_out) = (counted(exported.count, "item"), exported.left_out);
                return Ok(as_json(
                    json!({ "title": format!("{} has {count}; {left_out} left out", path.display()) }),
                ));
            }
        };
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("export").with_extension(ending);
        predictor.export(&path, &options, &Silent)?;
        Ok(("application/octet-stream", std::fs::read(path)?))
    }
}
