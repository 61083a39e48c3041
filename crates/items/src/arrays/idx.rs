//! The IDX format of MNIST: two zero bytes, a type, the number of dimensions, each dimension as a
//! big-endian u32, and then the values. Files may be gzipped.

use std::io::{BufRead, ErrorKind, Read};

use anyhow::{Result, anyhow, bail, ensure};
use flate2::bufread::MultiGzDecoder;

pub const UNSIGNED_BYTE: u8 = 0x08;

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
pub fn refuse_web_page(start: &[u8]) -> Result<()> {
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

pub fn value_count(shape: &[usize]) -> u64 {
    shape.iter().fold(1, |count: u64, &size| count.saturating_mul(size as u64))
}

/// `found` values followed the header.
pub fn check_length(found: u64, shape: &[usize]) -> Result<()> {
    let count = value_count(shape);
    ensure!(found >= count, "the file is cut short: it has {found} of its {count} values");
    ensure!(found == count, "it goes on past the {count} values of its shape {shape:?}");
    Ok(())
}
