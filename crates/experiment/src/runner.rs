//! Runs the jobs that are not done, cheap ones first, and merges all that are.

use std::collections::BTreeSet;
use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use fewlabel_baseline::Method;
use fewlabel_pipeline::Progress;
use fewlabel_tables::{About, Tables};

use crate::cache::Cache;
use crate::earlier::Earlier;
use crate::model_jobs::{self, ModelJob};
use crate::plan::{Job, Plan, Planned};
use crate::workbench::Workbench;
use crate::{Data, Experiment, baseline_jobs, merging};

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

/// By number, which stays the same while the experiment does.
#[derive(Debug, Default)]
pub struct Tasks {
    /// Each trains one model, and then runs all that needs it.
    pub models: BTreeSet<usize>,
    pub baselines: BTreeSet<usize>,
}

pub struct Runner<'a> {
    pub experiment: &'a Experiment,
    pub methods: &'a [Method],
    pub out: &'a Path,
    /// Methods or variants. Empty means all.
    pub only: &'a [String],
    /// Called once the settings are known to be good.
    pub load: &'a (dyn Fn() -> Result<Data> + Sync),
    pub progress: &'a dyn Progress,
    /// Called whenever the tables in `out` have been rewritten.
    pub on_merge: &'a (dyn Fn(&Tables, &About) -> Result<()> + Sync),
}

impl Runner<'_> {
    /// Runs the jobs that are not done, or those of them in `shard`, and merges all that are.
    pub fn run(&self, shard: Option<Shard>) -> Result<(Tables, About)> {
        self.with_plan(|plan, bench| {
            let in_shard =
                |job: &Planned| shard.is_none_or(|shard| job.place % shard.count == shard.index);
            self.run_jobs(plan, bench, in_shard, &|| self.merge(plan, bench).map(drop))?;
            self.merge(plan, bench)
        })
    }

    /// The tasks with a job that is not done. Separate machines can take one each.
    pub fn open_tasks(&self) -> Result<Tasks> {
        self.with_plan(|plan, bench| {
            let mut tasks = Tasks::default();
            for job in plan.jobs(bench).iter().filter(|job| self.wants(job)) {
                let kind = if matches!(job.job, Job::Fit(_)) {
                    &mut tasks.baselines
                } else {
                    &mut tasks.models
                };
                kind.insert(job.task);
            }
            Ok(tasks)
        })
    }

    /// Runs one of the [`open_tasks`](Self::open_tasks), and merges nothing.
    pub fn run_task(&self, task: usize) -> Result<()> {
        self.with_plan(|plan, bench| self.run_jobs(plan, bench, |job| job.task == task, &|| Ok(())))
    }

    pub fn merge_only(&self) -> Result<(Tables, About)> {
        self.with_plan(|plan, bench| self.merge(plan, bench))
    }

    fn with_plan<T>(&self, work: impl FnOnce(&Plan, &Workbench) -> Result<T>) -> Result<T> {
        self.experiment.baseline_groups(self.methods)?;
        self.check_only()?;
        let dataset = self.experiment.narrow((self.load)()?)?;
        let experiment = self.experiment.adapted_to(&dataset);
        let bench = Workbench::new(
            &dataset,
            Cache::open(&self.out.join("cache"), &dataset)?,
            self.progress,
        );
        work(&Plan::new(&experiment, experiment.baseline_groups(self.methods)?, &bench)?, &bench)
    }

    /// `show_progress` is called when there are new results and a long wait lies ahead.
    fn run_jobs(
        &self,
        plan: &Plan,
        bench: &Workbench,
        is_ours: impl Fn(&Planned) -> bool,
        show_progress: &dyn Fn() -> Result<()>,
    ) -> Result<()> {
        let (jobs, mut models, mut spreads, mut fits) =
            (plan.jobs(bench), Vec::new(), Vec::new(), Vec::new());
        for planned in jobs.iter().filter(|planned| is_ours(planned) && self.wants(planned)) {
            match planned.job {
                Job::Model(job) => models.push(job),
                Job::Spread(job) => spreads.push(job),
                Job::Fit(fit) => fits.push(fit),
            }
        }
        self.progress.say(&format!(
            "{}: {} items of {}; {} of {} jobs to run",
            self.experiment.name,
            bench.dataset.labels.len(),
            bench.dataset.name,
            models.len() + spreads.len() + fits.len(),
            jobs.len()
        ));
        models.sort_by(|a, b| a.cost(bench).total_cmp(&b.cost(bench)));
        let (quick, long) =
            models.split_at(models.partition_point(|job| job.cost(bench) < LONG_TRAINING));
        let keeps_waiting =
            |job: &&&ModelJob| job.cost(bench) > 10.0 * LONG_TRAINING && !fits.is_empty();
        long.iter().filter(keeps_waiting).try_for_each(|job| job.announce(bench))?;
        quick.iter().try_for_each(|job| job.run(bench, &|| Ok(())))?;
        spreads.iter().try_for_each(|job| job.run(bench))?;
        if !fits.is_empty() {
            if quick.len() + spreads.len() > 0 {
                show_progress()?;
            }
            baseline_jobs::run_fits(&plan.groups, fits, bench)?;
        }
        long.iter().try_for_each(|job| job.run(bench, show_progress))
    }

    fn wants(&self, planned: &Planned) -> bool {
        let is_named = self.only.is_empty()
            || self.only.iter().any(|name| planned.names.contains(&name.as_str()));
        is_named && !planned.file.is_done()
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
        let known = Vec::from_iter(BTreeSet::from_iter(models.chain(baselines)));
        for name in self.only {
            ensure!(
                known.contains(&name.as_str()),
                "this experiment has no method `{name}`; it has {}",
                known.join(", ")
            );
        }
        Ok(())
    }

    fn merge(&self, plan: &Plan, bench: &Workbench) -> Result<(Tables, About)> {
        // Without it, a slow run could write old tables over another's newer ones.
        let _turn = bench.cache.lock_tables()?;
        let earlier = Earlier::read(self.out, self.methods, bench);
        let (tables, about) = merging::merge(self.experiment, plan, bench, &earlier, self.out)?;
        tables.write(self.out, &about)?;
        (self.on_merge)(&tables, &about)?;
        Ok((tables, about))
    }
}
