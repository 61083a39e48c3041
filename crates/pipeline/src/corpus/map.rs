//! The items in two dimensions: t-SNE of a sample, whose points also stand for the items nearest
//! to them.

use fewlabel_features::kmeans::Centres;
use fewlabel_nn::random::{sample, stream};
use ndarray::Axis;

use crate::{Corpus, Plane};

const SAMPLE: usize = 4000;

pub struct Map {
    /// The items that are shown.
    pub rows: Vec<usize>,
    /// For each of them, x and y from 0 to 1.
    pub places: Vec<[f32; 2]>,
    /// For each item of the project, the nearest that is shown.
    stand_ins: Vec<u32>,
}

impl Map {
    pub fn new(corpus: &Corpus) -> Self {
        let rows = sample(corpus.count(), SAMPLE, &mut stream(&[0]));
        let points = corpus.pool.points.select(Axis(0), &rows);
        let mut stand_ins = Centres::new(points.view()).nearest(corpus.pool.points.view());
        // Equal items lie apart on the map.
        (0..).zip(&rows).for_each(|(place, &row)| stand_ins[row] = place);
        let mut flat = Plane::of(points.view()).tsne;
        for mut axis in flat.columns_mut() {
            let (low, high) = axis.fold((f32::MAX, f32::MIN), |(low, high), &value| {
                (low.min(value), high.max(value))
            });
            axis.mapv_inplace(|value| (value - low) / (high - low).max(1e-9));
        }
        let places = flat.rows().into_iter().map(|place| [place[0], place[1]]).collect();
        Self { rows, places, stand_ins }
    }

    /// The rows of all items within the polygon that has these `corners`.
    pub fn enclosed(&self, corners: &[[f32; 2]]) -> Vec<usize> {
        let is_inside = |&[x, y]: &[f32; 2]| {
            let edges = corners.iter().zip(corners.iter().cycle().skip(1));
            let crosses = |(a, b): &(&[f32; 2], &[f32; 2])| {
                (a[1] > y) != (b[1] > y) && x < a[0] + (b[0] - a[0]) * (y - a[1]) / (b[1] - a[1])
            };
            edges.filter(crosses).count() % 2 == 1
        };
        let inside = Vec::from_iter(self.places.iter().map(is_inside));
        (0..self.stand_ins.len()).filter(|&row| inside[self.stand_ins[row] as usize]).collect()
    }
}

#[test]
fn a_lasso_takes_the_items_within_it_and_those_that_they_stand_for() {
    let places = vec![[0.2, 0.2], [0.8, 0.8], [0.8, 0.1]];
    let map = Map { rows: vec![0, 1, 2], places, stand_ins: vec![0, 1, 2, 0, 1] };
    assert_eq!(map.enclosed(&[[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]]), [0, 2, 3]);
    assert!(map.enclosed(&[]).is_empty());
}
