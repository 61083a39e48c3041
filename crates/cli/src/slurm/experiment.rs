//! An experiment's jobs on Slurm. The last job merges their results.

use std::ffi::OsString;
use std::path::Path;
use std::time::UNIX_EPOCH;

use anyhow::{Result, ensure};
use fewlabel_experiment::{Runner, Tasks};
use fewlabel_files::write_atomically;

use super::Slurm;

pub fn run(slurm: &Slurm, runner: &Runner, data_dir: &Path) -> Result<()> {
    let Tasks { models, baselines } = runner.open_tasks()?;
    if models.is_empty() && baselines.is_empty() {
        return runner.merge_only().map(drop);
    }
    // Tasks read a copy of the experiment, so that a later edit cannot renumber them.
    let folder =
        runner.out.join("cache").join(format!("slurm-{}", UNIX_EPOCH.elapsed()?.as_millis()));
    let copy = folder.join(format!("{}.toml", runner.experiment.name));
    fewlabel_files::create_folder(&folder)?;
    write_atomically(&copy, runner.experiment.text.as_bytes())?;
    let mut words: Vec<OsString> = vec!["reproduce".into(), copy.into()];
    words.extend(["--out".into(), runner.out.into(), "--data-dir".into(), data_dir.into()]);
    words.extend(runner.only.iter().map(|name| format!("--only={name}").into()));
    let groups = [("models", Vec::from_iter(models)), ("baselines", Vec::from_iter(baselines))];
    let merge = [&words[..], &["--merge".into()]].concat();
    slurm.run_tasks(&folder, &words, &groups, &merge, runner.progress)?;
    let Tasks { models, baselines } = runner.open_tasks()?;
    ensure!(
        models.is_empty() && baselines.is_empty(),
        "{} of the tasks did not finish; see the logs in {}. The same command runs only what is missing",
        models.len() + baselines.len(),
        folder.display()
    );
    Ok(())
}
