//! What the tests of the readers share.

use fewlabel_items::{Fingerprint, Names, Register};
use polars::prelude::{DataFrame, ParquetWriter, Series};

pub fn register(names: Names) -> Register {
    let fingerprints = (0..names.count() as u64).map(Fingerprint).collect();
    Register { names, fingerprints, former: Vec::new(), id_column: None }
}

pub fn parquet(columns: Vec<Series>) -> Vec<u8> {
    let mut frame =
        DataFrame::new(columns[0].len(), columns.into_iter().map(Into::into).collect()).unwrap();
    let mut bytes = Vec::new();
    ParquetWriter::new(&mut bytes).with_row_group_size(Some(5000)).finish(&mut frame).unwrap();
    bytes
}
