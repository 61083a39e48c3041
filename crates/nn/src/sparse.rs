//! The matrix product for a left factor that is mostly zeros, as all that has passed a ReLU is.
//!
//! Each sum adds its terms in the order of the dense product, and only leaves out the zeros.

use ndarray::{ArrayView2, ArrayViewMut2, Axis, s};

use crate::matmul::dense_product;
use crate::vector::{add_scaled, rows, rows_mut};
use crate::vectorised;

/// The bits of a mask. A square of this side stays in the first-level cache, and one of its lines
/// in registers.
const SIDE: usize = 64;
/// With a larger share of numbers that are not zero, the dense product is faster.
const MOST_FILL: f32 = 0.65;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Line([f32; SIDE]);

const ZEROS: Line = Line([0.0; SIDE]);

/// Buffers that each thread keeps from one product to the next.
#[derive(Default)]
struct Scratch {
    /// The left factor, as strips of `SIDE` columns one after another.
    left: Vec<Line>,
    /// For each line of `left`, where it is not zero.
    masks: Vec<u64>,
    /// A square of the right factor.
    right: Vec<Line>,
    /// For each row, the sum over the strips so far.
    sums: Vec<Line>,
}

thread_local!(static SCRATCH: std::cell::RefCell<Scratch> = Default::default());

/// `out = left · right`, or `+=` with `add`, on the calling thread. `out` has contiguous rows.
pub(crate) fn sparse_product(
    out: ArrayViewMut2<f32>,
    left: ArrayView2<f32>,
    right: ArrayView2<f32>,
    add: bool,
) {
    SCRATCH.with_borrow_mut(|scratch| {
        let whole = right.ncols() / SIDE * SIDE;
        let is_worth_it = whole > 0 && !left.is_empty() && scratch.take_left(left) <= MOST_FILL;
        let split = if is_worth_it { whole } else { 0 };
        let ((mut out, rest_out), (right, rest)) =
            (out.split_at(Axis(1), split), right.split_at(Axis(1), split));
        for (out, right) in
            out.axis_chunks_iter_mut(Axis(1), SIDE).zip(right.axis_chunks_iter(Axis(1), SIDE))
        {
            scratch.multiply(out, right, add);
        }
        dense_product(rest_out, left, rest, add);
    });
}

impl Scratch {
    /// Returns the share of `left` that is not zero.
    fn take_left(&mut self, left: ArrayView2<f32>) -> f32 {
        let count = left.nrows() * left.ncols().div_ceil(SIDE);
        self.left.resize(self.left.len().max(count), ZEROS);
        self.sums.resize(self.sums.len().max(left.nrows()), ZEROS);
        self.right.resize(SIDE, ZEROS);
        for (lines, strip) in
            self.left.chunks_mut(left.nrows()).zip(left.axis_chunks_iter(Axis(1), SIDE))
        {
            pack(lines, strip);
        }
        self.masks.resize(count, 0);
        let filled: u32 = vectorised! {
            let mut filled = 0;
            for (mask, line) in self.masks.iter_mut().zip(&self.left) {
                *mask = mask_of(line);
                filled += mask.count_ones();
            }
            filled
        };
        filled as f32 / left.len() as f32
    }

