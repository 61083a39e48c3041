//! The IDX format of MNIST: two zero bytes, a type, the number of dimensions, each dimension as a
//! big-endian u32, and then the values.

use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use flate2::bufread::MultiGzDecoder;
use sha2::{Digest, Sha256};

/// Five million images of 28 x 28.
pub const MAX_VALUES: u64 = 4_000_000_000;
const UNSIGNED_BYTE: u8 = 0x08;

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

/// The shape, and a reader of the values that follow it.
pub fn open<'a>(mut source: impl BufRead + 'a) -> Result<(Vec<usize>, Box<dyn Read + 'a>)> {
    let start = source.fill_buf()?;
    refuse_web_page(start)?;
    let mut source: Box<dyn Read> = if start.starts_with(&[0x1f, 0x8b]) {
        Box::new(MultiGzDecoder::new(source))
    } else {
        Box::new(source)
    };
    Ok((read_shape(&mut source).map_err(name_cut)?, source))
}

/// Puts an early end of the file into words.
pub fn name_cut(error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref::<std::io::Error>() {
        Some(cause) if cause.kind() == ErrorKind::UnexpectedEof => anyhow!("the file is cut short"),
        _ => error,
    }
}

/// A server that has moved a file often answers with a page, and says that all is well.
pub(crate) fn refuse_web_page(start: &[u8]) -> Result<()> {
    let text = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(start);
    ensure!(!text.trim_ascii_start().starts_with(b"<"), "it is a web page, not the data file");
    Ok(())
}

fn read_shape(mut source: impl Read) -> Result<Vec<usize>> {
    let mut magic = [0; 4];
    source.read_exact(&mut magic)?;
    let dimensions = match magic {
        [0, 0, UNSIGNED_BYTE, dimensions @ 1..=255] => usize::from(dimensions),
        [0, 0, kind @ 0x09..=0x0e, _] => bail!(
            "its values have the IDX type {kind:#04x}, and only unsigned bytes (0x08) are read"
        ),
        _ => bail!("it is not an IDX file: it starts with the bytes {}", hex::encode(magic)),
    };
    let mut sizes = vec![0; 4 * dimensions];
    source.read_exact(&mut sizes)?;
    Ok(sizes.as_chunks().0.iter().map(|&size| u32::from_be_bytes(size) as usize).collect())
}

fn value_count(shape: &[usize]) -> u64 {
    shape.iter().fold(1, |count: u64, &size| count.saturating_mul(size as u64))
}

/// `found` values followed the header.
pub fn check_length(found: u64, shape: &[usize]) -> Result<()> {
    let count = value_count(shape);
    ensure!(found >= count, "the file is cut short: it has {found} of its {count} values");
    ensure!(found == count, "it goes on past the {count} values of its shape {shape:?}");
    Ok(())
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
