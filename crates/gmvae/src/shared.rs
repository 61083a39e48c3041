//! The default objective, as in VaDE (Jiang et al. 2017): one Gaussian q(z|x) for an item.
//!
//! The best q(c|x) is then softmax(-KL(q(z|x) ‖ p(z|c))), and an item's loss is
//! reconstruction - ln Σ_c exp(-KL_c) + ln K.

use fewlabel_nn::vector::{
    add_scaled, dot, exp, gather, prefetch, row, rows, rows_mut, softmax, sum,
};
use fewlabel_nn::{SHARD_ROWS, Tape, aligned_matrix, multiply, vectorised};
use ndarray::{Array2, ArrayView2, ArrayViewMut2, s};
use rayon::prelude::*;

use crate::architecture::Architecture;
use crate::{Batch, Pass, Settings, Terms};

/// The priors in a form that gives every KL by one matrix product.
///
/// With an item's moments s = [E z | E z² | 1], -KL_c = s · weights[c] + Σ logvar / 2.
pub(crate) struct PriorTable {
    /// (clusters, 2 · latent + 1)
    weights: Array2<f32>,
}

impl PriorTable {
    pub fn new(prior: ArrayView2<f32>) -> Self {
        let mut table = Self { weights: Array2::zeros((prior.nrows(), prior.ncols() + 1)) };
        table.refresh(prior);
        table
    }

    fn refresh(&mut self, prior: ArrayView2<f32>) {
        let latent = prior.ncols() / 2;
        vectorised! {
            for (weights, prior) in rows_mut(self.weights.view_mut()).zip(rows(prior)) {
                let (mean, logvar) = prior.split_at(latent);
                let (linear, rest) = weights.split_at_mut(latent);
                let (square, constant) = rest.split_at_mut(latent);
                for d in 0..latent {
                    let precision = exp(-logvar[d]);
                    (linear[d], square[d]) = (mean[d] * precision, -0.5 * precision);
                }
                constant[0] = -0.5 * (dot(mean, linear) + sum(logvar) - latent as f32);
            }
        }
    }

    /// Fills `moments` from rows of [mean | log-variance], and `scores` with -KL_c - Σ logvar / 2.
    pub fn scores(
        &self,
        encoded: ArrayView2<f32>,
        mut moments: ArrayViewMut2<f32>,
        scores: ArrayViewMut2<f32>,
    ) {
        let latent = encoded.ncols() / 2;
        vectorised! {
            for (moments, encoded) in rows_mut(moments.view_mut()).zip(rows(encoded)) {
                let (mean, logvar) = encoded.split_at(latent);
                let (first, second) = moments.split_at_mut(latent);
                first.copy_from_slice(mean);
                for ((second, mean), &logvar) in second.iter_mut().zip(mean).zip(logvar) {
                    *second = mean * mean + exp(logvar);
                }
                second[latent] = 1.0;
            }
        }
        multiply(scores, moments.view(), self.weights.t());
    }

    /// Adds the gradient of the priors, given that of `weights`.
    fn add_gradient(
        &self,
        prior: ArrayView2<f32>,
        d_weights: ArrayView2<f32>,
        gradient: &mut [f32],
    ) {
        let latent = prior.ncols() / 2;
        let clusters = rows(prior).zip(rows(self.weights.view())).zip(rows(d_weights));
        for (((prior, weights), d_weights), gradient) in
            clusters.zip(gradient.chunks_mut(2 * latent))
        {
            let d_constant = d_weights[2 * latent];
            for d in 0..latent {
                let (mean, precision) = (prior[d], -2.0 * weights[latent + d]);
                let (d_linear, d_square) = (d_weights[d], d_weights[latent + d]);
                let d_precision = mean * d_linear - 0.5 * (d_square + mean * mean * d_constant);
                gradient[d] += precision * (d_linear - mean * d_constant);
                gradient[latent + d] -= precision * d_precision + 0.5 * d_constant;
            }
        }
    }
}

