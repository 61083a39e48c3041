//! `fewlabel evaluate`: the article's experiment on a user's labelled data, with no file to write.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use fewlabel_experiment::{Data, Experiment};
use fewlabel_files::{Output, create_folder};
use fewlabel_pipeline::Progress;

use crate::hints::quoted;
use crate::inputs::Inputs;
use crate::progress::Terminal;
use crate::sets::{Sets, Source};
use crate::{reproduce, show};

const NAME: &str = "evaluation";
const LABELS_OF_A_CLASS: [usize; 8] = [1, 2, 5, 10, 20, 50, 100, 200];
/// Few people would label more.
const MOST_LABELS: usize = 5000;
const LEAST_LABELLED: usize = 10;

#[derive(clap::Args)]
pub struct Arguments {
    /// Where the tables, the charts and the report go
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// The numbers of labels to try [default: from the numbers of items and classes]
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    budgets: Vec<usize>,
    /// The accuracy to reach, as 0.9 or 90% [default: 95% of the best with all labels]
    #[arg(long, value_name = "ACCURACY", value_parser = accuracy)]
    target: Option<f64>,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    sets: Sets,
    /// Those of `inputs`, as they were typed.
    #[arg(skip)]
    pub flags: Vec<String>,
}

fn accuracy(text: &str) -> Result<f64> {
    let number: f64 = text.trim_end_matches('%').parse()?;
    let share = if number > 1.0 || text.ends_with('%') { number / 100.0 } else { number };
    Some(share).filter(|share| (0.0..=1.0).contains(share)).context("it must be from 0 to 100%")
}

pub fn run(
    Arguments { output, budgets, target, inputs, sets, flags }: Arguments,
) -> Result<String> {
    let (terminal, file) = (Terminal::default(), output.join(format!("{NAME}.toml")));
    fewlabel_report::check_folder(&output)?;
    create_folder(&output)?;
    let go_on = format!("fewlabel reproduce {} --out {}", quoted(&file), quoted(&output));
    let settings =
        Output::claim(&file).with_context(|| format!("to run the file as it is, use `{go_on}`"))?;
    let dataset =
        Vec::from_iter(inputs.paths.iter().map(|path| path.to_string_lossy().into_owned()));
    let data = sets.data(
        Source { dataset: &dataset, options: &flags, transpose: None },
        &output.join("cache"),
        &terminal,
    )?;
    ensure!(
        data.labelled_count() >= LEAST_LABELLED,
        "an evaluation needs {LEAST_LABELLED} labelled items or more"
    );
    let budgets = if budgets.is_empty() { usual_budgets(&data) } else { budgets };
    let text = experiment_text(&dataset, &flags, &budgets, target, &data);
    let experiment = Experiment::parse(NAME, &text)?;
    settings.replace(b"", std::io::Cursor::new(text))?;
    let summary =
        reproduce::with_runner(&experiment, &output, &[], &|| Ok(data.clone()), |runner| {
            runner.run(None).map(|(tables, about)| show::summary(&tables, &about))
        })?;
    terminal.say(&format!("To go on, edit {} and run: {go_on}", file.display()));
    Ok(summary)
}

/// They leave at least half of the labelled items to be scored.
fn usual_budgets(data: &Data) -> Vec<usize> {
    let most = MOST_LABELS.min(data.labelled_count() / 2);
    let mut budgets = Vec::from_iter(
        LABELS_OF_A_CLASS
            .map(|each| each * data.class_count())
            .into_iter()
            .filter(|&budget| budget <= most),
    );
    budgets.extend(budgets.is_empty().then_some(most));
    budgets
}

fn experiment_text(
    dataset: &[String],
    flags: &[String],
    budgets: &[usize],
    target: Option<f64>,
    data: &Data,
) -> String {
    let [dataset, flags] = [dataset, flags].map(|words| toml::Value::from(words.to_vec()));
    let target = target.map(|target| format!("target = {target:?}\n")).unwrap_or_default();
    let clusters = (4 * data.class_count()).max(20).min(data.labelled_count() / 4);
    let baseline = |method: &str, more: &str| {
        format!(
            "\n[[baseline]]\nmethod = \"{method}\"\nfeatures = [\"refined\"]\none_draw_above = 1000\n{more}"
        )
    };
    let baselines = [
        baseline("herding", &format!("chosen_budgets = {budgets:?}\n")),
        baseline("logistic", ""),
        baseline("mlp", ""),
        baseline("graph", ""),
        baseline("kmeans", &format!("settings = {{ clusters = {clusters}, temperature = 4.0 }}\n")),
    ];
    format!(
        "description = \"How many labels this data needs. fit is fewlabel with its defaults, and every baseline has its features.\"\n\
         dataset = {dataset}\noptions = {flags}\nbudgets = {budgets:?}\n{target}rounds = 4\ncross_validate = true\n\n\
         [[spread]]\nname = \"fit\"\ndraws = 5\nchosen_budgets = {budgets:?}\nfigures = true\n{}",
        baselines.concat()
    )
}
