//! `fewlabel suggest`: writes the items to label next, and a contact sheet of them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use fewlabel_files::{ending, has_content, is_same_file, write_atomically};
use fewlabel_items::Form;
use fewlabel_pipeline::{Book, Corpus, LabelsFile, Preview, Project, counted};

use crate::hints::quoted;
use crate::labelled::Labelled;

/// A larger sheet would not be read.
const SHEET_ITEMS: usize = 600;

#[derive(clap::Args)]
pub struct Arguments {
    /// How many items to ask for
    #[arg(short = 'n', long, default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    count: u32,
    /// The CSV or Excel file to fill in [default: the labels file, which the new items are added to]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Ask for random items, from which `predict` estimates the accuracy. They go into labels.audit.csv
    #[arg(long)]
    audit: bool,
    #[command(flatten)]
    labelled: Labelled,
}

pub fn run(Arguments { count, output, audit, labelled }: Arguments) -> Result<String> {
    let (project, labels_path) = (Project::open(&labelled.project)?, labelled.path());
    let (corpus, audit_path) = (project.corpus(), Book::Audit.beside(&labels_path));
    let output =
        output.unwrap_or_else(|| if audit { audit_path.clone() } else { labels_path.clone() });
    ensure!(
        ["csv", "tsv", "xlsx"].contains(&&*ending(&output)) || output.exists(),
        "{} must end in .csv, .tsv or .xlsx",
        output.display()
    );
    let is_output = |path: &Path| *path == output || is_same_file(path, &output);
    let (extends_labels, extends_audit) = (is_output(&labels_path), is_output(&audit_path));
    ensure!(
        !(extends_labels && audit),
        "an audit needs a file of its own, since the fit must not see its labels"
    );
    ensure!(
        audit || !extends_audit,
        "{} is for an audit, whose items must be random",
        output.display()
    );

    // The labelling page may be adding answers to the same file.
    let _turn = fewlabel_files::lock(if extends_audit { &labels_path } else { &output }, || {})?;
    let known = labelled.labels(&project, extends_labels)?;
    let audited = labelled.read_or_begin(&project, &audit_path)?;
    let listed = Vec::from_iter(known.entries().chain(audited.entries()).map(|entry| entry.row));
    let labelling = labelled.labelling(&project, &known)?;
    let mut file = match (extends_labels, extends_audit) {
        (true, _) => known,
        (_, true) => audited,
        _ => in_place_of_unused(&output, &labelled, &project)?,
    };
    let rows = if audit {
        labelling.suggest_audit(&listed, count as usize)
    } else {
        labelling.suggest(&listed, count as usize)?
    };
    if rows.is_empty() && labelling.labels().len() == corpus.count() {
        let leave_out = match &corpus.reading.label_column {
            Some(name) => format!("with --ignore-column {}", quoted(name.as_ref())),
            None => "without their labels".into(),
        };
        bail!(
            "every item has a label, and `predict` lists the likely mistakes. `fewlabel evaluate` on the input tells how few labels would do. To label the items anew, fit them into another project {leave_out}"
        );
    }
    ensure!(!rows.is_empty(), "no item is left to ask for");
    for (&row, preview) in rows.iter().zip(corpus.previews(&rows)?) {
        file.ask(row, &preview.into_columns(), &corpus.register);
    }
    write_atomically(
        &output,
        &file.to_bytes().with_context(|| format!("{} is left as it is", output.display()))?,
    )?;

    let open = file.entries().filter(|entry| entry.label.is_empty()).map(|entry| entry.row);
    let open = Vec::from_iter(open.take(SHEET_ITEMS));
    let mut text =
        format!("{} has {} to label.\n", output.display(), counted(rows.len(), "more item"));
    if let Some((ending, bytes)) = contact_sheet(corpus, &open)? {
        let sheet = output.with_extension(ending);
        write_atomically(&sheet, &bytes)?;
        text += &format!(
            "{} shows {} without a label, in the same order.\n",
            sheet.display(),
            counted(open.len(), "item")
        );
    }
    Ok(text)
}

/// An empty file for `path`, unless somebody has typed into the one that is there.
fn in_place_of_unused(path: &Path, labelled: &Labelled, project: &Project) -> Result<LabelsFile> {
    if has_content(path) {
        let old = labelled
            .read(project, path)
            .with_context(|| format!("{} exists, and is left as it is", path.display()))?;
        let rows = Vec::from_iter(old.entries().map(|entry| entry.row));
        let shown = project.corpus().previews(&rows)?.into_iter().map(Preview::into_columns);
        ensure!(
            old.is_unused(&rows.into_iter().zip(shown).collect()),
            "{} has been filled in, and is left as it is. To add items to it, pass --labels {}",
            path.display(),
            quoted(path)
        );
    }
    Ok(LabelsFile::for_path(path))
}

/// With the ending of its file. Rows of a table have none.
fn contact_sheet(corpus: &Corpus, rows: &[usize]) -> Result<Option<(&'static str, Vec<u8>)>> {
    let name = |row: usize| corpus.register.names.of(row).into_owned();
    if corpus.reading.form == Form::Texts {
        let texts = rows
            .iter()
            .zip(corpus.previews(rows)?)
            .map(|(&row, preview)| (name(row), preview.text.unwrap_or_default().1));
        return Ok(Some((
            "sheet.html",
            fewlabel_report::text_sheet(&Vec::from_iter(texts)).into(),
        )));
    }
    let mut images = Vec::new();
    for &row in rows {
        if let Some(picture) = corpus.picture(row)? {
            images.push((name(row), image::load_from_memory(&picture.as_file()?.1)?));
        }
    }
    (!images.is_empty())
        .then(|| Ok(("sheet.png", fewlabel_report::image_sheet(&images)?)))
        .transpose()
}
