//! The items themselves in a project's file: raw values, embeddings, thumbnails and tables.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use fewlabel_files::{Tensor, TensorFile};
use fewlabel_items::{Fingerprint, Form, Original, Photo, Table, Values};
use ndarray::Array2;

use super::About;
use crate::corpus::{Contents, Deferred};

/// A part up to this size is read at once, so that damage shows before any work.
const EAGER_BYTES: usize = 1 << 24;

/// Pieces of bytes, end to end.
struct Joined {
    bytes: Vec<u8>,
    ends: Vec<u64>,
}

impl Joined {
    fn new(pieces: &[impl AsRef<[u8]>]) -> Self {
        let mut bytes = Vec::with_capacity(pieces.iter().map(|piece| piece.as_ref().len()).sum());
        let end = |piece: &_| {
            bytes.extend_from_slice(AsRef::<[u8]>::as_ref(piece));
            bytes.len() as u64
        };
        Self { ends: pieces.iter().map(end).collect(), bytes }
    }

    fn tensors(&self, name: &str) -> [Tensor<'_>; 2] {
        [Tensor::one_row(name, &self.bytes), Tensor::one_row(&format!("{name}.ends"), &self.ends)]
    }

    fn read(file: &TensorFile, name: &str) -> Result<Vec<Vec<u8>>> {
        let (bytes, ends) = (file.flat::<u8>(name)?, file.flat::<u64>(&format!("{name}.ends"))?);
        let spans = [0].iter().chain(&ends).zip(&ends);
        spans
            .map(|(&start, &end)| {
                Ok(bytes.get(start as usize..end as usize).context(super::DAMAGED)?.to_vec())
            })
            .collect()
    }
}

/// Contents that are ready to be written.
pub(super) struct Packed<'a> {
    values: &'a Option<Values>,
    embeddings: &'a Option<Array2<f32>>,
    originals: &'a [Option<Original>],
    texts: Joined,
    thumbnails: Joined,
}

impl<'a> Packed<'a> {
    pub fn new(contents: &'a Contents) -> Result<Self> {
        let values = contents.values.get()?;
        Ok(Self {
            values,
            embeddings: contents.embeddings.get()?,
            originals: contents.originals.get()?,
            texts: Joined::new(values.as_ref().map_or(&[], Values::texts)),
            thumbnails: Joined::new(contents.thumbnails.get()?),
        })
    }

    pub fn original_names(&self) -> Vec<Vec<String>> {
        let names = |original: &Option<Original>| {
            original.iter().flat_map(|original| &original.0).map(|part| part.0.clone()).collect()
        };
        self.originals.iter().map(names).collect()
    }

    pub fn tensors(&self) -> Vec<Tensor<'_>> {
        let mut tensors = Vec::from_iter(
            self.texts
                .tensors("values.texts")
                .into_iter()
                .chain(self.thumbnails.tensors("thumbnails")),
        );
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
        let texts = || -> Result<_> {
            Joined::read(file, "values.texts")?
                .into_iter()
                .map(|bytes| Ok(String::from_utf8(bytes)?))
                .collect()
        };
        Ok(Some(match form {
            Form::Vectors if !file.has("values") => return Ok(None),
            Form::Vectors => Values::Vectors(file.matrix("values")?),
            Form::Glyphs => Values::Images(file.matrix("values")?),
            Form::Photos => Values::Photos(photos.clone()),
            Form::Texts => Values::Texts(texts()?),
            Form::Table => Values::Table(Table {
                numbers: file.matrix("values")?,
                categories: file.matrix("values.categories")?,
                texts: texts()?,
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
        thumbnails: deferred(file, path, "thumbnails", |file| Joined::read(file, "thumbnails"))?,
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
