//! The items of several inputs as one set. Names that are given never change.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use fewlabel_messages::counted;

use crate::{Fingerprint, Input, Items, MAX_ITEMS, Names};

/// A file that starts with so many rows of an earlier one is that one, grown.
const TELLING_ROWS: usize = 10;

impl Items {
    /// Adds the items of `more`, which come from one input, but for those that are here already.
    /// Returns the rows of `more` that were added.
    pub fn append(&mut self, mut more: Self) -> Result<Vec<usize>> {
        let (first, mut input) =
            (self.count(), more.inputs.pop().context("items without an input")?);
        let named = match &more.names {
            Names::Rows(count) => {
                let known = self.known_start(&input, &more.fingerprints);
                let numbers = (known..*count).zip(first..);
                self.free_names(&input, numbers.map(|(row, name)| (row, name.to_string(), None)))
            }
            Names::Texts(names) => {
                let named = names.iter().zip(&more.fingerprints).enumerate();
                self.free_names(
                    &input,
                    named.map(|(row, (name, &own))| (row, name.clone(), Some(own))),
                )
            }
        };
        let rows = Vec::from_iter(named.iter().map(|entry| entry.0));
        ensure!(
            first + rows.len() <= MAX_ITEMS,
            "with it there are more than the limit of {MAX_ITEMS} items"
        );
        self.notes.append(&mut more.notes);
        if rows.len() < more.count() {
            let known = counted(more.count() - rows.len(), "item");
            self.notes
                .push(format!("{} has {known} that came before", input.path.display()).into());
            input.taken = Some(rows.clone());
            more.values = more.values.select(&rows);
        }
        if rows.is_empty() {
            return Ok(rows);
        }
        self.values.append(more.values)?;
        self.fingerprints.extend(rows.iter().map(|&row| more.fingerprints[row]));
        let moved = |(row, label)| Some((first + rows.binary_search(&row).ok()?, label));
        self.labels.extend(more.labels.into_iter().filter_map(moved));
        let prefixes = named.iter().enumerate().filter(|(_, entry)| !entry.1.is_empty());
        input.prefixed = prefixes.map(|(place, entry)| (place, entry.1.clone())).collect();
        self.inputs.push(input);
        self.names = match (&self.names, more.names) {
            (Names::Rows(_), Names::Rows(_)) => Names::Rows(self.count()),
            (old, _) => {
                let new = named.into_iter().map(|(_, prefix, name)| prefix + &name);
                Names::Texts(old.iter().map(String::from).chain(new).collect())
            }
        };
        Ok(rows)
    }

    /// How many of the first rows of a file without ids came with an earlier input.
    fn known_start(&self, input: &Input, fingerprints: &[Fingerprint]) -> usize {
        let is_start = |earlier: &&Input| {
            (earlier.path == input.path || earlier.count >= TELLING_ROWS.min(input.count))
                && fingerprints.get(..earlier.count).map(Fingerprint::of_all)
                    == Some(earlier.fingerprint)
        };
        self.inputs.iter().filter(is_start).map(|earlier| earlier.count).max().unwrap_or(0)
    }

    /// (row, prefix, name) for those of the `offered` items that are new. A name that other content
    /// has taken gets the input's name before it, and a number too if that is taken as well.
    fn free_names(
        &self,
        input: &Input,
        offered: impl Iterator<Item = (usize, String, Option<Fingerprint>)>,
    ) -> Vec<(usize, String, String)> {
        let names = self.names.iter().map(String::from);
        let mut taken: HashMap<String, Option<Fingerprint>> =
            names.zip(self.fingerprints.iter().copied().map(Some)).collect();
        let title = input.path.file_name().map_or("added".into(), |name| name.to_string_lossy());
        let mut new = Vec::new();
        for (row, name, fingerprint) in offered {
            for attempt in 0.. {
                let prefix = match attempt {
                    0 => String::new(),
                    1 => format!("{title}/"),
                    _ => format!("{title} ({attempt})/"),
                };
                match taken.get(&format!("{prefix}{name}")) {
                    Some(&holder) if holder.is_some() && holder == fingerprint => break,
                    Some(_) => {}
                    None => {
                        taken.insert(format!("{prefix}{name}"), fingerprint);
                        new.push((row, prefix, name));
                        break;
                    }
                }
            }
        }
        new
    }

    /// Leaves out the items at `rows`, which ascend.
    pub fn remove(&mut self, rows: &[usize]) {
        if rows.is_empty() {
            return;
        }
        let stays = |row: &usize| rows.binary_search(row).is_err();
        let kept = Vec::from_iter((0..self.count()).filter(stays));
        self.values = self.values.select(&kept);
        self.fingerprints = kept.iter().map(|&row| self.fingerprints[row]).collect();
        self.names = Names::Texts(kept.iter().map(|&row| self.names.of(row).into()).collect());
        self.labels
            .retain_mut(|(row, _)| kept.binary_search(row).map(|place| *row = place).is_ok());
        let mut first = 0;
        for input in &mut self.inputs {
            let places =
                Vec::from_iter((0..input.taken_count()).filter(|place| stays(&(first + place))));
            first += input.taken_count();
            input
                .prefixed
                .retain_mut(|(old, _)| places.binary_search(old).map(|new| *old = new).is_ok());
            input.taken = Some(places.iter().map(|&place| input.own_row(place)).collect());
        }
    }
}
