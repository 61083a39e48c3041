//! Pretrained encoders, from their makers' safetensors: DINOv2 for photographs, and BERT for text.
//!
//! One transformer block serves both. Its dense layers run in 8 bits with a scale for each token,
//! so an item's vector depends neither on its batch nor on the threads.

mod attention;
mod bert;
mod block;
mod dinov2;
mod hub;
mod integers;
mod language;
mod linear;
mod pointwise;
mod pooling;
#[cfg(target_arch = "x86_64")]
mod short_sums;
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
mod tiles;
pub mod tiny;
mod weights;

use serde::{Deserialize, Serialize};

pub use bert::TextEncoder;
pub use dinov2::PhotoEncoder;
pub use hub::{Hub, ModelFiles};
pub use language::is_english;
pub use linear::Precision;

pub const PHOTO_MODEL: &str = "facebook/dinov2-small";
pub const ENGLISH_MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";
pub const MULTILINGUAL_MODEL: &str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";

/// Which model gave some vectors.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    /// On the hub, or the path of a folder.
    pub name: String,
    /// The hub's commit.
    pub revision: Option<String>,
    /// The SHA-256 of `model.safetensors`.
    pub weights: String,
    /// A checksum of all else that decides the vectors, such as the tokenizer and the pooling.
    pub settings: String,
}

impl Identity {
    /// Whether both give the same vectors, wherever their files lie.
    pub fn is_same_model(&self, other: &Self) -> bool {
        (&self.weights, &self.settings) == (&other.weights, &other.settings)
    }
}
