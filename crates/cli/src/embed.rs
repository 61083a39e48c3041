//! `fewlabel embed`: writes the items' vectors.

use std::path::PathBuf;

use anyhow::{Context, Result};
use fewlabel_pipeline::{FitOptions, counted};

use crate::inputs::Inputs;
use crate::progress::Terminal;
use crate::sets::Sets;
use crate::slurm;

#[derive(clap::Args)]
pub struct Arguments {
    /// It gets the columns item and embedding, in the order of the input
    #[arg(short, long, value_name = "FILE.parquet")]
    output: PathBuf,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    sets: Sets,
    #[command(flatten)]
    slurm: slurm::Flags,
}

pub fn run(
    Arguments { output, inputs, sets, slurm }: Arguments,
    launch: &slurm::Launch,
) -> Result<String> {
    let terminal = Terminal::default();
    let options = FitOptions { cluster: slurm.cluster(launch)?, ..inputs.fit_options() };
    let items = sets.items(&inputs, &terminal)?;
    let count = fewlabel_pipeline::embed(items, &options, &output, &terminal)
        .with_context(|| format!("cannot embed {}", inputs.title()))?;
    Ok(format!("{} has {}.\n", output.display(), counted(count, "vector")))
}
