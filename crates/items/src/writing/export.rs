//! The user's own rows, with their columns and types, and new columns after them.

use std::io::{Seek, Write};

use anyhow::{Context, Result};
use indexmap::IndexMap;
use polars::prelude::{DataFrame, IdxCa, IdxSize};
use rayon::prelude::*;

use super::{CellType, TableFormat, TableWriter, parquet};
use crate::tables::iso_cell;
use crate::{Cell, Notation, Sheet};

/// About so many cells are in memory at once.
const BLOCK_CELLS: usize = 1 << 20;
/// A 64-bit number gives back so many digits.
const EXACT_DIGITS: usize = 15;

/// Rows of one input, ascending.
pub struct Rows<'a> {
    /// Without it, the rows have only the added columns.
    pub sheet: Option<&'a Sheet>,
    pub rows: Vec<usize>,
}

/// For each of the sheet's columns, its place in the output.
type Places = Vec<usize>;

/// Writes the rows of all `parts`, each followed by its cells in `added`. A column that some parts
/// lack is empty there. Returns what [`TableWriter::finish`] does.
pub fn export_rows<Out: Write + Seek + Send>(
    parts: &[Rows],
    (added_columns, added): (&[(&str, CellType)], &[Vec<Cell>]),
    mut format: TableFormat,
    mut out: Out,
) -> Result<(&'static [u8], Out)> {
    let (mut names, places) = union_of_columns(parts);
    let own_count = names.len();
    for (name, _) in added_columns {
        let free = (0..).map(|attempt| {
            if attempt == 0 { name.to_string() } else { format!("{name}_{}", attempt + 1) }
        });
        names.extend(free.into_iter().find(|name| !names.contains(name)));
    }
    if let Some(own) = joined_frames(parts).filter(|_| format == TableFormat::Parquet) {
        let columns = Vec::from_iter(
            names[own_count..].iter().cloned().zip(added_columns.iter().map(|column| column.1)),
        );
        let mut frame = own?.hstack(parquet::frame(&columns, added)?.columns())?;
        parquet::writer(&mut out).finish(&mut frame)?;
        return Ok((b"", out));
    }
    // Excel in much of the world opens a `.csv` only with the semicolons that it wrote.
    let own_style = parts.first().and_then(|part| part.sheet?.notation);
    if let (TableFormat::Delimited(separator @ b','), Some((b';', _))) = (&mut format, own_style) {
        *separator = b';';
    }
    let is_delimited = matches!(format, TableFormat::Delimited(_));
    let has_commas = is_delimited && own_style.is_some_and(|style| style.1 == Notation::Comma);
    let mut types = vec![None; own_count];
    if !is_delimited {
        for_each_block(parts, &places, own_count, |rows, notation| {
            let widen = |(place, kind): (usize, &mut Option<CellType>)| {
                let found =
                    rows.iter().filter_map(|cells| type_of(&with_type(&cells[place], notation)));
                *kind = found.chain(*kind).reduce(common_type);
            };
            types.par_iter_mut().enumerate().for_each(widen);
            Ok(())
        })?;
    }
    let all_types = types
        .iter()
        .map(|kind| kind.unwrap_or(CellType::Text))
        .chain(added_columns.iter().map(|column| column.1));
    let columns = Vec::from_iter(names.iter().map(String::as_str).zip(all_types));
    let (mut writer, mut added) = (TableWriter::new(format, &columns, out)?, added.iter());
    for_each_block(parts, &places, own_count, |mut rows, notation| {
        rows.par_iter_mut().flat_map_iter(|cells| cells.iter_mut().zip(&types)).for_each(
            |(cell, kind)| {
                if kind.is_some_and(|kind| kind != CellType::Text) {
                    *cell = with_type(cell, notation).into_owned();
                }
            },
        );
        for (cells, added) in rows.iter_mut().zip(&mut added) {
            cells.extend(added.iter().map(|cell| match cell {
                Cell::Share(_) if has_commas => Cell::Typed(cell.to_string().replace('.', ",")),
                cell => cell.clone(),
            }));
        }
        writer.add(&rows)
    })?;
    writer.finish()
}

/// Columns without a name are told apart by their order.
fn union_of_columns(parts: &[Rows]) -> (Vec<String>, Vec<Places>) {
    let mut all = IndexMap::new();
    let mut place_all = |sheet: &Sheet| {
        let mut nameless = 0;
        let key = |name: &String| {
            (
                name.clone(),
                if name.is_empty() {
                    nameless += 1;
                    nameless
                } else {
                    0
                },
            )
        };
        sheet.names.iter().map(key).map(|key| all.insert_full(key, ()).0).collect()
    };
    let places =
        parts.iter().map(|part| part.sheet.map(&mut place_all).unwrap_or_default()).collect();
    (all.into_keys().map(|key| key.0).collect(), places)
}

