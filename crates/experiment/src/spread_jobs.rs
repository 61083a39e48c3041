//! Scores what users get: `fit` with its defaults and the `spread` decoder, from random labels and
//! from those that `suggest` chooses, and how far its confidences can be trusted.

use std::collections::HashSet;

use anyhow::{Context, Result};
use fewlabel_decoders::{Guess, Labels, Prediction, ScorerKind, audit};
use fewlabel_nn::random::{Rng, sample, stream};
use fewlabel_pipeline::{ClassShares, Encoded, FitOptions, Labelling, PredictOptions, Project};
use fewlabel_tables::{ConfidenceBin, Run, Tables, Trust};
use serde_json::json;

use crate::cache::JobFile;
use crate::confusions::Confusions;
use crate::draws::{FOLDS, Selection, fold_budget, in_rounds};
use crate::features::FeatureKind;
use crate::model_jobs::METHOD;
use crate::scoring::timed;
use crate::settings::SpreadEntry;
use crate::workbench::{Split, Workbench};

const WRONG_SHARE: f64 = 0.1;
const AUDIT_ITEMS: usize = 100;
const BINS: usize = 15;
/// An item of a class without a label should stay under this confidence.
const OVERCONFIDENT: f32 = 0.8;
/// What [`Trial::test_trust`] puts after the variant's name.
pub(crate) const SUFFIXES: [&str; 2] = ["-wrong-labels", "-known-shares"];
/// It comes between the variant's name and that of a scorer that is left out.
pub(crate) const WITHOUT: &str = "-without-";

#[derive(Clone, Copy)]
enum Purpose {
    Choosing = 0x5E1,
    Mistakes,
    Audit,
}

pub(crate) struct SpreadJob<'a> {
    pub entry: &'a SpreadEntry,
    pub seed: u64,
    pub budgets: Vec<usize>,
    pub headline_labels: usize,
    /// Of chosen labels.
    pub rounds: Option<usize>,
    pub cross_validates: bool,
}

#[derive(Clone, Copy)]
struct Trial<'a> {
    job: &'a SpreadJob<'a>,
    split: Split<'a>,
    project: &'a Project,
    /// The test part, if it is held out.
    unseen: Option<&'a Encoded>,
    prepare_seconds: f64,
    draw: u64,
    without: Option<ScorerKind>,
}

struct Outcome {
    run: Run,
    /// Of the pool, with the data set's classes.
    guesses: Vec<Guess>,
    suspects: HashSet<usize>,
}

impl SpreadJob<'_> {
    pub fn file(&self, bench: &Workbench) -> JobFile {
        bench.cache.job(
            &self.entry.name,
            &json!([
                Project::RECIPE,
                self.entry,
                self.seed,
                self.budgets,
                self.headline_labels,
                self.rounds,
                self.cross_validates
            ]),
        )
    }

    pub fn run(&self, bench: &Workbench) -> Result<()> {
        let (split, options) = (
            bench.split(self.entry.held_out),
            FitOptions { seed: self.seed, ..bench.dataset.options.clone() },
        );
        let without = |rows: std::ops::Range<usize>| {
            let mut items = bench.dataset.items.clone();
            items.remove(&Vec::from_iter(rows));
            items
        };
        let (pool, unseen) = (
            without(split.pool_size()..bench.dataset.labels.len()),
            split.held_out.then(|| without(0..split.pool_size())),
        );
        let (project, prepare_seconds) =
            timed(|| Project::fit_encoded(pool, &options, bench.progress));
        let project = &project.with_context(|| format!("in `{}`", self.entry.name))?;
        let first = Trial {
            job: self,
            split,
            project,
            unseen: unseen.as_ref(),
            prepare_seconds,
            draw: 0,
            without: None,
        };
        let task = bench
            .progress
            .start(&format!("{}, seed {}: decoding", self.entry.name, self.seed), self.entry.draws);
        let (mut tables, mut confusions) = (Tables::default(), Confusions::default());
        for trial in (0..self.entry.draws).map(|draw| Trial { draw, ..first }) {
            for &selection in &self.entry.selections {
                tables.runs.extend(trial.score_drawn(selection, &self.budgets)?);
            }
            for &scorer in &self.entry.without {
                let runs = Trial { without: Some(scorer), ..trial }
                    .score_drawn(Selection::Random, &self.budgets)?;
                tables.runs.extend(runs.into_iter().map(|run| Run {
                    variant: format!("{}{WITHOUT}{}", run.variant, scorer.name()),
                    ..run
                }));
            }
            for &budget in &self.entry.chosen_budgets {
                tables.runs.push(trial.score_chosen(budget)?);
            }
            if self.entry.trust || self.entry.figures {
                let labels = split.reveal(
                    &Selection::Random.order(split.pool_truth(), trial.draw),
                    self.headline_labels,
                );
                let clean = trial.decode("", &trial.labelling(&labels)?, None)?;
                let rest = trial.scored_rows(&labels);
                let judged = rest.iter().map(|&row| {
                    (
                        clean.guesses[row].confidence,
                        clean.guesses[row].class == split.pool_truth()[row],
                    )
                });
                let bins = trial.confidence_bins(judged, labels.rows.len());
                confusions.add(
                    rest.iter().map(|&row| (row, split.pool_truth()[row], clean.guesses[row])),
                );
                if self.entry.trust {
                    trial.test_trust(&labels, &clean, &bins, &mut tables)?;
                }
                tables.confidence.extend(bins);
            }
            task.advance(1);
        }
        for draw in (0..FOLDS).filter(|_| self.cross_validates) {
            tables.runs.extend(
                Trial { draw, ..first }
                    .score_drawn(Selection::Folds, &[fold_budget(split.known_count())])?,
            );
        }
        if self.entry.figures && self.seed == 0 {
            tables.confusions = confusions.rows(
                &self.entry.name,
                self.headline_labels,
                &bench.dataset.classes,
                project.corpus(),
            )?;
        }
        self.file(bench).write(&tables)
    }
}

