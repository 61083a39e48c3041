//! The `spread` decoder. Several scorers rate the classes, and their scores for labels that they
//! have not seen set the blend, the confidence and the suspects.

mod blend;
mod confidence;
mod rough;
mod suspects;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use fewlabel_features::Neighbours;
use fewlabel_nn::random::{sample, stream};
use fewlabel_nn::vector::{add_scaled, rows_mut};
use fewlabel_nn::vectorised;
use ndarray::{Array1, ArrayView2, Axis, s};
use rayon::prelude::*;

pub use blend::Prior;
use blend::{Blend, Evidence, Scores};
use confidence::Confidence;
pub use rough::RoughAccuracy;
pub use suspects::Suspicion;
use suspects::{suspicions, weights};

use crate::scorers::{
    self, ClusterScores, Examples, Groundwork, Queries, Scorer, Votes, as_scores,
};
use crate::{Beliefs, Labels, Pool, ScorerKind};

/// Items whose scores are compared with the labels'.
const SAMPLE: usize = 1024;
/// Items on which known shares are imposed.
const SHARE_SAMPLE: usize = 16_384;
const BLOCK_ROWS: usize = 512;

/// Its methods take the pool that it was fitted on.
pub struct Spread {
    classes: Vec<u32>,
    examples: Examples,
    clusters: Arc<ClusterScores>,
    /// With their places in [`ScorerKind::ALL`].
    scorers: Vec<(usize, Arc<dyn Scorer>)>,
    blend: Blend,
    log_counts: Vec<f32>,
    confidence: Confidence,
    /// For each label.
    pub suspicions: Vec<Suspicion>,
}

impl Spread {
    /// `labels` must not be empty. `shares` has the size of each of its `class_count` classes, if
    /// those are known.
    pub fn fit(pool: &Pool, labels: &Labels, prior: Prior, shares: Option<&[f32]>) -> Self {
        let (examples, classes) = Examples::new(labels);
        // A wrong vote names a whole cluster, so one that the others contradict gets less say.
        let equal = vec![1.0; examples.rows.len()];
        let mut held_out = Scores::default();
        held_out[ScorerKind::Clusters as usize] =
            Some(as_scores(&Votes::count(pool, &examples, &equal).held_out_shares()));
        let evidence = Evidence::new(&examples, held_out);
        let weights = weights(&suspicions(
            &Blend::fit(Prior::CLUSTERS_ALONE, &evidence),
            &evidence,
            &classes,
        ));
        let votes = Votes::count(pool, &examples, &weights);
        let clusters = Arc::new(votes.score_pool());
        let ground = Groundwork {
            clusters: &clusters,
            held_out_shares: &votes.held_out_shares(),
            weights: &weights,
            start: prior.start,
            overlap: prior.overlap,
        };

        let (mut held_out, mut scorers) = (Scores::default(), Vec::new());
        for kind in ScorerKind::ALL.into_iter().filter(|&kind| prior.weights[kind as usize] > 0.0) {
            let fitted = scorers::fit(kind, pool, &examples, &ground);
            scorers.push((kind as usize, fitted.scorer));
            held_out[kind as usize] = Some(fitted.held_out);
        }
        let evidence = Evidence::new(&examples, held_out);
        let blend = Blend::fit(prior, &evidence);
        let suspicions = suspicions(&blend, &evidence, &classes);

        let rows = examples.sample_others(pool, SAMPLE);
        let queries = Queries::rows(pool, &rows);
        let mut sampled = Scores::default();
        for &(place, ref scorer) in &scorers {
            let scores = sampled[place].insert(examples.blank_scores(rows.len()));
            scorer.add_scores(scores.view_mut(), 1.0, &queries);
        }
        let confidence = Confidence::fit(
            &blend,
            &Blend::before_labels(prior, classes.len()),
            &evidence,
            &sampled,
            pool.memberships.clusters_of_a_model(),
        );
        let log_counts = evidence.log_counts;
        let mut spread = Self {
            classes,
            examples,
            clusters,
            scorers,
            blend,
            log_counts,
            confidence,
            suspicions,
        };
        if let Some(shares) = shares {
            let rows = sample(pool.items(), SHARE_SAMPLE, &mut stream(&[0]));
            let probabilities = spread.believe(&Queries::rows(pool, &rows)).probabilities;
            let shares =
                Array1::from_iter(spread.classes.iter().map(|&class| shares[class as usize]));
            spread.confidence.impose(&shares, &probabilities);
        }
        spread
    }

    pub fn label_pool(&self, pool: &Pool) -> Beliefs {
        self.believe(&Queries::whole(pool))
    }

    /// For new `points` of unit length, with their `neighbours` in the pool.
    pub fn predict(
        &self,
        pool: &Pool,
        points: ArrayView2<f32>,
        neighbours: &Neighbours,
    ) -> Beliefs {
        self.believe(&Queries::new(pool, points.view(), neighbours))
    }

    fn believe(&self, queries: &Queries) -> Beliefs {
        let count = self.classes.len();
        let mut scores = self.examples.blank_scores(queries.count());
        for &(place, ref scorer) in &self.scorers {
            scorer.add_scores(scores.view_mut(), self.blend.weights[place], queries);
        }
        let density = self.clusters.density(queries);
        let blocks = scores.axis_chunks_iter_mut(Axis(0), BLOCK_ROWS).into_par_iter();
        blocks.zip(density.axis_chunks_iter(Axis(0), BLOCK_ROWS)).for_each(|(block, density)| {
            vectorised! {
                for (scores, &density) in rows_mut(block).zip(density) {
                    add_scaled(scores, self.blend.count_weight, &self.log_counts);
                    self.confidence.apply(&mut scores[..count], density);
                }
            }
        });
        Beliefs { classes: self.classes.clone(), probabilities: scores.slice_move(s![.., ..count]) }
    }
}
