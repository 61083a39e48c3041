//! fewlabel as a library: [`Project::fit`] on unlabelled items, [`Project::suggest`] what to label,
//! and [`Predictor::predict`] the rest. `examples/three_steps.rs` shows them together.

mod choices;
mod feature_map;
mod learning;
mod prediction;
mod progress;
mod project;
mod storage;
mod training;

pub use choices::{Choices, Features, FitOptions};
pub use fewlabel_decoders::Decoder;
pub use fewlabel_items::{Items, LabelsFile, Names, ReadOptions, Values};
pub use prediction::{ClassShares, PredictOptions, Predicted, Predictor};
pub use progress::{Progress, Silent, Task, duration_in_words};
pub use project::Project;
pub use training::{Checkpoint, Training};
