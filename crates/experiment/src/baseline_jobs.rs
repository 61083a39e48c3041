//! Runs baselines. Each prepares once on all threads; then every thread takes one fit at a time.

use crate::features::FeatureKind;
use anyhow::{Context, Result};
use fewlabel_baseline::{Baseline, Items, Method, Prepared};
use fewlabel_tables::{Run, Tables};
use ndarray::s;
use rayon::prelude::*;
use serde_json::json;

use crate::cache::{Cache, JobFile};
use crate::draws::{Selection, in_rounds};
use crate::scoring::timed;
use crate::settings::BaselineEntry;
use crate::workbench::Workbench;

/// A baseline on one kind of features: the fits that share a preparation.
pub(crate) struct BaselineGroup<'a> {
    pub entry: &'a BaselineEntry,
    pub method: Method,
    pub baseline: Box<dyn Baseline>,
    pub features: FeatureKind,
    pub seed: u64,
    /// Of chosen labels.
    pub rounds: Option<usize>,
}

pub(crate) struct Fit {
    /// A place in the plan's groups.
    pub group: usize,
    pub selection: Selection,
    pub n_labels: usize,
    pub draw: u64,
    pub file: JobFile,
}

struct Ready<'a> {
    group: &'a BaselineGroup<'a>,
    items: Items<'a>,
    prepared: Box<dyn Prepared + 'a>,
    seconds: f64,
}

impl BaselineGroup<'_> {
    pub fn fit(
        &self,
        place: usize,
        selection: Selection,
        n_labels: usize,
        draw: u64,
        cache: &Cache,
    ) -> Fit {
        let Self { entry, method, features, seed, .. } = self;
        let key =
            json!([method.name, method.source, entry.settings, entry.held_out, seed, selection]);
        let key = if selection == Selection::Chosen { json!([key, self.rounds]) } else { key };
        let title = format!("{}-{}-{n_labels}-{draw}", entry.variant(), features.name());
        Fit {
            group: place,
            selection,
            n_labels,
            draw,
            file: cache.job(&title, &features.with_recipe(key)),
        }
    }

    fn title(&self) -> String {
        format!("{} on {}", self.entry.variant(), self.features.name())
    }

    fn prepare<'a>(&'a self, items: Items<'a>, bench: &Workbench) -> Result<Ready<'a>> {
        let pool = items.slice_move(s![..bench.split(self.entry.held_out).pool_size(), ..]);
        let (prepared, seconds) = timed(|| self.baseline.prepare(pool, self.seed));
        Ok(Ready { group: self, items, prepared: prepared.with_context(|| self.title())?, seconds })
    }
}

impl Ready<'_> {
    fn run(&self, fit: &Fit, bench: &Workbench) -> Result<()> {
        let BaselineGroup { entry, features, seed, .. } = self.group;
        let split = bench.split(entry.held_out);
        let ask = |rows: &[usize], count| {
            let asked = std::collections::HashSet::<&usize>::from_iter(rows);
            self.prepared.choose(
                &split.answers(rows.to_vec()),
                &|row| split.is_known(row) && !asked.contains(&row),
                count,
            )
        };
        let labels = match fit.selection {
            Selection::Chosen => split.answers(in_rounds(fit.n_labels, self.group.rounds, ask)?),
            drawn => split.reveal(&drawn.order(split.pool_truth(), fit.draw), fit.n_labels),
        };
        let (fitted, fit_seconds) = timed(|| self.prepared.fit(&labels, seed << 32 | fit.draw));
        let (fitted, queries) = (fitted?, self.items.slice(s![split.first_query().., ..]));
        let (predictions, predict_seconds) = timed(|| {
            if split.held_out { fitted.predict(queries) } else { fitted.label_pool(queries) }
        });
        let run = Run {
            method: entry.method.clone(),
            variant: entry.variant().into(),
            features: features.name().into(),
            n_clusters: self.prepared.clusters(),
            selection: fit.selection.name().into(),
            model_seed: *seed,
            draw_seed: fit.draw,
            converged: fitted.converged(),
            prepare_seconds: self.seconds,
            fit_seconds,
            predict_seconds,
            ..split.score(&predictions?, &labels)
        };
        fit.file.write(&Tables { runs: vec![run], ..Tables::default() })
    }
}

/// Small budgets go first.
pub(crate) fn run_fits(
    groups: &[BaselineGroup],
    mut fits: Vec<&Fit>,
    bench: &Workbench,
) -> Result<()> {
    let mut needed: Vec<usize> = fits.iter().map(|fit| fit.group).collect();
    needed.dedup();
    let features_of =
        |&place: &usize| bench.features(groups[place].features, groups[place].entry.held_out);
    let features = needed.iter().map(features_of).collect::<Result<Vec<_>>>()?;
    let task = bench.progress.start("preparing baselines", needed.len() as u64);
    let prepare = |(&place, items): (&usize, _)| {
        groups[place].prepare(items, bench).inspect(|_| task.advance(1))
    };
    let views: Vec<Items> = features.iter().map(|items| items.view()).collect();
    let ready =
        needed.par_iter().zip(views).with_max_len(1).map(prepare).collect::<Result<Vec<_>>>()?;
    drop(task);

    let task = bench.progress.start("fitting baselines", fits.len() as u64);
    fits.sort_by_key(|fit| (fit.n_labels, fit.draw));
    // On one core each, so that their seconds can be compared.
    fewlabel_nn::on_single_threads(fits.into_iter(), |fits| {
        for fit in fits {
            let ready = &ready[needed.partition_point(|&place| place < fit.group)];
            ready.run(fit, bench).with_context(|| {
                format!("{}, with {} labels", ready.group.title(), fit.n_labels)
            })?;
            task.advance(1);
        }
        Ok(())
    })
}
