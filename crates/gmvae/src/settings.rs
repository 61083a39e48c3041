//! Everything that decides a trained model, apart from its data.

use std::f64::consts::PI;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::Likelihood;

const MAX_CLUSTERS: usize = 10_000;
const MAX_WIDTH: usize = 16_384;
const RAMP_STEPS: f64 = 100.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Objective {
    /// One latent Gaussian for an item, shared by all clusters.
    Shared,
    /// The article's: a latent Gaussian, and a pass through the decoder, for every cluster.
    Exact,
    /// An unbiased estimate of `Exact`, from a few clusters drawn for each item.
    Sampled,
}

/// What the decoder is asked to produce.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Targets {
    Same,
    /// A random near neighbour of the input, so that the latent keeps what neighbours share.
    Neighbours,
    /// The same, with neighbours found among the model's own latents every few epochs.
    LatentNeighbours,
}

/// How the learning rate changes over the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Schedule {
    Constant,
    /// A short ramp, then half a cosine down to 2%.
    Cosine,
    /// Constant, then linear to zero over the last third.
    Tail,
}

impl Schedule {
    pub(crate) fn factor(self, step: u64, total: u64) -> f32 {
        let progress = step as f64 / total as f64;
        let ramp = ((step + 1) as f64 / RAMP_STEPS).min(1.0);
        (match self {
            Self::Constant => 1.0,
            Self::Cosine => ramp * (0.02 + 0.49 * (1.0 + (PI * progress).cos())),
            Self::Tail => (3.0 * (1.0 - progress)).min(1.0),
        }) as f32
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub objective: Objective,
    pub clusters: usize,
    pub latent: usize,
    /// Widths between the input and the latent heads.
    pub encoder: Vec<usize>,
    /// Widths between the latent and the output.
    pub decoder: Vec<usize>,
    pub likelihood: Likelihood,
    pub reconstruction_weight: f32,
    pub targets: Targets,
    pub neighbours: usize,
    pub epochs: usize,
    /// `Shared` only: epochs as a plain VAE, before k-means places the clusters.
    pub plain_epochs: usize,
    pub batch: usize,
    pub learning_rate: f32,
    pub schedule: Schedule,
    /// `Sampled` only: clusters drawn for each item.
    pub cluster_draws: usize,
    /// `Exact` and `Sampled`: a cluster's head is a common head plus a slowly learnt offset.
    pub common_head: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            objective: Objective::Shared,
            clusters: 100,
            latent: 16,
            encoder: vec![256, 256],
            decoder: vec![256, 256],
            likelihood: Likelihood::Gaussian,
            reconstruction_weight: 2.0,
            targets: Targets::Neighbours,
            neighbours: 10,
            epochs: 12,
            plain_epochs: 2,
            batch: 256,
            learning_rate: 2e-3,
            schedule: Schedule::Cosine,
            cluster_draws: 2,
            common_head: false,
        }
    }
}

impl Settings {
    pub fn check(&self) -> Result<()> {
        let counts = [
            ("clusters", self.clusters, 1, MAX_CLUSTERS),
            ("latent", self.latent, 1, 1024),
            ("neighbours", self.neighbours, 1, 256),
            ("epochs", self.epochs, 1, 1_000_000),
            ("batch", self.batch, 1, 65_536),
            ("cluster_draws", self.cluster_draws, 2, 64),
        ];
        let encoder = self.encoder.iter().map(|&width| ("encoder", width, 1, MAX_WIDTH));
        let decoder = self.decoder.iter().map(|&width| ("decoder", width, 1, MAX_WIDTH));
        for (name, value, least, most) in counts.into_iter().chain(encoder).chain(decoder) {
            ensure!(
                (least..=most).contains(&value),
                "`{name}` must be from {least} to {most}, not {value}"
            );
        }
        let rates = [
            ("learning_rate", self.learning_rate),
            ("reconstruction_weight", self.reconstruction_weight),
        ];
        for (name, value) in rates {
            ensure!(value > 0.0 && value.is_finite(), "`{name}` must be above 0, not {value}");
        }
        ensure!(!self.encoder.is_empty(), "`encoder` needs at least one width");
        ensure!(
            self.objective != Objective::Shared || self.plain_epochs < self.epochs,
            "`plain_epochs` ({}) must be fewer than `epochs` ({})",
            self.plain_epochs,
            self.epochs
        );
        Ok(())
    }
}
