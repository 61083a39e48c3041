//! A project on disk: one safetensors file in its folder, so that a write is atomic, the folder can
//! move, and labels beside it are never touched.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use bytemuck::Pod;
use fewlabel_decoders::{Memberships, Pool};
use fewlabel_features::{Neighbours, Pca};
use fewlabel_items::{Names, Values};
use ndarray::{Array2, ArrayView2, Axis};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};

use crate::feature_map::FeatureMap;
use crate::{Choices, Project};

const FILE: &str = "project.safetensors";
const FORMAT: &str = "1";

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

trait Number: Pod {
    const KIND: Dtype;
}

impl Number for u8 {
    const KIND: Dtype = Dtype::U8;
}

impl Number for u32 {
    const KIND: Dtype = Dtype::U32;
}

impl Number for f32 {
    const KIND: Dtype = Dtype::F32;
}

fn tensor<T: Number>(matrix: ArrayView2<'_, T>) -> Result<TensorView<'_>> {
    let values = matrix.to_slice().context("a matrix is not stored by rows")?;
    Ok(TensorView::new(T::KIND, matrix.shape().to_vec(), bytemuck::cast_slice(values))?)
}

fn one_row<T>(values: &[T]) -> ArrayView2<'_, T> {
    ndarray::aview1(values).insert_axis(Axis(0))
}

fn matrix<T: Number>(file: &SafeTensors, name: &str) -> Result<Array2<T>> {
    let tensor = file.tensor(name)?;
    let shape = <[usize; 2]>::try_from(tensor.shape()).ok().filter(|_| tensor.dtype() == T::KIND);
    Ok(Array2::from_shape_vec(
        shape.with_context(|| format!("`{name}` is damaged"))?,
        bytemuck::pod_collect_to_vec(tensor.data()),
    )?)
}

impl Project {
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
            Values::Images(pixels) => tensor(pixels.view()),
            Values::Vectors(numbers) => tensor(numbers.view()),
        };
        let tensors = [
            ("about", tensor(one_row(&about))?),
            ("shown", shown?),
            ("kept", tensor(one_row(&self.kept))?),
            ("scaling", tensor(map.scaling.view())?),
            ("pca.mean", tensor(map.pca.mean.view().insert_axis(Axis(0)))?),
            ("pca.axes", tensor(map.pca.axes.view())?),
            ("points", tensor(pool.points.view())?),
            ("neighbours.rows", tensor(pool.neighbours.rows.view())?),
            ("neighbours.cosines", tensor(pool.neighbours.cosines.view())?),
            ("memberships.clusters", tensor(pool.memberships.clusters.view())?),
            ("memberships.shares", tensor(pool.memberships.shares.view())?),
            ("memberships.overlap", tensor(pool.memberships.overlap.view())?),
        ];
        let bytes = safetensors::serialize(
            tensors,
            Some(HashMap::from([("format".into(), FORMAT.into())])),
        )?;
        std::fs::create_dir_all(folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        fewlabel_tables::write_atomically(&folder.join(FILE), &bytes)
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
        let bytes = std::fs::read(path)?;
        let (_, header) = SafeTensors::read_metadata(&bytes)
            .context("it is cut short or damaged; run `fewlabel fit` again")?;
        let format = header
            .metadata()
            .as_ref()
            .and_then(|fields| fields.get("format"))
            .context("fewlabel did not write it")?;
        ensure!(format == FORMAT, "it has format {format}, and this version reads format {FORMAT}");
        let file = &SafeTensors::deserialize(&bytes)?;
        let About { choices, width, columns, id_column, names } =
            serde_json::from_slice(file.tensor("about")?.data())?;
        let features = choices.features;
        let pca =
            Pca { mean: matrix(file, "pca.mean")?.into_flat(), axes: matrix(file, "pca.axes")? };
        let map = FeatureMap { features, scaling: matrix(file, "scaling")?, pca };
        let shown = if features.needs_images() {
            Values::Images(matrix(file, "shown")?)
        } else {
            Values::Vectors(matrix(file, "shown")?)
        };
        let (points, kept): (Array2<f32>, Vec<f32>) =
            (matrix(file, "points")?, matrix(file, "kept")?.into_iter().collect());
        let neighbours = Neighbours {
            rows: matrix(file, "neighbours.rows")?,
            cosines: matrix(file, "neighbours.cosines")?,
        };
        let memberships = Memberships {
            clusters: matrix(file, "memberships.clusters")?,
            shares: matrix(file, "memberships.shares")?,
            overlap: matrix(file, "memberships.overlap")?,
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
            && points.ncols() == map.width()
            && memberships.clusters.iter().all(|&cluster| (cluster as usize) < clusters)
            && neighbours.rows.iter().all(|&row| (row as usize) < count);
        ensure!(is_whole, "it is damaged; run `fewlabel fit` again");
        let pool = Pool::new(memberships, points, neighbours, features.cluster_trust());
        Ok(Self { choices, names, columns, id_column, shown, pool, width, map, kept })
    }
}
