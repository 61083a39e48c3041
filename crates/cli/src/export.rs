//! `fewlabel export`: writes the labelled data set.

use std::path::PathBuf;

use anyhow::Result;
use fewlabel_pipeline::{ExportOptions, Exported, PredictOptions, counted};

use crate::labelled::{Labelled, probability};
use crate::progress::Terminal;

#[derive(clap::Args)]
pub struct Arguments {
    /// A .csv, .tsv, .xlsx, .parquet or .jsonl file gets your rows with the predictions; a folder gets a subfolder for each class
    #[arg(short, long, value_name = "FILE|FOLDER")]
    output: PathBuf,
    /// Leave out the items under this confidence
    #[arg(long, value_name = "0..1", default_value_t = 0.0, value_parser = probability)]
    min_confidence: f32,
    /// Put symbolic links into the folders, not copies
    #[arg(long)]
    link: bool,
    /// Where an input lies now, if it has moved; may be repeated
    #[arg(long, value_name = "PATH")]
    from: Vec<PathBuf>,
    #[command(flatten)]
    labelled: Labelled,
}

pub fn run(
    Arguments { output, min_confidence, link, from, labelled }: Arguments,
) -> Result<String> {
    labelled.check_output(&output)?;
    let (_, predictor) = labelled.predictor(&PredictOptions::default())?;
    let options = ExportOptions { min_confidence, links: link, sources: from };
    let Exported { count, left_out } = predictor.export(&output, &options, &Terminal::default())?;
    let reason = if min_confidence > 0.0 {
        format!("with a confidence under {min_confidence}, or marked as unclear")
    } else {
        "with no content, or marked as unclear".into()
    };
    let rest = (left_out > 0 || min_confidence > 0.0)
        .then(|| format!(" Left out: {} {reason}.", counted(left_out, "item")));
    Ok(format!(
        "{} has {}.{}\n",
        output.display(),
        counted(count, "item"),
        rest.unwrap_or_default()
    ))
}
