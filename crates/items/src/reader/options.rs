//! What a reader is told, and what it works out.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Feature, Notation, Role, Shades};

/// What items are read as.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Form {
    Glyphs,
    Photos,
    Texts,
    #[default]
    Vectors,
    Table,
}

/// How an input is stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    #[default]
    Memory,
    /// A folder with a file for each item, or one such file.
    Files,
    Numpy,
    Idx,
    /// A text with an item on each line.
    Lines,
    Delimited,
    JsonLines,
    Workbook,
    Parquet,
}

/// What is left out is worked out from the input.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ReadOptions {
    pub form: Option<Form>,
    pub columns: ColumnOptions,
    /// Takes the first folder in an item's path for its label.
    pub labels_from_folders: bool,
    /// Of a folder, only these images, in this order, by their paths within it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<PathBuf>,
    /// Which array of an npz file.
    pub array: Option<String>,
    /// Which sheet of a workbook.
    pub sheet: Option<String>,
    /// Of text without a byte-order mark, by its name on the web, such as `windows-1252`.
    pub encoding: Option<String>,
    pub notation: Option<Notation>,
    /// Whether glyphs are stored with their rows and columns swapped.
    pub transpose: Option<bool>,
    /// Reads the items as those of a fit were read, and guesses nothing anew.
    pub like: Option<Reading>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ColumnOptions {
    pub id: Option<String>,
    pub label: Option<String>,
    pub ignored: Vec<String>,
    /// Columns to use even though they look like an index or a label.
    pub kept: Vec<String>,
    /// Columns to use in a given way.
    pub roles: Vec<(String, Role)>,
}

/// What a reader has worked out. A project stores it, so that no later item is read by the company
/// that it keeps.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reading {
    pub form: Form,
    pub format: Format,
    /// For a table: the columns of its features.
    pub columns: Vec<Feature>,
    pub id_column: Option<String>,
    pub label_column: Option<String>,
    pub labels_from_folders: bool,
    /// For delimited text: its separator, and how it writes numbers.
    pub notation: Option<(u8, Notation)>,
    /// For an array of images.
    pub shades: Option<Shades>,
    /// For scans that read either way.
    pub is_ink_dark: Option<bool>,
    pub is_transposed: bool,
    /// Projects before format 3 stored only their columns. The rest is worked out from each file.
    pub is_partial: bool,
}

impl ReadOptions {
    pub(crate) fn wanted_form(&self) -> Option<Form> {
        self.like.as_ref().map(|like| like.form).or(self.form)
    }

    /// [`like`](Self::like), if all of it is known.
    pub(crate) fn settled(&self) -> Option<&Reading> {
        self.like.as_ref().filter(|like| !like.is_partial)
    }

    pub(crate) fn takes_labels_from_folders(&self) -> bool {
        self.labels_from_folders || self.like.as_ref().is_some_and(|like| like.labels_from_folders)
    }
}

impl std::fmt::Display for Form {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Glyphs => "glyphs",
            Self::Photos => "photographs",
            Self::Texts => "texts",
            Self::Vectors => "vectors",
            Self::Table => "rows of a table",
        })
    }
}
