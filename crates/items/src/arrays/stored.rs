//! The numbers of an npy, npz or IDX file, read a range of items at a time.

use std::fs::File;
use std::io::ErrorKind::{InvalidData, InvalidInput, UnexpectedEof};
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::Mutex;

use anyhow::{Context, Result, bail, ensure};
use fewlabel_messages::{Note, Setting};
use ndarray::{ArrayD, IxDyn, ShapeBuilder};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, TypeStr};

use super::idx;
use crate::source::{Extent, MAX_VALUES};

/// From little-endian bytes.
type Decode = fn(&[u8]) -> Vec<f32>;

#[derive(Debug)]
pub(crate) struct StoredArray {
    file: Mutex<File>,
    /// The place in the file of the first number.
    start: u64,
    pub shape: Vec<usize>,
    kind: TypeStr,
    decode: Decode,
    /// Fortran's order, in which the first index runs fastest.
    by_columns: bool,
}

impl StoredArray {
    pub fn from_npy(path: &Path, extent: Extent) -> Result<Self> {
        let mut file = File::open(path)?;
        let header = read_header(&mut file)?;
        Self::from_header(&header, extent, |_| Ok(file))
    }

    /// With a note, if there was a choice of arrays.
    pub fn from_npz(
        path: &Path,
        wanted: Option<&str>,
        extent: Extent,
    ) -> Result<(Self, Option<Note>)> {
        let mut archive = zip::ZipArchive::new(BufReader::new(File::open(path)?))
            .context("it is cut short, or no npz file")?;
        let mut candidates = Vec::new();
        for index in 0..archive.len() {
            let member = archive.by_index(index)?;
            let name = member.name()?.trim_end_matches(".npy").to_owned();
            if read_header(member).is_ok_and(|header| header.shape().len() > 1) {
                candidates.push((name, index));
            }
        }
        let names =
            Vec::from_iter(candidates.iter().map(|candidate| candidate.0.as_str())).join(", ");
        let (name, index) = match (wanted, &candidates[..]) {
            (_, []) => bail!("it has no array of two or more dimensions"),
            (Some(wanted), _) => candidates
                .iter()
                .find(|found| found.0 == wanted)
                .with_context(|| format!("it has no array `{wanted}`, only {names}"))?,
            (None, [only]) => only,
            (None, _) => bail!(Setting::Array.error(format!("it has several arrays: {names}"))),
        };
        let note = (archive.len() > 1).then(|| format!("the items are the array `{name}`").into());
        let mut member = archive.by_index(*index)?;
        let array =
            Self::from_header(&read_header(&mut member)?, extent, |size| unpack(member, size));
        Ok((array.with_context(|| format!("in the array `{name}`"))?, note))
    }

    pub fn from_idx(path: &Path, extent: Extent) -> Result<Self> {
        let (shape, values) = idx::open(BufReader::new(File::open(path)?))?;
        let open = |size| {
            let file = unpack(values, size)?;
            idx::check_length(file.metadata()?.len(), &shape)?;
            Ok(file)
        };
        Self::new(shape.clone(), "|u1".parse()?, false, extent, open)
    }

    fn from_header(
        header: &NpyHeader,
        extent: Extent,
        open: impl FnOnce(u64) -> Result<File>,
    ) -> Result<Self> {
        let DType::Plain(kind) = header.dtype() else {
            bail!("it holds records, not plain numbers")
        };
        let shape = header.shape().iter().map(|&size| size as usize).collect();
        Self::new(shape, kind, header.order() == Order::Fortran, extent, open)
    }

    /// `open` gets the size of the numbers in bytes, and gives a file that stands at the first.
    fn new(
        shape: Vec<usize>,
        kind: TypeStr,
        by_columns: bool,
        extent: Extent,
        open: impl FnOnce(u64) -> Result<File>,
    ) -> Result<Self> {
        ensure!(
            (2..=4).contains(&shape.len()),
            "its shape is {shape:?}; vectors have 2 dimensions, and images 3 or 4"
        );
        ensure!(!shape.contains(&0), "its shape is {shape:?}, so it has no items");
        let each = shape[1..].iter().fold(1_usize, |total, &size| total.saturating_mul(size));
        ensure!(
            each <= MAX_VALUES,
            "its shape {shape:?} is past the limit of {MAX_VALUES} numbers"
        );
        // An image is kept as a glyph or a vector, whatever its size in the file.
        extent.check(shape[0], if shape.len() == 2 { each } else { crate::SIDE.pow(2) })?;
        let decode = decoder(&kind)?;
        let size = (shape[0] as u64).saturating_mul(each as u64 * kind.size_field());
        let mut file = open(size)?;
        let start = file.stream_position()?;
        ensure!(file.metadata()?.len().saturating_sub(start) >= size, "the file is cut short");
        Ok(Self { file: Mutex::new(file), start, shape, kind, decode, by_columns })
    }

