//! Items from CSV or TSV: a column for each number, or a column of lists such as `[0.1, 0.2]`.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use ndarray::Array2;
use rayon::prelude::*;

use crate::columns::{Choice, Column, Kind};
use crate::delimited::{Delimited, Row, SNIFFED_ROWS};
use crate::{Items, ReadOptions, check_size};

const BATCH_ROWS: usize = 2048;

/// How a file writes its numbers.
#[derive(Clone, Copy)]
struct Notation {
    decimal: char,
    grouping: char,
}

impl Notation {
    fn of(rows: &[Row], separator: u8) -> Self {
        let [point, comma] =
            [Self { decimal: '.', grouping: ',' }, Self { decimal: ',', grouping: '.' }];
        let readable = |notation: Self| {
            rows.iter()
                .flat_map(|row| &row.cells)
                .filter(|cell| notation.read(cell.trim()).is_some())
                .count()
        };
        let has_commas = rows
            .iter()
            .flat_map(|row| &row.cells)
            .any(|cell| cell.contains(',') && comma.read(cell.trim()).is_some());
        // 1,234 can be either. Semicolons go with decimal commas.
        if readable(comma) + usize::from(separator == b';' && has_commas) > readable(point) {
            comma
        } else {
            point
        }
    }

    fn read(self, cell: &str) -> Option<f32> {
        if let Some(number) = cell.parse().ok().filter(|_| self.decimal == '.') {
            return Some(number);
        }
        if let Some(truth) =
            ["false", "true"].iter().position(|word| cell.eq_ignore_ascii_case(word))
        {
            return Some(truth as f32);
        }
        let (whole, fraction) = cell.split_once(self.decimal).unwrap_or((cell, ""));
        let mut groups = whole.split([self.grouping, '\u{a0}', '\u{202f}']);
        let is_led_by_zero = groups.next()?.trim_start_matches('-').starts_with('0');
        if !groups.all(|group| group.len() == 3 && !is_led_by_zero) {
            return None;
        }
        let whole =
            whole.replace([self.grouping, '\u{a0}', '\u{202f}'], "").replace('\u{2212}', "-");
        if fraction.is_empty() {
            whole.parse().ok()
        } else {
            format!("{whole}.{fraction}").parse().ok()
        }
    }
}

/// The most common number of cells among rows that have several.
fn usual_length(rows: &[Row]) -> (usize, usize) {
    let lengths = rows.iter().map(|row| row.cells.len()).filter(|&length| length > 1);
    lengths
        .clone()
        .map(|length| (lengths.clone().filter(|&other| other == length).count(), length))
        .max()
        .unwrap_or((0, 1))
}

pub(crate) fn read(path: &Path, options: &ReadOptions) -> Result<Items> {
    let file = Delimited::open(path, |rows| usual_length(rows).0)?;
    let first_rows = file.rows().take(SNIFFED_ROWS).collect::<Result<Vec<_>>>()?;
    let notation = Notation::of(&first_rows, file.separator);
    let (columns, start) = find_columns(&first_rows, notation)?;
    let choice = Choice::new(&columns, options)?;

    let numbers_of = |row: &Row| -> Result<Vec<f32>> {
        ensure!(
            row.width() <= columns.len(),
            "it has {} cells, and the table has {} columns",
            row.width(),
            columns.len()
        );
        let mut numbers = Vec::with_capacity(choice.features.len());
        for &place in &choice.features {
            let (cell, Column { name, kind }) = (row.cell(place), &columns[place]);
            ensure!(
                place < row.cells.len(),
                "it has {} cells, and the table has {} columns",
                row.cells.len(),
                columns.len()
            );
            let mut push = |text: &str, number: Option<f32>| match number {
                Some(number) if number.is_finite() => Ok(numbers.push(number)),
                _ if text.is_empty() => {
                    bail!("`{name}` is empty; fill it in, or pass --ignore-column")
                }
                _ => bail!("`{name}` has `{text}`, which is not a finite number"),
            };
            if *kind == Kind::List {
                let list = cell
                    .strip_prefix('[')
                    .and_then(|list| list.strip_suffix(']'))
                    .with_context(|| format!("`{name}` is not a whole list in brackets"))?;
                list.split([',', ' ', '\n'])
                    .filter(|text| !text.is_empty())
                    .try_for_each(|text| push(text, text.parse().ok()))?;
            } else {
                push(cell, notation.read(cell))?;
            }
        }
        Ok(numbers)
    };
    let (mut values, mut ids, mut lines, mut width) = (Vec::new(), Vec::new(), Vec::new(), None);
    let mut rows = file.rows().skip(start).peekable();
    while rows.peek().is_some() {
        let batch = rows.by_ref().take(BATCH_ROWS).collect::<Result<Vec<_>>>()?;
        for (row, numbers) in batch.iter().zip(batch.par_iter().map(numbers_of).collect::<Vec<_>>())
        {
            let numbers = numbers.with_context(|| format!("line {}", row.line))?;
            let width = *width.get_or_insert(numbers.len());
            ensure!(
                numbers.len() == width && width > 0,
                "line {} has {} numbers, and the first item has {width}",
                row.line,
                numbers.len()
            );
            values.extend(numbers);
            ids.extend(choice.id.map(|place| row.text(place).to_owned()));
            lines.push(row.line);
        }
        check_size(lines.len(), width.unwrap_or(0))?;
    }
    choice.finish(Array2::from_shape_vec((lines.len(), width.unwrap_or(0)), values)?, ids, |row| {
        format!("line {}", lines[row])
    })
}

