//! A sample of the latents, with its places in the plane by PCA and by t-SNE.

use fewlabel_nn::random::{sample, stream};
use fewlabel_pipeline::Plane;
use fewlabel_tables::Latent;
use ndarray::Axis;

use super::Study;

const SAMPLE: usize = 5000;

impl Study<'_> {
    pub(super) fn latent_map(&self) -> Vec<Latent> {
        let items = sample(self.latents.nrows(), SAMPLE, &mut stream(&[0]));
        let latents = self.latents.select(Axis(0), &items);
        let Plane { pca, tsne } = Plane::of(latents.view());
        let describe = |(place, &item): (usize, &usize)| Latent {
            variant: self.variant(),
            item,
            class: self.class_name(self.split.dataset.labels[item]),
            cluster: self.membership[item] as usize,
            latent: latents.row(place).to_vec(),
            pca_x: pca[[place, 0]],
            pca_y: pca[[place, 1]],
            tsne_x: tsne[[place, 0]],
            tsne_y: tsne[[place, 1]],
        };
        items.iter().enumerate().map(describe).collect()
    }
}
