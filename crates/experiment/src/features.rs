//! The kinds of features that an experiment can give its methods.

use anyhow::{Context, Result, ensure};
use fewlabel_features::strokes;
use fewlabel_nn::map_blocks;
use fewlabel_pipeline::{IMAGE_SEARCH_WIDTH, Project, glyph_features};
use ndarray::Array2;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Data;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum FeatureKind {
    /// The principal components of [`strokes::stroke_features`].
    Strokes,
    /// What the models of `fit` see, for any items. For glyphs, strokes in the metric that it learns.
    Refined,
    /// What its encoder gives, before the principal components.
    Encoded,
    /// The pixels of the straightened glyph, from 0 to 1.
    Straightened,
    /// The pixels as they are, from 0 to 1.
    Pixels,
}

impl FeatureKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Strokes => "strokes",
            Self::Refined => "refined",
            Self::Encoded => "encoded",
            Self::Straightened => "straightened",
            Self::Pixels => "pixels",
        }
    }

    /// For the keys of results: refined features change with the recipe of `fit`.
    pub fn with_recipe(self, key: Value) -> Value {
        if matches!(self, Self::Refined | Self::Encoded) {
            json!([key, Project::RECIPE])
        } else {
            key
        }
    }

    pub fn is_fitted(self) -> bool {
        matches!(self, Self::Strokes | Self::Refined | Self::Encoded)
    }

    /// How many leading columns a neighbour search should use.
    pub fn search_width(self) -> usize {
        if matches!(self, Self::Strokes | Self::Refined) { IMAGE_SEARCH_WIDTH } else { usize::MAX }
    }

    /// For all items. Only the first `pool_size` of them are learnt from.
    pub fn extract(self, data: &Data, pool_size: usize) -> Result<Array2<f32>> {
        let images = match self {
            Self::Refined => return data.items.points(&data.options, pool_size),
            Self::Encoded => return data.items.vectors(&data.options, pool_size),
            _ => data
                .glyphs()
                .with_context(|| format!("cannot make the features `{}`", self.name()))?,
        };
        ensure!(
            self == Self::Pixels || images.ncols() == strokes::PIXELS,
            "the features `{}` need images of 28 x 28 pixels, and these have {} pixels",
            self.name(),
            images.ncols()
        );
        Ok(match self {
            Self::Pixels => map_blocks(images, images.ncols(), |block, mut out| {
                out.zip_mut_with(&block, |out, &pixel| *out = f32::from(pixel) / 255.0);
            }),
            Self::Straightened => map_blocks(images, strokes::PIXELS, strokes::straightened),
            _ => glyph_features(images, pool_size, false)?,
        })
    }
}
