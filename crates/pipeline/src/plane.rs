//! Points in two dimensions, for people to look at.

use fewlabel_features::Pca;
use fewlabel_nn::vector::{rows, squared_distance};
use ndarray::{Array2, ArrayView2, s};

const PERPLEXITY: f32 = 30.0;
const ITERATIONS: usize = 600;

/// Each is (points, 2).
pub struct Plane {
    pub pca: Array2<f32>,
    /// It starts from the PCA, and stays there if the points are too few.
    pub tsne: Array2<f32>,
}

impl Plane {
    pub fn of(points: ArrayView2<f32>) -> Self {
        let mut pca = Array2::zeros((points.nrows(), 2));
        // Points that are all the same have no axes, and lie on one spot.
        let Ok(axes) = Pca::fit(points, 2) else { return Self { tsne: pca.clone(), pca } };
        pca.slice_mut(s![.., ..axes.components()]).assign(&axes.scores(points));
        // t-SNE needs three times its perplexity in neighbours.
        if points.nrows() <= 3 * PERPLEXITY as usize + 1 {
            return Self { tsne: pca.clone(), pca };
        }
        let places = bhtsne::tSNE::<f32, &[f32], 2>::new(&Vec::from_iter(rows(points)))
            .perplexity(PERPLEXITY)
            .epochs(ITERATIONS)
            .initial_embedding(Vec::from_iter(pca.iter().map(|score| score * 1e-4)))
            .barnes_hut(0.5, |a, b| squared_distance(a, b).sqrt())
            .embedding();
        Self {
            tsne: Array2::from_shape_vec(pca.dim(), places).expect("two numbers for each point"),
            pca,
        }
    }
}
