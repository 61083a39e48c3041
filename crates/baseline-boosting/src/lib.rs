//! Gradient-boosted trees on histograms, by hessboost.
//!
//! The defaults are the article's XGBoost settings, except for the last three. Those are more
//! accurate with few labels, and quicker.

use fewlabel_baseline::{Fitted, Items, Method, Prediction, Result, Supervised};
use hessboost::objective::Multiclass;
use hessboost::prelude::{
    BoostedModel, DMatrix, Iterations, Objective, TrainingParams, TreeMethod, train,
};
use serde::Deserialize;

pub const METHOD: Method = Method::new::<Boosting>("boosting", include_str!("lib.rs"));

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Boosting {
    rounds: usize,
    depth: usize,
    learning_rate: f64,
    /// The share of the labelled items that a tree sees.
    row_share: f64,
    column_share: f64,
    /// XGBoost's `min_child_weight`. At its usual 1, a class with a few labels gets no split.
    least_leaf_weight: f64,
    bins: usize,
}

impl Default for Boosting {
    fn default() -> Self {
        Self {
            rounds: 200,
            depth: 6,
            learning_rate: 0.1,
            row_share: 0.9,
            column_share: 0.15,
            least_leaf_weight: 0.1,
            bins: 32,
        }
    }
}

struct Trees(BoostedModel);

impl Supervised for Boosting {
    fn fit(
        &self,
        items: Items,
        classes: &[usize],
        class_count: usize,
        seed: u64,
    ) -> Result<Box<dyn Fitted>> {
        let values: Vec<f32> = items.iter().copied().collect();
        let labels: Vec<f32> = classes.iter().map(|&class| class as f32).collect();
        let data =
            DMatrix::from_dense(&values, items.nrows(), items.ncols())?.with_labels(&labels)?;
        let settings = TrainingParams::builder()
            .objective(Objective::Softmax(Multiclass::new(class_count)?))
            .tree_method(TreeMethod::Hist)
            .max_depth(self.depth)
            .eta(self.learning_rate)
            .subsample(self.row_share)
            .colsample_bytree(self.column_share)
            .min_child_weight(self.least_leaf_weight)
            .max_bin(self.bins)
            .seed(seed)
            .build()?;
        Ok(Box::new(Trees(train(&settings, &data, self.rounds)?)))
    }
}

impl Fitted for Trees {
    fn predict(&self, items: Items) -> Result<Vec<Prediction>> {
        let items = items.as_standard_layout();
        let classes = self
            .0
            .predict_rows(items.as_slice().expect("the standard layout"), Iterations::Best)?;
        Ok(classes.as_slice().iter().map(|&class| Some(class as u32)).collect())
    }
}

#[test]
fn passes_the_shared_suite() {
    fewlabel_baseline::suite::check(METHOD, "");
}
