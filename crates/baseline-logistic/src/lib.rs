//! Multinomial logistic regression with an L2 penalty, by linfa's L-BFGS.

use anyhow::ensure;
use fewlabel_baseline::{Fitted, Items, Method, Prediction, Result, Supervised};
use fewlabel_nn::product;
use fewlabel_nn::vector::argmax_rows;
use linfa::prelude::{Dataset, Fit};
use linfa_logistic::MultiLogisticRegression;
use ndarray::{Array1, Array2, Axis};
use serde::Deserialize;

pub const METHOD: Method = Method::new::<Logistic>("logistic", include_str!("lib.rs"));

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Logistic {
    /// The inverse of the penalty, as in scikit-learn.
    c: f64,
    /// Scales each feature to unit variance among the labelled items, as the article does.
    standardise: bool,
    iterations: u64,
    /// On the length of the gradient of the mean loss.
    tolerance: f64,
}

impl Default for Logistic {
    fn default() -> Self {
        Self { c: 0.2, standardise: false, iterations: 2000, tolerance: 2e-3 }
    }
}

struct Linear {
    weights: Array2<f32>,
    bias: Array1<f32>,
    converged: bool,
}

impl Supervised for Logistic {
    fn fit(
        &self,
        items: Items,
        classes: &[usize],
        _class_count: usize,
        _seed: u64,
    ) -> Result<Box<dyn Fitted>> {
        ensure!(self.c > 0.0, "`c` must be above 0, not {}", self.c);
        let items = items.mapv(f64::from);
        // Centring changes only the intercept, and L-BFGS needs far fewer steps with it.
        let mean = items.sum_axis(Axis(0)) / items.nrows() as f64;
        let deviations = items.std_axis(Axis(0), 0.0);
        let scale = deviations
            .mapv(|deviation| if self.standardise && deviation > 1e-12 { deviation } else { 1.0 });
        let data = Dataset::new((items - &mean) / &scale, Array1::from(classes.to_vec()));
        let tolerance = self.tolerance * classes.len() as f64;
        let model = MultiLogisticRegression::default()
            .alpha(self.c.recip())
            .max_iterations(self.iterations)
            .gradient_tolerance(tolerance)
            .fit(&data)?;

        // linfa returns `Ok` after a failed line search too, so the gradient is checked here.
        let mut residuals = model.predict_probabilities(&data.records);
        classes.iter().enumerate().for_each(|(item, &class)| residuals[[item, class]] -= 1.0);
        let gradient = data.records.t().dot(&residuals) + model.params() / self.c;
        let weights = model.params() / &scale.insert_axis(Axis(1));
        Ok(Box::new(Linear {
            bias: (model.intercept() - mean.dot(&weights)).mapv(|bias| bias as f32),
            weights: weights.mapv(|weight| weight as f32),
            converged: gradient.pow2().sum().sqrt() <= tolerance,
        }))
    }
}

impl Fitted for Linear {
    fn predict(&self, items: Items) -> Result<Vec<Prediction>> {
        let scores = product(items, self.weights.view()) + &self.bias;
        Ok(argmax_rows(scores.view()).into_iter().map(Some).collect())
    }

    fn converged(&self) -> Option<bool> {
        Some(self.converged)
    }
}

#[test]
fn passes_the_shared_suite() {
    fewlabel_baseline::suite::check(METHOD, "");
    fewlabel_baseline::suite::check(METHOD, "standardise = true\nc = 1.0");
}
