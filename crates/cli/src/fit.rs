//! `fewlabel fit`: finds the clusters of a user's items, and saves the project.

use std::path::PathBuf;

use anyhow::{Context, Result};
use fewlabel_pipeline::{Features, FitOptions, Items, Progress, Project, ReadOptions};

use crate::progress::Terminal;

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder of images, or a npy, npz, IDX, CSV, TSV or parquet file
    input: PathBuf,
    /// The project folder. Other files in it, such as labels, are left alone
    #[arg(short, long, value_name = "PROJECT")]
    output: PathBuf,
    /// strokes or pixels for images, embeddings or table for vectors [default: from the data]
    #[arg(long, value_name = "KIND")]
    features: Option<Features>,
    /// Clusters of each model [default: 300, or fewer for few items]
    #[arg(long, value_name = "K")]
    clusters: Option<usize>,
    /// Passes over the items [default: 5; more for few items, 3 for millions]
    #[arg(long, value_name = "COUNT")]
    epochs: Option<usize>,
    /// The same seed gives the same project
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// The column of a table that names its items
    #[arg(long, value_name = "NAME")]
    id_column: Option<String>,
    /// A column that is not a feature; may be repeated
    #[arg(long, value_name = "NAME")]
    ignore_column: Vec<String>,
    /// A column that is a feature, though it looks like an id or a label; may be repeated
    #[arg(long, value_name = "NAME")]
    keep_column: Vec<String>,
    /// Which array of an npz file
    #[arg(long, value_name = "NAME")]
    array: Option<String>,
}

pub fn run(arguments: Arguments) -> Result<String> {
    let Arguments {
        input,
        output,
        features,
        clusters,
        epochs,
        seed,
        id_column,
        ignore_column,
        keep_column,
        array,
    } = arguments;
    let terminal = Terminal::default();
    let as_images = features.is_some_and(Features::needs_images);
    let options = ReadOptions {
        id_column,
        ignore_columns: ignore_column,
        keep_columns: keep_column,
        array,
        as_images,
        only_columns: Vec::new(),
    };
    let items = Items::read(&input, &options)?;
    items.notes.iter().for_each(|note| terminal.say(note));
    // A folder that cannot be written should fail before the training, not after.
    Project::prepare_folder(&output)?;
    Project::check_labels_stay_valid(&output, &items, &terminal)?;
    let project = Project::fit(items, &FitOptions { features, clusters, epochs, seed }, &terminal);
    project.with_context(|| format!("cannot fit {}", input.display()))?.save(&output)?;
    Ok(format!(
        "Saved the project. Next: fewlabel suggest {0} -n 40 -o labels.csv\n",
        output.display()
    ))
}
