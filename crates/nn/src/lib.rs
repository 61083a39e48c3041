//! Numerical building blocks: matrix products, vector maths, dense layers and Adam.
//!
//! Work is cut into pieces whose size never depends on the number of threads, and pieces are
//! summed in a fixed order. A seed therefore gives the same bits at any thread count.

mod adam;
mod dense;
mod layout;
mod learner;
mod matmul;
mod network;
pub mod random;
pub mod vector;

pub use adam::Adam;
pub use dense::Dense;
pub use layout::{Layout, Slot, aligned_matrix, aligned_vector};
pub use learner::Learner;
pub use matmul::{map_blocks, multiply, multiply_add, product};
pub use network::{Network, SHARD_ROWS, Tape, for_each_layer};
