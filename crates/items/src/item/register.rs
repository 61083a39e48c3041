//! Finds the item that a label is meant for, by its name and its fingerprint.

use std::collections::HashMap;

use crate::{Fingerprint, Names};

#[derive(Clone, Debug)]
pub struct Register {
    pub names: Names,
    pub fingerprints: Vec<Fingerprint>,
    /// (row, fingerprint) pairs, ascending: what items had before they were corrected.
    pub former: Vec<(usize, Fingerprint)>,
    /// The column that named the items. A labels file may use it in place of `item`.
    pub id_column: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Found {
    pub row: usize,
    /// If not, the fingerprint alone led to it.
    pub has_name: bool,
}

/// Why a label has no item.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lost {
    NoSuchName,
    /// No item has its content.
    Gone,
    /// Several have its content, and none of them its name.
    Ambiguous,
}

impl Register {
    pub fn count(&self) -> usize {
        self.fingerprints.len()
    }

    /// Whether the item at `row` has `fingerprint`, or had it.
    pub fn answers_to(&self, row: usize, fingerprint: Fingerprint) -> bool {
        self.fingerprints[row] == fingerprint
            || self.former.binary_search(&(row, fingerprint)).is_ok()
    }

    /// For each name, the item that has both it and the fingerprint, else the one item with the
    /// fingerprint. Without a fingerprint the name decides.
    pub fn find(
        &self,
        names: &[&str],
        fingerprints: &[Option<Fingerprint>],
    ) -> Vec<Result<Found, Lost>> {
        let by_both = |(row, fingerprint): (Option<usize>, &Option<Fingerprint>)| {
            row.filter(|&row| fingerprint.is_none_or(|wanted| self.answers_to(row, wanted)))
        };
        let named =
            Vec::from_iter(self.names.find(names).into_iter().zip(fingerprints).map(by_both));
        let open = named.iter().zip(fingerprints).filter(|(row, _)| row.is_none());
        let mut holders: HashMap<Fingerprint, Result<usize, Lost>> =
            open.filter_map(|(_, &wanted)| Some((wanted?, Err(Lost::Gone)))).collect();
        if !holders.is_empty() {
            let now = self.fingerprints.iter().copied().enumerate();
            for (row, fingerprint) in now.chain(self.former.iter().copied()) {
                holders.entry(fingerprint).and_modify(|found| {
                    let is_only = *found == Err(Lost::Gone) || *found == Ok(row);
                    *found = if is_only { Ok(row) } else { Err(Lost::Ambiguous) };
                });
            }
        }
        let settle =
            |(row, fingerprint): (Option<usize>, &Option<Fingerprint>)| match (row, fingerprint) {
                (Some(row), _) => Ok(Found { row, has_name: true }),
                (None, Some(wanted)) => holders[wanted].map(|row| Found { row, has_name: false }),
                (None, None) => Err(Lost::NoSuchName),
            };
        named.into_iter().zip(fingerprints).map(settle).collect()
    }
}
