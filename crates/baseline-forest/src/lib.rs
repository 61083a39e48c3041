//! A random forest, by smartcore: full trees, each split among √width features.

use anyhow::ensure;
use fewlabel_baseline::{Fitted, Items, Method, Prediction, Result, Supervised};
use ndarray::Axis;
use serde::Deserialize;
use smartcore::ensemble::random_forest_classifier::{
    RandomForestClassifier, RandomForestClassifierParameters,
};
use smartcore::linalg::basic::matrix::DenseMatrix;

pub const METHOD: Method = Method::new::<Forest>("forest", include_str!("lib.rs"));

/// smartcore needs its own copy of the items, so it gets a few at a time.
const BLOCK_ROWS: usize = 1024;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Forest {
    trees: u16,
}

impl Default for Forest {
    fn default() -> Self {
        Self { trees: 100 }
    }
}

struct Trees(RandomForestClassifier<f32, u32, DenseMatrix<f32>, Vec<u32>>);

impl Supervised for Forest {
    fn fit(
        &self,
        items: Items,
        classes: &[usize],
        _class_count: usize,
        seed: u64,
    ) -> Result<Box<dyn Fitted>> {
        ensure!(self.trees > 0, "`trees` must be above 0");
        // Splitting reads by columns.
        let columns = DenseMatrix::new(
            items.nrows(),
            items.ncols(),
            items.t().iter().copied().collect(),
            true,
        )?;
        let classes = classes.iter().map(|&class| class as u32).collect();
        let settings =
            RandomForestClassifierParameters::default().with_n_trees(self.trees).with_seed(seed);
        Ok(Box::new(Trees(RandomForestClassifier::fit(&columns, &classes, settings)?)))
    }
}

impl Fitted for Trees {
    fn predict(&self, items: Items) -> Result<Vec<Prediction>> {
        let mut predictions = Vec::with_capacity(items.nrows());
        for block in items.axis_chunks_iter(Axis(0), BLOCK_ROWS) {
            let rows = DenseMatrix::new(
                block.nrows(),
                block.ncols(),
                block.iter().copied().collect(),
                false,
            )?;
            predictions.extend(self.0.predict(&rows)?.into_iter().map(Some));
        }
        Ok(predictions)
    }
}

#[test]
fn passes_the_shared_suite() {
    fewlabel_baseline::suite::check(METHOD, "");
}
