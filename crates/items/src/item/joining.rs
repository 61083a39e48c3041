//! The items of several inputs as one set. Names that are given never change.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Context, Result, ensure};
use fewlabel_messages::counted;

use crate::{Input, Items, MAX_ITEMS, Names};

impl Items {
    /// Adds the items of `more`, which come from one input, but for those that are here already.
    /// Those still bring their labels. Returns the rows of `more` that were added.
    pub fn append(&mut self, mut more: Self) -> Result<Vec<usize>> {
        let (first, mut input) =
            (self.count(), more.inputs.pop().context("items without an input")?);
        let mut homes = self.twins(&input, &more);
        let rows = Vec::from_iter((0..more.count()).filter(|&row| homes[row].is_none()));
        let wanted = rows.iter().zip(first..).map(|(&row, number)| match &more.names {
            Names::Rows(_) => number.to_string(),
            Names::Texts(names) => names[row].clone(),
        });
        let named = self.free_names(&input, wanted);
        ensure!(
            first + rows.len() <= MAX_ITEMS,
            "with it there are more than the limit of {MAX_ITEMS} items"
        );
        self.notes.append(&mut more.notes);
        rows.iter().zip(first..).for_each(|(&row, home)| homes[row] = Some(home));
        let moved = more.labels.drain(..).filter_map(|(row, label)| Some((homes[row]?, label)));
        self.labels = BTreeMap::from_iter(self.labels.drain(..).chain(moved)).into_iter().collect();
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
        let prefixes = named.iter().enumerate().filter(|(_, entry)| !entry.0.is_empty());
        input.prefixed = prefixes.map(|(place, entry)| (place, entry.0.clone())).collect();
        if let Some((place, prefix)) = input.prefixed.first() {
            let (count, name) = (counted(input.prefixed.len(), "name"), &named[*place].1);
            self.notes.push(format!(
                "other items have taken {count}, so `{name}` is called `{prefix}{name}`. Corrected items need a new fit, not an addition"
            ).into());
        }
        self.inputs.push(input);
        self.names = match (&self.names, more.names) {
            (Names::Rows(_), Names::Rows(_)) => Names::Rows(self.count()),
            (old, _) => {
                let new = named.into_iter().map(|(prefix, name)| prefix + &name);
                Names::Texts(old.iter().map(String::from).chain(new).collect())
            }
        };
        Ok(rows)
    }

    /// (prefix, name) for each of the `wanted` names. One that is taken gets the input's name before
    /// it, and a number too if that is taken as well.
    fn free_names(
        &self,
        input: &Input,
        wanted: impl Iterator<Item = String>,
    ) -> Vec<(String, String)> {
        let mut taken = HashSet::<String>::from_iter(self.names.iter().map(String::from));
        let title = input.path.file_name().map_or("added".into(), |name| name.to_string_lossy());
        let prefix = |attempt| match attempt {
            0 => String::new(),
            1 => format!("{title}/"),
            _ => format!("{title} ({attempt})/"),
        };
        let claim = |name: String| {
            let free = (0..).map(prefix).find(|prefix| taken.insert(format!("{prefix}{name}")));
            (free.expect("a free name"), name)
        };
        wanted.map(claim).collect()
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
