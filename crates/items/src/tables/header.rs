//! Tells the title, the header and the items of a table apart.

use anyhow::{Context, Result, ensure};

use super::choosing::ID_NAMES;
use super::delimited::Row;
use super::notation::{Notation, list_parts};
use super::plan::{Column, Kind, is_gap};

/// The columns, and the place among `rows` of the first item.
pub(crate) fn find_columns(rows: &[Row], notation: Notation) -> Result<(Vec<Column>, usize)> {
    let first = first_after_titles(rows, notation).context("it has no items")?;
    let (top, below) = (&rows[first], &rows[first + 1..]);
    ensure!(!below.is_empty() || has_data(top, notation), "it has no items");
    let length = top.width().max(middle(below.iter().map(Row::width)).unwrap_or(0));
    let body = if below.is_empty() { &rows[first..] } else { below };
    let kinds: Vec<Kind> = (0..length).map(|place| kind_of(body, place, notation)).collect();
    let has_header = is_header(top, below, &kinds, notation);
    // R leaves the row names out of the header.
    let shift = usize::from(has_header && top.cells.len() + 1 == length && length > 2);
    let name = |place: usize| match place.checked_sub(shift) {
        Some(place) if has_header => top.text(place).trim_start_matches("# ").to_owned(),
        Some(_) => format!("column {}", place + 1),
        None => String::new(),
    };
    let columns =
        kinds.into_iter().enumerate().map(|(place, kind)| Column { name: name(place), kind });
    Ok((columns.collect(), first + usize::from(has_header)))
}

/// For a format whose columns have names of their own.
pub(super) fn named(names: Vec<String>, rows: &[Row]) -> Vec<Column> {
    let column = |(place, name)| Column { name, kind: kind_of(rows, place, Notation::Point) };
    names.into_iter().enumerate().map(column).collect()
}

fn middle(counts: impl Iterator<Item = usize>) -> Option<usize> {
    let mut counts: Vec<usize> = counts.collect();
    counts.sort_unstable();
    counts.get(counts.len() / 2).copied()
}

fn is_data(cell: &str, notation: Notation) -> bool {
    notation.read(cell).is_some() || list_parts(cell).is_some()
}

fn has_data(row: &Row, notation: Notation) -> bool {
    row.cells.iter().any(|cell| is_data(cell.trim(), notation))
}

/// A title has far fewer cells than the rows below, or an empty line parts it from a header.
fn first_after_titles(rows: &[Row], notation: Notation) -> Option<usize> {
    let filled = |row: &Row| row.cells.iter().filter(|cell| !cell.trim().is_empty()).count();
    let usual = middle(rows.iter().map(filled))?;
    (0..rows.len()).find(|&place| {
        let row = &rows[place];
        let precedes_header = rows.get(place + 1).filter(|next| !has_data(next, notation));
        let is_short =
            2 * filled(row) <= usual && !row.cell(0).is_empty() || row.cells.len() + 1 < usual;
        // Among texts alone, a header with an empty line below it looks the same as a title.
        let is_apart = |header: &Row| {
            let is_phrase =
                usual == 1 && row.cell(0).contains(' ') && !header.cell(0).contains(' ');
            let has_data_below = rows.get(place + 2).is_some_and(|below| has_data(below, notation));
            header.line > row.line + 1
                && (filled(row) < filled(header) || has_data_below || is_phrase)
        };
        let is_title = is_short && (!is_data(row.cell(0), notation) || precedes_header.is_some())
            || precedes_header.is_some_and(is_apart)
            || row.cell(0).starts_with("sep=");
        !is_title
    })
}

fn kind_of(rows: &[Row], place: usize, notation: Notation) -> Kind {
    let cells: Vec<&str> =
        rows.iter().map(|row| row.cell(place)).filter(|cell| !is_gap(cell)).collect();
    let is_list = |cell: &str| {
        list_parts(cell)
            .and_then(|mut parts| parts.next())
            .is_some_and(|part| part.parse::<f32>().is_ok())
    };
    match cells.first() {
        Some(cell) if is_list(cell) => Kind::List,
        Some(_)
            if 2 * cells.iter().filter(|cell| notation.read(cell).is_some()).count()
                >= cells.len() =>
        {
            Kind::Number
        }
        _ => Kind::Other,
    }
}

fn is_header(top: &Row, below: &[Row], kinds: &[Kind], notation: Notation) -> bool {
    let numeric: Vec<usize> =
        (0..kinds.len()).filter(|&place| kinds[place] != Kind::Other).collect();
    let is_name = |&place: &usize| {
        let cell = top.cell(place);
        !is_data(cell, notation) && (place == 0 && cell.is_empty() || !is_gap(cell))
    };
    let names_the_ids = top
        .cells
        .iter()
        .any(|cell| ID_NAMES.iter().any(|name| cell.trim().eq_ignore_ascii_case(name)));
    if numeric.is_empty() || numeric.iter().any(is_name) || names_the_ids {
        return true;
    }
    // Columns may be named by numbers: 0, 1, 2 by pandas, or rising ones such as years.
    let Ok(numbers) =
        numeric.iter().map(|&place| top.cell(place).parse()).collect::<Result<Vec<u32>, _>>()
    else {
        return false;
    };
    let is_counting = numbers.array_windows().all(|[a, b]| b.checked_sub(*a) == Some(1));
    let cells_below = || below.iter().flat_map(|row| numeric.iter().map(|&place| row.cell(place)));
    let are_fractions_below = 4 * cells_below().filter(|cell| cell.parse::<i64>().is_ok()).count()
        < cells_below().count();
    match numbers[..] {
        [0, 1] => true,
        [_, _, _, ..] => is_counting || numbers.is_sorted_by(|a, b| a < b) && are_fractions_below,
        _ => false,
    }
}
