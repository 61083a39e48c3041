//! The Gaussian-mixture VAE: it finds clusters in unlabelled vectors.
//!
//! Two objectives share the layers, the optimiser, the training loop and the checkpoints. The
//! default has one latent Gaussian for an item (`shared`). The article's has one for each cluster
//! (`per_cluster`), and is computed exactly or by sampling.

mod architecture;
mod checkpoint;
mod likelihood;
mod model;
mod pass;
mod per_cluster;
mod settings;
mod shared;
mod trainer;

pub use likelihood::Likelihood;
pub use model::Model;
pub use pass::{Batch, Pass, Terms};
pub use settings::{Objective, Schedule, Settings, Targets};
pub use trainer::Trainer;
