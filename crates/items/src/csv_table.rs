//! Items from CSV or TSV: a column for each number, or a column of lists such as `[0.1, 0.2]`.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use ndarray::Array2;
use rayon::prelude::*;

use crate::columns::{Choice, Column, Kind};
use crate::csv_header::find_columns;
use crate::delimited::{Delimited, Pieces, Row, SNIFFED_ROWS};
use crate::notation::{Notation, list_parts};
use crate::{Extent, Items, ReadOptions, Source};

const TOTALS: [&str; 4] = ["total", "totals", "grand total", "sum"];

/// How many rows have the most common number of cells, among those that have several.
fn agreeing_rows(rows: &[Row]) -> usize {
    let lengths = rows.iter().map(|row| row.cells.len()).filter(|&length| length > 1);
    lengths
        .clone()
        .map(|length| lengths.clone().filter(|&other| other == length).count())
        .max()
        .unwrap_or(0)
}

pub(crate) struct CsvSource {
    pieces: Pieces,
    notation: Notation,
    choice: Choice,
    /// Of the first item.
    first_line: usize,
    /// The numbers of an item, once one has been read.
    width: Option<usize>,
    extent: Extent,
}

#[derive(Default)]
struct Parsed {
    numbers: Vec<f32>,
    ids: Vec<String>,
    /// For each item, its line and how many numbers it has.
    places: Vec<(usize, usize)>,
    note: Option<String>,
}

impl CsvSource {
    pub fn open(path: &Path, options: &ReadOptions, extent: Extent) -> Result<Self> {
        let pieces = Pieces::open(path, agreeing_rows)?;
        let first_rows = pieces.first_rows().take(SNIFFED_ROWS).collect::<Result<Vec<_>>>()?;
        let notation =
            Notation::of(first_rows.iter().flat_map(|row| &row.cells).collect(), pieces.separator);
        let (columns, start) = find_columns(&first_rows, notation)?;
        let first_line = first_rows.get(start).context("it has no items")?.line;
        Ok(Self {
            pieces,
            notation,
            choice: Choice::new(&columns, options)?,
            first_line,
            width: None,
            extent,
        })
    }
}

impl Source for CsvSource {
    fn next_batch(&mut self) -> Result<Option<Items>> {
        let (mut numbers, mut ids, mut lines) = (Vec::new(), Vec::new(), Vec::new());
        while lines.len() < self.extent.rows(self.width.unwrap_or(1)) {
            let at_once =
                if self.extent == Extent::Whole { 32 } else { 4 } * rayon::current_num_threads();
            // One thread reads on while the others parse.
            let pieces = std::iter::from_fn(|| self.pieces.next().transpose()).take(at_once);
            let parse = |(place, piece): (usize, Result<Delimited>)| {
                (
                    place,
                    piece.and_then(|piece| {
                        parse_piece(&piece, self.first_line, &self.choice, self.notation)
                    }),
                )
            };
            let mut all: Vec<_> = pieces.enumerate().par_bridge().map(parse).collect();
            if all.is_empty() {
                break;
            }
            all.sort_unstable_by_key(|parsed| parsed.0);
            for (_, parsed) in all {
                let parsed = parsed?;
                for (line, count) in parsed.places {
                    let width = *self.width.get_or_insert(count);
                    ensure!(
                        count == width && width > 0,
                        "line {line} has {count} numbers, and the first item has {width}"
                    );
                    lines.push(line);
                }
                numbers.push(parsed.numbers);
                ids.extend(parsed.ids);
                self.choice.notes.extend(parsed.note);
            }
            self.extent.check(lines.len(), self.width.unwrap_or(0))?;
        }
        if lines.is_empty() && self.width.is_some() {
            return Ok(None);
        }
        let values =
            Array2::from_shape_vec((lines.len(), self.width.unwrap_or(0)), numbers.concat())?;
        self.choice.finish(values, ids, |row| format!("line {}", lines[row])).map(Some)
    }
}

fn parse_piece(
    piece: &Delimited,
    first_line: usize,
    choice: &Choice,
    notation: Notation,
) -> Result<Parsed> {
    let (mut parsed, mut rows) = (Parsed::default(), piece.rows().peekable());
    while let Some(row) = rows.next().transpose()? {
        let is_total = || TOTALS.iter().any(|word| row.cell(0).eq_ignore_ascii_case(word));
        if piece.is_last && rows.peek().is_none() && is_total() {
            parsed.note = Some(format!("left out line {}, which is a total", row.line));
        } else if row.line >= first_line {
            let before = parsed.numbers.len();
            parse_row(&row, choice, notation, &mut parsed.numbers)
                .with_context(|| format!("line {}", row.line))?;
            parsed.places.push((row.line, parsed.numbers.len() - before));
            parsed.ids.extend(choice.id.map(|place| row.text(place).to_owned()));
        }
    }
    Ok(parsed)
}

fn parse_row(row: &Row, choice: &Choice, notation: Notation, numbers: &mut Vec<f32>) -> Result<()> {
    let columns = &choice.columns;
    let misfit =
        |cells| format!("it has {cells} cells, and the table has {} columns", columns.len());
    ensure!(row.width() <= columns.len(), misfit(row.width()));
    for &place in &choice.features {
        ensure!(place < row.cells.len(), misfit(row.cells.len()));
        let (cell, Column { name, kind }) = (row.cell(place), &columns[place]);
        let mut push = |text: &str, number: Option<f32>| match number {
            Some(number) if number.is_finite() => {
                numbers.push(number);
                Ok(())
            }
            _ if text.is_empty() => bail!("`{name}` is empty; fill it in, or pass --ignore-column"),
            _ => bail!("`{name}` has `{text}`, which is not a finite number"),
        };
        if *kind == Kind::List {
            let mut parts = list_parts(cell)
                .with_context(|| format!("`{name}` is not a whole list in brackets"))?;
            parts.try_for_each(|text| push(text, fast_float2::parse(text).ok()))?;
        } else {
            push(cell, notation.read(cell))?;
        }
    }
    Ok(())
}
