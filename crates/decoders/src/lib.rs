//! Posteriors over clusters and a few labels in, predictions out: the article's decoders, and
//! `spread` with its probabilities. Also what to label next, how accurate the result is, and how
//! good the clusters are. Everything here is a pure function.

mod article;
pub mod audit;
mod beliefs;
mod choosing;
pub mod coverage;
mod labels;
mod linear_algebra;
mod memberships;
mod pool;
pub mod quality;
mod scorers;
mod spread;
#[cfg(test)]
mod testing;

pub use article::{Decoder, FittedDecoder, hard, name_clusters};
pub use beliefs::{Beliefs, Guess, top_two};
pub use choosing::{Chooser, herd};
pub use labels::{Labels, Prediction};
pub use linear_algebra::similarities;
pub use memberships::{Memberships, Mixture};
pub use pool::Pool;
pub use scorers::ScorerKind;
pub use spread::{Prior, RoughAccuracy, Spread, Suspicion};
