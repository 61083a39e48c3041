//! The files that answers go to. Each change reads its file afresh and replaces it atomically, so
//! edits from outside are kept and a kill loses nothing.

use std::path::PathBuf;

use anyhow::Result;
use fewlabel_pipeline::{LabelsFile, Project};

#[derive(Clone, Copy, PartialEq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Book {
    Labels,
    /// Answers on random items, which the fit never sees.
    Audit,
    /// Suspect labels that the user stands by.
    Confirmed,
}

pub(crate) struct Files<'a> {
    pub project: &'a Project,
    pub labels: PathBuf,
}

impl Files<'_> {
    pub fn path(&self, book: Book) -> PathBuf {
        match book {
            Book::Labels => self.labels.clone(),
            Book::Audit => self.labels.with_extension("audit.csv"),
            Book::Confirmed => self.labels.with_extension("confirmed.csv"),
        }
    }

    pub fn read(&self, book: Book) -> Result<LabelsFile> {
        let path = self.path(book);
        if path.metadata().is_ok_and(|file| file.len() > 0) {
            self.project.read_labels(&path)
        } else {
            Ok(LabelsFile::default())
        }
    }

    /// Nothing is written if `change` fails.
    pub fn edit(
        &self,
        book: Book,
        change: impl FnOnce(&mut LabelsFile) -> Result<()>,
    ) -> Result<()> {
        let _turn = fewlabel_files::lock(&self.labels, || {})?;
        let mut file = self.read(book)?;
        let before = file.to_bytes()?;
        change(&mut file)?;
        let after = file.to_bytes()?;
        if after == before {
            Ok(())
        } else {
            fewlabel_files::write_atomically(&self.path(book), &after)
        }
    }
}
