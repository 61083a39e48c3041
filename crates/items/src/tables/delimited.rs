//! Delimited text as spreadsheets, pandas and people save it.

use std::io::{BufRead, BufReader, Read};

use anyhow::{Result, ensure};
use csv::StringRecord;

use super::{Cell, Content};
use crate::text::{as_utf8, decoded};
use crate::writing::needs_guard;

/// A comma comes last: with decimal commas it seems to separate where it does not.
const SEPARATORS: [u8; 4] = *b"\t;|,";
pub(crate) const SNIFFED_ROWS: usize = 200;
/// A piece has at least this many bytes and lines, unless it is the last or its lines are many.
const PIECE: (usize, usize) = (1 << 18, SNIFFED_ROWS + 1);
const MOST_LINES: usize = 4096;
const MAX_PIECE_BYTES: usize = 1 << 28;

/// A file as pieces that can be parsed side by side.
pub(crate) struct Pieces {
    reader: BufReader<Box<dyn Read + Send + Sync>>,
    /// It was read to find the separator.
    first: Option<Delimited>,
    pub separator: u8,
    next_line: usize,
}

/// Whole rows.
#[derive(Clone, Debug)]
pub(crate) struct Delimited {
    text: String,
    separator: u8,
    first_line: usize,
    pub is_last: bool,
}

#[derive(Clone)]
pub(crate) struct Row {
    /// From 1.
    pub line: usize,
    pub cells: StringRecord,
    /// The same cells, from a format that has types.
    pub typed: Vec<Cell>,
}

impl Pieces {
    /// The separator is the one whose first rows get the highest `fitness`.
    pub fn open(
        content: &Content,
        encoding: Option<&str>,
        fitness: impl Fn(&[Row]) -> usize,
    ) -> Result<Self> {
        let decoder: Box<dyn Read + Send + Sync> = Box::new(decoded(content.open()?, encoding)?);
        let mut pieces = Self {
            reader: BufReader::with_capacity(1 << 16, decoder),
            first: None,
            separator: b',',
            next_line: 1,
        };
        ensure!(
            !pieces.reader.fill_buf()?.starts_with(b"PK\x03"),
            "it is a workbook, and its name must end in .xlsx"
        );
        let mut first = pieces.read_lines(PIECE.0, MOST_LINES)?;
        first.separator = first.best_separator(fitness);
        pieces.separator = first.separator;
        pieces.first = Some(pieces.close_quotes(first)?);
        Ok(pieces)
    }

    /// The rows of the first piece, before it has been taken.
    pub fn first_rows(&self) -> impl Iterator<Item = Result<Row>> {
        self.first.iter().flat_map(Delimited::rows)
    }

    pub fn next(&mut self) -> Result<Option<Delimited>> {
        if self.first.is_some() || self.reader.fill_buf()?.is_empty() {
            return Ok(self.first.take());
        }
        let piece = self.read_lines(PIECE.0, MOST_LINES)?;
        self.close_quotes(piece).map(Some)
    }

    fn read_lines(&mut self, least_bytes: usize, most_lines: usize) -> Result<Delimited> {
        let (mut bytes, mut lines, first_line) =
            (Vec::with_capacity(least_bytes + least_bytes / 16), 0, self.next_line);
        // Empty rows stay with the row above them, so that the last piece has the last row.
        while let Some(next) = self.reader.fill_buf()?.first()
            && (bytes.len() < least_bytes && lines < most_lines
                || lines < PIECE.1
                || b"\r\n".contains(next)
                || *next == self.separator && bytes.len() < 64 * least_bytes)
        {
            (&mut self.reader).take(MAX_PIECE_BYTES as u64).read_until(b'\n', &mut bytes)?;
            ensure!(bytes.len() < MAX_PIECE_BYTES, "line {} is too long", first_line + lines);
            lines += 1;
        }
        let mut text = as_utf8(bytes, first_line)?;
        // The reader would not count a lone carriage return as a line.
        if text.contains('\r') {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
            lines = text.matches('\n').count();
        }
        self.next_line += lines;
        Ok(Delimited {
            text,
            separator: self.separator,
            first_line,
            is_last: self.reader.fill_buf()?.is_empty(),
        })
    }

