//! fewlabel as a library: [`Project::fit`] on unlabelled items, [`Project::suggest`] what to label,
//! and [`Predictor::predict`] the rest. `examples/three_steps.rs` shows them together.

mod choices;
mod feature_map;
mod learning;
mod new_items;
mod prediction;
mod predictions_file;
mod progress;
mod project;
mod refitting;
mod storage;

pub use choices::{Choices, Features, FitOptions};
pub use feature_map::{FeatureMap, Mapped};
pub use fewlabel_decoders::Decoder;
pub use fewlabel_decoders::audit::Estimate;
pub use fewlabel_items::{Batches, Items, LabelsFile, Names, ReadOptions, Values};
pub use prediction::{CONFIDENT, ClassShares, PredictOptions, Predicted, Predictor};
pub use predictions_file::{PredictionsFile, PredictionsFormat};
pub use progress::{Progress, Silent, Task};
pub use project::Project;
