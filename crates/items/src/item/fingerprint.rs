//! What tells an item's content from any other's.

use std::fmt;
use std::str::FromStr;

use anyhow::Context;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Letters first, so that no spreadsheet takes it for a number or a date.
const PREFIX: &str = "fp";

/// 64 bits of XXH3. Labels files hold these, so the way that they are made must never change.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Fingerprint(pub u64);

impl Fingerprint {
    pub fn of(bytes: &[u8]) -> Self {
        Self::of_parts(&[bytes])
    }

    /// Empty parts do not count, so a table of numbers alone agrees with an array of them.
    pub fn of_parts(parts: &[&[u8]]) -> Self {
        let parts = parts.iter().filter(|part| !part.is_empty());
        Self(parts.fold(0, |seed, part| xxh3_64_with_seed(part, seed)))
    }

    pub fn of_numbers(numbers: &[f32]) -> Self {
        Self::of(bytemuck::cast_slice(numbers))
    }

    /// Of a sequence of items.
    pub fn of_all(all: &[Self]) -> Self {
        Self::of(bytemuck::cast_slice(&Vec::from_iter(all.iter().map(|each| each.0))))
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{PREFIX}{:016x}", self.0)
    }
}

impl FromStr for Fingerprint {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let small = text.to_lowercase();
        let digits = small.strip_prefix(PREFIX).filter(|digits| digits.len() == 16);
        let number = digits.and_then(|digits| u64::from_str_radix(digits, 16).ok());
        number
            .map(Self)
            .with_context(|| format!("`{text}` is not a fingerprint as fewlabel writes it"))
    }
}

#[test]
fn it_is_the_xxh3_of_the_content() {
    // From `xxhsum -H3`.
    let found = Fingerprint::of(b"abc");
    assert_eq!(found.to_string(), "fp78af5f94892f3950");
    assert_eq!("FP78AF5F94892F3950".parse::<Fingerprint>().unwrap(), found);
    assert!("fp78af5f94892f395".parse::<Fingerprint>().is_err());
}
