//! Runs the jobs that are not done, cheap ones first, and merges all that are.

use std::collections::BTreeMap;
use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use fewlabel_baseline::Method;
use fewlabel_data::Dataset;
use fewlabel_pipeline::Progress;
use fewlabel_tables::{About, Draw, Tables};

use crate::cache::Cache;
use crate::draws::Selection;
use crate::model_jobs::{self, ModelJob};
use crate::plan::{Job, Plan, Planned};
use crate::workbench::Workbench;
use crate::{Experiment, baseline_jobs, claims, summary};

/// A model that costs more waits until the baselines are done. It is about a minute of two cores.
const LONG_TRAINING: f64 = 1e12;

/// One of several parts of an experiment's jobs, written `I/N` with I from 1.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl FromStr for Shard {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbers = text
            .split_once('/')
            .and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
        let (index, count) = numbers
            .filter(|(index, count)| (1..=*count).contains(index))
            .context("write I/N, with I from 1 to N")?;
        Ok(Self { index: index - 1, count })
    }
}

pub struct Runner<'a> {
    pub experiment: &'a Experiment,
    pub methods: &'a [Method],
    pub out: &'a Path,
    /// Methods or variants. Empty means all.
    pub only: &'a [String],
    pub shard: Option<Shard>,
    pub progress: &'a dyn Progress,
    /// Called whenever the tables in `out` have been rewritten.
    pub on_merge: &'a (dyn Fn(&Tables, &About) -> Result<()> + Sync),
}

impl Runner<'_> {
    /// `load` is called once the settings are known to be good.
    pub fn run(&self, load: impl FnOnce() -> Result<Dataset>) -> Result<(Tables, About)> {
        let groups = self.experiment.baseline_groups(self.methods)?;
        self.check_only()?;
        let dataset = self.experiment.narrow(load()?)?;
        let bench = Workbench::new(
            &dataset,
            Cache::open(&self.out.join("cache"), &dataset)?,
            self.progress,
        );
        let plan = Plan::new(self.experiment, groups, &bench)?;

        let (jobs, mut models, mut spreads, mut fits) =
            (plan.jobs(&bench), Vec::new(), Vec::new(), Vec::new());
        for (_, planned) in
            jobs.iter().enumerate().filter(|(place, planned)| self.wants(*place, planned))
        {
            match planned.job {
                Job::Model(job) => models.push(job),
                Job::Spread(job) => spreads.push(job),
                Job::Fit(fit) => fits.push(fit),
            }
        }
        self.progress.say(&format!(
            "{}: {} images of {}; {} of {} jobs to run",
            self.experiment.name,
            dataset.labels.len(),
            dataset.name,
            models.len() + spreads.len() + fits.len(),
            jobs.len()
        ));
        models.sort_by(|a, b| a.cost(&bench).total_cmp(&b.cost(&bench)));
        let (quick, long) =
            models.split_at(models.partition_point(|job| job.cost(&bench) < LONG_TRAINING));
        let merge = || self.merge(&plan, &bench).map(drop);

        let keeps_waiting =
            |job: &&&ModelJob| job.cost(&bench) > 10.0 * LONG_TRAINING && !fits.is_empty();
        long.iter().filter(keeps_waiting).try_for_each(|job| job.announce(&bench))?;
        quick.iter().try_for_each(|job| job.run(&bench, &|| Ok(())))?;
        spreads.iter().try_for_each(|job| job.run(&bench))?;
        if !fits.is_empty() {
            if quick.len() + spreads.len() > 0 {
                merge()?;
            }
            baseline_jobs::run_fits(&plan.groups, fits, &bench)?;
        }
        long.iter().try_for_each(|job| job.run(&bench, &merge))?;
        self.merge(&plan, &bench)
    }

    fn wants(&self, place: usize, planned: &Planned) -> bool {
        let is_named = self.only.is_empty()
            || self.only.iter().any(|name| planned.names.contains(&name.as_str()));
        is_named
            && self.shard.is_none_or(|shard| place % shard.count == shard.index)
            && !planned.file.is_done()
    }

    fn check_only(&self) -> Result<()> {
        let models = self
            .experiment
            .models
            .iter()
            .map(|entry| &entry.name)
            .chain(self.experiment.spreads.iter().map(|entry| &entry.name));
        let models = models.flat_map(|name| [model_jobs::METHOD, name]);
        let baselines =
            self.experiment.baselines.iter().flat_map(|entry| [&*entry.method, entry.variant()]);
        let known = Vec::from_iter(std::collections::BTreeSet::from_iter(models.chain(baselines)));
        for name in self.only {
            ensure!(
                known.contains(&name.as_str()),
                "this experiment has no method `{name}`; it has {}",
                known.join(", ")
            );
        }
        Ok(())
    }

    /// The rows come in the plan's order, whichever run or shard made them.
    fn merge(&self, plan: &Plan, bench: &Workbench) -> Result<(Tables, About)> {
        let mut tables = Tables::default();
        let mut jobs_done = 0;
        let jobs = plan.jobs(bench);
        for planned in &jobs {
            if let Some(result) = planned.file.read()? {
                tables.append(result);
                jobs_done += 1;
            }
        }
        for job in &plan.models {
            tables.append(job.curve_file(bench).read()?.unwrap_or_default());
        }
        let experiment = self.experiment;
        let about = About {
            experiment: experiment.name.clone(),
            description: experiment.description.trim().to_owned(),
            settings: experiment.text.clone(),
            models: experiment
                .models
                .iter()
                .map(|entry| (entry.name.clone(), serde_json::json!(entry)))
                .collect(),
            dataset: bench.dataset.name.clone(),
            checksum: bench.dataset.checksum.clone(),
            n_items: bench.dataset.labels.len(),
            headline_labels: experiment.headline_labels(),
            target: experiment.target,
            jobs_done,
            jobs: jobs.len(),
            version: env!("CARGO_PKG_VERSION").into(),
            processor: processor(),
        };
        tables.summary = summary::summarise(&tables.runs);
        tables.confidence = summary::pool_bins(&tables.confidence);
        tables.draws = draws(plan, bench);
        tables.claims = claims::judge(&experiment.claims, &tables, &about, self.out)?;
        tables.write(self.out, &about)?;
        (self.on_merge)(&tables, &about)?;
        Ok((tables, about))
    }
}

