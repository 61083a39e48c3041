//! A fitted project: the encoder and the model that items go through, and the corpus of its own.

use std::path::Path;
use std::sync::Arc;

use anyhow::Context;
use fewlabel_items::{Fingerprint, Form, Items, LabelsFile, Photo, ReadOptions, Register, Values};
use fewlabel_messages::{Progress, Result};

use crate::corpus::{Contents, Corpus, History};
use crate::encoder::{Embedder, Encoded, Encoder, Known};
use crate::model::Model;
use crate::projection::Projection;
use crate::{Book, Choices, Features, FitOptions};

/// A clone shares all that is large.
#[derive(Clone)]
pub struct Project {
    pub choices: Choices,
    /// What the fit was told, which holds for a later one too.
    pub(crate) options: FitOptions,
    pub(crate) embedder: Embedder,
    pub(crate) encoder: Arc<Encoder>,
    pub(crate) model: Arc<Model>,
    pub(crate) corpus: Arc<Corpus>,
}

/// What a fit takes over from the one before it.
#[derive(Default)]
pub(crate) struct Inheritance {
    /// See [`Register::former`].
    pub former: Vec<(usize, Fingerprint)>,
    pub history: History,
}

impl Project {
    /// Rises whenever `fit`, `suggest` or `predict` give other results by default.
    pub const RECIPE: u32 = 5;

    /// Finds the clusters. It sees no label.
    pub fn fit(items: Items, options: &FitOptions, progress: &dyn Progress) -> Result<Self> {
        Self::fit_encoded(Encoded::new(items, options, None, progress)?, options, progress)
    }

    /// [`fit`](Self::fit), for items whose pretrained encoder has run.
    pub fn fit_encoded(
        encoded: Encoded,
        options: &FitOptions,
        progress: &dyn Progress,
    ) -> Result<Self> {
        Ok(Self::fit_after(encoded, options, Inheritance::default(), progress)?)
    }

    pub(crate) fn fit_after(
        encoded: Encoded,
        options: &FitOptions,
        inherited: Inheritance,
        progress: &dyn Progress,
    ) -> anyhow::Result<Self> {
        let features = Features::choose(&encoded, options)?;
        let (choices, count) = (Choices::new(&encoded, features, options)?, encoded.items.count());
        progress.say(&format!(
            "fitting {count} items: features {features}, clusters {}, epochs {}, seed {}",
            choices.clusters, choices.epochs, choices.seed
        ));
        let encoder = Encoder::fit(features, encoded.raw())?;
        if matches!(&encoder, Encoder::Vectors(vectors) if !vectors.scales.is_empty()) {
            progress.say("the columns differ widely in scale, so each is scaled by its quartiles");
        }
        let projection =
            Projection::fit(features, &*encoder, encoded.raw(), count, features.learns_metric())?;
        progress.check_cancelled()?;
        let projected = projection.apply(&*encoder, encoded.raw());
        let Encoded { mut items, embedder, embeddings, thumbnails } = encoded;
        let mut blanks = (0..count).filter(|&row| projected.explained_norm[row] == 0.0).peekable();
        if let Some(&first) = blanks.peek() {
            progress.say(&format!(
                "blank items, which get no confidence: {}, such as `{}`",
                blanks.count(),
                items.names.of(first)
            ));
        }
        let originals = Vec::from_iter(items.inputs.iter_mut().map(|input| input.original.take()));
        items.reading.form = items.values.form();
        let values = match items.values {
            Values::Vectors(_)
                if !originals.is_empty() && originals.iter().all(Option::is_some) =>
            {
                None
            }
            Values::Photos(_) => Some(Values::Photos(
                items.fingerprints.iter().copied().map(Photo::encoded).collect(),
            )),
            values => Some(values),
        };
        let (model, pool) = Model::learn(projection, projected.points, &choices, progress)?;
        let id_column = items.reading.id_column.clone();
        let corpus = Corpus {
            register: Register {
                names: items.names,
                fingerprints: items.fingerprints,
                former: inherited.former,
                id_column,
            },
            reading: items.reading,
            inputs: items.inputs,
            history: History { input_labels: items.labels, ..inherited.history },
            contents: Contents {
                values: values.into(),
                embeddings: embeddings.into(),
                thumbnails: thumbnails.into(),
                originals: originals.into(),
            },
            pool,
            explained_norm: projected.explained_norm,
            derived: Default::default(),
        };
        Ok(Self {
            choices,
            options: options.clone(),
            embedder,
            encoder: encoder.into(),
            model: model.into(),
            corpus: corpus.into(),
        })
    }

    pub fn corpus(&self) -> &Corpus {
        &self.corpus
    }

    /// The same for projects whose rows have the same names and contents, and for no others.
    pub fn id(&self) -> Fingerprint {
        let Register { names, fingerprints, .. } = &self.corpus.register;
        let names = String::from_iter(names.iter().map(|name| format!("{name}\0")));
        Fingerprint::of_parts(&[
            names.as_bytes(),
            &Fingerprint::of_all(fingerprints).0.to_le_bytes(),
        ])
    }

    pub fn read_labels(&self, path: &Path) -> Result<LabelsFile> {
        Ok(LabelsFile::read(path, &self.corpus.register, None)?)
    }

    /// The answers in the file `book`. One that is not there yet has none.
    pub fn read_book(&self, book: Book, labels: &Path) -> Result<LabelsFile> {
        let path = book.beside(labels);
        if fewlabel_files::has_content(&path) {
            self.read_labels(&path)
        } else {
            Ok(LabelsFile::for_path(&path))
        }
    }

    /// The options under which new items are read as the project's own were.
    pub fn read_options(&self) -> ReadOptions {
        ReadOptions { like: Some(self.corpus.reading.clone()), ..ReadOptions::default() }
    }

    /// The embeddings and the thumbnails that another fit need not make again.
    pub(crate) fn known(&self) -> anyhow::Result<Option<Known<'_>>> {
        let identity =
            if let Embedder::Pretrained(identity) = &self.embedder { Some(identity) } else { None };
        if identity.is_none() && self.corpus.reading.form != Form::Photos {
            return Ok(None);
        }
        let contents = &self.corpus.contents;
        Ok(Some(Known {
            values: contents.values.get()?.as_ref().context("the project is damaged")?,
            embeddings: identity.zip(contents.embeddings.get()?.as_ref()),
            thumbnails: contents.thumbnails.get()?,
        }))
    }
}
