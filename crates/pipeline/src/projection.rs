//! From an encoder's vectors to the points that the models see: principal components, and for
//! glyphs a learnt metric. It is fitted once, and serves new items too.

use std::borrow::Cow;

use anyhow::Result;
use fewlabel_features::{Pca, neighbour_metric};
use fewlabel_items::Values;
use fewlabel_nn::vector::{dot, rows};
use fewlabel_nn::{aligned_matrix, multiply, vectorised};
use ndarray::{Array2, ArrayView2, Axis, s};
use rayon::prelude::*;

use crate::encoder::{Encode, Encoded, Encoder, Raw, Strokes};
use crate::{Features, FitOptions};

const COMPONENTS: usize = 128;
/// Later components of an image add only noise and time to a neighbour search.
pub const IMAGE_SEARCH_WIDTH: usize = COMPONENTS / 2;
/// A table's rows get one more number, of this many times their usual length. Angles between them
/// then follow their distances.
const LIFT: f32 = 1.0;
const BLOCK_ROWS: usize = 256;

#[derive(Clone, Debug)]
pub(crate) struct Projection {
    pub features: Features,
    pub pca: Pca,
    /// It follows the PCA.
    pub metric: Option<Array2<f32>>,
}

pub(crate) struct Projected {
    /// (items, width)
    pub points: Array2<f32>,
    /// The share of each item's length that the principal components keep; 0 for a blank item.
    pub explained_norm: Vec<f32>,
}

/// The stroke features of all `images`, learnt from the first `pool_size`. Those of `fit` are the
/// `refined` ones.
pub fn glyph_features(
    images: ArrayView2<u8>,
    pool_size: usize,
    refined: bool,
) -> Result<Array2<f32>> {
    let (values, encoder) = (Values::Images(images.to_owned()), Strokes { is_flattened: refined });
    let raw = Raw { values: &values, embeddings: None };
    Ok(Projection::fit(Features::Strokes, &encoder, raw, pool_size, refined)?
        .apply(&encoder, raw)
        .points)
}

/// What a fit makes of the items on its way, for other methods to learn from. Only the first
/// `pool_size` items are fitted on.
impl Encoded {
    /// The encoder's vectors: embeddings of unit length, or a table's scores and one-hot columns.
    pub fn vectors(&self, options: &FitOptions, pool_size: usize) -> Result<Array2<f32>> {
        let (_, encoder) = self.encoder(options, pool_size)?;
        Ok(encoded_rows(&*encoder, self.raw(), &Vec::from_iter(0..self.items.count())))
    }

    /// The points that the models see.
    pub fn points(&self, options: &FitOptions, pool_size: usize) -> Result<Array2<f32>> {
        let (features, encoder) = self.encoder(options, pool_size)?;
        let projection =
            Projection::fit(features, &*encoder, self.raw(), pool_size, features.learns_metric())?;
        Ok(projection.apply(&*encoder, self.raw()).points)
    }

    fn encoder(&self, options: &FitOptions, pool_size: usize) -> Result<(Features, Encoder)> {
        let (features, mut pool) = (Features::choose(self, options)?, Cow::Borrowed(self));
        if pool_size < self.items.count() {
            pool.to_mut().remove(&Vec::from_iter(pool_size..self.items.count()));
        }
        Ok((features, Encoder::fit(features, pool.raw())?))
    }
}

pub(crate) fn encoded_rows(encoder: &dyn Encode, raw: Raw, rows: &[usize]) -> Array2<f32> {
    let mut vectors = Array2::zeros((rows.len(), encoder.width()));
    let blocks = vectors.axis_chunks_iter_mut(Axis(0), BLOCK_ROWS).into_par_iter();
    blocks
        .zip(rows.par_chunks(BLOCK_ROWS))
        .for_each(|(mut block, rows)| block.assign(&encoder.encode(raw, rows)));
    vectors
}

impl Projection {
    /// On the first `count` items. `learns_metric` adds one from their neighbours.
    pub fn fit(
        features: Features,
        encoder: &dyn Encode,
        raw: Raw,
        count: usize,
        learns_metric: bool,
    ) -> Result<Self> {
        let sample = encoded_rows(encoder, raw, &Pca::sample_rows((count, encoder.width())));
        let mut projection =
            Self { features, pca: Pca::fit(sample.view(), COMPONENTS)?, metric: None };
        if learns_metric {
            let scores = projection.pca.scores(sample.view());
            projection.metric = Some(neighbour_metric(scores.view(), projection.search_width())?);
        }
        Ok(projection)
    }

    /// Leading columns by which neighbours are found.
    pub fn search_width(&self) -> usize {
        let is_glyph = matches!(self.features, Features::Strokes | Features::Pixels);
        if is_glyph { self.width().min(IMAGE_SEARCH_WIDTH) } else { self.width() }
    }

    pub fn width(&self) -> usize {
        self.pca.components() + usize::from(self.features == Features::Table)
    }

    /// Whether its parts fit each other, and vectors of `width` numbers.
    pub fn suits(&self, width: usize) -> bool {
        let components = self.pca.components();
        [self.pca.axes.nrows(), self.pca.mean.len()] == [width; 2]
            && components > 0
            && self.metric.as_ref().is_none_or(|metric| metric.dim() == (components, components))
    }

    pub fn apply(&self, encoder: &dyn Encode, raw: Raw) -> Projected {
        let components = self.pca.components();
        let mut points = aligned_matrix(raw.values.dim().0, self.width());
        points.slice_mut(s![.., components..]).fill(LIFT * (components as f32).sqrt());
        let stretch = self.pca.axes.column(0).pow2().sum();
        let blocks = points.axis_chunks_iter_mut(Axis(0), BLOCK_ROWS).into_par_iter().enumerate();
        let explained_norm = blocks.flat_map_iter(|(block, out)| {
            let chosen = Vec::from_iter(block * BLOCK_ROWS..block * BLOCK_ROWS + out.nrows());
            let mut vectors = encoder.encode(raw, &chosen);
            let (mut scores, mut out) =
                (aligned_matrix(chosen.len(), components), out.slice_move(s![.., ..components]));
            self.pca.project(&mut vectors, scores.view_mut());
            match &self.metric {
                Some(metric) => multiply(out, scores.view(), metric.view()),
                None => out.assign(&scores),
            }
            let explained = |((&item, whole), scores): ((&usize, &[f32]), &[f32])| {
                let share = vectorised!(
                    (dot(scores, scores) + 1e-12) / (stretch * dot(whole, whole) + 1e-12)
                )
                .sqrt();
                if encoder.is_blank(raw, item) || !share.is_finite() { 0.0 } else { share }
            };
            Vec::from_iter(
                chosen.iter().zip(rows(vectors.view())).zip(rows(scores.view())).map(explained),
            )
        });
        Projected { explained_norm: explained_norm.collect(), points }
    }
}
