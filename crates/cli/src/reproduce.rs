//! `fewlabel reproduce`: finds the experiment and its data, and runs it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use fewlabel_data::Store;
use fewlabel_experiment::{Experiment, Runner, Shard};
use fewlabel_experiments::EMBEDDED;
use fewlabel_pipeline::Progress;

use crate::progress::Terminal;
use crate::{baselines, show, slurm};

#[derive(clap::Args)]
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
    /// Holds a folder for each named data set
    #[arg(long, value_name = "DIR", env = "FEWLABEL_DATA", default_value = "data")]
    data_dir: PathBuf,
    /// Download a missing data set from here: the address of a folder of its files, or of a zip
    #[arg(long, value_name = "URL", env = "FEWLABEL_MIRROR")]
    mirror: Option<String>,
    /// Run the jobs on a Slurm cluster, with --threads cores for each (or 2), and wait for them
    #[arg(long, conflicts_with = "shard")]
    slurm: bool,
    /// An option for sbatch, as in --sbatch=--time=2:00:00; may be repeated
    #[arg(long, value_name = "OPTION", requires = "slurm", allow_hyphen_values = true)]
    sbatch: Vec<String>,
    /// What a task of a job array runs
    #[arg(long, hide = true)]
    task: Option<usize>,
    /// What the job after the arrays runs
    #[arg(long, hide = true)]
    merge: bool,
}

/// Returns the summary to print.
pub fn run(arguments: &Arguments, threads: Option<u16>) -> Result<String> {
    let experiment = find(&arguments.experiment)?;
    let out = arguments.out.clone().unwrap_or_else(|| Path::new("results").join(&experiment.name));
    let store = Store { root: arguments.data_dir.clone(), mirror: arguments.mirror.clone() };
    let terminal = Terminal::default();
    fewlabel_report::check_folder(&out)?;
    let runner = Runner {
        experiment: &experiment,
        methods: baselines::METHODS,
        out: &out,
        only: &arguments.only,
        load: &|| {
            let dataset = store.load(&experiment.dataset, &|file, bytes, size| {
                terminal.show_download(file, bytes, size)
            });
            terminal.end_downloads();
            dataset
        },
        progress: &terminal,
        on_merge: &|tables, about| {
            let aside = fewlabel_report::write(&out, tables, about)?;
            aside.inspect(|path| {
                terminal.say(&format!(
                    "the earlier report may have been edited, so it is kept as {}",
                    path.display()
                ))
            });
            Ok(())
        },
    };
    let summary = if let Some(task) = arguments.task {
        return runner.run_task(task).map(|()| String::new());
    } else if arguments.slurm {
        slurm::run(&runner, &arguments.data_dir, threads, &arguments.sbatch)?;
        show::run(&out)?
    } else {
        let (tables, about) =
            if arguments.merge { runner.merge_only()? } else { runner.run(arguments.shard)? };
        show::summary(&tables, &about)
    };
    terminal.say(&format!("The report is {}", out.join("README.md").display()));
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
