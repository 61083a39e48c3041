//! Everything that `fit` learns without labels: neighbours, and the clusters of a few models.

use anyhow::Result;
use fewlabel_decoders::{Memberships, Mixture, Pool};
use fewlabel_features::{into_unit_rows, nearest_neighbours};
use fewlabel_gmvae::Trainer;
use ndarray::{Array2, s};
use rayon::prelude::*;

use crate::{Choices, Progress};

const TEMPERATURE: f32 = 2.5;
/// For each cluster, the items from which k-means places it.
const PLACING_ITEMS: usize = 100;

pub(crate) fn learn(
    items: Array2<f32>,
    search_width: usize,
    choices: &Choices,
    progress: &dyn Progress,
) -> Result<Pool> {
    let neighbours = nearest_neighbours(items.slice(s![.., ..search_width]), choices.neighbours);
    let settings = choices.training(items.ncols());
    let targets = neighbours.rows.to_shared();
    let start = |model: usize| {
        let seed = choices.seed.wrapping_mul(choices.models as u64).wrapping_add(model as u64);
        let trainer = Trainer::new(&settings, items.view(), seed)?;
        Ok(trainer
            .with_neighbours(targets.clone())
            .with_placing_sample(PLACING_ITEMS * choices.clusters))
    };
    let mut trainers = (0..choices.models).map(start).collect::<Result<Vec<_>>>()?;
    let task = progress.start("finding clusters", trainers[0].total_steps());
    // Small models share the threads better side by side than one after another.
    while !trainers[0].is_finished() {
        trainers.par_iter_mut().try_for_each(Trainer::step)?;
        task.advance(1);
    }
    let mixture = |trainer: Trainer| {
        let model = trainer.model();
        Mixture::new(items.view(), |block| model.posterior(block, TEMPERATURE))
    };
    let memberships = Memberships::new(trainers.into_iter().map(mixture).collect());
    Ok(Pool::new(memberships, into_unit_rows(items), neighbours, choices.features.cluster_trust()))
}
