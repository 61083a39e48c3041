//! The user's own rows, with the predictions after them.

use std::path::Path;

use anyhow::Result;
use fewlabel_files::Output;
use fewlabel_items::{Cell, CellType, Form, Rows, TableFormat, export_rows};

use crate::{Corpus, Predicted};

const COLUMNS: [(&str, CellType); 3] = [
    ("predicted_label", CellType::Text),
    ("confidence", CellType::Single),
    ("given", CellType::Truth),
];

/// `rows` ascend. Items that came from no table have their names, and their texts if any.
pub(super) fn write(
    corpus: &Corpus,
    predicted: &[Predicted],
    rows: &[usize],
    format: TableFormat,
    path: &Path,
) -> Result<()> {
    let (output, sheets) = (Output::claim(path)?, corpus.sheets()?);
    let parts = Vec::from_iter(corpus.spans().zip(sheets).map(|((input, span), sheet)| {
        let own =
            rows.iter().filter(|row| span.contains(row)).map(|row| input.own_row(row - span.start));
        Rows { sheet: sheet.as_ref(), rows: own.collect() }
    }));
    let needs_names = sheets.iter().any(Option::is_none);
    let values = if needs_names && corpus.reading.form == Form::Texts {
        corpus.contents.values.get()?.as_ref()
    } else {
        None
    };
    let (name, text) = (needs_names.then_some("item"), values.map(|_| "text"));
    let columns = Vec::from_iter(
        name.into_iter().chain(text).map(|name| (name, CellType::Text)).chain(COLUMNS),
    );
    let added = |&row: &usize| {
        let name = needs_names.then(|| corpus.register.names.of(row).into_owned());
        let own = name
            .into_iter()
            .chain(values.map(|values| values.texts()[row].clone()))
            .map(Cell::Text);
        let Predicted { label, confidence, given, .. } = predicted[row];
        own.chain([label.into(), Cell::Share(confidence), Cell::Truth(given)]).collect()
    };
    let (start, content) = export_rows(
        &parts,
        (&columns, &Vec::from_iter(rows.iter().map(added))),
        format,
        output.spool()?,
    )?;
    output.replace(start, content)
}
