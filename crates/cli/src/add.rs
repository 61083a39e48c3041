//! `fewlabel add`: takes more items into a project.

use std::path::PathBuf;

use anyhow::Result;
use fewlabel_items::ColumnOptions;
use fewlabel_pipeline::{Added, FitOptions, Labelling, ProjectFolder, ReadOptions, counted};

use crate::inputs::{Encoding, Storage, Vectors};
use crate::progress::Terminal;
use crate::slurm;

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder that `fit` made
    project: PathBuf,
    /// Folders or files of the project's kind. Items that it has already are passed over
    #[arg(required = true, value_name = "INPUT")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    vectors: Vectors,
    /// The column with labels of the new items [default: the project's]
    #[arg(long, value_name = "NAME")]
    label_column: Option<String>,
    /// Take each new item's label from the subfolder that it lies in
    #[arg(long)]
    labels_from_folders: bool,
    #[command(flatten)]
    storage: Storage,
    #[command(flatten)]
    encoding: Encoding,
    #[command(flatten)]
    slurm: slurm::Flags,
}

pub fn run(arguments: Arguments, launch: &slurm::Launch) -> Result<String> {
    let Arguments {
        project,
        paths,
        vectors,
        label_column,
        labels_from_folders,
        storage,
        encoding,
        slurm,
    } = arguments;
    let columns = ColumnOptions { label: label_column, ..ColumnOptions::default() };
    let reading = ReadOptions { columns, labels_from_folders, ..storage.options(&encoding) };
    let options = FitOptions { cluster: slurm.cluster(launch)?, ..vectors.options() };
    let folder = ProjectFolder(project);
    let Added { project, rows } = folder.add(&paths, &reading, &options, &Terminal::default())?;
    if rows.is_empty() {
        return Ok("The project has all of these items already.\n".into());
    }
    let mut text =
        format!("Added {}; the project has {}.\n", counted(rows.len(), "item"), rows.end);
    // The items are in, whatever is wrong with the labels.
    let labels =
        project.read_labels(&folder.labels_file()).map(|file| file.labels()).unwrap_or_default();
    if !labels.is_empty() {
        text += &match Labelling::new(&project, &labels)?.strangers().len() {
            0 => "All of them resemble something labelled.\n".into(),
            count => format!(
                "{count} of them resemble nothing labelled. `suggest` and the page go to those first.\n"
            ),
        };
    }
    Ok(text)
}
