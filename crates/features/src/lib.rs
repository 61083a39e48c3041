//! From images to the vectors that models see, and the geometry of those vectors: PCA, k-means
//! and the neighbour graph. Nothing here sees a label.

mod extractor;
mod graph;
pub mod kmeans;
mod neighbours;
mod pca;
pub mod strokes;

pub use extractor::{Extractor, FeatureKind};
pub use graph::Graph;
pub use neighbours::{NeighbourIndex, Neighbours, keep_best, nearest_neighbours, unit_rows};
pub use pca::Pca;
