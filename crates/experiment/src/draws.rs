//! Which items get a label. A draw is an order of the pool, and a budget takes its first items,
//! so every method meets the same labels.

use fewlabel_nn::random::{SliceRandom, stream};
use serde::{Deserialize, Serialize};

use crate::data::UNKNOWN;

/// Keeps draws apart from the streams of models with the same seed.
const DRAWS: u64 = 0xD4A3;
pub(crate) const FOLDS: u64 = 5;
const ROUNDS: usize = 5;
/// The first round covers the items with most of a small budget, or with this many labels.
const FIRST_ROUND: (f64, usize) = (0.85, 80);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Selection {
    Random,
    /// The classes take turns, so their counts differ by one at most until one runs out.
    Stratified,
    /// For cross-validation: the draw is the fold that comes last, and so is scored.
    #[serde(skip_deserializing)]
    Folds,
    /// By the method itself, so it has no order.
    #[serde(skip_deserializing)]
    Chosen,
}

/// The labels of all folds but one, among `known` items.
pub(crate) fn fold_budget(known: usize) -> usize {
    known - known.div_ceil(FOLDS as usize)
}

/// The rows that a method asks for, in `equal_rounds` or else in the usual ones. `ask` gets those so
/// far, and how many more to give.
pub(crate) fn in_rounds(
    budget: usize,
    equal_rounds: Option<usize>,
    mut ask: impl FnMut(&[usize], usize) -> anyhow::Result<Vec<usize>>,
) -> anyhow::Result<Vec<usize>> {
    let usual_first =
        ((FIRST_ROUND.0 * budget as f64) as usize).clamp(budget.min(20), FIRST_ROUND.1);
    let mut rows = ask(&[], equal_rounds.map_or(usual_first, |rounds| budget.div_ceil(rounds)))?;
    for rounds_left in (1..equal_rounds.unwrap_or(ROUNDS)).rev().take(budget - rows.len()) {
        rows.extend(ask(&rows, (budget - rows.len()).div_ceil(rounds_left))?);
    }
    Ok(rows)
}

impl Selection {
    pub fn name(self) -> &'static str {
        match self {
            Self::Random => "random",
            Self::Stratified => "stratified",
            Self::Folds => "folds",
            Self::Chosen => "chosen",
        }
    }

    /// The rows of a pool whose classes are known by `truth`, in the order in which they get labels.
    pub fn order(self, truth: &[u32], seed: u64) -> Vec<u32> {
        let mut order =
            Vec::from_iter((0..truth.len() as u32).filter(|&row| truth[row as usize] != UNKNOWN));
        order.shuffle(&mut stream(&[DRAWS, if self == Self::Folds { 0 } else { seed }]));
        if self == Self::Folds {
            let start = order.len() * seed as usize / FOLDS as usize;
            order.rotate_left(start);
        } else if self == Self::Stratified {
            let mut counts =
                vec![
                    0;
                    order.iter().map(|&row| truth[row as usize] as usize + 1).max().unwrap_or(0)
                ];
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

#[test]
fn the_folds_score_every_labelled_item_once() {
    let truth = Vec::from_iter((0..60).map(|row| if row < 50 { row % 3 } else { UNKNOWN }));
    let mut scored = Vec::from_iter(
        (0..FOLDS).flat_map(|fold| Selection::Folds.order(&truth, fold).split_off(fold_budget(50))),
    );
    scored.sort_unstable();
    assert!(scored.into_iter().eq(0..50));
}
