//! Picks the source for a path, and takes items from it whole or in batches.

mod files;
mod folder;
mod lines;
mod options;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use fewlabel_files::{ending, reading};
use fewlabel_messages::{Error, Progress, Setting, Silent, require};

pub use files::ItemFile;
pub use options::{ColumnOptions, Form, Format, ReadOptions, Reading};

use crate::arrays::{ArraySource, StoredArray};
use crate::source::{Extent, Source};
use crate::tables::{Content, TableSource};
use crate::{Input, Items, Original, Values, images};

/// The items of a file or a folder, in order. Names by row number start from 0 in each batch, and a
/// last batch may hold only notes.
pub struct Batches {
    path: PathBuf,
    format: Format,
    options: ReadOptions,
    original: Option<Original>,
    source: Box<dyn Source>,
}

impl Items {
    /// A folder, or a file whose ending tells its format.
    pub fn read(path: &Path, options: &ReadOptions) -> Result<Self, Error> {
        Self::read_all(&[path], options, &Silent)
    }

    /// The items of all `paths`, each of which is read as the first was.
    pub fn read_all(
        paths: &[impl AsRef<Path>],
        options: &ReadOptions,
        progress: &dyn Progress,
    ) -> Result<Self, Error> {
        let whole = |path, options| Batches::open(path, options, Extent::Whole)?.whole(progress);
        let (first, others) = paths.split_first().context("there is no input")?;
        let mut items = whole(first.as_ref(), options)?;
        let alike = ReadOptions { like: Some(items.reading.clone()), ..options.clone() };
        for path in others.iter().map(AsRef::as_ref) {
            let more = whole(path, &alike)?;
            items.append(more).with_context(|| format!("cannot add {}", path.display()))?;
        }
        Ok(items)
    }

    /// As [`read`](Self::read), in memory that does not grow with the file. A workbook is held
    /// whole, and so are the names in one folder, to sort them.
    pub fn read_in_batches(path: &Path, options: &ReadOptions) -> Result<Batches, Error> {
        Ok(Batches::open(path, options, Extent::Batch)?)
    }
}

impl Input {
    /// The values of the items that were taken from it, read as `like` says. A table comes from its
    /// own bytes.
    pub fn read_again(&self, like: &Reading) -> Result<Values> {
        let options = ReadOptions { like: Some(like.clone()), ..self.options.clone() };
        let batches = match &self.original {
            Some(original) => {
                let source =
                    TableSource::open(self.format, original.contents(), &options, Extent::Whole);
                let (path, format) = (self.path.clone(), self.format);
                Batches { path, format, options, original: None, source: Box::new(source?) }
            }
            None => Batches::open(&self.path, &options, Extent::Whole)?,
        };
        let items = batches.whole(&Silent)?;
        ensure!(
            items.as_input().fingerprint == self.fingerprint,
            "{} has changed since the fit",
            self.path.display()
        );
        Ok(self.taken.as_ref().map(|taken| items.values.select(taken)).unwrap_or(items.values))
    }
}

impl Batches {
    fn open(path: &Path, options: &ReadOptions, extent: Extent) -> Result<Self> {
        reading(path, || {
            let (format, original, source) = source_for(path, options, extent)?;
            Ok(Self { path: path.to_owned(), format, options: options.clone(), original, source })
        })
    }

    fn whole(mut self, progress: &dyn Progress) -> Result<Items> {
        let items = self.next_batch(progress)?.context("it has no items")?;
        let input = Input {
            path: std::path::absolute(&self.path)?.components().collect(),
            format: self.format,
            options: ReadOptions { like: None, ..self.options },
            original: self.original,
            ..items.as_input()
        };
        Ok(Items { inputs: vec![input], ..items })
    }

    fn next_batch(&mut self, progress: &dyn Progress) -> Result<Option<Items>> {
        let batch = reading(&self.path, || self.source.next_batch(progress))?;
        let Some(mut items) = batch else { return Ok(None) };
        items.reading.format = self.format;
        if let Values::Images(pixels) = &mut items.values {
            let fitted = self.options.settled().filter(|like| like.format == self.format);
            let name = self.path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            let is_emnist = self.format == Format::Idx && name.starts_with("emnist");
            let told = self.options.transpose.or(fitted.map(|like| like.is_transposed));
            items.reading.is_transposed = told.unwrap_or(is_emnist);
            if items.reading.is_transposed {
                images::transpose_glyphs(pixels);
            }
            if self.options.like.is_none() && (self.format != Format::Files || told == Some(true)) {
                items.notes.push(Setting::Transpose.note(match (told, is_emnist) {
                    (Some(true), _) => "the images are transposed",
                    (None, true) => "the images are transposed, since EMNIST stores them so",
                    _ => "the images are taken as they are stored, not transposed",
                }));
            }
        }
        Ok(Some(items))
    }
}

impl Iterator for Batches {
    type Item = Result<Items, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_batch(&Silent).map_err(Error::from).transpose()
    }
}

type Opened = (Format, Option<Original>, Box<dyn Source>);

fn source_for(path: &Path, options: &ReadOptions, extent: Extent) -> Result<Opened> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let table = |format, files: Vec<(String, PathBuf)>| -> Result<Opened> {
        require!(!options.labels_from_folders, Setting::LabelColumn => "a table has no folders to take labels from");
        let original = (extent == Extent::Whole).then(|| Original::read(&files)).transpose()?;
        let on_disk =
            || files.into_iter().map(|(name, path)| (name, Content::File(path))).collect();
        let contents = original.as_ref().map_or_else(on_disk, Original::contents);
        Ok((format, original, Box::new(TableSource::open(format, contents, options, extent)?)))
    };
    let alone = || vec![(String::new(), path.to_owned())];
    let array = |(array, note)| ArraySource::new(array, note, options, extent).map(Box::new);
    let (format, source): (_, Box<dyn Source>) = match &*ending(path) {
        _ if path.metadata()?.is_dir() || images::is_image(path) => {
            match folder::survey(path, options)? {
                folder::Found::Parts(parts) => return table(Format::Parquet, parts),
                folder::Found::Items(listing) => {
                    (Format::Files, Box::new(files::FileSource::new(listing, options, extent)))
                }
            }
        }
        "txt" | "text" if !lines::is_table(path, options)? => {
            (Format::Lines, Box::new(lines::LineSource::open(path, options, extent)?))
        }
        "csv" | "tsv" | "txt" | "text" | "tab" => return table(Format::Delimited, alone()),
        "jsonl" | "ndjson" => return table(Format::JsonLines, alone()),
        "parquet" | "pq" => return table(Format::Parquet, alone()),
        _ if crate::tables::is_workbook(path) => return table(Format::Workbook, alone()),
        "npy" => (Format::Numpy, array((StoredArray::from_npy(path, extent)?, None))?),
        "npz" => {
            (Format::Numpy, array(StoredArray::from_npz(path, options.array.as_deref(), extent)?)?)
        }
        _ if name.contains("idx") => {
            (Format::Idx, array((StoredArray::from_idx(path, extent)?, None))?)
        }
        _ => bail!(
            "items come from a folder of images or texts, or from a CSV, TSV, Excel, parquet, \
             JSON Lines, text, npy, npz or IDX file"
        ),
    };
    ensure!(
        options.columns == ColumnOptions::default() || options.like.is_some(),
        "it is not a table, so it has no columns to name"
    );
    ensure!(
        format == Format::Files || !options.labels_from_folders,
        "it has no folders to take labels from"
    );
    Ok((format, None, source))
}
