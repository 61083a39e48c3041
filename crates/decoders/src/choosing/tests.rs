use fewlabel_nn::random::stream;

use super::*;
use crate::testing::Blobs;
use crate::{Prior, Spread};

fn first_picks(blobs: &Blobs, count: usize) -> Vec<usize> {
    Chooser::new(&blobs.pool).choose(
        &blobs.pool,
        &[],
        None,
        |row| row < 10,
        count,
        &mut stream(&[0]),
    )
}

#[test]
fn the_first_picks_reach_every_class_also_with_too_few_clusters() {
    for (classes, clusters) in [(8, 40), (60, 10)] {
        let blobs = Blobs::new(1800, classes, clusters, 0.5);
        let picks = first_picks(&blobs, classes * 3 / 2);
        assert_eq!(blobs.labels(picks).compact().0.len(), classes);
    }
}

/// That takes several samples.
#[test]
fn every_open_item_can_be_picked_once() {
    let mut picks = first_picks(&Blobs::new(1700, 3, 5, 1.0), usize::MAX);
    picks.sort_unstable();
    assert!(picks.into_iter().eq(10..1700));
}

#[test]
fn later_picks_go_to_the_boundaries() {
    let blobs = Blobs::new(2000, 3, 20, 1.6);
    let labels = blobs.draw(60, 0);
    let guesses = Spread::fit(&blobs.pool, &labels, Prior::EMBEDDINGS, None)
        .label_pool(&blobs.pool)
        .guesses();
    let answers = Some((&labels, &guesses[..]));
    let picks = Chooser::new(&blobs.pool).choose(
        &blobs.pool,
        &labels.rows,
        answers,
        |_| false,
        40,
        &mut stream(&[0]),
    );
    let doubt = |rows: &[usize]| {
        rows.iter().map(|&row| 1.0 - guesses[row].lead).sum::<f32>() / rows.len() as f32
    };
    assert!(doubt(&picks) > 1.5 * doubt(&Vec::from_iter(0..2000)));
}
