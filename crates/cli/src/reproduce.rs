//! `fewlabel reproduce`: finds the experiment and its data, and runs it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use fewlabel_data::Store;
use fewlabel_experiment::{Experiment, Runner, Shard};
use fewlabel_pipeline::Progress;

use crate::progress::Terminal;
use crate::{baselines, show};

macro_rules! embedded {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../experiments/", $name, ".toml")))),*]
    };
}

const EMBEDDED: &[(&str, &str)] = embedded!(
    "ablation",
    "article",
    "article-small",
    "clusters",
    "digits",
    "emnist-letters",
    "exhaustive",
    "fashion-mnist",
    "few-labels",
    "few-labels-english",
    "mnist"
);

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
}

/// Returns the summary to print.
pub fn run(arguments: &Arguments) -> Result<String> {
    let experiment = find(&arguments.experiment)?;
    let out = arguments.out.clone().unwrap_or_else(|| Path::new("results").join(&experiment.name));
    let store = Store { root: arguments.data_dir.clone(), mirror: arguments.mirror.clone() };
    let terminal = Terminal::default();
    let runner = Runner {
        experiment: &experiment,
        methods: baselines::METHODS,
        out: &out,
        only: &arguments.only,
        shard: arguments.shard,
        progress: &terminal,
        on_merge: &|tables, about| fewlabel_report::write(&out, tables, about),
    };
    let (tables, about) = runner.run(|| {
        let dataset = store.load(&experiment.dataset, &|file, bytes, size| {
            terminal.show_download(file, bytes, size)
        });
        terminal.end_downloads();
        dataset
    })?;
    terminal.say(&format!("The report is {}", out.join("README.md").display()));
    Ok(show::summary(&tables, &about))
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
            shard: None,
            progress,
            on_merge: &|_, _| Ok(()),
        };
        assert_eq!(runner.run(|| bail!("checked")).unwrap_err().to_string(), "checked", "{name}");
    }
}
