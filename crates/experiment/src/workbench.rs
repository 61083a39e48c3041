//! The data of a run, and its features, each computed at most once.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use crate::features::FeatureKind;
use anyhow::Result;
use fewlabel_decoders::Labels;
use fewlabel_pipeline::Progress;
use ndarray::Array2;

use crate::Data;
use crate::cache::Cache;
use crate::data::UNKNOWN;

/// What a method sees of a data set, and what it is scored on.
#[derive(Clone, Copy)]
pub(crate) struct Split<'a> {
    pub dataset: &'a Data,
    /// If so, the pool is the training part and scores are on the test part. Otherwise the pool is
    /// everything, and scores are on its items without a label.
    pub held_out: bool,
}

impl<'a> Split<'a> {
    pub fn pool_size(self) -> usize {
        if self.held_out { self.dataset.training_count } else { self.dataset.labels.len() }
    }

    pub fn pool_truth(self) -> &'a [u32] {
        &self.dataset.labels[..self.pool_size()]
    }

    /// Items of the pool that can be asked for their label.
    pub fn known_count(self) -> usize {
        self.pool_truth().iter().filter(|&&class| class != UNKNOWN).count()
    }

    pub fn is_known(self, row: usize) -> bool {
        self.dataset.labels[row] != UNKNOWN
    }

    /// The first row that is scored.
    pub fn first_query(self) -> usize {
        if self.held_out { self.dataset.training_count } else { 0 }
    }

    pub fn evaluated_on(self) -> &'static str {
        if self.held_out { "held-out" } else { "unlabelled" }
    }

    /// The labels of the first `count` items of a draw.
    pub fn reveal(self, order: &[u32], count: usize) -> Labels {
        self.answers(order[..count].iter().map(|&row| row as usize).collect())
    }

    pub fn answers(self, rows: Vec<usize>) -> Labels {
        Labels::reveal(rows, self.pool_truth(), self.dataset.classes.len())
    }
}

/// By kind, and by whether the test part is held out.
type Features = BTreeMap<(FeatureKind, bool), Arc<Array2<f32>>>;

pub(crate) struct Workbench<'a> {
    pub dataset: &'a Data,
    pub cache: Cache,
    pub progress: &'a dyn Progress,
    features: Mutex<Features>,
}

impl<'a> Workbench<'a> {
    pub fn new(dataset: &'a Data, cache: Cache, progress: &'a dyn Progress) -> Self {
        Self { dataset, cache, progress, features: Mutex::default() }
    }

    pub fn split(&self, held_out: bool) -> Split<'a> {
        Split { dataset: self.dataset, held_out }
    }

    /// Features of all items, learnt from the pool alone.
    pub fn features(&self, kind: FeatureKind, held_out: bool) -> Result<Arc<Array2<f32>>> {
        // Features that are not fitted serve both splits.
        let key = (kind, held_out && kind.is_fitted());
        if let Some(features) = self.features.lock().expect("no panic under the lock").get(&key) {
            return Ok(features.clone());
        }
        let features = Arc::new(kind.extract(self.dataset, self.split(held_out).pool_size())?);
        self.features.lock().expect("no panic under the lock").insert(key, features.clone());
        Ok(features)
    }
}
