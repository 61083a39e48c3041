//! A small table with two known columns somewhere in it, as delimited text or in a workbook.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use fewlabel_messages::listed;

use crate::TableFormat;
use crate::tables::{Content, Pieces, Row, Workbook, is_workbook};

const MAX_BYTES: u64 = 1 << 30;

/// For each of two columns, the names that it may have. The first that is there counts.
type Wanted<'a> = [&'a [&'a str]; 2];

pub(super) struct Grid {
    pub storage: Storage,
    pub rows: Vec<Row>,
    /// Its place among the rows.
    pub header: usize,
    pub columns: [usize; 2],
}

#[derive(Clone)]
pub(super) struct Storage {
    pub format: TableFormat,
    pub sheet: Option<String>,
    /// A workbook may hold more than can be written back.
    pub can_be_rewritten: bool,
}

pub(super) fn find_column(header: &Row, name: &str) -> Option<usize> {
    (0..header.width())
        .find(|&column| header.cell(column).trim_matches('"').eq_ignore_ascii_case(name))
}

fn find_header(rows: &[Row], names: Wanted) -> Option<(usize, [usize; 2])> {
    rows.iter().enumerate().find_map(|(place, row)| {
        let [first, second] =
            names.map(|names| names.iter().find_map(|name| find_column(row, name)));
        Some((place, [first?, second?]))
    })
}

impl Grid {
    pub fn read(path: &Path, names: Wanted, encoding: Option<&str>) -> Result<Self> {
        ensure!(
            path.metadata()?.len() <= MAX_BYTES,
            "it is larger than the limit of {MAX_BYTES} bytes"
        );
        let content = Content::File(path.to_owned());
        let (storage, rows) = if is_workbook(path) {
            from_workbook(&content, names)
        } else {
            from_text(&content, names, encoding)
        }?;
        let (header, columns) = find_header(&rows, names).with_context(|| {
            format!("it needs a header with the columns `{}` and `{}`", names[0][0], names[1][0])
        })?;
        let top = &rows[header];
        for name in
            columns.map(|column| top.cell(column)).into_iter().filter(|name| !name.is_empty())
        {
            let twins =
                (0..top.width()).filter(|&other| top.cell(other).eq_ignore_ascii_case(name));
            ensure!(twins.count() == 1, "line {}: two columns are called `{name}`", top.line);
        }
        for row in &rows[header + 1..] {
            if let (TableFormat::Delimited(separator), true) =
                (storage.format, row.width() > top.cells.len())
            {
                bail!(
                    "line {} has more cells than the header; put quotes around a label with `{}` in it",
                    row.line,
                    char::from(separator)
                );
            }
            ensure!(
                !row.cell(columns[1]).contains('\n'),
                "line {}: a label has a line break",
                row.line
            );
        }
        Ok(Self { storage, rows, header, columns })
    }
}

fn from_text(
    content: &Content,
    names: Wanted,
    encoding: Option<&str>,
) -> Result<(Storage, Vec<Row>)> {
    let mut file =
        Pieces::open(content, encoding, |rows| usize::from(find_header(rows, names).is_some()))?;
    let mut rows = Vec::new();
    while let Some(piece) = file.next()? {
        rows.extend(piece.rows().collect::<Result<Vec<_>>>()?);
    }
    Ok((
        Storage {
            format: TableFormat::Delimited(file.separator),
            sheet: None,
            can_be_rewritten: true,
        },
        rows,
    ))
}

/// The one sheet that has the columns.
fn from_workbook(content: &Content, names: Wanted) -> Result<(Storage, Vec<Row>)> {
    let mut book = fewlabel_files::without_panic(|| Workbook::open(content))?;
    let mut sheets = fewlabel_files::without_panic(|| book.sheets(None))?;
    sheets.retain(|sheet| find_header(&sheet.1, names).is_some());
    ensure!(
        sheets.len() < 2,
        "several of its sheets have labels: {}",
        listed(sheets.iter().map(|sheet| &sheet.0))
    );
    let (name, rows) = sheets.pop().unwrap_or_default();
    let can_be_rewritten = book.has_only_values_of(&name);
    Ok((Storage { format: TableFormat::Workbook, sheet: Some(name), can_be_rewritten }, rows))
}
