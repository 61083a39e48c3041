//! An estimate of accuracy that costs no audit: the mean confidence, with a range for how far
//! confidences learnt from so few labels can be off.

use fewlabel_nn::vector::{max, row, sum};
use serde::Serialize;

use crate::Beliefs;

/// Below and above, the range has so many standard errors of a sample as large as the labels, and
/// the margin. Confidences from few labels are more often too low than too high.
const DEVIATIONS: [f32; 2] = [0.75, 1.2];
const MARGIN: f32 = 0.02;
/// Classes seem to be missing when this share of the items is expected in them.
const MISSING_SHARE: f32 = 0.05;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct RoughAccuracy {
    pub accuracy: f32,
    pub low: f32,
    pub high: f32,
    /// Some classes seem to have no label yet.
    pub lacks_classes: bool,
}

impl RoughAccuracy {
    /// On `rows`, which must have no label. There is none without rows.
    pub fn of(beliefs: &Beliefs, rows: impl Iterator<Item = usize>, labels: usize) -> Option<Self> {
        let (mut count, mut right, mut known) = (0.0, 0.0, 0.0);
        for chances in rows.map(|item| row(beliefs.probabilities.view(), item)) {
            (count, right, known) =
                (count + 1.0, right + f64::from(max(chances)), known + f64::from(sum(chances)));
        }
        let accuracy = (right / count) as f32;
        let (low, high) = Self::around(accuracy, labels);
        let lacks_classes = 1.0 - (known / count) as f32 > MISSING_SHARE;
        (count > 0.0).then_some(Self { accuracy, low, high, lacks_classes })
    }

    fn around(accuracy: f32, labels: usize) -> (f32, f32) {
        let error = (accuracy * (1.0 - accuracy) / labels as f32).sqrt();
        let [below, above] = DEVIATIONS.map(|deviations| deviations * error + MARGIN);
        ((accuracy - below).max(0.0), (accuracy + above).min(1.0))
    }
}

#[test]
fn the_range_follows_its_formula_and_stays_a_share() {
    let (low, high) = RoughAccuracy::around(0.8, 100);
    assert!((low - 0.75).abs() < 1e-6 && (high - 0.868).abs() < 1e-6, "{low}, {high}");
    assert_eq!(RoughAccuracy::around(0.99, 4).1, 1.0);
}
