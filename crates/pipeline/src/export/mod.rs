//! The labelled data set on its way out: the user's own table, a folder for each class, or vectors.

mod class_folders;
mod manifest;
mod safe_names;
mod table;
mod vectors;

use std::path::{Path, PathBuf};

use fewlabel_items::TableFormat;
use fewlabel_messages::{Progress, Result};

pub use vectors::{Vectors, embed};

use crate::Predictor;

#[derive(Clone, Debug, Default)]
pub struct ExportOptions {
    /// Items under this confidence are left out.
    pub min_confidence: f32,
    /// Class folders get symbolic links, not copies.
    pub links: bool,
    /// Where the inputs lie now, if they have moved.
    pub sources: Vec<PathBuf>,
}

pub struct Exported {
    pub count: usize,
    pub left_out: usize,
}

impl Predictor {
    /// To a table if `path` has the ending of one, and else to a folder. It replaces only an
    /// untouched export.
    pub fn export(
        &self,
        path: &Path,
        options: &ExportOptions,
        progress: &dyn Progress,
    ) -> Result<Exported> {
        let is_folder = path.is_dir()
            || path.extension().is_none()
            || path.as_os_str().to_string_lossy().ends_with(std::path::is_separator);
        let format = (!is_folder).then(|| TableFormat::of(path)).transpose()?;
        let (predicted, corpus) = (self.predict(), self.project().corpus());
        // A blank or unclear row keeps its place in the table. In a class's folder it would only be wrong.
        let is_sure = |&row: &usize| {
            predicted[row].confidence >= options.min_confidence
                && (!is_folder
                    || predicted[row].given
                    || !corpus.is_blank(row) && !self.answers().is_unclear(row))
        };
        let rows = Vec::from_iter((0..predicted.len()).filter(is_sure));
        match format {
            Some(format) => table::write(corpus, &predicted, &rows, format, path),
            None => class_folders::write(corpus, &predicted, &rows, path, options, progress),
        }?;
        Ok(Exported { count: rows.len(), left_out: predicted.len() - rows.len() })
    }
}
