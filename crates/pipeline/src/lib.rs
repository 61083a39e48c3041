//! fewlabel as a library: [`Project::fit`] on unlabelled items, [`Labelling::suggest`] what to label,
//! and [`Predictor::predict`] the rest. `examples/three_steps.rs` shows them together.
//!
//! ```text
//! files -> reader -> items -> encoder -> vectors -> model -> corpus -> labelling -> predictions
//! ```

mod answers;
mod choices;
mod corpus;
mod encoder;
mod export;
mod folder;
mod labelling;
mod model;
mod new_items;
mod own_labels;
mod plane;
mod prediction;
mod predictions_file;
mod project;
mod projection;
mod storage;
mod strangers;
mod succession;

pub use answers::{Answers, Book, HISTORY, beside_labels};
pub use choices::{Choices, Features, FitOptions};
pub use corpus::{Corpus, Map, Picture, Preview};
pub use encoder::{Cluster, Encoded, SuppliedEmbeddings, encode_task};
pub use export::{ExportOptions, Exported, Vectors, embed};
pub use fewlabel_decoders::audit::{Estimate, estimate};
pub use fewlabel_decoders::{Decoder, Guess, RoughAccuracy, ScorerKind, Suspicion};
pub use fewlabel_items::{Batches, Items, LabelsFile, Names, ReadOptions, Values};
pub use fewlabel_messages::{Error, Note, Progress, Result, Setting, Silent, Task, counted};
pub use folder::{Added, ProjectFolder};
pub use labelling::Labelling;
pub use plane::Plane;
pub use prediction::{CONFIDENT, ClassShares, PredictOptions, Predicted, Predictor};
pub use predictions_file::PredictionsFile;
pub use project::Project;
pub use projection::{IMAGE_SEARCH_WIDTH, glyph_features};
pub use succession::OnChange;
