//! The article's objective (after Dilokthanakul et al. 2016): a Gaussian q(z|x, c) for each
//! cluster. An item's loss is Σ_c q(c|x) · (cost_c + ln q(c|x) + ln K), where cost_c is the
//! reconstruction from one sample z_c plus KL(q(z|x, c) ‖ p(z|c)).
//!
//! Both estimators list weighted (item, cluster) pairs and take them through the heads and the
//! decoder in blocks. The exact one lists every pair. The sampled one draws a few clusters from
//! q(c|x), and gives the logits the score-function gradient.

mod items;
mod pairs;

use fewlabel_nn::{SHARD_ROWS, for_each_layer};
use rayon::prelude::*;

use self::items::ItemShard;
use self::pairs::{PAIR_ROWS, PairShard};
use crate::architecture::{Architecture, Heads};
use crate::{Batch, Objective, Pass, Settings, Terms};

/// Shards in a block. It bounds the activations' memory, whatever the batch and K are.
const BLOCK_SHARDS: usize = 8;

/// What every shard reads during a step.
#[derive(Clone, Copy)]
struct Step<'a, 'b> {
    architecture: &'a Architecture,
    heads: &'a Heads,
    settings: &'a Settings,
    parameters: &'a [f32],
    batch: &'a Batch<'b>,
}

#[derive(Clone, Copy)]
struct Pair {
    item: usize,
    cluster: usize,
    /// Which of the item's pairs this is.
    place: usize,
    /// Its share of the batch's loss.
    weight: f32,
}

pub(crate) struct PerClusterPass {
    architecture: Architecture,
    settings: Settings,
    item_shards: Vec<ItemShard>,
    pair_shards: Vec<PairShard>,
    /// Sorted by cluster, so that a head meets its items as one matrix.
    pairs: Vec<Pair>,
}

impl PerClusterPass {
    pub fn new(architecture: &Architecture, settings: &Settings) -> Self {
        let per_item = if settings.objective == Objective::Exact {
            settings.clusters
        } else {
            settings.cluster_draws
        };
        let pairs = settings.batch * per_item;
        let item_shards = settings.batch.div_ceil(SHARD_ROWS);
        let pair_shards = pairs.div_ceil(PAIR_ROWS).min(BLOCK_SHARDS);
        Self {
            architecture: architecture.clone(),
            settings: settings.clone(),
            item_shards: (0..item_shards)
                .map(|index| ItemShard::new(architecture, index, per_item))
                .collect(),
            pair_shards: (0..pair_shards).map(|_| PairShard::new(architecture)).collect(),
            pairs: Vec::with_capacity(pairs),
        }
    }
}

impl Pass for PerClusterPass {
    fn run(&mut self, parameters: &[f32], batch: &Batch, gradient: &mut [f32]) -> Terms {
        let Self { architecture, settings, item_shards, pair_shards, pairs } = self;
        let heads = architecture.heads.as_ref().expect("the article's model has heads");
        let step = Step { architecture, heads, settings, parameters, batch };
        let items = &mut item_shards[..batch.rows.len().div_ceil(SHARD_ROWS)];
        items.par_iter_mut().for_each(|shard| shard.forward(step));

        pairs.clear();
        items.iter().for_each(|shard| shard.list_pairs(step, pairs));
        pairs.sort_unstable_by_key(|pair| (pair.cluster, pair.item, pair.place));
        let mut terms = Terms::default();
        for block in pairs.chunks(PAIR_ROWS * BLOCK_SHARDS) {
            let shards = &mut pair_shards[..block.len().div_ceil(PAIR_ROWS)];
            let work = shards.par_iter_mut().zip(block.par_chunks(PAIR_ROWS));
            work.for_each(|(shard, pairs)| shard.run(step, items, pairs));
            let shards = &*shards;
            rayon::join(
                || add_block_gradient(step, shards, gradient),
                || {
                    items
                        .par_iter_mut()
                        .for_each(|items| shards.iter().for_each(|shard| shard.hand_back(items)))
                },
            );
            shards.iter().for_each(|shard| terms.add(shard.terms, 1.0));
        }

        items.par_iter_mut().for_each(|shard| shard.backward(step));
        add_item_gradient(step, items, gradient);
        terms.entropy =
            items.iter().map(|shard| shard.entropy).sum::<f64>() / batch.rows.len() as f64;
        terms
    }
}

/// The decoder, the priors and the clusters' heads.
fn add_block_gradient(step: Step, shards: &[PairShard], gradient: &mut [f32]) {
    let Step { architecture, heads, .. } = step;
    let parts = [architecture.decoder.range(), architecture.prior.range(), heads.clusters_range()];
    let [d_decoder, d_prior, d_heads] = gradient.get_disjoint_mut(parts).expect("one layout");
    rayon::join(
        || architecture.decoder.add_gradient(d_decoder, shards.iter().map(|shard| &shard.decoder)),
        || {
            shards.iter().for_each(|shard| shard.add_prior_gradient(d_prior));
            for_each_layer(&heads.clusters, d_heads, &|cluster, d_head| {
                let signals = shards.iter().filter_map(|shard| shard.head_signal(cluster));
                if signals.clone().next().is_some() {
                    heads.clusters[cluster].add_gradient(d_head, signals);
                }
            });
        },
    );
}

/// The encoder, the logits and the common head.
fn add_item_gradient(step: Step, shards: &[ItemShard], gradient: &mut [f32]) {
    let Step { architecture, heads, .. } = step;
    let (d_encoder, rest) = gradient.split_at_mut(architecture.encoder.range().end);
    let start = d_encoder.len();
    let in_rest = |range: std::ops::Range<usize>| range.start - start..range.end - start;
    rayon::join(
        || architecture.encoder.add_gradient(d_encoder, shards.iter().map(|shard| &shard.encoder)),
        || {
            heads.logits.add_gradient(
                &mut rest[in_rest(heads.logits.range())],
                shards.iter().map(ItemShard::logits_signal),
            );
            if let Some(common) = heads.common {
                common.add_gradient(
                    &mut rest[in_rest(common.range())],
                    shards.iter().map(ItemShard::common_signal),
                );
            }
        },
    );
}
