//! Tables that come row by row, and are parsed from the text of their cells: delimited text,
//! workbooks and JSON Lines.

use std::collections::VecDeque;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::delimited::{Delimited, Pieces, Row, SNIFFED_ROWS};
use super::header::find_columns;
use super::json_lines::{self, JsonPiece};
use super::plan::{Column, Kind, Parsed, Plan, Role, category, join_text};
use super::{Cell, Content, Notation, NumberReader, PIECE_ROWS, TableFile, Workbook};
use crate::source::Extent;
use crate::{Format, ReadOptions};

const TOTALS: [&str; 4] = ["total", "totals", "grand total", "sum"];
/// The cells by which the columns are judged, and the pieces that they come from.
const SAMPLE: (usize, usize) = (40_000, 8);

/// Whole rows, which can be parsed beside other pieces.
enum Piece {
    Text(Delimited),
    Json(JsonPiece),
    Cells { rows: Vec<Row>, is_last: bool },
}

type Stream = Box<dyn Iterator<Item = Result<Piece>> + Send + Sync>;

pub(super) struct RowTable {
    layout: Layout,
    /// Pieces that have been read, and then the others.
    held: VecDeque<Piece>,
    rest: Stream,
    sample: Vec<Row>,
    notation: Option<(u8, Notation)>,
    reader: NumberReader,
    /// The numbers of an item, once one has been read.
    width: Option<usize>,
}

struct Layout {
    columns: Vec<Column>,
    /// Of the first item.
    first_line: usize,
}

/// How many rows have the most common number of cells, if that is several and they are half of all.
fn agreeing_rows(rows: &[Row]) -> usize {
    let lengths = rows.iter().map(|row| row.cells.len()).filter(|&length| length > 1);
    let counts =
        lengths.clone().map(|length| lengths.clone().filter(|&other| other == length).count());
    counts.max().filter(|&most| 2 * most >= rows.len()).unwrap_or(0)
}

/// Whether a text is a table: it has tabs throughout, or numbers in columns. Prose has commas too.
pub(crate) fn has_columns(content: &Content, options: &ReadOptions) -> Result<bool> {
    let Ok(pieces) = Pieces::open(content, options.encoding.as_deref(), agreeing_rows) else {
        return Ok(false);
    };
    let rows = pieces.first_rows().take(SNIFFED_ROWS).collect::<Result<Vec<_>>>()?;
    let notation = Notation::of(rows.iter().flat_map(|row| &row.cells).collect(), pieces.separator);
    let has_numbers =
        |found: (Vec<Column>, usize)| found.0.iter().any(|column| column.kind != Kind::Other);
    Ok(pieces.separator == b'\t' || find_columns(&rows, notation).is_ok_and(has_numbers))
}

impl Piece {
    pub fn rows(&self) -> Box<dyn Iterator<Item = Result<Row>> + '_> {
        match self {
            Self::Text(piece) => Box::new(piece.rows()),
            Self::Json(piece) => Box::new(piece.rows()),
            Self::Cells { rows, .. } => Box::new(rows.iter().cloned().map(Ok)),
        }
    }
}

impl Layout {
    /// Gives `take` the rows of `piece` that are items, and returns the line of a total below them.
    fn items(
        &self,
        piece: &Piece,
        mut take: impl FnMut(Row) -> Result<()>,
    ) -> Result<Option<usize>> {
        let is_last = matches!(
            piece,
            Piece::Text(Delimited { is_last: true, .. }) | Piece::Cells { is_last: true, .. }
        );
        let (mut rows, has_several) = (piece.rows().peekable(), self.columns.len() > 1);
        while let Some(row) = rows.next().transpose()? {
            let is_total = || {
                let has_number = row
                    .cells
                    .iter()
                    .any(|cell| cell.contains(|letter: char| letter.is_ascii_digit()));
                has_number && TOTALS.iter().any(|word| row.cell(0).eq_ignore_ascii_case(word))
            };
            if is_last && rows.peek().is_none() && is_total() {
                return Ok(Some(row.line));
            } else if row.line >= self.first_line
                && !(has_several
                    && row.typed.is_empty()
                    && row.cells.len() == 1
                    && row.width() == 0)
            {
                take(row)?;
            }
        }
        Ok(None)
    }

    fn parse(
        &self,
        piece: &Piece,
        plan: &Plan,
        reader: &mut NumberReader,
    ) -> Result<(Parsed, Vec<usize>)> {
        let (mut parsed, mut widths) = (Parsed::default(), Vec::new());
        let total = self.items(piece, |row| {
            let before = parsed.numbers.len();
            self.parse_row(&row, plan, reader, &mut parsed)
                .with_context(|| format!("line {}", row.line))?;
            widths.push(parsed.numbers.len() - before);
            Ok(())
        })?;
        parsed
            .notes
            .extend(total.map(|line| format!("left out line {line}, which is a total").into()));
        Ok((parsed, widths))
    }

