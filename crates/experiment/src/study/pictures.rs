//! Images for the figures: members, samples and reconstructions.

use anyhow::Result;
use fewlabel_gmvae::Likelihood;
use fewlabel_nn::Learner;
use fewlabel_nn::random::{Rng, StandardNormal, sample, stream};
use fewlabel_nn::vector::{row, rows, squared_distance};
use fewlabel_tables::{Cluster, Picture, Vote};
use ndarray::{Array2, ArrayView2, Axis};

use super::Study;

const STRIP: usize = 5;
const LONG_STRIP: usize = 12;
const STYLE_CLASSES: usize = 5;
const DECODER_WIDTHS: [usize; 2] = [128, 256];
const DECODER_STEPS: usize = 1500;
const DECODER_BATCH: usize = 128;

type Images = Vec<Vec<u8>>;

impl Study<'_> {
    pub(super) fn pictures(
        &self,
        clusters: &[Cluster],
        example: Option<&Vote>,
    ) -> Result<Vec<Picture>> {
        let (dataset, glyphs) = (self.split.dataset, self.split.dataset.glyphs()?);
        let pixel_decoder =
            self.entry.features.is_fitted().then(|| self.train_pixel_decoder(glyphs));
        let decode = |latents: ArrayView2<f32>| -> Images {
            let ink = match &pixel_decoder {
                Some(decoder) => {
                    decoder.outputs(latents).mapv(|output| Likelihood::Bce.mean(output))
                }
                None => self.model.decode(latents),
            };
            rows(ink.view())
                .map(|image| image.iter().map(|ink| (ink * 255.0).round() as u8).collect())
                .collect()
        };
        let originals = |items: &[usize]| -> Images {
            items.iter().map(|&item| glyphs.row(item).to_vec()).collect()
        };
        let mut pictures = Vec::new();
        let mut add = |figure: &str, caption: String, images: Images| {
            pictures.push(Picture {
                variant: self.variant(),
                figure: figure.into(),
                caption,
                width: dataset.image_width,
                images,
            });
        };
        let caption = |cluster: &Cluster| {
            format!(
                "{}: {} {:.0}%",
                cluster.cluster,
                cluster.class.as_deref().unwrap_or_default(),
                100.0 * cluster.purity.unwrap_or(0.0)
            )
        };

        let mut live: Vec<&Cluster> =
            clusters.iter().filter(|cluster| cluster.n_items > 0).collect();
        live.sort_by_key(|cluster| (&cluster.class, std::cmp::Reverse(cluster.n_items)));
        for &cluster in &live {
            let members = &self.members[cluster.cluster];
            add("members", caption(cluster), originals(&members[..STRIP.min(members.len())]));
            add(
                "samples",
                caption(cluster),
                decode(self.sample_prior(cluster.cluster, STRIP).view()),
            );
        }
        for cluster in self.contrasting_styles(&live) {
            add(
                "generated",
                caption(cluster),
                decode(self.sample_prior(cluster.cluster, LONG_STRIP).view()),
            );
        }
        for seed in 0..3 {
            let items = sample(self.latents.nrows(), LONG_STRIP, &mut stream(&[seed]));
            add("reconstructions", "images".into(), originals(&items));
            add(
                "reconstructions",
                "decoded from their latents".into(),
                decode(self.latents.select(Axis(0), &items).view()),
            );
        }
        if let Some(vote) = example {
            add("example", format!("item {}: {}", vote.item, vote.class), originals(&[vote.item]));
        }
        Ok(pictures)
    }

    fn sample_prior(&self, cluster: usize, count: usize) -> Array2<f32> {
        let (mean, logvar) = self.model.prior();
        // The pixel decoder knows only latent means, which spread less than the prior does.
        let deviations = match self.entry.features {
            kind if kind.is_fitted() => {
                self.latents.select(Axis(0), &self.members[cluster]).std_axis(Axis(0), 0.0)
            }
            _ => logvar.row(cluster).mapv(|logvar| (0.5 * logvar).exp()),
        };
        let mut generator = stream(&[cluster as u64]);
        Array2::from_shape_fn((count, mean.ncols()), |(_, d)| {
            mean[[cluster, d]] + deviations[d] * generator.sample::<f32, _>(StandardNormal)
        })
    }

    /// For a few classes, the two clusters that are purest and least alike, such as F and f.
    /// `live` is sorted by class.
    fn contrasting_styles<'c>(&self, live: &[&'c Cluster]) -> Vec<&'c Cluster> {
        let prior_means = self.model.prior().0;
        let mut pairs = Vec::new();
        for of_a_class in live.chunk_by(|a, b| a.class == b.class) {
            let means: Vec<_> =
                of_a_class.iter().map(|cluster| row(prior_means, cluster.cluster)).collect();
            let contrast = |(a, b): (usize, usize)| {
                let purity =
                    of_a_class[a].purity.unwrap_or(0.0) * of_a_class[b].purity.unwrap_or(0.0);
                (
                    squared_distance(means[a], means[b]) * purity.powi(2) as f32,
                    [of_a_class[a], of_a_class[b]],
                )
            };
            let all = (0..means.len()).flat_map(|b| (0..b).map(move |a| (a, b)));
            pairs.extend(all.map(contrast).max_by(|a, b| a.0.total_cmp(&b.0)));
        }
        pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
        pairs.into_iter().take(STYLE_CLASSES).flat_map(|(_, pair)| pair).collect()
    }

    /// A model of stroke features decodes to those, so pixels need a decoder of their own.
    fn train_pixel_decoder(&self, images: ArrayView2<u8>) -> Learner {
        let generator = &mut stream(&[0]);
        let mut decoder =
            Learner::new(self.latents.ncols(), &DECODER_WIDTHS, images.ncols(), generator);
        for step in 0..DECODER_STEPS {
            let batch: Vec<u32> =
                (0..DECODER_BATCH).map(|_| generator.gen_range(0..images.nrows() as u32)).collect();
            let rate = 4e-3 * (1.0 - step as f32 / DECODER_STEPS as f32);
            decoder.step(self.latents.view(), &batch, rate, 0.0, |item, output, delta| {
                let ink: Vec<f32> =
                    row(images, item).iter().map(|&pixel| f32::from(pixel) / 255.0).collect();
                Likelihood::Bce.cost(output, &ink, 1.0, delta)
            });
        }
        decoder
    }
}
