//! Finds the user's own file of an item, also if it has moved within its folder.

use std::collections::HashMap;
use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Result, bail};
use fewlabel_items::{Fingerprint, Format, Input, ItemFile, Items, ReadOptions};
use fewlabel_messages::{Setting, Silent};
use fewlabel_nn::cached;

use crate::Corpus;

/// The files of one input.
pub(crate) struct InputFiles<'a> {
    corpus: &'a Corpus,
    input: &'a Input,
    first_row: usize,
    /// Where the input may lie, the likeliest first.
    places: Vec<&'a Path>,
    /// All that those places hold now. They are read once a file is missed.
    present: OnceLock<HashMap<Fingerprint, (&'a Path, String)>>,
}

impl<'a> InputFiles<'a> {
    pub fn new(
        corpus: &'a Corpus,
        input: &'a Input,
        first_row: usize,
        places: Vec<&'a Path>,
    ) -> Self {
        Self { corpus, input, first_row, places, present: OnceLock::new() }
    }

    /// Only a file with the item's fingerprint will do.
    pub fn open(&self, row: usize) -> Result<ItemFile> {
        let (register, mut fault) = (&self.corpus.register, None);
        let (name, wanted) = (register.names.of(row), register.fingerprints[row]);
        let own = self.input.own_name(row - self.first_row, &name);
        let moved = std::iter::once_with(|| cached(&self.present, || self.list()).get(&wanted));
        let usual = self.places.iter().map(|&place| (place, own));
        for (place, name) in usual.chain(moved.flatten().map(|(place, name)| (*place, &**name))) {
            match ItemFile::open(self.input, place, name, self.corpus.reading.form) {
                Ok(file) if file.fingerprint == wanted => return Ok(file),
                Ok(file) => {
                    fault = Some(format!(
                        "{} is no longer the file that was labelled",
                        file.path.display()
                    ))
                }
                Err(error) => drop(fault.get_or_insert(format!("{error:#}"))),
            }
        }
        bail!(Setting::Source.error(fault.unwrap_or_default()))
    }

    fn list(&self) -> HashMap<Fingerprint, (&'a Path, String)> {
        let like = Some(self.corpus.reading.clone());
        let (options, mut present) =
            (ReadOptions { like, ..self.input.options.clone() }, HashMap::new());
        for &place in &self.places {
            if let Ok(Items { names, fingerprints, .. }) =
                Items::read_all(&[place], &options, &Silent)
            {
                present.extend(
                    fingerprints.into_iter().zip(names.iter().map(|name| (place, name.into()))),
                );
            }
        }
        present
    }
}

impl Corpus {
    /// The user's own image file of an item, if it has one that is still as it was. A kind that few
    /// programs read comes as a PNG.
    pub fn image_file(&self, row: usize) -> Option<Vec<u8>> {
        let (input, span) = self.spans().find(|(_, span)| span.contains(&row))?;
        let files = InputFiles::new(self, input, span.start, vec![&input.path]);
        let file = (self.has_pictures() && input.format == Format::Files)
            .then(|| files.open(row))?
            .ok()?;
        file.converted.or_else(|| std::fs::read(file.path).ok())
    }
}