/// If all parts are data frames of one schema, which then stays exactly as it is.
fn joined_frames(parts: &[Rows]) -> Option<Result<DataFrame>> {
    let frames = parts.iter().map(|part| part.sheet?.frame()).collect::<Option<Vec<_>>>()?;
    frames.iter().all(|frame| frame.schema() == frames[0].schema()).then_some(())?;
    let mut taken =
        frames.iter().zip(parts).map(|(&frame, part)| match part.rows.len() == frame.height() {
            true => Ok(frame.clone()),
            false => frame.take(&IdxCa::from_vec(
                "".into(),
                part.rows.iter().map(|&row| row as IdxSize).collect(),
            )),
        });
    let joined =
        taken.next()?.and_then(|first| taken.try_fold(first, |all, frame| all.vstack(&frame?)));
    Some(joined.context("cannot join the tables"))
}

/// Gives `take` rows of `width` cells, with the notation of their file.
fn for_each_block(
    parts: &[Rows],
    places: &[Places],
    width: usize,
    mut take: impl FnMut(Vec<Vec<Cell>>, Notation) -> Result<()>,
) -> Result<()> {
    for (part, places) in parts.iter().zip(places) {
        let notation =
            part.sheet.and_then(|sheet| sheet.notation).map_or(Notation::Point, |style| style.1);
        for rows in part.rows.chunks(BLOCK_CELLS / (width + 8)) {
            let own = part
                .sheet
                .map_or_else(|| Ok(vec![Vec::new(); rows.len()]), |sheet| sheet.rows(rows))?;
            let spread = |own: Vec<Cell>| {
                let mut cells = vec![Cell::Empty; width];
                own.into_iter().zip(places).for_each(|(cell, &place)| cells[place] = cell);
                cells
            };
            take(own.into_par_iter().map(spread).collect(), notation)?;
        }
    }
    Ok(())
}

/// A typed cell as a number, a truth or a date, if that loses nothing: `007` and long ids stay.
fn with_type(cell: &Cell, notation: Notation) -> std::borrow::Cow<'_, Cell> {
    let Cell::Typed(text) = cell else { return std::borrow::Cow::Borrowed(cell) };
    let digits = text.trim_start_matches('-');
    let is_plain = digits.starts_with(|digit: char| digit.is_ascii_digit())
        && digits.bytes().all(|letter| b"0123456789.,eE+-".contains(&letter))
        && !(digits.starts_with('0')
            && digits[1..].starts_with(|digit: char| digit.is_ascii_digit()));
    let is_whole = digits.bytes().all(|digit| digit.is_ascii_digit());
    let typed = match &*text.to_lowercase() {
        "true" => Some(Cell::Truth(true)),
        "false" => Some(Cell::Truth(false)),
        _ if is_plain && is_whole => {
            text.parse::<i64>().ok().map(|number| Cell::Whole(number.into()))
        }
        // `12e3` is more often a code than a number.
        _ if is_plain && text.contains(['.', ',', '+', '-']) => notation
            .read_styled(text)
            .filter(|number| number.is_finite())
            .map(Cell::Number)
            .or_else(|| iso_cell(text)),
        _ => iso_cell(text),
    };
    typed.map_or(std::borrow::Cow::Borrowed(cell), std::borrow::Cow::Owned)
}

fn type_of(cell: &Cell) -> Option<CellType> {
    Some(match *cell {
        Cell::Empty => return None,
        Cell::Whole(number) if number.unsigned_abs() < 10_u128.pow(EXACT_DIGITS as u32) => {
            CellType::Whole
        }
        // Spreadsheets and JavaScript would round a longer one.
        Cell::Text(_) | Cell::Typed(_) | Cell::Json(_) | Cell::Whole(_) => CellType::Text,
        Cell::Number(_) => CellType::Number,
        Cell::Single(_) | Cell::Share(_) => CellType::Single,
        Cell::Truth(_) => CellType::Truth,
        Cell::Date(_) => CellType::Date,
        Cell::Moment(_) => CellType::Moment,
        Cell::Time(_) => CellType::Time,
        Cell::Vector(_) => CellType::Vector,
    })
}

fn common_type(one: CellType, other: CellType) -> CellType {
    use CellType::{Date, Moment, Number, Single, Text, Whole};
    match (one, other) {
        _ if one == other => one,
        (Whole | Number | Single, Whole | Number | Single) => Number,
        (Date | Moment, Date | Moment) => Moment,
        _ => Text,
    }
}
