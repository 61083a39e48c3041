//! Labels as text in, predictions as text out, for a project's items or for new ones.

use std::collections::{BTreeSet, HashSet};
use std::sync::{Arc, OnceLock};

use anyhow::Context;
use fewlabel_decoders::audit::{Estimate, estimate};
use fewlabel_decoders::{
    Beliefs, Decoder, FittedDecoder, Guess, Labels, Prediction, Prior, RoughAccuracy, ScorerKind,
    Spread, Suspicion,
};
use fewlabel_items::{Items, Names, Values};
use fewlabel_messages::{Progress, Result, Silent, require};
use fewlabel_nn::cached;
use fewlabel_nn::vector::argmax_rows;
use ndarray::{Array2, ArrayView2, Axis, aview1};

use crate::encoder::{Encoded, Encoding, Pretrained, SuppliedEmbeddings};
use crate::new_items::Placed;
use crate::{Answers, Book, Project};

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
    /// Where the project's pretrained encoder lies now, if it has moved.
    pub encoder: Option<String>,
    /// A scorer to leave out of the blend, to see what it adds.
    pub without: Option<ScorerKind>,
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
    /// The other labels contradict the given one, and the user has not confirmed it.
    pub suspect: bool,
}

/// What a [`Labelling`](crate::Labelling) hands out. A clone shares all that is large.
#[derive(Clone)]
pub struct Predictor {
    project: Project,
    options: PredictOptions,
    fitted: Arc<Fitted>,
}

struct Fitted {
    answers: Arc<Answers>,
    decoder: Option<FittedDecoder>,
    /// Sorted.
    classes: Vec<String>,
    labels: Labels,
    spread: Spread,
    /// Of the project's own items.
    beliefs: OnceLock<Beliefs>,
    pretrained: OnceLock<Option<Pretrained>>,
}

