//! Places new items among a project's, and tells familiar ones from foreign ones.

use std::path::Path;

use anyhow::Result;
use fewlabel_features::{Neighbours, into_unit_rows};
use fewlabel_items::{Values, transpose_glyphs};
use fewlabel_messages::{Error, Progress, Setting, require};
use ndarray::{Array2, s};

use crate::Project;
use crate::corpus::{Reference, closeness, measures};
use crate::encoder::{Embedder, Pretrained, Raw, SuppliedEmbeddings};

/// Glyphs that are tried both ways round.
const TURNED_SAMPLE: usize = 256;
/// They are the wrong way round if this many deviations more of them fit better transposed than
/// chance would give.
const TURNED_EVIDENCE: f32 = 3.0;
/// A smaller difference in closeness is that of a symmetric glyph.
const TURNED_MARGIN: f32 = 0.02;
/// An item loses confidence if it is less familiar than all but this share of the project's.
const RARE_SHARE: f32 = 0.02;

pub(crate) struct Placed {
    /// Of unit length.
    pub points: Array2<f32>,
    /// In the project.
    pub neighbours: Neighbours,
    /// (items, clusters), by the first model.
    pub posterior: Array2<f32>,
    /// See [`closeness`].
    closeness: Vec<f32>,
    /// A factor from 0 to 1 on each item's confidence.
    pub familiarity: Vec<f32>,
}

impl Project {
    /// The model that new items must go through, if any. `place` is where it lies now.
    pub(crate) fn pretrained(
        &self,
        place: Option<&str>,
        progress: &dyn Progress,
    ) -> Result<Option<Pretrained>> {
        let Embedder::Pretrained(identity) = &self.embedder else {
            require!(place.is_none(), "the project has no pretrained encoder");
            return Ok(None);
        };
        Pretrained::find_again(self.corpus.reading.form, identity, place, progress).map(Some)
    }

    /// New items need vectors from elsewhere if the project's had them, and only then. Most models
    /// give vectors of the same width, so that proves nothing.
    pub fn supplied_embeddings(
        &self,
        path: Option<&Path>,
    ) -> Result<Option<SuppliedEmbeddings>, Error> {
        let were_supplied = self.embedder == Embedder::Supplied;
        require!(path.is_some() || !were_supplied, Setting::Embeddings => "the project's vectors were made elsewhere, so new items need theirs from the same model");
        require!(
            path.is_none() || were_supplied,
            "the project makes its own vectors, and others would not match them"
        );
        path.map(SuppliedEmbeddings::read).transpose()
    }

    /// Fails if `values` are glyphs that fit the project far better transposed.
    pub fn check_upright(&self, values: &Values) -> Result<(), Error> {
        if !matches!(values, Values::Images(_)) || self.embedder != Embedder::None {
            return Ok(());
        }
        let count = values.dim().0;
        let mut sample = values
            .select(&Vec::from_iter((0..count).step_by(count.div_ceil(TURNED_SAMPLE).max(1))));
        let upright = self.place(Raw { values: &sample, embeddings: None })?.closeness;
        if let Values::Images(pixels) = &mut sample {
            transpose_glyphs(pixels);
        }
        let turned = self.place(Raw { values: &sample, embeddings: None })?.closeness;
        let wins = |one: &[f32], other: &[f32]| {
            one.iter().zip(other).filter(|(one, other)| **one > *other + TURNED_MARGIN).count()
                as f32
        };
        let (better, worse) = (wins(&turned, &upright), wins(&upright, &turned));
        require!(
            better <= 3.0 * worse || better - worse <= TURNED_EVIDENCE * (better + worse).sqrt(),
            Setting::Transpose => "the images fit the project far better with their rows and columns swapped: {better} of {} do, and {worse} fit worse",
            upright.len()
        );
        Ok(())
    }

    pub(crate) fn place(&self, raw: Raw) -> Result<Placed> {
        self.encoder.check(raw)?;
        let (corpus, search_width) = (&*self.corpus, self.model.projection.search_width());
        let projected = self.model.projection.apply(&**self.encoder, raw);
        let reference =
            fewlabel_nn::cached(&corpus.derived.reference, || Reference::new(corpus, search_width));
        let neighbours = reference.index.search(
            projected.points.slice(s![.., ..search_width]),
            corpus.pool.neighbours.rows.ncols(),
        );
        let own = closeness(&neighbours, &projected.explained_norm);
        let [overall, local] = measures(&neighbours, own, &reference.closeness);
        let rank = |usual: &[f32], value: f32| {
            usual.partition_point(|&other| other < value + 1e-5) as f32
                / (RARE_SHARE * usual.len() as f32 + 1.0)
        };
        let factor = |item: usize| {
            let most = f32::from(projected.explained_norm[item] > 0.0);
            rank(&reference.usual[0], overall[item])
                .min(rank(&reference.usual[1], local[item]))
                .min(most)
        };
        let familiarity = (0..overall.len()).map(factor).collect();
        let posterior = self
            .model
            .posterior(projected.points.view())
            .unwrap_or_else(|| corpus.pool.memberships.mixed_posterior(&neighbours));
        Ok(Placed {
            points: into_unit_rows(projected.points),
            neighbours,
            posterior,
            closeness: overall,
            familiarity,
        })
    }
}
