//! Vectors that were made elsewhere, and which item each belongs to.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fewlabel_items::{Form, Items, Names, ReadOptions, Values};
use fewlabel_messages::{Error, Progress};
use ndarray::{Array2, Axis};

pub struct SuppliedEmbeddings {
    path: PathBuf,
    vectors: Array2<f32>,
    /// If the file names its rows.
    names: Option<Names>,
    /// They are in a column `item`, so that nothing else will do.
    are_items: bool,
    /// Items that have got their vectors.
    served: usize,
}

impl SuppliedEmbeddings {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let items = Items::read(
            path,
            &ReadOptions { form: Some(Form::Vectors), ..ReadOptions::default() },
        )?;
        let Values::Vectors(vectors) = items.values else {
            unreachable!("items of the form that was asked for")
        };
        let are_items =
            items.reading.id_column.as_ref().is_some_and(|name| name.eq_ignore_ascii_case("item"));
        let names = items.reading.id_column.map(|_| items.names);
        Ok(Self { path: path.to_owned(), vectors, names, are_items, served: 0 })
    }

    /// For the next items of the input, which have `names`.
    pub(crate) fn take(&mut self, names: &Names, progress: &dyn Progress) -> Result<Array2<f32>> {
        let places = self.served..self.served + names.count();
        let wanted = match names {
            Names::Rows(_) => Vec::from_iter(places.clone().map(|row| row.to_string())),
            Names::Texts(names) => names.clone(),
        };
        let found = self
            .names
            .as_ref()
            .map(|own| own.find(&Vec::from_iter(wanted.iter().map(String::as_str))));
        // Ids of the file's own, such as a hash, say nothing of the items.
        let found = found.filter(|found| {
            self.are_items
                || self.served > 0
                || found.iter().any(Option::is_some)
                || matches!(names, Names::Texts(_))
        });
        let rows = match found {
            Some(found) => {
                let lacking = |name| {
                    format!(
                        "{} has no vector for the item `{name}`; its first is `{}`",
                        self.path.display(),
                        self.names.as_ref().map(|own| own.of(0)).unwrap_or_default()
                    )
                };
                found
                    .into_iter()
                    .zip(&wanted)
                    .map(|(row, name)| row.with_context(|| lacking(name)))
                    .collect::<Result<_>>()?
            }
            None => {
                ensure!(
                    places.end <= self.vectors.nrows(),
                    self.misfit(&format!("at least {}", places.end))
                );
                if self.served == 0 {
                    self.names = None;
                    progress.say(&format!("{} has no column `item`, so its rows go to the items in order, from `{}` on", self.path.display(), wanted[0]));
                }
                Vec::from_iter(places.clone())
            }
        };
        self.served = places.end;
        Ok(self.vectors.select(Axis(0), &rows))
    }

    /// Fails if the vectors went by order, and some are left over.
    pub fn finish(self) -> Result<(), Error> {
        fewlabel_messages::require!(
            self.names.is_some() || self.served == self.vectors.nrows(),
            "{}",
            self.misfit(&self.served.to_string())
        );
        Ok(())
    }

    fn misfit(&self, items: &str) -> String {
        format!(
            "{} has {} vectors for {items} items, and no column `item` that says whose they are",
            self.path.display(),
            self.vectors.nrows()
        )
    }
}