/// Each draw of the plan, as far as its largest budget.
fn draws(plan: &Plan, bench: &Workbench) -> Vec<Draw> {
    let mut lengths = BTreeMap::new();
    let mut note = |key, n_labels: usize| {
        let most = lengths.entry(key).or_insert(0);
        *most = n_labels.max(*most);
    };
    for fit in &plan.fits {
        note((plan.groups[fit.group].entry.held_out, fit.selection, fit.draw), fit.n_labels);
    }
    for ModelJob { entry, budgets, .. } in &plan.models {
        for &selection in &entry.selections {
            (0..entry.draws).for_each(|draw| {
                note((entry.held_out, selection, draw), budgets[budgets.len() - 1])
            });
        }
    }
    for job in &plan.spreads {
        (0..job.entry.draws).for_each(|draw| {
            note((false, Selection::Random, draw), job.budgets[job.budgets.len() - 1])
        });
    }
    let mut rows = Vec::new();
    for ((held_out, selection, draw_seed), length) in lengths {
        let split = bench.split(held_out);
        let mut items = selection.order(split.pool_truth(), draw_seed);
        items.truncate(length);
        rows.push(Draw {
            selection: selection.name().into(),
            evaluated_on: split.evaluated_on().into(),
            draw_seed,
            items,
        });
    }
    rows
}

fn processor() -> String {
    let info = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let name = info.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
    let name = name.map_or(std::env::consts::ARCH, |(_, name)| name.trim());
    format!(
        "{name}, {}, {} threads",
        fewlabel_nn::vector::instruction_set(),
        rayon::current_num_threads()
    )
}
