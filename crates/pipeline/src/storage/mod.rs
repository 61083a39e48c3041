//! A project on disk: one safetensors file in its folder, so that a write is atomic, the folder can
//! move, and labels beside it are never touched.

mod contents;
mod older;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use fewlabel_decoders::{Memberships, Pool};
use fewlabel_features::{Neighbours, Pca};
use fewlabel_files::{Tensor, TensorFile};
use fewlabel_items::{Fingerprint, Input, Names, Reading, Register};
use fewlabel_messages::{Error, require};
use ndarray::{Axis, aview1};
use serde::{Deserialize, Serialize};

use crate::corpus::{Contents, Corpus, History};
use crate::encoder::{Embedder, Encoder};
use crate::model::Model;
use crate::projection::Projection;
use crate::{Choices, FitOptions, Project};

const FILE: &str = "project.safetensors";
const FORMAT: u32 = 3;
const DAMAGED: &str = "it is damaged";

/// It is stored as the bytes of the tensor `about`, since names outgrow the metadata.
#[derive(Serialize, Deserialize)]
struct About {
    choices: Choices,
    options: FitOptions,
    reading: Reading,
    inputs: Vec<Input>,
    history: History,
    embedder: Embedder,
    encoder: Encoder,
    /// Of the GMVAEs, if their weights are there.
    training: Option<fewlabel_gmvae::Settings>,
    /// Without them, items are named by their rows.
    names: Option<Vec<String>>,
    /// For each input, the names of its table's files.
    originals: Vec<Vec<String>>,
}

/// What each format stores in its own way.
struct Stored {
    about: About,
    fingerprints: Vec<Fingerprint>,
    former: Vec<(usize, Fingerprint)>,
    explained_norm: Vec<f32>,
    contents: Contents,
}

impl Project {
    /// The file in which `folder` has its project.
    pub fn file_in(folder: &Path) -> PathBuf {
        folder.join(FILE)
    }

    /// It replaces the project in `folder`, with no regard for labels there. See
    /// [`ProjectFolder::fit`](crate::ProjectFolder::fit).
    pub fn save(&self, folder: &Path) -> Result<(), Error> {
        fewlabel_files::create_folder(folder)?;
        Ok(fewlabel_files::fill_atomically(
            &Self::file_in(folder),
            |file| Ok(self.write_to(file)?),
        )?)
    }

    /// The bytes of `project.safetensors`.
    pub fn write_to(&self, out: &mut dyn Write) -> Result<(), Error> {
        let (corpus, Model { projection, gmvaes }) = (&*self.corpus, &*self.model);
        let (pool, register, packed) =
            (&corpus.pool, &corpus.register, contents::Packed::new(&corpus.contents)?);
        let about = About {
            choices: self.choices.clone(),
            options: self.options.clone(),
            reading: corpus.reading.clone(),
            inputs: corpus.inputs.clone(),
            history: corpus.history.clone(),
            embedder: self.embedder.clone(),
            encoder: (*self.encoder).clone(),
            training: gmvaes.first().map(|gmvae| gmvae.settings().clone()),
            names: if let Names::Texts(names) = &register.names {
                Some(names.clone())
            } else {
                None
            },
            originals: packed.original_names(),
        };
        let about = serde_json::to_vec(&about).context("cannot describe the project")?;
        let fingerprints =
            Vec::from_iter(register.fingerprints.iter().map(|fingerprint| fingerprint.0));
        let former = Vec::from_iter(
            register.former.iter().flat_map(|&(row, fingerprint)| [row as u64, fingerprint.0]),
        );
        let mut tensors = vec![
            Tensor::one_row("about", &about),
            Tensor::one_row("fingerprints", &fingerprints),
            Tensor::one_row("fingerprints.former", &former),
            Tensor::one_row("explained_norm", &corpus.explained_norm),
            Tensor::new("pca.mean", projection.pca.mean.view().insert_axis(Axis(0))),
            Tensor::new("pca.axes", projection.pca.axes.view()),
            Tensor::new("points", pool.points.view()),
            Tensor::new("neighbours.rows", pool.neighbours.rows.view()),
            Tensor::new("neighbours.cosines", pool.neighbours.cosines.view()),
            Tensor::new("memberships.clusters", pool.memberships.clusters.view()),
            Tensor::new("memberships.shares", pool.memberships.shares.view()),
            Tensor::new("memberships.overlap", pool.memberships.overlap.view()),
        ];
        tensors
            .extend(projection.metric.as_ref().map(|metric| Tensor::new("metric", metric.view())));
        let weights = gmvaes.iter().map(|gmvae| aview1(gmvae.parameters()).insert_axis(Axis(0)));
        tensors.extend(
            weights
                .enumerate()
                .map(|(place, weights)| Tensor::new(format!("gmvae.{place}"), weights)),
        );
        tensors.extend(packed.tensors());
        Ok(TensorFile::write(out, FORMAT, &[], tensors)?)
    }

