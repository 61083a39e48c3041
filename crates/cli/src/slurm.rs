//! Runs an experiment's tasks as Slurm job arrays, with one last job that merges their results.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result, ensure};
use fewlabel_experiment::{Runner, Tasks};
use fewlabel_files::write_atomically;

/// Slurm's default `MaxArraySize` allows indices up to 1000.
const ARRAY_SIZE: usize = 1000;
const CORES_OF_A_TASK: u16 = 2;
const TASK_SCRIPT: &str = r#"#!/bin/sh
first=$1
shift
exec "$@" --threads "${SLURM_CPUS_PER_TASK:-1}" --task "$((first + SLURM_ARRAY_TASK_ID))"
"#;
const MERGE_SCRIPT: &str = r#"#!/bin/sh
exec "$@" --threads "${SLURM_CPUS_PER_TASK:-1}" --merge
"#;

/// `options` are the user's, for `sbatch`.
pub fn run(
    runner: &Runner,
    program: &[OsString],
    data_dir: &Path,
    cores: Option<u16>,
    options: &[String],
) -> Result<()> {
    options.iter().try_for_each(|option| check_option(option))?;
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
    let mut command = [program, &["reproduce".into(), copy.into()]].concat();
    command.extend(["--out".into(), runner.out.into(), "--data-dir".into(), data_dir.into()]);
    command.extend(runner.only.iter().map(|name| format!("--only={name}").into()));
    let submission =
        Submission { folder, command, cores: cores.unwrap_or(CORES_OF_A_TASK), options };

    let mut arrays = Vec::new();
    for (name, tasks) in [("models", &models), ("baselines", &baselines)] {
        for tasks in
            Vec::from_iter(tasks.iter().copied()).chunk_by(|a, b| a / ARRAY_SIZE == b / ARRAY_SIZE)
        {
            let id = submission.submit(name, tasks)?;
            runner.progress.say(&format!(
                "Submitted the job array {id}, with {} of the {name}' tasks.",
                tasks.len()
            ));
            arrays.push(id);
        }
    }
    let logs = submission.folder.display();
    runner.progress.say(&format!(
        "Logs go to {logs}. If you stop this command, the jobs go on, and their results are merged."
    ));
    submission.merge_after(&arrays)?;
    let Tasks { models, baselines } = runner.open_tasks()?;
    ensure!(
        models.is_empty() && baselines.is_empty(),
        "{} of the tasks did not finish; see the logs in {logs}. The same command runs only what is missing",
        models.len() + baselines.len()
    );
    Ok(())
}

/// Refuses what would keep the jobs from being numbered, told apart or waited for. `sbatch` also
/// takes the start of a long option, and several letters after one dash.
fn check_option(option: &str) -> Result<()> {
    const OURS: [&str; 9] =
        ["array", "dependency", "help", "quiet", "test-only", "usage", "version", "wait", "wrap"];
    let is_ours = match option.strip_prefix("--") {
        Some(long) => {
            OURS.iter().any(|name| name.starts_with(long.split('=').next().unwrap_or(long)))
        }
        None => {
            option
                .trim_start_matches(['-', 'H', 'k', 'O', 's', 'v'])
                .starts_with(['a', 'd', 'h', 'Q', 'V', 'W'])
                && option.starts_with('-')
        }
    };
    ensure!(
        !is_ours,
        "--sbatch cannot pass `{option}`: fewlabel sets the array and the merge's dependency, and needs each job's number"
    );
    Ok(())
}

struct Submission<'a> {
    /// It gets the scripts and the logs.
    folder: PathBuf,
    /// The `reproduce` command that every job runs a part of.
    command: Vec<OsString>,
    cores: u16,
    /// The user's. They overrule the name, the cores and the log.
    options: &'a [String],
}

impl Submission<'_> {
    /// Returns the id of the array. `tasks` lie in one run of [`ARRAY_SIZE`] numbers.
    fn submit(&self, name: &str, tasks: &[usize]) -> Result<String> {
        let indices = Vec::from_iter(tasks.iter().map(|task| (task % ARRAY_SIZE).to_string()));
        let mut sbatch =
            self.sbatch(name, "%A_%a", &[format!("--array={}", indices.join(","))], TASK_SCRIPT)?;
        let first = tasks[0] / ARRAY_SIZE * ARRAY_SIZE;
        job_id(sbatch.arg(first.to_string()).args(&self.command))
    }

    /// Waits until the results of `arrays` are merged. Those of a failed task are only missing.
    fn merge_after(&self, arrays: &[String]) -> Result<()> {
        let options = [format!("--dependency=afterany:{}", arrays.join(":")), "--wait".into()];
        let merged =
            job_id(self.sbatch("merge", "%j", &options, MERGE_SCRIPT)?.args(&self.command));
        merged
            .map(drop)
            .with_context(|| format!("the merge failed; see the logs in {}", self.folder.display()))
    }

    fn sbatch(
        &self,
        name: &str,
        log_number: &str,
        options: &[String],
        script: &str,
    ) -> Result<Command> {
        let path = self.folder.join(format!("{name}.sh"));
        write_atomically(&path, script.as_bytes())?;
        let logs = self.folder.to_string_lossy().replace('%', "%%");
        let mut sbatch = Command::new("sbatch");
        sbatch.args([
            "--parsable".to_owned(),
            format!("--job-name=fewlabel-{name}"),
            format!("--cpus-per-task={}", self.cores),
            format!("--output={logs}/{name}-{log_number}.log"),
        ]);
        sbatch.args(self.options).args(options).arg(path);
        Ok(sbatch)
    }
}

fn job_id(sbatch: &mut Command) -> Result<String> {
    let output = sbatch.stdin(Stdio::null()).stderr(Stdio::inherit()).output();
    let output = output.context("cannot run `sbatch`; --slurm needs a Slurm cluster")?;
    ensure!(output.status.success(), "`sbatch` ended with {}", output.status);
    // In a federation, the cluster's name follows.
    let text = String::from_utf8(output.stdout)?;
    let id = text.trim().split(';').next().unwrap_or_default();
    ensure!(id.parse::<u64>().is_ok(), "`sbatch` gave no job number, but `{}`", text.trim());
    Ok(id.to_owned())
}
