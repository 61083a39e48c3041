//! Our side of `bench/compare.py`. Prints one JSON object.
//!
//!     measure DATA_DIR posteriors         from the files of EMNIST Letters to the posteriors
//!     measure DATA_DIR exact|sampled      training at the article's size, for some seconds
//!     measure DATA_DIR refit PROJECT      predicting all items of a project of those letters

use std::time::Instant;

use anyhow::{Result, bail};
use fewlabel_data::{Dataset, Store};
use fewlabel_features::{Extractor, FeatureKind};
use fewlabel_gmvae::{Likelihood, Objective, Schedule, Settings, Targets, Trainer};
use fewlabel_pipeline::{PredictOptions, Project, Silent, Training};
use serde_json::{Value, json};

const ARTICLE_SECONDS: f64 = 15.0;

fn load(folder: &str) -> Result<Dataset> {
    Store { root: folder.into(), mirror: None }.load("emnist-letters", &|_, _, _| {})
}

fn posteriors(folder: &str) -> Result<Value> {
    let started = Instant::now();
    let (features, settings, images) =
        (FeatureKind::Strokes, Settings::default(), load(folder)?.images);
    let items = Extractor::fit(features, images.view())?.extract(images.view());
    let training = Training {
        title: "",
        settings: &settings,
        features,
        seed: 0,
        checkpoint: None,
        progress: &Silent,
    };
    let mut epoch_ends = Vec::new();
    let trainer = training.run(items.view(), |trainer| {
        epoch_ends.push(trainer.seconds());
        Ok(())
    })?;
    std::hint::black_box(trainer.model().posterior(items.view(), 3.0));
    let seconds = started.elapsed().as_secs_f64();
    let mut epochs: Vec<f64> = epoch_ends.array_windows().map(|[start, end]| end - start).collect();
    epochs.sort_by(f64::total_cmp);
    Ok(
        json!({ "seconds": seconds, "images_per_second": items.nrows() as f64 / epochs[epochs.len() / 2] }),
    )
}

fn article(folder: &str, objective: Objective) -> Result<Value> {
    let settings = Settings {
        objective,
        common_head: objective == Objective::Sampled,
        latent: 100,
        encoder: vec![768; 4],
        decoder: vec![512, 768, 768],
        likelihood: Likelihood::Bce,
        reconstruction_weight: 1.0,
        targets: Targets::Same,
        batch: 128,
        learning_rate: 1e-3,
        schedule: Schedule::Constant,
        ..Settings::default()
    };
    let items = Extractor::Pixels.extract(load(folder)?.images.view());
    let mut trainer = Trainer::new(&settings, items.view(), 0)?;
    trainer.step()?;
    let warm = trainer.seconds();
    while trainer.seconds() - warm < ARTICLE_SECONDS {
        trainer.step()?;
    }
    let images = (trainer.steps_done() - 1) as usize * settings.batch;
    Ok(json!({ "images_per_second": images as f64 / (trainer.seconds() - warm) }))
}

fn refit(folder: &str, project: &str) -> Result<Value> {
    let (project, truth) = (Project::open(project.as_ref())?, load(folder)?.labels);
    let median_seconds = |count: usize| {
        let labels: Vec<_> = project
            .suggest_audit(&[], count)
            .into_iter()
            .map(|row| (row, truth[row].to_string()))
            .collect();
        let mut seconds = Vec::new();
        for _ in 0..9 {
            let started = Instant::now();
            std::hint::black_box(project.predictor(&labels, &PredictOptions::default())?.predict());
            seconds.push(started.elapsed().as_secs_f64());
        }
        seconds.sort_by(f64::total_cmp);
        Ok((count.to_string(), json!((seconds[4] * 1e3).round() / 1e3)))
    };
    [50, 291, 1456, 7280].into_iter().map(median_seconds).collect()
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let report = rayon::ThreadPoolBuilder::new().build()?.install(|| match &arguments[..] {
        [folder, task] if task == "posteriors" => posteriors(folder),
        [folder, task] if task == "exact" => article(folder, Objective::Exact),
        [folder, task] if task == "sampled" => article(folder, Objective::Sampled),
        [folder, task, project] if task == "refit" => refit(folder, project),
        _ => bail!("usage: measure DATA_DIR posteriors|exact|sampled|refit PROJECT"),
    })?;
    println!("{report}");
    Ok(())
}
