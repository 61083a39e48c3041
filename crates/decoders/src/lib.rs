//! Posteriors over clusters and a few labels in, predictions out; and the theory of how many
//! labels it takes to reach every cluster. Everything here is a pure function.

mod article;
pub mod coverage;
mod labels;

pub use article::{Decoder, FittedDecoder, hard, name_clusters};
pub use labels::{Labels, Prediction};
