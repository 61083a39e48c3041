//! The sheets of an Excel or OpenDocument workbook, as rows of cells.

use std::io::Cursor;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use calamine::{Data, Reader, SheetType, SheetVisible, Sheets};
use chrono::NaiveTime;
use fewlabel_messages::{Setting, listed};

use super::original::Shared;
use super::{Cell, Content, Row, iso_cell};

/// Up to here, a 64-bit number holds every whole one.
const EXACT: f64 = 9e15;
const MAX_UNPACKED_BYTES: u128 = 4_000_000_000;
/// The parts of an xlsx file with things that a rewritten one would lack.
const EXTRAS: [&str; 5] =
    ["xl/comments", "xl/drawings", "xl/pivot", "xl/vbaProject", "xl/worksheets/sheet2"];

pub(crate) fn is_workbook(path: &Path) -> bool {
    ["xlsx", "xlsm", "xlsb", "xls", "ods"].contains(&&*fewlabel_files::ending(path))
}

pub(crate) struct Workbook {
    sheets: Sheets<Cursor<Shared>>,
    bytes: Shared,
}

impl Workbook {
    pub fn open(content: &Content) -> Result<Self> {
        let bytes = content.bytes()?;
        ensure!(
            unpacked_bytes(&bytes) <= MAX_UNPACKED_BYTES,
            "unpacked, it is over the limit of {MAX_UNPACKED_BYTES} bytes"
        );
        let sheets = calamine::open_workbook_auto_from_rs(Cursor::new(bytes.clone()));
        Ok(Self {
            sheets: sheets.ok().context("it is cut short, locked by a password, or no workbook")?,
            bytes,
        })
    }

    /// The name and the rows of the sheet `wanted`, or else of each visible one that has cells.
    pub fn sheets(&mut self, wanted: Option<&str>) -> Result<Vec<(String, Vec<Row>)>> {
        let is_wanted = |sheet: &&calamine::Sheet| match wanted {
            Some(name) => sheet.name.to_lowercase() == name.to_lowercase(),
            None => sheet.visible == SheetVisible::Visible && sheet.typ == SheetType::WorkSheet,
        };
        let names = Vec::from_iter(
            self.sheets.sheets_metadata().iter().filter(is_wanted).map(|sheet| sheet.name.clone()),
        );
        if let Some(name) = wanted.filter(|_| names.is_empty()) {
            bail!("it has no sheet `{name}`, only {}", listed(self.sheets.sheet_names()));
        }
        let mut sheets = Vec::new();
        for name in names {
            let range = self
                .sheets
                .worksheet_range(&name)
                // Its own message repeats its cause.
                .map_err(|error| anyhow!("in the sheet `{name}`: {error}"))?;
            let lines = range.start().map_or(0, |start| start.0 as usize) + 1..;
            let rows = lines
                .zip(range.rows())
                .map(|(line, cells)| Row::of_cells(line, cells.iter().map(cell).collect()));
            sheets.push((name, Vec::from_iter(rows.filter(|row| row.width() > 0))));
        }
        sheets.retain(|sheet| !sheet.1.is_empty());
        Ok(sheets)
    }

    pub(super) fn only_sheet(mut self, wanted: Option<&str>) -> Result<Vec<Row>> {
        let mut sheets = self.sheets(wanted)?;
        if sheets.len() > 1 {
            bail!(Setting::Sheet.error(format!(
                "it has several sheets: {}",
                listed(sheets.iter().map(|sheet| &sheet.0))
            )));
        }
        Ok(sheets.pop().context("it has no items")?.1)
    }

    /// Whether the values of the sheet `name` are all that it holds, apart from their looks.
    pub fn has_only_values_of(&mut self, name: &str) -> bool {
        let is_plain = |archive: zip::ZipArchive<_>| {
            archive.file_names().all(|part| {
                part.is_ok_and(|part| !EXTRAS.iter().any(|extra| part.starts_with(extra)))
            })
        };
        matches!(self.sheets, Sheets::Xlsx(_))
            && self.sheets.sheet_names().len() == 1
            && self.sheets.worksheet_formula(name).is_ok_and(|formulas| formulas.is_empty())
            && zip::ZipArchive::new(Cursor::new(self.bytes.clone())).is_ok_and(is_plain)
    }
}

/// An `.xls` file is no zip, and has none.
fn unpacked_bytes(bytes: &Shared) -> u128 {
    let Ok(mut archive) = zip::ZipArchive::new(Cursor::new(bytes.clone())) else { return 0 };
    (0..archive.len())
        .map(|part| archive.by_index_raw(part).map_or(0, |part| part.size().into()))
        .sum()
}

fn cell(data: &Data) -> Cell {
    match data {
        Data::Empty => Cell::Empty,
        Data::Int(number) => Cell::Whole((*number).into()),
        Data::Float(number) if number.fract() == 0.0 && number.abs() < EXACT => {
            Cell::Whole(*number as i128)
        }
        Data::Float(number) => Cell::Number(*number),
        Data::Bool(truth) => Cell::Truth(*truth),
        Data::DateTime(serial) => match serial.as_datetime().filter(|_| serial.is_datetime()) {
            Some(moment) if serial.as_f64() < 1.0 => Cell::Time(moment.time()),
            Some(moment) if moment.time() == NaiveTime::MIN => Cell::Date(moment.date()),
            Some(moment) => Cell::Moment(moment),
            None => Cell::Number(serial.as_f64()),
        },
        Data::DateTimeIso(text) => iso_cell(text).unwrap_or_else(|| Cell::Text(text.clone())),
        Data::String(text) | Data::DurationIso(text) => Cell::Text(text.clone()),
        Data::Error(error) => Cell::Text(error.to_string()),
    }
}
