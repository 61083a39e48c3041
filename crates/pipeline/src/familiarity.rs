//! Tells new items that are like the project's from foreign ones.

use fewlabel_features::Neighbours;

/// An item loses confidence if it is less familiar than all but this share of the project's.
const RARE_SHARE: f32 = 0.02;

/// Items with their neighbours in the project.
#[derive(Clone, Copy)]
pub(crate) struct Placed<'a> {
    pub neighbours: &'a Neighbours,
    /// See [`Mapped::kept`](crate::feature_map::Mapped::kept).
    pub kept: &'a [f32],
}

/// A factor from 0 to 1 on each new item's confidence. An item must be close to its neighbours both
/// by the project's standard and by theirs, since some regions are denser than others.
pub(crate) fn familiarity(project: Placed, new: Placed) -> Vec<f32> {
    let (usual, own) = (project.closeness(), new.closeness());
    let against_neighbours = |items: Placed, closeness: &[f32]| -> Vec<f32> {
        let around = items
            .neighbours
            .rows
            .rows()
            .into_iter()
            .map(|rows| rows.map(|&row| usual[row as usize]).mean().unwrap_or(0.0));
        closeness.iter().zip(around).map(|(own, around)| own - around).collect()
    };
    let factors = |usual: Vec<f32>, own: Vec<f32>| {
        let mut usual: Vec<f32> = usual
            .into_iter()
            .zip(project.kept)
            .filter(|&(_, &kept)| kept > 0.0)
            .map(|(value, _)| value)
            .collect();
        usual.sort_unstable_by(f32::total_cmp);
        let rank = move |value: f32| {
            usual.partition_point(|&other| other < value + 1e-5) as f32
                / (RARE_SHARE * usual.len() as f32 + 1.0)
        };
        own.into_iter().map(rank)
    };
    let local = factors(against_neighbours(project, &usual), against_neighbours(new, &own));
    let overall = factors(usual.clone(), own.clone());
    local
        .zip(overall)
        .zip(new.kept)
        .map(|((local, overall), &kept)| if kept > 0.0 { local.min(overall).min(1.0) } else { 0.0 })
        .collect()
}

impl Placed<'_> {
    /// The mean cosine with the neighbours, counting what the principal components lose.
    fn closeness(self) -> Vec<f32> {
        let cosines = self.neighbours.cosines.rows().into_iter();
        cosines
            .zip(self.kept)
            .map(|(cosines, kept)| kept * cosines.mean().unwrap_or(0.0).max(0.0))
            .collect()
    }
}
