//! Decision trees that label many items at once. Every split is tried on a whole block of items,
//! which vector instructions do faster than a processor walks one item after another.

use std::hint::select_unpredictable;

use fewlabel_nn::vector::argmax;
use fewlabel_nn::vectorised;
use ndarray::{ArrayViewMut2, Axis};
use rayon::prelude::*;

use crate::{Items, Prediction};

const BLOCK_ROWS: usize = 64;
/// An item's place in a tree is the bits of its leaf's value, or a split's number within a NaN.
const SPLIT_BITS: u32 = 0xff80_0001;
/// The numbers that a NaN has room for.
pub const MOST_SPLITS: usize = (u32::MAX - SPLIT_BITS) as usize;

/// A number for each item of a block.
pub type Block = [f32; BLOCK_ROWS];

#[derive(Clone, Copy)]
pub struct Branch(u32);

impl Branch {
    pub fn to_leaf(value: f32) -> Self {
        Self(value.to_bits())
    }

    /// `number` is any below [`MOST_SPLITS`] that no other split of the tree has.
    pub fn to_split(number: usize) -> Self {
        Self(SPLIT_BITS + number as u32)
    }
}

pub struct Split {
    pub from: Branch,
    pub column: usize,
    /// Items under it go to the first branch.
    pub threshold: f32,
    pub to: [Branch; 2],
}

pub struct Tree {
    pub root: Branch,
    /// Each comes before those that it leads to.
    pub splits: Vec<Split>,
}

impl Tree {
    #[inline(always)]
    fn leaves(&self, columns: &[Block]) -> Block {
        let mut places = [self.root.0; BLOCK_ROWS];
        for &Split { from, column, threshold, to: [under, over] } in &self.splits {
            let values = &columns[column];
            // A change in place would become masked stores, which are many times slower.
            places = std::array::from_fn(|item| {
                let next = select_unpredictable(values[item] < threshold, under.0, over.0);
                select_unpredictable(places[item] == from.0, next, places[item])
            });
        }
        bytemuck::cast(places)
    }
}

/// The class with the highest score. Scores begin at `start`, and `tally` adds to them, given the
/// number of a tree and the values of its leaves.
pub fn classify(
    items: Items,
    trees: &[Tree],
    start: &[f32],
    tally: impl Fn(usize, &Block, &mut [Block]) + Sync,
) -> Vec<Prediction> {
    let label = |columns: &mut Vec<Block>, block: Items| {
        ArrayViewMut2::from(&mut columns[..])
            .slice_move(ndarray::s![.., ..block.nrows()])
            .assign(&block.t());
        let mut scores = Vec::from_iter(start.iter().map(|&score| [score; BLOCK_ROWS]));
        vectorised! {
            for (number, tree) in trees.iter().enumerate() {
                tally(number, &tree.leaves(columns), &mut scores);
            }
        }
        let best = |item: usize| argmax(&Vec::from_iter(scores.iter().map(|class| class[item])));
        Vec::from_iter((0..block.nrows()).map(|item| Some(best(item) as u32)))
    };
    let blocks = items.axis_chunks_iter(Axis(0), BLOCK_ROWS).into_par_iter();
    blocks.map_init(|| vec![[0.0; BLOCK_ROWS]; items.ncols()], label).flatten_iter().collect()
}

#[test]
fn items_reach_their_leaves_in_every_block() {
    let (root, last) = (Branch::to_split(0), Branch::to_split(MOST_SPLITS - 1));
    let [zero, one, two] = [0.0, 1.0, 2.0].map(Branch::to_leaf);
    let splits = vec![
        Split { from: root, column: 1, threshold: 1.0, to: [zero, last] },
        Split { from: last, column: 1, threshold: 2.0, to: [one, two] },
    ];
    let items =
        ndarray::Array2::from_shape_fn((150, 2), |(item, column)| (item * column % 3) as f32);
    let found = classify(items.view(), &[Tree { root, splits }], &[0.0; 3], |_, leaves, scores| {
        (0..).zip(leaves).for_each(|(item, &class)| scores[class as usize][item] += 1.0)
    });
    assert_eq!(found, Vec::from_iter((0..150).map(|item| Some(item % 3))));
}
