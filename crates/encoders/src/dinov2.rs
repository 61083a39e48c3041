//! DINOv2 (Oquab et al. 2023). A photograph's vector is its class token after the last norm.

use anyhow::{Context, Result, ensure};
use fewlabel_nn::vector::{add_scaled, row};
use fewlabel_nn::vectorised;
use ndarray::{Array2, ArrayView2, s};

use crate::block::{Architecture, Block, Workspace};
use crate::linear::{Dense, Linear, Precision};
use crate::pointwise::Norm;
use crate::weights::{CONFIG, Config, WEIGHTS, Weights};
use crate::{Identity, ModelFiles};

/// Along a side: 168 pixels. 16 cost nearly twice as much, for a third of a point.
const PATCHES: usize = 12;
/// ImageNet's, for red, green and blue.
const MEAN: [f32; 3] = [0.485, 0.456, 0.406];
const DEVIATION: [f32; 3] = [0.229, 0.224, 0.225];
const NEEDED: [&str; 2] = [CONFIG, WEIGHTS];

pub(crate) const DINOV2: Architecture = Architecture {
    name: "dinov2",
    default_epsilon: 1e-6,
    norms_first: true,
    attention: "attention.attention",
    projection: "attention.output.dense",
    perceptron: ["mlp.fc1", "mlp.fc2"],
    norms: ["norm1", "norm2"],
    gains: Some(["layer_scale1.lambda1", "layer_scale2.lambda1"]),
};

pub struct PhotoEncoder {
    pub identity: Identity,
    precision: Precision,
    /// In pixels.
    patch_side: usize,
    patches: Linear,
    /// (1 + patches, width), with the class token added to the first.
    positions: Array2<f32>,
    blocks: Vec<Block>,
    norm: Norm,
}

impl PhotoEncoder {
    pub fn load(files: &ModelFiles, precision: Precision) -> Result<Self> {
        let config = Config::read(files, &NEEDED, DINOV2.name, "photographs")?;
        let weights = Weights::read(&files.required(WEIGHTS, &NEEDED)?, DINOV2.name)?;
        let settings =
            format!("{PATCHES} {} {:?}", config.num_attention_heads, config.layer_norm_eps);
        let (identity, blocks) = rayon::join(
            || weights.identity(files, &[settings.as_bytes()]),
            || DINOV2.blocks(&weights, &config, precision),
        );
        let (width, name) = (config.hidden_size, "embeddings.patch_embeddings.projection");
        let inputs = weights.rows(&format!("{name}.weight"), width)?.nrows();
        let patch_side = (inputs / 3).isqrt();
        ensure!(
            inputs == 3 * patch_side * patch_side,
            "`{}` does not have square patches",
            files.name
        );
        let stored = weights.rows("embeddings.position_embeddings", width)?;
        let mut positions = Array2::zeros((1 + PATCHES * PATCHES, width));
        positions
            .row_mut(0)
            .assign(&(&stored.row(0) + &weights.rows("embeddings.cls_token", width)?.row(0)));
        let resized = resized_positions(stored.slice(s![1.., ..]))
            .with_context(|| format!("`{}` has no square of positions", files.name))?;
        positions.slice_mut(s![1.., ..]).assign(&resized);
        Ok(Self {
            identity,
            precision,
            patch_side,
            patches: Dense::read(&weights, name, inputs)?.prepare(precision),
            positions,
            blocks: blocks?,
            norm: DINOV2.norm(&weights, &config, "layernorm")?,
        })
    }

    /// Of the square that it takes, in pixels.
    pub fn side(&self) -> usize {
        PATCHES * self.patch_side
    }

    pub fn width(&self) -> usize {
        self.positions.ncols()
    }

    /// A function for one thread, from a square to its vector. A pixel of the square has red, green,
    /// blue and a byte that is ignored.
    pub fn worker(&self) -> impl FnMut(&[u8]) -> Vec<f32> {
        let mut work = Workspace::new(self.precision);
        move |square| {
            self.embed_patches(square, &mut work);
            for (layer, block) in self.blocks.iter().enumerate() {
                block.forward(&mut work, &[self.positions.nrows()], layer + 1 == self.blocks.len());
            }
            vectorised!(self.norm.apply(&mut work.states));
            work.states.clone()
        }
    }

    fn embed_patches(
        &self,
        square: &[u8],
        Workspace { states, input, product, .. }: &mut Workspace,
    ) {
        let (side, pixels) = (self.patch_side, square.as_chunks::<4>().0);
        assert_eq!(pixels.len(), self.side().pow(2), "a square of the encoder's side");
        let mut patch = vec![0.0; 3 * side * side];
        input.reset(PATCHES * PATCHES, patch.len());
        states.clear();
        states.extend(&self.positions);
        vectorised! {
            for place in 0..PATCHES * PATCHES {
                let corner = (place / PATCHES * self.side() + place % PATCHES) * side;
                for (line, out) in patch.chunks_exact_mut(side).enumerate() {
                    let (channel, pixels) = (line / side, &pixels[corner + line % side * self.side()..]);
                    let (factor, shift) = ((255.0 * DEVIATION[channel]).recip(), -MEAN[channel] / DEVIATION[channel]);
                    out.iter_mut().zip(pixels).for_each(|(out, pixel)| *out = f32::from(pixel[channel]).mul_add(factor, shift));
                }
                input.set(place, &patch);
            }
            self.patches.apply(input, product, #[inline(always)] |place, token| {
                add_scaled(&mut states[(1 + place) * token.len()..], 1.0, token);
            });
        }
    }
}

/// The stored square of positions at [`PATCHES`] a side, as PyTorch's bicubic `interpolate` gives it.
fn resized_positions(stored: ArrayView2<f32>) -> Option<Array2<f32>> {
    const A: f32 = -0.75;
    let side =
        Some(stored.nrows().isqrt()).filter(|&side| side > 0 && side * side == stored.nrows())?;
    let taps = |place: usize| {
        let centre = (place as f32 + 0.5) * side as f32 / PATCHES as f32 - 0.5;
        [-1.0, 0.0, 1.0, 2.0].map(|offset| {
            let source = centre.floor() + offset;
            let weight = match (source - centre).abs() {
                near @ ..=1.0 => ((A + 2.0) * near - (A + 3.0)) * near * near + 1.0,
                far => A * (((far - 5.0) * far + 8.0) * far - 4.0),
            };
            ((source as usize).min(side - 1), weight)
        })
    };
    let mut resized = Array2::zeros((PATCHES * PATCHES, stored.ncols()));
    for (place, out) in fewlabel_nn::vector::rows_mut(resized.view_mut()).enumerate() {
        for (y, down) in taps(place / PATCHES) {
            taps(place % PATCHES)
                .into_iter()
                .for_each(|(x, across)| add_scaled(out, down * across, row(stored, y * side + x)));
        }
    }
    Some(resized)
}
