//! A project on disk: one safetensors file in its folder, so that a write is atomic, the folder can
//! move, and labels beside it are never touched.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fewlabel_decoders::{Memberships, Pool};
use fewlabel_features::{Neighbours, Pca};
use fewlabel_files::{Tensor, TensorFile};
use fewlabel_items::{Names, SIDE, Values};
use ndarray::{Array2, Axis};
use serde::{Deserialize, Serialize};

use crate::feature_map::FeatureMap;
use crate::{Choices, Project};

const FILE: &str = "project.safetensors";
/// Format 1 has no `metric`.
const FORMAT: u32 = 2;

/// It is stored as the bytes of the tensor `about`, since names outgrow the metadata.
#[derive(Serialize, Deserialize)]
struct About {
    choices: Choices,
    width: usize,
    columns: Vec<String>,
    id_column: Option<String>,
    /// Without them, items are named by their rows.
    names: Option<Vec<String>>,
}

impl Project {
    /// Creates `folder`, and fails if a project could not be saved in it.
    pub fn prepare_folder(folder: &Path) -> Result<PathBuf> {
        let path = folder.join(FILE);
        fewlabel_files::create_folder(folder)?;
        fewlabel_files::check_writable(&path)?;
        Ok(path)
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        let Self { pool, map, .. } = self;
        let names = if let Names::Texts(names) = &self.names { Some(names.clone()) } else { None };
        let about = About {
            choices: self.choices.clone(),
            width: self.width,
            columns: self.columns.clone(),
            id_column: self.id_column.clone(),
            names,
        };
        let about = serde_json::to_vec(&about)?;
        let shown = match &self.shown {
            Values::Images(pixels) => Tensor::new("shown", pixels.view()),
            Values::Vectors(numbers) => Tensor::new("shown", numbers.view()),
        };
        let mut tensors = vec![
            Tensor::one_row("about", &about),
            shown,
            Tensor::one_row("kept", &self.kept),
            Tensor::new("scaling", map.scaling.view()),
            Tensor::new("pca.mean", map.pca.mean.view().insert_axis(Axis(0))),
            Tensor::new("pca.axes", map.pca.axes.view()),
            Tensor::new("points", pool.points.view()),
            Tensor::new("neighbours.rows", pool.neighbours.rows.view()),
            Tensor::new("neighbours.cosines", pool.neighbours.cosines.view()),
            Tensor::new("memberships.clusters", pool.memberships.clusters.view()),
            Tensor::new("memberships.shares", pool.memberships.shares.view()),
            Tensor::new("memberships.overlap", pool.memberships.overlap.view()),
        ];
        tensors.extend(map.metric.as_ref().map(|metric| Tensor::new("metric", metric.view())));
        TensorFile::write(&Self::prepare_folder(folder)?, FORMAT, &[], tensors)
    }

    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        ensure!(
            path.exists(),
            "{} is not a project: it has no {FILE}, which `fewlabel fit` makes",
            folder.display()
        );
        Self::read(&path).with_context(|| format!("cannot open {}", path.display()))
    }

    fn read(path: &Path) -> Result<Self> {
        let file = TensorFile::open(path, FORMAT)?;
        let About { choices, width, columns, id_column, names } =
            serde_json::from_slice(&file.matrix::<u8>("about")?.into_raw_vec_and_offset().0)
                .context("its `about` is damaged")?;
        let features = choices.features;
        let pca =
            Pca { mean: file.matrix("pca.mean")?.into_flat(), axes: file.matrix("pca.axes")? };
        let metric = file.has("metric").then(|| file.matrix("metric")).transpose()?;
        let map = FeatureMap { features, metric, scaling: file.matrix("scaling")?, pca };
        let shown = if features.needs_images() {
            Values::Images(file.matrix("shown")?)
        } else {
            Values::Vectors(file.matrix("shown")?)
        };
        let (points, kept): (Array2<f32>, Vec<f32>) =
            (file.matrix("points")?, file.matrix("kept")?.into_iter().collect());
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
            kept.len(),
            shown.dim().0,
            neighbours.rows.nrows(),
            memberships.items(),
        ] == [count; 5]
            && (memberships.models(), memberships.overlap.dim())
                == (choices.models, (clusters, clusters))
            && (memberships.shares.dim(), neighbours.cosines.dim())
                == (memberships.clusters.dim(), neighbours.rows.dim())
            && map.suits(width)
            && points.ncols() == map.width()
            && count > 1
            && clusters > 0
            && neighbours.rows.ncols() > 0
            && (!features.needs_images() || [width, shown.dim().1] == [SIDE * SIDE; 2])
            && memberships.clusters.iter().all(|&cluster| (cluster as usize) < clusters)
            && neighbours.rows.iter().all(|&row| (row as usize) < count);
        ensure!(is_whole, "it is damaged");
        let pool = Pool::new(memberships, points, neighbours, features.cluster_trust());
        Ok(Self {
            choices,
            names,
            columns,
            id_column,
            shown,
            pool,
            width,
            map,
            kept,
            reference: Default::default(),
        })
    }
}
