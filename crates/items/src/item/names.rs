//! What items are called.

use std::borrow::Cow;
use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

#[derive(Clone, Debug, PartialEq)]
pub enum Names {
    /// This many items, named by their row numbers from 0.
    Rows(usize),
    /// Paths or ids, all different.
    Texts(Vec<String>),
}

impl Names {
    pub fn count(&self) -> usize {
        match self {
            Self::Rows(count) => *count,
            Self::Texts(names) => names.len(),
        }
    }

    pub fn of(&self, row: usize) -> Cow<'_, str> {
        match self {
            Self::Rows(_) => row.to_string().into(),
            Self::Texts(names) => names[row].as_str().into(),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Cow<'_, str>> {
        (0..self.count()).map(|row| self.of(row))
    }

    /// The row of each of `wanted`. A name that a spreadsheet or another system has respelt is
    /// found too, unless that spelling fits several items.
    pub fn find(&self, wanted: &[&str]) -> Vec<Option<usize>> {
        let names = match self {
            Self::Rows(count) => {
                return wanted
                    .iter()
                    .map(|name| loosely(name).parse().ok().filter(|row| row < count))
                    .collect();
            }
            Self::Texts(names) => names,
        };
        let mut exact: HashMap<&str, Option<usize>> =
            wanted.iter().map(|&name| (name, None)).collect();
        for (row, name) in names.iter().enumerate() {
            exact.entry(name).and_modify(|found| *found = Some(row));
        }
        let mut loose: HashMap<String, Vec<usize>> = wanted
            .iter()
            .filter(|&name| exact[name].is_none())
            .map(|name| (loosely(name), Vec::new()))
            .collect();
        if !loose.is_empty() {
            for (row, name) in names.iter().enumerate() {
                loose.entry(loosely(name)).and_modify(|found| found.push(row));
            }
        }
        let only_loose =
            |name| loose.get(&loosely(name)).filter(|rows| rows.len() == 1).map(|rows| rows[0]);
        wanted.iter().map(|&name| exact[name].or_else(|| only_loose(name))).collect()
    }
}

/// The same for `007`, `7` and `7.0`.
pub(crate) fn whole_number(text: &str) -> Option<i128> {
    let parts = text.split_once(['.', ',']);
    let whole = parts.filter(|(_, decimals)| decimals.bytes().all(|digit| digit == b'0'));
    whole.map_or(text, |parts| parts.0).trim().parse().ok()
}

/// The same for all spellings of a whole number, and for `.\A\b.png` and `a/b.png`.
fn loosely(name: &str) -> String {
    match (whole_number(name), name.parse::<f64>()) {
        (Some(number), _) => number.to_string(),
        (_, Ok(number)) if number.fract() == 0.0 && number.abs() < 1e6 => number.to_string(),
        _ => Vec::from_iter(name.split_whitespace())
            .join(" ")
            .replace('\\', "/")
            .trim_start_matches("./")
            .to_lowercase()
            .nfc()
            .collect(),
    }
}
