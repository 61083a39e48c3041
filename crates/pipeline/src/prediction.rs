//! Labels as text in, predictions as text out, for a project's items or for new ones.

use std::collections::{BTreeSet, HashSet};

use anyhow::{Context, Result, ensure};
use fewlabel_decoders::audit::{Estimate, estimate};
use fewlabel_decoders::{Beliefs, Decoder, Guess, Labels, Spread};
use fewlabel_features::{NeighbourIndex, unit_rows};
use fewlabel_items::Values;
use fewlabel_nn::vector::argmax_rows;
use ndarray::{Array2, s};

use crate::Project;
use crate::familiarity::{Placed, familiarity};
use crate::project::checked;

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
    options: PredictOptions,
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
        Ok(Self { project, options: options.clone(), classes, labels, spread })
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
        let pool = &self.project.pool;
        let clusters: Vec<usize> =
            (0..pool.items()).map(|row| pool.memberships.best(row, 0)).collect();
        let familiarity = |row| f32::from(!self.project.is_blank(row));
        let mut predicted =
            self.describe(&self.spread.label_pool(), &clusters, familiarity, || {
                pool.memberships.first_posterior()
            });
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
        let Project { pool, map, width, choices, .. } = self.project;
        let values = checked(values)?;
        let kind = |has_images| if has_images { "images" } else { "vectors" };
        let has_images = matches!(values, Values::Images(_));
        ensure!(
            has_images == choices.features.needs_images(),
            "the new items are {}, and the project's are {}",
            kind(has_images),
            kind(!has_images)
        );
        ensure!(
            values.dim().1 == *width,
            "a new item has {} numbers, and the project's have {width}",
            values.dim().1
        );
        let mapped = map.apply(&values);
        let searched = s![.., ..map.search_width()];
        let near = NeighbourIndex::new(pool.points.slice(searched))
            .search(mapped.items.slice(searched), pool.neighbours.rows.ncols());
        let beliefs = self.spread.predict(unit_rows(mapped.items.view()).view(), &near);
        let mut posterior =
            Array2::zeros((mapped.kept.len(), pool.memberships.clusters_of_a_model()));
        near.mix(posterior.view_mut(), pool.memberships.first_posterior().view());
        let clusters: Vec<usize> =
            argmax_rows(posterior.view()).into_iter().map(|cluster| cluster as usize).collect();

        let familiar = familiarity(
            Placed { neighbours: &pool.neighbours, kept: &self.project.kept },
            Placed { neighbours: &near, kept: &mapped.kept },
        );
        Ok(self.describe(&beliefs, &clusters, |item| familiar[item], || posterior))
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

    /// `familiarity` scales an item's confidence. `posterior` is the items' in the first model.
    fn describe(
        &self,
        beliefs: &Beliefs,
        clusters: &[usize],
        familiarity: impl Fn(usize) -> f32,
        posterior: impl FnOnce() -> Array2<f32>,
    ) -> Vec<Predicted<'_>> {
        let decoded = self.options.decoder.map(|decoder| {
            decoder
                .fit(self.project.pool.memberships.first_posterior().view(), &self.labels)
                .predict(posterior().view())
        });
        let name = |class: u32| self.classes[class as usize].as_str();
        let describe = |(item, guess): (usize, Guess)| {
            let class = decoded.as_ref().map_or(Some(guess.class), |decoded| decoded[item]);
            let confidence = familiarity(item)
                * class.map_or(0.0, |class| beliefs.probabilities[[item, class as usize]]);
            let class = class.filter(|_| confidence >= self.options.min_confidence);
            Predicted {
                label: class.map(name),
                confidence,
                runner_up: if class == Some(guess.class) {
                    guess.runner_up
                } else {
                    Some(guess.class)
                }
                .map(name),
                cluster: clusters[item],
                given: false,
                suspect: false,
            }
        };
        beliefs.guesses().into_iter().enumerate().map(describe).collect()
    }
}
