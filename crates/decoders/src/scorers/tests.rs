use fewlabel_nn::random::Rng;
use fewlabel_nn::vector::argmax;
use ndarray::s;

use super::*;
use crate::testing::Blobs;

/// A scorer's scores for `rows`, and its held-out ones for the labels.
fn scores(kind: ScorerKind, pool: &Pool, labels: &Labels, rows: &[usize]) -> [Array2<f32>; 2] {
    let (examples, weights) = (Examples::new(labels).0, &vec![1.0; labels.rows.len()]);
    let votes = Votes::count(pool, &examples, weights);
    let (clusters, held_out_shares) = (&votes.score_pool().into(), &votes.held_out_shares());
    let fitted = fit(
        kind,
        pool,
        &examples,
        &Groundwork { clusters, held_out_shares, weights, start: 0.0, overlap: 1.0 },
    );
    let mut scores = examples.blank_scores(rows.len());
    fitted.scorer.add_scores(scores.view_mut(), 1.0, &Queries::rows(pool, rows));
    [scores, fitted.held_out].map(|scores| scores.slice(s![.., ..examples.classes()]).to_owned())
}

fn accuracy(scores: &Array2<f32>, truth: &[u32]) -> f32 {
    let right = fewlabel_nn::vector::rows(scores.view())
        .zip(truth)
        .filter(|(scores, class)| argmax(scores) == **class as usize);
    right.count() as f32 / truth.len() as f32
}

/// 1,500 labels fill several of the kernel's cells.
#[test]
fn each_scorer_is_accurate_and_its_held_out_scores_say_how_far() {
    let blobs = Blobs::new(3000, 6, 40, 1.4);
    for (kind, count) in ScorerKind::ALL.into_iter().flat_map(|kind| [(kind, 200), (kind, 1500)]) {
        let (labels, rows) = (blobs.labels((0..count).collect()), Vec::from_iter(1500..3000));
        let [unseen, held_out] = scores(kind, &blobs.pool, &labels, &rows);
        let (real, told) =
            (accuracy(&unseen, &blobs.truth[1500..]), accuracy(&held_out, &labels.classes));
        assert!(
            real > 0.85 && (real - told).abs() < 0.06,
            "{kind:?} from {count}: {real}, held out {told}"
        );
    }
}

#[test]
fn no_held_out_score_has_seen_its_label() {
    let blobs = Blobs::new(1500, 4, 150, 1.4);
    let mut labels = blobs.labels((0..1200).collect());
    let random = (0..1200).map(|row| stream(&[row]).gen_range(0..4));
    labels.classes = random.collect();
    for kind in ScorerKind::ALL {
        let told = accuracy(&scores(kind, &blobs.pool, &labels, &[0])[1], &labels.classes);
        assert!(told < 0.3, "{kind:?}: {told}");
    }
}

#[test]
fn the_kernels_held_out_score_is_that_of_a_fit_without_the_label() {
    let blobs = Blobs::new(300, 3, 10, 1.0);
    let held_out =
        &scores(ScorerKind::Kernel, &blobs.pool, &blobs.labels((0..60).collect()), &[0])[1];
    let refitted =
        &scores(ScorerKind::Kernel, &blobs.pool, &blobs.labels((1..60).collect()), &[0])[0];
    assert!((&held_out.row(0) - &refitted.row(0)).iter().all(|error| error.abs() < 1e-3));
}

#[test]
fn equal_items_past_a_cells_room_still_get_held_out_scores() {
    let mut blobs = Blobs::new(3000, 2, 4, 1.0);
    blobs.pool.points.fill(24.0_f32.sqrt().recip());
    let mut labels = blobs.labels((0..3000).collect());
    labels.classes = (0..3000).map(|row| u32::from(row % 10 == 0)).collect();
    assert_eq!(
        accuracy(&scores(ScorerKind::Kernel, &blobs.pool, &labels, &[0])[1], &labels.classes),
        0.9
    );
}
