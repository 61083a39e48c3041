//! IDX files of data sets: finding them, and reading them whole with their checksums.

use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fewlabel_items::idx::{UNSIGNED_BYTE, check_length, name_cut, open, value_count};
use sha2::{Digest, Sha256};

/// Five million images of 28 x 28.
pub const MAX_VALUES: u64 = 4_000_000_000;

#[derive(Debug)]
pub struct Idx {
    pub path: PathBuf,
    pub shape: Vec<usize>,
    pub values: Vec<u8>,
    /// Of the decompressed file, since copies of one data set are gzipped differently.
    pub sha256: String,
}

/// Reads a file of unsigned bytes, plain or gzipped.
pub fn read(path: &Path) -> Result<Idx> {
    let idx = fewlabel_files::reading(path, || {
        parse(BufReader::with_capacity(1 << 16, File::open(path)?))
    })?;
    Ok(Idx { path: path.to_owned(), ..idx })
}

pub(crate) fn parse(source: impl BufRead) -> Result<Idx> {
    let (shape, source) = open(source)?;
    let count = value_count(&shape);
    ensure!(count <= MAX_VALUES, "its shape {shape:?} is past the limit of {MAX_VALUES} values");
    let mut values = Vec::new();
    source.take(count + 1).read_to_end(&mut values).map_err(|error| name_cut(error.into()))?;
    check_length(values.len() as u64, &shape)?;
    let mut hasher = Sha256::new_with_prefix([0, 0, UNSIGNED_BYTE, shape.len() as u8]);
    shape.iter().for_each(|&size| hasher.update((size as u32).to_be_bytes()));
    let sha256 = hex::encode(hasher.chain_update(&values).finalize());
    Ok(Idx { path: PathBuf::new(), shape, values, sha256 })
}

/// The files in `folder` named by a matching stem and an ending such as `-idx3-ubyte` or
/// `.idx3-ubyte`, with or without `.gz`, in any letter case.
pub(crate) fn find(folder: &Path, matches_stem: impl Fn(&str) -> bool) -> Result<Vec<PathBuf>> {
    let entries = match std::fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.with_context(|| format!("cannot read {}", folder.display()))?,
    };
    let mut found = Vec::new();
    for entry in entries {
        let path = entry?.path();
        let name = path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase()
            .replace(".idx", "-idx");
        let stem = name.split_once("-idx").filter(|(_, ending)| {
            matches!(ending.get(1..), Some("-ubyte" | "-ubyte.gz" | "" | ".gz"))
        });
        if let Some((stem, _)) =
            stem.filter(|(stem, _)| !stem.starts_with('.') && matches_stem(stem) && path.is_file())
        {
            found.push((stem.to_owned(), path));
        }
    }
    // A file that was unpacked beside its archive counts once.
    found.sort();
    found.dedup_by(|a, b| a.0 == b.0);
    Ok(found.into_iter().map(|(_, path)| path).collect())
}
