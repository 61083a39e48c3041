//! Numbers as a delimited file writes them.

use anyhow::{Result, bail};
use fewlabel_messages::Setting;
use serde::{Deserialize, Serialize};

const SPACERS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}'];
const CURRENCIES: [char; 5] = ['$', '€', '£', '¥', '₹'];

/// The mark before the decimals. The other one may group thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Notation {
    Point,
    Comma,
}

impl Notation {
    pub(crate) fn of(cells: Vec<&str>, separator: u8) -> Self {
        // Only a cell with a mark can tell.
        let marked = Vec::from_iter(
            cells.iter().map(|cell| cell.trim()).filter(|cell| cell.contains(['.', ','])),
        );
        if !marked.iter().any(|cell| cell.contains(',') && Self::Comma.read(cell).is_some()) {
            return Self::Point;
        }
        let readable =
            |notation: Self| marked.iter().filter(|cell| notation.read(cell).is_some()).count();
        // 1,234 can be either. Semicolons go with decimal commas.
        if readable(Self::Comma) + usize::from(separator == b';') > readable(Self::Point) {
            Self::Comma
        } else {
            Self::Point
        }
    }

    #[inline]
    pub(crate) fn read(self, cell: &str) -> Option<f32> {
        let plain = (self == Self::Point).then(|| fast_float2::parse(cell).ok());
        plain.flatten().or_else(|| self.read_styled(cell).map(|number| number as f32))
    }

    /// Also with thousands, a currency, a percent sign, or brackets for a minus.
    pub(crate) fn read_styled(self, cell: &str) -> Option<f64> {
        if let Some(truth) =
            ["false", "true"].iter().position(|word| cell.eq_ignore_ascii_case(word))
        {
            return Some(truth as f64);
        }
        let bracketed = cell.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
        let signed = bracketed.or_else(|| cell.strip_prefix(['-', '\u{2212}']));
        let bare = signed.unwrap_or(cell).trim_matches(CURRENCIES).trim();
        let (bare, exponent) =
            bare.strip_suffix('%').map_or((bare, ""), |bare| (bare.trim_end(), "e-2"));
        let (decimal, grouping) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        let (whole, fraction) = bare.split_once(decimal).unwrap_or((bare, ""));
        let is_spacer = |letter: char| letter == grouping || SPACERS.contains(&letter);
        let mut groups = whole.split(is_spacer);
        let first = groups.next()?;
        let may_lead = (1..=3).contains(&first.len()) && !first.starts_with('0');
        if !groups.all(|group| group.len() == 3 && may_lead) {
            return None;
        }
        let point = if fraction.is_empty() { "" } else { "." };
        let number: f64 =
            format!("{}{point}{fraction}{exponent}", whole.replace(is_spacer, "")).parse().ok()?;
        Some(if signed.is_some() { -number } else { number })
    }
}

/// Reads each cell on its own evidence, so that no number depends on the other rows. They can only
/// show that a cell such as `1,250` was ambiguous, which is an error.
#[derive(Clone)]
pub(crate) struct NumberReader {
    /// For a cell that reads both ways. Without it, the cell's mark is a decimal mark.
    preferred: Option<Notation>,
    /// The other notation is not tried.
    is_strict: bool,
    /// By notation: the line and the text of a cell that reads both ways and was read so.
    assumed: [Option<(usize, String)>; 2],
    /// By notation: a cell that reads only so.
    shown: [Option<(usize, String)>; 2],
}

impl NumberReader {
    pub fn preferring(preferred: Option<Notation>) -> Self {
        Self { preferred, is_strict: false, assumed: [None, None], shown: [None, None] }
    }

    pub fn strict(notation: Notation) -> Self {
        Self { is_strict: true, ..Self::preferring(Some(notation)) }
    }

    pub fn read(&mut self, cell: &str, line: usize) -> Option<f32> {
        self.read_plain(cell).or_else(|| self.read_either_way(cell, line))
    }

    /// A number with a decimal point that says nothing new of the notation.
    #[inline(always)]
    pub fn read_plain(&self, cell: &str) -> Option<f32> {
        let may_be_grouped = || cell.len() > 4 && cell.as_bytes()[cell.len() - 4] == b'.';
        let is_plain = self.preferred == Some(Notation::Point)
            && (self.assumed[Notation::Point as usize].is_some() || !may_be_grouped());
        if is_plain { fast_float2::parse(cell).ok() } else { None }
    }

    fn read_either_way(&mut self, cell: &str, line: usize) -> Option<f32> {
        if let Some(notation) = self.preferred.filter(|_| self.is_strict) {
            return notation.read(cell);
        }
        let readings = [Notation::Point, Notation::Comma].map(|notation| notation.read(cell));
        let own = if cell.contains(',') { Notation::Comma } else { Notation::Point };
        let (record, notation) = match readings {
            [Some(point), Some(comma)] if point.to_bits() != comma.to_bits() => {
                (&mut self.assumed, self.preferred.unwrap_or(own))
            }
            [Some(_), None] => (&mut self.shown, Notation::Point),
            [None, Some(_)] => (&mut self.shown, Notation::Comma),
            [same, _] => return same,
        };
        record[notation as usize].get_or_insert_with(|| (line, cell.to_owned()));
        readings[notation as usize]
    }

    /// Takes in what `later` has seen, and fails if a cell was read against the others' notation.
    pub fn join(&mut self, later: Self) -> Result<()> {
        let own = self.assumed.iter_mut().chain(&mut self.shown);
        for (own, later) in own.zip(later.assumed.into_iter().chain(later.shown)) {
            *own = own.take().or(later);
        }
        for (one, other) in [(0, 1), (1, 0)] {
            let against = self.shown[other].as_ref().or(self.assumed[other].as_ref());
            if let Some(((line, cell), (other_line, other_cell))) =
                self.assumed[one].as_ref().zip(against)
            {
                bail!(Setting::Decimal.error(format!(
                    "line {line}: `{cell}` can be read in two ways, and `{other_cell}` on line {other_line} is not written as expected"
                )));
            }
        }
        Ok(())
    }
}

/// The texts of the numbers in a cell such as `[0.1, 0.2]`, `[0.1 0.2]` or `[np.float32(0.1)]`.
pub(crate) fn list_parts(cell: &str) -> Option<impl Iterator<Item = &str>> {
    let parts = cell
        .strip_prefix('[')?
        .strip_suffix(']')?
        .split([',', ' ', '\n'])
        .filter(|part| !part.is_empty());
    Some(
        parts.map(|part| {
            part.split_once('(').map_or(part, |(_, number)| number.trim_end_matches(')'))
        }),
    )
}

#[test]
fn styled_numbers_are_read_and_a_mix_of_notations_is_named() {
    let mut reader = NumberReader::preferring(Some(Notation::Comma));
    let cells = ["1,250", "1.234,5", "12,5 %", "(1 000,5)", "3,20 €", "\u{2212}2"];
    assert_eq!(
        cells.map(|cell| reader.read(cell, 1).unwrap()),
        [1.25, 1234.5, 0.125, -1000.5, 3.2, -2.0]
    );
    assert!(reader.clone().join(reader.clone()).is_ok());
    assert_eq!([reader.read("0.95", 7), reader.read("1.2.3", 8)], [Some(0.95), None]);
    assert!(reader.clone().join(reader).unwrap_err().to_string().contains("`0.95` on line 7"));
}
