//! What `fit` decides from the data, unless it is told.

use std::collections::HashSet;
use std::fmt;
use std::str::FromStr;

use anyhow::{Result, bail, ensure};
use fewlabel_gmvae::Settings;
use fewlabel_items::Values;
use fewlabel_nn::vector::rows;
use serde::{Deserialize, Serialize};

/// From this width on, vectors are compared by direction.
const EMBEDDING_WIDTH: usize = 48;
const CLUSTERS: usize = 300;
const MAX_CLUSTERS: usize = 2000;
const MODELS: usize = 4;
const EPOCHS: usize = 5;
/// It bounds the time that huge data takes, though that still gets `LEAST_EPOCHS`.
const ENOUGH_STEPS: usize = 12_000;
const LEAST_EPOCHS: usize = 3;
/// Small data needs enough steps, whatever the epochs.
const LEAST_STEPS: usize = 3000;
const HIDDEN: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Features {
    /// For images of glyphs: edges by direction, after straightening.
    Strokes,
    /// For other images: their pixels.
    Pixels,
    /// Vectors, compared by direction.
    Embeddings,
    /// Vectors, compared by distance.
    Table,
}

impl Features {
    pub const NAMES: [(&str, Self); 4] = [
        ("strokes", Self::Strokes),
        ("pixels", Self::Pixels),
        ("embeddings", Self::Embeddings),
        ("table", Self::Table),
    ];

    pub fn needs_images(self) -> bool {
        matches!(self, Self::Strokes | Self::Pixels)
    }

    /// Styles of a glyph fall into clusters. Classes of other items follow them less.
    pub(crate) fn cluster_trust(self) -> f32 {
        match self {
            Self::Strokes => 1.0,
            Self::Pixels | Self::Embeddings => 0.5,
            Self::Table => 0.1,
        }
    }
}

impl FromStr for Features {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        match Self::NAMES.iter().find(|known| known.0.eq_ignore_ascii_case(text)) {
            Some(known) => Ok(known.1),
            None => bail!("the kinds are {}", Self::NAMES.map(|known| known.0).join(", ")),
        }
    }
}

impl fmt::Display for Features {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(Self::NAMES[*self as usize].0)
    }
}

/// What is left out is chosen from the data.
#[derive(Clone, Debug, Default)]
pub struct FitOptions {
    pub features: Option<Features>,
    /// Of each model.
    pub clusters: Option<usize>,
    pub epochs: Option<usize>,
    pub seed: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choices {
    pub features: Features,
    pub models: usize,
    pub clusters: usize,
    pub epochs: usize,
    pub batch: usize,
    pub neighbours: usize,
    pub seed: u64,
}

impl Choices {
    pub fn new(values: &Values, options: &FitOptions) -> Result<Self> {
        let (count, width) = values.dim();
        let has_images = matches!(values, Values::Images(_));
        let features = options.features.unwrap_or(match width {
            _ if has_images => Features::Strokes,
            EMBEDDING_WIDTH.. => Features::Embeddings,
            _ => Features::Table,
        });
        ensure!(
            features.needs_images() == has_images,
            "the features `{features}` do not suit {}",
            if has_images { "images" } else { "vectors" }
        );
        let distinct = distinct_items(values, 2 * MAX_CLUSTERS);
        ensure!(
            distinct >= 2,
            "a fit needs at least 2 different items, and there are {count} that are all the same"
        );
        // A table's clusters mostly tell where labels are thin, and tiny ones would say so everywhere.
        let least_size = if features == Features::Table { 16 } else { 2 };
        let clusters = options.clusters.unwrap_or(CLUSTERS.min(distinct / least_size).max(2));
        let most = MAX_CLUSTERS.min(distinct);
        ensure!(
            (1..=most).contains(&clusters),
            "the number of clusters must be from 1 to {most} for these items, not {clusters}"
        );
        let batch = match count {
            ..5000 => 64,
            5000..30_000 => 128,
            _ => 256,
        };
        let epochs_for = |steps: usize| steps.div_ceil(count.div_ceil(batch));
        let epochs = options.epochs.unwrap_or(
            epochs_for(ENOUGH_STEPS).clamp(LEAST_EPOCHS, EPOCHS).max(epochs_for(LEAST_STEPS)),
        );
        let neighbours = match count {
            ..500 => 3,
            500..5000 => 5,
            _ => 10,
        };
        Ok(Self {
            features,
            models: MODELS,
            clusters,
            epochs,
            batch,
            neighbours,
            seed: options.seed,
        })
    }

    /// For features of `width` numbers.
    pub(crate) fn training(&self, width: usize) -> Settings {
        Settings {
            clusters: self.clusters,
            encoder: vec![HIDDEN; 2],
            decoder: vec![HIDDEN; 2],
            // Reconstruction weighs the same against the KL at any width.
            reconstruction_weight: 256.0 / width as f32,
            neighbours: self.neighbours,
            epochs: self.epochs,
            plain_epochs: (self.epochs / 4).max(usize::from(self.epochs > 1)),
            batch: self.batch,
            learning_rate: 4e-3,
            ..Settings::default()
        }
    }
}

impl fmt::Display for Choices {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { features, clusters, epochs, seed, .. } = self;
        write!(
            formatter,
            "--features {features} --clusters {clusters} --epochs {epochs} --seed {seed}"
        )
    }
}

/// It stops counting at `enough`.
fn distinct_items(values: &Values, enough: usize) -> usize {
    let all: Box<dyn Iterator<Item = &[u8]>> = match values {
        Values::Images(pixels) => Box::new(rows(pixels.view())),
        Values::Vectors(numbers) => Box::new(rows(numbers.view()).map(bytemuck::cast_slice)),
    };
    let mut seen = HashSet::new();
    all.filter(|&item| seen.insert(item)).take(enough).count()
}
