//! Accuracy, on items whose labels the method did not get.

use std::time::Instant;

use fewlabel_decoders::{Labels, Prediction};
use fewlabel_tables::Run;
use statrs::statistics::Statistics;

use crate::workbench::Split;

impl Split<'_> {
    /// The true class and the prediction of each scored item. `predictions` starts at the first
    /// query.
    pub fn scored(
        self,
        predictions: &[Prediction],
        labels: &Labels,
    ) -> impl Iterator<Item = (u32, Prediction)> {
        let mut is_labelled = vec![false; self.dataset.labels.len()];
        labels.rows.iter().for_each(|&row| is_labelled[row] = true);
        let rows = self.first_query()..self.dataset.labels.len();
        assert_eq!(
            predictions.len(),
            rows.len(),
            "a method must give one prediction for each item"
        );
        let unlabelled =
            rows.zip(predictions).filter(move |&(row, _)| !is_labelled[row] && self.is_known(row));
        unlabelled.map(move |(row, &predicted)| (self.dataset.labels[row], predicted))
    }

    /// A run with the columns that do not depend on the method. An abstention is wrong.
    pub fn score(self, predictions: &[Prediction], labels: &Labels) -> Run {
        let (mut count, mut right, mut abstained) = (0, 0, 0);
        let mut by_class = vec![(0.0, 0.0); self.dataset.classes.len()];
        for (class, predicted) in self.scored(predictions, labels) {
            let (hits, size) = &mut by_class[class as usize];
            (*hits, *size) = (*hits + f64::from(predicted == Some(class)), *size + 1.0);
            count += 1;
            right += usize::from(predicted == Some(class));
            abstained += usize::from(predicted.is_none());
        }
        Run {
            dataset: self.dataset.name.clone(),
            n_labels: labels.rows.len(),
            evaluated_on: self.evaluated_on().into(),
            n_evaluated: count,
            accuracy: right as f64 / count as f64,
            balanced_accuracy: Some(
                by_class
                    .iter()
                    .filter(|class| class.1 > 0.0)
                    .map(|(hits, size)| hits / size)
                    .mean(),
            ),
            abstained: abstained as f64 / count as f64,
            ..Run::default()
        }
    }
}

pub(crate) fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let started = Instant::now();
    (work(), started.elapsed().as_secs_f64())
}
