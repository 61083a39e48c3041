//! The kinds of features that an experiment can give its methods.

use anyhow::{Result, ensure};
use fewlabel_features::strokes;
use fewlabel_nn::map_blocks;
use fewlabel_pipeline::{IMAGE_SEARCH_WIDTH, Project, glyph_features};
use ndarray::{Array2, ArrayView2};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum FeatureKind {
    /// The principal components of [`strokes::stroke_features`].
    Strokes,
    /// Those in the metric that `fit` learns.
    Refined,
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
            Self::Straightened => "straightened",
            Self::Pixels => "pixels",
        }
    }

    /// For the keys of results: refined features change with the recipe of `fit`.
    pub fn with_recipe(self, key: Value) -> Value {
        if self == Self::Refined { json!([key, Project::RECIPE]) } else { key }
    }

    pub fn is_fitted(self) -> bool {
        matches!(self, Self::Strokes | Self::Refined)
    }

    /// How many leading columns a neighbour search should use.
    pub fn search_width(self) -> usize {
        if self.is_fitted() { IMAGE_SEARCH_WIDTH } else { usize::MAX }
    }

    /// For all `images`. Only the first `pool_size` of them are learnt from.
    pub fn extract(self, images: ArrayView2<u8>, pool_size: usize) -> Result<Array2<f32>> {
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
            Self::Strokes | Self::Refined => {
                glyph_features(images, pool_size, self == Self::Refined)?
            }
        })
    }
}
