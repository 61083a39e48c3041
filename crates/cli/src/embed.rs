//! `fewlabel embed`: writes the items' vectors.

use std::path::PathBuf;

use anyhow::{Context, Result};
use fewlabel_pipeline::counted;

use crate::inputs::Inputs;
use crate::progress::Terminal;

#[derive(clap::Args)]
pub struct Arguments {
    /// It gets the columns item and embedding, in the order of the input
    #[arg(short, long, value_name = "FILE.parquet")]
    output: PathBuf,
    #[command(flatten)]
    inputs: Inputs,
}

pub fn run(Arguments { output, inputs }: Arguments) -> Result<String> {
    let (terminal, options) = (Terminal::default(), inputs.fit_options());
    let items = options.read(&inputs.paths, &inputs.read_options(), &terminal)?;
    let count = fewlabel_pipeline::embed(items, &options, &output, &terminal)
        .with_context(|| format!("cannot embed {}", inputs.title()))?;
    Ok(format!("{} has {}.\n", output.display(), counted(count, "vector")))
}
