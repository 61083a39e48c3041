//! PCA, k-means, neighbours and the graph, against brute force and known answers.

use fewlabel_features::{Graph, NeighbourIndex, Pca, kmeans, nearest_neighbours, neighbour_metric};
use fewlabel_nn::random::{fill_normal, stream};
use ndarray::{Array2, Axis, array};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn normal(rows: usize, columns: usize, seed: u64) -> Array2<f32> {
    let mut matrix = Array2::zeros((rows, columns));
    fill_normal(matrix.as_slice_mut().unwrap(), &mut stream(&[seed]));
    matrix
}

/// The other points with their cosines, the nearest first.
fn ranked(points: &Array2<f32>, query: usize) -> Vec<(u32, f32)> {
    let lengths = points.pow2().sum_axis(Axis(1)).sqrt();
    let cosines = points.dot(&points.row(query)) / &lengths / lengths[query];
    let mut others: Vec<_> =
        (0..).zip(cosines).filter(|&(other, _)| other as usize != query).collect();
    others.sort_by(|a, b| b.1.total_cmp(&a.1));
    others
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), cases: 32, ..ProptestConfig::default() })]

    #[test]
    fn small_searches_are_exact(count in 2..600_usize, width in 2..20_usize, seed: u64) {
        let points = normal(count, width, seed);
        let near = nearest_neighbours(points.view(), 5);
        assert_eq!(near.rows.ncols(), 5.min(count - 1));
        for query in [0, count / 2, count - 1] {
            for (found, (_, cosine)) in near.cosines.row(query).iter().zip(ranked(&points, query)) {
                assert!((found - cosine).abs() < 1e-5);
            }
        }
        assert!(NeighbourIndex::new(points.view()).search(points.view(), 1).cosines.iter().all(|&cosine| cosine > 0.9999));
    }

    #[test]
    fn the_sparse_product_equals_the_dense_one(width in 1..40_usize, seed: u64) {
        let near = nearest_neighbours(normal(50, 3, seed).view(), 4).rows;
        let weight = |item: usize, rank: usize| (item + rank + 1) as f32 / 50.0;
        let mut dense = Array2::<f32>::zeros((50, 50));
        near.indexed_iter().for_each(|((item, rank), &other)| dense[[item, other as usize]] = weight(item, rank));
        let (values, mut fast) = (normal(50, width, !seed), Array2::zeros((50, width)));
        Graph::symmetric(near.view(), weight).multiply(fast.view_mut(), values.view());
        assert!((fast - (&dense + &dense.t()).dot(&values) / 2.0).iter().all(|error| error.abs() < 1e-4));
    }
}

#[test]
fn large_searches_find_nearly_all_neighbours() {
    let points = normal(12_000, 6, 0);
    let near = nearest_neighbours(points.view(), 10).rows;
    let found = |query: usize| {
        ranked(&points, query)[..10]
            .iter()
            .filter(|(other, _)| near.row(query).iter().any(|row| row == other))
            .count()
    };
    assert!((0..100).map(found).sum::<usize>() >= 970);
}

#[test]
fn pca_finds_the_long_axes_and_keeps_their_ratio() {
    let points = normal(20_000, 3, 0) * array![1.0, 6.0, 3.0] + 5.0;
    let scores = Pca::fit(points.view(), 2).unwrap().scores(points.view());
    let variances = scores.var_axis(Axis(0), 0.0);
    assert!((variances - array![1.6, 0.4]).iter().all(|error| error.abs() < 0.02));
    assert!(scores.mean().unwrap().abs() < 1e-3);
    assert!(Pca::fit(Array2::ones((5, 3)).view(), 2).unwrap_err().to_string().contains("the same"));
}

#[test]
fn pca_of_wide_items_keeps_their_distances_even_with_few_items() {
    for count in [5, 600] {
        let points = normal(count, 4, 0).dot(&normal(4, 900, 1));
        let scores = Pca::fit(points.view(), 16).unwrap().scores(points.view());
        let stretch = |a, b| {
            (&scores.row(a) - &scores.row(b)).pow2().sum()
                / (&points.row(a) - &points.row(b)).pow2().sum()
        };
        assert!((1..count).all(|item| (stretch(0, item) / stretch(0, 1) - 1.0).abs() < 1e-3));
    }
}

#[test]
fn the_metric_shrinks_noise_and_keeps_the_gaps_between_clouds() {
    // 64 tight clouds on the corners of a cube in the first 6 columns; the other 30 are noise.
    let noise = normal(8000, 36, 0);
    let corner = |item: usize, column: usize| if item >> column & 1 == 1 { 1.0 } else { -1.0 };
    let points = Array2::from_shape_fn(noise.dim(), |(item, column)| match column {
        ..6 => corner(item, column) + 0.05 * noise[[item, column]],
        _ => 0.6 * noise[[item, column]],
    });
    let purity = |points: &Array2<f32>| {
        let near = nearest_neighbours(points.view(), 10).rows;
        near.indexed_iter().filter(|&((item, _), &other)| other as usize % 64 == item % 64).count()
            as f32
            / near.len() as f32
    };
    let metric = neighbour_metric(points.view(), 36).unwrap();
    let (before, after) = (purity(&points), purity(&points.dot(&metric)));
    assert!(before < 0.8 && after > 0.95, "{before} to {after}");
}

#[test]
fn kmeans_separates_distant_clouds() {
    let points = normal(800, 8, 0)
        + Array2::from_shape_fn((800, 8), |(item, d)| if item % 8 == d { 30.0 } else { 0.0 });
    let mut centres = kmeans::seed_centres(points.view(), 8, &mut stream(&[0]));
    let membership = kmeans::refine(&mut centres, points.view(), 20);
    assert!((0..800).all(|item| {
        (0..8).all(|other| (membership[item] == membership[other]) == (item % 8 == other))
    }));
}
