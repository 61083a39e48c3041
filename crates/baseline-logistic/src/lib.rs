//! Multinomial logistic regression with an L2 penalty, by linfa's L-BFGS from a start that
//! [`regression`] finds in 32 bits.

pub mod regression;

use anyhow::ensure;
use fewlabel_baseline::{Fitted, Items, Method, Prediction, Result, Supervised};
use fewlabel_nn::vector::argmax_rows;
use linfa::prelude::{Dataset, Fit};
use linfa_logistic::MultiLogisticRegression;
use ndarray::{Array2, Axis, concatenate, s};
use serde::Deserialize;

use crate::regression::{Problem, Regression};

pub const METHOD: Method = Method::new::<Logistic>(
    "logistic",
    concat!(include_str!("lib.rs"), include_str!("regression.rs")),
);

/// The root of how far the first step moves the logits.
const FIRST_STEP: f64 = 5.0;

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

fn for_linfa(matrix: &Array2<f64>) -> Result<ndarray_linfa::Array2<f64>> {
    Ok(ndarray_linfa::Array2::from_shape_vec(matrix.dim(), matrix.iter().copied().collect())?)
}

impl Supervised for Logistic {
    fn fit(
        &self,
        items: Items,
        classes: &[usize],
        class_count: usize,
        _seed: u64,
    ) -> Result<Box<dyn Fitted>> {
        ensure!(self.c > 0.0, "`c` must be above 0, not {}", self.c);
        let items = items.mapv(f64::from);
        // Centring changes only the intercept, and L-BFGS needs far fewer steps with it.
        let mean = items.sum_axis(Axis(0)) / items.nrows() as f64;
        let deviations = items.std_axis(Axis(0), 0.0);
        let scale = deviations
            .mapv(|deviation| if self.standardise && deviation > 1e-12 { deviation } else { 1.0 });
        let centred = (items - &mean) / &scale;
        let (points, costs) =
            (centred.mapv(|value| value as f32), &vec![self.c as f32; classes.len()]);
        let start = Problem { points: points.view(), classes, class_count, costs }
            .solve(self.tolerance / 2.0, self.iterations)?;
        // linfa's first step is the whole gradient of the summed loss. With many labels that
        // overflows its log-sum-exp, so the problem is shrunk to match. The intercept must shrink
        // too, so it is a column, long enough to feel almost no penalty.
        let (count, width) = centred.dim();
        let length = (centred.pow2().sum() / count as f64).sqrt().max(1e-6);
        let shrink = FIRST_STEP / (length * (count as f64).sqrt());
        let records =
            concatenate![Axis(1), centred, Array2::from_elem((count, 1), length)] * shrink;
        let data =
            Dataset::new(for_linfa(&records)?, ndarray_linfa::Array1::from(classes.to_vec()));
        drop(records);
        let (penalty, tolerance) =
            (shrink * shrink / self.c, shrink * self.tolerance * count as f64);
        let start =
            concatenate![Axis(0), start.weights, (start.bias / length as f32).insert_axis(Axis(0))];
        let model = MultiLogisticRegression::default()
            .initial_params(for_linfa(&start.mapv(|weight| f64::from(weight) / shrink))?)
            .with_intercept(false)
            .alpha(penalty)
            .max_iterations(self.iterations)
            .gradient_tolerance(tolerance)
            .fit(&data)?;

        // linfa returns `Ok` after a failed line search too, so the gradient is checked here.
        let mut residuals = model.predict_probabilities(&data.records);
        classes.iter().enumerate().for_each(|(item, &class)| residuals[[item, class]] -= 1.0);
        let gradient = data.records.t().dot(&residuals) + model.params() * penalty;
        let found = Array2::from_shape_vec(start.dim(), model.params().iter().copied().collect())?;
        let weights = &found.slice(s![..width, ..]) * shrink / &scale.insert_axis(Axis(1));
        Ok(Box::new(Regression {
            bias: (&found.row(width) * (shrink * length) - mean.dot(&weights))
                .mapv(|bias| bias as f32),
            weights: weights.mapv(|weight| weight as f32),
            converged: gradient.pow2().sum().sqrt() <= tolerance,
        }))
    }
}

impl Fitted for Regression {
    fn predict(&self, items: Items) -> Result<Vec<Prediction>> {
        Ok(argmax_rows(self.scores(items).view()).into_iter().map(Some).collect())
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
