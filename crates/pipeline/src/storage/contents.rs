//! The items themselves in a project's file: raw values, embeddings, thumbnails and tables.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use fewlabel_files::{Piece, Tensor, TensorFile};
use fewlabel_items::{Fingerprint, Form, Original, Photo, Table, Values};
use ndarray::Array2;

use super::About;
use crate::corpus::{Contents, Deferred};

/// A part up to this size is read at once, so that damage shows before any work.
const EAGER_BYTES: usize = 1 << 24;

const TEXTS: [&str; 2] = ["values.texts", "values.texts.ends"];
const THUMBNAILS: [&str; 2] = ["thumbnails", "thumbnails.ends"];

/// Where pieces of these `lengths` end, if they lie end to end.
fn ends(lengths: impl Iterator<Item = usize>) -> Vec<u64> {
    let add = |end: &mut u64, length| {
        *end += length as u64;
        Some(*end)
    };
    lengths.scan(0, add).collect()
}

fn read_texts(file: &TensorFile) -> Result<Vec<String>> {
    let (all, ends) = (String::from_utf8(file.flat(TEXTS[0])?)?, file.flat::<u64>(TEXTS[1])?);
    let text =
        |(&start, &end): (&u64, &u64)| all.get(start as usize..end as usize).map(String::from);
    [0].iter().chain(&ends).zip(&ends).map(text).collect::<Option<_>>().context(super::DAMAGED)
}

/// Contents that are ready to be written.
pub(super) struct Packed<'a> {
    values: &'a Option<Values>,
    embeddings: &'a Option<Array2<f32>>,
    originals: &'a [Option<Original>],
    /// Each with its ends.
    texts: (String, Vec<u64>),
    thumbnails: (&'a [Piece], Vec<u64>),
}

impl<'a> Packed<'a> {
    pub fn new(contents: &'a Contents) -> Result<Self> {
        let (values, thumbnails) = (contents.values.get()?, contents.thumbnails.get()?);
        let texts = values.as_ref().map_or(&[][..], Values::texts);
        Ok(Self {
            values,
            embeddings: contents.embeddings.get()?,
            originals: contents.originals.get()?,
            texts: (texts.concat(), ends(texts.iter().map(String::len))),
            thumbnails: (thumbnails, ends(thumbnails.iter().map(Piece::len))),
        })
    }

    pub fn original_names(&self) -> Vec<Vec<String>> {
        let names = |original: &Option<Original>| {
            original.iter().flat_map(|original| &original.0).map(|part| part.0.clone()).collect()
        };
        self.originals.iter().map(names).collect()
    }

    pub fn tensors(&self) -> Vec<Tensor<'_>> {
        let mut tensors = vec![
            Tensor::one_row(TEXTS[0], self.texts.0.as_bytes()),
            Tensor::one_row(TEXTS[1], &self.texts.1),
            Tensor::of_pieces(THUMBNAILS[0], self.thumbnails.0),
            Tensor::one_row(THUMBNAILS[1], &self.thumbnails.1),
        ];
        match self.values {
            Some(Values::Images(pixels)) => tensors.push(Tensor::new("values", pixels.view())),
            Some(Values::Vectors(numbers)) => tensors.push(Tensor::new("values", numbers.view())),
            Some(Values::Table(Table { numbers, categories, .. })) => {
                tensors.extend([
                    Tensor::new("values", numbers.view()),
                    Tensor::new("values.categories", categories.view()),
                ]);
            }
            Some(Values::Photos(_) | Values::Texts(_)) | None => {}
        }
        tensors.extend(
            self.embeddings.as_ref().map(|embeddings| Tensor::new("embeddings", embeddings.view())),
        );
        for (input, original) in self.originals.iter().enumerate() {
            let parts = original.iter().flat_map(|original| &original.0).enumerate();
            tensors.extend(parts.map(|(part, (_, bytes))| {
                Tensor::one_row(&format!("original.{input}.{part}"), bytes)
            }));
        }
        tensors
    }
}

pub(super) fn read(
    file: &Arc<TensorFile>,
    path: &Path,
    about: &About,
    fingerprints: &[Fingerprint],
) -> Result<Contents> {
    let (form, names) = (about.reading.form, about.originals.clone());
    let photos = Vec::from_iter(
        fingerprints.iter().copied().filter(|_| form == Form::Photos).map(Photo::encoded),
    );
    let values = move |file: &TensorFile| {
        Ok(Some(match form {
            Form::Vectors if !file.has("values") => return Ok(None),
            Form::Vectors => Values::Vectors(file.matrix("values")?),
            Form::Glyphs => Values::Images(file.matrix("values")?),
            Form::Photos => Values::Photos(photos.clone()),
            Form::Texts => Values::Texts(read_texts(file)?),
            Form::Table => Values::Table(Table {
                numbers: file.matrix("values")?,
                categories: file.matrix("values.categories")?,
                texts: read_texts(file)?,
            }),
        }))
    };
    let originals = move |file: &TensorFile| {
        let original = |(input, names): (usize, &Vec<String>)| {
            let part = |(part, name): (usize, &String)| {
                Ok((name.clone(), file.flat(&format!("original.{input}.{part}"))?.into()))
            };
            (!names.is_empty())
                .then(|| names.iter().enumerate().map(part).collect::<Result<_>>().map(Original))
                .transpose()
        };
        names.iter().enumerate().map(original).collect()
    };
    Ok(Contents {
        values: deferred(file, path, "values", values)?,
        embeddings: deferred(file, path, "embeddings", |file| {
            file.has("embeddings").then(|| file.matrix("embeddings")).transpose()
        })?,
        thumbnails: deferred(file, path, THUMBNAILS[0], |file| {
            file.pieces(THUMBNAILS[0], &file.flat(THUMBNAILS[1])?)
        })?,
        originals: deferred(file, path, "original", originals)?,
    })
}

/// `load` reads the tensors whose names start with `prefix`. The open file stays the same even when
/// another fit replaces it.
fn deferred<T>(
    file: &Arc<TensorFile>,
    path: &Path,
    prefix: &str,
    load: impl Fn(&TensorFile) -> Result<T> + Send + Sync + 'static,
) -> Result<Deferred<T>> {
    if file.bytes_under(prefix) <= EAGER_BYTES {
        return load(file).map(Deferred::from);
    }
    let (file, path) = (file.clone(), path.to_owned());
    Ok(Deferred::new(move || {
        load(&file).with_context(|| format!("cannot read {}", path.display()))
    }))
}
