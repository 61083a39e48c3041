//! Posteriors over clusters and a few labels in, predictions out. Also the theory of how many
//! labels reach every cluster, and the quality of clusters. Everything here is a pure function.

mod article;
pub mod coverage;
mod labels;
pub mod quality;

pub use article::{Decoder, FittedDecoder, hard, name_clusters};
pub use labels::{Labels, Prediction};
