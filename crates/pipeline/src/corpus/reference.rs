//! How close a project's items are to each other, by which new ones are judged.

use fewlabel_features::{NeighbourIndex, Neighbours};
use ndarray::s;

use super::Corpus;

/// What new items are compared with. It is made once for a project.
pub(crate) struct Reference {
    pub index: NeighbourIndex,
    /// Of each of the project's items.
    pub closeness: Vec<f32>,
    /// For both of [`measures`], its values in the project, ascending.
    pub usual: [Vec<f32>; 2],
}

impl Reference {
    pub fn new(corpus: &Corpus, search_width: usize) -> Self {
        let closeness = closeness(&corpus.pool.neighbours, &corpus.explained_norm);
        let usual =
            measures(&corpus.pool.neighbours, closeness.clone(), &closeness).map(|values| {
                let rows = (0..values.len()).filter(|&row| !corpus.is_blank(row));
                let mut values: Vec<f32> = rows.map(|row| values[row]).collect();
                values.sort_unstable_by(f32::total_cmp);
                values
            });
        let index = NeighbourIndex::new(corpus.pool.points.slice(s![.., ..search_width]));
        Self { index, closeness, usual }
    }
}

/// The mean cosine with the neighbours, counting what the principal components lose.
pub(crate) fn closeness(neighbours: &Neighbours, explained_norm: &[f32]) -> Vec<f32> {
    let cosines = neighbours.cosines.rows().into_iter();
    cosines
        .zip(explained_norm)
        .map(|(cosines, share)| share * cosines.mean().unwrap_or(0.0).max(0.0))
        .collect()
}

/// Items' `own` closeness, and how far that passes their neighbours'. An item must do well by both,
/// since some regions are denser than others.
pub(crate) fn measures(
    neighbours: &Neighbours,
    own: Vec<f32>,
    in_project: &[f32],
) -> [Vec<f32>; 2] {
    let around = neighbours
        .rows
        .rows()
        .into_iter()
        .map(|rows| rows.map(|&row| in_project[row as usize]).mean().unwrap_or(0.0));
    let local = own.iter().zip(around).map(|(own, around)| own - around).collect();
    [own, local]
}
