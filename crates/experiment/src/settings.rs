//! An experiment file. `docs/experiments.md` describes it for users.

use std::collections::HashSet;

use crate::features::FeatureKind;
use anyhow::{Context, Result, ensure};
use fewlabel_decoders::{Decoder, ScorerKind};
use fewlabel_nn::random::{Rng, stream};
use serde::{Deserialize, Serialize};

use crate::Data;
use crate::draws::Selection;

const MAX_DRAWS: u64 = 1000;
const MAX_SEEDS: u64 = 100;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Experiment {
    #[serde(skip)]
    pub name: String,
    #[serde(skip)]
    pub text: String,
    #[serde(default)]
    pub(crate) description: String,
    /// A named set, a folder of IDX files, or inputs of `fit` that have labels.
    #[serde(deserialize_with = "one_or_several")]
    pub dataset: Vec<String>,
    /// Options of `fit` that say how to read those inputs.
    #[serde(default)]
    pub options: Vec<String>,
    /// For a folder: whether its images are stored with their rows and columns swapped.
    pub transpose: Option<bool>,
    /// Leaves the test part out, for choosing settings.
    #[serde(default)]
    pub(crate) training_part_only: bool,
    /// Thins the classes to these relative sizes, one for each class in order.
    #[serde(default)]
    pub(crate) class_sizes: Vec<f64>,
    pub(crate) budgets: Vec<usize>,
    pub(crate) headline_labels: Option<usize>,
    pub(crate) target: Option<f64>,
    /// Chosen labels come in so many equal rounds.
    pub(crate) rounds: Option<usize>,
    /// Also scores `fit` and the baselines with all labels but one fold.
    #[serde(default)]
    pub(crate) cross_validate: bool,
    #[serde(default, rename = "model")]
    pub(crate) models: Vec<ModelEntry>,
    #[serde(default, rename = "spread")]
    pub(crate) spreads: Vec<SpreadEntry>,
    #[serde(default, rename = "baseline")]
    pub(crate) baselines: Vec<BaselineEntry>,
    #[serde(default)]
    pub(crate) claims: Vec<Subject>,
}

fn one_or_several<'de, D: serde::Deserializer<'de>>(source: D) -> Result<Vec<String>, D::Error> {
    let value = toml::Value::deserialize(source)?;
    let several = if value.is_array() { value } else { vec![value].into() };
    several.try_into().map_err(serde::de::Error::custom)
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ModelEntry {
    pub name: String,
    pub features: FeatureKind,
    pub temperature: f32,
    pub decoders: Vec<Decoder>,
    pub seeds: u64,
    /// A model for each number, in place of `training.clusters`.
    pub cluster_counts: Vec<usize>,
    pub draws: u64,
    pub extra_budgets: Vec<usize>,
    pub selections: Vec<Selection>,
    pub held_out: bool,
    /// Epochs between measurements of accuracy and live clusters.
    pub monitor_every: Option<usize>,
    pub figures: bool,
    pub training: fewlabel_gmvae::Settings,
}

impl Default for ModelEntry {
    fn default() -> Self {
        Self {
            name: "gmvae".into(),
            features: FeatureKind::Strokes,
            temperature: 3.0,
            decoders: vec![Decoder::Hard, Decoder::HardNearest, Decoder::Soft],
            seeds: 1,
            cluster_counts: Vec::new(),
            draws: 20,
            extra_budgets: Vec::new(),
            selections: vec![Selection::Random],
            held_out: false,
            monitor_every: None,
            figures: false,
            training: fewlabel_gmvae::Settings::default(),
        }
    }
}

/// The configuration of `fit` and `predict`, which has no settings.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SpreadEntry {
    pub name: String,
    pub seeds: u64,
    pub draws: u64,
    pub chosen_budgets: Vec<usize>,
    /// Scorers to leave out, one at a time, from random labels.
    pub without: Vec<ScorerKind>,
    /// Also tests calibration, audits, wrong labels and missing classes, at the headline budget.
    pub trust: bool,
    /// Draws the calibration, and shows examples of the classes that are confused most.
    pub figures: bool,
    pub selections: Vec<Selection>,
    pub held_out: bool,
}

