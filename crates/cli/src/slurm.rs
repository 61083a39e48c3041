//! Runs an experiment's tasks as Slurm job arrays, with one last job that merges their results.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use fewlabel_files::write_atomically;

/// Slurm's default `MaxArraySize` allows indices up to 1000.
const ARRAY_SIZE: usize = 1000;
const TASK_SCRIPT: &str = r#"#!/bin/sh
first=$1
shift
exec "$@" --threads "${SLURM_CPUS_PER_TASK:-1}" --task "$((first + SLURM_ARRAY_TASK_ID))"
"#;
const MERGE_SCRIPT: &str = r#"#!/bin/sh
exec "$@" --threads "${SLURM_CPUS_PER_TASK:-1}" --merge
"#;

pub struct Submission<'a> {
    /// It gets the scripts and the logs.
    pub folder: PathBuf,
    /// The `reproduce` command that every job runs a part of.
    pub command: Vec<OsString>,
    pub cores: u16,
    /// The user's. They come last, and so overrule ours.
    pub options: &'a [String],
}

impl Submission<'_> {
    /// Returns the ids of the arrays. `tasks` ascend.
    pub fn submit_tasks(&self, name: &str, tasks: &[usize]) -> Result<Vec<String>> {
        let submit = |tasks: &[usize]| {
            let indices = Vec::from_iter(tasks.iter().map(|task| (task % ARRAY_SIZE).to_string()));
            let mut sbatch = self.sbatch(
                name,
                "%A_%a",
                &[format!("--array={}", indices.join(","))],
                TASK_SCRIPT,
            )?;
            let first = tasks[0] / ARRAY_SIZE * ARRAY_SIZE;
            job_id(sbatch.arg(first.to_string()).args(&self.command))
        };
        tasks.chunk_by(|a, b| a / ARRAY_SIZE == b / ARRAY_SIZE).map(submit).collect()
    }

    /// Waits until the results of `arrays` are merged. Those of a failed task are only missing.
    pub fn merge_after(&self, arrays: &[String]) -> Result<()> {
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
    Ok(text.trim().split(';').next().unwrap_or_default().to_owned())
}
