//! Everything that `fit` learns without labels: neighbours, and the clusters of a few models.

use anyhow::Result;
use fewlabel_decoders::{Memberships, Mixture, Pool};
use fewlabel_features::{nearest_neighbours, unit_rows};
use fewlabel_gmvae::Trainer;
use ndarray::{ArrayView2, s};
use rayon::prelude::*;

use crate::{Choices, Progress};

const TEMPERATURE: f32 = 2.5;

pub(crate) fn learn(
    items: ArrayView2<f32>,
    search_width: usize,
    choices: &Choices,
    progress: &dyn Progress,
) -> Result<Pool> {
    let neighbours = nearest_neighbours(items.slice(s![.., ..search_width]), choices.neighbours);
    let settings = choices.training(items.ncols());
    let start = |model: usize| {
        let seed = choices.seed.wrapping_mul(choices.models as u64).wrapping_add(model as u64);
        Ok(Trainer::new(&settings, items, seed)?.with_neighbours(neighbours.rows.clone()))
    };
    let mut trainers = (0..choices.models).map(start).collect::<Result<Vec<_>>>()?;
    let task = progress.start("finding clusters", trainers[0].total_steps());
    // Small models share the threads better side by side than one after another.
    while !trainers[0].is_finished() {
        trainers.par_iter_mut().try_for_each(Trainer::step)?;
        task.advance(1);
    }
    let mixtures: Vec<Mixture> = trainers
        .iter()
        .map(|trainer| Mixture::new(trainer.model().posterior(items, TEMPERATURE).view()))
        .collect();
    Ok(Pool::new(
        Memberships::new(&mixtures),
        unit_rows(items),
        neighbours,
        choices.features.cluster_trust(),
    ))
}
