//! Scores what users get: `fit` with its defaults and the `spread` decoder, from random labels and
//! from those that `suggest` chooses, and how far its confidences can be trusted.

use std::collections::HashSet;

use anyhow::{Context, Result};
use fewlabel_decoders::{Guess, Labels, Prediction, audit};
use fewlabel_nn::random::{Rng, sample, stream};
use fewlabel_pipeline::{ClassShares, FitOptions, Labelling, PredictOptions, Project, Values};
use fewlabel_tables::{ConfidenceBin, Run, Tables, Trust};
use serde_json::json;

use crate::cache::JobFile;
use crate::draws::Selection;
use crate::features::FeatureKind;
use crate::model_jobs::METHOD;
use crate::scoring::timed;
use crate::settings::SpreadEntry;
use crate::workbench::{Split, Workbench};

const ROUNDS: usize = 5;
/// The first round covers the clusters with most of a small budget, or with this many labels.
const FIRST_ROUND: (f64, usize) = (0.85, 80);
const WRONG_SHARE: f64 = 0.1;
const AUDIT_ITEMS: usize = 100;
const BINS: usize = 15;
/// An item of a class without a label should stay under this confidence.
const OVERCONFIDENT: f32 = 0.8;
/// What [`Trial::test_trust`] puts after the variant's name.
pub(crate) const SUFFIXES: [&str; 2] = ["-wrong-labels", "-known-shares"];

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
}

struct Trial<'a> {
    job: &'a SpreadJob<'a>,
    split: Split<'a>,
    project: &'a Project,
    prepare_seconds: f64,
    draw: u64,
}

struct Outcome {
    run: Run,
    /// With the data set's classes.
    guesses: Vec<Guess>,
    suspects: HashSet<usize>,
}

impl SpreadJob<'_> {
    pub fn file(&self, bench: &Workbench) -> JobFile {
        bench.cache.job(
            &self.entry.name,
            &json!([Project::RECIPE, self.entry, self.seed, self.budgets, self.headline_labels]),
        )
    }

    pub fn run(&self, bench: &Workbench) -> Result<()> {
        let (items, options) = (
            Values::Images(bench.dataset.images.clone()).into(),
            FitOptions { seed: self.seed, ..FitOptions::default() },
        );
        let (project, prepare_seconds) = timed(|| Project::fit(items, &options, bench.progress));
        let project = &project.with_context(|| format!("in `{}`", self.entry.name))?;
        let split = bench.split(false);
        let task = bench
            .progress
            .start(&format!("{}, seed {}: decoding", self.entry.name, self.seed), self.entry.draws);
        let mut tables = Tables::default();
        for draw in 0..self.entry.draws {
            let trial = Trial { job: self, split, project, prepare_seconds, draw };
            let order = Selection::Random.order(split.pool_truth(), draw);
            for labels in self.budgets.iter().map(|&budget| split.reveal(&order, budget)) {
                tables.runs.push(trial.decode("", &trial.labelling(&labels)?, None)?.run);
            }
            for &budget in &self.entry.chosen_budgets {
                tables.runs.push(trial.choose_in_rounds(budget)?);
            }
            if self.entry.trust {
                trial.test_trust(&split.reveal(&order, self.headline_labels), &mut tables)?;
            }
            task.advance(1);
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
            ..PredictOptions::default()
        };
        let (predictor, fit_seconds) = timed(|| labelling.predictor_with(&options));
        let predictor = predictor?;
        let (mut guesses, predict_seconds) = timed(|| predictor.guesses());
        let classes =
            predictor.classes().iter().map(|name| name.parse()).collect::<Result<Vec<u32>, _>>()?;
        guesses.iter_mut().for_each(|guess| guess.class = classes[guess.class as usize]);
        let predictions: Vec<Prediction> = guesses.iter().map(|guess| Some(guess.class)).collect();
        let labels = &self.reveal(labelling.labels().iter().map(|label| label.0).collect());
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

    fn reveal(&self, rows: Vec<usize>) -> Labels {
        Labels::reveal(rows, self.split.pool_truth(), self.split.dataset.classes.len())
    }

    /// Only the items that were asked for show their classes.
    fn choose_in_rounds(&self, budget: usize) -> Result<Run> {
        let first = ((FIRST_ROUND.0 * budget as f64) as usize).clamp(budget.min(20), FIRST_ROUND.1);
        let answered = |rows: &[usize]| self.labelling(&self.reveal(rows.to_vec()));
        let mut rows = answered(&[])?.suggest(&[], first)?;
        for rounds_left in (1..ROUNDS).rev().take(budget - first) {
            let count = (budget - rows.len()).div_ceil(rounds_left);
            rows.extend(answered(&rows)?.suggest(&[], count)?);
        }
        Ok(Run { selection: "chosen".into(), ..self.decode("", &answered(&rows)?, None)?.run })
    }

    fn test_trust(&self, labels: &Labels, tables: &mut Tables) -> Result<()> {
        let (truth, class_count) = (self.split.pool_truth(), labels.class_count);
        let labelling = self.labelling(labels)?;
        let clean = self.decode("", &labelling, None)?;
        let labelled: HashSet<usize> = labels.rows.iter().copied().collect();
        let rest: Vec<usize> = (0..truth.len()).filter(|row| !labelled.contains(row)).collect();
        let is_right = |row: usize| clean.guesses[row].class == truth[row];
        let bins = self.confidence_bins(
            rest.iter().map(|&row| (clean.guesses[row].confidence, is_right(row))),
            labels.rows.len(),
        );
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
        let others =
            self.reveal(labels.rows.iter().copied().filter(|&row| truth[row] != hidden).collect());
        let mut unlabelled_confident = 0.0;
        if !others.rows.is_empty() {
            let guesses = self.decode("", &self.labelling(&others)?, None)?.guesses;
            let of_hidden = rest.iter().filter(|&&row| truth[row] == hidden);
            unlabelled_confident =
                share(of_hidden.map(|&row| guesses[row].confidence > OVERCONFIDENT));
        }

        let mut shares = vec![0.0; class_count];
        truth.iter().for_each(|&class| shares[class as usize] += 1.0);
        tables.runs.extend([
            mistaken.run.clone(),
            self.decode(SUFFIXES[1], &labelling, Some(&shares))?.run,
        ]);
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
        tables.confidence.extend(bins);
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
