//! The work that is done once for an item: the encoder, q(c|x) and the common head.

use fewlabel_nn::random::{Rng, stream};
use fewlabel_nn::vector::{add_scaled, dot, gather, row, row_mut, rows, rows_mut, softmax, sum};
use fewlabel_nn::{SHARD_ROWS, Tape, aligned_matrix, vectorised};
use ndarray::{Array2, ArrayView2, s};

use super::{Pair, Step};
use crate::Objective;
use crate::architecture::Architecture;

/// Every buffer has a row for each item of the shard.
pub(super) struct ItemShard {
    /// The place in the batch of the shard's first item.
    first: usize,
    count: usize,
    pub encoder: Tape,
    posterior: Array2<f32>,
    log_posterior: Array2<f32>,
    d_logits: Array2<f32>,
    pub common: Array2<f32>,
    d_common: Array2<f32>,
    /// The cluster and the cost of each of an item's pairs.
    clusters: Array2<u32>,
    costs: Array2<f32>,
    pub entropy: f64,
}

impl ItemShard {
    pub fn new(architecture: &Architecture, index: usize, pairs_per_item: usize) -> Self {
        let buffer = |width| aligned_matrix(SHARD_ROWS, width);
        Self {
            first: index * SHARD_ROWS,
            count: 0,
            encoder: architecture.encoder.tape(SHARD_ROWS),
            posterior: buffer(architecture.clusters()),
            log_posterior: buffer(architecture.clusters()),
            d_logits: buffer(architecture.clusters()),
            common: buffer(2 * architecture.latent()),
            d_common: buffer(2 * architecture.latent()),
            clusters: Array2::from_shape_fn((SHARD_ROWS, pairs_per_item), |(_, place)| {
                place as u32
            }),
            costs: buffer(pairs_per_item),
            entropy: 0.0,
        }
    }

    pub fn forward(&mut self, step: Step) {
        let Step { architecture, heads, parameters, batch, .. } = step;
        self.count = SHARD_ROWS.min(batch.rows.len() - self.first);
        let used = s![..self.count, ..];
        gather(self.encoder.start(self.count), batch.items, &batch.rows[self.first..]);
        architecture.encoder.forward(parameters, &mut self.encoder);
        let (hidden, mut d_hidden) = self.encoder.output_and_delta();
        d_hidden.fill(0.0);
        self.d_common.fill(0.0);
        if let Some(common) = heads.common {
            common.forward(parameters, hidden, self.common.slice_mut(used));
        }
        heads.logits.forward(parameters, hidden, self.log_posterior.slice_mut(used));
        self.entropy = 0.0;
        vectorised! {
            for (logits, posterior) in rows_mut(self.log_posterior.slice_mut(used)).zip(rows_mut(self.posterior.view_mut())) {
                posterior.copy_from_slice(logits);
                let log_total = softmax(posterior);
                logits.iter_mut().for_each(|logit| *logit -= log_total);
                self.entropy -= f64::from(dot(posterior, logits));
            }
        }
        if step.settings.objective == Objective::Sampled {
            self.draw_clusters(batch.seed);
        }
    }

    fn draw_clusters(&mut self, seed: u64) {
        let mut generator = stream(&[seed, self.first as u64]);
        let posteriors = rows(self.posterior.slice(s![..self.count, ..]));
        for (posterior, clusters) in posteriors.zip(rows_mut(self.clusters.view_mut())) {
            // Rounding can leave the sum under 1: the rest goes to a cluster that can be drawn.
            let last = posterior.iter().rposition(|&share| share > 0.0).unwrap_or(0);
            clusters.fill_with(|| {
                let mut left: f32 = generator.r#gen();
                let passed = |&share: &f32| {
                    left -= share;
                    left < 0.0
                };
                posterior.iter().position(passed).unwrap_or(last) as u32
            });
        }
    }

    pub fn list_pairs(&self, step: Step, pairs: &mut Vec<Pair>) {
        for ((item, place), &cluster) in self.clusters.slice(s![..self.count, ..]).indexed_iter() {
            let weight = match step.settings.objective {
                Objective::Exact => self.posterior[[item, place]],
                _ => 1.0 / self.clusters.ncols() as f32,
            };
            let weight = weight / step.batch.rows.len() as f32;
            pairs.push(Pair { item: self.first + item, cluster: cluster as usize, place, weight });
        }
    }

    /// Takes a pair's cost and its derivatives by the encoder's output and by the heads', if its
    /// item is in this shard.
    pub fn collect(&mut self, pair: &Pair, cost: f32, [d_hidden, d_head]: [&[f32]; 2]) {
        let item = pair.item.wrapping_sub(self.first);
        if item < self.count {
            self.costs[[item, pair.place]] = cost;
            vectorised! {
                add_scaled(row_mut(self.encoder.output_and_delta().1, item), 1.0, d_hidden);
                add_scaled(row_mut(self.d_common.view_mut(), item), 1.0, d_head);
            }
        }
    }

    /// With f = cost + ln q, the exact derivative by logit c is q_c · (f_c - Σ q f). The sampled
    /// one is the mean over draws of (f - the other draws' mean f) · (one-hot - q), in which the
    /// terms with q cancel.
    fn logit_derivatives(&mut self, step: Step) {
        let share = 1.0 / step.batch.rows.len() as f32;
        for item in 0..self.count {
            let (clusters, log_posterior) =
                (row(self.clusters.view(), item), row(self.log_posterior.view(), item));
            let (f, d_logits) =
                (row_mut(self.costs.view_mut(), item), row_mut(self.d_logits.view_mut(), item));
            // Costs are large and close together; a common shift keeps their differences exact.
            let shift = f[0];
            for (f, &cluster) in f.iter_mut().zip(clusters) {
                *f = *f - shift + log_posterior[cluster as usize];
            }
            if step.settings.objective == Objective::Exact {
                let posterior = row(self.posterior.view(), item);
                let expected = dot(posterior, f);
                for ((d_logit, q), f) in d_logits.iter_mut().zip(posterior).zip(&*f) {
                    *d_logit = share * q * (f - expected);
                }
            } else {
                let draws = f.len() as f32;
                let mean = sum(f) / draws;
                d_logits.fill(0.0);
                for (f, &cluster) in f.iter().zip(clusters) {
                    d_logits[cluster as usize] += share * (f - mean) / (draws - 1.0);
                }
            }
        }
    }

    pub fn backward(&mut self, step: Step) {
        let Step { architecture, heads, parameters, .. } = step;
        self.logit_derivatives(step);
        let used = s![..self.count, ..];
        let mut d_hidden = self.encoder.output_and_delta().1;
        heads.logits.backward_add(parameters, self.d_logits.slice(used), d_hidden.view_mut());
        if let Some(common) = heads.common {
            common.backward_add(parameters, self.d_common.slice(used), d_hidden);
        }
        architecture.encoder.backward(parameters, &mut self.encoder);
    }

    pub fn logits_signal(&self) -> (ArrayView2<'_, f32>, ArrayView2<'_, f32>) {
        (self.encoder.output(), self.d_logits.slice(s![..self.count, ..]))
    }

    pub fn common_signal(&self) -> (ArrayView2<'_, f32>, ArrayView2<'_, f32>) {
        (self.encoder.output(), self.d_common.slice(s![..self.count, ..]))
    }
}