impl Default for SpreadEntry {
    fn default() -> Self {
        Self {
            name: "spread".into(),
            seeds: 1,
            draws: 20,
            chosen_budgets: Vec::new(),
            without: Vec::new(),
            trust: false,
            figures: false,
            selections: vec![Selection::Random],
            held_out: false,
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct BaselineEntry {
    pub method: String,
    pub name: Option<String>,
    pub features: Vec<FeatureKind>,
    pub seeds: u64,
    pub draws: u64,
    pub one_draw_above: Option<usize>,
    pub most_labels: Option<usize>,
    /// For a method that chooses its labels.
    pub chosen_budgets: Vec<usize>,
    pub selections: Vec<Selection>,
    pub held_out: bool,
    pub settings: toml::Table,
}

impl Default for BaselineEntry {
    fn default() -> Self {
        Self {
            method: String::new(),
            name: None,
            features: vec![FeatureKind::Pixels, FeatureKind::Strokes],
            seeds: 1,
            draws: 5,
            one_draw_above: None,
            most_labels: None,
            chosen_budgets: Vec::new(),
            selections: vec![Selection::Random],
            held_out: false,
            settings: toml::Table::new(),
        }
    }
}

impl BaselineEntry {
    pub fn variant(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.method)
    }
}

/// A model to judge the article's claims on. Each of its parts is `EXPERIMENT/VARIANT`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Subject {
    pub title: String,
    pub model: String,
    pub boosting: String,
    pub cluster_counts: String,
}

impl Experiment {
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        let experiment =
            Self { name: name.to_owned(), text: text.to_owned(), ..toml::from_str(text)? };
        experiment.check()?;
        Ok(experiment)
    }

    /// The budget for training curves and cluster scores; without a setting, the middle one.
    pub(crate) fn headline_labels(&self) -> usize {
        self.headline_labels.unwrap_or(self.budgets[self.budgets.len() / 2])
    }

    /// Items that are no glyphs have no pixels and no strokes, so the default features become those of `fit`.
    pub(crate) fn adapted_to(&self, data: &Data) -> Self {
        let mut experiment = self.clone();
        if data.glyphs().is_err() {
            let usual = experiment
                .baselines
                .iter_mut()
                .filter(|entry| entry.features == BaselineEntry::default().features);
            usual.for_each(|entry| entry.features = vec![FeatureKind::Refined]);
            let usual = experiment
                .models
                .iter_mut()
                .filter(|entry| entry.features == ModelEntry::default().features);
            usual.for_each(|entry| entry.features = FeatureKind::Refined);
        }
        experiment
    }

    /// The part of `dataset` that the experiment runs on.
    pub(crate) fn narrow(&self, dataset: Data) -> Result<Data> {
        let count =
            if self.training_part_only { dataset.training_count } else { dataset.labels.len() };
        let (sizes, classes) = (&self.class_sizes, dataset.classes.len());
        ensure!(
            sizes.is_empty() || sizes.len() == classes,
            "`class_sizes` has {} numbers for {classes} classes",
            sizes.len()
        );
        let (largest, mut generator) = (sizes.iter().copied().fold(0.0, f64::max), stream(&[0]));
        let stays = |&row: &usize| {
            sizes
                .get(dataset.labels[row] as usize)
                .is_none_or(|size| generator.gen_bool(size / largest))
        };
        let rows: Vec<usize> = (0..count).filter(stays).collect();
        Ok(if rows.len() < dataset.labels.len() { dataset.select(&rows) } else { dataset })
    }

