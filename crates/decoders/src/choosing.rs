//! What to label next: first cover the clusters, then go where the answers leave most doubt.

use std::collections::HashSet;

use fewlabel_nn::random::{Generator, Rng};
use fewlabel_nn::vector::{
    add_scaled, argmax, dot, normalise, row, row_mut, rows, rows_mut, sum_by,
};
use fewlabel_nn::vectorised;
use ndarray::{Array1, Array2, Axis};
use rayon::prelude::*;

use crate::pool::reach;
use crate::{Guess, Pool};

/// Longer than the decoder's, so that one label counts for all the styles of a shape.
const COVER_STEP: f32 = 0.85;
/// Even a settled cluster is worth this much of a wholly doubtful one.
const LEAST_DOUBT: f32 = 0.05;
/// The worth of one more label near others, against that of a first.
const SECOND_OPINION: f32 = 0.1;
/// An item is drawn from this many of its cluster's most typical.
const TYPICAL: usize = 3;

pub struct Chooser<'a> {
    pool: &'a Pool,
    /// Between clusters, with a unit diagonal.
    similarity: Array2<f32>,
    /// Each cluster's items, the most typical first.
    members: Vec<Vec<u32>>,
}

impl<'a> Chooser<'a> {
    pub fn new(pool: &'a Pool) -> Self {
        let memberships = &pool.memberships;
        let reach = reach(&memberships.overlap, &pool.weights, COVER_STEP);
        let lengths = reach.diag().sqrt();
        let similarity = reach / &lengths / lengths.insert_axis(Axis(1));

        let mut members = vec![Vec::new(); similarity.nrows()];
        let mut centres = Array2::zeros((members.len(), pool.points.ncols()));
        for (item, point) in rows(pool.points.view()).enumerate() {
            for cluster in (0..memberships.models()).map(|model| memberships.best(item, model)) {
                members[cluster].push(item as u32);
                vectorised!(add_scaled(row_mut(centres.view_mut(), cluster), 1.0, point));
            }
        }
        rows_mut(centres.view_mut()).for_each(normalise);
        members.par_iter_mut().enumerate().for_each(|(cluster, items)| {
            // A typical item is near the centre, and all models put its neighbours here too.
            let agreement = |item: u32| {
                memberships
                    .of(item as usize)
                    .map(|(other, share)| share * similarity[[cluster, other]])
                    .sum::<f32>()
            };
            let depths = items.iter().map(|&item| {
                pool.neighbours
                    .rows
                    .row(item as usize)
                    .iter()
                    .copied()
                    .chain([item])
                    .map(agreement)
                    .sum()
            });
            let closeness = items.iter().map(|&item| {
                vectorised!(dot(
                    row(pool.points.view(), item as usize),
                    row(centres.view(), cluster)
                ))
            });
            let merits = in_deviations(depths.collect()) + in_deviations(closeness.collect());
            let mut ranked: Vec<_> = merits.into_iter().zip(items.iter().copied()).collect();
            ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
            *items = ranked.into_iter().map(|(_, item)| item).collect();
        });
        Self { pool, similarity, members }
    }

    /// A cluster's items, the most typical first.
    pub fn members(&self, cluster: usize) -> &[u32] {
        &self.members[cluster]
    }

    /// Up to `count` items to label, the most useful first.
    ///
    /// `asked` have a label or are about to get one, and `guesses` follow from the labels so far.
    /// Items for which `is_barred` holds are never chosen.
    pub fn choose(
        &self,
        asked: &[usize],
        guesses: Option<&[Guess]>,
        is_barred: impl Fn(usize) -> bool,
        count: usize,
        generator: &mut Generator,
    ) -> Vec<usize> {
        let clusters = self.members.len();
        let worth =
            guesses.map_or_else(|| self.pool.weights.to_vec(), |guesses| self.doubt(guesses));
        let second_opinion = if guesses.is_some() { SECOND_OPINION } else { 1e-3 };
        let mut coverage = Coverage { best: vec![0.0; clusters], total: vec![0.0; clusters] };
        asked.iter().for_each(|&item| coverage.add(self, item));
        let mut taken: HashSet<usize> = asked.iter().copied().collect();
        let mut is_spent = vec![false; clusters];
        let mut chosen = Vec::new();
        while chosen.len() < count && is_spent.contains(&false) {
            let again: Vec<f32> = worth
                .iter()
                .zip(&coverage.total)
                .map(|(worth, total)| second_opinion * worth / (1.0 + total).powi(2))
                .collect();
            let mut novelty = vec![0.0; clusters];
            let gains = vectorised! {
                let mut gains = Vec::with_capacity(clusters);
                for (similarity, &is_spent) in rows(self.similarity.view()).zip(&is_spent) {
                    novelty.iter_mut().zip(similarity).zip(&coverage.best).for_each(|((new, offered), had)| *new = offered - had);
                    let first = sum_by(&worth, &novelty, |worth, new| if new > 0.0 { worth * new } else { 0.0 });
                    gains.push(if is_spent { -1.0 } else { first + dot(&again, similarity) });
                }
                gains
            };
            let cluster = argmax(&gains);
            let free = self.members[cluster]
                .iter()
                .map(|&item| item as usize)
                .filter(|&item| !taken.contains(&item) && !is_barred(item));
            // In a small cluster only the very centre is typical.
            let free: Vec<usize> =
                free.take(TYPICAL.min(1 + self.members[cluster].len() / 50)).collect();
            if free.is_empty() {
                is_spent[cluster] = true;
                continue;
            }
            let item = free[generator.gen_range(0..free.len() as u32) as usize];
            coverage.add(self, item);
            taken.insert(item);
            chosen.push(item);
        }
        chosen
    }

    /// Each cluster's weight, times the mean doubt of its items.
    fn doubt(&self, guesses: &[Guess]) -> Vec<f32> {
        let mut doubt = vec![0.0; self.members.len()];
        for (item, guess) in guesses.iter().enumerate() {
            let own = (LEAST_DOUBT + 1.0 - guess.lead) / guesses.len() as f32;
            self.pool
                .memberships
                .of(item)
                .for_each(|(cluster, share)| doubt[cluster] += own * share);
        }
        doubt
    }
}

/// For each cluster, its largest and its summed similarity to the items that were asked for.
struct Coverage {
    best: Vec<f32>,
    total: Vec<f32>,
}

impl Coverage {
    fn add(&mut self, chooser: &Chooser, item: usize) {
        let memberships = &chooser.pool.memberships;
        let models = memberships.models();
        for similarity in
            (0..models).map(|model| row(chooser.similarity.view(), memberships.best(item, model)))
        {
            self.best
                .iter_mut()
                .zip(similarity)
                .for_each(|(best, &similarity)| *best = best.max(similarity));
            add_scaled(&mut self.total, 1.0 / models as f32, similarity);
        }
    }
}

fn in_deviations(values: Array1<f32>) -> Array1<f32> {
    let deviation = if values.is_empty() { 1.0 } else { values.std(0.0) };
    values / (deviation + 1e-9)
}
