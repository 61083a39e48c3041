//! A workbook of one sheet. Text is stored as text, so nothing in it can run as a formula.

use std::io::{Seek, Write};

use anyhow::{Context, Result};
use chrono::Datelike;
use rust_xlsxwriter::{Format, Workbook};

use crate::Cell;

/// Excel keeps 15 digits of a number.
const MOST_DIGITS: i128 = 10_i128.pow(15);

pub(super) struct SheetWriter {
    book: Workbook,
    next_row: u32,
    /// Of a date, of a moment and of a time.
    formats: [Format; 3],
}

impl SheetWriter {
    pub fn new(name: Option<&str>) -> Result<Self> {
        let mut book = Workbook::new();
        let sheet = book.add_worksheet_with_low_memory()?;
        name.map(|name| sheet.set_name(name)).transpose()?;
        let formats = ["yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss", "hh:mm:ss"];
        Ok(Self {
            book,
            next_row: 0,
            formats: formats.map(|format| Format::new().set_num_format(format)),
        })
    }

    pub fn add(&mut self, cells: &[Cell]) -> Result<()> {
        let (sheet, row, formats) =
            (self.book.worksheet_from_index(0)?, self.next_row, &self.formats);
        let is_shown = |year: i32| (1900..=9999).contains(&year);
        for (column, cell) in cells.iter().enumerate() {
            let column = u16::try_from(column).unwrap_or(u16::MAX);
            let written = match *cell {
                Cell::Empty => continue,
                Cell::Whole(number) if number.abs() < MOST_DIGITS => {
                    sheet.write_number(row, column, number as f64)
                }
                Cell::Number(number) if number.is_finite() => {
                    sheet.write_number(row, column, number)
                }
                // By way of its digits, or 0.1 would become 0.10000000149.
                Cell::Single(number) | Cell::Share(number) if number.is_finite() => {
                    sheet.write_number(row, column, cell.to_string().parse::<f64>()?)
                }
                Cell::Truth(truth) => sheet.write_boolean(row, column, truth),
                Cell::Date(day) if is_shown(day.year()) => {
                    sheet.write_datetime_with_format(row, column, day, &formats[0])
                }
                Cell::Moment(moment) if is_shown(moment.year()) => {
                    sheet.write_datetime_with_format(row, column, moment, &formats[1])
                }
                Cell::Time(time) => {
                    sheet.write_datetime_with_format(row, column, time, &formats[2])
                }
                _ => sheet.write_string(row, column, cell.to_string()),
            };
            written.with_context(|| {
                format!(
                    "row {}, column {} does not fit in a workbook; write CSV or parquet",
                    row + 1,
                    usize::from(column) + 1
                )
            })?;
        }
        self.next_row += 1;
        Ok(())
    }

    pub fn save(mut self, out: impl Write + Seek + Send) -> Result<()> {
        Ok(self.book.save_to_writer(out)?)
    }
}
