//! Gradient-boosted trees on histograms, by hessboost.
//!
//! The defaults are the article's XGBoost settings, except for the last three. Those are more
//! accurate with few labels, and quicker.

use fewlabel_baseline::trees::{Branch, Split, Tree, classify};
use fewlabel_baseline::{Fitted, Items, Method, Prediction, Result, Supervised};
use hessboost::objective::Multiclass;
use hessboost::prelude::{BoostedModel, DMatrix, Objective, TrainingParams, TreeMethod, train};
use hessboost::tree::RegTree;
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

struct Trees {
    /// Round after round, one for each class.
    trees: Vec<Tree>,
    start: Vec<f32>,
}

impl Supervised for Boosting {
    fn fit(
        &self,
        items: Items,
        classes: &[usize],
        class_count: usize,
        seed: u64,
    ) -> Result<Box<dyn Fitted>> {
        let model = self.train(items, classes, class_count, seed)?;
        let trees = model.trees().iter().map(in_blocks).collect();
        Ok(Box::new(Trees { trees, start: model.base_scores().to_vec() }))
    }
}

impl Boosting {
    fn train(
        &self,
        items: Items,
        classes: &[usize],
        class_count: usize,
        seed: u64,
    ) -> Result<BoostedModel> {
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
        Ok(train(&settings, &data, self.rounds)?)
    }
}

fn in_blocks(tree: &RegTree) -> Tree {
    let nodes = tree.nodes();
    let branch = |number: usize| match nodes[number].is_leaf() {
        true => Branch::to_leaf(nodes[number].leaf_value),
        false => Branch::to_split(number),
    };
    let splits = nodes.iter().enumerate().filter(|(_, node)| !node.is_leaf());
    let splits = splits.map(|(number, node)| Split {
        from: branch(number),
        column: node.split_feature as usize,
        threshold: node.split_cond,
        to: [node.left, node.right].map(|child| branch(child as usize)),
    });
    Tree { root: branch(0), splits: splits.collect() }
}

impl Fitted for Trees {
    fn predict(&self, items: Items) -> Result<Vec<Prediction>> {
        Ok(classify(
            items,
            &self.trees,
            &self.start,
            #[inline(always)]
            |tree, leaves, scores| {
                let class = tree % scores.len();
                scores[class].iter_mut().zip(leaves).for_each(|(score, leaf)| *score += leaf);
            },
        ))
    }
}

#[test]
fn it_predicts_as_the_library_does() {
    let mut values = vec![0.0; 900 * 10];
    fewlabel_nn::random::fill_normal(&mut values, &mut fewlabel_nn::random::stream(&[1]));
    let items = Items::from_shape((900, 10), &values).unwrap();
    let classes = Vec::from_iter((0..300).map(|item| item % 7 % 5));
    let (settings, labelled) =
        (Boosting { rounds: 20, ..Boosting::default() }, items.slice(ndarray::s![..300, ..]));
    let model = settings.train(labelled, &classes, 5, 0).unwrap();
    let expected = model.predict_rows(&values, hessboost::prelude::Iterations::Best).unwrap();
    assert_eq!(
        settings.fit(labelled, &classes, 5, 0).unwrap().predict(items).unwrap(),
        Vec::from_iter(expected.as_slice().iter().map(|&class| Some(class as u32)))
    );
}

#[test]
fn passes_the_shared_suite() {
    fewlabel_baseline::suite::check(METHOD, "");
}
