//! The tests that every baseline passes. Call [`check`] from one test of the baseline's crate.

use fewlabel_nn::random::{fill_normal, stream};
use ndarray::Array2;

use crate::{Baseline, Labels, Method, Prediction};

const CLASSES: usize = 4;
const WIDTH: usize = 12;

/// Four round clouds, far apart; item i is of class i % 4.
fn clouds(count: usize, seed: u64) -> (Array2<f32>, Vec<u32>) {
    let mut items = Array2::zeros((count, WIDTH));
    fill_normal(items.as_slice_mut().expect("a new matrix"), &mut stream(&[seed]));
    for ((item, column), value) in items.indexed_iter_mut() {
        *value = 0.3 * *value + if column % CLASSES == item % CLASSES { 1.5 } else { 0.0 };
    }
    (items, (0..count).map(|item| (item % CLASSES) as u32).collect())
}

fn accuracy(predictions: &[Prediction], truth: &[u32]) -> f64 {
    assert_eq!(predictions.len(), truth.len(), "there must be one prediction for each item");
    let hits =
        predictions.iter().zip(truth).filter(|&(&predicted, &class)| predicted == Some(class));
    hits.count() as f64 / truth.len() as f64
}

/// Predictions for the pool and for new items, from the labels of `rows`.
fn run(baseline: &dyn Baseline, rows: impl Iterator<Item = usize>) -> [Vec<Prediction>; 2] {
    let ((pool, truth), (new_items, _)) = (clouds(400, 1), clouds(100, 2));
    let prepared = baseline.prepare(pool.view(), 0).expect("prepare");
    let fitted = prepared.fit(&Labels::reveal(rows.collect(), &truth, CLASSES), 0).expect("fit");
    [
        fitted.label_pool(pool.view()).expect("label_pool"),
        fitted.predict(new_items.view()).expect("predict"),
    ]
}

/// Panics unless `method`, with the TOML `settings`, behaves as a baseline must. The pool has 400
/// items of 12 numbers, in 4 classes.
pub fn check(method: Method, settings: &str) {
    let configure =
        |settings: &str| (method.configure)(settings.parse().expect("settings in TOML"));
    let baseline = configure(settings).expect("valid settings");
    let baseline = baseline.as_ref();

    for predictions in run(baseline, 0..80) {
        let score = accuracy(&predictions, &clouds(predictions.len(), 0).1);
        assert!(
            score >= 0.9,
            "20 labels for each of 4 distinct classes gave an accuracy of {score}"
        );
    }
    let [pool, _] = run(baseline, (0..80).filter(|row| row % CLASSES != 2 || *row == 2));
    let score = accuracy(&pool, &clouds(400, 0).1);
    assert!(score >= 0.7, "a class with one label spoilt the others: the accuracy is {score}");

    for known in [&[1, 3][..], &[2]] {
        let rows = (0..80).filter(|row| known.contains(&(row % CLASSES)));
        for predictions in run(baseline, rows) {
            let is_known = |class: &u32| known.contains(&(*class as usize));
            assert!(
                predictions.iter().flatten().all(is_known),
                "it predicted a class without a label"
            );
            let score = accuracy(&predictions, &clouds(predictions.len(), 0).1);
            assert!(
                score >= 0.22 * known.len() as f64,
                "with only the classes {known:?}, the accuracy is {score}"
            );
        }
    }
    for count in [1, 2, CLASSES] {
        assert_eq!(run(baseline, 0..count).map(|predictions| predictions.len()), [400, 100]);
    }

    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().expect("threads");
        pool.install(|| run(baseline, 0..9))
    });
    assert_eq!(one, three, "a seed must give the same predictions at any thread count");

    let error = configure("no_such_setting = 1").err().expect("an unknown setting must be refused");
    assert!(
        error.to_string().contains("no_such_setting"),
        "the error must name the setting: {error}"
    );
}
