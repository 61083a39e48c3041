//! `fewlabel predict`: labels a project's items, or new ones.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fewlabel_files::{Output, is_same_file};
use fewlabel_items::TableFormat;
use fewlabel_pipeline::{
    Book, CONFIDENT, ClassShares, Decoder, Estimate, Items, Labelling, LabelsFile, Names,
    PredictOptions, Predicted, PredictionsFile, Predictor, Progress, ReadOptions,
    SuppliedEmbeddings, counted,
};

use crate::hints::quoted;
use crate::inputs::{Storage, Vectors};
use crate::labelled::{Labelled, probability};
use crate::progress::Terminal;

/// The column `suspect` has all of them.
const LISTED_SUSPECTS: usize = 50;

#[derive(Clone, Copy, clap::ValueEnum)]
enum DecoderName {
    Spread,
    Soft,
    Hard,
    HardNearest,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// Where the predictions go, as CSV, TSV, Excel, parquet or JSON Lines by its ending
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Predict these new items in place of the project's own
    #[arg(long, value_name = "NEW")]
    input: Option<PathBuf>,
    /// The others are the article's, and are less accurate
    #[arg(long, value_name = "NAME", default_value = "spread")]
    decoder: DecoderName,
    /// Only if they are known: `equal`, or a CSV file with the columns label and share
    #[arg(long, value_name = "equal|FILE")]
    class_shares: Option<PathBuf>,
    /// Leave the label empty under this confidence
    #[arg(long, value_name = "0..1", default_value_t = 0.0, value_parser = probability)]
    min_confidence: f32,
    /// Estimate the accuracy from this filled-in file of `suggest --audit` [default: labels.audit.csv beside the labels]
    #[arg(long, value_name = "FILE", conflicts_with = "input")]
    audit: Option<PathBuf>,
    #[command(flatten)]
    vectors: Vectors,
    #[command(flatten)]
    labelled: Labelled,
    #[command(flatten)]
    storage: Storage,
}

pub fn run(arguments: &Arguments) -> Result<String> {
    let Arguments { output, input, audit, labelled, vectors, .. } = arguments;
    let mut inputs = [Some(labelled.path()), input.clone(), audit.clone()].into_iter().flatten();
    ensure!(
        !inputs.any(|path| is_same_file(&path, output)),
        "{} is also an input, and is left as it is",
        output.display()
    );
    ensure!(
        input.is_some() || vectors.embeddings.is_none(),
        "--embeddings is for the new items of --input"
    );
    labelled.check_output(output)?;
    let (format, target) = (TableFormat::of(output)?, Output::claim(output)?);
    let (file, predictor) = labelled.predictor(&options(arguments)?)?;
    let (mut out, mut counts) = (PredictionsFile::new(format, target.spool()?)?, [0, 0]);
    let mut add = |names: &Names, predicted: &[Predicted]| {
        counts[0] += predicted.len();
        counts[1] += predicted.iter().filter(|item| item.confidence >= CONFIDENT).count();
        out.add(names, predicted)
    };
    let findings = if let Some(path) = input {
        predict_new(path, arguments, &predictor, add)?;
        String::new()
    } else {
        let (predicted, names) =
            (predictor.predict(), &predictor.project().corpus().register.names);
        add(names, &predicted)?;
        suspects(&file, &predictor, &predicted) + &accuracy(arguments, &predictor, &predicted)?
    };
    let (start, content) = out.finish()?;
    target.replace(start, content)?;
    Ok(format!(
        "{} has {} in {}; {:.0}% have a confidence of {CONFIDENT} or more.\n{findings}",
        output.display(),
        counted(counts[0], "item"),
        counted(predictor.classes().len(), "class"),
        100.0 * counts[1] as f64 / counts[0].max(1) as f64
    ))
}

/// Gives `add` one batch after another.
fn predict_new(
    path: &Path,
    arguments: &Arguments,
    predictor: &Predictor,
    mut add: impl FnMut(&Names, &[Predicted]) -> Result<()>,
) -> Result<()> {
    let (project, terminal) = (predictor.project(), Terminal::default());
    let options = ReadOptions {
        like: project.read_options().like,
        ..arguments.storage.options(&arguments.labelled.encoding)
    };
    let mut supplied = project.supplied_embeddings(arguments.vectors.embeddings.as_deref())?;
    let context = || format!("cannot predict {}", path.display());
    for (place, batch) in Items::read_in_batches(path, &options)?.enumerate() {
        let items = batch?;
        items.notes.iter().for_each(|note| terminal.note(note));
        if place == 0 && options.transpose.is_none() {
            project.check_upright(&items.values).with_context(context)?;
        }
        if items.count() > 0 {
            let (names, predicted) = predictor
                .predict_items(items, supplied.as_mut(), &terminal)
                .with_context(context)?;
            add(&names, &predicted)?;
        }
    }
    Ok(supplied.map_or(Ok(()), SuppliedEmbeddings::finish)?)
}

