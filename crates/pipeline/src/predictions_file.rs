//! Predictions as CSV, TSV or parquet.

use std::io::Read;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use fewlabel_items::as_cell;

use fewlabel_tables::{ItemPrediction, predictions_as_parquet, write_atomically};

use crate::{Names, Predicted};

const HEADER: [&str; 7] =
    ["item", "label", "confidence", "cluster", "runner_up", "given", "suspect"];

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
                        .starts_with(&(HEADER.join(&char::from(separator).to_string()) + "\n"))
                }
            };
            ensure!(
                holds_predictions,
                "{} is not a file of predictions as fewlabel wrote it, and is left as it is",
                path.display()
            );
        }
        Ok(format)
    }

    pub fn write(self, path: &Path, names: &Names, predicted: &[Predicted]) -> Result<()> {
        write_atomically(path, &self.to_bytes(names, predicted)?)
    }

    pub fn to_bytes(self, names: &Names, predicted: &[Predicted]) -> Result<Vec<u8>> {
        let Self::Text(separator) = self else {
            let row = |(row, found): (usize, &Predicted)| ItemPrediction {
                item: names.of(row).into(),
                label: found.label.map(String::from),
                confidence: found.confidence,
                cluster: found.cluster,
                runner_up: found.runner_up.map(String::from),
                given: found.given,
                suspect: found.suspect,
            };
            return predictions_as_parquet(&Vec::from_iter(predicted.iter().enumerate().map(row)));
        };
        let mut writer = csv::WriterBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .from_writer(Vec::new());
        writer.write_record(HEADER)?;
        for (row, found) in predicted.iter().enumerate() {
            let confidence = format!("{:.4}", found.confidence);
            let (label, runner_up) = (found.label.map(as_cell), found.runner_up.map(as_cell));
            writer.serialize((
                as_cell(&names.of(row)),
                label,
                confidence,
                found.cluster,
                runner_up,
                found.given,
                found.suspect,
            ))?;
        }
        Ok(fewlabel_items::marked_for_excel(writer.into_inner()?))
    }
}
