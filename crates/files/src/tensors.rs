//! Named matrices in a safetensors file, with a format number and checksums. They go straight
//! between memory and disk, so a large file is never held twice.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{BufWriter, Read, Seek, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use bytemuck::Pod;
use ndarray::{Array2, ArrayView2, Axis};
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};

use crate::{Piece, SharedFile};

const FORMAT_KEY: &str = "format";
/// Before the name of a tensor or a field, the key of its checksum.
const CHECKSUM_KEY: &str = "crc32.";
/// The key of the checksum of all else in the header.
const SEAL_KEY: &str = "crc32";
const MAX_HEADER_BYTES: u64 = 100_000_000;
const DAMAGED: &str = "it is cut short or damaged";

pub trait Number: Pod {
    const KIND: Dtype;
}

impl Number for u8 {
    const KIND: Dtype = Dtype::U8;
}

impl Number for u32 {
    const KIND: Dtype = Dtype::U32;
}

impl Number for u64 {
    const KIND: Dtype = Dtype::U64;
}

impl Number for f32 {
    const KIND: Dtype = Dtype::F32;
}

pub struct Tensor<'a> {
    name: String,
    kind: Dtype,
    shape: Vec<usize>,
    /// Its content is these, and then the pieces.
    bytes: &'a [u8],
    pieces: &'a [Piece],
}

impl<'a> Tensor<'a> {
    /// `matrix` must be stored by rows.
    pub fn new<T: Number>(name: impl Into<String>, matrix: ArrayView2<'a, T>) -> Self {
        let bytes = bytemuck::cast_slice(matrix.to_slice().expect("a contiguous matrix"));
        Self {
            name: name.into(),
            kind: T::KIND,
            shape: matrix.shape().to_vec(),
            bytes,
            pieces: &[],
        }
    }

    pub fn one_row<T: Number>(name: &str, values: &'a [T]) -> Self {
        Self::new(name, ndarray::aview1(values).insert_axis(Axis(0)))
    }

    /// One row of bytes, which are never in memory together.
    pub fn of_pieces(name: &str, pieces: &'a [Piece]) -> Self {
        let shape = vec![1, pieces.iter().map(Piece::len).sum()];
        Self { name: name.into(), kind: Dtype::U8, shape, bytes: &[], pieces }
    }
}

pub struct TensorFile {
    file: SharedFile,
    header: Metadata,
    data_start: u64,
}

fn checksum(bytes: &[u8], pieces: &[Piece]) -> Result<String> {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(bytes);
    pieces.iter().try_for_each(|piece| piece.read().map(|bytes| hasher.update(&bytes)))?;
    Ok(format!("{:08x}", hasher.finalize()))
}

/// It covers every name, shape, place and field, and so the other checksums too.
fn seal(header: &Metadata) -> Result<String> {
    let fields = header.metadata().iter().flatten().filter(|field| field.0 != SEAL_KEY);
    let sorted = (BTreeMap::from_iter(fields), BTreeMap::from_iter(header.tensors()));
    checksum(&serde_json::to_vec(&sorted)?, &[])
}

impl TensorFile {
    /// `fields` are short texts.
    pub fn write(
        out: &mut dyn Write,
        format: u32,
        fields: &[(&str, &str)],
        mut tensors: Vec<Tensor>,
    ) -> Result<()> {
        // Wide numbers go first, so that every tensor is aligned.
        tensors.sort_by_key(|tensor| std::cmp::Reverse(tensor.kind.bitsize()));
        let mut metadata = HashMap::from([(FORMAT_KEY.to_owned(), format.to_string())]);
        for &(name, text) in fields {
            metadata.insert(name.to_owned(), text.to_owned());
            metadata.insert(format!("{CHECKSUM_KEY}{name}"), checksum(text.as_bytes(), &[])?);
        }
        let (mut places, mut end) = (Vec::new(), 0);
        for Tensor { name, kind, shape, bytes, pieces } in &tensors {
            metadata.insert(format!("{CHECKSUM_KEY}{name}"), checksum(bytes, pieces)?);
            let data_offsets = (end, end + shape[0] * shape[1] * kind.bitsize() / 8);
            places.push((
                name.clone(),
                TensorInfo { dtype: *kind, shape: shape.clone(), data_offsets },
            ));
            end = data_offsets.1;
        }
        let unsealed = Metadata::new(Some(metadata.clone()), places.clone())?;
        metadata.insert(SEAL_KEY.to_owned(), seal(&unsealed)?);
        let mut header = serde_json::to_vec(&Metadata::new(Some(metadata), places)?)?;
        header.resize(header.len().next_multiple_of(8), b' ');
        let mut out = BufWriter::with_capacity(1 << 20, out);
        out.write_all(&[&(header.len() as u64).to_le_bytes()[..], &header].concat())?;
        for Tensor { bytes, pieces, .. } in tensors {
            out.write_all(bytes)?;
            pieces.iter().try_for_each(|piece| out.write_all(&piece.read()?))?;
        }
        Ok(out.flush()?)
    }

