//! Whole runs: they learn, repeat to the bit, resume, and stop when they diverge.

use std::path::Path;

use fewlabel_gmvae::{Objective, Settings, Targets, Trainer};
use fewlabel_nn::random::{Rng, stream};
use fewlabel_nn::vector::argmax_rows;
use ndarray::Array2;

/// Item i is in cloud i % 3.
fn clouds(count: usize) -> Array2<f32> {
    let generator = &mut stream(&[0]);
    Array2::from_shape_fn((count, 6), |(item, d)| {
        generator.gen_range(0.0..0.5) + if d % 3 == item % 3 { 3.0 } else { 0.0 }
    })
}

fn small(objective: Objective, targets: Targets) -> Settings {
    Settings {
        objective,
        targets,
        clusters: 3,
        latent: 2,
        encoder: vec![16],
        decoder: vec![16],
        epochs: 7,
        batch: 200,
        ..Settings::default()
    }
}

fn kinds() -> [Settings; 4] {
    [
        small(Objective::Shared, Targets::Neighbours),
        small(Objective::Shared, Targets::LatentNeighbours),
        small(Objective::Exact, Targets::Same),
        Settings { common_head: true, ..small(Objective::Sampled, Targets::Same) },
    ]
}

fn finish(mut trainer: Trainer) -> Trainer {
    while !trainer.is_finished() {
        trainer.step().unwrap();
    }
    trainer
}

#[test]
fn the_default_objective_finds_three_clouds() {
    let (items, settings) = (
        clouds(600),
        Settings { epochs: 200, plain_epochs: 100, learning_rate: 1e-2, ..kinds()[0].clone() },
    );
    let trainer = finish(Trainer::new(&settings, items.view(), 0).unwrap());
    let found = argmax_rows(trainer.model().posterior(items.view(), 1.0).view());
    assert!(
        (0..600)
            .all(|item| (0..3).all(|other| (found[item] == found[other]) == (item % 3 == other)))
    );
}

#[test]
fn a_seed_gives_the_same_bits_at_any_thread_count() {
    let items = clouds(600);
    for settings in kinds() {
        let weights = |threads, seed| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| {
                finish(Trainer::new(&settings, items.view(), seed).unwrap())
                    .model()
                    .parameters()
                    .to_vec()
            })
        };
        assert!(weights(1, 0) == weights(2, 0) && weights(1, 0) == weights(5, 0), "{settings:?}");
        assert!(weights(1, 0) != weights(1, 1));
    }
}

#[test]
fn a_run_that_stops_after_every_step_ends_the_same() {
    let (items, folder) = (clouds(600), tempfile::tempdir().unwrap());
    let path = folder.path().join("model.safetensors");
    for settings in kinds() {
        let start = || Trainer::new(&settings, items.view(), 0).unwrap();
        let mut trainer = start();
        while !trainer.is_finished() {
            trainer.step().unwrap();
            trainer.save(&path, "clouds").unwrap();
            trainer = start().restore(&path, "clouds").unwrap();
        }
        let whole = finish(start());
        assert!(trainer.model().parameters() == whole.model().parameters(), "{settings:?}");
        assert_eq!(trainer.history(), whole.history());
    }
}

#[test]
fn a_checkpoint_of_format_1_opens_and_a_wrong_one_is_refused() {
    let (items, settings) = (clouds(12), Settings { neighbours: 2, ..kinds()[0].clone() });
    let path = Path::new("tests/fixtures/checkpoint-1.safetensors");
    let start = |seed| Trainer::new(&settings, items.view(), seed).unwrap();
    let restored = start(0).restore(path, "clouds").unwrap();
    assert!(restored.is_finished() && restored.history().len() == 7);
    assert!(restored.model().parameters() != start(0).model().parameters());

    let refusal =
        |seed, path: &Path, data| format!("{:#}", start(seed).restore(path, data).err().unwrap());
    assert!(refusal(1, path, "clouds").contains("other settings"));
    assert!(refusal(0, path, "rain").contains("other data"));
    let (bytes, changed) = (std::fs::read(path).unwrap(), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&changed, &bytes[..bytes.len() / 2]).unwrap();
    assert!(refusal(0, changed.path(), "clouds").contains("delete it"));
    let place = bytes.windows(10).position(|text| text == br#""format":""#).unwrap() + 10;
    std::fs::write(&changed, [&bytes[..place], b"9", &bytes[place + 1..]].concat()).unwrap();
    assert!(refusal(0, changed.path(), "clouds").contains("format 9"));
}

#[test]
fn a_loss_that_is_not_finite_stops_the_run_with_its_cause() {
    let cause = |settings: &Settings, items: &Array2<f32>| {
        let mut trainer = Trainer::new(settings, items.view(), 0).unwrap();
        (0..trainer.total_steps()).find_map(|_| trainer.step().err()).unwrap().to_string()
    };
    let mut items = clouds(600);
    assert!(
        cause(&Settings { learning_rate: 1e9, ..kinds()[0].clone() }, &items).contains("diverged")
    );
    items[[5, 1]] = f32::NAN;
    for settings in kinds() {
        assert!(cause(&settings, &items).contains("not finite"));
    }
}
