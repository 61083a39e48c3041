//! Items from a table, in any of its formats.

mod cell;
mod choosing;
mod dates;
mod delimited;
mod frames;
mod header;
mod json_lines;
mod notation;
mod original;
mod parquet;
mod plan;
mod profile;
mod text_rows;
mod workbook;

use std::collections::HashSet;

use anyhow::{Result, bail, ensure};
use fewlabel_messages::{Progress, Setting, require};
use ndarray::Array2;

pub use cell::Cell;
pub use dates::DayOrder;
pub(crate) use dates::iso_cell;
pub(crate) use delimited::{Pieces, Row};
pub use notation::Notation;
pub(crate) use notation::NumberReader;
pub(crate) use original::Content;
pub use original::{Original, Sheet};
use plan::{Column, Parsed, Plan};
pub use plan::{Feature, Role};
pub(crate) use text_rows::has_columns;
pub(crate) use workbook::{Workbook, is_workbook};

use crate::labels::tidy_labels;
use crate::source::{Extent, Source};
use crate::{Form, Format, Items, Names, ReadOptions, Reading, Shades, Table, Values};

/// Of a piece that one thread parses.
const PIECE_ROWS: usize = 1024;

/// In a label column, each of these may be a class or may mean "unknown".
const DOUBTFUL_LABELS: [&str; 8] = ["-1", "?", "na", "n/a", "nan", "null", "#n/a", "-"];

/// One format of table.
trait TableFile: Send + Sync {
    fn columns(&self) -> &[Column];
    /// Some of a column's cells as text, in order, from all over what has been read.
    fn sample(&self, place: usize) -> Vec<String>;
    /// For delimited text: the separator, and how numbers are written.
    fn notation(&self) -> Option<(u8, Notation)>;
    /// The next rows, which are none at the end.
    fn parse(&mut self, plan: &Plan, extent: Extent) -> Result<Parsed>;
    /// Where the row is that [`Parsed::places`] gives as `place`.
    fn describe(&self, place: usize) -> String;
}

pub(crate) struct TableSource {
    file: Box<dyn TableFile>,
    plan: Plan,
    options: ReadOptions,
    extent: Extent,
    shades: Option<Shades>,
    has_begun: bool,
}

impl TableSource {
    pub fn open(
        format: Format,
        contents: Vec<(String, Content)>,
        options: &ReadOptions,
        extent: Extent,
    ) -> Result<Self> {
        let file: Box<dyn TableFile> = match format {
            Format::Parquet => Box::new(parquet::ParquetTable::open(contents, options, extent)?),
            _ => Box::new(text_rows::RowTable::open(format, &contents[0].1, options, extent)?),
        };
        let plan = choosing::choose(&*file, options)?;
        let shades = options.settled().and_then(|like| like.shades);
        Ok(Self { file, plan, options: options.clone(), extent, shades, has_begun: false })
    }

    /// The names of new items are only passed on, so they may repeat.
    fn names(&mut self, parsed: &mut Parsed) -> Result<Names> {
        let (ids, rows) = (std::mem::take(&mut parsed.ids), Names::Rows(parsed.places.len()));
        let Some(name) = self.plan.id.map(|place| &self.file.columns()[place].name) else {
            return Ok(rows);
        };
        let (mut seen, may_repeat) = (HashSet::new(), self.extent == Extent::Batch);
        seen.reserve(if may_repeat { 0 } else { ids.len() });
        let Some(row) = ids.iter().position(|id| id.is_empty() || !(may_repeat || seen.insert(id)))
        else {
            if !self.has_begun && self.options.like.is_none() {
                self.plan.notes.push(format!("items are named by the column `{name}`").into());
            }
            return Ok(Names::Texts(ids));
        };
        let fault = format!(
            "{}: the id `{}` in `{name}` is empty or came before",
            self.file.describe(parsed.places[row]),
            ids[row]
        );
        ensure!(
            self.options.like.is_none() && self.options.columns.id.is_none() && !may_repeat,
            fault
        );
        // Falling back to row numbers would give labels by numeric id to other items.
        require!(ids[0].parse::<f64>().is_err(), Setting::IgnoreColumn => "{fault}");
        self.plan.notes.push(format!("items are named by their rows, because of {fault}").into());
        self.plan.id = None;
        Ok(rows)
    }

    fn labels(&mut self, parsed: &Parsed) -> Result<Vec<(usize, String)>> {
        let Some(name) = self.plan.label.map(|place| &self.file.columns()[place].name) else {
            return Ok(Vec::new());
        };
        let labels = tidy_labels(parsed.labels.iter().map(String::as_str));
        let is_doubtful =
            |label: &&String| DOUBTFUL_LABELS.iter().any(|word| label.eq_ignore_ascii_case(word));
        let is_told = self.options.columns.label.is_some();
        if let Some(label) = labels.iter().find(is_doubtful).filter(|_| !is_told) {
            self.plan.notes.push(Setting::LabelColumn.note(format!(
                "left out the column `{name}`, whose `{label}` may be a class or may mean unknown; empty those cells, or name the column"
            )));
            self.plan.label = None;
            return Ok(Vec::new());
        }
        if let Some(row) = labels.iter().position(|label| label.contains(['\n', '\r'])) {
            bail!(
                "{}: the label in `{name}` has a line break",
                self.file.describe(parsed.places[row])
            );
        }
        Ok(labels.into_iter().enumerate().filter(|label| !label.1.is_empty()).collect())
    }
}

impl Source for TableSource {
    fn next_batch(&mut self, _: &dyn Progress) -> Result<Option<Items>> {
        let mut parsed = self.file.parse(&self.plan, self.extent)?;
        let count = parsed.places.len();
        ensure!(count > 0 || self.has_begun, "it has no items");
        if count == 0 {
            return Ok(None);
        }
        let (names, labels) = (self.names(&mut parsed)?, self.labels(&parsed)?);
        let table = Table {
            numbers: Array2::from_shape_vec((count, parsed.numbers.len() / count), parsed.numbers)?,
            categories: Array2::from_shape_vec(
                (count, parsed.categories.len() / count),
                parsed.categories,
            )?,
            texts: parsed.texts,
        };
        let columns = Vec::from_iter(self.plan.features.iter().map(|feature| feature.1.clone()));
        let fingerprints = table.fingerprints(&columns);
        let mut notes = [std::mem::take(&mut self.plan.notes), parsed.notes].concat();
        let values = match self.plan.form {
            Form::Table => Values::Table(table),
            Form::Texts => Values::Texts(table.texts),
            Form::Glyphs => {
                let find_shades = !self.has_begun && self.options.settled().is_none();
                let (glyphs, note) =
                    crate::arrays::glyphs_from_rows(table.numbers, &mut self.shades, find_shades)?;
                notes.extend(note);
                glyphs
            }
            _ => Values::Vectors(table.numbers),
        };
        self.has_begun = true;
        let name = |place: usize| self.file.columns()[place].name.clone();
        let reading = Reading {
            form: self.plan.form,
            columns,
            id_column: self.plan.id.map(name),
            label_column: self.plan.label.map(name),
            notation: self.file.notation(),
            shades: self.shades,
            ..Reading::default()
        };
        Ok(Some(Items { names, labels, reading, notes, ..Items::new(values, fingerprints) }))
    }
}