    fn parse_row(
        &self,
        row: &Row,
        plan: &Plan,
        reader: &mut NumberReader,
        parsed: &mut Parsed,
    ) -> Result<()> {
        let misfit = |cells| {
            format!("it has {cells} cells, and the table has {} columns", self.columns.len())
        };
        ensure!(row.width() <= self.columns.len(), misfit(row.width()));
        let mut text = None;
        for (place, feature) in &plan.features {
            ensure!(*place < row.cells.len(), misfit(row.cells.len()));
            match feature.role {
                Role::Category => parsed.categories.push(category(row.text(*place))),
                Role::Text => join_text(text.get_or_insert_default(), row.text(*place)),
                _ => plan.push_numbers(
                    feature,
                    row.cell(*place),
                    (reader, row.line),
                    &mut parsed.numbers,
                )?,
            }
        }
        parsed.texts.extend(text);
        parsed.ids.extend(plan.id.map(|place| row.text(place).to_owned()));
        parsed.labels.extend(plan.label.map(|place| row.text(place).to_owned()));
        parsed.places.push(row.line);
        Ok(())
    }
}

impl RowTable {
    pub fn open(
        format: Format,
        content: &Content,
        options: &ReadOptions,
        extent: Extent,
    ) -> Result<Self> {
        let (mut keys, mut separator) = (None, None);
        let mut rest: Stream = match format {
            Format::JsonLines => {
                let (names, pieces) = json_lines::open(content, options, extent)?;
                keys = Some(names);
                Box::new(pieces.map(|piece| piece.map(Piece::Json)))
            }
            Format::Workbook => {
                let mut rows =
                    Workbook::open(content)?.only_sheet(options.sheet.as_deref())?.into_iter();
                Box::new(std::iter::from_fn(move || {
                    let piece = Vec::from_iter(rows.by_ref().take(PIECE_ROWS));
                    (!piece.is_empty())
                        .then(|| Ok(Piece::Cells { rows: piece, is_last: rows.len() == 0 }))
                }))
            }
            _ => {
                let mut pieces = Pieces::open(content, options.encoding.as_deref(), agreeing_rows)?;
                separator = Some(pieces.separator);
                Box::new(std::iter::from_fn(move || {
                    pieces.next().map(|piece| piece.map(Piece::Text)).transpose()
                }))
            }
        };
        let wanted = if extent == Extent::Whole { usize::MAX } else { 1 };
        let held: VecDeque<Piece> = rest.by_ref().take(wanted).collect::<Result<_>>()?;
        let first_rows = held
            .front()
            .context("it has no items")?
            .rows()
            .take(SNIFFED_ROWS)
            .collect::<Result<Vec<_>>>()?;
        let sniffed = |separator| {
            Notation::of(first_rows.iter().flat_map(|row| &row.cells).collect(), separator)
        };
        let own = options.notation.or(separator.map(sniffed)).unwrap_or(Notation::Point);
        let layout = match keys {
            Some(keys) => {
                Layout { columns: super::header::named(keys, &first_rows), first_line: 0 }
            }
            None => {
                let (columns, start) = find_columns(&first_rows, own)?;
                Layout {
                    columns,
                    first_line: first_rows.get(start).context("it has no items")?.line,
                }
            }
        };
        let reader = number_reader(options, separator, own);
        let notation = separator.map(|separator| (separator, own));
        let mut table =
            Self { layout, held, rest, sample: Vec::new(), notation, reader, width: None };
        if options.like.as_ref().is_none_or(|like| like.columns.is_empty()) {
            table.sample = table.draw_sample()?;
        }
        Ok(table)
    }

    /// Runs of rows from pieces all over the table, since it may be sorted.
    fn draw_sample(&self) -> Result<Vec<Row>> {
        let step = self.held.len().div_ceil(SAMPLE.1);
        let run = (SAMPLE.0 / self.layout.columns.len() / self.held.len().div_ceil(step)).max(4);
        let of_piece = |piece: &Piece| {
            let rows = piece
                .rows()
                .filter(|row| !row.as_ref().is_ok_and(|row| row.line < self.layout.first_line));
            let mut rows = rows.take(run + 1).collect::<Result<Vec<_>>>()?;
            rows.pop_if(|last| TOTALS.iter().any(|word| last.cell(0).eq_ignore_ascii_case(word)));
            Ok(rows)
        };
        Ok(self.held.par_iter().step_by(step).map(of_piece).collect::<Result<Vec<_>>>()?.concat())
    }

