//! k-means on the pool's principal components, by linfa. The labels then name the clusters by a
//! majority vote or, with `temperature`, by the article's soft decoder.

use anyhow::ensure;
use fewlabel_baseline::{Baseline, Fitted, Items, Labels, Method, Prediction, Prepared, Result};
use fewlabel_decoders::{Decoder, FittedDecoder};
use fewlabel_features::Pca;
use fewlabel_features::kmeans::{Centres, refine, seed_centres};
use fewlabel_nn::random::stream;
use fewlabel_nn::vector::{scale, softmax, squared_distance};
use fewlabel_nn::vectorised;
use linfa::prelude::{DatasetBase, Fit};
use linfa_clustering::{KMeans, KMeansInit};
use linfa_nn::distance::Distance;
use ndarray::{Array2, ArrayView2};
use ndarray_linfa::{ArrayView, Dimension};
use serde::Deserialize;

pub const METHOD: Method = Method::new::<Settings>("kmeans", include_str!("lib.rs"));

/// linfa takes one distance at a time, so all earlier rounds are its start, by matrix products.
const LAST_ROUNDS: u64 = 2;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    clusters: usize,
    dimensions: usize,
    iterations: u64,
    /// Makes assignments soft: each cluster is a round Gaussian with this many times the variance
    /// that k-means leaves in a dimension.
    temperature: Option<f32>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { clusters: 100, dimensions: 64, iterations: 50, temperature: None }
    }
}

/// linfa's own distance is scalar.
#[derive(Clone)]
struct Euclidean;

impl Distance<f32> for Euclidean {
    fn distance<D: Dimension>(&self, a: ArrayView<f32, D>, b: ArrayView<f32, D>) -> f32 {
        self.rdistance(a, b).sqrt()
    }

    fn rdistance<D: Dimension>(&self, a: ArrayView<f32, D>, b: ArrayView<f32, D>) -> f32 {
        let (a, b) = a.to_slice().zip(b.to_slice()).expect("contiguous rows");
        vectorised!(squared_distance(a, b))
    }

    fn rdist_to_dist(&self, squared: f32) -> f32 {
        squared.sqrt()
    }

    fn dist_to_rdist(&self, distance: f32) -> f32 {
        distance * distance
    }
}

fn for_linfa(matrix: &Array2<f32>) -> Result<ndarray_linfa::ArrayView2<'_, f32>> {
    let numbers = matrix.as_slice().expect("a contiguous matrix");
    Ok(ndarray_linfa::ArrayView2::from_shape(matrix.dim(), numbers)?)
}

struct Clusters {
    pca: Pca,
    centres: Centres,
    precision: f32,
    decoder: Decoder,
    /// The pool's assignments, (items, clusters).
    pool: Array2<f32>,
}

struct Named<'a>(&'a Clusters, FittedDecoder);

impl Baseline for Settings {
    fn prepare<'a>(&'a self, pool: Items<'a>, seed: u64) -> Result<Box<dyn Prepared + 'a>> {
        ensure!(
            (1..=pool.nrows()).contains(&self.clusters),
            "`clusters` must be from 1 to {}",
            pool.nrows()
        );
        let temperature = self.temperature.unwrap_or(1.0);
        ensure!(temperature > 0.0, "`temperature` must be above 0");
        let pca = Pca::fit(pool, self.dimensions)?;
        let scores = pca.scores(pool);
        let mut start = seed_centres(scores.view(), self.clusters, &mut stream(&[seed]));
        refine(&mut start, scores.view(), self.iterations.saturating_sub(LAST_ROUNDS) as usize);
        let model = KMeans::params_with(self.clusters, stream(&[seed]), Euclidean)
            .init_method(KMeansInit::Precomputed(for_linfa(&start)?.to_owned()))
            .n_runs(1)
            .max_n_iterations(self.iterations.min(LAST_ROUNDS))
            .fit(&DatasetBase::from(for_linfa(&scores)?))?;
        let centres = Vec::from_iter(model.centroids().iter().copied());
        let variance = (model.inertia() / scores.ncols() as f32).max(1e-6);
        let mut clusters = Clusters {
            pca,
            centres: Centres::new(ArrayView2::from_shape(start.dim(), &centres)?),
            precision: (temperature * variance).recip(),
            decoder: if self.temperature.is_some() { Decoder::Soft } else { Decoder::Hard },
            pool: Array2::zeros((0, 0)),
        };
        clusters.pool = clusters.assign(pool);
        Ok(Box::new(clusters))
    }
}

impl Clusters {
    fn assign(&self, items: Items) -> Array2<f32> {
        self.centres.closeness(self.pca.scores(items).view(), |closeness| {
            vectorised! {
                scale(closeness, self.precision);
                softmax(closeness);
            }
        })
    }
}

impl Prepared for Clusters {
    fn fit(&self, labels: &Labels, _seed: u64) -> Result<Box<dyn Fitted + '_>> {
        Ok(Box::new(Named(self, self.decoder.fit(self.pool.view(), labels))))
    }

    fn clusters(&self) -> Option<usize> {
        Some(self.pool.ncols())
    }
}

impl Fitted for Named<'_> {
    fn predict(&self, items: Items) -> Result<Vec<Prediction>> {
        Ok(self.1.predict(self.0.assign(items).view()))
    }

    fn label_pool(&self, _pool: Items) -> Result<Vec<Prediction>> {
        Ok(self.1.predict(self.0.pool.view()))
    }
}

#[test]
fn passes_the_shared_suite() {
    fewlabel_baseline::suite::check(METHOD, "clusters = 6");
    fewlabel_baseline::suite::check(METHOD, "clusters = 6\ntemperature = 4.0");
}