impl Trial<'_> {
    fn labelling(&self, labels: &Labels) -> Result<Labelling> {
        let named = Vec::from_iter(labels.iter().map(|(row, class)| (row, class_name(class))));
        let seed = stream(&[Purpose::Choosing as u64, self.job.seed, self.draw]).r#gen();
        Ok(Labelling::new(self.project, &named)?.with_seed(seed))
    }

    /// `shares` has the size of each of the data set's classes.
    fn decode(
        &self,
        suffix: &str,
        labelling: &Labelling,
        shares: Option<&[f32]>,
    ) -> Result<Outcome> {
        let known = |shares: &[f32]| {
            ClassShares::Known((0..).map(class_name).zip(shares.iter().copied()).collect())
        };
        let options = PredictOptions {
            class_shares: shares.map(known).unwrap_or_default(),
            without: self.without,
            ..PredictOptions::default()
        };
        let (predictor, fit_seconds) = timed(|| labelling.predictor_with(&options));
        let predictor = predictor?;
        let class_of = |name: &str| name.parse::<u32>().expect("a name of `class_name`");
        let classes = Vec::from_iter(predictor.classes().iter().map(|name| class_of(name)));
        let (answers, predict_seconds) = timed(|| -> Result<(Vec<Prediction>, Vec<Guess>)> {
            if let Some(unseen) = self.unseen {
                return Ok((
                    predictor
                        .predict_encoded(unseen)?
                        .iter()
                        .map(|found| found.label.map(class_of))
                        .collect(),
                    Vec::new(),
                ));
            }
            let guesses = Vec::from_iter(
                predictor
                    .guesses()
                    .into_iter()
                    .map(|guess| Guess { class: classes[guess.class as usize], ..guess }),
            );
            Ok((guesses.iter().map(|guess| Some(guess.class)).collect(), guesses))
        });
        let (predictions, guesses) = answers?;
        let labels = &self.split.answers(labelling.labels().iter().map(|label| label.0).collect());
        let choices = &self.project.choices;
        let run = Run {
            method: METHOD.into(),
            variant: format!("{}{suffix}", self.job.entry.name),
            features: FeatureKind::Refined.name().into(),
            n_clusters: Some(choices.clusters),
            epoch: Some(choices.epochs),
            decoder: Some("spread".into()),
            selection: Selection::Random.name().into(),
            model_seed: self.job.seed,
            draw_seed: self.draw,
            prepare_seconds: self.prepare_seconds,
            fit_seconds,
            predict_seconds,
            ..self.split.score(&predictions, labels)
        };
        Ok(Outcome { run, guesses, suspects: predictor.suspects().collect() })
    }

    fn score_drawn(&self, selection: Selection, budgets: &[usize]) -> Result<Vec<Run>> {
        let order = selection.order(self.split.pool_truth(), self.draw);
        let score = |&budget: &usize| {
            let outcome =
                self.decode("", &self.labelling(&self.split.reveal(&order, budget))?, None)?;
            Ok(Run { selection: selection.name().into(), ..outcome.run })
        };
        budgets.iter().map(score).collect()
    }

    /// Only the items that were asked for show their classes.
    fn score_chosen(&self, budget: usize) -> Result<Run> {
        let answered = |rows: &[usize]| self.labelling(&self.split.answers(rows.to_vec()));
        let unknown =
            Vec::from_iter((0..self.split.pool_size()).filter(|&row| !self.split.is_known(row)));
        let rows = in_rounds(budget, self.job.rounds, |rows, count| {
            Ok(answered(rows)?.suggest(&unknown, count)?)
        })?;
        Ok(Run {
            selection: Selection::Chosen.name().into(),
            ..self.decode("", &answered(&rows)?, None)?.run
        })
    }

    fn scored_rows(&self, labels: &Labels) -> Vec<usize> {
        let labelled = HashSet::<&usize>::from_iter(&labels.rows);
        (0..self.split.pool_size())
            .filter(|row| !labelled.contains(row) && self.split.is_known(*row))
            .collect()
    }

    /// `clean` and its `bins` come from `labels` as they are.
    fn test_trust(
        &self,
        labels: &Labels,
        clean: &Outcome,
        bins: &[ConfidenceBin],
        tables: &mut Tables,
    ) -> Result<()> {
        let (truth, class_count) = (self.split.pool_truth(), labels.class_count);
        let (labelling, rest) = (self.labelling(labels)?, self.scored_rows(labels));
        let is_right = |row: usize| clean.guesses[row].class == truth[row];
        let audited = sample(
            rest.len(),
            AUDIT_ITEMS,
            &mut stream(&[Purpose::Audit as u64, self.job.seed, self.draw]),
        );
        let audit = audit::estimate(audited.into_iter().map(|place| is_right(rest[place])));

        // Labels come in random order, so the first few are a random share.
        let (mut noisy, wrong) =
            (labels.clone(), (WRONG_SHARE * labels.rows.len() as f64).round() as usize);
        let generator = &mut stream(&[Purpose::Mistakes as u64, self.draw]);
        for class in &mut noisy.classes[..wrong] {
            *class =
                (*class + generator.gen_range(1..class_count.max(2) as u32)) % class_count as u32;
        }
        let mistaken = self.decode(SUFFIXES[0], &self.labelling(&noisy)?, None)?;
        let flagged =
            |rows: &[usize]| share(rows.iter().map(|row| mistaken.suspects.contains(row)));

        let hidden = (self.draw + self.job.seed * self.job.entry.draws) as u32 % class_count as u32;
        let others = self
            .split
            .answers(labels.rows.iter().copied().filter(|&row| truth[row] != hidden).collect());
        let mut unlabelled_confident = 0.0;
        if !others.rows.is_empty() {
            let guesses = self.decode("", &self.labelling(&others)?, None)?.guesses;
            let of_hidden = rest.iter().filter(|&&row| truth[row] == hidden);
            unlabelled_confident =
                share(of_hidden.map(|&row| guesses[row].confidence > OVERCONFIDENT));
        }

        let mut shares = vec![0.0; class_count];
        rest.iter().chain(&labels.rows).for_each(|&row| shares[truth[row] as usize] += 1.0);
        tables
            .runs
            .extend([mistaken.run, self.decode(SUFFIXES[1], &labelling, Some(&shares))?.run]);
        tables.trust.push(Trust {
            variant: self.job.entry.name.clone(),
            model_seed: self.job.seed,
            draw_seed: self.draw,
            n_labels: labels.rows.len(),
            accuracy: clean.run.accuracy,
            calibration_error: bins
                .iter()
                .map(|bin| bin.share * (bin.confidence - bin.accuracy).abs())
                .sum(),
            audit_low: audit.map_or(0.0, |audit| audit.low),
            audit_high: audit.map_or(1.0, |audit| audit.high),
            wrong_flagged: flagged(&labels.rows[..wrong]),
            right_flagged: flagged(&labels.rows[wrong..]),
            unlabelled_confident,
        });
        Ok(())
    }

    fn confidence_bins(
        &self,
        items: impl Iterator<Item = (f32, bool)>,
        n_labels: usize,
    ) -> Vec<ConfidenceBin> {
        let mut sums = [[0.0; 3]; BINS];
        for (confidence, is_right) in items {
            let [count, total, right] =
                &mut sums[((confidence * BINS as f32) as usize).min(BINS - 1)];
            (*count, *total, *right) =
                (*count + 1.0, *total + f64::from(confidence), *right + f64::from(is_right));
        }
        let all: f64 = sums.iter().map(|sum| sum[0]).sum();
        let describe = |(bin, [count, total, right]): (usize, [f64; 3])| ConfidenceBin {
            variant: self.job.entry.name.clone(),
            n_labels,
            from: bin as f64 / BINS as f64,
            share: count / all,
            confidence: total / count,
            accuracy: right / count,
            ..ConfidenceBin::default()
        };
        sums.into_iter().enumerate().filter(|(_, sum)| sum[0] > 0.0).map(describe).collect()
    }
}

/// It sorts as the numbers do.
fn class_name(class: usize) -> String {
    format!("{class:06}")
}

fn share(cases: impl Iterator<Item = bool>) -> f64 {
    let (hits, count) =
        cases.fold((0.0, 0.0_f64), |(hits, count), is_hit| (hits + f64::from(is_hit), count + 1.0));
    hits / count.max(1.0)
}