    /// For each piece, the number of its first item, and then the number of all.
    pub fn starts(&self) -> Result<Vec<usize>> {
        let count = |piece| {
            let mut count = 0;
            self.layout.items(piece, |_| {
                count += 1;
                Ok(())
            })?;
            Ok(count)
        };
        let counts = self.held.par_iter().map(count).collect::<Result<Vec<usize>>>()?;
        Ok([0]
            .into_iter()
            .chain(counts)
            .scan(0, |total, count| Some(*total + count).inspect(|&sum| *total = sum))
            .collect())
    }

    /// The cells of the items at `places`, which ascend, in the piece at `piece`.
    pub fn cells(&self, piece: usize, places: &[usize]) -> Result<Vec<Vec<Cell>>> {
        let (mut found, mut place) = (Vec::new(), 0);
        self.layout.items(&self.held[piece], |row| {
            if places.get(found.len()) == Some(&place) {
                found.push(row.into_cells(self.layout.columns.len()));
            }
            place += 1;
            Ok(())
        })?;
        Ok(found)
    }
}

/// New items are written as those of the fit were, unless their separator says otherwise.
fn number_reader(options: &ReadOptions, separator: Option<u8>, own: Notation) -> NumberReader {
    if let Some(told) = options.notation {
        return NumberReader::strict(told);
    }
    NumberReader::preferring(match (options.settled().map(|like| like.notation), separator) {
        (None, _) | (_, None) => Some(own),
        (Some(Some((fitted, notation))), Some(separator)) if fitted == separator => Some(notation),
        (_, Some(b';')) => None,
        (_, Some(b',' | b' ')) => Some(Notation::Point),
        (Some(fitted), _) => fitted.map(|fitted| fitted.1),
    })
}

/// `concat`, on all threads: most of its time goes to the first touch of new memory.
fn joined(parts: &[Vec<f32>]) -> Vec<f32> {
    let mut all = vec![0.0; parts.iter().map(Vec::len).sum()];
    let mut rest = &mut all[..];
    let places = Vec::from_iter(parts.iter().filter_map(|part| rest.split_off_mut(..part.len())));
    places.into_par_iter().zip(parts).for_each(|(place, part)| place.copy_from_slice(part));
    all
}

impl TableFile for RowTable {
    fn columns(&self) -> &[Column] {
        &self.layout.columns
    }

    fn sample(&self, place: usize) -> Vec<String> {
        self.sample.iter().map(|row| row.text(place).to_owned()).collect()
    }

    fn notation(&self) -> Option<(u8, Notation)> {
        self.notation
    }

    fn parse(&mut self, plan: &Plan, extent: Extent) -> Result<Parsed> {
        let (mut all, mut numbers) = (Parsed::default(), Vec::new());
        while all.places.len() < extent.rows(self.width.unwrap_or(1)) {
            let at_once =
                if extent == Extent::Whole { 32 } else { 4 } * rayon::current_num_threads();
            // One thread reads on while the others parse.
            let pieces =
                std::iter::from_fn(|| self.held.pop_front().map(Ok).or_else(|| self.rest.next()));
            let parse = |(place, piece): (usize, Result<Piece>)| {
                let mut reader = self.reader.clone();
                (
                    place,
                    piece.and_then(|piece| self.layout.parse(&piece, plan, &mut reader)),
                    reader,
                )
            };
            let mut parts: Vec<_> =
                pieces.take(at_once).enumerate().par_bridge().map(parse).collect();
            if parts.is_empty() {
                break;
            }
            parts.sort_unstable_by_key(|part| part.0);
            for (_, part, reader) in parts {
                let (part, widths) = part?;
                self.reader.join(reader)?;
                for (line, count) in part.places.iter().zip(widths) {
                    let width = *self.width.get_or_insert(count);
                    ensure!(
                        count == width,
                        "line {line} has {count} numbers, and the first item has {width}"
                    );
                }
                numbers.push(part.numbers);
                all.categories.extend(part.categories);
                all.texts.extend(part.texts);
                all.ids.extend(part.ids);
                all.labels.extend(part.labels);
                all.places.extend(part.places);
                all.notes.extend(part.notes);
            }
            extent.check(all.places.len(), self.width.unwrap_or(0))?;
        }
        Ok(Parsed { numbers: joined(&numbers), ..all })
    }

    fn describe(&self, place: usize) -> String {
        format!("line {place}")
    }
}
