//! The model's layers, and where each lies in the flat buffer of parameters.

use std::ops::Range;

use fewlabel_nn::random::{Generator, fill_normal};
use fewlabel_nn::vector::scale;
use fewlabel_nn::{Dense, Layout, Network, Slot};

use crate::{Objective, Settings};

const PRIOR_MEAN_DEVIATION: f32 = 0.05;

#[derive(Clone, Debug)]
pub(crate) struct Architecture {
    pub layout: Layout,
    /// Ends in [mean | log-variance], or, with `heads`, in the features that they read.
    pub encoder: Network,
    pub decoder: Network,
    /// A row [mean | log-variance] of p(z|c) for each cluster.
    pub prior: Slot,
    pub heads: Option<Heads>,
}

/// The layers that only the article's model has.
#[derive(Clone, Debug)]
pub(crate) struct Heads {
    pub logits: Dense,
    /// Added to every cluster's head.
    pub common: Option<Dense>,
    /// Each gives [mean | log-variance] of q(z|x, c).
    pub clusters: Vec<Dense>,
}

impl Architecture {
    pub fn new(settings: &Settings, width: usize) -> Self {
        let mut layout = Layout::default();
        let pair = 2 * settings.latent;
        let has_heads = settings.objective != Objective::Shared;
        let (outputs, hidden) = match settings.encoder.split_last() {
            Some((&last, hidden)) if has_heads => (last, hidden),
            _ => (pair, &settings.encoder[..]),
        };
        let encoder = Network::new(&mut layout, "encoder", width, hidden, outputs);
        let decoder =
            Network::new(&mut layout, "decoder", settings.latent, &settings.decoder, width);
        let prior = layout.add("prior".into(), settings.clusters, pair);
        let mut head = |name: &str, width| Dense::new(&mut layout, name, outputs, width);
        let heads = has_heads.then(|| Heads {
            logits: head("cluster_logits", settings.clusters),
            common: settings.common_head.then(|| head("common_head", pair)),
            clusters: (0..settings.clusters)
                .map(|cluster| head(&format!("head.{cluster}"), pair))
                .collect(),
        });
        Self { layout, encoder, decoder, prior, heads }
    }

    pub fn latent(&self) -> usize {
        self.prior.columns / 2
    }

    pub fn clusters(&self) -> usize {
        self.prior.rows
    }

    /// Without heads the priors all stay N(0, 1), which makes the model a plain VAE.
    pub fn initialise(&self, parameters: &mut [f32], generator: &mut Generator) {
        self.encoder.initialise(parameters, generator);
        self.decoder.initialise(parameters, generator);
        let Some(heads) = &self.heads else { return };
        for prior in parameters[self.prior.range()].chunks_mut(self.prior.columns) {
            fill_normal(&mut prior[..self.latent()], generator);
            scale(prior, PRIOR_MEAN_DEVIATION);
        }
        // Offsets from a common head start at zero.
        let random = if heads.common.is_some() { heads.common.as_slice() } else { &heads.clusters };
        for layer in random.iter().chain([&heads.logits]) {
            layer.initialise(parameters, generator);
        }
    }

    /// The factor on the learning rate of a named matrix. Offsets see few items and the logits get
    /// a noisy gradient, so both move slowly.
    pub fn rate_factor(&self, name: &str) -> f32 {
        let has_common_head = self.heads.as_ref().is_some_and(|heads| heads.common.is_some());
        match name.split('.').next() {
            Some("head") if has_common_head => 0.1,
            Some("cluster_logits") if has_common_head => 0.3,
            _ => 1.0,
        }
    }
}

impl Heads {
    /// The part of a flat buffer that the clusters' own heads take.
    pub fn clusters_range(&self) -> Range<usize> {
        self.clusters[0].range().start..self.clusters[self.clusters.len() - 1].range().end
    }
}
