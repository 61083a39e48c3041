//! How a sentence encoder's tokens become one vector, by the files of sentence-transformers.

use anyhow::{Context, Result, bail};
use fewlabel_messages::Setting;
use serde_json::Value;

use crate::ModelFiles;

/// Models' own limits are often lower, but they gain from the longer text.
const LEAST_TOKENS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Mode {
    First,
    Largest,
    Mean,
}

#[derive(Debug)]
pub(crate) struct Pooling {
    pub mode: Mode,
    pub most_tokens: usize,
    pub wants_small_letters: bool,
}

impl Pooling {
    /// Without such files it is the mean, as in sentence-transformers.
    pub fn read(files: &ModelFiles) -> Result<Self> {
        let json = |file: &str| -> Result<Value> {
            let parsed =
                files.optional(file)?.map(|bytes| serde_json::from_slice(&bytes)).transpose();
            Ok(parsed
                .with_context(|| format!("cannot read {file} of `{}`", files.name))?
                .unwrap_or_default())
        };
        let refuse = |what: String| {
            Setting::Encoder
                .error(format!("`{}` has {what}, which fewlabel cannot run", files.name))
        };
        let mut folder = "1_Pooling".to_owned();
        for module in json("modules.json")?.as_array().into_iter().flatten() {
            match module["type"]
                .as_str()
                .and_then(|name| name.rsplit('.').next())
                .unwrap_or_default()
            {
                "Transformer" | "Normalize" => {}
                "Pooling" => folder = module["path"].as_str().unwrap_or_default().to_owned(),
                other => bail!(refuse(format!("a module `{other}`"))),
            }
        }
        let settings = json(&format!("{folder}/config.json"))?;
        let flags = settings.as_object().into_iter().flatten().filter(|entry| *entry.1 == true);
        let flagged = flags.filter_map(|entry| entry.0.strip_prefix("pooling_mode_"));
        let named = &settings["pooling_mode"];
        let listed =
            named.as_array().into_iter().flatten().chain([named]).filter_map(Value::as_str);
        let mode = match Vec::from_iter(flagged.chain(listed))[..] {
            ["cls" | "cls_token"] => Mode::First,
            ["max" | "max_tokens"] => Mode::Largest,
            // At unit length, the root of the count makes no difference.
            [] | ["mean" | "mean_tokens" | "mean_sqrt_len_tokens"] => Mode::Mean,
            ref others => bail!(refuse(format!("the pooling `{}`", others.join("+")))),
        };
        let text = json("sentence_bert_config.json")?;
        let most_tokens = (text["max_seq_length"].as_u64().unwrap_or(0) as usize).max(LEAST_TOKENS);
        Ok(Self { mode, most_tokens, wants_small_letters: text["do_lower_case"] == true })
    }
}

impl Mode {
    /// `tokens` are rows of `width` numbers. The result has unit length.
    #[inline(always)]
    pub fn pool(self, tokens: &[f32], width: usize) -> Vec<f32> {
        let mut pooled = tokens[..width].to_vec();
        for token in tokens[width..].chunks_exact(width) {
            match self {
                Self::First => break,
                Self::Largest => {
                    pooled.iter_mut().zip(token).for_each(|(most, value)| *most = most.max(*value))
                }
                Self::Mean => fewlabel_nn::vector::add_scaled(&mut pooled, 1.0, token),
            }
        }
        fewlabel_nn::vector::normalise(&mut pooled);
        pooled
    }
}
