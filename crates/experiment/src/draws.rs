//! Which items get a label. A draw is an order of the pool, and a budget takes its first items,
//! so every method meets the same labels.

use fewlabel_nn::random::{SliceRandom, stream};
use serde::{Deserialize, Serialize};

/// Keeps draws apart from the streams of models with the same seed.
const DRAWS: u64 = 0xD4A3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Selection {
    Random,
    /// The classes take turns, so their counts differ by one at most until one runs out.
    Stratified,
}

impl Selection {
    pub fn name(self) -> &'static str {
        match self {
            Self::Random => "random",
            Self::Stratified => "stratified",
        }
    }

    /// All rows of a pool with the classes `truth`, in the order in which they get labels.
    pub fn order(self, truth: &[u32], seed: u64) -> Vec<u32> {
        let mut order: Vec<u32> = (0..truth.len() as u32).collect();
        order.shuffle(&mut stream(&[DRAWS, seed]));
        if self == Self::Stratified {
            let mut counts = vec![0; truth.iter().max().map_or(0, |&class| class as usize + 1)];
            let mut turns = vec![0; truth.len()];
            for &row in &order {
                let count = &mut counts[truth[row as usize] as usize];
                turns[row as usize] = *count;
                *count += 1;
            }
            order.sort_by_key(|&row| turns[row as usize]);
        }
        order
    }
}

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(0),
        ..Default::default()
    })]

    #[test]
    fn a_stratified_draw_is_even_and_repeats_no_item(classes in 1..6_u32, each in 1..20_u32, seed: u64) {
        let truth: Vec<u32> = (0..classes * each).map(|row| row / each).collect();
        let mut order = Selection::Stratified.order(&truth, seed);
        let mut counts = vec![0; classes as usize];
        for &row in &order {
            counts[truth[row as usize] as usize] += 1;
            assert!(counts.iter().max().unwrap() - counts.iter().min().unwrap() <= 1);
        }
        order.sort_unstable();
        assert!(order.into_iter().eq(0..classes * each));
    }
}
