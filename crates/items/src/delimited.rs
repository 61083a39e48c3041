//! Delimited text as spreadsheets, pandas and people save it.

use std::borrow::Cow;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use csv::StringRecord;

/// A comma comes last: with decimal commas it seems to separate where it does not.
const SEPARATORS: [u8; 4] = [b'\t', b';', b'|', b','];
const MAX_BYTES: u64 = 16 << 30;
pub(crate) const SNIFFED_ROWS: usize = 200;

#[derive(Clone, Debug)]
pub(crate) struct Delimited {
    text: String,
    pub(crate) separator: u8,
}

pub(crate) struct Row {
    /// From 1.
    pub line: usize,
    pub cells: StringRecord,
}

impl Delimited {
    /// UTF-8, or UTF-16 with its mark. The separator is the one whose first rows get the highest
    /// `fitness`.
    pub(crate) fn open(path: &Path, fitness: impl Fn(&[Row]) -> usize) -> Result<Self> {
        ensure!(
            path.metadata()?.len() <= MAX_BYTES,
            "it is larger than the limit of {MAX_BYTES} bytes"
        );
        let bytes = std::fs::read(path)?;
        ensure!(
            !bytes.starts_with(b"PK\x03\x04"),
            "it is a spreadsheet's own file: save it as CSV"
        );
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        if is_malformed {
            let line = 1 + text.split('\u{fffd}').next().unwrap_or_default().matches('\n').count();
            bail!("line {line} is not UTF-8 text: save the file as \"CSV UTF-8\"");
        }
        // The reader would not count a lone carriage return as a line.
        let mut file =
            Self { text: text.replace("\r\n", "\n").replace('\r', "\n"), separator: b',' };
        let score = |&separator: &u8| {
            fitness(&Vec::from_iter(
                file.rows_by(separator).map_while(Result::ok).take(SNIFFED_ROWS),
            ))
        };
        let scores = SEPARATORS.iter().rev().map(|separator| (score(separator), *separator));
        file.separator = scores
            .filter(|found| found.0 > 0)
            .max_by_key(|found| found.0)
            .map_or(b',', |found| found.1);
        // As numpy's savetxt writes them.
        let is_spaced = |line: &str| {
            line.contains(' ') && line.split(' ').all(|cell| cell.parse::<f32>().is_ok())
        };
        if file.text.lines().next_back().is_some_and(is_spaced) && file.separator == b',' {
            file.separator = b' ';
        }
        file.check_quotes()?;
        Ok(file)
    }

    /// The reader would let a stray quote swallow the rows below it.
    fn check_quotes(&self) -> Result<()> {
        let (text, mut from) = (self.text.as_bytes(), 0);
        let is_edge =
            |byte: Option<&u8>| byte.is_none_or(|&byte| byte == self.separator || byte == b'\n');
        let next_quote = |from: usize| self.text[from..].find('"').map(|offset| from + offset);
        while let Some(start) = next_quote(from) {
            from = start + 1;
            if !is_edge(text[..start].last()) {
                continue;
            }
            let mut end = next_quote(from);
            while let Some(doubled) = end.filter(|&end| text.get(end + 1) == Some(&b'"')) {
                end = next_quote(doubled + 2);
            }
            let is_closed = end.is_some_and(|end| {
                is_edge(text.get(end + 1)) || !text[start..end].contains(&b'\n')
            });
            ensure!(
                is_closed,
                "line {}: a quote is not closed",
                1 + self.text[..start].matches('\n').count()
            );
            from = end.map_or(text.len(), |end| end + 1);
        }
        Ok(())
    }

    /// The rows that are not empty.
    pub(crate) fn rows(&self) -> impl Iterator<Item = Result<Row>> {
        self.rows_by(self.separator)
    }

    fn rows_by(&self, separator: u8) -> impl Iterator<Item = Result<Row>> {
        let reader = csv::ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(self.text.as_bytes());
        let number = |cells: StringRecord| {
            // A record's position lies before the blank lines that the reader passed over.
            let (line, byte) =
                cells.position().map_or((1, 0), |at| (at.line() as usize, at.byte() as usize));
            Row {
                line: line
                    + self.text.as_bytes()[byte..]
                        .iter()
                        .take_while(|&&byte| byte == b'\n')
                        .count(),
                cells,
            }
        };
        let rows = reader.into_records().map(move |cells| Ok(number(cells?)));
        rows.filter(|row| !row.as_ref().is_ok_and(|row| row.width() == 0))
    }
}

impl Row {
    /// Trimmed, and empty past the row's end.
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).unwrap_or_default().trim()
    }

    /// [`cell`](Self::cell), without the guard of [`as_cell`].
    pub fn text(&self, column: usize) -> &str {
        let cell = self.cell(column);
        cell.strip_prefix('\'').filter(|text| needs_guard(text)).unwrap_or(cell)
    }

    /// Up to the last cell that is not empty.
    pub fn width(&self) -> usize {
        (0..self.cells.len())
            .rfind(|&column| !self.cell(column).is_empty())
            .map_or(0, |last| last + 1)
    }
}

fn needs_guard(text: &str) -> bool {
    text.trim_start_matches('\'').trim_start().starts_with(['=', '+', '-', '@'])
        && !text.parse::<f64>().is_ok_and(f64::is_finite)
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula.
pub fn as_cell(text: &str) -> Cow<'_, str> {
    if needs_guard(text) { format!("'{text}").into() } else { text.into() }
}

/// Without a byte order mark, Excel misreads all letters beyond ASCII.
pub fn marked_for_excel(text: Vec<u8>) -> Vec<u8> {
    if text.is_ascii() { text } else { ["\u{feff}".as_bytes(), &text].concat() }
}
