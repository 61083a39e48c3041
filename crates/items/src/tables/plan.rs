//! How each column of a table is taken, and from a cell's text to its value.

use anyhow::{Context, Result, bail};
use fewlabel_messages::{Note, Setting};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::dates::{self, DayOrder};
use super::notation::{NumberReader, list_parts};
use crate::item::whole_number;
use crate::{Fingerprint, Form};

const GAPS: [&str; 13] =
    ["", "na", "n/a", "n.a.", "nan", "nat", "null", "none", "?", "-", ".", "#n/a", "<na>"];

/// How a column is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// Also `true` and `false`.
    Number,
    /// Of numbers.
    List,
    Category,
    /// Also a time. The order is that of dates such as 01/02/2024, if it is known.
    Date(Option<DayOrder>),
    Text,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Feature {
    pub name: String,
    pub role: Role,
    /// What follows each number, such as `kg`. Mostly it is empty.
    #[serde(default)]
    pub unit: String,
}

/// What a column's type, or its first rows, say of it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Number,
    /// Of numbers.
    List,
    /// Bytes, or other lists.
    Opaque,
    Other,
}

#[derive(Clone)]
pub(crate) struct Column {
    pub name: String,
    pub kind: Kind,
}

/// Places among a table's columns.
#[derive(Default)]
pub(super) struct Plan {
    pub form: Form,
    pub features: Vec<(usize, Feature)>,
    pub id: Option<usize>,
    pub label: Option<usize>,
    pub notes: Vec<Note>,
}

/// Rows, as the plan takes them.
#[derive(Default)]
pub(super) struct Parsed {
    pub numbers: Vec<f32>,
    pub categories: Vec<u64>,
    pub texts: Vec<String>,
    pub ids: Vec<String>,
    pub labels: Vec<String>,
    /// Each row's line, or its number in the file.
    pub places: Vec<usize>,
    pub notes: Vec<Note>,
}

pub(super) fn is_gap(cell: &str) -> bool {
    cell.len() <= 4 && GAPS.iter().any(|gap| cell.eq_ignore_ascii_case(gap))
}

/// The same for all spellings of a value, and 0 for a gap.
pub(super) fn category(cell: &str) -> u64 {
    let spelling = match whole_number(cell) {
        _ if is_gap(cell) => return 0,
        Some(number) => number.to_string(),
        None => Vec::from_iter(cell.split_whitespace()).join(" ").to_lowercase().nfc().collect(),
    };
    Fingerprint::of(spelling.as_bytes()).0
}

/// Puts one more column's text after a row's others.
pub(super) fn join_text(text: &mut String, cell: &str) {
    if !text.is_empty() && !cell.is_empty() {
        text.push('\n');
    }
    text.push_str(&cell.replace("\r\n", "\n"));
}

impl Role {
    pub fn gives_numbers(self) -> bool {
        matches!(self, Self::Number | Self::List | Self::Date(_))
    }
}

impl Plan {
    /// Adds the numbers in `cell`, which is on `line`.
    #[inline(always)]
    pub fn push_numbers(
        &self,
        feature: &Feature,
        cell: &str,
        (reader, line): (&mut NumberReader, usize),
        out: &mut Vec<f32>,
    ) -> Result<()> {
        // Nearly every cell of a large table ends here.
        if feature.role == Role::Number
            && let Some(number) = reader.read_plain(cell).filter(|number| number.is_finite())
        {
            out.push(number);
            return Ok(());
        }
        self.push_others(feature, cell, (reader, line), out)
    }

    fn push_others(
        &self,
        Feature { name, role, unit }: &Feature,
        cell: &str,
        (reader, line): (&mut NumberReader, usize),
        out: &mut Vec<f32>,
    ) -> Result<()> {
        let number = match role {
            Role::List => {
                let parts = list_parts(cell)
                    .with_context(|| format!("`{name}` is not a whole list in brackets"))?;
                for text in parts {
                    let number =
                        fast_float2::parse(text).ok().filter(|number: &f32| number.is_finite());
                    out.push(number.with_context(|| {
                        format!("`{name}` has `{text}`, which is not a finite number")
                    })?);
                }
                return Ok(());
            }
            Role::Date(order) => dates::days(cell, *order),
            _ if unit.is_empty() => reader.read(cell, line),
            _ => reader.read(cell.strip_suffix(unit).unwrap_or(cell).trim_end(), line),
        };
        match number {
            Some(number) if number.is_finite() => out.push(number),
            _ if is_gap(cell) => out.push(self.gap(name)?),
            _ => {
                let kind = if *role == Role::Number {
                    "a finite number"
                } else {
                    "a date like the others"
                };
                bail!(
                    Setting::ColumnKind
                        .error(format!("`{name}` has `{cell}`, which is not {kind}"))
                )
            }
        }
        Ok(())
    }

    pub fn gap(&self, name: &str) -> Result<f32> {
        if self.form != Form::Table {
            bail!(
                Setting::Features.error(format!(
                    "`{name}` is empty or NaN, and only a plain table may have gaps"
                ))
            );
        }
        Ok(f32::NAN)
    }
}