    /// Refuses a format after `newest`.
    pub fn open(path: &Path, newest: u32) -> Result<Self> {
        let (mut file, mut length, mut header) = (File::open(path)?, [0; 8], Vec::new());
        file.read_exact(&mut length).ok().context(DAMAGED)?;
        (&file).take(u64::from_le_bytes(length).min(MAX_HEADER_BYTES)).read_to_end(&mut header)?;
        let (data_start, size) = (file.stream_position()?, file.metadata()?.len());
        let opened = Self {
            file: SharedFile::new(file),
            header: serde_json::from_slice(&header).ok().context(DAMAGED)?,
            data_start,
        };
        let format = opened.field(FORMAT_KEY)?;
        ensure!(
            format.parse().is_ok_and(|format| (1..=newest).contains(&format)),
            "it has format {format}, and this version of fewlabel reads up to format {newest}"
        );
        ensure!(size - data_start == opened.header.data_len() as u64, DAMAGED);
        let found = seal(&opened.header)?;
        ensure!(opened.text(SEAL_KEY).is_none_or(|stored| stored == found), DAMAGED);
        Ok(opened)
    }

    pub fn format(&self) -> Result<u32> {
        Ok(self.field(FORMAT_KEY)?.parse()?)
    }

    /// The checksum of the header, which older formats lack. It tells one content from another.
    pub fn seal(&self) -> Option<&str> {
        self.text(SEAL_KEY)
    }

    pub fn field(&self, name: &str) -> Result<&str> {
        let text = self.text(name).context("fewlabel did not write it, or it is damaged")?;
        self.check(name, text.as_bytes(), &[])?;
        Ok(text)
    }

    pub fn has(&self, name: &str) -> bool {
        self.header.info(name).is_some()
    }

    /// The size of the tensors whose names start with `prefix`.
    pub fn bytes_under(&self, prefix: &str) -> usize {
        let tensors =
            self.header.tensors().into_iter().filter(|tensor| tensor.0.starts_with(prefix));
        tensors.map(|(_, info)| info.data_offsets.1 - info.data_offsets.0).sum()
    }

    fn info<T: Number>(&self, name: &str) -> Result<&TensorInfo> {
        let info =
            self.header.info(name).filter(|info| info.dtype == T::KIND && info.shape.len() == 2);
        info.with_context(|| format!("its `{name}` is missing or damaged"))
    }

    /// A tensor of bytes, cut at `ends`. They are checked, and left on disk.
    pub fn pieces(&self, name: &str, ends: &[u64]) -> Result<Vec<Piece>> {
        let (first, last) = self.info::<u8>(name)?.data_offsets;
        ensure!(ends.is_sorted() && ends.last().unwrap_or(&0) == &((last - first) as u64), DAMAGED);
        let piece = |(start, end): (&u64, &u64)| {
            self.file.piece(self.data_start + first as u64 + start, (end - start) as usize)
        };
        let pieces = Vec::from_iter([0].iter().chain(ends).zip(ends).map(piece));
        self.check(name, &[], &pieces).map(|()| pieces)
    }

    pub fn matrix<T: Number>(&self, name: &str) -> Result<Array2<T>> {
        let info = self.info::<T>(name)?;
        let mut values: Vec<T> = bytemuck::zeroed_vec(info.shape[0] * info.shape[1]);
        let start = self.data_start + info.data_offsets.0 as u64;
        self.file.read_at(start, bytemuck::cast_slice_mut(&mut values))?;
        self.check(name, bytemuck::cast_slice(&values), &[])?;
        Ok(Array2::from_shape_vec((info.shape[0], info.shape[1]), values)?)
    }

    /// A tensor's numbers, row after row.
    pub fn flat<T: Number>(&self, name: &str) -> Result<Vec<T>> {
        Ok(self.matrix(name)?.into_raw_vec_and_offset().0)
    }

    fn text(&self, key: &str) -> Option<&str> {
        Some(self.header.metadata().as_ref()?.get(key)?)
    }

    /// Files of format 1 may have no checksums.
    fn check(&self, name: &str, bytes: &[u8], pieces: &[Piece]) -> Result<()> {
        let (stored, found) =
            (self.text(&format!("{CHECKSUM_KEY}{name}")), checksum(bytes, pieces)?);
        ensure!(stored.is_none_or(|stored| stored == found), "its `{name}` is damaged");
        Ok(())
    }
}

#[test]
fn the_library_reads_what_is_written_and_no_damage_goes_unnoticed() {
    let (path, numbers) = (
        tempfile::NamedTempFile::new().unwrap().into_temp_path(),
        ndarray::array![[1.5_f32, -2.0]],
    );
    let spool = SharedFile::new(tempfile::tempfile().unwrap());
    let pieces =
        ["od", "", "d"].map(|text| spool.piece(spool.append(text.as_bytes()).unwrap(), text.len()));
    let tensors = vec![Tensor::of_pieces("bytes", &pieces), Tensor::new("numbers", numbers.view())];
    let mut whole = Vec::new();
    TensorFile::write(&mut whole, 1, &[("note", "hello")], tensors).unwrap();
    let theirs = safetensors::SafeTensors::deserialize(&whole).unwrap();
    assert_eq!(theirs.tensor("numbers").unwrap().data()[..4], 1.5_f32.to_le_bytes());

    let read = |bytes: &[u8]| -> Result<_> {
        std::fs::write(&path, bytes)?;
        let file = TensorFile::open(&path, 1)?;
        file.seal().context("no seal")?;
        Ok((
            file.field("note")?.to_owned(),
            file.pieces("bytes", &[1, 3])?[1].read()?,
            file.matrix::<f32>("numbers")?,
        ))
    };
    let sound = read(&whole).unwrap();
    assert_eq!((&*sound.1, sound.2), (&b"dd"[..], numbers.clone()));
    for place in 0..whole.len() {
        assert!(read(&whole[..place]).is_err());
        let mut flipped = whole.clone();
        flipped[place] ^= 1 << (place % 8);
        assert!(read(&flipped).is_err(), "byte {place}");
    }
}
