//! Picks that cover the clusters which no label is near yet, the doubtful ones first.

use std::collections::HashSet;
use std::sync::OnceLock;

use fewlabel_nn::random::{Generator, SliceRandom};
use fewlabel_nn::vector::{
    add_scaled, argmax, dot, normalise, row, row_mut, rows, rows_mut, sum_by,
};
use fewlabel_nn::{cached, vectorised};
use ndarray::{Array1, Array2, ArrayView2, Axis};
use rayon::prelude::*;

use crate::Pool;
use crate::pool::reach;

/// Up to so many labels, the chance that a walk between clusters goes on. The first labels must each
/// count for a whole class, and later ones for a style of it.
const WALKS: [(usize, f32); 3] = [(24, 0.99), (150, 0.93), (usize::MAX, 0.75)];
/// The walk by which an item is judged typical.
const TYPICAL_WALK: f32 = 0.85;
/// The worth of one more label near others, against that of a first.
const SECOND_OPINION: f32 = 0.4;
/// An item is drawn from this many of its cluster's most typical.
const TYPICAL: usize = 3;
/// Among more picks than this, one bad pick matters little.
const REPICKED: usize = 100;

pub(super) struct ClusterChooser {
    /// For each of [`WALKS`].
    similarities: [OnceLock<Array2<f32>>; WALKS.len()],
    /// Each cluster's items, the most typical first.
    members: Vec<Vec<u32>>,
}

impl ClusterChooser {
    pub fn new(pool: &Pool) -> Self {
        let memberships = &pool.memberships;
        let similarity = similarity(pool, TYPICAL_WALK);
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
            let alike = row(similarity.view(), cluster);
            let agreement = |item: u32| {
                memberships
                    .of(item as usize)
                    .map(|(other, share)| share * alike[other])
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
        Self { similarities: Default::default(), members }
    }

    /// A cluster's items, the most typical first.
    pub fn members(&self, cluster: usize) -> &[u32] {
        &self.members[cluster]
    }

    /// See [`Chooser::choose`](super::Chooser::choose). `doubts` has one for each item.
    pub fn choose(
        &self,
        pool: &Pool,
        asked: &[usize],
        doubts: Option<&[f32]>,
        is_barred: impl Fn(usize) -> bool,
        count: usize,
        generator: &mut Generator,
    ) -> Vec<usize> {
        if count == 0 {
            return Vec::new();
        }
        let walk = WALKS.partition_point(|walk| walk.0 < asked.len().saturating_add(count));
        let similarities =
            cached(&self.similarities[walk], || similarity(pool, WALKS[walk].1)).view();
        let worth = doubts.map_or_else(|| pool.weights.to_vec(), |doubts| self.doubt(pool, doubts));
        let second_opinion = if doubts.is_some() { SECOND_OPINION } else { 1e-3 };
        let mut best_item = |coverage: &Coverage| {
            let mut gains = coverage.gains(&worth, second_opinion);
            loop {
                let cluster = Some(argmax(&gains)).filter(|&cluster| gains[cluster] >= 0.0)?;
                let members = self.members[cluster].iter().map(|&item| item as usize);
                // In a small cluster only the very centre is typical.
                let typical = TYPICAL.min(1 + members.len() / 50);
                let free: Vec<usize> = members
                    .filter(|&item| !coverage.items.contains(&item) && !is_barred(item))
                    .take(typical)
                    .collect();
                match free.choose(generator) {
                    Some(&item) => return Some(item),
                    None => gains[cluster] = -1.0,
                }
            }
        };
        let start = Coverage::empty(pool, similarities).with(asked);
        let (mut coverage, mut chosen) = (start.clone(), Vec::new());
        while let Some(item) = (chosen.len() < count).then(|| best_item(&coverage)).flatten() {
            coverage = coverage.with(&[item]);
            chosen.push(item);
        }
        // An early pick can fall between two classes. Picking it again, given the rest, mends that.
        for place in (0..chosen.len()).cycle().take(if count <= REPICKED { 2 * count } else { 0 }) {
            let others = start.clone().with(&chosen[..place]).with(&chosen[place + 1..]);
            chosen[place] = best_item(&others).unwrap_or(chosen[place]);
        }
        chosen
    }

    /// Each cluster's weight, times the mean doubt of its items.
    fn doubt(&self, pool: &Pool, doubts: &[f32]) -> Vec<f32> {
        let mut doubt = vec![0.0; self.members.len()];
        for (item, own) in doubts.iter().enumerate() {
            let own = own / doubts.len() as f32;
            pool.memberships.of(item).for_each(|(cluster, share)| doubt[cluster] += own * share);
        }
        doubt
    }
}

/// The items that were asked for and, for each cluster, its largest and its summed similarity to them.
#[derive(Clone)]
struct Coverage<'a> {
    pool: &'a Pool,
    similarities: ArrayView2<'a, f32>,
    items: HashSet<usize>,
    best: Vec<f32>,
    total: Vec<f32>,
}

impl<'a> Coverage<'a> {
    fn empty(pool: &'a Pool, similarities: ArrayView2<'a, f32>) -> Self {
        let zeros = vec![0.0; similarities.nrows()];
        Self { pool, similarities, items: HashSet::new(), best: zeros.clone(), total: zeros }
    }

    fn with(mut self, items: &[usize]) -> Self {
        let (memberships, models) = (&self.pool.memberships, self.pool.memberships.models());
        self.items.extend(items);
        let clusters = items
            .iter()
            .flat_map(|&item| (0..models).map(move |model| memberships.best(item, model)));
        vectorised! {
            for similarity in clusters.map(|cluster| row(self.similarities, cluster)) {
                self.best.iter_mut().zip(similarity).for_each(|(best, &similarity)| *best = best.max(similarity));
                add_scaled(&mut self.total, 1.0 / models as f32, similarity);
            }
        }
        self
    }

    /// What one more label in each cluster would add.
    fn gains(&self, worth: &[f32], second_opinion: f32) -> Vec<f32> {
        let again: Vec<f32> = worth
            .iter()
            .zip(&self.total)
            .map(|(worth, total)| second_opinion * worth / (1.0 + total).powi(2))
            .collect();
        let (mut novelty, mut gains) = (vec![0.0; worth.len()], Vec::with_capacity(worth.len()));
        vectorised! {
            for similarity in rows(self.similarities) {
                novelty.iter_mut().zip(similarity).zip(&self.best).for_each(|((new, offered), had)| *new = offered - had);
                gains.push(sum_by(worth, &novelty, |worth, new| if new > 0.0 { worth * new } else { 0.0 }) + dot(&again, similarity));
            }
        }
        gains
    }
}

/// Between clusters, with a unit diagonal.
fn similarity(pool: &Pool, step: f32) -> Array2<f32> {
    let reach = reach(&pool.memberships.overlap, &pool.weights, step);
    let lengths = reach.diag().sqrt();
    reach / &lengths / lengths.insert_axis(Axis(1))
}

fn in_deviations(values: Array1<f32>) -> Array1<f32> {
    let deviation = if values.is_empty() { 1.0 } else { values.std(0.0) };
    values / (deviation + 1e-9)
}
