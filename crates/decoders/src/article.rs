//! The article's hard and soft decoders, and a hard one that never abstains. Ties go to the
//! lowest class.

use fewlabel_nn::vector::{add_scaled, argmax, argmax_rows, row, row_mut};
use fewlabel_nn::{product, vectorised};
use ndarray::{Array2, ArrayView2, Axis};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{Labels, Prediction};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Decoder {
    /// The name of the most probable cluster. It abstains if that has none.
    Hard,
    /// The name of the most probable cluster that has one.
    HardNearest,
    /// The class whose mean posterior has the largest dot product with the item's.
    Soft,
}

impl Decoder {
    pub fn name(self) -> &'static str {
        match self {
            Self::Hard => "hard",
            Self::HardNearest => "hard-nearest",
            Self::Soft => "soft",
        }
    }

    /// `labels` refers to rows of `posterior`, which is (items, clusters).
    pub fn fit(self, posterior: ArrayView2<f32>, labels: &Labels) -> FittedDecoder {
        let names = || {
            name_clusters(
                |item| vectorised!(argmax(row(posterior, item))),
                posterior.ncols(),
                labels,
            )
        };
        match self {
            Self::HardNearest => FittedDecoder::HardNearest(names()),
            Self::Soft if !labels.rows.is_empty() => {
                let (classes, profiles) = class_profiles(posterior, labels);
                FittedDecoder::Soft { classes, profiles }
            }
            Self::Hard | Self::Soft => FittedDecoder::Hard(names()),
        }
    }
}

/// The hard decoders hold each cluster's name.
#[derive(Clone, Debug)]
pub enum FittedDecoder {
    Hard(Vec<Prediction>),
    HardNearest(Vec<Prediction>),
    /// The classes that have a label, and a row with the mean posterior of each.
    Soft {
        classes: Vec<u32>,
        profiles: Array2<f32>,
    },
}

impl FittedDecoder {
    /// A prediction for each row of `posterior`.
    pub fn predict(&self, posterior: ArrayView2<f32>) -> Vec<Prediction> {
        match self {
            Self::Hard(names) => hard(names, &argmax_rows(posterior)),
            Self::HardNearest(names) => {
                let penalties: Vec<f32> =
                    names.iter().map(|name| if name.is_some() { 0.0 } else { -2.0 }).collect();
                let nearest = |scores: &mut Vec<f32>, item| {
                    scores.copy_from_slice(row(posterior, item));
                    vectorised! {
                        add_scaled(scores, 1.0, &penalties);
                        names[argmax(scores)]
                    }
                };
                (0..posterior.nrows())
                    .into_par_iter()
                    .map_with(penalties.clone(), nearest)
                    .collect()
            }
            Self::Soft { classes, profiles } => {
                let best = argmax_rows(product(posterior, profiles.t()).view());
                best.into_iter().map(|place| Some(classes[place as usize])).collect()
            }
        }
    }
}

/// Each cluster's most frequent label, among the labelled rows that `cluster_of` puts in it.
pub fn name_clusters(
    cluster_of: impl Fn(usize) -> usize,
    clusters: usize,
    labels: &Labels,
) -> Vec<Prediction> {
    let mut votes = Array2::zeros((clusters, labels.class_count));
    labels.iter().for_each(|(item, class)| votes[[cluster_of(item), class]] += 1.0);
    let winners = argmax_rows(votes.view()).into_iter().enumerate();
    winners
        .map(|(cluster, class)| (votes[[cluster, class as usize]] > 0.0).then_some(class))
        .collect()
}

/// The name of each item's cluster.
pub fn hard(names: &[Prediction], clusters: &[u32]) -> Vec<Prediction> {
    clusters.iter().map(|&cluster| names[cluster as usize]).collect()
}

fn class_profiles(pool: ArrayView2<f32>, labels: &Labels) -> (Vec<u32>, Array2<f32>) {
    let (seen, places) = labels.compact();
    let mut sums = Array2::zeros((seen.len(), pool.ncols()));
    let mut counts = ndarray::Array1::<f32>::zeros(seen.len());
    vectorised! {
        for (&item, &place) in labels.rows.iter().zip(&places) {
            add_scaled(row_mut(sums.view_mut(), place), 1.0, row(pool, item));
            counts[place] += 1.0;
        }
    }
    (seen, sums / counts.insert_axis(Axis(1)))
}
