//! Looks into a trained model with the true classes at hand: the tables behind its figures. None of
//! this feeds back into a model or a score.

mod coverage;
mod decoding;
mod latents;
mod pictures;

use anyhow::Result;
use fewlabel_decoders::quality::{Agreement, agreement, contingency};
use fewlabel_decoders::{Decoder, Labels, Prediction};
use fewlabel_features::kmeans::update_means;
use fewlabel_gmvae::Model;
use fewlabel_nn::vector::{argmax_rows, row, rows, squared_distance};
use fewlabel_tables::{Cluster, Quality, Tables};
use ndarray::{Array2, ArrayView2, s};

use crate::draws::Selection;
use crate::settings::ModelEntry;
use crate::workbench::Split;

pub(crate) struct Study<'a> {
    entry: &'a ModelEntry,
    seed: u64,
    headline_labels: usize,
    split: Split<'a>,
    model: &'a Model,
    posterior: ArrayView2<'a, f32>,
    latents: Array2<f32>,
    /// Each item's most probable cluster.
    membership: Vec<u32>,
    /// Each cluster's items, the nearest to their mean latent first.
    members: Vec<Vec<usize>>,
    /// (clusters, classes)
    counts: Array2<usize>,
}

/// Each cluster's mean posterior.
pub(crate) fn cluster_weights(posterior: ArrayView2<f32>) -> Vec<f64> {
    let mut weights = vec![0.0; posterior.ncols()];
    for shares in rows(posterior) {
        weights.iter_mut().zip(shares).for_each(|(weight, &share)| *weight += f64::from(share));
    }
    weights.iter().map(|weight| weight / posterior.nrows() as f64).collect()
}

impl<'a> Study<'a> {
    pub fn new(
        entry: &'a ModelEntry,
        seed: u64,
        headline_labels: usize,
        split: Split<'a>,
        model: &'a Model,
        items: ArrayView2<f32>,
        posterior: ArrayView2<'a, f32>,
    ) -> Self {
        let (membership, latents) = (argmax_rows(posterior), model.latents(items));
        let mut centres = Array2::zeros((posterior.ncols(), latents.ncols()));
        update_means(&mut centres, latents.view(), &membership);
        let distance = |(latent, &cluster): (&[f32], &u32)| {
            squared_distance(latent, row(centres.view(), cluster as usize))
        };
        let distances: Vec<f32> = rows(latents.view()).zip(&membership).map(distance).collect();
        let mut members = vec![Vec::new(); posterior.ncols()];
        membership
            .iter()
            .enumerate()
            .for_each(|(item, &cluster)| members[cluster as usize].push(item));
        members
            .iter_mut()
            .for_each(|items| items.sort_by(|&a, &b| distances[a].total_cmp(&distances[b])));
        let counts = contingency(
            &membership,
            &split.dataset.labels,
            (posterior.ncols(), split.dataset.classes.len()),
        );
        Self {
            entry,
            seed,
            headline_labels,
            split,
            model,
            posterior,
            latents,
            membership,
            members,
            counts,
        }
    }

    pub fn tables(&self, with_figures: bool) -> Result<Tables> {
        let mut tables =
            Tables { clusters: self.clusters(), quality: self.quality(), ..Tables::default() };
        if with_figures {
            (tables.coverage, tables.coverage_needed) = self.coverage();
            tables.classes = self.class_scores();
            tables.example = self.example();
            tables.latents = self.latent_map();
            tables.pictures = self.pictures(&tables.clusters, tables.example.first())?;
        }
        Ok(tables)
    }

    fn variant(&self) -> String {
        self.entry.name.clone()
    }

    fn class_name(&self, class: u32) -> String {
        self.split.dataset.classes[class as usize].clone()
    }

    fn draw(&self, seed: u64, count: usize) -> Labels {
        self.split.reveal(&Selection::Random.order(self.split.pool_truth(), seed), count)
    }

    /// From the first query on.
    fn decode(&self, decoder: Decoder, labels: &Labels) -> Vec<Prediction> {
        decoder
            .fit(self.posterior, labels)
            .predict(self.posterior.slice(s![self.split.first_query().., ..]))
    }

    fn clusters(&self) -> Vec<Cluster> {
        let describe = |(cluster, weight): (usize, f64)| {
            let n_items = self.members[cluster].len();
            let leading = (0..)
                .zip(self.counts.row(cluster))
                .max_by_key(|&(class, &count)| (count, std::cmp::Reverse(class)));
            let leading = leading.filter(|_| n_items > 0);
            Cluster {
                variant: self.variant(),
                n_clusters: self.members.len(),
                model_seed: self.seed,
                cluster,
                weight,
                n_items,
                class: leading.map(|(class, _)| self.class_name(class)),
                purity: leading.map(|(_, &count)| count as f64 / n_items as f64),
            }
        };
        cluster_weights(self.posterior).into_iter().enumerate().map(describe).collect()
    }

    fn quality(&self) -> Vec<Quality> {
        let class_count = self.split.dataset.classes.len();
        let central = self
            .members
            .iter()
            .filter_map(|items| items.iter().find(|&&item| item < self.split.pool_size()));
        let central =
            Labels::reveal(central.copied().collect(), self.split.pool_truth(), class_count);
        let one_label_each =
            self.split.score(&self.decode(Decoder::Hard, &central), &central).accuracy;

        let labels = self.draw(0, self.headline_labels);
        let predictions = self.decode(Decoder::Soft, &labels);
        let (truth, decoded): (Vec<u32>, Vec<u32>) = self
            .split
            .scored(&predictions, &labels)
            .filter_map(|(class, predicted)| Some((class, predicted?)))
            .unzip();
        let row = |partition: &str, counts: &Array2<usize>, one_label_each| {
            let Agreement { purity, nmi, ami, ari, homogeneity, completeness } = agreement(counts);
            Quality {
                variant: self.variant(),
                n_clusters: self.members.len(),
                model_seed: self.seed,
                partition: partition.into(),
                one_label_each,
                purity,
                nmi,
                ami,
                ari,
                homogeneity,
                completeness,
                v_measure: nmi,
            }
        };
        vec![
            row(
                "clusters",
                &self.counts,
                Some(one_label_each).filter(|accuracy| accuracy.is_finite()),
            ),
            row("decoded", &contingency(&decoded, &truth, (class_count, class_count)), None),
        ]
    }
}
