//! Against numbers from the article's code and from scikit-learn.

use fewlabel_decoders::quality::{agreement, contingency};
use fewlabel_decoders::{Decoder, Labels, coverage};
use fewlabel_nn::random::stream;
use fewlabel_nn::vector::argmax_rows;
use ndarray::{Array2, array};

fn tensor<T: bytemuck::Pod>(name: &str) -> Vec<T> {
    let file =
        safetensors::SafeTensors::deserialize(include_bytes!("fixtures/decoders.safetensors"))
            .unwrap();
    bytemuck::pod_collect_to_vec(file.tensor(name).unwrap().data())
}

fn numbers(name: &str) -> Vec<u32> {
    tensor::<i64>(name).into_iter().map(|number| number as u32).collect()
}

fn posterior() -> Array2<f32> {
    Array2::from_shape_vec((600, 100), tensor("posterior")).unwrap()
}

#[test]
fn hard_and_soft_decoding_match_the_article() {
    let posterior = posterior();
    let clusters = argmax_rows(posterior.view());
    for count in [7, 73, 291] {
        let rows =
            numbers(&format!("{count}/labelled")).into_iter().map(|row| row as usize).collect();
        let labels = Labels::reveal(rows, &numbers("labels"), 26);
        let [hard, soft] = [Decoder::Hard, Decoder::Soft]
            .map(|decoder| decoder.fit(posterior.view(), &labels).predict(posterior.view()));
        assert_eq!(soft, Vec::from_iter(numbers(&format!("{count}/soft")).into_iter().map(Some)));
        // Where the article answers with class 0 for want of a label, we abstain.
        let is_named = |item: usize| labels.rows.iter().any(|&row| clusters[row] == clusters[item]);
        let expected = numbers(&format!("{count}/hard"))
            .into_iter()
            .enumerate()
            .map(|(item, class)| is_named(item).then_some(class));
        assert_eq!(hard, Vec::from_iter(expected));
    }
}

#[test]
fn hard_nearest_falls_back_to_the_most_probable_named_cluster() {
    let posterior = array![[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.1, 0.2, 0.7]];
    let labels = Labels { rows: vec![0, 1], classes: vec![4, 2], class_count: 5 };
    let predict =
        |decoder: Decoder| decoder.fit(posterior.view(), &labels).predict(posterior.view());
    assert_eq!(predict(Decoder::Hard), [Some(4), Some(2), None]);
    assert_eq!(predict(Decoder::HardNearest), [Some(4), Some(2), Some(2)]);
}

#[test]
fn cluster_quality_matches_scikit_learn() {
    let found =
        agreement(&contingency(&argmax_rows(posterior().view()), &numbers("labels"), (100, 26)));
    let scores = [
        ("purity", found.purity),
        ("nmi", found.nmi),
        ("v_measure", found.nmi),
        ("ami", found.ami),
        ("ari", found.ari),
        ("homogeneity", found.homogeneity),
        ("completeness", found.completeness),
    ];
    for (name, score) in scores {
        let expected = tensor::<f64>(&format!("metric/{name}"))[0];
        assert!((score - expected).abs() < 1e-9, "{name} is {score}, not {expected}");
    }
}

#[test]
fn coverage_matches_the_known_figures_and_simulation() {
    assert_eq!(coverage::labels_for_equal_shares(100, 0.05), 754);
    assert_eq!(coverage::labels_by_bound(&[0.01; 100], 0.05), 757);
    let uneven: Vec<f64> = (1..=20).map(|rank| f64::from(rank) / 210.0).collect();
    for shares in [&[0.01; 100][..], &uneven] {
        let (trials, bound) = (
            coverage::simulate(shares, 10_000, &mut stream(&[0])),
            coverage::labels_by_bound(shares, 0.05),
        );
        let reached = trials.partition_point(|&labels| labels <= bound) as f64 / 1e4;
        assert!(
            (0.944..0.96).contains(&reached),
            "{bound} labels reached all clusters in {reached} of the trials"
        );
    }
}
