//! The flags that say how to read items, which several commands share.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::ValueEnum;
use clap::parser::ValueSource;
use fewlabel_items::{ColumnOptions, DayOrder, Form, Notation, Role};
use fewlabel_pipeline::{Features, FitOptions, ReadOptions};

/// How a file is stored. These may differ from one input of a project to the next.
#[derive(clap::Args)]
#[command(next_help_heading = "Reading files")]
pub struct Storage {
    /// Which sheet of a workbook
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// Which array of an npz file
    #[arg(long, value_name = "NAME")]
    array: Option<String>,
    /// The mark before the decimals in a CSV file [default: from the data]
    #[arg(long, value_name = "MARK", ignore_case = true)]
    decimal: Option<Mark>,
    /// Whether glyphs are stored with their rows and columns swapped [default: as in the project, or else only in EMNIST's files]
    #[arg(long, value_name = "yes|no", num_args = 0..=1, require_equals = true, default_missing_value = "yes",
          value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true)]
    transpose: Option<bool>,
}

#[derive(clap::Args)]
pub struct Encoding {
    /// Of text files that are not UTF-8, such as windows-1252
    #[arg(long, value_name = "NAME", help_heading = "Reading files")]
    pub encoding: Option<String>,
}

/// Where the vectors of photographs and texts come from.
#[derive(clap::Args)]
pub struct Vectors {
    /// A DINOv2 or BERT-type model, by its name on huggingface.co or its folder [default: from the data, or the project's]
    #[arg(long, value_name = "NAME|DIR")]
    pub encoder: Option<String>,
    /// Vectors that were made elsewhere for these items: joined by the column `item`, or else in order
    #[arg(long, value_name = "FILE", conflicts_with = "encoder")]
    pub embeddings: Option<PathBuf>,
}

/// All that a first reading of some items can be told.
#[derive(clap::Args)]
pub struct Inputs {
    /// Folders of images or texts, or CSV, TSV, Excel, parquet, JSON Lines, text, npy, npz or IDX files; or a named set, such as digits
    #[arg(required = true, value_name = "INPUT")]
    pub paths: Vec<PathBuf>,
    /// photos, text, table, embeddings, or for glyphs strokes or pixels [default: from the data]
    #[arg(long, value_name = "KIND")]
    features: Option<Features>,
    #[command(flatten)]
    vectors: Vectors,
    /// Take each item's label from the subfolder that it lies in
    #[arg(long)]
    labels_from_folders: bool,
    #[command(flatten)]
    columns: Columns,
    #[command(flatten)]
    storage: Storage,
    #[command(flatten)]
    encoding: Encoding,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Columns of a table")]
struct Columns {
    /// The column with the text; may be repeated [default: the longest]
    #[arg(long, value_name = "NAME")]
    text_column: Vec<String>,
    /// The column with the labels so far, which is never a feature [default: label]
    #[arg(long, value_name = "NAME")]
    label_column: Option<String>,
    /// The column that names the items
    #[arg(long, value_name = "NAME")]
    id_column: Option<String>,
    /// A column that is not a feature; may be repeated
    #[arg(long, value_name = "NAME")]
    ignore_column: Vec<String>,
    /// A column that is a feature, though it looks like an id or a label; may be repeated
    #[arg(long, value_name = "NAME")]
    keep_column: Vec<String>,
    /// What a column holds: number, category, text, date, date-dmy or date-mdy; may be repeated
    #[arg(long, value_name = "NAME=KIND", value_parser = column_and_role)]
    column: Vec<(String, Role)>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Mark {
    Point,
    Comma,
}

fn column_and_role(text: &str) -> Result<(String, Role)> {
    let (name, kind) = text.rsplit_once('=').context("write NAME=KIND")?;
    let role = match &*kind.to_lowercase() {
        "number" => Role::Number,
        "category" => Role::Category,
        "text" => Role::Text,
        "date" => Role::Date(None),
        "date-dmy" => Role::Date(Some(DayOrder::DayFirst)),
        "date-mdy" => Role::Date(Some(DayOrder::MonthFirst)),
        _ => anyhow::bail!("the kinds are number, category, text, date, date-dmy and date-mdy"),
    };
    Ok((name.to_owned(), role))
}

impl Storage {
    pub fn options(&self, Encoding { encoding }: &Encoding) -> ReadOptions {
        let notation = |mark| match mark {
            Mark::Point => Notation::Point,
            Mark::Comma => Notation::Comma,
        };
        ReadOptions {
            sheet: self.sheet.clone(),
            array: self.array.clone(),
            encoding: encoding.clone(),
            notation: self.decimal.map(notation),
            transpose: self.transpose,
            ..ReadOptions::default()
        }
    }
}

impl Vectors {
    pub fn options(&self) -> FitOptions {
        FitOptions {
            encoder: self.encoder.clone(),
            embeddings: self.embeddings.clone(),
            ..FitOptions::default()
        }
    }
}

impl Inputs {
    fn command() -> clap::Command {
        <Self as clap::Args>::augment_args(clap::Command::new("fit")).no_binary_name(true)
    }

    /// From `flags` as the command line has them.
    pub fn parse(paths: &[PathBuf], flags: &[String]) -> Result<Self> {
        let words = flags
            .iter()
            .map(std::ffi::OsStr::new)
            .chain(["--".as_ref()])
            .chain(paths.iter().map(|path| path.as_os_str()));
        let inputs = Self::command()
            .try_get_matches_from(words)
            .and_then(|matches| <Self as clap::FromArgMatches>::from_arg_matches(&matches));
        Ok(inputs?)
    }

    /// Those in `matches` that say how to read the inputs, as [`parse`](Self::parse) takes them.
    pub fn flags(matches: &clap::ArgMatches) -> Vec<String> {
        let mut flags = Vec::new();
        for flag in Self::command().get_arguments() {
            let id = flag.get_id().as_str();
            let Some(long) = flag
                .get_long()
                .filter(|_| matches.value_source(id) == Some(ValueSource::CommandLine))
            else {
                continue;
            };
            let spelt = |value: &std::ffi::OsStr| {
                if flag.get_action().takes_values() {
                    format!("--{long}={}", value.display())
                } else {
                    format!("--{long}")
                }
            };
            flags.extend(matches.get_raw(id).into_iter().flatten().map(spelt));
        }
        flags
    }

    pub fn fit_options(&self) -> FitOptions {
        FitOptions { features: self.features, ..self.vectors.options() }
    }

    pub fn read_options(&self) -> ReadOptions {
        let Columns { text_column, label_column, id_column, ignore_column, keep_column, column } =
            &self.columns;
        let texts = text_column.iter().map(|name| (name.clone(), Role::Text));
        let is_text_alone = !text_column.is_empty() && column.is_empty() && keep_column.is_empty();
        ReadOptions {
            form: is_text_alone.then_some(Form::Texts),
            columns: ColumnOptions {
                id: id_column.clone(),
                label: label_column.clone(),
                ignored: ignore_column.clone(),
                kept: keep_column.clone(),
                roles: texts.chain(column.iter().cloned()).collect(),
            },
            labels_from_folders: self.labels_from_folders,
            ..self.storage.options(&self.encoding)
        }
    }

    /// For messages.
    pub fn title(&self) -> String {
        Vec::from_iter(self.paths.iter().map(|path| path.to_string_lossy())).join(", ")
    }
}
