//! Items with their embeddings and thumbnails.

use std::path::Path;

use anyhow::{Result, ensure};
use fewlabel_encoders::Identity;
use fewlabel_files::Piece;
use fewlabel_items::{Fingerprint, Items, Names, Values};
use fewlabel_messages::{Error, Progress, Setting, require};
use ndarray::{Array2, Axis};
use serde::{Deserialize, Serialize};

use super::encoding::{Encoding, Results};
use super::{Cluster, Pretrained, Raw, SuppliedEmbeddings};
use crate::FitOptions;

/// Where a project's embeddings come from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Embedder {
    /// It has none.
    #[default]
    None,
    Pretrained(Identity),
    Supplied,
}

/// Items that are ready for [`Project::fit_encoded`](crate::Project::fit_encoded).
#[derive(Clone)]
pub struct Encoded {
    pub items: Items,
    pub(crate) embedder: Embedder,
    pub(crate) embeddings: Option<Array2<f32>>,
    /// For photographs: a JPEG of each.
    pub(crate) thumbnails: Vec<Piece>,
}

impl Encoded {
    /// Runs the encoder that the items need, if any. What is done goes into a hidden journal beside
    /// the path `journal`, and a later run with that path goes on from there.
    pub fn new(
        items: Items,
        options: &FitOptions,
        journal: Option<&Path>,
        progress: &dyn Progress,
    ) -> Result<Self, Error> {
        Ok(Self::with(
            items,
            options,
            Encoding { journal, with_thumbnails: true, ..Encoding::default() },
            progress,
        )?)
    }

    pub(crate) fn with(
        mut items: Items,
        options: &FitOptions,
        encoding: Encoding,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let count = items.values.dim().0;
        ensure!(count > 0, "there are no items");
        ensure!(
            [items.names.count(), items.count()] == [count; 2],
            "there are {} names for {count} items",
            items.names.count()
        );
        items.values = items.values.by_rows();
        let Some(path) = &options.embeddings else {
            let model = Pretrained::choose(&items.values, options.encoder.as_deref(), progress)?;
            return Encoding { model: model.as_ref(), ..encoding }.run(
                items,
                None,
                options.cluster.as_deref(),
                progress,
            );
        };
        require!(options.encoder.is_none(), Setting::Embeddings => "vectors from elsewhere leave nothing for an encoder to do");
        let mut supplied = SuppliedEmbeddings::read(path)?;
        let vectors = supplied.take(&items.names, progress)?;
        supplied.finish()?;
        encoding.run(items, Some(vectors), None, progress)
    }

    /// Leaves out the items at `rows`, which ascend.
    pub fn remove(&mut self, rows: &[usize]) {
        if !rows.is_empty() {
            let others = Vec::from_iter(
                (0..self.items.count()).filter(|row| rows.binary_search(row).is_err()),
            );
            self.embeddings =
                self.embeddings.take().map(|embeddings| embeddings.select(Axis(0), &others));
            self.thumbnails = others
                .iter()
                .filter_map(|&row| self.thumbnails.get_mut(row).map(std::mem::take))
                .collect();
            self.items.remove(rows);
        }
    }

    /// The same for items that give the same vectors.
    pub fn fingerprint(&self) -> Fingerprint {
        let source = match &self.embedder {
            Embedder::Pretrained(identity) => {
                Fingerprint::of_parts(&[identity.weights.as_bytes(), identity.settings.as_bytes()])
            }
            _ => Fingerprint::of_numbers(
                self.embeddings.as_ref().and_then(|all| all.as_slice()).unwrap_or_default(),
            ),
        };
        let reading = Fingerprint::of(&serde_json::to_vec(&self.items.reading).unwrap_or_default());
        Fingerprint::of_all(&[source, reading, Fingerprint::of_all(&self.items.fingerprints)])
    }

    pub(crate) fn raw(&self) -> Raw<'_> {
        Raw {
            values: &self.items.values,
            embeddings: self.embeddings.as_ref().map(|all| all.view()),
        }
    }
}

impl Encoding<'_> {
    /// A file that turns out to be no photograph is left out, with a note.
    pub fn run(
        self,
        items: Items,
        supplied: Option<Array2<f32>>,
        cluster: Option<&dyn Cluster>,
        progress: &dyn Progress,
    ) -> Result<Encoded> {
        let embedder = match (self.model, &supplied) {
            (Some(model), _) => Embedder::Pretrained(model.identity().clone()),
            (None, Some(_)) => Embedder::Supplied,
            (None, None) => Embedder::None,
        };
        if self.model.is_none()
            && !(self.with_thumbnails && matches!(items.values, Values::Photos(_)))
        {
            return Ok(Encoded { items, embedder, embeddings: supplied, thumbnails: Vec::new() });
        }
        let Results { vectors, thumbnails, mut faults, .. } =
            self.embed(&items.values, cluster, progress)?;
        faults.sort();
        // Rows are named by their places, so none may go.
        let has_names = matches!(items.names, Names::Texts(_));
        let fate = if has_names { "left out" } else { "left blank" };
        faults.iter().for_each(|(row, fault)| {
            progress.say(&format!("{fate} {}: {fault}", items.names.of(*row)))
        });
        let gone = Vec::from_iter(faults.iter().map(|fault| fault.0).filter(|_| has_names));
        let mut encoded =
            Encoded { items, embedder, embeddings: Some(supplied.unwrap_or(vectors)), thumbnails };
        encoded.remove(&gone);
        self.model.inspect(|model| model.tell_of(encoded.items.values.texts(), progress));
        Ok(encoded)
    }
}
