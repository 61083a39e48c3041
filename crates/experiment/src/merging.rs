//! Joins the files of finished jobs into an experiment's tables.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use fewlabel_tables::{About, Draw, Tables};

use crate::draws::Selection;
use crate::earlier::Earlier;
use crate::model_jobs::ModelJob;
use crate::plan::{Job, Plan};
use crate::workbench::Workbench;
use crate::{Experiment, claims, summary};

/// Of the best cross-validated accuracy.
const TARGET_SHARE: f64 = 0.95;

/// The rows come in the plan's order, whichever run, shard or task made them. Claims also read the
/// results beside `out`.
pub(crate) fn merge(
    experiment: &Experiment,
    plan: &Plan,
    bench: &Workbench,
    earlier: &Earlier,
    out: &Path,
) -> Result<(Tables, About)> {
    let mut tables = Tables::default();
    let mut jobs_done = 0;
    let jobs = plan.jobs(bench);
    for planned in &jobs {
        let own = planned.file.read()?;
        let carried = own.is_none().then(|| earlier.rows_of(planned, plan, bench)).flatten();
        if let (Job::Model(job), None) = (&planned.job, &carried) {
            tables.append(job.curve_file(bench).read()?.unwrap_or_default());
        }
        if let Some(result) = own.or(carried) {
            tables.append(result);
            jobs_done += 1;
        }
    }
    tables.summary = summary::summarise(&tables.runs);
    let with_all_labels =
        tables.summary.iter().filter(|row| row.selection == Selection::Folds.name());
    let usual_target = with_all_labels.map(|row| TARGET_SHARE * row.accuracy).reduce(f64::max);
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
        target: experiment.target.or(usual_target),
        jobs_done,
        jobs: jobs.len(),
        version: env!("CARGO_PKG_VERSION").into(),
        processor: processor(),
    };
    tables.confidence = summary::pool_bins(&tables.confidence);
    tables.draws = draws(plan, bench);
    tables.claims = claims::judge(&experiment.claims, &tables, &about, out)?;
    Ok((tables, about))
}

/// Each draw of the plan, as far as its largest budget.
fn draws(plan: &Plan, bench: &Workbench) -> Vec<Draw> {
    let mut lengths = BTreeMap::new();
    let mut note = |key, n_labels: usize| {
        let most = lengths.entry(key).or_insert(0);
        *most = n_labels.max(*most);
    };
    for fit in plan.fits.iter().filter(|fit| fit.selection != Selection::Chosen) {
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
        for &selection in &job.entry.selections {
            (0..job.entry.draws).for_each(|draw| {
                note((job.entry.held_out, selection, draw), job.budgets[job.budgets.len() - 1])
            });
        }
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
