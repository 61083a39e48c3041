//! `fewlabel reproduce`: finds the experiment and its data, and runs it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use fewlabel_experiment::{Data, Experiment, Runner, Shard};
use fewlabel_experiments::EMBEDDED;
use fewlabel_pipeline::Progress;

use crate::progress::Terminal;
use crate::sets::{Sets, Source};
use crate::{baselines, show, slurm};

#[derive(clap::Args)]
#[command(mut_arg("slurm", |slurm| slurm.help("Run the jobs on a Slurm cluster, with --threads cores for each (or 2), and wait for them").conflicts_with("shard")))]
pub struct Arguments {
    /// A TOML file, or the name of one in experiments/ or in the binary; `digits` needs no download
    #[arg(default_value = "emnist-letters")]
    experiment: String,
    /// Where results go [default: results/EXPERIMENT]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Run only these methods or variants, such as gmvae,logistic
    #[arg(long, value_name = "METHOD,...", value_delimiter = ',')]
    only: Vec<String>,
    /// Run part I of N of the jobs, counted from 1
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// What a task of a job array runs
    #[arg(long, hide = true)]
    task: Option<usize>,
    /// What the job after the arrays runs
    #[arg(long, hide = true)]
    merge: bool,
    #[command(flatten)]
    sets: Sets,
    #[command(flatten)]
    slurm: slurm::Flags,
}

/// Returns the summary to print.
pub fn run(arguments: &Arguments, launch: &slurm::Launch) -> Result<String> {
    let cluster = arguments.slurm.wanted(launch)?;
    let experiment = find(&arguments.experiment)?;
    let out = arguments.out.clone().unwrap_or_else(|| Path::new("results").join(&experiment.name));
    let source = || Source {
        dataset: &experiment.dataset,
        options: &experiment.options,
        transpose: experiment.transpose,
    };
    let terminal = Terminal::default();
    let load = || arguments.sets.data(source(), &out.join("cache"), &terminal);
    with_runner(&experiment, &out, &arguments.only, &load, |runner| {
        if let Some(task) = arguments.task {
            return runner.run_task(task).map(|()| String::new());
        } else if let Some(cluster) = &cluster {
            slurm::experiment::run(cluster, runner, &arguments.sets.data_dir)?;
            return show::run(&out);
        }
        let (tables, about) =
            if arguments.merge { runner.merge_only()? } else { runner.run(arguments.shard)? };
        Ok(show::summary(&tables, &about))
    })
}

/// `work` gives the summary to print, if the run has one.
pub fn with_runner(
    experiment: &Experiment,
    out: &Path,
    only: &[String],
    load: &(dyn Fn() -> Result<Data> + Sync),
    work: impl FnOnce(&Runner) -> Result<String>,
) -> Result<String> {
    fewlabel_report::check_folder(out)?;
    let progress = &Terminal::default();
    let on_merge = &|tables: &_, about: &_| {
        let aside = fewlabel_report::write(out, tables, about)?;
        aside.inspect(|path| {
            progress.say(&format!(
                "the earlier report may have been edited, so it is kept as {}",
                path.display()
            ))
        });
        Ok(())
    };
    let summary = work(&Runner {
        experiment,
        methods: baselines::METHODS,
        out,
        only,
        load,
        progress,
        on_merge,
    })?;
    if !summary.is_empty() {
        progress.say(&format!("The report is {}", out.join("README.md").display()));
    }
    Ok(summary)
}

/// A file comes before an embedded experiment, so an edit needs no new build.
fn find(name: &str) -> Result<Experiment> {
    let candidates = [PathBuf::from(name), Path::new("experiments").join(format!("{name}.toml"))];
    if let Some(path) = candidates.iter().find(|path| path.is_file()) {
        let read = || {
            Experiment::parse(
                &path.file_stem().unwrap_or_default().to_string_lossy(),
                &std::fs::read_to_string(path)?,
            )
        };
        return read().with_context(|| format!("cannot use {}", path.display()));
    }
    match EMBEDDED.iter().find(|embedded| embedded.0 == name) {
        Some((name, text)) => Experiment::parse(name, text),
        None => bail!(
            "`{name}` is neither a file nor one of the experiments: {}",
            Vec::from_iter(EMBEDDED.iter().map(|embedded| embedded.0)).join(", ")
        ),
    }
}

#[test]
fn every_embedded_experiment_is_valid() {
    for (name, text) in EMBEDDED {
        let experiment = Experiment::parse(name, text).unwrap();
        let (out, progress) = (Path::new(""), &fewlabel_pipeline::Silent);
        let runner = Runner {
            experiment: &experiment,
            methods: baselines::METHODS,
            out,
            only: &[],
            load: &|| bail!("checked"),
            progress,
            on_merge: &|_, _| Ok(()),
        };
        assert_eq!(runner.run(None).unwrap_err().to_string(), "checked", "{name}");
    }
}