    pub fn open(folder: &Path) -> Result<Self, Error> {
        let path = Self::file_in(folder);
        require!(
            path.exists(),
            "{} is not a project: it has no {FILE}, which `fewlabel fit` makes",
            folder.display()
        );
        Ok(read(&path).with_context(|| format!("cannot open {}", path.display()))?)
    }
}

fn read(path: &Path) -> Result<Project> {
    let file = Arc::new(TensorFile::open(path, FORMAT)?);
    let points = file.matrix("points")?;
    let Stored { about, fingerprints, former, explained_norm, contents } =
        if file.format()? < FORMAT {
            older::read(&file, &points)?
        } else {
            read_current(&file, path)?
        };
    let About {
        choices,
        options,
        reading,
        inputs,
        history,
        embedder,
        encoder,
        training,
        names,
        ..
    } = about;
    let projection = Projection {
        features: choices.features,
        pca: Pca { mean: file.flat("pca.mean")?.into(), axes: file.matrix("pca.axes")? },
        metric: file.has("metric").then(|| file.matrix("metric")).transpose()?,
    };
    let neighbours = Neighbours {
        rows: file.matrix("neighbours.rows")?,
        cosines: file.matrix("neighbours.cosines")?,
    };
    let memberships = Memberships {
        clusters: file.matrix("memberships.clusters")?,
        shares: file.matrix("memberships.shares")?,
        overlap: file.matrix("memberships.overlap")?,
    };
    let (count, clusters) = (points.nrows(), choices.models.saturating_mul(choices.clusters));
    let names = names.map_or(Names::Rows(count), Names::Texts);
    let is_whole = [
        names.count(),
        fingerprints.len(),
        explained_norm.len(),
        neighbours.rows.nrows(),
        memberships.items(),
    ] == [count; 5]
        && (memberships.models(), memberships.overlap.dim())
            == (choices.models, (clusters, clusters))
        && (memberships.shares.dim(), neighbours.cosines.dim())
            == (memberships.clusters.dim(), neighbours.rows.dim())
        && projection.suits(encoder.width())
        && points.ncols() == projection.width()
        && count > 1
        && clusters > 0
        && neighbours.rows.ncols() > 0
        && memberships.clusters.iter().all(|&cluster| (cluster as usize) < clusters)
        && neighbours.rows.iter().all(|&row| (row as usize) < count);
    ensure!(is_whole, DAMAGED);
    let gmvae = |settings, place| {
        fewlabel_gmvae::Model::from_parameters(
            settings,
            points.ncols(),
            &file.flat(&format!("gmvae.{place}"))?,
        )
    };
    let gmvaes = training
        .iter()
        .flat_map(|settings| (0..choices.models).map(move |place| gmvae(settings, place)))
        .collect::<Result<_>>()?;
    let corpus = Corpus {
        register: Register { names, fingerprints, former, id_column: reading.id_column.clone() },
        reading,
        inputs,
        history,
        contents,
        pool: Pool::new(memberships, points, neighbours),
        explained_norm,
        derived: Default::default(),
    };
    let model = Model { projection, gmvaes };
    Ok(Project {
        choices,
        options,
        embedder,
        encoder: encoder.into(),
        model: model.into(),
        corpus: corpus.into(),
    })
}

fn read_current(file: &Arc<TensorFile>, path: &Path) -> Result<Stored> {
    ensure!(file.seal().is_some(), DAMAGED);
    let about: About =
        serde_json::from_slice(&file.flat::<u8>("about")?).context("its `about` is damaged")?;
    let fingerprints = Vec::from_iter(file.flat("fingerprints")?.into_iter().map(Fingerprint));
    let former = file.flat::<u64>("fingerprints.former")?;
    Ok(Stored {
        former: former
            .as_chunks()
            .0
            .iter()
            .map(|&[row, fingerprint]| (row as usize, Fingerprint(fingerprint)))
            .collect(),
        explained_norm: file.flat("explained_norm")?,
        contents: contents::read(file, path, &about, &fingerprints)?,
        fingerprints,
        about,
    })
}
