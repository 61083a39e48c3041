//! A Gaussian mixture with full covariances on the pool's principal components, by linfa. The
//! labels then name its components by a majority vote.

use anyhow::ensure;
use fewlabel_baseline::{Baseline, Fitted, Items, Labels, Method, Prediction, Prepared, Result};
use fewlabel_decoders::{hard, name_clusters};
use fewlabel_features::Pca;
use fewlabel_nn::random::{sample, stream};
use linfa::prelude::{DatasetBase, Fit, Predict};
use linfa_clustering::GaussianMixtureModel;
use ndarray::Axis;
use rayon::prelude::*;
use serde::Deserialize;

pub const METHOD: Method = Method::new::<Settings>("mixture", include_str!("lib.rs"));

const BLOCK_ROWS: usize = 1024;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    clusters: usize,
    dimensions: usize,
    /// The mixture is fitted on at most this many items of the pool.
    sample: usize,
    /// Added to every variance; the components' mean variance is 1.
    regularisation: f64,
    /// On an iteration's gain in the mean log-likelihood.
    tolerance: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            clusters: 100,
            dimensions: 32,
            sample: 20_000,
            regularisation: 0.05,
            tolerance: 0.02,
        }
    }
}

struct Mixture {
    pca: Pca,
    model: GaussianMixtureModel<f64>,
    /// The component of each item of the pool.
    pool: Vec<u32>,
}

struct Named<'a>(&'a Mixture, Vec<Prediction>);

impl Baseline for Settings {
    fn prepare<'a>(&'a self, pool: Items<'a>, seed: u64) -> Result<Box<dyn Prepared + 'a>> {
        let rows = sample(pool.nrows(), self.sample, &mut stream(&[seed]));
        ensure!(
            (1..=rows.len()).contains(&self.clusters),
            "`clusters` must be from 1 to {}",
            rows.len()
        );
        let pca = Pca::fit(pool, self.dimensions)?;
        // linfa takes exponentials of log-densities as they are, which underflows in f32.
        let scores = pca.scores(pool.select(Axis(0), &rows).view()).mapv(f64::from);
        let model = GaussianMixtureModel::params_with_rng(self.clusters, stream(&[seed]))
            .reg_covariance(self.regularisation)
            .tolerance(self.tolerance)
            .max_n_iterations(1000)
            .fit(&DatasetBase::from(scores))?;
        let mut mixture = Mixture { pca, model, pool: Vec::new() };
        mixture.pool = mixture.assign(pool);
        Ok(Box::new(mixture))
    }
}

impl Mixture {
    fn assign(&self, items: Items) -> Vec<u32> {
        let scores = self.pca.scores(items).mapv(f64::from);
        let blocks = scores.axis_chunks_iter(Axis(0), BLOCK_ROWS).into_par_iter();
        blocks
            .flat_map_iter(|block| self.model.predict(&block).mapv(|component| component as u32))
            .collect()
    }
}

impl Prepared for Mixture {
    fn fit(&self, labels: &Labels, _seed: u64) -> Result<Box<dyn Fitted + '_>> {
        let names =
            name_clusters(|item| self.pool[item] as usize, self.model.weights().len(), labels);
        Ok(Box::new(Named(self, names)))
    }

    fn clusters(&self) -> Option<usize> {
        Some(self.model.weights().len())
    }
}

impl Fitted for Named<'_> {
    fn predict(&self, items: Items) -> Result<Vec<Prediction>> {
        Ok(hard(&self.1, &self.0.assign(items)))
    }

    fn label_pool(&self, _pool: Items) -> Result<Vec<Prediction>> {
        Ok(hard(&self.1, &self.0.pool))
    }
}

#[test]
fn passes_the_shared_suite() {
    fewlabel_baseline::suite::check(METHOD, "clusters = 4");
}
