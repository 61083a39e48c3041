//! Finds a data set by its name or its folder.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;

use crate::catalogue::{BANKING77, BANKING77_ADDRESS, BANKING77_FILES, Known, NAMED, Named};
use crate::{Dataset, OnBytes, digits, download, idx};

/// Where named sets are kept, a folder for each, and where missing ones come from.
#[derive(Clone, Debug)]
pub struct Store {
    pub root: PathBuf,
    /// Replaces the built-in addresses.
    pub mirror: Option<String>,
}

impl Store {
    /// Whether [`load`](Self::load) takes `name`.
    pub fn has_images(name: &str) -> bool {
        let is_idx = || {
            Path::new(name).is_dir()
                && idx::find(name.as_ref(), |stem| stem.ends_with("-images"))
                    .is_ok_and(|files| !files.is_empty())
        };
        name == "digits" || NAMED.iter().any(|named| named.name == name) || is_idx()
    }

    /// The files of its training part and of its test part.
    pub fn banking77(&self, on_bytes: OnBytes) -> Result<Vec<PathBuf>> {
        let folder =
            self.download_missing(BANKING77, &BANKING77_FILES, &[BANKING77_ADDRESS], on_bytes)?;
        let checked = |known: &Known| {
            let path = folder.join(known.stem);
            fewlabel_files::reading(&path, || known.check_bytes(&std::fs::read(&path)?))
                .map(|()| path)
        };
        BANKING77_FILES.iter().map(checked).collect()
    }

    /// `name` is a named set of images, or a folder of IDX files.
    pub fn load(&self, name: &str, on_bytes: OnBytes) -> Result<Dataset> {
        match NAMED.iter().find(|named| named.name == name) {
            Some(named) => self.load_named(named, on_bytes),
            None if name == "digits" => Ok(digits::load()),
            None if Path::new(name).is_dir() => load_folder(Path::new(name)),
            None => bail!(
                "the data set `{name}` is neither a file, nor a folder, nor one of: {}, digits, {BANKING77}",
                NAMED.map(|named| named.name).join(", ")
            ),
        }
    }

    pub(crate) fn load_named(&self, named: &Named, on_bytes: OnBytes) -> Result<Dataset> {
        let folder = self.download_missing(named.name, &named.files, named.addresses, on_bytes)?;
        let read = |known: &Known| {
            let path = locate(&folder, known)?.context("a data file has disappeared")?;
            let file = idx::read(&path)?;
            known
                .check(&file.sha256)
                .with_context(|| format!("{} is not part of {}", path.display(), named.name))?;
            Ok(file)
        };
        let mut files = named.files.par_iter().map(read).collect::<Result<Vec<_>>>()?.into_iter();
        let parts = std::iter::from_fn(|| files.next().zip(files.next())).collect();
        let mut dataset = Dataset::from_parts(named.name, parts)?;
        dataset.classes = named.classes.split(',').map(String::from).collect();
        if named.transposed {
            fewlabel_items::transpose_glyphs(&mut dataset.images);
        }
        Ok(dataset)
    }

    /// Returns the folder of the set.
    fn download_missing(
        &self,
        name: &str,
        files: &[Known],
        addresses: &[&str],
        on_bytes: OnBytes,
    ) -> Result<PathBuf> {
        let folder = &self.root.join(name);
        let mirror = self.mirror.as_deref().map(|mirror| vec![mirror]);
        let mut failures = String::new();
        for address in mirror.unwrap_or_else(|| addresses.to_vec()) {
            let missing = missing(files, folder)?;
            if missing.is_empty() {
                break;
            }
            let fetched = fewlabel_files::create_folder(folder)
                .and_then(|()| download::fetch(address, &missing, folder, on_bytes));
            if let Err(error) = fetched {
                failures += &format!("  {error:#}\n");
            }
        }
        let names: Vec<_> = missing(files, folder)?.iter().map(|known| known.file_name()).collect();
        ensure!(
            names.is_empty(),
            "cannot download {}:\n{failures}Put these files in {}:\n  {}\n\
             To try fewlabel without a download, run `just reproduce digits` (or `fewlabel reproduce digits`).",
            name,
            folder.display(),
            names.join("\n  ")
        );
        Ok(folder.clone())
    }
}

fn locate(folder: &Path, known: &Known) -> Result<Option<PathBuf>> {
    if known.is_table() {
        return Ok(Some(folder.join(known.stem)).filter(|path| path.is_file()));
    }
    Ok(idx::find(folder, |stem| stem == known.stem)?.pop())
}

fn missing<'a>(files: &'a [Known], folder: &Path) -> Result<Vec<&'a Known>> {
    let absent =
        |known| locate(folder, known).map(|path| path.is_none().then_some(known)).transpose();
    files.iter().filter_map(absent).collect()
}

/// A training part, and a test part if there is one, with MNIST's naming.
fn load_folder(folder: &Path) -> Result<Dataset> {
    let find = |parts: &[&str], kind: &str| {
        let mut paths = idx::find(folder, |stem| {
            parts.iter().any(|part| stem.ends_with(&format!("{part}-{kind}")))
        })?;
        ensure!(
            paths.len() < 2,
            "{} has more than one file of {} {kind}: {paths:?}",
            folder.display(),
            parts[0]
        );
        Ok(paths.pop())
    };
    let mut parts = Vec::new();
    for names in [&["train"][..], &["test", "t10k"]] {
        match (find(names, "images")?, find(names, "labels")?) {
            (Some(images), Some(labels)) => parts.push((idx::read(&images)?, idx::read(&labels)?)),
            (None, None) if !parts.is_empty() => {}
            _ => bail!(
                "{} needs both {part}-images-idx3-ubyte and {part}-labels-idx1-ubyte, plain or gzipped",
                folder.display(),
                part = names[0]
            ),
        }
    }
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let is_emnist = name(&parts[0].0.path).to_lowercase().starts_with("emnist");
    let dataset = Dataset::from_parts(&name(&folder.canonicalize()?), parts)?;
    let mut dataset = Dataset { is_transposed: Some(false), ..dataset };
    dataset.set_transposed(is_emnist).map(|()| dataset)
}
