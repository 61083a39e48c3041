//! Items from an array: two dimensions are vectors, and three or four are images.

use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use ndarray::{Array2, Array3, ArrayD, Axis};
use rayon::prelude::*;

use crate::ready_images::{Shades, square_side};
use crate::stored_array::StoredArray;
use crate::{Extent, Items, SIDE, Source, Values};

/// Numbers that a thread takes from the file at once.
const BLOCK_VALUES: usize = 1 << 17;

pub(crate) struct ArraySource {
    array: StoredArray,
    /// EMNIST stores its images so.
    is_transposed: bool,
    /// For images.
    shades: Option<Shades>,
    extent: Extent,
    note: Option<String>,
    next: usize,
}

impl ArraySource {
    pub fn new(
        array: StoredArray,
        note: Option<String>,
        as_images: bool,
        is_transposed: bool,
        extent: Extent,
    ) -> Result<Self> {
        let count = array.shape[0];
        let mut source = Self { array, is_transposed, shades: None, extent, note, next: 0 };
        if as_images || source.array.shape.len() > 2 {
            let look = |block: Range<usize>| {
                Ok(Shades::of(source.grey(block.clone())?.view(), block.start, count))
            };
            let parts: Vec<_> = source.blocks(0..count).map(look).collect();
            source.shades = Some(Shades::merge(parts.into_iter().collect::<Result<_>>()?));
        }
        Ok(source)
    }

    fn block_rows(&self) -> usize {
        BLOCK_VALUES.div_ceil(self.array.numbers_of_an_item())
    }

    fn blocks(&self, items: Range<usize>) -> impl IndexedParallelIterator<Item = Range<usize>> {
        let rows = self.block_rows();
        items
            .clone()
            .into_par_iter()
            .step_by(rows)
            .map(move |start| start..items.end.min(start + rows))
    }

    /// A matrix with a row for each of `items`, from the rows that `read` gives for each block.
    fn gather<T: Copy + Default + Send>(
        &self,
        items: Range<usize>,
        width: usize,
        read: impl Fn(Range<usize>) -> Result<Vec<T>> + Sync,
    ) -> Result<Array2<T>> {
        let mut all = vec![T::default(); items.len() * width];
        let blocks = all.par_chunks_mut(self.block_rows() * width).zip(self.blocks(items.clone()));
        let faults =
            blocks.map(|(out, block)| read(block).map(|values| out.copy_from_slice(&values)));
        faults.find_first(Result::is_err).transpose()?;
        Ok(Array2::from_shape_vec((items.len(), width), all)?)
    }

    /// As (items, height, width).
    fn grey(&self, items: Range<usize>) -> Result<Array3<f32>> {
        let (array, shape) = (self.array.read(items)?, &self.array.shape);
        let is_channels = |size: usize| [1, 3, 4].contains(&size);
        let mut stack = match *array.shape() {
            [count, width] => {
                array.to_shape(vec![count, square_side(width)?, square_side(width)?])?.into_owned()
            }
            [_, _, _] => array,
            [_, _, _, channels] if is_channels(channels) => without_colour(&array, Axis(3))?,
            [_, channels, _, _] if is_channels(channels) => without_colour(&array, Axis(1))?,
            _ => bail!(
                "its shape is {shape:?}, and colour images have 1, 3 or 4 channels, first or last"
            ),
        };
        ensure!(
            stack.shape()[1..].iter().all(|&side| side >= 4),
            "its shape {shape:?} is not that of images; save vectors with 2 dimensions"
        );
        if self.is_transposed {
            stack.swap_axes(1, 2);
        }
        Ok(stack.into_dimensionality()?)
    }
}

fn without_colour(array: &ArrayD<f32>, axis: Axis) -> Result<ArrayD<f32>> {
    let colours = array.slice_axis(axis, (0..array.len_of(axis).min(3)).into());
    let grey = colours.mean_axis(axis).context("no channels")?;
    // In one colour, the glyph can only be in the opacity.
    let is_in_alpha =
        array.len_of(axis) == 4 && grey.iter().all(|shade| Some(shade) == grey.first());
    Ok(if is_in_alpha { array.index_axis(axis, 3).to_owned() } else { grey })
}

impl Source for ArraySource {
    fn next_batch(&mut self) -> Result<Option<Items>> {
        let width =
            if self.shades.is_some() { SIDE * SIDE } else { self.array.numbers_of_an_item() };
        let items =
            self.next..self.array.shape[0].min(self.next.saturating_add(self.extent.rows(width)));
        if items.is_empty() {
            return Ok(None);
        }
        self.next = items.end;
        let values = match &self.shades {
            Some(shades) => Values::Images(
                self.gather(items, width, |block| Ok(shades.squares(self.grey(block)?.view())))?,
            ),
            None => Values::Vectors(self.gather(items, width, |block| {
                let numbers = self.array.read(block)?.into_dimensionality::<ndarray::Ix2>()?;
                Ok(numbers.into_flat().into_raw_vec_and_offset().0)
            })?),
        };
        Ok(Some(Items { notes: Vec::from_iter(self.note.take()), ..values.into() }))
    }
}
