//! The items' vectors as a table, for other tools or for a fit elsewhere.

use std::path::Path;

use fewlabel_files::Output;
use fewlabel_items::{Cell, CellType, Items, TableFormat, TableWriter};
use fewlabel_messages::{Progress, Result};
use rayon::prelude::*;

use crate::encoder::{Encoded, Encoder, Encoding, remove_journals};
use crate::{Features, FitOptions};

const BLOCK_ROWS: usize = 1 << 14;

/// Writes the columns `item` and `embedding` in input order, and returns the number of rows. A killed
/// run goes on where it was.
pub fn embed(
    items: Items,
    options: &FitOptions,
    path: &Path,
    progress: &dyn Progress,
) -> Result<usize> {
    let (format, output) = (TableFormat::of(path)?, Output::claim(path)?);
    let encoded = Encoded::with(
        items,
        options,
        Encoding { journal: Some(path), ..Encoding::default() },
        progress,
    )?;
    let features = Features::choose(&encoded, options)?;
    // A pretrained model's vectors go out as they are, so that those of two runs can be joined.
    let own = encoded.embeddings.as_ref().filter(|_| features != Features::Table);
    let encoder = own.is_none().then(|| Encoder::fit(features, encoded.raw())).transpose()?;
    let mut writer = TableWriter::new(
        format,
        &[("item", CellType::Text), ("embedding", CellType::Vector)],
        output.spool()?,
    )?;
    for rows in Vec::from_iter(0..encoded.items.count()).chunks(BLOCK_ROWS) {
        let cells = rows.par_chunks(256).flat_map_iter(|rows| {
            let vectors = match (own, &encoder) {
                (Some(own), _) => own.select(ndarray::Axis(0), rows),
                (_, encoder) => encoder
                    .as_ref()
                    .expect("an encoder for the other items")
                    .encode(encoded.raw(), rows),
            };
            let name = |row: usize| Cell::Text(encoded.items.names.of(row).into());
            Vec::from_iter(
                rows.iter()
                    .zip(vectors.rows())
                    .map(|(&row, vector)| vec![name(row), Cell::Vector(vector.to_vec())]),
            )
        });
        writer.add(&cells.collect::<Vec<_>>())?;
    }
    let (start, content) = writer.finish()?;
    output.replace(start, content)?;
    remove_journals(path);
    Ok(encoded.items.count())
}
