//! Rows in a results folder whose job files are missing, as in a fresh clone. They stay in the
//! tables until their jobs have run again.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use fewlabel_baseline::Method;
use fewlabel_tables::{ConfidenceBin, Run, Tables, read_about};

use crate::Experiment;
use crate::cache::JobFile;
use crate::model_jobs::ModelJob;
use crate::plan::{Job, Plan, Planned};
use crate::spread_jobs::{SUFFIXES, SpreadJob, WITHOUT};
use crate::workbench::Workbench;

#[derive(Default)]
pub(crate) struct Earlier {
    tables: Tables,
    /// The jobs of the experiment file that made them.
    jobs: HashSet<JobFile>,
}

fn those<Row: Clone>(rows: &[Row], is_wanted: impl Fn(&Row) -> bool) -> Vec<Row> {
    rows.iter().filter(|row| is_wanted(row)).cloned().collect()
}

impl Earlier {
    /// Tables of other data have nothing to give, and neither have damaged ones.
    pub fn read(out: &Path, methods: &[Method], bench: &Workbench) -> Self {
        let read = || -> Result<Self> {
            let same_data =
                read_about(out)?.filter(|about| about.checksum == bench.dataset.checksum);
            let Some(about) = same_data else { return Ok(Self::default()) };
            let mut experiment =
                Experiment::parse(&about.experiment, &about.settings)?.adapted_to(bench.dataset);
            experiment
                .baselines
                .retain(|entry| methods.iter().any(|method| method.name == entry.method));
            let plan = Plan::new(&experiment, experiment.baseline_groups(methods)?, bench)?;
            let jobs = plan.jobs(bench).into_iter().map(|planned| planned.file).collect();
            Ok(Self { tables: Tables::read(out)?, jobs })
        };
        read().unwrap_or_default()
    }

    /// What the job gave then, if its settings are still the same.
    pub fn rows_of(&self, planned: &Planned, plan: &Plan, bench: &Workbench) -> Option<Tables> {
        self.jobs.get(&planned.file)?;
        let tables = match planned.job {
            Job::Model(job) => self.of_model(job),
            Job::Spread(job) => self.of_spread(job),
            Job::Fit(fit) => {
                let group = &plan.groups[fit.group];
                let is_own = |run: &Run| {
                    (run.n_labels, run.draw_seed, run.model_seed)
                        == (fit.n_labels, fit.draw, group.seed)
                        && [&run.variant, &run.features]
                            == [group.entry.variant(), group.features.name()]
                        && run.selection == fit.selection.name()
                        && run.evaluated_on == bench.split(group.entry.held_out).evaluated_on()
                };
                Tables { runs: those(&self.tables.runs, is_own), ..Tables::default() }
            }
        };
        Some(tables).filter(|tables| !tables.runs.is_empty())
    }

    fn of_model(&self, job: &ModelJob) -> Tables {
        let (all, name) = (&self.tables, &job.entry.name);
        let is_own = |variant: &String, clusters: usize, seed: u64| {
            (variant, clusters, seed) == (name, job.settings.clusters, job.seed)
        };
        let is_drawn = |variant: &String| variant == name && job.seed == 0;
        Tables {
            runs: those(&all.runs, |row| {
                is_own(&row.variant, row.n_clusters.unwrap_or(0), row.model_seed)
            }),
            training: those(&all.training, |row| {
                is_own(&row.variant, row.n_clusters, row.model_seed)
            }),
            clusters: those(&all.clusters, |row| {
                is_own(&row.variant, row.n_clusters, row.model_seed)
            }),
            quality: those(&all.quality, |row| {
                is_own(&row.variant, row.n_clusters, row.model_seed)
            }),
            classes: those(&all.classes, |row| is_drawn(&row.variant)),
            coverage: those(&all.coverage, |row| is_drawn(&row.variant)),
            coverage_needed: those(&all.coverage_needed, |row| is_drawn(&row.variant)),
            example: those(&all.example, |row| is_drawn(&row.variant)),
            latents: those(&all.latents, |row| is_drawn(&row.variant)),
            pictures: those(&all.pictures, |row| is_drawn(&row.variant)),
            ..Tables::default()
        }
    }

    fn of_spread(&self, job: &SpreadJob) -> Tables {
        let (all, name) = (&self.tables, &job.entry.name);
        let is_own = |variant: &str, seed: u64| {
            let suffix = variant.strip_prefix(name);
            seed == job.seed
                && suffix.is_some_and(|suffix| {
                    suffix.is_empty() || SUFFIXES.contains(&suffix) || suffix.starts_with(WITHOUT)
                })
        };
        // The bins are pooled over all seeds, so each seed takes them with the weight of its draws.
        let weighted =
            |bin: ConfidenceBin| ConfidenceBin { share: bin.share * job.entry.draws as f64, ..bin };
        Tables {
            runs: those(&all.runs, |row| is_own(&row.variant, row.model_seed)),
            trust: those(&all.trust, |row| is_own(&row.variant, row.model_seed)),
            confusions: those(&all.confusions, |row| row.variant == *name && job.seed == 0),
            confidence: those(&all.confidence, |bin| bin.variant == *name)
                .into_iter()
                .map(weighted)
                .collect(),
            ..Tables::default()
        }
    }
}
