//! The hand-written backward passes against finite differences, and the sampled gradient against
//! the exact one.

use fewlabel_gmvae::{Batch, Likelihood, Model, Objective, Settings};
use fewlabel_nn::random::{Rng, fill_normal, stream};
use ndarray::{Array1, Array2};

const WIDTH: usize = 9;
/// More than one shard of items, and with the exact objective more than one block of pairs.
const ITEMS: usize = 70;

fn model(
    objective: Objective,
    likelihood: Likelihood,
    common_head: bool,
    clusters: usize,
) -> Model {
    let (encoder, decoder) = (vec![8, 7], vec![6]);
    let settings = Settings {
        objective,
        likelihood,
        common_head,
        clusters,
        latent: 3,
        encoder,
        decoder,
        batch: ITEMS,
        ..Settings::default()
    };
    let mut model = Model::new(&settings, WIDTH, &mut stream(&[0])).unwrap();
    // Away from the start, where priors are alike and offsets are zero.
    let generator = &mut stream(&[1]);
    model.parameters_mut().fill_with(|| generator.gen_range(-0.6..0.6));
    model
}

/// The loss and its gradient. All clusters of an item share their noise if `same_noise` is set.
fn evaluate(model: &Model, parameters: &[f32], seed: u64, same_noise: bool) -> (f64, Array1<f32>) {
    let generator = &mut stream(&[2]);
    let items = Array2::from_shape_simple_fn((ITEMS, WIDTH), || generator.r#gen());
    let rows: Vec<u32> = (0..ITEMS as u32).collect();
    let targets: Vec<u32> = rows.iter().rev().copied().collect();
    let noise = |item: usize, cluster: usize, out: &mut [f32]| {
        fill_normal(out, &mut stream(&[item as u64, if same_noise { 0 } else { cluster as u64 }]))
    };
    let mut gradient = model.layout().zeros();
    let batch = Batch { items: items.view(), rows: &rows, targets: &targets, noise: &noise, seed };
    let terms = model.pass().run(parameters, &batch, gradient.as_slice_mut().unwrap());
    (terms.loss(model.settings().clusters), gradient)
}

#[test]
fn every_matrix_of_every_objective_matches_finite_differences() {
    const STEP: f32 = 1e-3;
    for (objective, common_head) in
        [(Objective::Shared, false), (Objective::Exact, false), (Objective::Exact, true)]
    {
        for likelihood in [Likelihood::Gaussian, Likelihood::Bce, Likelihood::SquaredError] {
            let model = model(objective, likelihood, common_head, 16);
            let gradient = evaluate(&model, model.parameters(), 0, false).1;
            for (name, slot) in model.layout().slots() {
                let (mut error, mut length) = (0.0, 0.0);
                for place in slot.range().step_by(if name.starts_with("head") { 11 } else { 1 }) {
                    let loss_at = |change: f32| {
                        let mut parameters = model.parameters().to_vec();
                        parameters[place] += change;
                        evaluate(&model, &parameters, 0, false).0
                    };
                    let slope = (loss_at(STEP) - loss_at(-STEP)) / f64::from(2.0 * STEP);
                    error += (slope - f64::from(gradient[place])).powi(2);
                    length += slope.powi(2);
                }
                let (error, length) = (error.sqrt(), length.sqrt());
                assert!(
                    error < 0.02 * length + 5e-4,
                    "{objective:?}, {likelihood:?}, {name}: off by {error} of {length}"
                );
            }
        }
    }
}

#[test]
fn the_mean_sampled_gradient_converges_to_the_exact_one() {
    let [exact, sampled] = [Objective::Exact, Objective::Sampled]
        .map(|objective| model(objective, Likelihood::Bce, true, 4));
    let truth = evaluate(&exact, exact.parameters(), 0, true).1;
    let worst_error = |count: u64| {
        let total = (0..count).fold(sampled.layout().zeros(), |total, seed| {
            total + evaluate(&sampled, exact.parameters(), seed, true).1
        });
        let error = total / count as f32 - &truth;
        let length = |values: &Array1<f32>, range| {
            values
                .as_slice()
                .unwrap()
                .get::<std::ops::Range<usize>>(range)
                .unwrap()
                .iter()
                .map(|value| value * value)
                .sum::<f32>()
                .sqrt()
        };
        exact
            .layout()
            .slots()
            .map(|(_, slot)| length(&error, slot.range()) / length(&truth, slot.range()))
            .fold(0.0, f32::max)
    };
    // An unbiased mean's error falls with the root of the count: 20 times here.
    let (few, many) = (worst_error(10), worst_error(4000));
    assert!(
        many < 0.02 && many < few / 8.0,
        "the worst matrix is off by {few}, and then by {many}"
    );
}
