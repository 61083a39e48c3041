//! Multinomial logistic regression in which every class weighs the same. linfa's takes no weights.

use fewlabel_nn::vector::{rows_mut, scale, softmax};
use fewlabel_nn::{product, vectorised};
use ndarray::{Array1, Array2, ArrayView2, Axis, concatenate, s};

const MOST_STEPS: usize = 3000;
/// On the length of the gradient, against the penalty's part of it.
const TOLERANCE: f32 = 0.01;
/// The intercept is the weight of a column of these, which keeps its curvature near the others'.
const INTERCEPT: f32 = 0.2;

pub(crate) struct Regression {
    /// (width + 1, classes)
    weights: Array2<f32>,
    pub converged: bool,
}

fn with_intercept(points: ArrayView2<f32>) -> Array2<f32> {
    concatenate![Axis(1), points, Array2::from_elem((points.nrows(), 1), INTERCEPT)]
        .as_standard_layout()
        .into_owned()
}

fn softmax_rows(mut scores: Array2<f32>) -> Array2<f32> {
    vectorised! {
        for scores in rows_mut(scores.view_mut()) {
            softmax(scores);
        }
    }
    scores
}

impl Regression {
    /// Minimises ½ |W|² + c · Σ weight · cross-entropy, by Nesterov's method with restarts.
    pub fn fit(points: ArrayView2<f32>, classes: &[usize], class_count: usize, c: f32) -> Self {
        let (items, mut sizes) = (with_intercept(points), vec![0.0; class_count]);
        classes.iter().for_each(|&class| sizes[class] += 1.0);
        let costs = Array1::from_iter(
            classes
                .iter()
                .map(|&class| c * classes.len() as f32 / (class_count as f32 * sizes[class])),
        );
        let gradient_at = |weights: &Array2<f32>| {
            let mut errors = softmax_rows(product(items.view(), weights.view()));
            for ((errors, &class), &cost) in rows_mut(errors.view_mut()).zip(classes).zip(&costs) {
                errors[class] -= 1.0;
                scale(errors, cost);
            }
            let mut gradient = product(items.t(), errors.view());
            gradient.slice_mut(s![..-1, ..]).scaled_add(1.0, &weights.slice(s![..-1, ..]));
            gradient
        };
        // The curvature is at most 1 + half the largest eigenvalue of Xᵀ diag(costs) X, and that at
        // most the fourth root of the sum of their fourth powers.
        let scatter = product(items.t(), (&items * &costs.view().insert_axis(Axis(1))).view());
        let step = (1.0
            + product(scatter.view(), scatter.view()).mapv(f64::from).pow2().sum().powf(0.25)
                as f32
                / 2.0)
            .recip();
        let mut weights = Array2::zeros((items.ncols(), class_count));
        let (mut velocity, mut run) = (weights.clone(), 0.0);
        for _ in 0..MOST_STEPS {
            velocity *= run / (run + 3.0);
            let ahead = &weights + &velocity;
            let gradient = gradient_at(&ahead);
            if gradient.pow2().sum().sqrt() <= TOLERANCE * ahead.pow2().sum().sqrt() {
                return Self { weights: ahead, converged: true };
            }
            velocity.scaled_add(-step, &gradient);
            weights += &velocity;
            run = if (&gradient * &velocity).sum() > 0.0 { 0.0 } else { run + 1.0 };
        }
        Self { weights, converged: false }
    }

    pub fn probabilities(&self, points: ArrayView2<f32>) -> Array2<f32> {
        softmax_rows(product(with_intercept(points).view(), self.weights.view()))
    }
}

#[test]
fn it_agrees_with_scikit_learn() {
    let points =
        ndarray::array![[1.0, 0.0], [0.8, 0.6], [0.6, 0.8], [0.0, 1.0], [-1.0, 0.0], [0.6, -0.8]];
    let found =
        Regression::fit(points.view(), &[0, 0, 0, 1, 2, 0], 3, 30.0).probabilities(points.view());
    // From `LogisticRegression(C=30, class_weight="balanced")`.
    let expected = ndarray::array![0.7423, 0.2497, 0.0080];
    assert!((&found.row(2) - &expected).iter().all(|error| error.abs() < 0.01), "{found}");
}
