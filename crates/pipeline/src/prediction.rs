//! Labels as text in, predictions as text out, for a project's items or for new ones.

use std::collections::{BTreeSet, HashSet};

use anyhow::{Context, Result, ensure};
use fewlabel_decoders::audit::{Estimate, estimate};
use fewlabel_decoders::{Beliefs, Decoder, FittedDecoder, Guess, Labels, Prediction, Spread};
use fewlabel_items::Values;
use fewlabel_nn::vector::argmax_rows;

use crate::Project;

/// Summaries count an item as named with confidence from here on.
pub const CONFIDENT: f32 = 0.9;
const MAX_CLASSES: usize = 2000;

#[derive(Clone, Debug, Default)]
pub enum ClassShares {
    #[default]
    Unknown,
    Equal,
    /// For each label; any positive numbers.
    Known(Vec<(String, f32)>),
}

#[derive(Clone, Debug, Default)]
pub struct PredictOptions {
    /// One of the article's decoders, in place of `spread`. Confidences still come from `spread`.
    pub decoder: Option<Decoder>,
    pub class_shares: ClassShares,
    /// Items under this confidence get no label.
    pub min_confidence: f32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Predicted<'a> {
    /// `None` where the decoder abstains.
    pub label: Option<&'a str>,
    pub confidence: f32,
    pub runner_up: Option<&'a str>,
    pub cluster: usize,
    /// The label was given, and is kept whatever the evidence.
    pub given: bool,
    /// The other labels contradict the given one.
    pub suspect: bool,
}

/// A project with labels.
pub struct Predictor<'a> {
    project: &'a Project,
    decoder: Option<FittedDecoder>,
    min_confidence: f32,
    /// Sorted.
    classes: Vec<String>,
    labels: Labels,
    spread: Spread<'a>,
}

impl<'a> Predictor<'a> {
    pub(crate) fn new(
        project: &'a Project,
        given: &[(usize, String)],
        options: &PredictOptions,
    ) -> Result<Self> {
        ensure!(!given.is_empty(), "there are no labels yet");
        // The order in which labels were written down must not matter.
        let mut given: Vec<_> = given.iter().collect();
        given.sort();
        let rows: Vec<usize> = given.iter().map(|label| label.0).collect();
        ensure!(
            rows[rows.len() - 1] < project.pool.items(),
            "the project has no row {}",
            rows[rows.len() - 1]
        );
        ensure!(rows.is_sorted_by(|a, b| a < b), "a row has two labels");
        let classes =
            Vec::from_iter(BTreeSet::from_iter(given.iter().map(|label| label.1.clone())));
        ensure!(
            classes.len() <= MAX_CLASSES,
            "there are {} different labels, and the limit is {MAX_CLASSES}",
            classes.len()
        );
        let numbers = given
            .iter()
            .map(|label| classes.partition_point(|class| *class < label.1) as u32)
            .collect();
        let labels = Labels { rows, classes: numbers, class_count: classes.len() };
        let shares = match &options.class_shares {
            ClassShares::Unknown => None,
            ClassShares::Equal => Some(vec![1.0; classes.len()]),
            ClassShares::Known(known) => {
                let share = |class: &String| {
                    Ok(known
                        .iter()
                        .find(|entry| entry.0 == *class)
                        .with_context(|| format!("the class shares lack `{class}`"))?
                        .1)
                };
                Some(classes.iter().map(share).collect::<Result<_>>()?)
            }
        };
        let spread = Spread::fit(&project.pool, &labels, shares.as_deref());
        let decoder = options
            .decoder
            .map(|decoder| decoder.fit(project.pool.memberships.first_posterior().view(), &labels));
        Ok(Self {
            project,
            decoder,
            min_confidence: options.min_confidence,
            classes,
            labels,
            spread,
        })
    }

    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// By `spread`, with classes as places in [`classes`](Self::classes).
    pub fn guesses(&self) -> Vec<Guess> {
        self.spread.label_pool().guesses()
    }

    /// The labelled rows that the other labels contradict.
    pub fn suspects(&self) -> impl Iterator<Item = usize> {
        let labels = self.labels.rows.iter().zip(&self.spread.suspicion);
        labels.filter(|&(_, &suspicion)| suspicion > Spread::SUSPECT).map(|(&row, _)| row)
    }

    /// A prediction for each of the project's items.
    pub fn predict(&self) -> Vec<Predicted<'_>> {
        let memberships = &self.project.pool.memberships;
        let decoded = self
            .decoder
            .as_ref()
            .map(|decoder| decoder.predict(memberships.first_posterior().view()));
        let place = |row| (memberships.best(row, 0), f32::from(!self.project.is_blank(row)));
        let mut predicted = self.describe(&self.spread.label_pool(), decoded, place);
        for (row, class) in self.labels.iter() {
            let (label, guess) = (Some(self.classes[class].as_str()), predicted[row]);
            let runner_up = if guess.label == label { guess.runner_up } else { guess.label };
            predicted[row] = Predicted {
                label,
                confidence: 1.0,
                runner_up: runner_up.filter(|_| runner_up != label),
                given: true,
                ..guess
            };
        }
        self.suspects().for_each(|row| predicted[row].suspect = true);
        predicted
    }

    /// A prediction for each new item, from its neighbours in the project.
    pub fn predict_new(&self, values: Values) -> Result<Vec<Predicted<'_>>> {
        let placed = self.project.place(values)?;
        let beliefs = self.spread.predict(placed.points.view(), &placed.neighbours);
        let posterior = self.project.pool.memberships.mixed_posterior(&placed.neighbours);
        let clusters = argmax_rows(posterior.view());
        let decoded = self.decoder.as_ref().map(|decoder| decoder.predict(posterior.view()));
        Ok(self.describe(&beliefs, decoded, |item| {
            (clusters[item] as usize, placed.familiarity[item])
        }))
    }

    /// The accuracy on the unlabelled items, from `audit`: true labels of random ones. An abstention
    /// is wrong. Rows whose label the fit saw do not count, and without any other there is no
    /// estimate.
    pub fn audit(&self, predicted: &[Predicted], audit: &[(usize, String)]) -> Option<Estimate> {
        let seen: HashSet<_> = self.labels.rows.iter().collect();
        estimate(
            audit
                .iter()
                .filter(|label| !seen.contains(&label.0))
                .map(|(row, truth)| predicted[*row].label == Some(truth)),
        )
    }

    /// `decoded` replaces the classes of `beliefs`. `place` gives an item's cluster, and the factor
    /// on its confidence.
    fn describe(
        &self,
        beliefs: &Beliefs,
        decoded: Option<Vec<Prediction>>,
        place: impl Fn(usize) -> (usize, f32),
    ) -> Vec<Predicted<'_>> {
        let name = |class: u32| self.classes[class as usize].as_str();
        let describe = |(item, guess): (usize, Guess)| {
            let class = decoded.as_ref().map_or(Some(guess.class), |decoded| decoded[item]);
            let (cluster, familiarity) = place(item);
            let confidence = familiarity
                * class.map_or(0.0, |class| beliefs.probabilities[[item, class as usize]]);
            let class = class.filter(|_| confidence >= self.min_confidence);
            Predicted {
                label: class.map(name),
                confidence,
                runner_up: if class == Some(guess.class) {
                    guess.runner_up
                } else {
                    Some(guess.class)
                }
                .map(name),
                cluster,
                given: false,
                suspect: false,
            }
        };
        beliefs.guesses().into_iter().enumerate().map(describe).collect()
    }
}
