use fewlabel_nn::random::Rng;
use ndarray::Array2;

use super::*;
use crate::Guess;
use crate::testing::Blobs;

const PRIORS: [Prior; 3] = [Prior::GLYPHS, Prior::EMBEDDINGS, Prior::TABLES];

fn guesses(blobs: &Blobs, labels: &Labels, prior: Prior) -> Vec<Guess> {
    Spread::fit(&blobs.pool, labels, prior, None).label_pool(&blobs.pool).guesses()
}

/// The accuracy and the calibration error in 15 bins, pooled over 8 draws.
fn judge(blobs: &Blobs, count: usize, prior: Prior) -> (f32, f32) {
    let (mut bins, mut right, mut total) = ([0.0_f32; 15], 0.0, 0.0);
    for labels in (0..8).map(|draw| blobs.draw(count, draw)) {
        let all = guesses(blobs, &labels, prior).into_iter().zip(&blobs.truth).enumerate();
        for (_, (guess, &class)) in all.filter(|(row, _)| !labels.rows.contains(row)) {
            let is_right = f32::from(guess.class == class);
            bins[((15.0 * guess.confidence) as usize).min(14)] += guess.confidence - is_right;
            (right, total) = (right + is_right, total + 1.0);
        }
    }
    (right / total, bins.iter().map(|bin| bin.abs()).sum::<f32>() / total)
}

#[test]
fn it_is_accurate_and_calibrated_also_where_the_features_do_not_suit() {
    let mut blobs = Blobs::new(1500, 6, 40, 1.5);
    for prior in PRIORS {
        let (accuracy, error) = judge(&blobs, 90, prior);
        // Averaging over neighbours gains more on blobs than the prior for glyphs expects.
        let limit = if prior == Prior::GLYPHS { 0.08 } else { 0.05 };
        assert!(accuracy > 0.83 && error < limit, "{prior:?}: {accuracy}, {error}");
    }
    let generator = &mut stream(&[2]);
    for class in &mut blobs.truth {
        if generator.gen_bool(0.5) {
            *class = generator.gen_range(0..6);
        }
    }
    for prior in PRIORS {
        let (accuracy, error) = judge(&blobs, 90, prior);
        assert!(accuracy > 0.4 && error < 0.08, "{prior:?}: {accuracy}, {error}");
    }
}

#[test]
fn the_blend_moves_to_the_scorer_that_the_labels_support() {
    let labels =
        Labels::reveal((0..400).collect(), &Vec::from_iter((0..400).map(|row| row % 4)), 4);
    let (examples, generator) = (Examples::new(&labels).0, &mut stream(&[0]));
    let mut scores = |signal: f32| {
        let score = |(label, class): (usize, usize)| {
            signal * f32::from(label % 4 == class) + 2.0 * generator.r#gen::<f32>()
        };
        Some(Array2::from_shape_fn((400, 16), score))
    };
    let evidence = Evidence::new(&examples, [scores(1.5), scores(0.0), scores(0.0), scores(0.0)]);
    let (before, after) =
        (Blend::before_labels(Prior::TABLES, 4), Blend::fit(Prior::TABLES, &evidence));
    assert!(after.weights[0] > 3.0 * before.weights[0], "{after:?}");
    assert!(after.weights[1..].iter().all(|&weight| weight < 0.2 * after.weights[0]), "{after:?}");
}

#[test]
fn one_class_alone_is_never_sure_and_new_classes_leave_room_for_more() {
    let blobs = Blobs::new(600, 6, 30, 0.5);
    for count in [1, 50] {
        let labels = blobs.labels((0..count).map(|label| 6 * label).collect());
        assert!(guesses(&blobs, &labels, Prior::TABLES).iter().all(|guess| guess.confidence < 0.9));
    }
    let rough = |count: usize| {
        let beliefs =
            Spread::fit(&blobs.pool, &blobs.labels((0..count).collect()), Prior::EMBEDDINGS, None)
                .label_pool(&blobs.pool);
        RoughAccuracy::of(&beliefs, count..600, count).unwrap()
    };
    assert!(rough(3).lacks_classes && !rough(36).lacks_classes && rough(36).high > 0.99);
}

#[test]
fn known_shares_move_the_predictions() {
    let blobs = Blobs::new(1000, 2, 20, 1.5);
    for share in [0.02, 0.5, 0.98] {
        let spread = Spread::fit(
            &blobs.pool,
            &blobs.draw(30, 0),
            Prior::TABLES,
            Some(&[share, 1.0 - share]),
        );
        let won = spread.label_pool(&blobs.pool).probabilities.sum_axis(Axis(0));
        assert!((won[0] / won.sum() - share).abs() < 0.01, "{won} for {share}");
    }
}

#[test]
fn wrong_labels_are_suspect_and_say_what_they_should_be() {
    let blobs = Blobs::new(1000, 5, 30, 0.9);
    let mut labels = blobs.labels((0..50).collect());
    labels.classes[..5].iter_mut().for_each(|class| *class = (*class + 1) % 5);
    for prior in PRIORS {
        let suspicions = Spread::fit(&blobs.pool, &labels, prior, None).suspicions;
        let suspects =
            suspicions.iter().enumerate().filter(|(_, suspicion)| suspicion.is_suspect());
        assert!(
            suspects
                .map(|(label, suspicion)| (label as u32, suspicion.instead))
                .eq((0..5).map(|label| (label, Some(label)))),
            "{prior:?}"
        );
    }
}
