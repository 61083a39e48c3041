//! The jobs that an experiment stands for.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use fewlabel_baseline::Method;
use serde_json::{Value, json};

use crate::Experiment;
use crate::baseline_jobs::{BaselineGroup, Fit};
use crate::cache::JobFile;
use crate::draws::{FOLDS, Selection, fold_budget};
use crate::model_jobs::{METHOD, ModelJob};
use crate::spread_jobs::SpreadJob;
use crate::workbench::{Split, Workbench};

pub(crate) struct Plan<'a> {
    pub models: Vec<ModelJob<'a>>,
    pub spreads: Vec<SpreadJob<'a>>,
    pub groups: Vec<BaselineGroup<'a>>,
    pub fits: Vec<Fit>,
}

pub(crate) struct Planned<'a> {
    /// Its method and its variant.
    pub names: [&'a str; 2],
    pub file: JobFile,
    /// Among all jobs.
    pub place: usize,
    /// Jobs that share a trained model or a preparation have the same task.
    pub task: usize,
    pub job: Job<'a>,
}

pub(crate) enum Job<'a> {
    Model(&'a ModelJob<'a>),
    Spread(&'a SpreadJob<'a>),
    Fit(&'a Fit),
}

impl Experiment {
    /// Fails on an unknown method or setting, so that a typo costs no download and no training.
    pub(crate) fn baseline_groups(&self, methods: &[Method]) -> Result<Vec<BaselineGroup<'_>>> {
        let mut groups = Vec::new();
        for entry in &self.baselines {
            let method =
                *methods.iter().find(|method| method.name == entry.method).with_context(|| {
                    let known: Vec<_> = methods.iter().map(|method| method.name).collect();
                    format!(
                        "there is no baseline `{}`; the methods are {}",
                        entry.method,
                        known.join(", ")
                    )
                })?;
            for (&features, seed) in entry
                .features
                .iter()
                .flat_map(|kind| (0..entry.seeds).map(move |seed| (kind, seed)))
            {
                let baseline = (method.configure)(entry.settings.clone()).with_context(|| {
                    format!("in the settings of the baseline `{}`", entry.variant())
                })?;
                groups.push(BaselineGroup {
                    entry,
                    method,
                    baseline,
                    features,
                    seed,
                    rounds: self.rounds,
                });
            }
        }
        Ok(groups)
    }
}

impl<'a> Plan<'a> {
    pub fn new(
        experiment: &'a Experiment,
        groups: Vec<BaselineGroup<'a>>,
        bench: &Workbench,
    ) -> Result<Self> {
        let mut models = Vec::new();
        for entry in &experiment.models {
            let split = bench.split(entry.held_out);
            let is_whole = bench.dataset.labelled_count() == bench.dataset.labels.len();
            ensure!(
                is_whole,
                "the model `{}` is studied by the classes of all items, and some have no label",
                entry.name
            );
            entry
                .figures
                .then(|| bench.dataset.glyphs().context("cannot draw the `figures` of a model"))
                .transpose()?;
            let budgets = checked(split, [&experiment.budgets[..], &entry.extra_budgets].concat())?;
            let headline_labels = checked(split, vec![experiment.headline_labels()])?[0];
            for settings in entry.trainings() {
                let job = |seed| ModelJob {
                    entry,
                    settings: settings.clone(),
                    seed,
                    budgets: budgets.clone(),
                    headline_labels,
                };
                models.extend((0..entry.seeds).map(job));
            }
        }
        let mut spreads = Vec::new();
        for entry in &experiment.spreads {
            let headline_labels = experiment.headline_labels();
            let split = bench.split(entry.held_out);
            checked(split, [&entry.chosen_budgets[..], &[headline_labels]].concat())?;
            let budgets = checked(split, experiment.budgets.clone())?;
            let (rounds, cross_validates) =
                (experiment.rounds, experiment.cross_validate && !entry.held_out);
            spreads.extend((0..entry.seeds).map(|seed| SpreadJob {
                entry,
                seed,
                budgets: budgets.clone(),
                headline_labels,
                rounds,
                cross_validates,
            }));
        }
        let mut fits = Vec::new();
        for (place, group) in groups.iter().enumerate() {
            let entry = group.entry;
            let wanted = experiment
                .budgets
                .iter()
                .filter(|&&budget| entry.most_labels.is_none_or(|most| budget <= most));
            let split = bench.split(entry.held_out);
            let chosen = checked(split, entry.chosen_budgets.clone())?.into_iter();
            fits.extend(
                chosen
                    .map(|n_labels| group.fit(place, Selection::Chosen, n_labels, 0, &bench.cache)),
            );
            let folds = (0..FOLDS).filter(|_| experiment.cross_validate && !entry.held_out);
            fits.extend(folds.map(|fold| {
                group.fit(
                    place,
                    Selection::Folds,
                    fold_budget(split.known_count()),
                    fold,
                    &bench.cache,
                )
            }));
            for n_labels in checked(split, wanted.copied().collect())? {
                let draws = if entry.one_draw_above.is_some_and(|limit| n_labels > limit) {
                    1
                } else {
                    entry.draws
                };
                for &selection in &entry.selections {
                    fits.extend(
                        (0..draws)
                            .map(|draw| group.fit(place, selection, n_labels, draw, &bench.cache)),
                    );
                }
            }
        }
        Ok(Self { models, spreads, groups, fits })
    }

    /// Every job, in the order of the tables' rows.
    pub fn jobs(&self, bench: &Workbench) -> Vec<Planned<'_>> {
        let spreads = self.spreads.iter().map(|job| {
            (
                [METHOD, &job.entry.name],
                job.file(bench),
                Job::Spread(job),
                json!([job.entry.name, job.seed]),
            )
        });
        let models = self.models.iter().map(|job| {
            ([METHOD, &job.entry.name], job.file(bench), Job::Model(job), job.weights_key())
        });
        let fits = self.fits.iter().map(|fit| {
            let BaselineGroup { entry, baseline, .. } = &self.groups[fit.group];
            let draw = (!baseline.learns_from_pool()).then_some(fit.draw);
            (
                [&entry.method, entry.variant()],
                fit.file.clone(),
                Job::Fit(fit),
                json!([fit.group, draw]),
            )
        });
        let mut tasks = HashMap::new();
        let number = |(place, (names, file, job, shared)): (usize, (_, _, _, Value))| {
            let next = tasks.len();
            Planned { names, file, job, place, task: *tasks.entry(shared).or_insert(next) }
        };
        spreads.chain(models).chain(fits).enumerate().map(number).collect()
    }
}

/// Ascending, without repeats, and each leaving items to score.
fn checked(split: Split, mut budgets: Vec<usize>) -> Result<Vec<usize>> {
    let name = &split.dataset.name;
    ensure!(
        split.first_query() < split.dataset.labels.len(),
        "`held_out` needs a test part, and {name} has none"
    );
    budgets.sort_unstable();
    budgets.dedup();
    ensure!(!budgets.contains(&0), "a budget must be above 0");
    let most = budgets.last().copied().unwrap_or(0);
    ensure!(
        most < split.known_count(),
        "a budget of {most} labels is too large for the {} labelled items of {name}",
        split.known_count()
    );
    Ok(budgets)
}
