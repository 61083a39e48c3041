//! Accuracy, estimated from a random sample of items. Chosen labels are no such sample.

use statrs::distribution::{Beta, ContinuousCDF};

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct Estimate {
    pub items: usize,
    pub accuracy: f64,
    /// Clopper and Pearson's 95% interval.
    pub low: f64,
    pub high: f64,
}

/// From whether each audited item was predicted rightly. The fit must not have seen their labels.
pub fn estimate(outcomes: impl IntoIterator<Item = bool>) -> Option<Estimate> {
    let (right, wrong) = outcomes.into_iter().fold((0.0, 0.0), |(right, wrong), is_right| {
        (right + f64::from(is_right), wrong + f64::from(!is_right))
    });
    let quantile = |a, b, level| Beta::new(a, b).ok().map(|beta| beta.inverse_cdf(level));
    (right + wrong > 0.0).then(|| Estimate {
        items: (right + wrong) as usize,
        accuracy: right / (right + wrong),
        low: quantile(right, wrong + 1.0, 0.025).unwrap_or(0.0),
        high: quantile(right + 1.0, wrong, 0.975).unwrap_or(1.0),
    })
}

#[test]
fn intervals_match_the_binomial_tables() {
    for (right, low, high) in [(45, 0.7819, 0.9667), (50, 0.9289, 1.0), (0, 0.0, 0.0711)] {
        let found = estimate((0..50).map(|item| item < right)).unwrap();
        assert!((found.low - low).abs() < 1e-3 && (found.high - high).abs() < 1e-3, "{found:?}");
    }
    assert_eq!(estimate([]), None);
}