    /// Reads on while a quoted cell is open. The parser would let a stray quote swallow the rows
    /// below it.
    fn close_quotes(&mut self, mut piece: Delimited) -> Result<Delimited> {
        while let Some((start, may_close)) = piece.open_quote() {
            ensure!(
                may_close && !piece.is_last && 2 * piece.text.len() < MAX_PIECE_BYTES,
                "line {}: a quote is not closed",
                piece.first_line + piece.text[..start].matches('\n').count()
            );
            let more = self.read_lines(piece.text.len() - start, usize::MAX)?;
            piece.text += &more.text;
            piece.is_last = more.is_last;
        }
        Ok(piece)
    }
}

impl Delimited {
    fn best_separator(&self, fitness: impl Fn(&[Row]) -> usize) -> u8 {
        let score = |separator| {
            fitness(&Vec::from_iter(
                self.rows_by(separator).map_while(Result::ok).take(SNIFFED_ROWS),
            ))
        };
        let scores = SEPARATORS.iter().rev().map(|&separator| (score(separator), separator));
        let best = scores
            .filter(|found| found.0 > 0)
            .max_by_key(|found| found.0)
            .map_or(b',', |found| found.1);
        // As numpy's savetxt writes them.
        let is_spaced = |line: &str| {
            line.contains(' ') && line.split(' ').all(|cell| cell.parse::<f32>().is_ok())
        };
        if best == b',' && self.text.lines().next_back().is_some_and(is_spaced) {
            b' '
        } else {
            best
        }
    }

    /// The place of a quote that is not closed, and whether more text could close it.
    fn open_quote(&self) -> Option<(usize, bool)> {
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
            match end {
                Some(end) if is_edge(text.get(end + 1)) || !text[start..end].contains(&b'\n') => {
                    from = end + 1
                }
                _ => return Some((start, end.is_none())),
            }
        }
        None
    }

    /// The rows that are not empty. `""` alone is how a table of one column writes an empty cell.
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
            let rest = &self.text.as_bytes()[byte..];
            let blank_lines = rest.iter().take_while(|&&byte| byte == b'\n').count();
            let is_quoted = cells.len() == 1 && rest.get(blank_lines) == Some(&b'"');
            let row =
                Row { line: self.first_line - 1 + line + blank_lines, cells, typed: Vec::new() };
            (is_quoted || row.width() > 0).then_some(row)
        };
        reader
            .into_records()
            .filter_map(move |cells| cells.map(number).map_err(Into::into).transpose())
    }
}

impl Row {
    pub fn of_cells(line: usize, typed: Vec<Cell>) -> Self {
        Self { line, cells: typed.iter().map(Cell::to_string).collect(), typed }
    }

    /// Exactly `count` of them, as the file has them.
    pub fn into_cells(mut self, count: usize) -> Vec<Cell> {
        if self.typed.is_empty() {
            let as_typed =
                |text: &str| if text.is_empty() { Cell::Empty } else { Cell::Typed(text.into()) };
            self.typed = self.cells.iter().map(as_typed).collect();
        }
        self.typed.resize(count, Cell::Empty);
        self.typed
    }

    /// Trimmed, and empty past the row's end.
    #[inline]
    pub fn cell(&self, column: usize) -> &str {
        let cell = self.cells.get(column).unwrap_or_default();
        // Trimming by Unicode's rules would take a tenth of the time of a large table.
        let is_plain = |end: Option<&u8>| end.is_some_and(u8::is_ascii_graphic);
        if is_plain(cell.as_bytes().first()) && is_plain(cell.as_bytes().last()) {
            cell
        } else {
            cell.trim()
        }
    }

    /// [`cell`](Self::cell), without the apostrophe that guards it from being run as a formula.
    pub fn text(&self, column: usize) -> &str {
        let cell = self.cell(column);
        cell.strip_prefix('\'')
            .filter(|text| self.typed.is_empty() && needs_guard(text))
            .unwrap_or(cell)
    }

    /// Up to the last cell that is not empty.
    pub fn width(&self) -> usize {
        (0..self.cells.len())
            .rfind(|&column| !self.cell(column).is_empty())
            .map_or(0, |last| last + 1)
    }
}
