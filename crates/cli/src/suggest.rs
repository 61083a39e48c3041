//! `fewlabel suggest`: writes the items to label next, and a contact sheet of them.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use fewlabel_files::{is_same_file, write_atomically};
use fewlabel_pipeline::{LabelsFile, Progress, Project, Values};
use fewlabel_tables::Picture;

use crate::progress::Terminal;

/// A larger sheet would not be read.
const SHEET_ITEMS: usize = 600;

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder that `fit` made
    project: PathBuf,
    /// How many items to ask for
    #[arg(short = 'n', long, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    count: u32,
    /// The labels so far. Its items with an empty label are not asked for again
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// The file to fill in. If it is the labels file, the new items are added to it
    #[arg(short, long, value_name = "FILE.csv")]
    output: PathBuf,
    /// Ask for random items, from which `predict --audit` estimates the accuracy
    #[arg(long)]
    audit: bool,
}

pub fn run(arguments: &Arguments) -> Result<String> {
    let Arguments { output, count, audit, .. } = arguments;
    ensure!(
        output.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("csv"))
            || output.exists(),
        "{} must end in .csv",
        output.display()
    );
    let project = Project::open(&arguments.project)?;
    let extends = arguments.labels.as_ref().is_some_and(|labels| is_same_file(labels, output));
    // The labelling page may be adding answers to the same file.
    let _turn = fewlabel_files::lock(output, || {})?;
    let known = arguments
        .labels
        .as_ref()
        .map(|path| project.read_labels(path))
        .transpose()?
        .unwrap_or_default();
    known.doubts().iter().for_each(|doubt| Terminal::default().say(doubt));
    ensure!(
        !(extends && *audit),
        "an audit needs a file of its own, since the fit must not see its labels"
    );
    if !extends && output.metadata().is_ok_and(|file| file.len() > 0) {
        let old = project
            .read_labels(output)
            .with_context(|| format!("{} exists, and is left as it is", output.display()))?;
        ensure!(
            old.is_unused(),
            "{0} has been filled in, and is left as it is. To add items to it, pass --labels {0}",
            output.display()
        );
    }
    let listed: Vec<usize> = known.entries().map(|entry| entry.row).collect();
    let rows = if *audit {
        project.suggest_audit(&listed, *count as usize)
    } else {
        project.suggest(&known.labels(), &listed, *count as usize)?
    };
    ensure!(!rows.is_empty(), "no item is left to ask for");

    let mut file = if extends { known } else { LabelsFile::default() };
    rows.iter().for_each(|&row| file.set(row, "", &project.names));
    write_atomically(output, &file.to_bytes()?)?;
    let mut text = format!("{} has {} more items to label.\n", output.display(), rows.len());
    if let Values::Images(images) = &project.shown {
        let rows: Vec<usize> =
            file.entries().filter(|entry| entry.label.is_empty()).map(|entry| entry.row).collect();
        let picture = |&row: &usize| Picture {
            caption: project.names.of(row).into(),
            width: fewlabel_items::SIDE,
            images: vec![images.row(row).to_vec()],
            ..Picture::default()
        };
        let sheet = output.with_extension("sheet.png");
        write_atomically(
            &sheet,
            &fewlabel_report::contact_sheet(rows.iter().take(SHEET_ITEMS).map(picture).collect())?,
        )?;
        text += &format!(
            "{} shows {} items without a label, in the same order.\n",
            sheet.display(),
            rows.len().min(SHEET_ITEMS)
        );
    }
    Ok(text)
}
