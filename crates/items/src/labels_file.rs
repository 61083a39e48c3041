//! The labels file, with the columns `item` and `label`. An edit keeps all else that it holds.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use unicode_normalization::UnicodeNormalization;

use crate::Names;
use crate::delimited::{Pieces, Row};
use crate::spreadsheet::{as_cell, mark_for_excel};

const MAX_BYTES: u64 = 1 << 30;

/// One line of the file.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub row: usize,
    /// Empty while the item waits for its label.
    pub label: String,
    pub line: usize,
}

pub struct LabelsFile {
    separator: u8,
    /// All rows, as they were read.
    rows: Vec<Vec<String>>,
    header: usize,
    /// The places of `item` and `label`.
    columns: [usize; 2],
    /// For each row below the header.
    entries: Vec<Option<Entry>>,
}

/// The place of the header among `rows`, and the columns in it. Each column may have any of its
/// names; the first that is there counts.
fn find_header(rows: &[Row], names: [&[&str]; 2]) -> Option<(usize, [usize; 2])> {
    rows.iter().enumerate().find_map(|(place, row)| {
        let [first, second] = names.map(|names| {
            names.iter().find_map(|name| {
                (0..row.width())
                    .find(|&column| row.cell(column).trim_matches('"').eq_ignore_ascii_case(name))
            })
        });
        Some((place, [first?, second?]))
    })
}

/// The rows of `path`, with the place of its header and of two named columns.
pub(crate) fn open(path: &Path, names: [&[&str]; 2]) -> Result<(u8, Vec<Row>, usize, [usize; 2])> {
    ensure!(
        path.metadata()?.len() <= MAX_BYTES,
        "it is larger than the limit of {MAX_BYTES} bytes"
    );
    let mut file = Pieces::open(path, |rows| usize::from(find_header(rows, names).is_some()))?;
    let mut rows = Vec::new();
    while let Some(piece) = file.next()? {
        rows.extend(piece.rows().collect::<Result<Vec<_>>>()?);
    }
    let (header, columns) = find_header(&rows, names).with_context(|| {
        format!("it needs a header with the columns `{}` and `{}`", names[0][0], names[1][0])
    })?;
    let top = &rows[header];
    for column in columns.into_iter().filter(|&column| !top.cell(column).is_empty()) {
        let twins = (0..top.width())
            .filter(|&other| top.cell(other).eq_ignore_ascii_case(top.cell(column)));
        ensure!(
            twins.count() == 1,
            "line {}: two columns are called `{}`",
            top.line,
            top.cell(column)
        );
    }
    for row in &rows[header + 1..] {
        ensure!(
            row.width() <= top.cells.len(),
            "line {} has more cells than the header; put quotes around a label with `{}` in it",
            row.line,
            char::from(file.separator)
        );
        ensure!(
            !row.cell(columns[1]).contains('\n'),
            "line {}: a label has a line break",
            row.line
        );
    }
    Ok((file.separator, rows, header, columns))
}

impl Default for LabelsFile {
    fn default() -> Self {
        Self {
            separator: b',',
            rows: vec![vec!["item".into(), "label".into()]],
            header: 0,
            columns: [0, 1],
            entries: Vec::new(),
        }
    }
}

impl LabelsFile {
    /// The column of items may also have the name of the project's `id_column`, or, where items are not
    /// numbers, none, as the index of a pandas Series has.
    pub fn read(path: &Path, names: &Names, id_column: Option<&str>) -> Result<Self> {
        Self::parse(path, names, id_column)
            .with_context(|| format!("cannot use the labels in {}", path.display()))
    }

