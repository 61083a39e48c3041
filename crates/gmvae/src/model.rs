//! A model's parameters, and what they say about items.

use anyhow::Result;
use fewlabel_features::kmeans;
use fewlabel_nn::random::Generator;
use fewlabel_nn::vector::{argmax, rows, rows_mut, scale, softmax};
use fewlabel_nn::{Layout, map_blocks, vectorised};
use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut2, s};

use crate::architecture::Architecture;
use crate::per_cluster::PerClusterPass;
use crate::shared::{PriorTable, SharedPass};
use crate::{Pass, Settings};

const PLACING_ROUNDS: usize = 30;
const LEAST_PRIOR_VARIANCE: f32 = 1e-3;

#[derive(Clone, Debug)]
pub struct Model {
    settings: Settings,
    pub(crate) architecture: Architecture,
    parameters: Array1<f32>,
}

impl Model {
    /// An untrained model for items of `width` numbers.
    pub fn new(settings: &Settings, width: usize, generator: &mut Generator) -> Result<Self> {
        settings.check()?;
        let architecture = Architecture::new(settings, width);
        let mut parameters = architecture.layout.zeros();
        architecture.initialise(parameters.as_slice_mut().expect("a flat buffer"), generator);
        Ok(Self { settings: settings.clone(), architecture, parameters })
    }

    /// The model whose [`parameters`](Self::parameters) those are.
    pub fn from_parameters(settings: &Settings, width: usize, stored: &[f32]) -> Result<Self> {
        settings.check()?;
        let architecture = Architecture::new(settings, width);
        let mut parameters = architecture.layout.zeros();
        anyhow::ensure!(parameters.len() == stored.len(), "the weights do not fit the settings");
        parameters.assign(&ndarray::aview1(stored));
        Ok(Self { settings: settings.clone(), architecture, parameters })
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn layout(&self) -> &Layout {
        &self.architecture.layout
    }

    pub fn parameters(&self) -> &[f32] {
        self.parameters.as_slice().expect("a flat buffer")
    }

    pub fn parameters_mut(&mut self) -> &mut [f32] {
        self.parameters.as_slice_mut().expect("a flat buffer")
    }

    /// The model's objective, with room for a batch.
    pub fn pass(&self) -> Box<dyn Pass> {
        match self.architecture.heads {
            None => Box::new(SharedPass::new(&self.architecture, &self.settings)),
            Some(_) => Box::new(PerClusterPass::new(&self.architecture, &self.settings)),
        }
    }

    /// The mean and the log-variance of p(z|c), each (clusters, latent).
    pub fn prior(&self) -> (ArrayView2<'_, f32>, ArrayView2<'_, f32>) {
        let prior = self.architecture.prior.view(self.parameters());
        prior.split_at(ndarray::Axis(1), self.settings.latent)
    }

    /// q(c|x) as (items, clusters), with its logits divided by `temperature`.
    pub fn posterior(&self, items: ArrayView2<f32>, temperature: f32) -> Array2<f32> {
        let table = PriorTable::new(self.architecture.prior.view(self.parameters()));
        map_blocks(items, self.settings.clusters, |block, mut out| {
            let encoded = self.architecture.encoder.apply(self.parameters(), block);
            match &self.architecture.heads {
                Some(heads) => {
                    heads.logits.forward(self.parameters(), encoded.view(), out.view_mut())
                }
                None => {
                    let mut moments = Array2::zeros((block.nrows(), encoded.ncols() + 1));
                    table.scores(encoded.view(), moments.view_mut(), out.view_mut());
                }
            }
            vectorised! {
                for logits in rows_mut(out) {
                    scale(logits, temperature.recip());
                    softmax(logits);
                }
            }
        })
    }

    /// The mean of z as (items, latent). With a head for each cluster, the most probable one's.
    pub fn latents(&self, items: ArrayView2<f32>) -> Array2<f32> {
        map_blocks(items, self.settings.latent, |block, mut out| {
            out.assign(&self.encode(block).slice(s![.., ..self.settings.latent]));
        })
    }

    /// The expected item for each row of `latents`.
    pub fn decode(&self, latents: ArrayView2<f32>) -> Array2<f32> {
        map_blocks(latents, self.architecture.decoder.outputs(), |block, mut out| {
            let output = self.architecture.decoder.apply(self.parameters(), block);
            out.zip_mut_with(&output, |out, &output| *out = self.settings.likelihood.mean(output));
        })
    }

    /// [mean | log-variance] for each item.
    fn encode(&self, block: ArrayView2<f32>) -> Array2<f32> {
        let parameters = self.parameters();
        let hidden = self.architecture.encoder.apply(parameters, block);
        let Some(heads) = &self.architecture.heads else { return hidden };
        let mut logits = Array2::zeros((block.nrows(), self.settings.clusters));
        heads.logits.forward(parameters, hidden.view(), logits.view_mut());
        let mut encoded = Array2::zeros((block.nrows(), 2 * self.settings.latent));
        for (item, logits) in rows(logits.view()).enumerate() {
            let one = s![item..=item, ..];
            heads.clusters[argmax(logits)].forward(
                parameters,
                hidden.slice(one),
                encoded.slice_mut(one),
            );
        }
        if let Some(head) = heads.common {
            let mut common = Array2::zeros(encoded.dim());
            head.forward(parameters, hidden.view(), common.view_mut());
            encoded += &common;
        }
        encoded
    }

    /// Fits each prior to one k-means cluster of the latents.
    pub(crate) fn place_clusters(&mut self, items: ArrayView2<f32>, generator: &mut Generator) {
        let (latent, clusters) = (self.settings.latent, self.settings.clusters);
        let fill_moments = |block: ArrayView2<f32>, mut out: ArrayViewMut2<f32>| {
            out.assign(&self.encode(block));
            for moments in rows_mut(out) {
                for d in 0..latent {
                    moments[latent + d] = moments[d] * moments[d] + moments[latent + d].exp();
                }
            }
        };
        let moments = map_blocks(items, 2 * latent, fill_moments);
        let means = moments.slice(s![.., ..latent]);
        let mut centres = kmeans::seed_centres(means, clusters, generator);
        let membership = kmeans::refine(&mut centres, means, PLACING_ROUNDS);
        let mut squares = centres.mapv(|mean| mean * mean + 1.0);
        kmeans::update_means(&mut squares, moments.slice(s![.., latent..]), &membership);
        let variances = squares - &centres * &centres;
        let slot = self.architecture.prior;
        let mut prior = slot.view_mut(self.parameters_mut());
        prior.slice_mut(s![.., ..latent]).assign(&centres);
        prior
            .slice_mut(s![.., latent..])
            .assign(&variances.mapv(|variance| variance.max(LEAST_PRIOR_VARIANCE).ln()));
    }
}
