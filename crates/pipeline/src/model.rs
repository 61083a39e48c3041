//! All that `fit` learns without labels: the projection, and a few small GMVAEs.

use anyhow::Result;
use fewlabel_decoders::{Memberships, Mixture, Pool};
use fewlabel_features::{into_unit_rows, nearest_neighbours};
use fewlabel_gmvae::Trainer;
use fewlabel_messages::Progress;
use ndarray::{Array2, ArrayView2, s};
use rayon::prelude::*;

use crate::Choices;
use crate::projection::Projection;

const TEMPERATURE: f32 = 2.5;
/// For each cluster, the items from which k-means places it.
const PLACING_ITEMS: usize = 100;

pub(crate) struct Model {
    pub projection: Projection,
    /// Projects before format 3 have none.
    pub gmvaes: Vec<fewlabel_gmvae::Model>,
}

impl Model {
    /// With what it makes of the `points` that it has learnt from.
    pub fn learn(
        projection: Projection,
        points: Array2<f32>,
        choices: &Choices,
        progress: &dyn Progress,
    ) -> Result<(Self, Pool)> {
        let neighbours = nearest_neighbours(
            points.slice(s![.., ..projection.search_width()]),
            choices.graph_neighbours(),
        );
        let settings = choices.training(points.ncols());
        let nearest = choices.neighbours.min(neighbours.rows.ncols());
        let targets = neighbours.rows.slice(s![.., ..nearest]).to_shared();
        let start = |model: usize| {
            let seed = choices.seed.wrapping_mul(choices.models as u64).wrapping_add(model as u64);
            let trainer = Trainer::new(&settings, points.view(), seed)?;
            Ok(trainer
                .with_neighbours(targets.clone())
                .with_placing_sample(PLACING_ITEMS * choices.clusters))
        };
        let mut trainers = (0..choices.models).map(start).collect::<Result<Vec<_>>>()?;
        let task =
            progress.start("finding clusters", trainers[0].total_steps() * choices.models as u64);
        // Small models share the threads better side by side than one after another.
        trainers.par_iter_mut().with_max_len(1).try_for_each(|trainer| {
            while !trainer.is_finished() {
                progress.check_cancelled()?;
                trainer.step()?;
                task.advance(1);
            }
            anyhow::Ok(())
        })?;
        let gmvaes = Vec::from_iter(trainers.into_iter().map(|trainer| trainer.model().clone()));
        let mixture = |gmvae: &fewlabel_gmvae::Model| {
            Mixture::new(points.view(), |block| gmvae.posterior(block, TEMPERATURE))
        };
        let memberships = Memberships::new(gmvaes.iter().map(mixture).collect());
        let pool = Pool::new(memberships, into_unit_rows(points), neighbours);
        Ok((Self { projection, gmvaes }, pool))
    }

    /// The first GMVAE's q(c|x), as (items, clusters).
    pub fn posterior(&self, points: ArrayView2<f32>) -> Option<Array2<f32>> {
        Some(self.gmvaes.first()?.posterior(points, TEMPERATURE))
    }
}
