//! A model's settings and its tensors, as transformers saves them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use fewlabel_messages::Setting;
use half::{bf16, f16};
use ndarray::Array2;
use safetensors::tensor::Metadata;
use safetensors::{Dtype, SafeTensors};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::{Identity, ModelFiles};

pub(crate) const CONFIG: &str = "config.json";
pub(crate) const WEIGHTS: &str = "model.safetensors";

#[derive(Debug, Deserialize)]
pub(crate) struct Config {
    pub hidden_size: usize,
    pub num_attention_heads: usize,
    pub num_hidden_layers: usize,
    pub layer_norm_eps: Option<f32>,
}

impl Config {
    /// Refuses any model but a plain one of `architecture`, before its weights are fetched. `purpose`
    /// is what that encodes.
    pub fn read(
        files: &ModelFiles,
        needed: &[&str],
        architecture: &str,
        purpose: &str,
    ) -> Result<Self> {
        let path = files.required(CONFIG, needed)?;
        let all: serde_json::Value =
            fewlabel_files::reading(&path, || Ok(serde_json::from_slice(&std::fs::read(&path)?)?))?;
        let refuse = |what: String| {
            bail!(Setting::Encoder.error(format!(
                "`{}` {what}, and the encoder of {purpose} must be a plain `{architecture}`",
                files.name
            )))
        };
        if all["model_type"] != architecture {
            return refuse(format!(
                "has the architecture `{}`",
                all["model_type"].as_str().unwrap_or("unknown")
            ));
        }
        let plain = serde_json::json!({
            "hidden_act": "gelu", "position_embedding_type": "absolute", "use_swiglu_ffn": false,
            "is_decoder": false, "num_channels": 3, "qkv_bias": true,
        });
        let mut settings = plain.as_object().into_iter().flatten();
        if let Some((key, _)) =
            settings.find(|(key, value)| all.get(key).is_some_and(|own| own != *value))
        {
            return refuse(format!("has `{key}` = {}", all[key]));
        }
        let config: Self = serde_json::from_value(all)
            .with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(
            config.num_hidden_layers > 0
                && config.hidden_size > 0
                && config.hidden_size.checked_rem(config.num_attention_heads) == Some(0),
            "{} has sizes that do not fit each other",
            path.display()
        );
        Ok(config)
    }
}

pub(crate) struct Weights {
    path: PathBuf,
    bytes: Vec<u8>,
    header: Metadata,
    data_start: usize,
    /// A model with a head has its architecture before each name.
    prefix: String,
}

impl Weights {
    pub fn read(path: &Path, architecture: &str) -> Result<Self> {
        fewlabel_files::reading(path, || {
            let bytes = fewlabel_files::read_whole(path)?;
            let (length, header) =
                SafeTensors::read_metadata(&bytes).context("it is cut short or damaged")?;
            let prefix = format!("{architecture}.");
            let has_prefix = header.tensors().keys().any(|name| name.starts_with(&prefix));
            let prefix = if has_prefix { prefix } else { String::new() };
            Ok(Self { path: path.to_owned(), bytes, header, data_start: 8 + length, prefix })
        })
    }

    /// Of the model with these weights and `settings`.
    pub fn identity(&self, files: &ModelFiles, settings: &[&[u8]]) -> Identity {
        let digest = settings.iter().fold(Sha256::new(), |digest, part| digest.chain_update(part));
        Identity {
            name: files.name.clone(),
            revision: files.revision(),
            weights: hex::encode(Sha256::digest(&self.bytes)),
            settings: hex::encode(&digest.finalize()[..8]),
        }
    }

    /// The tensor `name` as rows of `width` numbers.
    pub fn rows(&self, name: &str, width: usize) -> Result<Array2<f32>> {
        let numbers = self.numbers(name)?;
        let shape = (numbers.len() / width.max(1), width);
        let rows = Array2::from_shape_vec(shape, numbers).ok().filter(|rows| !rows.is_empty());
        rows.with_context(|| {
            format!(
                "in {}, `{name}` does not have the size that {CONFIG} gives",
                self.path.display()
            )
        })
    }

    pub fn vector(&self, name: &str, length: usize) -> Result<Vec<f32>> {
        let numbers = self.numbers(name)?;
        ensure!(
            numbers.len() == length,
            "in {}, `{name}` does not have {length} numbers",
            self.path.display()
        );
        Ok(numbers)
    }

    fn numbers(&self, name: &str) -> Result<Vec<f32>> {
        // The first BERTs have other names for a norm's parts.
        let older = name
            .replace("LayerNorm.weight", "LayerNorm.gamma")
            .replace("LayerNorm.bias", "LayerNorm.beta");
        let info = [name, &older]
            .into_iter()
            .find_map(|name| self.header.info(&format!("{}{name}", self.prefix)));
        let info =
            info.with_context(|| format!("{} has no tensor `{name}`", self.path.display()))?;
        let bytes = &self.bytes[self.data_start..][info.data_offsets.0..info.data_offsets.1];
        Ok(match info.dtype {
            Dtype::F32 => bytes.as_chunks().0.iter().map(|&raw| f32::from_le_bytes(raw)).collect(),
            Dtype::F16 => {
                bytes.as_chunks().0.iter().map(|&raw| f16::from_le_bytes(raw).into()).collect()
            }
            Dtype::BF16 => {
                bytes.as_chunks().0.iter().map(|&raw| bf16::from_le_bytes(raw).into()).collect()
            }
            other => bail!("in {}, `{name}` has the type {other}", self.path.display()),
        })
    }
}
