//! `fewlabel embed`: writes the items' vectors.

use std::path::PathBuf;

use anyhow::{Context, Result};
use fewlabel_pipeline::counted;

use crate::inputs::Inputs;
use crate::progress::Terminal;
use crate::sets::Sets;

#[derive(clap::Args)]
pub struct Arguments {
    /// It gets the columns item and embedding, in the order of the input
    #[arg(short, long, value_name = "FILE.parquet")]
    output: PathBuf,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    sets: Sets,
}

pub fn run(Arguments { output, inputs, sets }: Arguments) -> Result<String> {
    let (terminal, options) = (Terminal::default(), inputs.fit_options());
    let items = sets.items(&inputs, &terminal)?;
    let count = fewlabel_pipeline::embed(items, &options, &output, &terminal)
        .with_context(|| format!("cannot embed {}", inputs.title()))?;
    Ok(format!("{} has {}.\n", output.display(), counted(count, "vector")))
}
