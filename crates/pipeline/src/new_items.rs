//! Places new items among a project's, and tells familiar ones from foreign ones.

use anyhow::{Result, ensure};
use fewlabel_features::{NeighbourIndex, Neighbours, into_unit_rows};
use fewlabel_items::Values;
use ndarray::{Array2, s};

use crate::Project;
use crate::project::checked;

/// An item loses confidence if it is less familiar than all but this share of the project's.
const RARE_SHARE: f32 = 0.02;

pub(crate) struct Placed {
    /// Of unit length.
    pub points: Array2<f32>,
    /// In the project.
    pub neighbours: Neighbours,
    /// A factor from 0 to 1 on each item's confidence.
    pub familiarity: Vec<f32>,
}

/// What new items are compared with. It is made once for a project.
pub(crate) struct Reference {
    index: NeighbourIndex,
    /// Of each of the project's items.
    closeness: Vec<f32>,
    /// For both of [`measures`], its values in the project, ascending.
    usual: [Vec<f32>; 2],
}

impl Project {
    /// Fails unless `values` are of the kind that the project was fitted on.
    pub(crate) fn check_kind(&self, values: &Values) -> Result<()> {
        let kind = |has_images| if has_images { "images" } else { "vectors" };
        let has_images = matches!(values, Values::Images(_));
        ensure!(
            has_images == self.choices.features.needs_images(),
            "the new items are {}, and the project's are {}",
            kind(has_images),
            kind(!has_images)
        );
        let (found, width) = (values.dim().1, self.width);
        ensure!(found == width, "a new item has {found} numbers, and the project's have {width}");
        Ok(())
    }

    pub(crate) fn place(&self, values: Values) -> Result<Placed> {
        let values = checked(values)?;
        self.check_kind(&values)?;
        let (mapped, reference) =
            (self.map.apply(&values), fewlabel_nn::kept(&self.reference, || Reference::new(self)));
        let searched = mapped.items.slice(s![.., ..self.map.search_width()]);
        let neighbours = reference.index.search(searched, self.pool.neighbours.rows.ncols());
        let [overall, local] =
            measures(&neighbours, closeness(&neighbours, &mapped.kept), &reference.closeness);
        let rank = |usual: &[f32], value: f32| {
            usual.partition_point(|&other| other < value + 1e-5) as f32
                / (RARE_SHARE * usual.len() as f32 + 1.0)
        };
        let factor = |item: usize| {
            let most = f32::from(mapped.kept[item] > 0.0);
            rank(&reference.usual[0], overall[item])
                .min(rank(&reference.usual[1], local[item]))
                .min(most)
        };
        let familiarity = (0..mapped.kept.len()).map(factor).collect();
        Ok(Placed { points: into_unit_rows(mapped.items), neighbours, familiarity })
    }
}

impl Reference {
    fn new(project: &Project) -> Self {
        let closeness = closeness(&project.pool.neighbours, &project.kept);
        let usual =
            measures(&project.pool.neighbours, closeness.clone(), &closeness).map(|values| {
                let rows = (0..values.len()).filter(|&row| !project.is_blank(row));
                let mut values: Vec<f32> = rows.map(|row| values[row]).collect();
                values.sort_unstable_by(f32::total_cmp);
                values
            });
        let index =
            NeighbourIndex::new(project.pool.points.slice(s![.., ..project.map.search_width()]));
        Self { index, closeness, usual }
    }
}

/// The mean cosine with the neighbours, counting what the principal components lose.
fn closeness(neighbours: &Neighbours, kept: &[f32]) -> Vec<f32> {
    let cosines = neighbours.cosines.rows().into_iter();
    cosines.zip(kept).map(|(cosines, kept)| kept * cosines.mean().unwrap_or(0.0).max(0.0)).collect()
}

/// Items' `own` closeness, and how far that passes their neighbours'. An item must do well by both,
/// since some regions are denser than others.
fn measures(neighbours: &Neighbours, own: Vec<f32>, in_project: &[f32]) -> [Vec<f32>; 2] {
    let around = neighbours
        .rows
        .rows()
        .into_iter()
        .map(|rows| rows.map(|&row| in_project[row as usize]).mean().unwrap_or(0.0));
    let local = own.iter().zip(around).map(|(own, around)| own - around).collect();
    [own, local]
}
