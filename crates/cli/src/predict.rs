//! `fewlabel predict`: labels a project's items, or new ones.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fewlabel_files::is_same_file;
use fewlabel_pipeline::{
    CONFIDENT, ClassShares, Decoder, Estimate, Items, LabelsFile, Names, PredictOptions, Predicted,
    PredictionsFile, PredictionsFormat, Progress, Project, ReadOptions,
};

use crate::progress::Terminal;

#[derive(Clone, Copy, clap::ValueEnum)]
enum DecoderName {
    Spread,
    Soft,
    Hard,
    HardNearest,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder that `fit` made
    project: PathBuf,
    /// A CSV file with the columns item and label
    #[arg(long, value_name = "FILE")]
    labels: PathBuf,
    /// Where the predictions go, as CSV, TSV or parquet by its ending
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Predict these new items in place of the project's own
    #[arg(long, value_name = "NEW")]
    input: Option<PathBuf>,
    /// Which array of a new npz file
    #[arg(long, value_name = "NAME", requires = "input")]
    array: Option<String>,
    /// The others are the article's, and are less accurate
    #[arg(long, value_name = "NAME", default_value = "spread")]
    decoder: DecoderName,
    /// Only if they are known: `equal`, or a CSV file with the columns label and share
    #[arg(long, value_name = "equal|FILE")]
    class_shares: Option<PathBuf>,
    /// Leave the label empty under this confidence
    #[arg(long, value_name = "0..1", default_value_t = 0.0, value_parser = probability)]
    min_confidence: f32,
    /// Estimate the accuracy from this filled-in file of `suggest --audit`
    #[arg(long, value_name = "FILE", conflicts_with = "input")]
    audit: Option<PathBuf>,
}

fn probability(text: &str) -> Result<f32> {
    text.parse().ok().filter(|value| (0.0..=1.0).contains(value)).context("it must be from 0 to 1")
}

pub fn run(arguments: &Arguments) -> Result<String> {
    let Arguments { output, input, audit, .. } = arguments;
    let mut inputs =
        [Some(&arguments.labels), input.as_ref(), audit.as_ref()].into_iter().flatten();
    ensure!(
        !inputs.any(|path| is_same_file(path, output)),
        "{} is also an input, and is left as it is",
        output.display()
    );
    let format = PredictionsFormat::for_path(output)?;
    let project = Project::open(&arguments.project)?;
    let file = project.read_labels(&arguments.labels)?;
    file.doubts().iter().for_each(|doubt| Terminal::default().say(doubt));
    let predictor = project
        .predictor(&file.labels(), &options(arguments)?)
        .with_context(|| format!("cannot predict from {}", arguments.labels.display()))?;

    let (mut out, mut counts) = (PredictionsFile::new(format, output)?, [0, 0]);
    let mut add = |names: &Names, predicted: &[Predicted]| {
        counts[0] += predicted.len();
        counts[1] += predicted.iter().filter(|item| item.confidence >= CONFIDENT).count();
        out.add(names, predicted)
    };
    let mut findings = String::new();
    if let Some(path) = input {
        let options = ReadOptions { array: arguments.array.clone(), ..project.read_options() };
        for batch in Items::read_in_batches(path, &options)? {
            let Items { values, names, notes, .. } = batch?;
            notes.iter().for_each(|note| Terminal::default().say(note));
            if names.count() > 0 {
                let predicted = predictor.predict_new(values);
                add(
                    &names,
                    &predicted.with_context(|| format!("cannot predict {}", path.display()))?,
                )?;
            }
        }
    } else {
        let predicted = predictor.predict();
        add(&project.names, &predicted)?;
        findings += &suspects(&file, &project.names, &predicted);
        if let Some(path) = audit {
            findings +=
                &accuracy(predictor.audit(&predicted, &project.read_labels(path)?.labels()), path)?;
        }
    }
    fewlabel_files::fill_atomically(output, |file| out.copy_to(file))?;
    Ok(format!(
        "{} has {} items in {} classes; {:.0}% have a confidence of {CONFIDENT} or more.\n{findings}",
        output.display(),
        counts[0],
        predictor.classes().len(),
        100.0 * counts[1] as f64 / counts[0] as f64
    ))
}

fn suspects(file: &LabelsFile, names: &Names, predicted: &[Predicted]) -> String {
    let entries =
        file.entries().filter(|entry| !entry.label.is_empty() && predicted[entry.row].suspect);
    String::from_iter(entries.map(|entry| {
        format!(
            "Check line {}: `{}` is labelled `{}`, but lies among `{}`.\n",
            entry.line,
            names.of(entry.row),
            entry.label,
            predicted[entry.row].runner_up.unwrap_or_default()
        )
    }))
}

fn accuracy(estimate: Option<Estimate>, audit: &Path) -> Result<String> {
    let Estimate { items, accuracy, low, high } = estimate.with_context(|| {
        format!("{} is not filled in, or has only items of the labels file", audit.display())
    })?;
    let [accuracy, low, high] = [accuracy, low, high].map(|share| 100.0 * share);
    Ok(format!(
        "Accuracy on {items} audited items: {accuracy:.1}%, with a 95% interval of {low:.1}% to {high:.1}%.\n"
    ))
}

fn options(arguments: &Arguments) -> Result<PredictOptions> {
    let decoder = match arguments.decoder {
        DecoderName::Spread => None,
        DecoderName::Soft => Some(Decoder::Soft),
        DecoderName::Hard => Some(Decoder::Hard),
        DecoderName::HardNearest => Some(Decoder::HardNearest),
    };
    let class_shares = match &arguments.class_shares {
        None => ClassShares::Unknown,
        Some(path) if path.as_os_str().eq_ignore_ascii_case("equal") => ClassShares::Equal,
        Some(path) => ClassShares::Known(fewlabel_items::read_class_shares(path)?),
    };
    ensure!(
        decoder.is_none() || arguments.class_shares.is_none(),
        "only the decoder `spread` uses class shares"
    );
    Ok(PredictOptions { decoder, class_shares, min_confidence: arguments.min_confidence })
}
