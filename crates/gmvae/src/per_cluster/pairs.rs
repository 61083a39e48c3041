//! The work that is done for an (item, cluster) pair: the cluster's head, z, and the decoder.

use std::ops::Range;

use fewlabel_nn::vector::{add_scaled, exp, row, row_mut, rows, rows_mut, sum};
use fewlabel_nn::{SHARD_ROWS, Tape, aligned_matrix, vectorised};
use ndarray::{Array2, ArrayView2, s};

use super::items::ItemShard;
use super::{Pair, Step};
use crate::architecture::Architecture;
use crate::{Objective, Terms};

pub(super) const PAIR_ROWS: usize = 128;
/// A rarely drawn head can drift far, so the sampled estimator bounds its log-variances.
const SAMPLED_LOGVAR: (f32, f32) = (-12.0, 6.0);
/// A smaller weight changes no gradient, and would lead to subnormal numbers, which are slow.
const LEAST_WEIGHT: f32 = 1e-16;

impl Pair {
    fn gradient_weight(&self) -> f32 {
        if self.weight < LEAST_WEIGHT { 0.0 } else { self.weight }
    }
}

/// Every buffer has a row for each pair of the shard.
pub(super) struct PairShard {
    pub pairs: Vec<Pair>,
    /// The rows of each cluster.
    runs: Vec<(usize, Range<usize>)>,
    hidden: Array2<f32>,
    pub d_hidden: Array2<f32>,
    /// [mean | log-variance]
    head: Array2<f32>,
    pub d_head: Array2<f32>,
    d_prior: Array2<f32>,
    /// z - mean.
    deviations: Array2<f32>,
    pub decoder: Tape,
    pub costs: Vec<f32>,
    pub terms: Terms,
}

impl PairShard {
    pub fn new(architecture: &Architecture) -> Self {
        let buffer = |width| aligned_matrix(PAIR_ROWS, width);
        let (hidden, latent) = (architecture.encoder.outputs(), architecture.latent());
        Self {
            pairs: Vec::with_capacity(PAIR_ROWS),
            runs: Vec::with_capacity(PAIR_ROWS),
            hidden: buffer(hidden),
            d_hidden: buffer(hidden),
            head: buffer(2 * latent),
            d_head: buffer(2 * latent),
            d_prior: buffer(2 * latent),
            deviations: buffer(latent),
            decoder: architecture.decoder.tape(PAIR_ROWS),
            costs: vec![0.0; PAIR_ROWS],
            terms: Terms::default(),
        }
    }

    pub fn run(&mut self, step: Step, items: &[ItemShard], pairs: &[Pair]) {
        self.pairs.clear();
        self.pairs.extend(pairs);
        self.runs.clear();
        for run in pairs.chunk_by(|a, b| a.cluster == b.cluster) {
            let start = self.runs.last().map_or(0, |(_, rows)| rows.end);
            self.runs.push((run[0].cluster, start..start + run.len()));
        }
        self.terms = Terms::default();
        self.heads_forward(step, items);
        self.sample(step);
        self.reconstruct(step);
        self.backward(step);
    }

    fn heads_forward(&mut self, step: Step, items: &[ItemShard]) {
        for (hidden, pair) in rows_mut(self.hidden.view_mut()).zip(&self.pairs) {
            hidden.copy_from_slice(row(
                items[pair.item / SHARD_ROWS].encoder.output(),
                pair.item % SHARD_ROWS,
            ));
        }
        for (cluster, run) in &self.runs {
            let run = s![run.clone(), ..];
            step.heads.clusters[*cluster].forward(
                step.parameters,
                self.hidden.slice(run),
                self.head.slice_mut(run),
            );
        }
        vectorised! {
            for (head, pair) in rows_mut(self.head.view_mut()).zip(&self.pairs) {
                add_scaled(head, 1.0, row(items[pair.item / SHARD_ROWS].common.view(), pair.item % SHARD_ROWS));
            }
        }
    }