impl Predictor {
    pub(crate) fn new(
        project: &Project,
        answers: Arc<Answers>,
        options: &PredictOptions,
    ) -> Result<Self> {
        let given = answers.of(Book::Labels);
        require!(!given.is_empty(), "there are no labels yet");
        let (pool, rows) =
            (&project.corpus.pool, Vec::from_iter(given.iter().map(|label| label.0)));
        let classes =
            Vec::from_iter(BTreeSet::from_iter(given.iter().map(|label| label.1.clone())));
        require!(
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
                require!(
                    known.iter().all(|entry| entry.1 > 0.0 && entry.1.is_finite()),
                    "class shares must be above 0"
                );
                Some(classes.iter().map(share).collect::<Result<_>>()?)
            }
        };
        let prior =
            options.without.into_iter().fold(project.choices.features.prior(), Prior::without);
        let spread = Spread::fit(pool, &labels, prior, shares.as_deref());
        let decoder = options
            .decoder
            .map(|decoder| decoder.fit(pool.memberships.first_posterior().view(), &labels));
        let fitted = Fitted {
            answers,
            decoder,
            classes,
            labels,
            spread,
            beliefs: OnceLock::new(),
            pretrained: OnceLock::new(),
        };
        Ok(Self { project: project.clone(), options: options.clone(), fitted: fitted.into() })
    }

    pub fn project(&self) -> &Project {
        &self.project
    }

    pub fn classes(&self) -> &[String] {
        &self.fitted.classes
    }

    pub(crate) fn answers(&self) -> &Answers {
        &self.fitted.answers
    }

    pub(crate) fn numbered_labels(&self) -> &Labels {
        &self.fitted.labels
    }

    fn beliefs(&self) -> &Beliefs {
        cached(&self.fitted.beliefs, || self.fitted.spread.label_pool(&self.project.corpus.pool))
    }

    /// (items, classes). What a row lacks of 1 is the chance of a class without a label. A labelled
    /// item has what the evidence says, not its label.
    pub fn probabilities(&self) -> ArrayView2<'_, f32> {
        self.beliefs().probabilities.view()
    }

    /// From the probabilities, with classes as places in [`classes`](Self::classes).
    pub fn guesses(&self) -> Vec<Guess> {
        self.beliefs().guesses()
    }

    /// For each labelled row, what the other labels say of its label.
    pub fn suspicions(&self) -> impl Iterator<Item = (usize, Suspicion)> {
        self.fitted.labels.rows.iter().copied().zip(self.fitted.spread.suspicions.iter().copied())
    }

    /// The labelled rows that the other labels contradict, the likeliest mistake first. Confirmed
    /// labels are not among them.
    pub fn suspects(&self) -> impl Iterator<Item = usize> + use<> {
        let is_open = |&(row, suspicion): &(usize, Suspicion)| {
            suspicion.is_suspect() && !self.answers().is_confirmed(row)
        };
        let mut suspects = Vec::from_iter(self.suspicions().filter(is_open));
        suspects.sort_by(|a, b| b.1.chance.total_cmp(&a.1.chance));
        suspects.into_iter().map(|suspect| suspect.0)
    }

    /// Of the items that have no label. There is none without such items.
    pub fn rough_accuracy(&self) -> Option<RoughAccuracy> {
        let (corpus, labelled) = (&self.project.corpus, &self.fitted.labels.rows);
        let rows = (0..corpus.count())
            .filter(|row| labelled.binary_search(row).is_err() && !corpus.is_blank(*row));
        RoughAccuracy::of(self.beliefs(), rows, labelled.len())
    }

    /// A prediction for each of the project's items.
    pub fn predict(&self) -> Vec<Predicted<'_>> {
        let (corpus, memberships) = (&self.project.corpus, &self.project.corpus.pool.memberships);
        let decoded = self
            .fitted
            .decoder
            .as_ref()
            .map(|decoder| decoder.predict(memberships.first_posterior().view()));
        let place = |row| (memberships.best(row, 0), f32::from(!corpus.is_blank(row)));
        let mut predicted = self.describe(self.beliefs(), decoded, place);
        for ((row, class), suspicion) in
            self.fitted.labels.iter().zip(&self.fitted.spread.suspicions)
        {
            let name = |class: usize| self.classes()[class].as_str();
            predicted[row] = Predicted {
                label: Some(name(class)),
                confidence: 1.0,
                runner_up: suspicion.instead.map(|class| name(class as usize)),
                given: true,
                ..predicted[row]
            };
        }
        self.suspects().for_each(|row| predicted[row].suspect = true);
        predicted
    }

    /// A prediction for each new item, from its neighbours in the project.
    pub fn predict_new(&self, values: Values) -> Result<Vec<Predicted<'_>>> {
        self.project.supplied_embeddings(None)?;
        Ok(self.predict_items(values.into(), None, &Silent)?.1)
    }

    /// The same, with the names of the items that could be read. `supplied` is what
    /// [`Project::supplied_embeddings`] gives.
    pub fn predict_items(
        &self,
        items: Items,
        supplied: Option<&mut SuppliedEmbeddings>,
        progress: &dyn Progress,
    ) -> Result<(Names, Vec<Predicted<'_>>)> {
        let encoded = self.encode(items, supplied, progress)?;
        let predicted = self.predict_encoded(&encoded)?;
        Ok((encoded.items.names, predicted))
    }

    /// Puts new items through the project's own pretrained encoder, if it has one.
    pub fn encode(
        &self,
        items: Items,
        supplied: Option<&mut SuppliedEmbeddings>,
        progress: &dyn Progress,
    ) -> Result<Encoded> {
        let (found, own) = (items.values.form(), self.project.corpus.reading.form);
        require!(items.count() > 0, "there are no items");
        require!(
            found == own
                || items.values.numbers().is_some()
                    && matches!(own, fewlabel_items::Form::Vectors | fewlabel_items::Form::Table),
            "the new items are {found}, and the project's are {own}"
        );
        if self.fitted.pretrained.get().is_none() {
            self.fitted
                .pretrained
                .set(self.project.pretrained(self.options.encoder.as_deref(), progress)?)
                .ok();
        }
        let vectors = supplied.map(|supplied| supplied.take(&items.names, progress)).transpose()?;
        let model = self.fitted.pretrained.get().and_then(Option::as_ref);
        Ok(Encoding { model, ..Encoding::default() }.run(items, vectors, None, progress)?)
    }

    fn believe_new(&self, encoded: &Encoded) -> Result<(Placed, Beliefs)> {
        let placed = self.project.place(encoded.raw())?;
        let beliefs = self.fitted.spread.predict(
            &self.project.corpus.pool,
            placed.points.view(),
            &placed.neighbours,
        );
        Ok((placed, beliefs))
    }

    /// [`probabilities`](Self::probabilities), for what [`encode`](Self::encode) gives.
    pub fn probabilities_of(&self, encoded: &Encoded) -> Result<Array2<f32>> {
        let (placed, beliefs) = self.believe_new(encoded)?;
        Ok(beliefs.probabilities * aview1(&placed.familiarity).insert_axis(Axis(1)))
    }

    /// For what [`encode`](Self::encode) gives.
    pub fn predict_encoded(&self, encoded: &Encoded) -> Result<Vec<Predicted<'_>>> {
        if encoded.items.count() == 0 {
            return Ok(Vec::new());
        }
        let (placed, beliefs) = self.believe_new(encoded)?;
        let clusters = argmax_rows(placed.posterior.view());
        let decoded =
            self.fitted.decoder.as_ref().map(|decoder| decoder.predict(placed.posterior.view()));
        Ok(self.describe(&beliefs, decoded, |item| {
            (clusters[item] as usize, placed.familiarity[item])
        }))
    }

    /// The accuracy on the unlabelled items, from `audit`: true labels of random ones. An abstention
    /// is wrong. Rows whose label the fit saw do not count, and without any other there is no
    /// estimate.
    pub fn audit(&self, predicted: &[Predicted], audit: &[(usize, String)]) -> Option<Estimate> {
        let seen: HashSet<_> = self.fitted.labels.rows.iter().collect();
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
        let name = |class: u32| self.classes()[class as usize].as_str();
        let describe = |(item, guess): (usize, Guess)| {
            let class = decoded.as_ref().map_or(Some(guess.class), |decoded| decoded[item]);
            let (cluster, familiarity) = place(item);
            let confidence = familiarity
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
                cluster,
                given: false,
                suspect: false,
            }
        };
        beliefs.guesses().into_iter().enumerate().map(describe).collect()
    }
}
