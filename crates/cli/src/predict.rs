//! `fewlabel predict`: labels a project's items, or new ones.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fewlabel_pipeline::{
    ClassShares, Decoder, Items, PredictOptions, Predicted, PredictionsFormat, Progress, Project,
    ReadOptions,
};

use crate::progress::Terminal;
use crate::suggest::is_same_file;

const CONFIDENT: f32 = 0.9;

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

    let (names, predicted) = match input {
        Some(path) => {
            let items = Items::read(
                path,
                &ReadOptions { array: arguments.array.clone(), ..project.read_options() },
            )?;
            items.notes.iter().for_each(|note| Terminal::default().say(note));
            (
                items.names,
                predictor
                    .predict_new(items.values)
                    .with_context(|| format!("cannot predict {}", path.display()))?,
            )
        }
        None => (project.names.clone(), predictor.predict()),
    };
    let mut text = summary(&predicted, predictor.classes().len(), output);
    for entry in file
        .entries()
        .filter(|entry| input.is_none() && !entry.label.is_empty() && predicted[entry.row].suspect)
    {
        let instead = predicted[entry.row].runner_up.unwrap_or_default();
        text += &format!(
            "Check line {}: `{}` is labelled `{}`, but lies among `{instead}`.\n",
            entry.line,
            names.of(entry.row),
            entry.label
        );
    }
    if let Some(path) = audit {
        let estimate = predictor.audit(&predicted, &project.read_labels(path)?.labels());
        let estimate = estimate.with_context(|| {
            format!("{} has no label that is not also in the labels file", path.display())
        })?;
        let [accuracy, low, high] =
            [estimate.accuracy, estimate.low, estimate.high].map(|share| 100.0 * share);
        text += &format!(
            "Accuracy on {} audited items: {accuracy:.1}%, with a 95% interval of {low:.1}% to {high:.1}%.\n",
            estimate.items
        );
    }
    format.write(output, &names, &predicted)?;
    Ok(text)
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
        Some(path) if path == Path::new("equal") => ClassShares::Equal,
        Some(path) => ClassShares::Known(fewlabel_items::read_class_shares(path)?),
    };
    ensure!(
        decoder.is_none() || arguments.class_shares.is_none(),
        "only the decoder `spread` uses class shares"
    );
    Ok(PredictOptions { decoder, class_shares, min_confidence: arguments.min_confidence })
}

fn summary(predicted: &[Predicted], classes: usize, output: &Path) -> String {
    let confident = predicted.iter().filter(|item| item.confidence >= CONFIDENT).count();
    format!(
        "{} has {} items in {classes} classes; {:.0}% have a confidence of {CONFIDENT} or more.\n",
        output.display(),
        predicted.len(),
        100.0 * confident as f64 / predicted.len() as f64
    )
}
