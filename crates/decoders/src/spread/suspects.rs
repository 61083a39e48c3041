//! Labels that the other labels contradict.

use fewlabel_nn::vectorised;
use rayon::prelude::*;

use super::blend::{Blend, Evidence};
use crate::top_two;

/// How often a label is expected to be wrong, and the number of labels that this expectation is worth.
const WRONG_RATE: f32 = 0.1;
const RATE_LABELS: f32 = 50.0;
const RATE_ROUNDS: usize = 10;
/// A label is reported from this chance of being wrong on: a look costs less than a mistake.
const SUSPECT: f32 = 0.25;
/// Even a contradicted label keeps some say.
const LEAST_WEIGHT: f32 = 0.05;

/// What the other labels say of one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Suspicion {
    /// That the label is wrong.
    pub chance: f32,
    /// The likeliest other class, if there is one.
    pub instead: Option<u32>,
}

impl Suspicion {
    pub fn is_suspect(self) -> bool {
        self.chance > SUSPECT
    }
}

/// A wrong label is taken to be any other class alike. The rate of wrong ones is estimated too.
pub(super) fn suspicions(blend: &Blend, evidence: &Evidence, classes: &[u32]) -> Vec<Suspicion> {
    let (examples, others) = (evidence.examples, (classes.len() - 1).max(1) as f32);
    let judge = |label: usize| {
        let mut chances = vectorised!(blend.held_out_chances(evidence, label));
        let own = std::mem::replace(&mut chances[examples.places[label]], -1.0);
        (
            if examples.is_alone(label) { 1.0 } else { own },
            (classes.len() > 1).then(|| classes[top_two(&chances)[0].1]),
        )
    };
    let judged: Vec<_> = (0..examples.rows.len()).into_par_iter().map(judge).collect();
    let chance = |own: f32, rate: f32| {
        let if_wrong = rate * (1.0 - own) / others;
        if_wrong / (if_wrong + (1.0 - rate) * own)
    };
    let rate = (0..RATE_ROUNDS).fold(WRONG_RATE, |rate, _| {
        let wrong: f32 = judged.iter().map(|&(own, _)| chance(own, rate)).sum();
        (wrong + WRONG_RATE * RATE_LABELS) / (judged.len() as f32 + RATE_LABELS)
    });
    judged
        .into_iter()
        .map(|(own, instead)| Suspicion { chance: chance(own, rate), instead })
        .collect()
}

/// The say of each label.
pub(super) fn weights(suspicions: &[Suspicion]) -> Vec<f32> {
    suspicions.iter().map(|suspicion| (1.0 - suspicion.chance.powi(2)).max(LEAST_WEIGHT)).collect()
}
