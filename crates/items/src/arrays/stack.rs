//! An array as a stack of images, grey or in colour.

use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use image::{Rgba, RgbaImage};
use ndarray::{Array3, Array4, ArrayD, Axis, s};

use super::shades::square_side;
use super::{Shades, StoredArray};
use crate::images::scan::as_byte;

/// As (items, height, width, channels).
pub(super) fn images(array: ArrayD<f32>) -> Result<Array4<f32>> {
    let (shape, is_channels) = (array.shape().to_vec(), |size: usize| [1, 3, 4].contains(&size));
    let stack = match shape[..] {
        [count, width] => {
            array.into_shape_with_order(vec![count, square_side(width)?, square_side(width)?, 1])?
        }
        [_, _, _] => array.insert_axis(Axis(3)),
        [_, _, _, channels] if is_channels(channels) => array,
        [_, channels, _, _] if is_channels(channels) => array.permuted_axes(vec![0, 2, 3, 1]),
        _ => bail!(
            "an item has the shape {:?}, and colour images have 1, 3 or 4 channels, first or last",
            &shape[1..]
        ),
    };
    ensure!(
        stack.shape()[1..3].iter().all(|&side| side >= 4),
        "an item has the shape {:?}, which is not that of an image; save vectors with 2 dimensions",
        &shape[1..]
    );
    Ok(stack.into_dimensionality()?)
}

/// As (items, height, width), stored by rows.
pub(super) fn grey(stack: Array4<f32>) -> Result<Array3<f32>> {
    let (count, height, width, channels) = stack.dim();
    if channels == 1 {
        return Ok(stack.into_shape_clone((count, height, width))?);
    }
    let mut grey = Array3::zeros((count, height, width));
    for (mut grey, image) in grey.outer_iter_mut().zip(stack.outer_iter()) {
        grey.assign(&image.slice(s![.., .., ..3]).mean_axis(Axis(2)).context("no channels")?);
        // In one colour, the glyph can only be in the opacity.
        if channels == 4 && grey.iter().all(|&shade| shade == grey[[0, 0]]) {
            grey.assign(&image.slice(s![.., .., 3]));
        }
    }
    Ok(grey)
}

/// The colours of each image side by side, for finding their range.
pub(super) fn colours(stack: Array4<f32>) -> Result<Array3<f32>> {
    let (count, height, width, channels) = stack.dim();
    let colours = stack.slice_move(s![.., .., .., ..channels.min(3)]);
    Ok(colours.as_standard_layout().into_owned().into_shape_with_order((
        count,
        height,
        width * channels.min(3),
    ))?)
}

/// Photographs that stay in their array until they are needed.
#[derive(Debug)]
pub(crate) struct PhotoArray {
    pub array: std::sync::Arc<StoredArray>,
    /// Without them, each image has its own.
    pub shades: Option<Shades>,
}

impl PhotoArray {
    pub fn image(&self, row: usize) -> Result<RgbaImage> {
        let rows: Range<usize> = row..row + 1;
        let stack = images(self.array.read(rows)?)?;
        let (_, height, width, channels) = stack.dim();
        let all = colours(stack.clone())?;
        let shades = self.shades.unwrap_or_else(|| super::Survey::of(all.view(), 0, 1).of_photos());
        let scale = shades.scale_for(all.as_slice().expect("a contiguous array"));
        let scale = scale.context("its shades lie far outside the others'")?;
        Ok(RgbaImage::from_fn(width as u32, height as u32, |x, y| {
            let shade = |channel: usize| {
                as_byte(scale(stack[[0, y as usize, x as usize, channel % channels]]))
            };
            Rgba([shade(0), shade(1), shade(2), if channels == 4 { shade(3) } else { 255 }])
        }))
    }
}
