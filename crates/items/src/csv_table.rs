//! Items from CSV or TSV: a column for each number, or a column of lists such as `[0.1, 0.2]`.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use ndarray::Array2;
use rayon::prelude::*;

use crate::columns::{Choice, Column, Kind};
use crate::csv_header::find_columns;
use crate::delimited::{Delimited, Row, SNIFFED_ROWS};
use crate::notation::{Notation, list_parts};
use crate::{Items, ReadOptions, check_size};

const TOTALS: [&str; 4] = ["total", "totals", "grand total", "sum"];
const BATCH_ROWS: usize = 2048;

/// How many rows have the most common number of cells, among those that have several.
fn agreeing_rows(rows: &[Row]) -> usize {
    let lengths = rows.iter().map(|row| row.cells.len()).filter(|&length| length > 1);
    lengths
        .clone()
        .map(|length| lengths.clone().filter(|&other| other == length).count())
        .max()
        .unwrap_or(0)
}

pub(crate) fn read(path: &Path, options: &ReadOptions) -> Result<Items> {
    let file = Delimited::open(path, agreeing_rows)?;
    let first_rows = file.rows().take(SNIFFED_ROWS).collect::<Result<Vec<_>>>()?;
    let notation = Notation::of(&first_rows, file.separator);
    let (columns, start) = find_columns(&first_rows, notation)?;
    let mut choice = Choice::new(&columns, options)?;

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
                Some(number) if number.is_finite() => {
                    numbers.push(number);
                    Ok(())
                }
                _ if text.is_empty() => {
                    bail!("`{name}` is empty; fill it in, or pass --ignore-column")
                }
                _ => bail!("`{name}` has `{text}`, which is not a finite number"),
            };
            if *kind == Kind::List {
                let mut parts = list_parts(cell)
                    .with_context(|| format!("`{name}` is not a whole list in brackets"))?;
                parts.try_for_each(|text| push(text, text.parse().ok()))?;
            } else {
                push(cell, notation.read(cell))?;
            }
        }
        Ok(numbers)
    };
    let (mut values, mut ids, mut lines, mut width) = (Vec::new(), Vec::new(), Vec::new(), None);
    let mut rows = file.rows().skip(start).peekable();
    while rows.peek().is_some() {
        let mut batch = rows.by_ref().take(BATCH_ROWS).collect::<Result<Vec<_>>>()?;
        if let Some(total) = batch.pop_if(|row| {
            rows.peek().is_none()
                && TOTALS.iter().any(|word| row.cell(0).eq_ignore_ascii_case(word))
        }) {
            choice.notes.push(format!("left out line {}, which is a total", total.line));
        }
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
