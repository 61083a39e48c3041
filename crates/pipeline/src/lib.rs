//! From items to a trained model, with progress reports and checkpoints.

mod progress;
mod training;

pub use progress::{Progress, Silent, Task, duration_in_words};
pub use training::{Checkpoint, Training};