/// The likeliest mistake first.
fn suspects(file: &LabelsFile, predictor: &Predictor, predicted: &[Predicted]) -> String {
    let given =
        file.entries().filter(|entry| !entry.label.is_empty() && predicted[entry.row].suspect);
    let entries = HashMap::<usize, _>::from_iter(given.map(|entry| (entry.row, entry)));
    let names = &predictor.project().corpus().register.names;
    let listed = String::from_iter(predictor.suspects().take(LISTED_SUSPECTS).map(|row| {
        let (name, instead) = (names.of(row), predicted[row].runner_up.unwrap_or_default());
        format!(
            "Check line {}: `{name}` is labelled `{}`, but lies among `{instead}`.\n",
            entries[&row].line, entries[&row].label
        )
    }));
    match entries.len().saturating_sub(LISTED_SUSPECTS) {
        0 => listed,
        rest => format!("{listed}The column `suspect` marks these and {rest} more.\n"),
    }
}

/// It is that of `spread` on all items, so other decoders and abstentions have none.
fn rough_accuracy(arguments: &Arguments, predictor: &Predictor) -> String {
    let is_plain =
        matches!(arguments.decoder, DecoderName::Spread) && arguments.min_confidence == 0.0;
    let Some(rough) = predictor.rough_accuracy().filter(|_| is_plain) else { return String::new() };
    let [accuracy, low, high] = [rough.accuracy, rough.low, rough.high].map(|share| 100.0 * share);
    format!(
        "Rough accuracy on the items without a label: {accuracy:.0}%, likely {low:.0}% to {high:.0}%. `fewlabel suggest {} --audit` measures it.\n{}",
        quoted(&arguments.labelled.project),
        if rough.lacks_classes {
            "Some classes seem to have no label yet; more suggested labels would find them.\n"
        } else {
            ""
        }
    )
}

/// By the audit, or else roughly.
fn accuracy(
    arguments @ Arguments { audit, labelled, .. }: &Arguments,
    predictor: &Predictor,
    predicted: &[Predicted],
) -> Result<String> {
    let (project, path) = (
        predictor.project(),
        audit.clone().unwrap_or_else(|| Book::Audit.beside(&labelled.path())),
    );
    let answers = if audit.is_some() {
        labelled.read(project, &path)
    } else {
        labelled.read_or_begin(project, &path)
    }?
    .labels();
    let span = Labelling::new(project, &[])?.audited_span(&answers);
    let covered = Vec::from_iter(answers.into_iter().filter(|answer| answer.0 < span));
    let Some(Estimate { items, accuracy, low, high }) = predictor.audit(predicted, &covered) else {
        ensure!(
            audit.is_none(),
            "{} is not filled in, or has only items of the labels file",
            path.display()
        );
        return Ok(rough_accuracy(arguments, predictor));
    };
    let [accuracy, low, high] = [accuracy, low, high].map(|share| 100.0 * share);
    let mut text = format!(
        "Accuracy on {items} audited items: {accuracy:.1}%, with a 95% interval of {low:.1}% to {high:.1}%. They are in {}.\n",
        path.display()
    );
    if span < predicted.len() {
        text += &format!(
            "The audit covers only the first {span} items, not the {} that were added since.\n",
            predicted.len() - span
        );
    }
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
        Some(path) if path.as_os_str().eq_ignore_ascii_case("equal") => ClassShares::Equal,
        Some(path) => ClassShares::Known(fewlabel_items::read_class_shares(
            path,
            arguments.labelled.encoding.encoding.as_deref(),
        )?),
    };
    ensure!(
        decoder.is_none() || arguments.class_shares.is_none(),
        "only the decoder `spread` uses class shares"
    );
    Ok(PredictOptions {
        decoder,
        class_shares,
        min_confidence: arguments.min_confidence,
        encoder: arguments.vectors.encoder.clone(),
        without: None,
    })
}
