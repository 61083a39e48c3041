//! No label of an evaluated item reaches a method.

use std::sync::Mutex;

use anyhow::Result;
use fewlabel_baseline::{Fitted, Items, Method, Prediction, Supervised};
use fewlabel_experiment::{Data, Experiment, Runner};
use fewlabel_pipeline::{Encoded, FitOptions, Silent};
use fewlabel_tables::Tables;
use ndarray::Array2;

/// All that a baseline is given: the features that it learns from or predicts, and the classes.
static SEEN: Mutex<Vec<(Array2<f32>, Vec<usize>)>> = Mutex::new(Vec::new());

#[derive(serde::Deserialize)]
struct Spy {}

impl Supervised for Spy {
    fn fit(&self, items: Items, classes: &[usize], _: usize, _: u64) -> Result<Box<dyn Fitted>> {
        SEEN.lock().unwrap().push((items.to_owned(), classes.to_vec()));
        Ok(Box::new(Spy {}))
    }
}

impl Fitted for Spy {
    fn predict(&self, items: Items) -> Result<Vec<Prediction>> {
        SEEN.lock().unwrap().push((items.to_owned(), Vec::new()));
        Ok(vec![Some(0); items.nrows()])
    }
}

const EXPERIMENT: &str = "dataset = 't.csv'\nbudgets = [20]\n[[spread]]\ndraws = 1\nfigures = true\n[[baseline]]\nmethod = 'spy'\ndraws = 1";

fn run(labels: &[&str]) -> Tables {
    let folder = tempfile::tempdir().unwrap();
    let line =
        |(row, label): (usize, &&str)| format!("{}.{row},{}.5,{label}\n", row % 3, row * 7 % 5);
    std::fs::write(
        folder.path().join("t.csv"),
        format!("x,y,label\n{}", String::from_iter(labels.iter().enumerate().map(line))),
    )
    .unwrap();
    let load = || {
        let options = FitOptions { epochs: Some(20), ..FitOptions::default() };
        let items = options.read(&[folder.path().join("t.csv")], &Default::default(), &Silent)?;
        Data::of_items("t", Encoded::new(items, &options, None, &Silent)?, options, false)
    };
    let (experiment, methods) =
        (&Experiment::parse("t", EXPERIMENT).unwrap(), &[Method::new::<Spy>("spy", "")]);
    let runner = Runner {
        experiment,
        methods,
        out: folder.path(),
        only: &[],
        load: &load,
        progress: &Silent,
        on_merge: &|_, _| Ok(()),
    };
    runner.run(None).unwrap().0
}

#[test]
fn shuffling_the_evaluated_labels_changes_no_prediction() {
    let mut labels =
        Vec::from_iter((0..200).map(|row| if row < 150 { ["a", "b", "c"][row % 3] } else { "" }));
    let (before, seen) = (run(&labels), std::mem::take(&mut *SEEN.lock().unwrap()));
    assert!(before.runs.iter().all(|run| run.n_evaluated == 130) && seen[1].0.nrows() == 200);

    let evaluated =
        Vec::from_iter((0..150).filter(|&row| !before.draws[0].items.contains(&(row as u32))));
    evaluated.windows(2).for_each(|pair| labels.swap(pair[0], pair[1]));
    let after = run(&labels);
    assert!(
        *SEEN.lock().unwrap() == seen && after.runs[0].accuracy < before.runs[0].accuracy - 0.3
    );
    // The confidences of `fit` stand for its predictions: a leak would move them.
    let confidences = |tables: &Tables| {
        Vec::from_iter(tables.confidence.iter().map(|bin| (bin.share, bin.confidence)))
    };
    assert_eq!(confidences(&before), confidences(&after));
}
