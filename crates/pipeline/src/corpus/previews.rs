//! Items as a person would look at them.

use std::collections::{HashMap, HashSet};

use anyhow::Context;
use fewlabel_items::{Cell, EMBEDDING_WIDTH, Form, Role, Sheet, Values};
use fewlabel_messages::Result;

use super::Corpus;

/// More numbers than this mean nothing to a reader.
const MOST_NUMBERS: usize = 256;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Preview {
    /// Whole, with the name of its column.
    pub text: Option<(String, String)>,
    /// The rest of its row, as it was typed.
    pub cells: Vec<(String, Cell)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Picture<'a> {
    /// 28 x 28 pixels of light ink on black.
    Glyph(&'a [u8]),
    /// A JPEG.
    Thumbnail(Vec<u8>),
}

impl Picture<'_> {
    /// With its format: `png` or `jpeg`.
    pub fn as_file(self) -> Result<(&'static str, Vec<u8>)> {
        Ok(match self {
            Self::Glyph(glyph) => {
                ("png", fewlabel_items::as_png(&fewlabel_items::glyph_image(glyph))?)
            }
            Self::Thumbnail(jpeg) => ("jpeg", jpeg),
        })
    }
}

impl Preview {
    /// The text and the cells.
    pub fn into_columns(self) -> Vec<(String, Cell)> {
        self.text
            .map(|(name, text)| (name, Cell::Text(text)))
            .into_iter()
            .chain(self.cells)
            .collect()
    }
}

impl Corpus {
    pub fn has_pictures(&self) -> bool {
        matches!(self.reading.form, Form::Glyphs | Form::Photos)
    }

    pub fn picture(&self, row: usize) -> Result<Option<Picture<'_>>> {
        Ok(match self.reading.form {
            Form::Photos => self
                .contents
                .thumbnails
                .get()?
                .get(row)
                .filter(|jpeg| !jpeg.is_empty())
                .map(|jpeg| jpeg.read().map(Picture::Thumbnail))
                .transpose()
                .context("cannot read a thumbnail")?,
            Form::Glyphs => match self.contents.values.get()? {
                Some(Values::Images(pixels)) => {
                    Some(Picture::Glyph(fewlabel_nn::vector::row(pixels.view(), row)))
                }
                _ => None,
            },
            _ => None,
        })
    }

    /// One for each of `rows`.
    pub fn previews(&self, rows: &[usize]) -> Result<Vec<Preview>> {
        let mut cells = HashMap::new();
        for ((input, span), sheet) in self.spans().zip(self.sheets()?) {
            let Some(sheet) = sheet else { continue };
            let mut own = Vec::from_iter(rows.iter().copied().filter(|row| span.contains(row)));
            own.sort_unstable();
            own.dedup();
            let (shown, found) = (
                self.shown_columns(sheet),
                sheet
                    .rows(&Vec::from_iter(own.iter().map(|row| input.own_row(row - span.start))))?,
            );
            let named =
                |mut all: Vec<Cell>| {
                    Vec::from_iter(shown.iter().map(|&place| {
                        (sheet.names[place].clone(), std::mem::take(&mut all[place]))
                    }))
                };
            cells.extend(own.into_iter().zip(found.into_iter().map(named)));
        }
        let is_narrow = self.reading.form == Form::Table
            || self.pool.points.ncols() < EMBEDDING_WIDTH
            || self.reading.is_partial;
        let needs_values = self.reading.form == Form::Texts || is_narrow && !self.has_pictures();
        let values = if needs_values { self.contents.values.get()?.as_ref() } else { None };
        let text_name = match &self.reading.columns[..] {
            [only] => only.name.as_str(),
            _ => "text",
        };
        let preview = |&row: &usize| Preview {
            text: if let Some(Values::Texts(texts)) = values {
                Some((text_name.to_owned(), texts[row].clone()))
            } else {
                None
            },
            cells: cells.get(&row).cloned().unwrap_or_else(|| self.numbers_as_cells(values, row)),
        };
        Ok(rows.iter().map(preview).collect())
    }

    /// All but the item's name, its label, its text, and what has no meaning for a reader.
    fn shown_columns(&self, sheet: &Sheet) -> Vec<usize> {
        let reading = &self.reading;
        let is_wide = reading.columns.len()
            >= if reading.form == Form::Table { MOST_NUMBERS } else { EMBEDDING_WIDTH };
        let features = reading.columns.iter().filter(|feature| {
            is_wide && feature.role == Role::Number || reading.form == Form::Texts
        });
        let names = features
            .map(|feature| &feature.name)
            .chain(&reading.id_column)
            .chain(&reading.label_column);
        let hidden = HashSet::<String>::from_iter(
            names.map(|name| name.to_lowercase()).chain([String::new()]),
        );
        let is_shown = |&place: &usize| {
            !sheet.is_bulky[place] && !hidden.contains(&sheet.names[place].to_lowercase())
        };
        (0..sheet.names.len()).filter(is_shown).take(MOST_NUMBERS).collect()
    }

    /// For an item without a table of its own.
    fn numbers_as_cells(&self, values: Option<&Values>, row: usize) -> Vec<(String, Cell)> {
        let Some(numbers) =
            values.and_then(Values::numbers).filter(|numbers| numbers.ncols() <= MOST_NUMBERS)
        else {
            return Vec::new();
        };
        let has_names = self.reading.columns.len() == numbers.ncols();
        let name = |place: usize| {
            if has_names { self.reading.columns[place].name.clone() } else { place.to_string() }
        };
        numbers
            .row(row)
            .iter()
            .enumerate()
            .map(|(place, &number)| (name(place), Cell::Single(number)))
            .collect()
    }
}