    fn parse(path: &Path, names: &Names, id_column: Option<&str>) -> Result<Self> {
        // A nameless column of numbers could be any index.
        let nameless = if names.of(0).parse::<f64>().is_ok() { "item" } else { "" };
        let (separator, rows, header, columns) =
            open(path, [&["item", id_column.unwrap_or("item"), nameless], &["label"]])?;
        let body = &rows[header + 1..];
        let items: Vec<&str> = body.iter().map(|row| row.text(columns[0])).collect();
        let labels: Vec<String> = body.iter().map(|row| composed(row.text(columns[1]))).collect();
        let labels = without_added_decimals(labels.iter().map(String::as_str).collect());
        let (mut entries, mut given) = (Vec::new(), HashMap::new());
        for (((row, item), found), label) in
            body.iter().zip(&items).zip(names.find(&items)).zip(labels)
        {
            let line = row.line;
            let Some(found) = found else {
                ensure!(
                    item.is_empty() && label.is_empty(),
                    "line {line}: the project has no item `{item}`; its items have names such as `{}`",
                    names.of(names.count() - 1)
                );
                entries.push(None);
                continue;
            };
            if !label.is_empty() {
                let (earlier, earlier_line) = *given.entry(found).or_insert((label, line));
                ensure!(
                    earlier == label,
                    "line {line}: the item `{item}` is `{label}` here, and `{earlier}` on line {earlier_line}"
                );
            }
            entries.push(Some(Entry { row: found, label: label.to_owned(), line }));
        }
        let rows = rows.iter().map(|row| row.cells.iter().map(String::from).collect()).collect();
        Ok(Self { separator, rows, header, columns, entries })
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().flatten()
    }

    /// Whether nothing but items' names stands below the header.
    pub fn is_unused(&self) -> bool {
        let is_empty =
            |(column, cell): (usize, &String)| column == self.columns[0] || cell.trim().is_empty();
        self.rows[self.header + 1..].iter().all(|row| row.iter().enumerate().all(is_empty))
    }

    /// (row, label) for each item that has a label, once.
    pub fn labels(&self) -> Vec<(usize, String)> {
        let mut seen = HashSet::new();
        let given =
            self.entries().filter(|entry| !entry.label.is_empty() && seen.insert(entry.row));
        given.map(|entry| (entry.row, entry.label.clone())).collect()
    }

    /// Notes on labels that may be one class spelt in two ways. They may also be two, as Gamma and
    /// gamma are, so they are not merged.
    pub fn doubts(&self) -> Vec<String> {
        let (mut spellings, mut firsts, mut notes) = (HashSet::new(), HashMap::new(), Vec::new());
        for entry in self.entries().filter(|entry| spellings.insert(&entry.label)) {
            let key: String = entry
                .label
                .nfkc()
                .filter(|letter| !" ._".contains(*letter))
                .flat_map(char::to_lowercase)
                .collect();
            let is_word = key.chars().filter(|letter| letter.is_alphabetic()).count() > 1;
            let first: &Entry = firsts.entry(key).or_insert(entry);
            if is_word && first != entry {
                notes.push(format!("`{}` on line {} and `{}` on line {} count as two classes; if they are one, spell them alike", first.label, first.line, entry.label, entry.line));
            }
        }
        notes
    }

    /// Changes the lines of the item at `row`, or adds one.
    pub fn set(&mut self, row: usize, label: &str, names: &Names) {
        if self.entries().all(|entry| entry.row != row) {
            let mut cells = vec![String::new(); self.rows[self.header].len()];
            cells[self.columns[0]] = as_cell(&names.of(row)).into();
            self.rows.push(cells);
            self.entries.push(Some(Entry { row, label: String::new(), line: self.rows.len() }));
        }
        for (entry, cells) in self.entries.iter_mut().zip(&mut self.rows[self.header + 1..]) {
            if let Some(entry) = entry.as_mut().filter(|entry| entry.row == row) {
                entry.label = label.to_owned();
                cells.resize(cells.len().max(self.columns[1] + 1), String::new());
                cells[self.columns[1]] = as_cell(label).into();
            }
        }
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut writer = csv::WriterBuilder::new()
            .delimiter(self.separator)
            .flexible(true)
            .from_writer(Vec::new());
        self.rows.iter().try_for_each(|row| writer.write_record(row))?;
        let text = writer.into_inner()?;
        Ok([mark_for_excel(text.is_ascii()), &text].concat())
    }
}

/// A label as it is read: keyboards and file systems differ in how they spell accents.
pub fn composed(label: &str) -> String {
    label.nfc().collect()
}

/// pandas writes whole numbers as `3.0` once a column has an empty cell. Where all labels are whole
/// numbers, `3.0` is therefore `3`.
pub(crate) fn without_added_decimals(labels: Vec<&str>) -> Vec<&str> {
    let whole: Vec<&str> =
        labels.iter().map(|label| label.strip_suffix(".0").unwrap_or(label)).collect();
    if whole.iter().all(|label| label.is_empty() || label.parse::<i64>().is_ok()) {
        whole
    } else {
        labels
    }
}
