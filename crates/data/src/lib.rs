//! Labelled image sets: read from IDX files, or fetched and checked by name.

mod catalogue;
mod dataset;
mod digits;
mod download;
pub mod idx;
mod store;

pub use dataset::Dataset;
pub use download::OnBytes;
pub use store::Store;
