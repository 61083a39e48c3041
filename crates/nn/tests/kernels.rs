//! Each fast kernel against its plain version in f64.

use fewlabel_nn::random::{fill_normal, stream};
use fewlabel_nn::vector::*;
use fewlabel_nn::{Learner, multiply_add, product, vectorised};
use ndarray::Array2;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn normal(rows: usize, columns: usize, seed: u64) -> Array2<f32> {
    let mut matrix = Array2::zeros((rows, columns));
    fill_normal(matrix.as_slice_mut().unwrap(), &mut stream(&[seed, rows as u64]));
    matrix
}

#[track_caller]
fn assert_near(fast: f32, plain: f64, tolerance: f64) {
    assert!((f64::from(fast) - plain).abs() <= tolerance, "{fast} is not {plain}");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), ..ProptestConfig::default() })]

    #[test]
    fn products_match_in_every_memory_order(m in 1..300_usize, k in 1..40_usize, n in 1..40_usize, seed: u64) {
        let (left, right) = (normal(m, k, seed), normal(n, k, !seed).reversed_axes());
        let fast = product(left.view(), right.view());
        let mut twice = fast.t().to_owned();
        multiply_add(twice.view_mut(), right.t(), left.t());
        for ((i, j), &value) in fast.indexed_iter() {
            let plain: f64 = (0..k).map(|d| f64::from(left[[i, d]]) * f64::from(right[[d, j]])).sum();
            assert_near(value, plain, 1e-4);
            assert_near(twice[[j, i]], 2.0 * plain, 1e-4);
        }
    }

    #[test]
    fn exponentials_match(x in -59.0..80.0_f32) {
        let (wide, (sigmoid, softplus)) = (f64::from(x).exp(), vectorised!(sigmoid_and_softplus(x)));
        assert_near(vectorised!(exp(x)), wide, 1e-6 * wide);
assert_near(vectorised!(fewlabel_nn::vector::ln(wide as f32)), x.into(), 1e-6 * (1.0 + f64::from(x.abs())));
        assert_near(sigmoid, wide / (1.0 + wide), 1e-6 * wide.min(1.0));
        assert_near(softplus, wide.ln_1p(), 2e-6 * wide.ln_1p());
    }

    #[test]
    fn reductions_match_at_every_length(length in 1..100_usize, seed: u64) {
        let pair = normal(2, length, seed);
        let (a, b) = (row(pair.view(), 0), row(pair.view(), 1));
        let plain = |term: fn(f64, f64) -> f64| a.iter().zip(b).map(|(&a, &b)| term(a.into(), b.into())).sum::<f64>();
        assert_near(vectorised!(sum(a)), plain(|a, _| a), 1e-4);
        assert_near(vectorised!(dot(a, b)), plain(|a, b| a * b), 1e-4);
        assert_near(vectorised!(squared_distance(a, b)), plain(|a, b| (a - b).powi(2)), 1e-3);
        assert!(a.iter().all(|&value| value <= a[vectorised!(argmax(a))]));
        assert_eq!(vectorised!(min(a)), a.iter().copied().fold(f32::MAX, f32::min));
        let mut shares = a.to_vec();
        assert_near(vectorised!(softmax(&mut shares)), plain(|a, _| a.exp()).ln(), 1e-5);
        assert_near(shares[0], f64::from(a[0]).exp() / plain(|a, _| a.exp()), 1e-6);
    }
}

#[test]
fn argmax_takes_the_first_of_equals() {
    assert_eq!(argmax(&[[0.0; 20], [1.0; 20]].concat()), 20);
}

#[test]
fn a_learner_fits_a_curve() {
    let (items, mut learner) = (normal(100, 1, 0), Learner::new(1, &[16], 1, &mut stream(&[0])));
    let batch: Vec<u32> = (0..100).collect();
    for _ in 0..600 {
        learner.step(items.view(), &batch, 1e-2, 0.0, |item, output, delta| {
            delta[0] = output[0] - items[[item, 0]].abs();
            0.5 * delta[0] * delta[0]
        });
    }
    assert!((learner.outputs(items.view()) - items.abs()).iter().all(|error| error.abs() < 0.1));
}
