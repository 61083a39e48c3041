//! From raw items to vectors. A pretrained model is slow, so it runs once for each item and its
//! embeddings are kept. An [`Encode`] is quick, and runs a block at a time whenever it is needed.

mod cluster;
mod embedding;
mod encoding;
mod glyphs;
mod journal;
mod pretrained;
mod supplied;
mod table;
mod vectors;

use anyhow::{Context, Result, ensure};
use fewlabel_items::{Form, Values};
use ndarray::{Array2, ArrayView2};
use serde::{Deserialize, Serialize};

pub use cluster::{Cluster, encode_task};
pub(crate) use embedding::Embedder;
pub use embedding::Encoded;
pub(crate) use encoding::{Encoding, Known};
pub(crate) use glyphs::{Pixels, Strokes};
pub(crate) use journal::remove_journals;
pub(crate) use pretrained::Pretrained;
pub use supplied::SuppliedEmbeddings;
use table::MixedTable;
pub(crate) use vectors::{Scale, Vectors};

use crate::Features;

/// Past this, squares would overflow.
const LARGEST_NUMBER: f32 = 1e18;

#[derive(Clone, Copy)]
pub(crate) struct Raw<'a> {
    pub values: &'a Values,
    /// Of the photographs or the texts, or made elsewhere.
    pub embeddings: Option<ArrayView2<'a, f32>>,
}

pub(crate) trait Encode: Sync {
    /// Of its vectors.
    fn width(&self) -> usize;

    /// Fails unless the items are of the kind that it was fitted on. The other methods rely on it.
    fn check(&self, raw: Raw) -> Result<()>;

    /// (rows, width), on the calling thread.
    fn encode(&self, raw: Raw, rows: &[usize]) -> Array2<f32>;

    fn is_blank(&self, raw: Raw, row: usize) -> bool;
}

/// Every encoder, with what it has fitted. A project stores it so.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "name", rename_all = "kebab-case")]
pub(crate) enum Encoder {
    Strokes(Strokes),
    Pixels(Pixels),
    Vectors(Vectors),
    MixedTable(MixedTable),
}

impl Encoder {
    pub fn fit(features: Features, raw: Raw) -> Result<Self> {
        let encoder = match (features, raw.values) {
            (Features::Strokes, _) => Self::Strokes(Strokes { is_flattened: true }),
            (Features::Pixels, _) => Self::Pixels(Pixels {}),
            (Features::Table, Values::Table(table)) if MixedTable::is_needed(table) => {
                Self::MixedTable(MixedTable::fit(table, raw.embeddings))
            }
            _ => Self::Vectors(Vectors::fit(raw.numbers()?, features != Features::Table)),
        };
        encoder.check(raw).map(|()| encoder)
    }
}

impl std::ops::Deref for Encoder {
    type Target = dyn Encode;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Strokes(encoder) => encoder,
            Self::Pixels(encoder) => encoder,
            Self::Vectors(encoder) => encoder,
            Self::MixedTable(encoder) => encoder,
        }
    }
}

impl<'a> Raw<'a> {
    /// The embeddings, or else the items' own numbers.
    fn numbers(self) -> Result<ArrayView2<'a, f32>> {
        let form = self.values.form();
        self.embeddings.or(self.values.numbers()).with_context(|| {
            format!("the new items are {form}, and the project's are {}", Form::Vectors)
        })
    }
}

/// Callers of the library may pass any array. Only a table may have gaps.
fn check_numbers(numbers: ArrayView2<f32>, width: usize, allows_gaps: bool) -> Result<()> {
    ensure!(
        numbers.ncols() == width,
        "a new item has {} numbers, and the project's have {width}",
        numbers.ncols()
    );
    let is_sound = |number: &f32| (number.abs() < LARGEST_NUMBER) | (allows_gaps & number.is_nan());
    let bad = numbers
        .rows()
        .into_iter()
        .position(|row| !row.fold(true, |all, number| all & is_sound(number)));
    ensure!(
        bad.is_none(),
        "item {} (from 0) has a number that is not finite, or is over {LARGEST_NUMBER:e}",
        bad.unwrap_or(0)
    );
    Ok(())
}

fn with_unit_rows(mut block: Array2<f32>) -> Array2<f32> {
    fewlabel_nn::vectorised! {
        for row in fewlabel_nn::vector::rows_mut(block.view_mut()) {
            fewlabel_nn::vector::normalise(row);
        }
    }
    block
}
