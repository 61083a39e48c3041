//! Posteriors over clusters and a few labels in, predictions out: the article's decoders, and
//! `spread` with its probabilities. Also what to label next, how accurate the result is, and how
//! good the clusters are. Everything here is a pure function.

mod article;
pub mod audit;
mod beliefs;
mod choosing;
pub mod coverage;
mod kernel;
mod labels;
mod memberships;
mod pool;
pub mod propagation;
pub mod quality;
mod solver;
mod spread;
mod votes;

pub use article::{Decoder, FittedDecoder, hard, name_clusters};
pub use beliefs::{Beliefs, Guess, top_two};
pub use choosing::Chooser;
pub use labels::{Labels, Prediction};
pub use memberships::{Memberships, Mixture};
pub use pool::Pool;
pub use spread::Spread;
