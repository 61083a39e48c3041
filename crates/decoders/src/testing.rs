//! A made-up pool for this crate's tests: noisy blobs, one for each class.

use fewlabel_features::kmeans::{Centres, refine};
use fewlabel_features::{into_unit_rows, nearest_neighbours};
use fewlabel_nn::random::{fill_normal, sample, stream};
use fewlabel_nn::vector::{scale, softmax};
use ndarray::{Array2, Axis};

use crate::{Labels, Memberships, Mixture, Pool};

const WIDTH: usize = 24;

pub(crate) struct Blobs {
    pub pool: Pool,
    pub truth: Vec<u32>,
    pub classes: usize,
}

impl Blobs {
    /// At a `noise` of 1, items lie as far from their class's centre as that does from 0.
    pub fn new(items: usize, classes: usize, clusters: usize, noise: f32) -> Self {
        let generator = &mut stream(&[items as u64]);
        let [mut centres, mut points] = [classes, items].map(|rows| Array2::zeros((rows, WIDTH)));
        fill_normal(centres.as_slice_mut().unwrap(), generator);
        fill_normal(points.as_slice_mut().unwrap(), generator);
        let truth = Vec::from_iter((0..items).map(|item| item % classes));
        let points = into_unit_rows(points * noise + centres.select(Axis(0), &truth));
        let mut means = points.select(Axis(0), &sample(items, clusters, generator));
        refine(&mut means, points.view(), 5);
        let posterior = |shares: &mut [f32]| {
            scale(shares, 20.0);
            softmax(shares);
        };
        let means = Centres::new(means.view());
        let memberships = Memberships::new(vec![Mixture::new(points.view(), |block| {
            means.closeness(block, posterior)
        })]);
        let neighbours = nearest_neighbours(points.view(), 10);
        let truth = truth.into_iter().map(|class| class as u32).collect();
        Self { pool: Pool::new(memberships, points, neighbours), truth, classes }
    }

    pub fn labels(&self, rows: Vec<usize>) -> Labels {
        Labels::reveal(rows, &self.truth, self.classes)
    }

    pub fn draw(&self, count: usize, draw: u64) -> Labels {
        self.labels(sample(self.truth.len(), count, &mut stream(&[draw, 1])))
    }
}
