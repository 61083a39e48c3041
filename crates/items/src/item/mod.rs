//! Items: each has a name, a fingerprint of its content, and its raw form.

mod fingerprint;
mod joining;
mod names;
mod register;
mod twins;
mod values;

use std::path::PathBuf;

use fewlabel_messages::Note;
use serde::{Deserialize, Serialize};

pub use fingerprint::Fingerprint;
pub use names::Names;
pub(crate) use names::whole_number;
pub use register::{Found, Lost, Register};
pub use values::{Table, Values};

use crate::{Format, Original, ReadOptions, Reading};

#[derive(Clone, Debug)]
pub struct Items {
    pub values: Values,
    pub names: Names,
    pub fingerprints: Vec<Fingerprint>,
    /// (row, label) pairs that came with the items. They are never among the values.
    pub labels: Vec<(usize, String)>,
    pub reading: Reading,
    /// Where the items came from, in their order.
    pub inputs: Vec<Input>,
    /// What was left out or assumed, to show to the user.
    pub notes: Vec<Note>,
}

/// A file or a folder that items came from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Input {
    /// Absolute. It is empty for items that came from memory.
    pub path: PathBuf,
    pub format: Format,
    /// They give the same items again.
    pub options: ReadOptions,
    /// How many items it holds, and the fingerprint of them all.
    pub count: usize,
    pub fingerprint: Fingerprint,
    /// Which of those are here, unless all are.
    pub taken: Option<Vec<usize>>,
    /// The places among the taken items whose names have the input's name before them, and that
    /// name.
    pub prefixed: Vec<(usize, String)>,
    /// A table's own bytes, for showing and exporting its rows.
    #[serde(skip)]
    pub original: Option<Original>,
}

impl Input {
    pub fn taken_count(&self) -> usize {
        self.taken.as_ref().map_or(self.count, Vec::len)
    }

    /// The input's own row of the taken item at `place`.
    pub fn own_row(&self, place: usize) -> usize {
        self.taken.as_ref().map_or(place, |taken| taken[place])
    }

    /// The input's own name of the taken item at `place`, which is called `name`.
    pub fn own_name<'a>(&self, place: usize, name: &'a str) -> &'a str {
        let found = self.prefixed.binary_search_by_key(&place, |entry| entry.0);
        found.ok().and_then(|found| name.strip_prefix(&self.prefixed[found].1)).unwrap_or(name)
    }
}

impl Items {
    pub(crate) fn new(values: Values, fingerprints: Vec<Fingerprint>) -> Self {
        Self {
            names: Names::Rows(fingerprints.len()),
            reading: Reading { form: values.form(), ..Reading::default() },
            values,
            fingerprints,
            labels: Vec::new(),
            inputs: Vec::new(),
            notes: Vec::new(),
        }
    }

    pub fn count(&self) -> usize {
        self.fingerprints.len()
    }

    /// An input that holds just these items.
    pub(crate) fn as_input(&self) -> Input {
        let fingerprint = Fingerprint::of_all(&self.fingerprints);
        Input { count: self.count(), fingerprint, ..Input::default() }
    }
}

impl From<Values> for Items {
    /// Items that are named by their row numbers.
    fn from(values: Values) -> Self {
        let values = values.by_rows();
        let fingerprints = values.fingerprints();
        let items = Self::new(values, fingerprints);
        Self { inputs: vec![items.as_input()], ..items }
    }
}