    /// For `SIDE` columns of the result.
    fn multiply(&mut self, mut out: ArrayViewMut2<f32>, right: ArrayView2<f32>, add: bool) {
        let count = out.nrows();
        let strips = self.left.chunks(count).zip(self.masks.chunks(count));
        let last = right.nrows().div_ceil(SIDE) - 1;
        for (strip, ((left, masks), square)) in
            strips.zip(right.axis_chunks_iter(Axis(0), SIDE)).enumerate()
        {
            pack(&mut self.right, square);
            let right: &[Line; SIDE] = self.right.first_chunk().expect("a whole square");
            let sums = &mut self.sums;
            vectorised! {
                for (((left, &mask), sums), out) in left.iter().zip(masks).zip(sums).zip(rows_mut(out.view_mut())) {
                    let (mut total, mut mask) = (if strip == 0 { ZEROS.0 } else { sums.0 }, mask);
                    while mask != 0 {
                        let place = mask.trailing_zeros() as usize;
                        mask &= mask - 1;
                        add_scaled(&mut total, left.0[place], &right[place].0);
                    }
                    let out: &mut [f32; SIDE] = out.try_into().expect("a whole line");
                    match (strip == last, add) {
                        (false, _) => sums.0 = total,
                        (true, false) => *out = total,
                        (true, true) => add_scaled(out, 1.0, &total),
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn mask_of(line: &Line) -> u64 {
    let half = |values: &[f32]| {
        (0..).zip(values).fold(0_u32, |mask, (bit, &value)| mask | u32::from(value != 0.0) << bit)
    };
    u64::from(half(&line.0[..SIDE / 2])) | u64::from(half(&line.0[SIDE / 2..])) << 32
}

/// Copies the rows of `part`, which is at most `SIDE` wide, to `lines`, and pads them with zeros.
fn pack(lines: &mut [Line], part: ArrayView2<f32>) {
    const TILE: usize = 8;
    let (height, width) = part.dim();
    let lines = &mut lines[..height];
    if width < SIDE {
        lines.fill(ZEROS);
    }
    if part.stride_of(Axis(1)) == 1 {
        return vectorised! {
            for (line, row) in lines.iter_mut().zip(rows(part)) {
                match row.first_chunk() {
                    Some(whole) => line.0 = *whole,
                    None => line.0[..width].copy_from_slice(row),
                }
            }
        };
    }
    let tiled = if part.stride_of(Axis(0)) == 1 { width / TILE * TILE } else { 0 };
    let (tall, short) = lines.as_chunks_mut::<TILE>();
    for left in (0..tiled).step_by(TILE) {
        let columns: [&[[f32; TILE]]; TILE] =
            std::array::from_fn(|x| crate::vector::row(part.t(), left + x).as_chunks().0);
        vectorised! {
            for (index, lines) in tall.iter_mut().enumerate() {
                let tile: [[f32; TILE]; TILE] = std::array::from_fn(|x| columns[x][index]);
                for (line, row) in lines.iter_mut().zip(transposed(tile)) {
                    line.0[left..left + TILE].copy_from_slice(&row);
                }
            }
        }
    }
    let low = height - short.len();
    for (top, left, edge) in
        [(0, tiled, part.slice(s![..low, tiled..])), (low, 0, part.slice(s![low.., ..]))]
    {
        edge.indexed_iter().for_each(|((y, x), &value)| lines[top + y].0[left + x] = value);
    }
}

#[inline(always)]
fn transposed(tile: [[f32; 8]; 8]) -> [[f32; 8]; 8] {
    #[cfg(target_arch = "x86_64")]
    if let Some(simd) = pulp::x86::V3::try_new() {
        let (avx, rows) = (simd.avx, tile.map(pulp::cast));
        let pairs: [_; 8] = std::array::from_fn(|y| match y % 2 {
            0 => avx._mm256_unpacklo_ps(rows[y], rows[y + 1]),
            _ => avx._mm256_unpackhi_ps(rows[y - 1], rows[y]),
        });
        let fours: [_; 8] = std::array::from_fn(|y| {
            let first = y / 4 * 4 + y % 4 / 2;
            match y % 2 {
                0 => avx._mm256_shuffle_ps::<0x44>(pairs[first], pairs[first + 2]),
                _ => avx._mm256_shuffle_ps::<0xEE>(pairs[first], pairs[first + 2]),
            }
        });
        return std::array::from_fn(|y| {
            pulp::cast(match y / 4 {
                0 => avx._mm256_permute2f128_ps::<0x20>(fours[y], fours[y + 4]),
                _ => avx._mm256_permute2f128_ps::<0x31>(fours[y - 4], fours[y]),
            })
        });
    }
    std::array::from_fn(|y| std::array::from_fn(|x| tile[x][y]))
}

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(0),
        cases: 100,
        ..Default::default()
    })]

    #[test]
    fn it_matches_the_plain_product_in_every_memory_order(
        m in 1..80_usize, k in 1..150_usize, n in 50..140_usize, cut in -1.0..2.0_f32, flags: [bool; 3], seed: u64,
    ) {
        use ndarray::{Array2, ShapeBuilder};
        use crate::random::{Rng, StandardNormal, stream};
        let mut generator = stream(&[seed]);
        let mut normal = |shape: (usize, usize), by_columns| {
            Array2::<f32>::from_shape_simple_fn(shape.set_f(by_columns), || generator.sample(StandardNormal))
        };
        let left = normal((m, k), flags[0]).mapv_into(|value| (value - cut).max(0.0));
        let (right, mut out) = (normal((k, n), flags[1]), normal((m, n), false));
        let plain = left.dot(&right) + &out * f32::from(flags[2]);
        sparse_product(out.view_mut(), left.view(), right.view(), flags[2]);
        assert!((out - plain).iter().all(|error| error.abs() < 1e-3));
    }
}
