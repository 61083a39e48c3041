//! Tiny models with random weights, so that tests need no download.

use std::path::Path;

use anyhow::Result;
use fewlabel_nn::random::{fill_normal, stream};
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::{Value, json};

use crate::bert::{BERT, TOKENIZER};
use crate::block::Architecture;
use crate::dinov2::DINOV2;
use crate::weights::{CONFIG, WEIGHTS};

pub const WIDTH: usize = 64;
const LAYERS: usize = 2;
const POSITIONS: usize = 64;
const SPECIAL_TOKENS: [&str; 4] = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"];

/// Each tensor's name and shape, and the mean and the deviation of its numbers.
#[derive(Default)]
struct Recipe(Vec<(String, Vec<usize>, f32, f32)>);

impl Recipe {
    fn add(&mut self, name: &str, shape: &[usize], mean: f32, deviation: f32) {
        self.0.push((name.to_owned(), shape.to_vec(), mean, deviation));
    }

    fn dense(&mut self, name: &str, shape: &[usize]) {
        let inputs: usize = shape[1..].iter().product();
        self.add(&format!("{name}.weight"), shape, 0.0, (inputs as f32).sqrt().recip());
        self.add(&format!("{name}.bias"), &shape[..1], 0.0, 0.1);
    }

    fn norm(&mut self, name: &str) {
        self.add(&format!("{name}.weight"), &[WIDTH], 1.0, 0.1);
        self.add(&format!("{name}.bias"), &[WIDTH], 0.0, 0.1);
    }

    fn write(
        mut self,
        folder: &Path,
        architecture: &Architecture,
        mut config: Value,
        seed: u64,
    ) -> Result<()> {
        for layer in 0..LAYERS {
            let name = |part: &str| format!("encoder.layer.{layer}.{part}");
            let attention =
                ["query", "key", "value"].map(|part| format!("{}.{part}", architecture.attention));
            attention
                .iter()
                .map(String::as_str)
                .chain([architecture.projection])
                .for_each(|part| self.dense(&name(part), &[WIDTH; 2]));
            self.dense(&name(architecture.perceptron[0]), &[2 * WIDTH, WIDTH]);
            self.dense(&name(architecture.perceptron[1]), &[WIDTH, 2 * WIDTH]);
            architecture.norms.iter().for_each(|part| self.norm(&name(part)));
            architecture
                .gains
                .iter()
                .flatten()
                .for_each(|part| self.add(&name(part), &[WIDTH], 0.7, 0.1));
        }
        let generator = &mut stream(&[seed]);
        let numbers = Vec::from_iter(self.0.iter().map(|(_, shape, mean, deviation)| {
            let mut numbers = vec![0.0; shape.iter().product()];
            fill_normal(&mut numbers, generator);
            Vec::from_iter(
                numbers.iter().flat_map(|number| (mean + deviation * number).to_le_bytes()),
            )
        }));
        let tensors = self.0.iter().zip(&numbers).map(|(entry, bytes)| {
            Ok((&entry.0, TensorView::new(Dtype::F32, entry.1.clone(), bytes)?))
        });
        config["model_type"] = architecture.name.into();
        (config["hidden_size"], config["num_attention_heads"], config["num_hidden_layers"]) =
            (WIDTH.into(), 2.into(), LAYERS.into());
        std::fs::create_dir_all(folder)?;
        std::fs::write(folder.join(CONFIG), config.to_string())?;
        Ok(std::fs::write(
            folder.join(WEIGHTS),
            safetensors::serialize(tensors.collect::<Result<Vec<_>>>()?, None)?,
        )?)
    }
}

/// A DINOv2 with patches of 4 pixels.
pub fn write_photo_model(folder: &Path, seed: u64) -> Result<()> {
    let mut recipe = Recipe::default();
    recipe.add("embeddings.cls_token", &[1, 1, WIDTH], 0.0, 0.3);
    recipe.add("embeddings.position_embeddings", &[1, 1 + 17 * 17, WIDTH], 0.0, 0.3);
    recipe.dense("embeddings.patch_embeddings.projection", &[WIDTH, 3, 4, 4]);
    recipe.norm("layernorm");
    recipe.write(
        folder,
        &DINOV2,
        json!({ "patch_size": 4, "image_size": 4 * 17, "mlp_ratio": 2 }),
        seed,
    )
}

/// A BERT whose tokens are letters, and which takes 64 of them.
pub fn write_text_model(folder: &Path, seed: u64) -> Result<()> {
    let letters =
        ('a'..='z').chain('0'..='9').flat_map(|letter| [letter.to_string(), format!("##{letter}")]);
    let tokens = SPECIAL_TOKENS.map(String::from).into_iter().chain(letters);
    let vocabulary =
        serde_json::Map::from_iter(tokens.zip(0..).map(|(token, id): (_, u32)| (token, id.into())));
    let mut recipe = Recipe::default();
    for (name, count, deviation) in
        [("word", vocabulary.len(), 1.0), ("position", POSITIONS, 0.2), ("token_type", 2, 0.2)]
    {
        recipe.add(
            &format!("embeddings.{name}_embeddings.weight"),
            &[count, WIDTH],
            0.0,
            deviation,
        );
    }
    recipe.norm("embeddings.LayerNorm");
    let config = json!({ "vocab_size": vocabulary.len(), "intermediate_size": 2 * WIDTH, "max_position_embeddings": POSITIONS });
    recipe.write(folder, &BERT, config, seed)?;
    let tokenizer = json!({
        "version": "1.0", "truncation": null, "padding": null, "added_tokens": [], "decoder": null,
        "normalizer": { "type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true, "strip_accents": null, "lowercase": true },
        "pre_tokenizer": { "type": "BertPreTokenizer" },
        "post_processor": { "type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3] },
        "model": { "type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 100, "vocab": vocabulary },
    });
    Ok(std::fs::write(folder.join(TOKENIZER), tokenizer.to_string())?)
}
