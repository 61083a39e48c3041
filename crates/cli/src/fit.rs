//! `fewlabel fit`: finds the clusters of a user's items, and saves the project.

use std::path::PathBuf;

use anyhow::{Context, Result};
use fewlabel_pipeline::{FitOptions, OnChange, ProjectFolder};

use crate::hints::quoted;
use crate::inputs::Inputs;
use crate::progress::Terminal;
use crate::sets::Sets;
use crate::slurm;

#[derive(clap::Args)]
pub struct Arguments {
    /// The project folder. Labels in it stay on their items
    #[arg(short, long, value_name = "PROJECT")]
    output: PathBuf,
    /// If the project's names get other content: they are other items, and labels follow their content
    #[arg(long)]
    replace: bool,
    /// If the project's names get other content: they are the same items, and labels stay with their names
    #[arg(long, conflicts_with = "replace")]
    same_items: bool,
    /// Clusters of each model [default: 300, or fewer for few items]
    #[arg(long, value_name = "K")]
    clusters: Option<usize>,
    /// Passes over the items [default: 5; more for few items, 3 for millions]
    #[arg(long, value_name = "COUNT")]
    epochs: Option<usize>,
    /// The same seed gives the same project
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    sets: Sets,
    #[command(flatten)]
    slurm: slurm::Flags,
}

pub fn run(
    Arguments { output, replace, same_items, clusters, epochs, seed, inputs, sets, slurm }: Arguments,
    launch: &slurm::Launch,
) -> Result<String> {
    let (terminal, folder) = (Terminal::default(), ProjectFolder(output));
    let options = FitOptions {
        cluster: slurm.cluster(launch)?,
        clusters,
        epochs,
        seed,
        ..inputs.fit_options()
    };
    let on_change = match (replace, same_items) {
        (true, _) => OnChange::Replace,
        (_, true) => OnChange::SameItems,
        _ => OnChange::Refuse,
    };
    let items = sets.items(&inputs, &terminal)?;
    let is_labelled = items.labels.len() == items.count();
    folder
        .fit(items, &options, on_change, &terminal)
        .with_context(|| format!("cannot fit {}", inputs.title()))?;
    let project = quoted(&folder.0);
    Ok(match is_labelled {
        true => format!(
            "Saved the project. Every item has a label; to find likely mistakes: fewlabel predict {project} -o predictions.csv\n"
        ),
        false => format!(
            "Saved the project. Next: fewlabel label {project}, or fewlabel suggest {project} -n 40\n"
        ),
    })
}
