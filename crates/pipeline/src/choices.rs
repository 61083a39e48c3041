//! What `fit` decides from the data, unless it is told.

use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use fewlabel_decoders::Prior;
use fewlabel_gmvae::Settings;
use fewlabel_items::{EMBEDDING_WIDTH, Form, Items, ReadOptions};
use fewlabel_messages::{Error, Progress, Setting, require};
use serde::{Deserialize, Serialize};

use crate::encoder::{Cluster, Embedder, Encoded};

const CLUSTERS: usize = 300;
const MAX_CLUSTERS: usize = 2000;
const MODELS: usize = 4;
const EPOCHS: usize = 5;
/// It bounds the time that huge data takes, though that still gets `LEAST_EPOCHS`.
const ENOUGH_STEPS: usize = 12_000;
const LEAST_EPOCHS: usize = 3;
/// Small data needs enough steps, whatever the epochs. They grow with the items, between these.
const LEAST_STEPS: (usize, usize) = (700, 3000);
const SMALL_BATCH: usize = 64;
const HIDDEN: usize = 128;
const MOST_NEIGHBOURS: usize = 15;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Features {
    /// For images of glyphs: edges by direction, after straightening.
    Strokes,
    /// For other images: their pixels.
    Pixels,
    /// Vectors, compared by direction.
    Embeddings,
    /// Numbers and categories, compared by distance.
    Table,
    /// Photographs, through a pretrained encoder.
    Photos,
    /// Texts, through a pretrained encoder.
    Text,
}

impl Features {
    pub const NAMES: [(&str, Self); 6] = [
        ("strokes", Self::Strokes),
        ("pixels", Self::Pixels),
        ("embeddings", Self::Embeddings),
        ("table", Self::Table),
        ("photos", Self::Photos),
        ("text", Self::Text),
    ];

    /// What items are read as for them.
    pub fn form(self) -> Form {
        match self {
            Self::Strokes | Self::Pixels => Form::Glyphs,
            Self::Embeddings => Form::Vectors,
            Self::Table => Form::Table,
            Self::Photos => Form::Photos,
            Self::Text => Form::Texts,
        }
    }

    /// Those that `options` ask for, or else those that suit the items.
    pub(crate) fn choose(
        Encoded { items, embedder, .. }: &Encoded,
        options: &FitOptions,
    ) -> Result<Self> {
        let (form, width) = (items.values.form(), items.values.dim().1);
        let usual = match form {
            _ if *embedder == Embedder::Supplied => return Ok(Self::Embeddings),
            Form::Glyphs => Self::Strokes,
            Form::Photos => Self::Photos,
            Form::Texts => Self::Text,
            Form::Vectors if width >= EMBEDDING_WIDTH => Self::Embeddings,
            Form::Vectors | Form::Table => Self::Table,
        };
        let features = options.features.unwrap_or(usual);
        require!(
            features.form() == form || (features, form) == (Self::Table, Form::Vectors),
            Setting::Features => "the features `{features}` do not suit {form}"
        );
        Ok(features)
    }

    /// On other kinds of items, the learnt metric has harmed as often as it helped.
    pub(crate) fn learns_metric(self) -> bool {
        self == Self::Strokes
    }

    pub(crate) fn prior(self) -> Prior {
        match self {
            Self::Strokes => Prior::GLYPHS,
            Self::Pixels | Self::Embeddings | Self::Photos | Self::Text => Prior::EMBEDDINGS,
            Self::Table => Prior::TABLES,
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
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct FitOptions {
    pub features: Option<Features>,
    /// Of each model.
    pub clusters: Option<usize>,
    pub epochs: Option<usize>,
    pub seed: u64,
    /// A pretrained model for photographs or text, by its name on the hub or its folder.
    #[serde(skip)]
    pub encoder: Option<String>,
    /// A table or an array of vectors that were made elsewhere for these items.
    #[serde(skip)]
    pub embeddings: Option<PathBuf>,
    /// Where a pretrained model runs, if not here.
    #[serde(skip)]
    pub cluster: Option<Arc<dyn Cluster>>,
}

impl FitOptions {
    /// The items of `paths`, in the form that these options need.
    pub fn read(
        &self,
        paths: &[impl AsRef<Path>],
        options: &ReadOptions,
        progress: &dyn Progress,
    ) -> Result<Items, Error> {
        let read =
            |form| Items::read_all(paths, &ReadOptions { form, ..options.clone() }, progress);
        let features = self
            .features
            .filter(|&features| self.embeddings.is_none() || features != Features::Embeddings);
        let mut items = read(features.map(Features::form).or(options.form))?;
        if self.encoder.is_some() && self.features.is_none() && items.values.form() == Form::Glyphs
        {
            items = read(Some(Form::Photos))?;
        }
        items.notes.drain(..).for_each(|note| progress.note(&note));
        Ok(items)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choices {
    pub features: Features,
    pub models: usize,
    pub clusters: usize,
    pub epochs: usize,
    pub batch: usize,
    /// Those that the models learn to reconstruct from an item.
    pub neighbours: usize,
    pub seed: u64,
}

impl Choices {
    pub(crate) fn new(
        Encoded { items, embedder, .. }: &Encoded,
        features: Features,
        options: &FitOptions,
    ) -> Result<Self> {
        let (count, mut seen) = (items.count(), HashSet::new());
        let all = items.fingerprints.iter().filter(|&fingerprint| seen.insert(fingerprint));
        // Supplied vectors may tell apart items that look the same.
        let distinct = if *embedder == Embedder::Supplied {
            count
        } else {
            all.take(16 * MAX_CLUSTERS).count()
        };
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
            ..5000 => SMALL_BATCH,
            5000..30_000 => 128,
            _ => 256,
        };
        // Glyphs gain from longer training, since their labels spread mostly through the clusters.
        let earned = if features == Features::Strokes { count * 3 / 4 } else { count / 4 };
        let least_steps = earned.clamp(LEAST_STEPS.0, LEAST_STEPS.1);
        let epochs_for = |steps: usize| steps.div_ceil(count.div_ceil(batch));
        let epochs = options.epochs.unwrap_or(
            epochs_for(ENOUGH_STEPS).clamp(LEAST_EPOCHS, EPOCHS).max(epochs_for(least_steps)),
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

    /// The neighbours in the graph. Smoothing the points gains from more than the models do.
    pub(crate) fn graph_neighbours(&self) -> usize {
        if self.features == Features::Strokes {
            self.neighbours
        } else {
            MOST_NEIGHBOURS.min(3 * self.neighbours)
        }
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
            learning_rate: if self.batch == SMALL_BATCH { 6e-3 } else { 4e-3 },
            ..Settings::default()
        }
    }
}