pub(crate) struct SharedPass {
    architecture: Architecture,
    settings: Settings,
    table: PriorTable,
    d_weights: Array2<f32>,
    shards: Vec<Shard>,
}

/// One thread's buffers, with a row for each of its items.
struct Shard {
    encoder: Tape,
    decoder: Tape,
    /// z - mean.
    deviations: Array2<f32>,
    moments: Array2<f32>,
    d_moments: Array2<f32>,
    scores: Array2<f32>,
    d_scores: Array2<f32>,
    d_weights: Array2<f32>,
    sums: Terms,
}

impl SharedPass {
    pub fn new(architecture: &Architecture, settings: &Settings) -> Self {
        let (latent, clusters) = (architecture.latent(), architecture.clusters());
        let buffer = |width| aligned_matrix(SHARD_ROWS, width);
        let shard = |_| Shard {
            encoder: architecture.encoder.tape(SHARD_ROWS),
            decoder: architecture.decoder.tape(SHARD_ROWS),
            deviations: buffer(latent),
            moments: buffer(2 * latent + 1),
            d_moments: buffer(2 * latent),
            scores: buffer(clusters),
            d_scores: buffer(clusters),
            d_weights: Array2::zeros((clusters, 2 * latent + 1)),
            sums: Terms::default(),
        };
        Self {
            architecture: architecture.clone(),
            settings: settings.clone(),
            table: PriorTable::new(Array2::zeros((clusters, 2 * latent)).view()),
            d_weights: Array2::zeros((clusters, 2 * latent + 1)),
            shards: (0..settings.batch.div_ceil(SHARD_ROWS)).map(shard).collect(),
        }
    }
}

impl Pass for SharedPass {
    fn run(&mut self, parameters: &[f32], batch: &Batch, gradient: &mut [f32]) -> Terms {
        let Self { architecture, settings, table, d_weights, shards } = self;
        let prior = architecture.prior.view(parameters);
        table.refresh(prior);
        let shards = &mut shards[..batch.rows.len().div_ceil(SHARD_ROWS)];
        shards.par_iter_mut().enumerate().for_each(|(index, shard)| {
            let first = index * SHARD_ROWS;
            let chosen = &batch.rows[first..batch.rows.len().min(first + SHARD_ROWS)];
            gather(shard.encoder.start(chosen.len()), batch.items, chosen);
            architecture.encoder.forward(parameters, &mut shard.encoder);
            shard.mixture(table, 1.0 / batch.rows.len() as f32);
            shard.reconstruct(architecture, settings, parameters, batch, first);
            shard.backward(architecture, parameters);
        });

        let shards = &*shards;
        let parts = [
            architecture.encoder.range(),
            architecture.decoder.range(),
            architecture.prior.range(),
        ];
        let [d_encoder, d_decoder, d_prior] = gradient.get_disjoint_mut(parts).expect("one layout");
        rayon::join(
            || {
                architecture
                    .encoder
                    .add_gradient(d_encoder, shards.iter().map(|shard| &shard.encoder))
            },
            || {
                d_weights.fill(0.0);
                shards.iter().for_each(|shard| *d_weights += &shard.d_weights);
                table.add_gradient(prior, d_weights.view(), d_prior);
                architecture
                    .decoder
                    .add_gradient(d_decoder, shards.iter().map(|shard| &shard.decoder));
            },
        );
        let mut terms = Terms::default();
        shards.iter().for_each(|shard| terms.add(shard.sums, 1.0 / batch.rows.len() as f64));
        terms
    }
}

