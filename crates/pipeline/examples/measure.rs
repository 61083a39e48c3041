//! Our side of the benchmarks in `bench/`. Prints one JSON object.
//!
//!     measure limit                          the matrix product on all threads
//!     measure default|quick DATA_DIR FILE    from the files of EMNIST Letters to the posteriors
//!     measure exact|sampled DATA_DIR         training at the article's size, for some seconds
//!     measure features DATA_DIR FILE         the stroke features, for the peers
//!     measure read INPUT                     reading a user's items
//!     measure library PROJECT LABELS         the library's calls on an open project
//!
//! FILE gets the posteriors or the features as raw numbers.

use std::hint::black_box;
use std::time::Instant;

use anyhow::{Result, bail};
use fewlabel_data::{Dataset, Store};
use fewlabel_gmvae::{Likelihood, Objective, Schedule, Settings, Targets, Trainer};
use fewlabel_pipeline::{IMAGE_SEARCH_WIDTH, Items, PredictOptions, Project, glyph_features};
use ndarray::Array2;
use serde_json::{Value, json};

/// As in the command line.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const ARTICLE_SECONDS: f64 = 15.0;

fn load(folder: &str) -> Result<Dataset> {
    Store { root: folder.into(), mirror: None }.load("emnist-letters", &|_, _, _| {})
}

fn stroke_features(images: Array2<u8>, refined: bool) -> Result<Array2<f32>> {
    glyph_features(images.view(), images.nrows(), refined)
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn median_seconds<T>(runs: usize, mut work: impl FnMut() -> Result<T>) -> Result<f64> {
    let time = |_| {
        let started = Instant::now();
        work().map(|result| (started.elapsed().as_secs_f64(), black_box(result)).0)
    };
    Ok(median((0..runs).map(time).collect::<Result<_>>()?))
}

fn limit() -> Result<Value> {
    let (left, right) = (Array2::ones((1 << 13, 512)), Array2::ones((512, 512)));
    let seconds = median_seconds(31, || Ok(fewlabel_nn::product(left.view(), right.view())))?;
    Ok(json!({ "gflops": 2e-9 * (left.len() * right.ncols()) as f64 / seconds }))
}

fn posteriors(folder: &str, file: &str, settings: &Settings, refined: bool) -> Result<Value> {
    let started = Instant::now();
    let items = stroke_features(load(folder)?.images, refined)?;
    let mut trainer =
        Trainer::new(settings, items.view(), 0)?.with_search_width(IMAGE_SEARCH_WIDTH);
    let steps = trainer.steps_per_epoch();
    let epoch = median_seconds(settings.epochs, || (0..steps).try_for_each(|_| trainer.step()))?;
    let posterior = trainer.model().posterior(items.view(), 3.0);
    let seconds = started.elapsed().as_secs_f64();
    write_numbers(file, &posterior)?;
    Ok(json!({ "seconds": seconds, "images_per_second": items.nrows() as f64 / epoch }))
}

fn write_numbers(path: &str, matrix: &Array2<f32>) -> Result<()> {
    Ok(std::fs::write(path, bytemuck::cast_slice(matrix.as_slice().expect("a contiguous matrix")))?)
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
    let items = load(folder)?.images.mapv(|pixel| f32::from(pixel) / 255.0);
    let mut trainer = Trainer::new(&settings, items.view(), 0)?;
    trainer.step()?;
    let warm = trainer.seconds();
    while trainer.seconds() - warm < ARTICLE_SECONDS {
        trainer.step()?;
    }
    let images = (trainer.steps_done() - 1) as usize * settings.batch;
    Ok(json!({ "images_per_second": images as f64 / (trainer.seconds() - warm) }))
}

fn library(project: &str, labels: &str) -> Result<Value> {
    let open = median_seconds(3, || Ok(Project::open(project.as_ref())?))?;
    let project = Project::open(project.as_ref())?;
    let labels = project.read_labels(labels.as_ref())?.labels();
    let predict = || Ok(project.predictor(&labels, &PredictOptions::default())?.predict().len());
    Ok(json!({
        "open": open,
        "predict": median_seconds(9, predict)?,
        "suggest": median_seconds(3, || Ok(project.suggest(&labels, &[], 20)?))?,
    }))
}

fn measure(arguments: &[&str]) -> Result<Value> {
    match *arguments {
        ["limit"] => limit(),
        ["default", folder, file] => posteriors(folder, file, &Settings::default(), false),
        ["quick", folder, file] => {
            let (encoder, decoder) = (vec![128; 2], vec![128; 2]);
            let small = Settings {
                encoder,
                decoder,
                clusters: 300,
                epochs: 5,
                plain_epochs: 1,
                learning_rate: 4e-3,
                ..Settings::default()
            };
            posteriors(folder, file, &small, true)
        }
        ["exact", folder] => article(folder, Objective::Exact),
        ["sampled", folder] => article(folder, Objective::Sampled),
        ["features", folder, file] => {
            write_numbers(file, &stroke_features(load(folder)?.images, false)?).map(|()| json!({}))
        }
        ["read", input] => Ok(
            json!({ "seconds": median_seconds(5, || Ok(Items::read(input.as_ref(), &Default::default())?))? }),
        ),
        ["library", project, labels] => library(project, labels),
        _ => bail!("see the top of measure.rs for its arguments"),
    }
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    println!("{}", rayon::scope(|_| measure(&arguments))?);
    Ok(())
}
