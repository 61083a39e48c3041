//! A multi-layer perceptron with ReLU, trained by Adam on the cross-entropy.
//!
//! It has no early stop: with few labels, a validation split is too small to steer by.

use anyhow::ensure;
use fewlabel_baseline::{Fitted, Items, Method, Prediction, Result, Supervised};
use fewlabel_nn::random::{SliceRandom, stream};
use fewlabel_nn::vector::{argmax_rows, softmax};
use fewlabel_nn::{Learner, vectorised};
use serde::Deserialize;

pub const METHOD: Method = Method::new::<Mlp>("mlp", include_str!("lib.rs"));

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Mlp {
    /// Without it, the article's widths for the number of labels.
    hidden: Option<Vec<usize>>,
    epochs: usize,
    /// Few labels make short epochs, so training goes on for at least this many steps.
    least_steps: usize,
    batch: usize,
    learning_rate: f32,
    /// On the squared weights, as scikit-learn's `alpha`.
    penalty: f32,
}

impl Default for Mlp {
    fn default() -> Self {
        Self {
            hidden: None,
            epochs: 30,
            least_steps: 300,
            batch: 128,
            learning_rate: 3e-3,
            penalty: 0.1,
        }
    }
}

struct Trained(Learner);

impl Supervised for Mlp {
    fn fit(
        &self,
        items: Items,
        classes: &[usize],
        class_count: usize,
        seed: u64,
    ) -> Result<Box<dyn Fitted>> {
        let hidden = self.hidden.as_deref().unwrap_or(match classes.len() {
            ..100 => &[64],
            100..500 => &[128],
            _ => &[256, 128],
        });
        ensure!(self.batch > 0 && !hidden.contains(&0), "`batch` and `hidden` must be above 0");
        let generator = &mut stream(&[seed]);
        let mut learner = Learner::new(items.ncols(), hidden, class_count, generator);
        let cross_entropy = |item: usize, logits: &[f32], delta: &mut [f32]| {
            delta.copy_from_slice(logits);
            let log_total = vectorised!(softmax(delta));
            delta[classes[item]] -= 1.0;
            log_total - logits[classes[item]]
        };
        let batches = classes.len().div_ceil(self.batch);
        let epochs = self.epochs.max(self.least_steps.div_ceil(batches));
        let mut order: Vec<u32> = (0..classes.len() as u32).collect();
        for epoch in 0..epochs {
            order.shuffle(generator);
            let rate = self.learning_rate * (1.0 - epoch as f32 / epochs as f32);
            for batch in order.chunks(classes.len().div_ceil(batches)) {
                let loss = learner.step(items, batch, rate, self.penalty, cross_entropy);
                ensure!(
                    loss.is_finite(),
                    "the loss is {loss} in epoch {}: lower `learning_rate`",
                    epoch + 1
                );
            }
        }
        Ok(Box::new(Trained(learner)))
    }
}

impl Fitted for Trained {
    fn predict(&self, items: Items) -> Result<Vec<Prediction>> {
        Ok(argmax_rows(self.0.outputs(items).view()).into_iter().map(Some).collect())
    }
}

#[test]
fn passes_the_shared_suite() {
    fewlabel_baseline::suite::check(METHOD, "");
}
