//! A sample of the latents, with its places in the plane by PCA and by t-SNE.

use anyhow::Result;
use fewlabel_features::Pca;
use fewlabel_nn::random::{sample, stream};
use fewlabel_nn::vector::{rows, squared_distance};
use fewlabel_tables::Latent;
use ndarray::{Array2, Axis, s};

use super::Study;

const SAMPLE: usize = 5000;
const PERPLEXITY: f32 = 30.0;
const ITERATIONS: usize = 600;

impl Study<'_> {
    pub(super) fn latent_map(&self) -> Result<Vec<Latent>> {
        let items = sample(self.latents.nrows(), SAMPLE, &mut stream(&[0]));
        // t-SNE needs three times its perplexity in neighbours.
        if items.len() <= 3 * PERPLEXITY as usize + 1 {
            return Ok(Vec::new());
        }
        let latents = self.latents.select(Axis(0), &items);
        let scores = Pca::fit(latents.view(), 2)?.scores(latents.view());
        let mut plane = Array2::zeros((items.len(), 2));
        plane.slice_mut(s![.., ..scores.ncols()]).assign(&scores);
        let points: Vec<&[f32]> = rows(latents.view()).collect();
        let tsne = bhtsne::tSNE::<f32, &[f32], 2>::new(&points)
            .perplexity(PERPLEXITY)
            .epochs(ITERATIONS)
            .initial_embedding(plane.iter().map(|score| score * 1e-4).collect::<Vec<_>>())
            .barnes_hut(0.5, |a, b| squared_distance(a, b).sqrt())
            .embedding();
        let describe = |(place, &item): (usize, &usize)| Latent {
            variant: self.variant(),
            item,
            class: self.class_name(self.split.dataset.labels[item]),
            cluster: self.membership[item] as usize,
            latent: points[place].to_vec(),
            pca_x: plane[[place, 0]],
            pca_y: plane[[place, 1]],
            tsne_x: tsne[2 * place],
            tsne_y: tsne[2 * place + 1],
        };
        Ok(items.iter().enumerate().map(describe).collect())
    }
}
