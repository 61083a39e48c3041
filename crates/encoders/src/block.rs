//! The transformer block: attention, then a two-layer perceptron, each added to its input.

use anyhow::{Result, ensure};
use fewlabel_nn::vector::add_scaled;
use fewlabel_nn::vectorised;

use crate::attention::{Heads, Scratch};
use crate::linear::{Dense, Linear, Precision, Tokens, grow};
use crate::pointwise::{Norm, gelu};
use crate::weights::{Config, Weights};

/// What a family of models calls the parts of a block.
pub(crate) struct Architecture {
    pub name: &'static str,
    pub default_epsilon: f32,
    /// Before each half, as in DINOv2. Otherwise after its sum, as in BERT.
    pub norms_first: bool,
    /// It has `.query`, `.key` and `.value`.
    pub attention: &'static str,
    pub projection: &'static str,
    pub perceptron: [&'static str; 2],
    pub norms: [&'static str; 2],
    /// A factor on each output of each half.
    pub gains: Option<[&'static str; 2]>,
}

pub(crate) struct Block {
    norms_first: bool,
    heads: Heads,
    /// Q, K and V.
    attention: Linear,
    projection: Linear,
    perceptron: [Linear; 2],
    norms: [Norm; 2],
}

/// The buffers of one thread.
pub(crate) struct Workspace {
    /// (tokens, width): what goes from block to block.
    pub states: Vec<f32>,
    pub input: Tokens,
    hidden: Tokens,
    pub product: Vec<f32>,
    mixed: Vec<f32>,
    scratch: Scratch,
}

impl Workspace {
    pub fn new(precision: Precision) -> Self {
        let (input, hidden) = (Tokens::new(precision), Tokens::new(precision));
        Self {
            states: Vec::new(),
            input,
            hidden,
            product: Vec::new(),
            mixed: Vec::new(),
            scratch: Scratch::default(),
        }
    }
}

impl Architecture {
    pub fn norm(&self, weights: &Weights, config: &Config, name: &str) -> Result<Norm> {
        Norm::read(
            weights,
            name,
            config.hidden_size,
            config.layer_norm_eps.unwrap_or(self.default_epsilon),
        )
    }

    pub fn blocks(
        &self,
        weights: &Weights,
        config: &Config,
        precision: Precision,
    ) -> Result<Vec<Block>> {
        use rayon::prelude::*;
        (0..config.num_hidden_layers)
            .into_par_iter()
            .map(|layer| self.block(weights, config, layer, precision))
            .collect()
    }

    fn block(
        &self,
        weights: &Weights,
        config: &Config,
        layer: usize,
        precision: Precision,
    ) -> Result<Block> {
        let (width, name) =
            (config.hidden_size, |part: &str| format!("encoder.layer.{layer}.{part}"));
        let heads =
            Heads { count: config.num_attention_heads, width: width / config.num_attention_heads };
        let to_width = |part: &str, inputs| {
            let dense = Dense::read(weights, &name(part), inputs)?;
            ensure!(dense.bias.len() == width, "`{}` does not have {width} outputs", name(part));
            Ok(dense)
        };
        let with_gain = |half: usize, dense: Dense| -> Result<Linear> {
            let gain =
                self.gains.map(|gains| weights.vector(&name(gains[half]), width)).transpose()?;
            Ok(dense.scaled(&gain.unwrap_or_default()).prepare(precision))
        };
        let part = |part| to_width(&format!("{}.{part}", self.attention), width);
        let query = part("query")?.scaled(&vec![(heads.width as f32).sqrt().recip(); width]);
        let widening = Dense::read(weights, &name(self.perceptron[0]), width)?.prepare(precision);
        let narrowing = with_gain(1, to_width(self.perceptron[1], widening.outputs())?)?;
        Ok(Block {
            norms_first: self.norms_first,
            heads,
            attention: Dense::stacked(&[query, part("key")?, part("value")?])?.prepare(precision),
            projection: with_gain(0, to_width(self.projection, width)?)?,
            perceptron: [widening, narrowing],
            norms: [
                self.norm(weights, config, &name(self.norms[0]))?,
                self.norm(weights, config, &name(self.norms[1]))?,
            ],
        })
    }
}

impl Block {
    /// The workspace's states are the tokens of items with `lengths`. With `first_only`, each item
    /// is left with its first token alone.
    pub fn forward(&self, work: &mut Workspace, lengths: &[usize], first_only: bool) {
        let Workspace { states, input, hidden, product, mixed, scratch } = work;
        let width = self.heads.count * self.heads.width;
        self.stage(0, states, input, mixed);
        vectorised!(self.attention.apply(
            input,
            product,
            #[inline(always)]
            |_, _| {}
        ));

        let count = if first_only { lengths.len() } else { states.len() / width };
        grow(mixed, count * width);
        let (mut start, mut done) = (0, 0);
        for &length in lengths {
            let queries = if first_only { 1 } else { length };
            let tokens = &product[3 * width * start..][..3 * width * length];
            self.heads.attend(tokens, &mut mixed[done * width..][..queries * width], scratch);
            if first_only {
                states.copy_within(start * width..(start + 1) * width, done * width);
            }
            (start, done) = (start + length, done + queries);
        }
        states.truncate(count * width);
        input.reset(count, width);
        vectorised! {
            for (place, token) in mixed.chunks_exact(width).take(count).enumerate() {
                input.set(place, token);
            }
        }
        self.add(0, &self.projection, input, product, states);

        self.stage(1, states, input, mixed);
        hidden.reset(count, self.perceptron[0].outputs());
        vectorised!(self.perceptron[0].apply(
            input,
            product,
            #[inline(always)]
            |place, token| {
                for value in token.iter_mut() {
                    *value = gelu(*value);
                }
                hidden.set(place, token);
            }
        ));
        self.add(1, &self.perceptron[1], hidden, product, states);
    }

    /// Makes `states` the input of a half.
    fn stage(&self, half: usize, states: &[f32], input: &mut Tokens, spare: &mut Vec<f32>) {
        let width = self.projection.outputs();
        input.reset(states.len() / width, width);
        grow(spare, width);
        vectorised! {
            for (place, mut token) in states.chunks_exact(width).enumerate() {
                if self.norms_first {
                    spare[..width].copy_from_slice(token);
                    self.norms[half].apply(&mut spare[..width]);
                    token = &spare[..width];
                }
                input.set(place, token);
            }
        }
    }

    /// Adds the outputs of a half's last `layer` to `states`.
    fn add(
        &self,
        half: usize,
        layer: &Linear,
        input: &Tokens,
        product: &mut Vec<f32>,
        states: &mut [f32],
    ) {
        vectorised!(layer.apply(
            input,
            product,
            #[inline(always)]
            |place, outputs| {
                let state = &mut states[place * outputs.len()..][..outputs.len()];
                add_scaled(state, 1.0, outputs);
                if !self.norms_first {
                    self.norms[half].apply(state);
                }
            }
        ));
    }
}
