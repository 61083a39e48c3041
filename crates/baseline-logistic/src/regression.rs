//! Multinomial logistic regression with a cost for each item, by argmin's L-BFGS on our matrix
//! products. linfa's takes no costs, and needs 64-bit numbers.

use std::cell::RefCell;

use argmin::core::{CostFunction, Executor, Gradient, State};
use argmin::solver::linesearch::MoreThuenteLineSearch;
use argmin::solver::quasinewton::LBFGS;
use fewlabel_baseline::Result;
use fewlabel_nn::vector::{rows_mut, scale, softmax};
use fewlabel_nn::{product, vectorised};
use ndarray::{Array1, Array2, ArrayView2, Axis, s};

const REMEMBERED_STEPS: usize = 10;
/// The intercept is the weight of a column of this share of a row's usual length, which keeps its
/// curvature near the others'.
const INTERCEPT: f32 = 0.2;

/// The weights and then the bias, by rows, in the arrays that linfa has argmin built for.
type Point = ndarray_linfa::Array1<f64>;

pub struct Regression {
    /// (width, classes)
    pub weights: Array2<f32>,
    pub bias: Array1<f32>,
    pub converged: bool,
}

/// Its minimum is that of ½ |W|² + Σ cost · cross-entropy.
#[derive(Clone, Copy)]
pub struct Problem<'a> {
    /// Centred, or nearly.
    pub points: ArrayView2<'a, f32>,
    pub classes: &'a [usize],
    pub class_count: usize,
    pub costs: &'a [f32],
}

/// The problem over the sum of its costs, and with rows of unit length, so that a first step of
/// the whole gradient has a sound size.
struct Scaled<'a> {
    problem: Problem<'a>,
    length: f32,
    total_cost: f32,
    /// argmin asks for the loss and the gradient at a point one after the other.
    last: RefCell<(Point, f64, Point)>,
}

impl Problem<'_> {
    /// Until the gradient of the mean loss is no longer than `tolerance`.
    pub fn solve(self, tolerance: f64, most_steps: u64) -> Result<Regression> {
        let (count, width) = self.points.dim();
        let squares = self.points.fold(0.0, |sum, &value| sum + f64::from(value).powi(2));
        let length = (squares / count as f64).sqrt().max(1e-6);
        let scaled = &Scaled {
            problem: self,
            length: length as f32,
            total_cost: self.costs.iter().sum(),
            last: RefCell::default(),
        };
        let (start, goal) = (Point::zeros((width + 1) * self.class_count), tolerance / length);
        let solver =
            LBFGS::new(MoreThuenteLineSearch::new(), REMEMBERED_STEPS).with_tolerance_grad(goal)?;
        let executor = Executor::new(scaled, solver);
        let outcome = executor.configure(|state| state.param(start).max_iters(most_steps)).run()?;
        let best = outcome.state.get_best_param().expect("at least the start");
        let converged = scaled.gradient(best)?.pow2().sum().sqrt() <= goal;
        Ok(Regression { converged, ..scaled.regression(best) })
    }
}

impl Scaled<'_> {
    fn regression(&self, point: &Point) -> Regression {
        let shape = (self.problem.points.ncols() + 1, self.problem.class_count);
        let point = Array2::from_shape_vec(shape, point.to_vec()).expect("the start's size");
        Regression {
            weights: point.slice(s![..-1, ..]).mapv(|weight| weight as f32 / self.length),
            bias: point.slice(s![-1, ..]).mapv(|bias| bias as f32 * INTERCEPT),
            converged: false,
        }
    }

    fn visit(&self, point: &Point) {
        if self.last.borrow().0 == point {
            return;
        }
        let (Problem { points, classes, costs, .. }, model) =
            (&self.problem, self.regression(point));
        let mut errors = model.scores(*points);
        let mut loss =
            model.weights.fold(0.0, |sum, &weight| sum + f64::from(weight).powi(2) / 2.0);
        vectorised! {
            for ((errors, &class), &cost) in rows_mut(errors.view_mut()).zip(*classes).zip(*costs) {
                let own = errors[class];
                loss += f64::from(cost * (softmax(errors) - own));
                errors[class] -= 1.0;
                scale(errors, cost);
            }
        }
        let mut gradient =
            (product(errors.t(), *points).reversed_axes() + model.weights) / self.length;
        gradient.push_row((errors.sum_axis(Axis(0)) * INTERCEPT).view()).expect("the same classes");
        let gradient = gradient.iter().map(|slope| f64::from(slope / self.total_cost)).collect();
        self.last.replace((point.clone(), loss / f64::from(self.total_cost), gradient));
    }
}

impl CostFunction for &Scaled<'_> {
    type Param = Point;
    type Output = f64;

    fn cost(&self, point: &Point) -> Result<f64> {
        self.visit(point);
        Ok(self.last.borrow().1)
    }
}

impl Gradient for &Scaled<'_> {
    type Param = Point;
    type Gradient = Point;

    fn gradient(&self, point: &Point) -> Result<Point> {
        self.visit(point);
        Ok(self.last.borrow().2.clone())
    }
}

impl Regression {
    /// The logits, as (points, classes).
    pub fn scores(&self, points: ArrayView2<f32>) -> Array2<f32> {
        product(points, self.weights.view()) + &self.bias
    }

    pub fn probabilities(&self, points: ArrayView2<f32>) -> Array2<f32> {
        let mut scores = self.scores(points);
        vectorised! {
            for scores in rows_mut(scores.view_mut()) {
                softmax(scores);
            }
        }
        scores
    }
}

#[test]
fn it_agrees_with_scikit_learn() {
    let points =
        ndarray::array![[1.0, 0.0], [0.8, 0.6], [0.6, 0.8], [0.0, 1.0], [-1.0, 0.0], [0.6, -0.8]];
    let (classes, costs) = (&[0, 0, 0, 1, 2, 0], &[15.0, 15.0, 15.0, 60.0, 60.0, 15.0]);
    let problem = Problem { points: points.view(), classes, class_count: 3, costs };
    let solved = problem.solve(1e-4, 100).unwrap();
    let found = solved.probabilities(points.view());
    // From `LogisticRegression(C=30, class_weight="balanced")`.
    let expected = ndarray::array![0.7423, 0.2497, 0.0080];
    assert!((&found.row(2) - &expected).iter().all(|error| error.abs() < 0.005), "{found}");
    assert!(solved.converged && !problem.solve(1e-4, 1).unwrap().converged);
}
