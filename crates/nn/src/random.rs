//! Random numbers whose streams are stable across releases and named by what they are for.

use rand::{RngCore, SeedableRng, seq::index};
use rand_xoshiro::{SplitMix64, Xoshiro256PlusPlus};

pub use rand::{Rng, seq::SliceRandom};
pub use rand_distr::StandardNormal;

pub type Generator = Xoshiro256PlusPlus;

/// The generator for a path such as `[seed, purpose, step]`. Different paths give unrelated
/// streams, so work can run in any order, and resume, without saving a generator.
pub fn stream(path: &[u64]) -> Generator {
    let mix = |state: u64, part: &u64| SplitMix64::seed_from_u64(state ^ part).next_u64();
    Generator::seed_from_u64(path.iter().fold(0, mix))
}

pub fn fill_normal(out: &mut [f32], generator: &mut Generator) {
    out.fill_with(|| generator.sample(StandardNormal));
}

/// Up to `count` distinct numbers below `total`, ascending.
pub fn sample(total: usize, count: usize, generator: &mut Generator) -> Vec<usize> {
    let mut chosen = index::sample(generator, total, count.min(total)).into_vec();
    chosen.sort_unstable();
    chosen
}
