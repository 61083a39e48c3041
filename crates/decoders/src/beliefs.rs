//! Class probabilities for items.

use fewlabel_nn::vector::row;
use ndarray::Array2;
use rayon::prelude::*;

#[derive(Clone, Debug)]
pub struct Beliefs {
    /// The classes that have a label, ascending.
    pub classes: Vec<u32>,
    /// (items, those classes). What a row lacks of 1 is the chance of a class without a label.
    pub probabilities: Array2<f32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Guess {
    pub class: u32,
    pub confidence: f32,
    pub runner_up: Option<u32>,
    /// The confidence less the runner-up's probability.
    pub lead: f32,
}

impl Beliefs {
    pub fn guess(&self, item: usize) -> Guess {
        let [first, second] = top_two(row(self.probabilities.view(), item));
        Guess {
            class: self.classes[first.1],
            confidence: first.0,
            runner_up: (self.classes.len() > 1).then(|| self.classes[second.1]),
            lead: first.0 - second.0.max(0.0),
        }
    }

    pub fn guesses(&self) -> Vec<Guess> {
        (0..self.probabilities.nrows()).into_par_iter().map(|item| self.guess(item)).collect()
    }
}

/// The two largest (value, place) pairs; the first of equals.
#[inline(always)]
pub fn top_two(values: &[f32]) -> [(f32, usize); 2] {
    let mut best = [(f32::MIN, 0); 2];
    for (place, &value) in values.iter().enumerate() {
        if value > best[1].0 {
            best = if value > best[0].0 {
                [(value, place), best[0]]
            } else {
                [best[0], (value, place)]
            };
        }
    }
    best
}