    fn check(&self) -> Result<()> {
        ensure!(
            !self.budgets.is_empty() && !self.budgets.contains(&0),
            "`budgets` needs numbers above 0"
        );
        ensure!(
            ![self.headline_labels, self.rounds].contains(&Some(0)),
            "`headline_labels` and `rounds` must be above 0"
        );
        ensure!(!self.dataset.is_empty(), "`dataset` is empty");
        ensure!(
            self.target.is_none_or(|target| (0.0..=1.0).contains(&target)),
            "`target` must be from 0 to 1"
        );
        ensure!(
            self.models.len() + self.spreads.len() + self.baselines.len() > 0,
            "it needs a [[model]], a [[spread]] or a [[baseline]]"
        );
        ensure!(
            self.class_sizes.iter().all(|&size| size > 0.0 && size.is_finite()),
            "`class_sizes` needs numbers above 0"
        );
        let mut seen = HashSet::new();
        for model in &self.models {
            model.check().with_context(|| format!("in the model `{}`", model.name))?;
            ensure!(
                seen.insert((&*model.name, None)),
                "two models have the `name` `{}`",
                model.name
            );
        }
        for spread in &self.spreads {
            check_entry(&spread.name, spread.seeds, spread.draws, &spread.selections)
                .with_context(|| format!("in `{}`", spread.name))?;
            ensure!(
                !(spread.held_out && (spread.trust || spread.figures)),
                "`trust` and `figures` are not for `held_out`"
            );
            ensure!(
                seen.insert((&*spread.name, None)),
                "two models have the `name` `{}`",
                spread.name
            );
        }
        for baseline in &self.baselines {
            let name = baseline.variant();
            ensure!(!baseline.method.is_empty(), "a [[baseline]] has no `method`");
            check_entry(name, baseline.seeds, baseline.draws, &baseline.selections)
                .and_then(|()| check_list("features", &baseline.features))
                .with_context(|| format!("in the baseline `{name}`"))?;
            for &features in &baseline.features {
                ensure!(
                    !seen.contains(&(name, None))
                        && seen.insert((name, Some((features, baseline.held_out)))),
                    "`{name}` appears twice on {}: give one of them a `name`",
                    features.name()
                );
            }
        }
        for part in self
            .claims
            .iter()
            .flat_map(|subject| [&subject.model, &subject.boosting, &subject.cluster_counts])
        {
            ensure!(
                part.contains('/'),
                "in [[claims]], `{part}` must have the form EXPERIMENT/VARIANT"
            );
        }
        Ok(())
    }
}

impl ModelEntry {
    /// The settings of each model that this entry stands for.
    pub fn trainings(&self) -> Vec<fewlabel_gmvae::Settings> {
        let counts = if self.cluster_counts.is_empty() {
            &[self.training.clusters]
        } else {
            &self.cluster_counts[..]
        };
        counts
            .iter()
            .map(|&clusters| fewlabel_gmvae::Settings { clusters, ..self.training.clone() })
            .collect()
    }

    fn check(&self) -> Result<()> {
        check_entry(&self.name, self.seeds, self.draws, &self.selections)?;
        check_list("decoders", &self.decoders)?;
        let trainings = self.trainings();
        check_list("cluster_counts", &trainings)?;
        ensure!(
            self.temperature > 0.0 && self.temperature.is_finite(),
            "`temperature` must be above 0"
        );
        ensure!(self.monitor_every != Some(0), "`monitor_every` must be above 0");
        ensure!(!self.extra_budgets.contains(&0), "`extra_budgets` needs numbers above 0");
        ensure!(
            !self.figures || trainings.len() == 1,
            "`figures` needs a single number of clusters"
        );
        trainings.iter().try_for_each(fewlabel_gmvae::Settings::check)
    }
}

fn check_entry(name: &str, seeds: u64, draws: u64, selections: &[Selection]) -> Result<()> {
    // Names become parts of file names and of Markdown.
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter);
    ensure!(
        (1..=40).contains(&name.len()) && name.chars().all(is_plain),
        "a name has 1 to 40 letters, digits, `-` and `_`"
    );
    ensure!((1..=MAX_SEEDS).contains(&seeds), "`seeds` must be from 1 to {MAX_SEEDS}");
    ensure!((1..=MAX_DRAWS).contains(&draws), "`draws` must be from 1 to {MAX_DRAWS}");
    check_list("selections", selections)
}

fn check_list<T: PartialEq>(setting: &str, values: &[T]) -> Result<()> {
    let repeats = (0..values.len()).any(|place| values[..place].contains(&values[place]));
    ensure!(!values.is_empty() && !repeats, "`{setting}` needs at least one value, and none twice");
    Ok(())
}
