//! Predictions as a table.

use std::io::{Seek, Write};

use anyhow::{Context, Result};
use fewlabel_items::{Cell, CellType, Names, TableFormat, TableWriter};
use rayon::prelude::*;

use crate::Predicted;

const COLUMNS: [(&str, CellType); 7] = [
    ("item", CellType::Text),
    ("label", CellType::Text),
    ("confidence", CellType::Single),
    ("cluster", CellType::Count),
    ("runner_up", CellType::Text),
    ("given", CellType::Truth),
    ("suspect", CellType::Truth),
];
const BLOCK_ROWS: usize = 1 << 16;

/// Takes predictions batch by batch.
pub struct PredictionsFile<Out: Write + Seek + Send> {
    writer: TableWriter<Out>,
    rows: usize,
}

impl<Out: Write + Seek + Send> PredictionsFile<Out> {
    pub fn new(format: TableFormat, out: Out) -> Result<Self> {
        Ok(Self { writer: TableWriter::new(format, &COLUMNS, out)?, rows: 0 })
    }

    /// Names by row number go on from the earlier batches.
    pub fn add(&mut self, names: &Names, predicted: &[Predicted]) -> Result<()> {
        let cells = |row: usize| {
            let Predicted { label, confidence, runner_up, cluster, given, suspect } =
                predicted[row];
            let item = match names {
                Names::Rows(_) => (self.rows + row).to_string(),
                Names::Texts(names) => names[row].clone(),
            };
            let (confidence, cluster) = (Cell::Share(confidence), Cell::Whole(cluster as i128));
            vec![
                Cell::Text(item),
                label.into(),
                confidence,
                cluster,
                runner_up.into(),
                Cell::Truth(given),
                Cell::Truth(suspect),
            ]
        };
        for first in (0..predicted.len()).step_by(BLOCK_ROWS) {
            let rows: Vec<_> = (first..predicted.len().min(first + BLOCK_ROWS))
                .into_par_iter()
                .map(cells)
                .collect();
            self.writer.add(&rows).context("cannot write the predictions")?;
            rows.into_par_iter().for_each(drop);
        }
        self.rows += predicted.len();
        Ok(())
    }

    /// See [`TableWriter::finish`].
    pub fn finish(self) -> Result<(&'static [u8], Out)> {
        self.writer.finish()
    }
}
