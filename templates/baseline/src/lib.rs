//! An item takes the class whose mean is nearest. Replace this with your method.

use fewlabel_baseline::{Fitted, Items, Method, Prediction, Result, Supervised};
use fewlabel_nn::product;
use fewlabel_nn::vector::argmax_rows;
use ndarray::{Array2, Axis};
use serde::Deserialize;

pub const METHOD: Method = Method::new::<Settings>("NAME", include_str!("lib.rs"));

/// What `settings = { ... }` may hold in an experiment file.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    /// Pulls each mean towards zero, as this many more items there would.
    shrinkage: f32,
}

/// (classes, features)
struct Means(Array2<f32>);

impl Supervised for Settings {
    fn fit(
        &self,
        items: Items,
        classes: &[usize],
        class_count: usize,
        _seed: u64,
    ) -> Result<Box<dyn Fitted>> {
        let mut sums = Array2::zeros((class_count, items.ncols()));
        let mut counts = Array2::from_elem((class_count, 1), self.shrinkage);
        for (item, &class) in items.rows().into_iter().zip(classes) {
            sums.row_mut(class).scaled_add(1.0, &item);
            counts[[class, 0]] += 1.0;
        }
        Ok(Box::new(Means(sums / counts)))
    }
}

impl Fitted for Means {
    fn predict(&self, items: Items) -> Result<Vec<Prediction>> {
        let closeness = product(items, self.0.t()) - self.0.pow2().sum_axis(Axis(1)) / 2.0;
        Ok(argmax_rows(closeness.view()).into_iter().map(Some).collect())
    }
}

#[test]
fn passes_the_shared_suite() {
    fewlabel_baseline::suite::check(METHOD, "");
}
