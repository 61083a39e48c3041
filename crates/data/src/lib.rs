//! Labelled data sets: fetched and checked by name, or read from a folder of IDX files.

mod catalogue;
mod dataset;
mod digits;
mod download;
pub mod idx;
mod store;

pub use catalogue::BANKING77;
pub use dataset::Dataset;
pub use download::OnBytes;
pub use store::Store;
