//! Items from an array: two dimensions are vectors, and three or four are images.

pub mod idx;
mod shades;
mod stack;
mod stored;

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, bail};
use fewlabel_messages::{Note, Progress, Setting};
use ndarray::{Array2, ArrayD};
use rayon::prelude::*;

pub use shades::Shades;
use shades::Survey;
pub(crate) use stack::PhotoArray;
pub(crate) use stored::StoredArray;

use crate::images::are_photos;
use crate::source::{Extent, Source};
use crate::{Fingerprint, Form, Items, Photo, ReadOptions, SIDE, Values};

/// Numbers that a thread takes from the file at once.
const BLOCK_VALUES: usize = 1 << 17;

pub(crate) struct ArraySource {
    array: Arc<StoredArray>,
    form: Form,
    /// For images. Without them, each has its own.
    shades: Option<Shades>,
    extent: Extent,
    notes: Vec<Note>,
    next: usize,
}

impl ArraySource {
    pub fn new(
        array: StoredArray,
        note: Option<Note>,
        options: &ReadOptions,
        extent: Extent,
    ) -> Result<Self> {
        let (array, mut notes) = (Arc::new(array), Vec::from_iter(note));
        let form = match (options.wanted_form(), array.shape.len()) {
            (Some(form @ (Form::Glyphs | Form::Photos)), _) => form,
            (Some(Form::Texts), _) => bail!("it holds numbers, not texts"),
            (_, 2) => Form::Vectors,
            (Some(form), _) => bail!("it holds images, not {form}"),
            (None, _) => {
                let form = kind_of_images(&array);
                notes.push(Setting::Features.note(format!("the images look like {form}")));
                form
            }
        };
        let shades = options.settled().and_then(|like| like.shades);
        let mut source = Self { array, form, shades, extent, notes, next: 0 };
        if form != Form::Vectors && options.settled().is_none() {
            source.shades = Some(source.find_shades()?);
        }
        Ok(source)
    }

    fn find_shades(&self) -> Result<Shades> {
        let (count, is_glyph) = (self.array.shape[0], self.form == Form::Glyphs);
        let look = |block: Range<usize>| {
            let stack = stack::images(self.array.read(block.clone())?)?;
            let stack = if is_glyph { stack::grey(stack) } else { stack::colours(stack) }?;
            Ok(Survey::of(stack.view(), block.start, count))
        };
        let parts: Vec<Result<Survey>> = self.blocks(0..count).map(look).collect();
        let survey = parts
            .into_iter()
            .try_fold(Survey::default(), |all, part| part.map(|part| all.join(part)))?;
        Ok(if is_glyph { survey.of_glyphs() } else { survey.of_photos() })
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

    /// The fingerprints of `items`, and a matrix of the rows that `convert` makes of each block.
    fn gather<T: Copy + Default + Send>(
        &self,
        items: Range<usize>,
        width: usize,
        convert: impl Fn(ArrayD<f32>) -> Result<Vec<T>> + Sync,
    ) -> Result<(Array2<T>, Vec<Fingerprint>)> {
        let mut all = vec![T::default(); items.len() * width];
        let fill = |(out, block): (&mut [T], Range<usize>)| {
            let numbers = self.array.read(block)?;
            let each = numbers
                .as_slice()
                .expect("a contiguous array")
                .chunks(self.array.numbers_of_an_item());
            let fingerprints = Vec::from_iter(each.map(Fingerprint::of_numbers));
            out.copy_from_slice(&convert(numbers)?);
            Ok(fingerprints)
        };
        let blocks = all.par_chunks_mut(self.block_rows() * width).zip(self.blocks(items.clone()));
        let fingerprints: Vec<Result<_>> = blocks.map(fill).collect();
        let fingerprints = fingerprints.into_iter().collect::<Result<Vec<_>>>()?.concat();
        Ok((Array2::from_shape_vec((items.len(), width), all)?, fingerprints))
    }
}

fn kind_of_images(array: &Arc<StoredArray>) -> Form {
    let photos = PhotoArray { array: array.clone(), shades: None };
    if are_photos(array.shape[0], |row| photos.image(row)) { Form::Photos } else { Form::Glyphs }
}

impl Source for ArraySource {
    fn next_batch(&mut self, _: &dyn Progress) -> Result<Option<Items>> {
        let width =
            if self.form == Form::Vectors { self.array.numbers_of_an_item() } else { SIDE * SIDE };
        let rows =
            self.next..self.array.shape[0].min(self.next.saturating_add(self.extent.rows(width)));
        if rows.is_empty() {
            return Ok(None);
        }
        self.next = rows.end;
        let mut items = match self.form {
            Form::Glyphs => {
                let outside = std::sync::atomic::AtomicUsize::new(0);
                let (pixels, fingerprints) = self.gather(rows, width, |block| {
                    let (pixels, count) =
                        shades::squares(stack::grey(stack::images(block)?)?.view(), self.shades);
                    outside.fetch_add(count, std::sync::atomic::Ordering::Relaxed);
                    Ok(pixels)
                })?;
                self.notes.extend(shades::outside_note(outside.into_inner(), self.shades));
                Items::new(Values::Images(pixels), fingerprints)
            }
            Form::Photos => {
                let (_, fingerprints) =
                    self.gather(rows.clone(), 1, |block| Ok(vec![(); block.shape()[0]]))?;
                let array = Arc::new(PhotoArray { array: self.array.clone(), shades: self.shades });
                let photo = |(row, &fingerprint)| Photo::in_array(array.clone(), row, fingerprint);
                Items::new(
                    Values::Photos(rows.zip(&fingerprints).map(photo).collect()),
                    fingerprints,
                )
            }
            _ => {
                let (numbers, fingerprints) =
                    self.gather(rows, width, |block| Ok(block.into_raw_vec_and_offset().0))?;
                Items::new(Values::Vectors(numbers), fingerprints)
            }
        };
        items.reading.shades = self.shades;
        Ok(Some(Items { notes: std::mem::take(&mut self.notes), ..items }))
    }
}

/// Takes each row of a table for a square glyph. With `find_shades`, it sets `shades` first.
pub(crate) fn glyphs_from_rows(
    numbers: Array2<f32>,
    shades: &mut Option<Shades>,
    find_shades: bool,
) -> Result<(Values, Option<Note>)> {
    let count = numbers.nrows();
    let stack = stack::grey(stack::images(numbers.into_dyn())?)?;
    if find_shades {
        *shades = Some(Survey::of(stack.view(), 0, count).of_glyphs());
    }
    let (pixels, outside) = shades::squares(stack.view(), *shades);
    let pixels = Array2::from_shape_vec((count, SIDE * SIDE), pixels)?;
    Ok((Values::Images(pixels), shades::outside_note(outside, *shades)))
}
