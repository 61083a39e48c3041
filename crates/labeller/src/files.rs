//! The files that answers go to. Each change reads its file afresh and replaces it atomically, so
//! edits from outside are kept and a kill loses nothing.

use std::path::PathBuf;

use anyhow::Result;
use fewlabel_pipeline::{Book, LabelsFile, Project};

pub(crate) struct Files {
    pub project: Project,
    pub labels: PathBuf,
}

impl Files {
    pub fn read(&self, book: Book) -> Result<LabelsFile> {
        let path = book.beside(&self.labels);
        Ok(if fewlabel_files::has_content(&path) {
            self.project.read_labels(&path)?
        } else {
            LabelsFile::for_path(&path)
        })
    }

    /// Nothing is written if `change` fails.
    pub fn edit(
        &self,
        book: Book,
        change: impl FnOnce(&mut LabelsFile) -> Result<()>,
    ) -> Result<()> {
        let _turn = fewlabel_files::lock(&self.labels, || {})?;
        let mut file = self.read(book)?;
        let before = file.labels();
        change(&mut file)?;
        if file.labels() == before {
            return Ok(());
        }
        fewlabel_files::write_atomically(&book.beside(&self.labels), &file.to_bytes()?)
    }
}
