//! A Gaussian mixture with full covariances on the pool's principal components, started by k-means.
//! The labels then name its components by a majority vote.

mod gaussians;

use anyhow::ensure;
use fewlabel_baseline::{Baseline, Fitted, Items, Labels, Method, Prediction, Prepared, Result};
use fewlabel_decoders::{hard, name_clusters};
use fewlabel_features::Pca;
use fewlabel_features::kmeans::{refine, seed_centres};
use fewlabel_nn::random::{sample, stream};
use ndarray::Axis;
use serde::Deserialize;

use crate::gaussians::Gaussians;

pub const METHOD: Method = Method::new::<Settings>(
    "mixture",
    concat!(include_str!("lib.rs"), include_str!("gaussians.rs")),
);

const KMEANS_ROUNDS: usize = 100;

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
        Self { clusters: 100, dimensions: 32, sample: 60_000, regularisation: 0.1, tolerance: 0.02 }
    }
}

struct Mixture {
    pca: Pca,
    model: Gaussians,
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
        let scores = pca.scores(pool);
        let points = scores.select(Axis(0), &rows);
        let mut centres = seed_centres(points.view(), self.clusters, &mut stream(&[seed]));
        let start = refine(&mut centres, points.view(), KMEANS_ROUNDS);
        let model = Gaussians::fit(
            points.view(),
            (&start, self.clusters),
            self.regularisation,
            self.tolerance,
        )?;
        Ok(Box::new(Mixture { pca, pool: model.assign(scores.view()), model }))
    }
}

impl Prepared for Mixture {
    fn fit(&self, labels: &Labels, _seed: u64) -> Result<Box<dyn Fitted + '_>> {
        let names = name_clusters(|item| self.pool[item] as usize, self.model.count(), labels);
        Ok(Box::new(Named(self, names)))
    }

    fn clusters(&self) -> Option<usize> {
        Some(self.model.count())
    }
}

impl Fitted for Named<'_> {
    fn predict(&self, items: Items) -> Result<Vec<Prediction>> {
        Ok(hard(&self.1, &self.0.model.assign(self.0.pca.scores(items).view())))
    }

    fn label_pool(&self, _pool: Items) -> Result<Vec<Prediction>> {
        Ok(hard(&self.1, &self.0.pool))
    }
}

#[test]
fn passes_the_shared_suite() {
    fewlabel_baseline::suite::check(METHOD, "clusters = 4");
}
