//! The exact objective against numbers from the article's own code.

use fewlabel_gmvae::{Batch, Likelihood, Model, Objective, Settings};
use fewlabel_nn::Adam;
use fewlabel_nn::random::stream;
use ndarray::{Array2, Axis, concatenate, s};

const CLUSTERS: usize = 5;
const LATENT: usize = 3;
const ITEMS: usize = 7;

/// With its last dimension as the columns.
fn tensor(name: &str) -> Array2<f32> {
    let file =
        safetensors::SafeTensors::deserialize(include_bytes!("fixtures/article-gmvae.safetensors"))
            .unwrap();
    let tensor = file.tensor(name).unwrap();
    let (values, columns): (Vec<f32>, _) =
        (bytemuck::pod_collect_to_vec(tensor.data()), *tensor.shape().last().unwrap());
    Array2::from_shape_vec((values.len() / columns, columns), values).unwrap()
}

/// The oracle's `param` or `grad` for one of our matrices.
fn in_our_layout(kind: &str, name: &str) -> Array2<f32> {
    let layer = |name: &str| {
        let theirs = tensor(&format!("{kind}/{name}"));
        if name.ends_with("weight") { theirs.reversed_axes() } else { theirs }
    };
    match name.split('.').collect::<Vec<_>>()[..] {
        ["prior"] => concatenate![Axis(1), layer("prior_mean"), layer("prior_logvar")],
        ["head", cluster, part] => {
            let first = cluster.parse::<usize>().unwrap() * LATENT;
            let [mean, logvar] = ["mean", "logvar"].map(|head| {
                layer(&format!("latent_{head}.{part}")).slice_move(s![.., first..first + LATENT])
            });
            concatenate![Axis(1), mean, logvar]
        }
        _ => layer(name),
    }
}

#[track_caller]
fn assert_close(name: &str, ours: &Array2<f32>, theirs: &Array2<f32>) {
    let (error, length) = ((ours - theirs).pow2().sum().sqrt(), theirs.pow2().sum().sqrt());
    assert!(error <= 1e-4 * length, "{name} is off by {error} of {length}");
}

#[test]
fn the_posterior_the_terms_every_gradient_and_ten_adam_steps_match() {
    let settings = Settings {
        objective: Objective::Exact,
        likelihood: Likelihood::Bce,
        reconstruction_weight: 1.0,
        clusters: CLUSTERS,
        latent: LATENT,
        encoder: vec![12; 4],
        decoder: vec![512, 12, 12],
        batch: ITEMS,
        ..Settings::default()
    };
    let (items, all_noise) = (tensor("x"), tensor("eps"));
    let mut model = Model::new(&settings, items.ncols(), &mut stream(&[0])).unwrap();
    let layout = model.layout().clone();
    for (name, slot) in layout.slots() {
        slot.view_mut(model.parameters_mut()).assign(&in_our_layout("param", name));
    }
    assert_close("posterior", &model.posterior(items.view(), 1.0), &tensor("posterior"));

    let (mut pass, mut adam, mut gradient) =
        (model.pass(), Adam::new(&layout), layout.zeros().to_vec());
    let rows: Vec<u32> = (0..ITEMS as u32).collect();
    let mut losses = Array2::zeros((1, 10));
    for step in 0..10 {
        let noise = |item: usize, cluster: usize, out: &mut [f32]| {
            out.copy_from_slice(
                all_noise.row((step * ITEMS + item) * CLUSTERS + cluster).as_slice().unwrap(),
            );
        };
        let batch =
            Batch { items: items.view(), rows: &rows, targets: &rows, noise: &noise, seed: 0 };
        let terms = pass.run(model.parameters(), &batch, &mut gradient);
        losses[[0, step]] = terms.loss(CLUSTERS) as f32;
        if step == 0 {
            for (ours, &theirs) in [terms.reconstruction, terms.latent_kl, terms.entropy]
                .into_iter()
                .zip(&tensor("terms"))
            {
                assert!(
                    (ours / f64::from(theirs) - 1.0).abs() < 1e-4,
                    "a term is {ours}, not {theirs}"
                );
            }
            for (name, slot) in layout.slots() {
                assert_close(name, &slot.view(&gradient).to_owned(), &in_our_layout("grad", name));
            }
        }
        adam.step(model.parameters_mut(), &mut gradient, 1e-3);
    }
    assert_close("losses", &losses, &tensor("losses"));
}

#[test]
fn the_full_size_has_the_articles_number_of_parameters() {
    let settings = Settings {
        objective: Objective::Exact,
        latent: 100,
        encoder: vec![768; 4],
        decoder: vec![512, 768, 768],
        ..Settings::default()
    };
    let model = Model::new(&settings, 784, &mut stream(&[0])).unwrap();
    assert_eq!(
        model.layout().slots().map(|(_, slot)| slot.range().len()).sum::<usize>(),
        19_490_740
    );
}
