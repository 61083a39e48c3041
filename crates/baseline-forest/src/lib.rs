//! A random forest: full trees on bootstrap samples of each class, each split among √width features.
//!
//! smartcore finds every split, from the items of its node alone. Its own forest passes over all
//! items at every node, which takes time in the square of the labels.

use anyhow::ensure;
use fewlabel_baseline::trees::{Branch, MOST_SPLITS, Split, Tree, classify};
use fewlabel_baseline::{Fitted, Items, Method, Prediction, Result, Supervised};
use fewlabel_nn::random::{Generator, SliceRandom, stream};
use serde::Deserialize;
use smartcore::linalg::basic::arrays::Array;
use smartcore::linalg::basic::matrix::DenseMatrix;
use smartcore::tree::decision_tree_classifier::{
    DecisionTreeClassifier, DecisionTreeClassifierParameters,
};

pub const METHOD: Method = Method::new::<Forest>("forest", include_str!("lib.rs"));

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Forest {
    trees: u16,
    /// A split is chosen on at most so many of its node's items.
    sample: usize,
}

impl Default for Forest {
    fn default() -> Self {
        Self { trees: 100, sample: 128 }
    }
}

struct Trees {
    trees: Vec<Tree>,
    class_count: usize,
}

struct Growth<'a> {
    items: Items<'a>,
    classes: &'a [usize],
    /// The items of each class.
    members: Vec<Vec<usize>>,
    sample: usize,
    /// All columns, in the order of their last shuffle.
    columns: Vec<usize>,
    generator: Generator,
}

impl Supervised for Forest {
    fn fit(
        &self,
        items: Items,
        classes: &[usize],
        class_count: usize,
        seed: u64,
    ) -> Result<Box<dyn Fitted>> {
        ensure!(self.trees > 0 && self.sample > 1, "`trees` must be above 0, and `sample` above 1");
        ensure!(classes.len() < MOST_SPLITS / 2, "it takes under {} labels", MOST_SPLITS / 2);
        let (columns, generator) = (Vec::from_iter(0..items.ncols()), stream(&[seed]));
        let mut members = vec![Vec::new(); class_count];
        classes.iter().enumerate().for_each(|(row, &class)| members[class].push(row));
        let mut growth = Growth {
            items: items.view(),
            classes,
            members,
            sample: self.sample,
            columns,
            generator,
        };
        let trees = (0..self.trees).map(|_| growth.tree()).collect::<Result<_>>()?;
        Ok(Box::new(Trees { trees, class_count }))
    }
}