    /// Draws z for each pair, and works out the KL with its derivatives.
    fn sample(&mut self, step: Step) {
        let latent = step.architecture.latent();
        let (lowest, highest) = logvar_bounds(step);
        let priors = step.architecture.prior.view(step.parameters);
        for (index, (z, pair)) in
            rows_mut(self.decoder.start(self.pairs.len())).zip(&self.pairs).enumerate()
        {
            let deviation = row_mut(self.deviations.view_mut(), index);
            // One noise for all draws of an item leaves only the clusters to tell their costs apart.
            let noise_cluster =
                if step.settings.objective == Objective::Exact { pair.cluster } else { 0 };
            (step.batch.noise)(pair.item, noise_cluster, deviation);
            let (mean, logvar) = row_mut(self.head.view_mut(), index).split_at_mut(latent);
            let (prior_mean, prior_logvar) = row(priors, pair.cluster).split_at(latent);
            let (d_mean, d_logvar) = row_mut(self.d_head.view_mut(), index).split_at_mut(latent);
            let (d_prior_mean, d_prior_logvar) =
                row_mut(self.d_prior.view_mut(), index).split_at_mut(latent);
            let weight = pair.gradient_weight();
            let kl = vectorised! {
                logvar.iter_mut().for_each(|logvar| *logvar = logvar.clamp(lowest, highest));
                // Short loops, since the compiler gives up on one that writes to many slices.
                for ((ratio, logvar), prior) in d_logvar.iter_mut().zip(&*logvar).zip(prior_logvar) {
                    *ratio = exp(logvar - prior);
                }
                for (((pull, mean), prior), &prior_logvar) in d_mean.iter_mut().zip(&*mean).zip(prior_mean).zip(prior_logvar) {
                    *pull = (mean - prior) * exp(-prior_logvar);
                }
                for d in 0..latent {
                    d_prior_logvar[d] = d_logvar[d] + d_mean[d] * (mean[d] - prior_mean[d]) - 1.0;
                }
                let kl = 0.5 * (sum(d_prior_logvar) + sum(prior_logvar) - sum(logvar));
                d_prior_logvar.iter_mut().for_each(|excess| *excess *= -0.5 * weight);
                d_logvar.iter_mut().for_each(|ratio| *ratio = 0.5 * weight * (*ratio - 1.0));
                for (pull, d_prior) in d_mean.iter_mut().zip(d_prior_mean) {
                    *pull *= weight;
                    *d_prior = -*pull;
                }
                for (((z, deviation), mean), logvar) in z.iter_mut().zip(deviation).zip(&*mean).zip(&*logvar) {
                    *deviation *= exp(0.5 * logvar);
                    *z = mean + *deviation;
                }
                kl
            };
            self.costs[index] = kl;
            self.terms.latent_kl += f64::from(pair.weight * kl);
        }
    }

    fn reconstruct(&mut self, step: Step) {
        let Step { architecture, settings, parameters, batch, .. } = step;
        architecture.decoder.forward(parameters, &mut self.decoder);
        let (output, delta) = self.decoder.output_and_delta();
        for ((output, delta), (pair, total)) in
            rows(output).zip(rows_mut(delta)).zip(self.pairs.iter().zip(&mut self.costs))
        {
            let target = row(batch.items, batch.targets[pair.item] as usize);
            let factor = settings.reconstruction_weight * pair.gradient_weight();
            let cost = settings.reconstruction_weight
                * settings.likelihood.cost(output, target, factor, delta);
            *total += cost;
            self.terms.reconstruction += f64::from(pair.weight * cost);
        }
    }

    fn backward(&mut self, step: Step) {
        let latent = step.architecture.latent();
        let (lowest, highest) = logvar_bounds(step);
        let d_z = step.architecture.decoder.backward_to_input(step.parameters, &mut self.decoder);
        let inputs = rows(d_z).zip(rows(self.deviations.view())).zip(rows(self.head.view()));
        vectorised! {
            for (((d_z, deviation), head), d_head) in inputs.zip(rows_mut(self.d_head.view_mut())) {
                let (d_mean, d_logvar) = d_head.split_at_mut(latent);
                add_scaled(d_mean, 1.0, d_z);
                for (((d_logvar, d_z), deviation), &logvar) in d_logvar.iter_mut().zip(d_z).zip(deviation).zip(&head[latent..]) {
                    let slope = *d_logvar + 0.5 * d_z * deviation;
                    *d_logvar = if logvar > lowest && logvar < highest { slope } else { 0.0 };
                }
            }
        }
        for (cluster, run) in &self.runs {
            let run = s![run.clone(), ..];
            step.heads.clusters[*cluster].backward(
                step.parameters,
                self.d_head.slice(run),
                self.d_hidden.slice_mut(run),
            );
        }
    }

    /// Gives `items` the costs and the derivatives of their pairs.
    pub fn hand_back(&self, items: &mut ItemShard) {
        for (index, pair) in self.pairs.iter().enumerate() {
            let derivatives = [&self.d_hidden, &self.d_head].map(|all| row(all.view(), index));
            items.collect(pair, self.costs[index], derivatives);
        }
    }

    pub fn add_prior_gradient(&self, gradient: &mut [f32]) {
        vectorised! {
            for (d_prior, pair) in rows(self.d_prior.view()).zip(&self.pairs) {
                add_scaled(&mut gradient[pair.cluster * d_prior.len()..], 1.0, d_prior);
            }
        }
    }

    /// The input of a cluster's head and the derivative by its output, if the shard has any.
    pub fn head_signal(
        &self,
        cluster: usize,
    ) -> Option<(ArrayView2<'_, f32>, ArrayView2<'_, f32>)> {
        let place = self.runs.binary_search_by_key(&cluster, |run| run.0).ok()?;
        let run = s![self.runs[place].1.clone(), ..];
        Some((self.hidden.slice(run), self.d_head.slice(run)))
    }
}

fn logvar_bounds(step: Step) -> (f32, f32) {
    match step.settings.objective {
        Objective::Sampled => SAMPLED_LOGVAR,
        _ => (f32::NEG_INFINITY, f32::INFINITY),
    }
}
