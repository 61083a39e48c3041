//! The items' vectors as a table, for other tools or for a fit elsewhere.

use std::path::Path;

use fewlabel_files::Output;
use fewlabel_items::{Cell, CellType, Items, Names, TableFormat, TableWriter};
use fewlabel_messages::{Progress, Result};
use ndarray::{Array2, Axis};
use rayon::prelude::*;

use crate::encoder::{Encoded, Encoder, Encoding, remove_journals};
use crate::projection::encoded_rows;
use crate::{Features, FitOptions};

const BLOCK_ROWS: usize = 1 << 14;

/// The vectors that `embed` gives. A pretrained model's are as it made them, so that those of two
/// runs can be joined.
pub struct Vectors {
    encoded: Encoded,
    encoder: Option<Encoder>,
}

impl Vectors {
    /// A killed run with the same `journal` goes on where it was.
    pub fn new(
        items: Items,
        options: &FitOptions,
        journal: Option<&Path>,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let encoded =
            Encoded::with(items, options, Encoding { journal, ..Encoding::default() }, progress)?;
        let features = Features::choose(&encoded, options)?;
        let needs_encoder = encoded.embeddings.is_none() || features == Features::Table;
        Ok(Self {
            encoder: needs_encoder.then(|| Encoder::fit(features, encoded.raw())).transpose()?,
            encoded,
        })
    }

    pub fn names(&self) -> &Names {
        &self.encoded.items.names
    }

    pub fn of(&self, rows: &[usize]) -> Array2<f32> {
        match (&self.encoder, &self.encoded.embeddings) {
            (Some(encoder), _) => encoded_rows(&**encoder, self.encoded.raw(), rows),
            (_, own) => own.as_ref().expect("embeddings without an encoder").select(Axis(0), rows),
        }
    }
}

/// Writes the columns `item` and `embedding` in input order, and returns the number of rows. A killed
/// run goes on where it was.
pub fn embed(
    items: Items,
    options: &FitOptions,
    path: &Path,
    progress: &dyn Progress,
) -> Result<usize> {
    let (format, output) = (TableFormat::of(path)?, Output::claim(path)?);
    let vectors = Vectors::new(items, options, Some(path), progress)?;
    let mut writer = TableWriter::new(
        format,
        &[("item", CellType::Text), ("embedding", CellType::Vector)],
        output.spool()?,
    )?;
    for rows in Vec::from_iter(0..vectors.names().count()).chunks(BLOCK_ROWS) {
        let block = vectors.of(rows);
        let cells = |(place, &row): (usize, &usize)| {
            vec![
                Cell::Text(vectors.names().of(row).into()),
                Cell::Vector(block.row(place).to_vec()),
            ]
        };
        writer.add(&rows.par_iter().enumerate().map(cells).collect::<Vec<_>>())?;
    }
    let (start, content) = writer.finish()?;
    output.replace(start, content)?;
    remove_journals(path);
    Ok(vectors.names().count())
}