impl Growth<'_> {
    fn tree(&mut self) -> Result<Tree> {
        let mut tree = Tree { root: Branch::to_split(0), splits: Vec::new() };
        let like = |&class: &usize| self.members[class].choose(&mut self.generator).copied();
        let mut rows = Vec::from_iter(self.classes.iter().filter_map(like));
        rows.shuffle(&mut self.generator);
        // The items that await a split, with the side of the split that sent them there.
        let mut open = vec![(rows, None::<(usize, usize)>)];
        while let Some((rows, parent)) = open.pop() {
            let number = tree.splits.len();
            let branch = match self.best_split(&rows)? {
                None => Branch::to_leaf(self.commonest(&rows) as f32),
                Some((column, threshold)) => {
                    let (under, over) =
                        rows.iter().partition(|&&row| self.items[[row, column]] < threshold);
                    open.extend([(under, Some((number, 0))), (over, Some((number, 1)))]);
                    let from = Branch::to_split(number);
                    tree.splits.push(Split { from, column, threshold, to: [from; 2] });
                    from
                }
            };
            *parent.map_or(&mut tree.root, |(split, side)| &mut tree.splits[split].to[side]) =
                branch;
        }
        Ok(tree)
    }

    fn commonest(&self, rows: &[usize]) -> usize {
        let mut classes = Vec::from_iter(rows.iter().map(|&row| self.classes[row]));
        classes.sort_unstable();
        classes.chunk_by(usize::eq).max_by_key(|run| run.len()).map_or(0, |run| run[0])
    }

    /// Its column and its threshold. `rows` are in a random order, so their start is a sample.
    fn best_split(&mut self, rows: &[usize]) -> Result<Option<(usize, f32)>> {
        let class = |&row: &usize| self.classes[row];
        let Some(other) = rows.iter().position(|row| class(row) != class(&rows[0])) else {
            return Ok(None);
        };
        let mut few = rows[..rows.len().min(self.sample)].to_vec();
        few.extend(rows.get(other).filter(|_| other >= self.sample));
        let classes = Vec::from_iter(few.iter().map(|row| class(row) as u32));
        let (count, mut untried) = (self.columns.len().isqrt(), &mut self.columns[..]);
        // As in scikit-learn, a node tries further columns while none can split it.
        while !untried.is_empty() {
            let columns;
            (columns, untried) = untried.partial_shuffle(&mut self.generator, count);
            let items = self.items;
            let values =
                columns.iter().flat_map(|&column| few.iter().map(move |&row| items[[row, column]]));
            let values = DenseMatrix::new(few.len(), columns.len(), values.collect(), true)?;
            if let Some((place, threshold)) = stump(&values, &classes)? {
                return Ok(Some((columns[place], threshold)));
            }
        }
        Ok(None)
    }
}

/// smartcore shows a tree's nodes only to serde.
fn stump(values: &DenseMatrix<f32>, classes: &Vec<u32>) -> Result<Option<(usize, f32)>> {
    #[derive(Deserialize)]
    struct Stump {
        nodes: [Root; 1],
    }
    #[derive(Deserialize)]
    struct Root {
        split_feature: usize,
        split_value: Option<f64>,
    }
    let settings = DecisionTreeClassifierParameters::default().with_max_depth(1);
    let tree = DecisionTreeClassifier::fit(values, classes, settings)?;
    let Stump { nodes: [root] } = serde_json::from_slice(&serde_json::to_vec(&tree)?)?;
    // Its threshold belongs to the lower side. Between two adjacent numbers it may be the upper one.
    let column = (0..classes.len()).map(|row| *values.get((row, root.split_feature)));
    let highest = column.fold(f32::MIN, f32::max);
    Ok(root.split_value.map(|middle| (root.split_feature, (middle as f32).next_up().min(highest))))
}

impl Fitted for Trees {
    fn predict(&self, items: Items) -> Result<Vec<Prediction>> {
        Ok(classify(items, &self.trees, &vec![0.0; self.class_count], |_, leaves, votes| {
            (0..).zip(leaves).for_each(|(item, &class)| votes[class as u32 as usize][item] += 1.0)
        }))
    }
}

#[test]
fn passes_the_shared_suite() {
    fewlabel_baseline::suite::check(METHOD, "");
    fewlabel_baseline::suite::check(METHOD, "sample = 8");
}

#[test]
fn it_parts_adjacent_numbers_among_constant_columns_and_ends_on_twins() {
    let low = 1_f32.next_up();
    let items = ndarray::Array2::from_shape_fn((400, 9), |(item, column)| {
        if column == 4 && item >= 200 { low.next_up() } else { low }
    });
    let classes = Vec::from_iter((0..400).map(|item| item / 200));
    let fitted = Forest::default().fit(items.view(), &classes, 2, 0).unwrap();
    let expected = Vec::from_iter(classes.iter().map(|&class| Some(class as u32)));
    assert_eq!(fitted.predict(items.view()).unwrap(), expected);
    let (twins, mixed) = (items.slice(ndarray::s![..4, ..]), [0, 1, 1, 1]);
    let fitted = Forest::default().fit(twins, &mixed, 2, 0).unwrap();
    assert_eq!(fitted.predict(twins).unwrap(), [Some(1); 4]);
}
