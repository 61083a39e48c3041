//! Encoders of 28 x 28 glyphs.

use anyhow::{Result, bail, ensure};
use fewlabel_features::strokes;
use fewlabel_items::Values;
use fewlabel_nn::vector::rows_mut;
use fewlabel_nn::vectorised;
use ndarray::{Array2, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

use super::{Encode, Raw, with_unit_rows};

/// Edges by direction, after straightening.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Strokes {
    /// See [`strokes::flatten`].
    pub is_flattened: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Pixels {}

fn glyphs(raw: Raw<'_>) -> Result<ArrayView2<'_, u8>> {
    let Values::Images(pixels) = raw.values else {
        bail!("the new items are {}, and the project's are glyphs", raw.values.form())
    };
    ensure!(
        pixels.ncols() == strokes::PIXELS,
        "an image has {} pixels, not 28 x 28",
        pixels.ncols()
    );
    Ok(pixels.view())
}

fn chosen(raw: Raw, rows: &[usize]) -> Array2<u8> {
    glyphs(raw).expect("checked items").select(Axis(0), rows)
}

fn is_even(raw: Raw, row: usize) -> bool {
    glyphs(raw).is_ok_and(|pixels| pixels.row(row).iter().all(|&pixel| pixel == pixels[[row, 0]]))
}

impl Encode for Strokes {
    fn width(&self) -> usize {
        strokes::WIDTH
    }

    fn check(&self, raw: Raw) -> Result<()> {
        glyphs(raw).map(drop)
    }

    fn encode(&self, raw: Raw, rows: &[usize]) -> Array2<f32> {
        let mut block = Array2::zeros((rows.len(), strokes::WIDTH));
        strokes::stroke_features(chosen(raw, rows).view(), block.view_mut());
        if self.is_flattened {
            vectorised! {
                for row in rows_mut(block.view_mut()) {
                    strokes::flatten(row);
                }
            }
        }
        block
    }

    fn is_blank(&self, raw: Raw, row: usize) -> bool {
        is_even(raw, row)
    }
}

impl Encode for Pixels {
    fn width(&self) -> usize {
        strokes::PIXELS
    }

    fn check(&self, raw: Raw) -> Result<()> {
        glyphs(raw).map(drop)
    }

    fn encode(&self, raw: Raw, rows: &[usize]) -> Array2<f32> {
        with_unit_rows(chosen(raw, rows).mapv(f32::from))
    }

    fn is_blank(&self, raw: Raw, row: usize) -> bool {
        is_even(raw, row)
    }
}
