//! BERT (Devlin et al. 2019) as a sentence encoder. Texts need no padding: the dense layers run over
//! the tokens of several at once, and attention within each.

use anyhow::{Result, anyhow, ensure};
use fewlabel_nn::vector::row;
use fewlabel_nn::vectorised;
use ndarray::Array2;
use tokenizers::{EncodeOptions, Tokenizer, TruncationParams};

use crate::block::{Architecture, Block, Workspace};
use crate::linear::Precision;
use crate::pointwise::Norm;
use crate::pooling::{Mode, Pooling};
use crate::weights::{CONFIG, Config, WEIGHTS, Weights};
use crate::{Identity, ModelFiles};

pub(crate) const TOKENIZER: &str = "tokenizer.json";
const NEEDED: [&str; 3] = [CONFIG, WEIGHTS, TOKENIZER];
/// Texts go through together until they have so many tokens. More would not stay in the cache.
const GROUP_TOKENS: usize = 128;
/// For each token that can be used, so much of a text is looked at.
const BYTES_OF_A_TOKEN: usize = 64;

pub(crate) const BERT: Architecture = Architecture {
    name: "bert",
    default_epsilon: 1e-12,
    norms_first: false,
    attention: "attention.self",
    projection: "attention.output.dense",
    perceptron: ["intermediate.dense", "output.dense"],
    norms: ["attention.output.LayerNorm", "output.LayerNorm"],
    gains: None,
};

pub struct TextEncoder {
    pub identity: Identity,
    precision: Precision,
    tokenizer: Tokenizer,
    pooling: Pooling,
    /// (vocabulary, width)
    words: Array2<f32>,
    /// (positions, width), with the first type of token added.
    positions: Array2<f32>,
    norm: Norm,
    blocks: Vec<Block>,
}

impl TextEncoder {
    pub fn load(files: &ModelFiles, precision: Precision) -> Result<Self> {
        let config = Config::read(files, &NEEDED, BERT.name, "text")?;
        let tokenizer_path = files.required(TOKENIZER, &NEEDED)?;
        let mut pooling = Pooling::read(files)?;
        let weights = Weights::read(&files.required(WEIGHTS, &NEEDED)?, BERT.name)?;
        let vocabulary =
            fewlabel_files::reading(&tokenizer_path, || Ok(std::fs::read(&tokenizer_path)?))?;
        let table = |name| {
            weights.rows(&format!("embeddings.{name}_embeddings.weight"), config.hidden_size)
        };
        let positions = table("position")? + table("token_type")?.row(0);
        pooling.most_tokens = pooling.most_tokens.min(positions.nrows());
        let Pooling { mode, most_tokens, wants_small_letters } = pooling;
        let settings = format!(
            "{} {most_tokens} {wants_small_letters} {} {:?}",
            mode as u8, config.num_attention_heads, config.layer_norm_eps
        );
        let tokenizer = || {
            fewlabel_files::reading(&tokenizer_path, || {
                tokenizers::from_bytes(&vocabulary).map_err(|error| anyhow!("{error}"))
            })
        };
        let (tokenizer, (identity, (words, blocks))) = rayon::join(tokenizer, || {
            rayon::join(
                || weights.identity(files, &[settings.as_bytes(), &vocabulary]),
                || (table("word"), BERT.blocks(&weights, &config, precision)),
            )
        });
        let norm = BERT.norm(&weights, &config, "embeddings.LayerNorm")?;
        Ok(Self {
            identity,
            precision,
            tokenizer: tokenizer?,
            pooling,
            words: words?,
            positions,
            norm,
            blocks: blocks?,
        })
    }

    pub fn width(&self) -> usize {
        self.words.ncols()
    }

    /// Of a text.
    pub fn most_tokens(&self) -> usize {
        self.pooling.most_tokens
    }

    /// Whether `text` has more tokens than the encoder takes.
    pub fn cuts(&self, text: &str) -> bool {
        let most = self.most_tokens();
        text.len() + 2 > most
            && (text.len() > BYTES_OF_A_TOKEN * most
                || self.tokens(text, most + 1).is_ok_and(|tokens| tokens.len() > most))
    }

    /// A function for one thread, from texts to their vectors. Those have unit length, but for the
    /// zeros of an empty text.
    pub fn worker(&self) -> impl FnMut(&[&str]) -> Result<Vec<Vec<f32>>> {
        let mut work = Workspace::new(self.precision);
        move |texts| {
            let mut vectors = vec![vec![0.0; self.width()]; texts.len()];
            let (mut group, mut lengths) = (Vec::new(), Vec::new());
            work.states.clear();
            for (place, text) in texts.iter().enumerate() {
                let tokens = self.tokens(text, self.most_tokens())?;
                if !tokens.is_empty() {
                    self.embed_tokens(&tokens, &mut work.states)?;
                    group.push(place);
                    lengths.push(tokens.len());
                }
                if work.states.len() >= GROUP_TOKENS * self.width()
                    || place + 1 == texts.len() && !group.is_empty()
                {
                    let pooled = self.forward(&mut work, &std::mem::take(&mut lengths));
                    group.drain(..).zip(pooled).for_each(|(place, vector)| vectors[place] = vector);
                }
            }
            Ok(vectors)
        }
    }

    /// Up to `most`, and none for an empty text.
    fn tokens(&self, text: &str, most: usize) -> Result<Vec<u32>> {
        let start = text.trim();
        let start = &start[..start.floor_char_boundary(BYTES_OF_A_TOKEN * most)];
        let spelt =
            if self.pooling.wants_small_letters { start.to_lowercase() } else { start.to_owned() };
        let (mut limit, mut tokens) = (TruncationParams::default(), Vec::new());
        limit.max_length = most;
        let options = EncodeOptions::default().without_padding().with_truncation(limit);
        if !spelt.is_empty() {
            self.tokenizer
                .encode_into(&spelt, &options, &mut tokens)
                .map_err(|error| anyhow!("{error}"))?;
        }
        Ok(tokens.into_iter().map(|token| token.id()).collect())
    }

    fn embed_tokens(&self, tokens: &[u32], states: &mut Vec<f32>) -> Result<()> {
        ensure!(
            tokens.len() <= self.positions.nrows()
                && tokens.iter().all(|&token| (token as usize) < self.words.nrows()),
            "the tokenizer of `{}` does not belong to its weights",
            self.identity.name
        );
        vectorised! {
            for (position, &token) in tokens.iter().enumerate() {
                let (start, word) = (states.len(), row(self.words.view(), token as usize));
                states.extend(word.iter().zip(row(self.positions.view(), position)).map(|(word, position)| word + position));
                self.norm.apply(&mut states[start..]);
            }
        }
        Ok(())
    }

    /// It leaves the workspace without states.
    fn forward(&self, work: &mut Workspace, lengths: &[usize]) -> Vec<Vec<f32>> {
        let (mode, width) = (self.pooling.mode, self.width());
        for (layer, block) in self.blocks.iter().enumerate() {
            block.forward(work, lengths, mode == Mode::First && layer + 1 == self.blocks.len());
        }
        let mut rest = &work.states[..];
        let pool = |&length: &usize| {
            let tokens = rest.split_off(..width * if mode == Mode::First { 1 } else { length });
            vectorised!(mode.pool(tokens.expect("the item's tokens"), width))
        };
        let pooled = lengths.iter().map(pool).collect();
        work.states.clear();
        pooled
    }
}