/// The columns, and the place among `rows` of the first item.
fn find_columns(rows: &[Row], notation: Notation) -> Result<(Vec<Column>, usize)> {
    let is_data = |cell: &str| notation.read(cell).is_some() || cell.starts_with('[');
    let filled = |row: &Row| row.cells.iter().filter(|cell| !cell.trim().is_empty()).count();
    let mut counts: Vec<usize> = rows.iter().map(filled).collect();
    counts.sort_unstable();
    let usual = *counts.get(counts.len() / 2).context("it has no items")?;
    // A title has text, and far fewer cells than the rows below. A header may leave its first empty.
    let is_title = |row: &Row| {
        let is_short =
            2 * filled(row) <= usual && !row.cell(0).is_empty() || row.cells.len() + 1 < usual;
        is_short && !is_data(row.cell(0)) || row.cell(0).starts_with("sep=")
    };
    let first = rows.iter().position(|row| !is_title(row)).context("it has no items")?;
    let (top, below) = (&rows[first], &rows[first + 1..]);
    let mut widths: Vec<usize> = below.iter().map(Row::width).collect();
    widths.sort_unstable();
    let length = top.width().max(widths.get(widths.len() / 2).copied().unwrap_or(0));
    let kind_of = |place: usize| {
        let cells = if below.is_empty() {
            vec![top.cell(place)]
        } else {
            below.iter().map(|row| row.cell(place)).filter(|cell| !cell.is_empty()).collect()
        };
        match cells.first() {
            Some(cell)
                if cell.starts_with('[')
                    && cell[1..]
                        .trim_start()
                        .starts_with(|letter: char| letter.is_ascii_digit() || letter == '-') =>
            {
                Kind::List
            }
            Some(_)
                if 2 * cells.iter().filter(|cell| notation.read(cell).is_some()).count()
                    >= cells.len() =>
            {
                Kind::Number
            }
            _ => Kind::Other,
        }
    };
    let kinds: Vec<Kind> = (0..length).map(kind_of).collect();
    let over_numbers: Vec<&str> = (0..length)
        .filter(|&place| kinds[place] != Kind::Other)
        .map(|place| top.cell(place))
        .collect();
    // pandas names plain columns 0, 1, 2 and so on.
    let is_numbered = over_numbers.len() > 1
        && over_numbers.iter().zip(0..).all(|(&cell, number)| cell == format!("{number}"));
    let is_named = over_numbers
        .iter()
        .enumerate()
        .any(|(place, cell)| !is_data(cell) && (place == 0 || !cell.is_empty()));
    let has_header = is_numbered || is_named || over_numbers.is_empty();
    // R leaves the row names out of the header.
    let shift = usize::from(has_header && top.cells.len() + 1 == length);
    let name = |place: usize| match place.checked_sub(shift) {
        Some(place) if has_header => top.text(place).trim_start_matches("# ").to_owned(),
        Some(_) => format!("column {}", place + 1),
        None => String::new(),
    };
    let columns =
        kinds.into_iter().enumerate().map(|(place, kind)| Column { name: name(place), kind });
    Ok((columns.collect(), first + usize::from(has_header)))
}
