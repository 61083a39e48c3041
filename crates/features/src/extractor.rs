//! The kinds of features, and the fitted map from images to them.

use anyhow::{Result, ensure};
use fewlabel_nn::map_blocks;
use ndarray::{Array2, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

use crate::{Pca, strokes};

const STROKE_COMPONENTS: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FeatureKind {
    /// The principal components of [`strokes::stroke_features`].
    Strokes,
    /// The pixels of the straightened glyph, from 0 to 1.
    Straightened,
    /// The pixels as they are, from 0 to 1.
    Pixels,
}

impl FeatureKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Strokes => "strokes",
            Self::Straightened => "straightened",
            Self::Pixels => "pixels",
        }
    }

    /// How many leading columns a neighbour search should use. Later principal components add
    /// only noise and time.
    pub fn search_width(self) -> usize {
        if self == Self::Strokes { STROKE_COMPONENTS / 2 } else { usize::MAX }
    }
}

/// Turns images, each a row of bytes, into features. It serves new images as well as those that
/// it was fitted on.
#[derive(Clone, Debug)]
pub enum Extractor {
    Strokes(Pca),
    Straightened,
    Pixels,
}

impl Extractor {
    pub fn fit(kind: FeatureKind, images: ArrayView2<u8>) -> Result<Self> {
        ensure!(
            kind == FeatureKind::Pixels || images.ncols() == strokes::PIXELS,
            "the features `{}` need images of 28 x 28 pixels, and these have {} pixels",
            kind.name(),
            images.ncols()
        );
        Ok(match kind {
            FeatureKind::Pixels => Self::Pixels,
            FeatureKind::Straightened => Self::Straightened,
            FeatureKind::Strokes => {
                let sample = images.select(Axis(0), &Pca::sample_rows(images.dim()));
                let sample = map_blocks(sample.view(), strokes::WIDTH, strokes::stroke_features);
                Self::Strokes(Pca::fit_sample(sample, STROKE_COMPONENTS)?)
            }
        })
    }

    pub fn extract(&self, images: ArrayView2<u8>) -> Array2<f32> {
        match self {
            Self::Pixels => map_blocks(images, images.ncols(), |block, mut out| {
                out.zip_mut_with(&block, |out, &pixel| *out = f32::from(pixel) / 255.0);
            }),
            Self::Straightened => map_blocks(images, strokes::PIXELS, strokes::straightened),
            Self::Strokes(pca) => map_blocks(images, pca.components(), |block, out| {
                let mut features = Array2::zeros((block.nrows(), strokes::WIDTH));
                strokes::stroke_features(block, features.view_mut());
                pca.project(&mut features, out);
            }),
        }
    }
}