impl Shard {
    /// The loss's mixture term, and its derivatives by the moments and by the table.
    fn mixture(&mut self, table: &PriorTable, share: f32) {
        let encoded = self.encoder.output();
        let (used, latent) = (s![..encoded.nrows(), ..], encoded.ncols() / 2);
        let (mut scores, mut d_scores) =
            (self.scores.slice_mut(used), self.d_scores.slice_mut(used));
        table.scores(encoded, self.moments.slice_mut(used), scores.view_mut());
        self.sums = Terms::default();
        vectorised! {
            for ((scores, posterior), encoded) in rows(scores.view()).zip(rows_mut(d_scores.view_mut())).zip(rows(encoded)) {
                posterior.copy_from_slice(scores);
                let log_total = softmax(posterior);
                let mean_score = dot(posterior, scores);
                self.sums.entropy += f64::from(log_total - mean_score);
                self.sums.latent_kl -= f64::from(mean_score + 0.5 * sum(&encoded[latent..]));
                fewlabel_nn::vector::scale(posterior, -share);
            }
        }
        multiply(
            self.d_moments.slice_mut(used),
            d_scores.view(),
            table.weights.slice(s![.., ..2 * latent]),
        );
        multiply(self.d_weights.view_mut(), d_scores.t(), self.moments.slice(used));

        let (encoded, d_encoded) = self.encoder.output_and_delta();
        vectorised! {
            for ((encoded, d_encoded), d_moments) in rows(encoded).zip(rows_mut(d_encoded)).zip(rows(self.d_moments.view())) {
                let (mean, logvar) = encoded.split_at(latent);
                let (d_mean, d_logvar) = d_encoded.split_at_mut(latent);
                let (d_first, d_second) = d_moments.split_at(latent);
                for d in 0..latent {
                    d_mean[d] = d_first[d] + 2.0 * mean[d] * d_second[d];
                    d_logvar[d] = exp(logvar[d]) * d_second[d] - 0.5 * share;
                }
            }
        }
    }

    /// Samples z, decodes it, and leaves the derivative by the decoder's output.
    fn reconstruct(
        &mut self,
        architecture: &Architecture,
        settings: &Settings,
        parameters: &[f32],
        batch: &Batch,
        first: usize,
    ) {
        let encoded = self.encoder.output();
        let samples =
            rows_mut(self.decoder.start(encoded.nrows())).zip(rows_mut(self.deviations.view_mut()));
        for (item, ((z, deviation), encoded)) in (first..).zip(samples.zip(rows(encoded))) {
            prefetch(row(batch.items, batch.targets[item] as usize));
            (batch.noise)(item, 0, deviation);
            let (mean, logvar) = encoded.split_at(z.len());
            vectorised! {
                for d in 0..z.len() {
                    deviation[d] *= exp(0.5 * logvar[d]);
                    z[d] = mean[d] + deviation[d];
                }
            }
        }
        architecture.decoder.forward(parameters, &mut self.decoder);
        let weight = settings.reconstruction_weight;
        let (output, delta) = self.decoder.output_and_delta();
        for ((output, delta), &target) in
            rows(output).zip(rows_mut(delta)).zip(&batch.targets[first..])
        {
            let target = row(batch.items, target as usize);
            let cost =
                settings.likelihood.cost(output, target, weight / batch.rows.len() as f32, delta);
            self.sums.reconstruction += f64::from(weight * cost);
        }
    }

    fn backward(&mut self, architecture: &Architecture, parameters: &[f32]) {
        let d_z = architecture.decoder.backward_to_input(parameters, &mut self.decoder);
        let d_encoded = self.encoder.output_and_delta().1;
        vectorised! {
            for ((d_encoded, d_z), deviation) in rows_mut(d_encoded).zip(rows(d_z)).zip(rows(self.deviations.view())) {
                let (d_mean, d_logvar) = d_encoded.split_at_mut(d_z.len());
                add_scaled(d_mean, 1.0, d_z);
                for ((d_logvar, d_z), deviation) in d_logvar.iter_mut().zip(d_z).zip(deviation) {
                    *d_logvar += 0.5 * d_z * deviation;
                }
            }
        }
        architecture.encoder.backward(parameters, &mut self.encoder);
    }
}
