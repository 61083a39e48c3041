//! Fit, suggest and predict on the embedded digits. Their true classes stand in for a person.

use anyhow::Result;
use fewlabel_pipeline::{FitOptions, PredictOptions, Project, Silent, Values};

fn main() -> Result<()> {
    let digits =
        fewlabel_data::Store { root: "data".into(), mirror: None }.load("digits", &|_, _, _| {})?;
    let answer = |row: usize| digits.classes[digits.labels[row] as usize].clone();

    // `Items::read` takes a folder or a file instead.
    let project = Project::fit(
        Values::Images(digits.images.clone()).into(),
        &FitOptions::default(),
        &Silent,
    )?;
    let mut labels = Vec::new();
    for count in [20, 10] {
        let rows = project.suggest(&labels, &[], count)?;
        labels.extend(rows.into_iter().map(|row| (row, answer(row))));
    }
    let predictor = project.predictor(&labels, &PredictOptions::default())?;
    let predicted = predictor.predict();

    let audit: Vec<_> =
        project.suggest_audit(&[], 200).into_iter().map(|row| (row, answer(row))).collect();
    if let Some(estimate) = predictor.audit(&predicted, &audit) {
        println!(
            "{} labels give {:.0}% to {:.0}%",
            labels.len(),
            100.0 * estimate.low,
            100.0 * estimate.high
        );
    }
    Ok(())
}
