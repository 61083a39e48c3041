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
mod sparse;
mod threads;
pub mod vector;

pub use adam::Adam;
pub use dense::Dense;
pub use layout::{Layout, Slot, aligned_matrix, aligned_vector};
pub use learner::Learner;
pub use matmul::{map_blocks, multiply, multiply_add, product};
pub use network::{Network, SHARD_ROWS, Tape, for_each_layer};
pub use threads::on_single_threads;

/// The value in `cell`, made on first use. It is made outside the cell's lock: a thread that waits
/// for parallel work takes up other tasks, which could ask for the same cell.
pub fn cached<T>(cell: &std::sync::OnceLock<T>, make: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let value = make();
        cell.get_or_init(|| value)
    })
}
