//! Added items that resemble nothing labelled. A new class is too small a part of the whole for the
//! usual choice of labels to reach it soon.

use fewlabel_nn::random::{sample, stream};
use fewlabel_nn::vector::{max, rows};
use fewlabel_nn::{map_blocks, multiply, product, vectorised};
use ndarray::{Array1, Array2, Axis};

use crate::Corpus;

/// Of the older items, for their usual likeness to a label; and of the strangers, to pick among.
const SAMPLE: usize = 2000;
/// Steps over the neighbours, across which the share of added items is averaged.
const STEPS: usize = 2;
/// A pick must stand for at least so many.
const LEAST_GROUP: usize = 3;

pub(crate) struct Strangers<'a> {
    corpus: &'a Corpus,
    pub rows: Vec<usize>,
    /// The cosine with their nearest label that half of the older items reach.
    usual_likeness: f32,
}

impl<'a> Strangers<'a> {
    /// Those of the last addition that keep to themselves, and are unusually far from the `labelled`.
    pub fn among_added(corpus: &'a Corpus, labelled: &[usize]) -> Self {
        let (count, first) = (corpus.count(), corpus.history.additions.last().copied());
        let Some(first) = first.filter(|_| !labelled.is_empty()) else {
            return Self { corpus, rows: Vec::new(), usual_likeness: 1.0 };
        };
        let mut newness = Array1::from_shape_fn(count, |row| f32::from(row >= first));
        for _ in 0..STEPS {
            newness = corpus.pool.neighbours.rows.map_axis(Axis(1), |near| {
                near.iter().map(|&row| newness[row as usize]).sum::<f32>() / near.len() as f32
            });
        }
        let threshold = ((count - first) as f32 / count as f32).midpoint(1.0);
        let apart = Vec::from_iter(
            (first..count).filter(|&row| newness[row] > threshold && !corpus.is_blank(row)),
        );
        let labels = corpus.pool.points.select(Axis(0), labelled);
        let likeness = |chosen: &[usize]| {
            let nearest = map_blocks(
                corpus.pool.points.select(Axis(0), chosen).view(),
                1,
                |block, mut out| {
                    let mut cosines = Array2::zeros((block.nrows(), labels.nrows()));
                    multiply(cosines.view_mut(), block, labels.t());
                    out.iter_mut()
                        .zip(rows(cosines.view()))
                        .for_each(|(out, cosines)| *out = vectorised!(max(cosines)));
                },
            );
            nearest.into_flat().to_vec()
        };
        let mut older = likeness(&sample(first, SAMPLE, &mut stream(&[0])));
        older.sort_unstable_by(f32::total_cmp);
        // With most items labelled, the middle one would be a label itself.
        let usual_likeness = older[older.partition_point(|&cosine| cosine < 0.9999) / 2];
        let rows = apart
            .iter()
            .zip(likeness(&apart))
            .filter(|entry| entry.1 < usual_likeness)
            .map(|entry| *entry.0)
            .collect();
        Self { corpus, rows, usual_likeness }
    }

    /// Up to `count`, each of which is like the most of those that no earlier pick is like.
    pub fn pick(&self, is_barred: impl Fn(usize) -> bool, count: usize) -> Vec<usize> {
        let rows = Vec::from_iter(
            sample(self.rows.len(), SAMPLE, &mut stream(&[0]))
                .into_iter()
                .map(|place| self.rows[place]),
        );
        let points = self.corpus.pool.points.select(Axis(0), &rows);
        let alike = product(points.view(), points.t()).mapv(|cosine| cosine >= self.usual_likeness);
        let (mut open, mut picks) = (Vec::from_iter(0..rows.len()), Vec::new());
        while picks.len() < count {
            let group = |&place: &usize| {
                (open.iter().filter(|&&other| alike[[place, other]]).count(), place)
            };
            let best = open.iter().filter(|&&place| !is_barred(rows[place])).map(group).max();
            let Some((_, place)) = best.filter(|best| best.0 >= LEAST_GROUP) else { break };
            picks.push(rows[place]);
            open.retain(|&other| other != place && !alike[[place, other]]);
        }
        picks
    }
}
