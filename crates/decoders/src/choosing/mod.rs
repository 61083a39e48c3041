//! What to label next: first cover the clusters, and go to the boundaries between the classes as
//! the answers stop bringing new ones.

mod boundaries;
mod clusters;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use fewlabel_nn::random::{Generator, Rng};

pub use boundaries::herd;
use clusters::ClusterChooser;

use crate::scorers::Examples;
use crate::{Guess, Labels, Pool};

/// Even a settled item is worth this much of a wholly doubtful one.
const LEAST_DOUBT: f32 = 0.02;
/// With so many labels for each class, half of the picks go to boundaries.
const LABELS_OF_A_CLASS: f32 = 6.0;
/// With so many labels for each cluster of a model, the clusters have no more to tell.
const LABELS_OF_A_CLUSTER: f32 = 1.5;

/// Its methods take the pool that it was made from.
pub struct Chooser {
    clusters: ClusterChooser,
}

impl Chooser {
    pub fn new(pool: &Pool) -> Self {
        Self { clusters: ClusterChooser::new(pool) }
    }

    /// A cluster's items, the most typical first.
    pub fn members(&self, cluster: usize) -> &[u32] {
        self.clusters.members(cluster)
    }

    /// Up to `count` items to label, the most useful first.
    ///
    /// `asked` have a label or are about to get one. `answers` are the labels so far, and the guesses
    /// that follow from them. Items for which `is_barred` holds are never chosen.
    pub fn choose(
        &self,
        pool: &Pool,
        asked: &[usize],
        answers: Option<(&Labels, &[Guess])>,
        is_barred: impl Fn(usize) -> bool,
        count: usize,
        generator: &mut Generator,
    ) -> Vec<usize> {
        let count = count.min(pool.items());
        let doubts = answers.map(|(_, guesses)| {
            Vec::from_iter(guesses.iter().map(|guess| LEAST_DOUBT + 1.0 - guess.lead))
        });
        let share = answers.map_or(0.0, |(labels, _)| boundary_share(labels));
        let room = (LABELS_OF_A_CLUSTER * pool.memberships.clusters_of_a_model() as f32) as usize;
        let offset = generator.r#gen::<f32>();
        let covering = ((1.0 - share) * count as f32 + offset) as usize;
        let covering = covering.min(count).min(room.saturating_sub(asked.len()));
        let mut chosen =
            self.clusters.choose(pool, asked, doubts.as_deref(), &is_barred, covering, generator);
        let covering = chosen.len();
        while chosen.len() < count {
            let asked = [asked, &chosen].concat();
            let taken = HashSet::<&usize>::from_iter(&asked);
            let open = (0..pool.items()).filter(|row| !taken.contains(row) && !is_barred(*row));
            let open = open.map(|row| (row, doubts.as_ref().map_or(1.0, |doubts| doubts[row])));
            let wanted = (count - chosen.len()).min(boundaries::PICKS_FROM_A_SAMPLE);
            let picks = boundaries::choose(pool, &asked, open, wanted, generator);
            if picks.is_empty() {
                break;
            }
            chosen.extend(picks);
        }
        // The two kinds take turns, since only the first few may be answered.
        let turn = |place: usize| match place.checked_sub(covering) {
            None => (place as f32 + 1.0 - offset) * share,
            Some(later) => (later as f32 + offset) * (1.0 - share),
        };
        let mut places = Vec::from_iter(0..chosen.len());
        places.sort_by(|&a, &b| turn(a).total_cmp(&turn(b)));
        places.into_iter().map(|place| chosen[place]).collect()
    }
}

/// It stays low while many classes have only one label, since more are then still to be found.
fn boundary_share(labels: &Labels) -> f32 {
    let counts = Examples::new(labels).0.counts;
    let (classes, labels) = (counts.len() as f32, labels.rows.len() as f32);
    let settled = counts.iter().filter(|&&count| count > 1).count() as f32 / classes;
    if counts.len() > 1 {
        settled.powi(2) * labels / (labels + LABELS_OF_A_CLASS * classes)
    } else {
        0.0
    }
}
