//! From images to the vectors that models see, and the geometry of those vectors: PCA, a learnt
//! metric, k-means and the neighbour graph. Nothing here sees a label.

mod graph;
pub mod kmeans;
mod metric;
mod neighbours;
mod pca;
pub mod strokes;

pub use graph::Graph;
pub use metric::neighbour_metric;
pub use neighbours::{NeighbourIndex, Neighbours, into_unit_rows, keep_best, nearest_neighbours};
pub use pca::Pca;
