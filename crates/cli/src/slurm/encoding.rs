//! A pretrained encoder on Slurm, and the hidden command that its tasks run.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use fewlabel_pipeline::{Cluster, encode_task};

use super::{Flags, Launch, Slurm};
use crate::progress::Terminal;

#[derive(clap::Args)]
pub struct Arguments {
    folder: PathBuf,
    #[arg(long)]
    task: usize,
}

impl Flags {
    pub fn cluster(&self, launch: &Launch) -> Result<Option<Arc<dyn Cluster>>> {
        Ok(self.wanted(launch)?.map(|slurm| Arc::new(slurm) as _))
    }
}

impl Cluster for Slurm {
    fn run(&self, folder: &Path, tasks: usize) -> Result<()> {
        let (words, groups) =
            (["encode-task".into(), folder.into()], [("encoding", Vec::from_iter(0..tasks))]);
        self.run_tasks(folder, &words, &groups, &[], &Terminal::default())
    }
}

pub fn run(Arguments { folder, task }: Arguments) -> Result<String> {
    encode_task(&folder, task, &Terminal::default())?;
    Ok(String::new())
}
