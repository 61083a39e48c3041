//! Runs numbered tasks as Slurm job arrays, with one last job that waits for them.

pub mod encoding;
pub mod experiment;

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use fewlabel_files::write_atomically;
use fewlabel_pipeline::{Progress, counted};

/// Slurm's default `MaxArraySize` allows indices up to 1000. A longer list of them could also
/// outgrow a command line.
const ARRAY_SIZE: usize = 1000;
const CORES_OF_A_TASK: u16 = 2;
const TASK_SCRIPT: &str = r#"#!/bin/sh
first=$1
shift
exec "$@" --threads "${SLURM_CPUS_PER_TASK:-1}" --task "$((first + SLURM_ARRAY_TASK_ID))"
"#;
const LAST_SCRIPT: &str = r#"#!/bin/sh
[ $# = 0 ] || exec "$@" --threads "${SLURM_CPUS_PER_TASK:-1}"
"#;

#[derive(clap::Args)]
#[group(id = "slurm-flags")]
#[command(next_help_heading = "Slurm")]
pub struct Flags {
    /// Run the encoder on a Slurm cluster, with --threads cores for each task (or 2), and wait for it
    #[arg(long)]
    slurm: bool,
    /// An option for sbatch, as in --sbatch=--time=2:00:00; may be repeated
    #[arg(long, value_name = "OPTION", requires = "slurm", allow_hyphen_values = true)]
    sbatch: Vec<String>,
}

/// How to start this program again.
#[derive(Clone, Debug)]
pub struct Launch {
    pub program: Vec<OsString>,
    pub threads: Option<u16>,
}

#[derive(Debug)]
pub struct Slurm {
    launch: Launch,
    /// The user's. They overrule the name, the cores and the log.
    options: Vec<String>,
}

impl Flags {
    pub fn wanted(&self, launch: &Launch) -> Result<Option<Slurm>> {
        self.sbatch.iter().try_for_each(|option| check_option(option))?;
        Ok(self.slurm.then(|| Slurm { launch: launch.clone(), options: self.sbatch.clone() }))
    }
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
        "--sbatch cannot pass `{option}`: fewlabel sets the array and the last job's dependency, and needs each job's number"
    );
    Ok(())
}

/// The cluster's own limit, if that is lower than ours.
fn array_size() -> usize {
    let settings = Command::new("scontrol").args(["show", "config"]).output().ok();
    let limit = settings.and_then(|settings| {
        let text = String::from_utf8(settings.stdout).ok()?;
        let line = text.lines().find_map(|line| line.strip_prefix("MaxArraySize"))?;
        line.trim_start_matches([' ', '=']).parse::<usize>().ok()
    });
    limit.unwrap_or(ARRAY_SIZE).clamp(1, ARRAY_SIZE)
}

impl Slurm {
    /// Runs the subcommand `words` with `--task` for each task of the named `groups`, whose numbers
    /// ascend. When all have ended, well or not, it runs `last` if that has words, and returns.
    /// `folder` gets the scripts and the logs.
    fn run_tasks(
        &self,
        folder: &Path,
        words: &[OsString],
        groups: &[(&str, Vec<usize>)],
        last: &[OsString],
        progress: &dyn Progress,
    ) -> Result<()> {
        let (size, mut arrays) = (array_size(), Vec::new());
        for (name, tasks) in groups {
            for tasks in tasks.chunk_by(|a, b| a / size == b / size) {
                let indices = Vec::from_iter(tasks.iter().map(|task| (task % size).to_string()));
                let array = [format!("--array={}", indices.join(","))];
                let mut sbatch = self.sbatch(folder, name, "%A_%a", &array, TASK_SCRIPT)?;
                sbatch.arg((tasks[0] / size * size).to_string()).args(&self.launch.program);
                let (id, count) = (job_id(sbatch.args(words))?, counted(tasks.len(), "task"));
                progress.say(&format!("Submitted the job array {id} ({name}), with {count}."));
                arrays.push(id);
            }
        }
        let logs = folder.display();
        progress.say(&format!(
            "Logs go to {logs}. If you stop this command, the jobs go on, and their results are kept."
        ));
        let options = [format!("--dependency=afterany:{}", arrays.join(":")), "--wait".into()];
        let mut sbatch = self.sbatch(folder, "last", "%j", &options, LAST_SCRIPT)?;
        sbatch.args(self.launch.program.iter().filter(|_| !last.is_empty())).args(last);
        job_id(&mut sbatch)
            .map(drop)
            .with_context(|| format!("the last job failed; see the logs in {logs}"))
    }

    fn sbatch(
        &self,
        folder: &Path,
        name: &str,
        log_number: &str,
        options: &[String],
        script: &str,
    ) -> Result<Command> {
        let path = folder.join(format!("{name}.sh"));
        write_atomically(&path, script.as_bytes())?;
        let logs = folder.to_string_lossy().replace('%', "%%");
        let mut sbatch = Command::new("sbatch");
        sbatch.args([
            "--parsable".to_owned(),
            format!("--job-name=fewlabel-{name}"),
            format!("--cpus-per-task={}", self.launch.threads.unwrap_or(CORES_OF_A_TASK)),
            format!("--output={logs}/{name}-{log_number}.log"),
        ]);
        sbatch.args(&self.options).args(options).arg(path);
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
