//! What a column holds, judged by its name and by a sample of its cells.

use std::collections::HashSet;

use super::dates;
use super::notation::{Notation, NumberReader, list_parts};
use super::plan::{Role, category, is_gap};

/// The last word of a name whose whole numbers are codes.
const CODE_WORDS: &str = "account branch cep code codes cp department dept district npa pin plz postal \
    postcode postleitzahl region sku store type zip zipcode";
/// A column of whole numbers with no more values than this could be a label.
const FEW_VALUES: usize = 30;
/// A column is of a kind if this share of its cells is. The other cells are faults.
const MOST: f64 = 0.9;
/// Prose has at least this many words in a cell, on average.
const PROSE_WORDS: f64 = 2.5;
/// Prose with more different values than this is no list of categories.
const MANY_PHRASES: usize = 200;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Guess {
    Role(Role),
    /// A number, and this many different whole ones.
    FewWhole(usize),
    /// Whole numbers that rise by 1.
    Counter,
    /// Short values that seldom repeat.
    Identifiers,
    /// Dates such as 01/02/2024, none of which shows its order.
    UnclearDates,
    Empty,
}

pub(super) struct Profile {
    pub guess: Guess,
    /// The share of the cells that are gaps.
    pub gaps: f64,
    /// Of all cells together.
    pub letters: usize,
    /// See [`Feature::unit`](super::Feature::unit).
    pub unit: String,
}

pub(super) fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for letter in name.chars() {
        // As in `postalCode`.
        if letter.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(letter);
    }
    let words = spaced.split(|letter: char| !letter.is_alphanumeric());
    words.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

impl Profile {
    pub fn of(name: &str, sample: &[String], notation: Notation) -> Self {
        let cells = Vec::from_iter(sample.iter().map(String::as_str).filter(|cell| !is_gap(cell)));
        let unit = common_unit(&cells, notation).unwrap_or_default();
        Self {
            guess: if unit.is_empty() {
                guess(name, &cells, notation)
            } else {
                Guess::Role(Role::Number)
            },
            unit: unit.into(),
            gaps: 1.0 - cells.len() as f64 / sample.len().max(1) as f64,
            letters: cells.iter().map(|cell| cell.len()).sum(),
        }
    }
}

/// The one word that follows a number in all `cells`.
fn common_unit<'a>(cells: &[&'a str], notation: Notation) -> Option<&'a str> {
    let unit = cells.first()?.trim_start_matches(|letter: char| {
        letter.is_ascii_digit() || "+-., \u{a0}".contains(letter)
    });
    let has_it = |cell: &&str| {
        cell.strip_suffix(unit).and_then(|number| notation.read(number.trim_end())).is_some()
    };
    (unit.starts_with(|letter: char| letter.is_alphabetic() || letter == '°')
        && !unit.contains(' ')
        && cells.iter().all(has_it))
    .then_some(unit)
}

fn guess(name: &str, cells: &[&str], notation: Notation) -> Guess {
    let Some(first) = cells.first() else { return Guess::Empty };
    if list_parts(first)
        .and_then(|mut parts| parts.next())
        .is_some_and(|part| part.parse::<f32>().is_ok())
    {
        return Guess::Role(Role::List);
    }
    let mut reader = NumberReader::preferring(Some(notation));
    let numbers = Vec::from_iter(cells.iter().filter_map(|cell| reader.read(cell, 0)));
    let (count, share) = (cells.len(), numbers.len() as f64 / cells.len() as f64);
    if share >= MOST {
        return of_numbers(name, cells, &numbers);
    }
    let distinct = distinct(cells);
    if share >= 0.5 && 3 * distinct > count {
        return Guess::Role(Role::Number);
    }
    if let Some(order) = dates::order_of(cells, MOST) {
        return order.map_or(Guess::UnclearDates, |order| Guess::Role(Role::Date(order)));
    }
    // Chinese, Japanese and Thai have no spaces, and about two letters to a word.
    let is_unspaced =
        |letter: &char| matches!(letter, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}');
    let words = |cell: &&str| {
        cell.split_whitespace().count() + cell.chars().filter(is_unspaced).count() / 2
    };
    let is_prose = cells.iter().map(words).sum::<usize>() as f64 >= PROSE_WORDS * count as f64;
    if is_prose && (4 * distinct > count || distinct > MANY_PHRASES) {
        Guess::Role(Role::Text)
    } else {
        repeating(distinct, count)
    }
}

fn distinct(cells: &[&str]) -> usize {
    HashSet::<u64>::from_iter(cells.iter().map(|cell| category(cell))).len()
}

fn repeating(distinct: usize, count: usize) -> Guess {
    if 4 * distinct <= 3 * count { Guess::Role(Role::Category) } else { Guess::Identifiers }
}

fn of_numbers(name: &str, cells: &[&str], numbers: &[f32]) -> Guess {
    if numbers.iter().any(|number| number.fract() != 0.0) {
        return Guess::Role(Role::Number);
    }
    let (count, distinct) = (cells.len(), distinct(cells));
    let wholes = Vec::from_iter(cells.iter().filter_map(|cell| crate::item::whole_number(cell)));
    // A sample has jumps between its runs of rows.
    let steps = wholes.array_windows().filter(|[a, b]| a.checked_add(1) == Some(*b)).count();
    if count > 5 && distinct == count && steps as f64 >= MOST * (count - 1) as f64 {
        return Guess::Counter;
    }
    let are_digits = cells.iter().all(|cell| cell.bytes().all(|digit| digit.is_ascii_digit()));
    let has_leading_zeros =
        are_digits && cells.iter().any(|cell| cell.len() > 1 && cell.starts_with('0'));
    let is_named_so = words(name)
        .last()
        .is_some_and(|word| CODE_WORDS.split_whitespace().any(|code| code == word));
    // Amounts that repeat are round, and differ in length.
    let are_alike = are_digits
        && cells.iter().all(|cell| cell.len() == cells[0].len() && cell.len() >= 5)
        && 2 * wholes.iter().filter(|&whole| whole % 5 == 0).count() < count;
    // 32 bits cannot tell long ids apart, and no quantity has them all so long.
    let are_long = are_digits && cells.iter().all(|cell| cell.len() >= 15);
    if has_leading_zeros || is_named_so || are_long || are_alike && 5 * distinct <= count {
        repeating(distinct, count)
    } else if count > 5
        && (2..=FEW_VALUES.min(count / 3)).contains(&distinct)
        && wholes.len() == count
    {
        Guess::FewWhole(distinct)
    } else {
        Guess::Role(Role::Number)
    }
}
