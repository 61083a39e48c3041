//! Which items of an input came before. Equal items that are new rows or files did not.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use crate::{Fingerprint, Format, Input, Items, Names};

/// So many shared rows are no coincidence.
const TELLING_ROWS: usize = 10;
/// Two tables are versions of one if they share this much of the smaller one's unique rows. Two
/// samples of one population share 37% at most.
const SHARED_BY_VERSIONS: f64 = 0.8;

impl Items {
    /// For each item of `more`, which `input` holds, the row at which it is here already.
    pub(super) fn twins(&self, input: &Input, more: &Self) -> Vec<Option<usize>> {
        match &more.names {
            Names::Rows(_) => self.twins_by_content(input, &more.fingerprints),
            Names::Texts(names) => self.twins_by_name(input, names, &more.fingerprints),
        }
    }

    /// Each item's input and its place among those taken from it.
    fn origins(&self) -> impl Iterator<Item = (&Input, usize)> {
        self.inputs.iter().flat_map(|input| (0..input.taken_count()).map(move |at| (input, at)))
    }

    /// Rows without ids came before only if the file is an earlier one, grown or rearranged.
    fn twins_by_content(&self, input: &Input, offered: &[Fingerprint]) -> Vec<Option<usize>> {
        let is_start = |earlier: &&Input| {
            (earlier.path == input.path || earlier.count >= TELLING_ROWS.min(input.count))
                && offered.get(..earlier.count).map(Fingerprint::of_all)
                    == Some(earlier.fingerprint)
        };
        let start = self.inputs.iter().filter(is_start).map(|earlier| earlier.count).max();
        let (unique, mut rest) = (unique_ones(offered), &self.fingerprints[..]);
        let parts = self.inputs.iter().filter_map(|input| rest.split_off(..input.taken_count()));
        let is_version = parts.chain([&self.fingerprints[..]]).map(unique_ones).any(|earlier| {
            let shared = earlier.intersection(&unique).count();
            shared >= TELLING_ROWS
                && shared as f64 >= SHARED_BY_VERSIONS * earlier.len().min(unique.len()) as f64
        });
        let known = if is_version { offered.len() } else { start.unwrap_or(0) };
        let mut free = Unclaimed::new(&self.fingerprints, 0..self.count());
        let twin = |(row, &own)| (row < known).then(|| free.claim(own)).flatten();
        offered.iter().enumerate().map(twin).collect()
    }

    /// By its content and its own name or its path. In a folder that came before, also by its
    /// content alone if that has left its old place.
    fn twins_by_name(
        &self,
        input: &Input,
        names: &[String],
        offered: &[Fingerprint],
    ) -> Vec<Option<usize>> {
        let (mut rows, mut in_folder) = (HashMap::<(PathBuf, _), _>::new(), Vec::new());
        for (row, (earlier, place)) in self.origins().enumerate() {
            let (name, fingerprint) = (self.names.of(row), self.fingerprints[row]);
            let own = earlier.own_name(place, &name);
            rows.insert((own.into(), fingerprint), row);
            if earlier.format == Format::Files {
                rows.insert((earlier.path.join(own), fingerprint), row);
                in_folder.extend((earlier.path == input.path).then_some(row));
            }
        }
        let twin = |(name, &own): (&String, &Fingerprint)| {
            let at = |path: PathBuf| rows.get(&(path, own)).copied();
            at(input.path.join(name)).or_else(|| at(name.into()))
        };
        let twins = Vec::from_iter(names.iter().zip(offered).map(twin));
        let stayed = HashSet::<&usize>::from_iter(twins.iter().flatten());
        in_folder.retain(|row| !stayed.contains(row));
        let mut moved = Unclaimed::new(&self.fingerprints, in_folder.into_iter());
        twins.iter().zip(offered).map(|(twin, &own)| twin.or_else(|| moved.claim(own))).collect()
    }
}

/// Rows by their content. Each is handed out once.
struct Unclaimed(HashMap<Fingerprint, Vec<usize>>);

impl Unclaimed {
    fn new(fingerprints: &[Fingerprint], rows: impl DoubleEndedIterator<Item = usize>) -> Self {
        let mut holders = HashMap::<_, Vec<_>>::new();
        rows.rev().for_each(|row| holders.entry(fingerprints[row]).or_default().push(row));
        Self(holders)
    }

    fn claim(&mut self, fingerprint: Fingerprint) -> Option<usize> {
        self.0.get_mut(&fingerprint)?.pop()
    }
}

fn unique_ones(fingerprints: &[Fingerprint]) -> HashSet<Fingerprint> {
    let mut sorted = fingerprints.to_vec();
    sorted.sort_unstable();
    sorted.chunk_by(|a, b| a == b).filter(|equal| equal.len() == 1).map(|equal| equal[0]).collect()
}
