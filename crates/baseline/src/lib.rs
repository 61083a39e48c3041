//! What a baseline is: it prepares once for a pool of items without labels, fits once for each
//! draw of labels, and then predicts.
//!
//! A fit receives the labelled rows and their labels alone, so it cannot see any other label.

pub mod suite;
mod supervised;
pub mod trees;

pub use anyhow::Result;
pub use fewlabel_decoders::{Labels, Prediction};
use ndarray::ArrayView2;
use serde::de::DeserializeOwned;

/// A row of features for each item. Rows are contiguous.
pub type Items<'a> = ArrayView2<'a, f32>;

/// A method's settings, as an experiment file gives them.
pub trait Baseline: Sync {
    /// Does the work that needs no labels.
    fn prepare<'a>(&'a self, pool: Items<'a>, seed: u64) -> Result<Box<dyn Prepared + 'a>>;

    /// If not, preparing costs nothing, and a cluster may run each draw on another machine.
    fn learns_from_pool(&self) -> bool {
        true
    }
}

pub trait Prepared: Send + Sync {
    /// `labels` refers to rows of the pool. It has at least one label, and may lack classes.
    fn fit(&self, labels: &Labels, seed: u64) -> Result<Box<dyn Fitted + '_>>;

    /// For a method that picks its own labels: up to `count` rows to label next, for all of which
    /// `is_open` holds. `labels` has the answers so far, and is empty at first.
    fn choose(
        &self,
        _labels: &Labels,
        _is_open: &dyn Fn(usize) -> bool,
        _count: usize,
    ) -> Result<Vec<usize>> {
        anyhow::bail!("it does not choose labels, so it takes no `chosen_budgets`")
    }

    /// For a method that clusters the pool, the number of clusters.
    fn clusters(&self) -> Option<usize> {
        None
    }
}

pub trait Fitted {
    /// A prediction for each of `items`, which need not be from the pool.
    fn predict(&self, items: Items) -> Result<Vec<Prediction>>;

    /// A prediction for each item of the pool, for a method that knows more of those.
    fn label_pool(&self, pool: Items) -> Result<Vec<Prediction>> {
        self.predict(pool)
    }

    /// For a method that iterates to a tolerance, whether it got there.
    fn converged(&self) -> Option<bool> {
        None
    }
}

/// A baseline that learns from the labelled items alone, and so has nothing to prepare.
pub trait Supervised: Sync {
    /// `classes` has a number below `class_count` for each row of `items`. There are at least two
    /// classes, and each has a label. Predictions use the same numbers.
    fn fit(
        &self,
        items: Items,
        classes: &[usize],
        class_count: usize,
        seed: u64,
    ) -> Result<Box<dyn Fitted>>;
}

/// An entry in the list of baselines.
#[derive(Clone, Copy)]
pub struct Method {
    /// As in `method = "..."` and in the tables.
    pub name: &'static str,
    /// The method's code. Results are keyed by it, so that an edit never meets a stale result.
    pub source: &'static str,
    pub configure: fn(toml::Table) -> Result<Box<dyn Baseline>>,
}

impl Method {
    pub const fn new<Settings: Baseline + DeserializeOwned + 'static>(
        name: &'static str,
        source: &'static str,
    ) -> Self {
        Self { name, source, configure: |table| Ok(Box::new(table.try_into::<Settings>()?)) }
    }
}
