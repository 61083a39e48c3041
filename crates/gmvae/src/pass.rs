//! What a pass forward and back takes and gives, whatever the objective.

use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

/// The items of one step, and its randomness. An *item* below is a place in `rows`.
pub struct Batch<'a> {
    pub items: ArrayView2<'a, f32>,
    pub rows: &'a [u32],
    /// For each of `rows`, the row to reconstruct.
    pub targets: &'a [u32],
    /// `noise(item, cluster, out)` fills `out` with standard normal numbers. Objectives that use
    /// one noise for an item ask for cluster 0.
    pub noise: &'a (dyn Fn(usize, usize, &mut [f32]) + Sync),
    /// Seeds the clusters that the sampled estimator draws.
    pub seed: u64,
}

/// The parts of the loss, as means over items.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    /// With its weight multiplied in.
    pub reconstruction: f64,
    /// KL(q(z|x, c) ‖ p(z|c)), averaged over q(c|x).
    pub latent_kl: f64,
    /// The entropy of q(c|x).
    pub entropy: f64,
}

impl Terms {
    /// The negative evidence lower bound, with a uniform p(c).
    pub fn loss(&self, clusters: usize) -> f64 {
        self.reconstruction + self.latent_kl + (clusters as f64).ln() - self.entropy
    }

    pub(crate) fn add(&mut self, other: Self, factor: f64) {
        self.reconstruction += factor * other.reconstruction;
        self.latent_kl += factor * other.latent_kl;
        self.entropy += factor * other.entropy;
    }
}

/// An objective, with all the buffers that it needs for a batch.
pub trait Pass: Send {
    /// Adds the gradient of the batch's mean loss to `gradient`.
    fn run(&mut self, parameters: &[f32], batch: &Batch, gradient: &mut [f32]) -> Terms;
}