    pub fn numbers_of_an_item(&self) -> usize {
        self.shape[1..].iter().product()
    }

    /// The `items`, which have only finite numbers, stored by rows.
    pub fn read(&self, items: Range<usize>) -> Result<ArrayD<f32>> {
        let (each, size) = (self.numbers_of_an_item(), self.kind.size_field() as usize);
        let mut bytes = vec![0; items.len() * each * size];
        let (first, run) = if self.by_columns {
            (items.start, items.len())
        } else {
            (items.start * each, items.len() * each)
        };
        let mut file = self.file.lock().expect("no panic under the lock");
        for (column, bytes) in bytes.chunks_mut(run * size).enumerate() {
            file.seek(SeekFrom::Start(
                self.start + ((column * self.shape[0] + first) * size) as u64,
            ))?;
            file.read_exact(bytes)?;
        }
        drop(file);
        if self.kind.endianness() == Endianness::Big {
            bytes.chunks_mut(size).for_each(<[u8]>::reverse);
        }
        let numbers = (self.decode)(&bytes);
        let are_finite = crate::are_finite(&numbers);
        let shape = IxDyn(&[&[items.len()], &self.shape[1..]].concat()).set_f(self.by_columns);
        let array = ArrayD::from_shape_vec(shape, numbers)?;
        if !are_finite {
            let (mut place, value) = array
                .indexed_iter()
                .find(|(_, value)| !value.is_finite())
                .context("a bad number")?;
            place[0] += items.start;
            bail!("the value at {:?} is {value}", ndarray::Dimension::slice(&place));
        }
        Ok(if self.by_columns { array.as_standard_layout().into_owned() } else { array })
    }
}

fn read_header(source: impl Read) -> Result<NpyHeader> {
    NpyHeader::from_reader(source).ok().context("it is cut short, or no npy file")
}

/// A compressed stream cannot be read at any place, so it goes into a file without a name. One
/// more byte is asked for, which makes the stream check its checksum.
fn unpack(source: impl Read, size: u64) -> Result<File> {
    let context =
        || format!("cannot unpack it into $TMPDIR, which is {}", std::env::temp_dir().display());
    let mut file = tempfile::tempfile().with_context(context)?;
    let mut source = BufReader::with_capacity(1 << 20, source.take(size.saturating_add(1)));
    match std::io::copy(&mut source, &mut file) {
        Err(error) if matches!(error.kind(), InvalidData | InvalidInput | UnexpectedEof) => {
            bail!("it is cut short or damaged: {error}")
        }
        copied => copied.with_context(context)?,
    };
    file.rewind()?;
    Ok(file)
}

fn decoder(kind: &TypeStr) -> Result<Decode> {
    macro_rules! from {
        ($number:ty) => {
            |bytes| {
                bytes
                    .as_chunks()
                    .0
                    .iter()
                    .map(|&raw| <$number>::from_le_bytes(raw) as f32)
                    .collect()
            }
        };
    }
    Ok(match (kind.type_char(), kind.size_field()) {
        (TypeChar::Bool | TypeChar::Uint, 1) => from!(u8),
        (TypeChar::Uint, 2) => from!(u16),
        (TypeChar::Uint, 4) => from!(u32),
        (TypeChar::Uint, 8) => from!(u64),
        (TypeChar::Int, 1) => from!(i8),
        (TypeChar::Int, 2) => from!(i16),
        (TypeChar::Int, 4) => from!(i32),
        (TypeChar::Int, 8) => from!(i64),
        (TypeChar::Float, 2) => |bytes| {
            bytes
                .as_chunks()
                .0
                .iter()
                .map(|&raw| npyz::half::f16::from_le_bytes(raw).into())
                .collect()
        },
        (TypeChar::Float, 4) => from!(f32),
        (TypeChar::Float, 8) => from!(f64),
        _ => bail!("its type `{kind}` is not one of real numbers; save it as float32"),
    })
}
