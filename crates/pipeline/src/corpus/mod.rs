//! A project's items: who they are, what they look like, and where the model has put them.

mod deferred;
mod files;
mod map;
mod previews;
mod reference;

use std::ops::Range;
use std::sync::OnceLock;

use anyhow::{Context, Result};
use fewlabel_decoders::{Chooser, Pool};
use fewlabel_files::Piece;
use fewlabel_items::{Fingerprint, Input, Items, Original, Reading, Register, Sheet, Values};
use fewlabel_nn::{cached, vector, vectorised};
use ndarray::Array2;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub(crate) use deferred::Deferred;
pub(crate) use files::InputFiles;
pub use map::Map;
pub use previews::{Picture, Preview};
pub(crate) use reference::{Reference, closeness, measures};

pub struct Corpus {
    pub register: Register,
    /// What the reader worked out at the fit.
    pub reading: Reading,
    pub inputs: Vec<Input>,
    pub(crate) history: History,
    pub(crate) contents: Contents,
    pub(crate) pool: Pool,
    /// See [`Projected::explained_norm`](crate::projection::Projected::explained_norm).
    pub(crate) explained_norm: Vec<f32>,
    pub(crate) derived: Derived,
}

/// What a project remembers of earlier days.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct History {
    /// The number of items before each `add`.
    pub additions: Vec<usize>,
    /// The labels that came with the items.
    pub input_labels: Vec<(usize, String)>,
    /// Items that an earlier fit had. A label typed by hand may still mean them.
    pub retired: Vec<(String, Fingerprint)>,
    /// Projects before format 3 kept no fingerprints, so those of their points stand in.
    pub has_stand_ins: bool,
}

/// The items themselves.
pub(crate) struct Contents {
    /// `None` for vectors that the inputs' own tables have, and for an older project's wide ones.
    pub values: Deferred<Option<Values>>,
    pub embeddings: Deferred<Option<Array2<f32>>>,
    pub thumbnails: Deferred<Vec<Piece>>,
    /// For each input.
    pub originals: Deferred<Vec<Option<Original>>>,
}

/// What is computed on first use.
#[derive(Default)]
pub(crate) struct Derived {
    chooser: OnceLock<Chooser>,
    sheets: OnceLock<Vec<Option<Sheet>>>,
    pub reference: OnceLock<Reference>,
}

impl Corpus {
    pub fn count(&self) -> usize {
        self.register.count()
    }

    pub fn is_blank(&self, row: usize) -> bool {
        self.explained_norm[row] == 0.0
    }

    /// The nearest first.
    pub fn neighbours(&self, row: usize) -> impl Iterator<Item = usize> {
        self.pool.neighbours.rows.row(row).into_iter().map(|&other| other as usize)
    }

    /// The cosine of each item with the one at `row`.
    pub fn likeness(&self, row: usize) -> Vec<f32> {
        let (points, own) = (self.pool.points.view(), vector::row(self.pool.points.view(), row));
        (0..self.count())
            .into_par_iter()
            .with_min_len(4096)
            .map(|other| vectorised!(vector::dot(vector::row(points, other), own)))
            .collect()
    }

    /// The items of one of the first model's clusters, the most typical first.
    pub fn members(&self, cluster: usize) -> &[u32] {
        self.chooser().members(cluster)
    }

    pub(crate) fn chooser(&self) -> &Chooser {
        cached(&self.derived.chooser, || Chooser::new(&self.pool))
    }

    /// For each input, the rows of its items.
    pub(crate) fn spans(&self) -> impl Iterator<Item = (&Input, Range<usize>)> {
        self.inputs.iter().scan(0, |first, input| {
            let rows = *first..*first + input.taken_count();
            *first = rows.end;
            Some((input, rows))
        })
    }

    /// For each input that is a table.
    pub(crate) fn sheets(&self) -> Result<&[Option<Sheet>]> {
        if let Some(sheets) = self.derived.sheets.get() {
            return Ok(sheets);
        }
        let originals = self.inputs.iter().zip(self.contents.originals.get()?);
        let open = |(input, original): (&Input, &Option<Original>)| {
            original.as_ref().map(|original| Sheet::open(input, original)).transpose()
        };
        let sheets = originals.map(open).collect::<Result<_>>()?;
        Ok(self.derived.sheets.get_or_init(|| sheets))
    }

    /// As they were read, for another fit.
    pub(crate) fn items(&self) -> Result<Items> {
        let with_original = |(input, original): (&Input, &Option<Original>)| Input {
            original: original.clone(),
            ..input.clone()
        };
        let inputs = Vec::from_iter(
            self.inputs.iter().zip(self.contents.originals.get()?).map(with_original),
        );
        let values = match self.contents.values.get()? {
            Some(values) => values.clone(),
            None => {
                let mut parts = inputs.iter().map(|input| input.read_again(&self.reading));
                let first = parts.next().context("the project has no inputs")??;
                parts.try_fold(first, |mut all, part| all.append(part?).map(|()| all))?
            }
        };
        Ok(Items {
            values,
            names: self.register.names.clone(),
            fingerprints: self.register.fingerprints.clone(),
            labels: self.history.input_labels.clone(),
            reading: self.reading.clone(),
            inputs,
            notes: Vec::new(),
        })
    }
}
