//! An input as batches of items: how much of it is in memory at once, and how large it may be.

use anyhow::{Result, ensure};
use fewlabel_messages::Progress;

use crate::Items;

pub const MAX_ITEMS: usize = 5_000_000;
const MAX_WIDTH: usize = 16_384;
/// 8 GB of 32-bit numbers.
pub(crate) const MAX_VALUES: usize = 2_000_000_000;
/// A batch ends once it has about this many items, or this many numbers.
const BATCH: (usize, usize) = (1 << 15, 1 << 24);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Extent {
    Whole,
    Batch,
}

impl Extent {
    pub fn rows(self, width: usize) -> usize {
        if self == Self::Whole { usize::MAX } else { BATCH.0.min(BATCH.1.div_ceil(width.max(1))) }
    }

    /// For items of `width` numbers.
    pub fn check(self, count: usize, width: usize) -> Result<()> {
        let count = count.min(self.rows(width));
        ensure!(count <= MAX_ITEMS, "it has more than the limit of {MAX_ITEMS} items");
        ensure!(width <= MAX_WIDTH, "an item has {width} numbers, and the limit is {MAX_WIDTH}");
        ensure!(count * width <= MAX_VALUES, "it has more than the limit of {MAX_VALUES} numbers");
        Ok(())
    }
}

pub(crate) trait Source: Send {
    /// The first call gives items or fails. What was left out is noted once.
    fn next_batch(&mut self, progress: &dyn Progress) -> Result<Option<Items>>;
}
