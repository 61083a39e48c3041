//! Parameters, gradients and Adam's moments are flat buffers that share one [`Layout`].

use std::ops::Range;

use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut2, s};

/// Numbers in a cache line. A vector load that crosses two lines costs double.
const LINE: usize = 16;

/// Zeros that start on a cache line.
pub fn aligned_vector(length: usize) -> Array1<f32> {
    let padded = Array1::<f32>::zeros(length + LINE);
    let start = padded.as_ptr().align_offset(LINE * size_of::<f32>());
    padded.slice_move(s![start..start + length])
}

/// Zeros that start on a cache line.
pub fn aligned_matrix(rows: usize, columns: usize) -> Array2<f32> {
    let flat = aligned_vector(rows * columns);
    flat.into_shape_with_order((rows, columns)).expect("a contiguous vector")
}

/// Where one matrix lies in a flat buffer.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    start: usize,
    pub rows: usize,
    pub columns: usize,
}

impl Slot {
    pub fn range(self) -> Range<usize> {
        self.start..self.start + self.rows * self.columns
    }

    pub fn view(self, buffer: &[f32]) -> ArrayView2<'_, f32> {
        ArrayView2::from_shape((self.rows, self.columns), &buffer[self.range()]).expect("its shape")
    }

    pub fn view_mut(self, buffer: &mut [f32]) -> ArrayViewMut2<'_, f32> {
        ArrayViewMut2::from_shape((self.rows, self.columns), &mut buffer[self.range()])
            .expect("its shape")
    }
}

/// The named matrices of a model, in the order in which they were added.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    slots: Vec<(String, Slot)>,
    length: usize,
}

impl Layout {
    pub fn add(&mut self, name: String, rows: usize, columns: usize) -> Slot {
        let slot = Slot { start: self.length, rows, columns };
        self.length = slot.range().end.next_multiple_of(LINE);
        self.slots.push((name, slot));
        slot
    }

    pub fn slots(&self) -> impl Iterator<Item = (&str, Slot)> {
        self.slots.iter().map(|(name, slot)| (name.as_str(), *slot))
    }

    /// A buffer for all of them, padding included.
    pub fn zeros(&self) -> Array1<f32> {
        aligned_vector(self.length)
    }
}
