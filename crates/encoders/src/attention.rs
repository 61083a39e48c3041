//! Attention within one item: softmax(Q Kᵀ) V for each head. The queries come scaled.
//!
//! A general matrix product spends more on setting up than on a short text's heads. Here the queries
//! lie along the lanes of the vectors, so the softmax needs no sums across lanes.

use fewlabel_nn::vector::instruction_set;
use fewlabel_nn::vectorised;

use crate::linear::grow;
use crate::pointwise::quick_exp;

/// Rows of a product that are worked on together.
const ROWS: usize = 4;

#[derive(Clone, Copy)]
pub(crate) struct Heads {
    pub count: usize,
    /// Of one.
    pub width: usize,
}

#[derive(Default)]
pub(crate) struct Scratch {
    /// One head's, side by side, since whole tokens would not stay in the cache. Keys are
    /// (keys / ROWS, head width, ROWS), and values (keys, head width).
    keys: Vec<[f32; ROWS]>,
    values: Vec<f32>,
    /// (head width, lanes)
    queries: Vec<f32>,
    /// (keys, lanes)
    scores: Vec<f32>,
}

/// One head of one item.
struct Head<'a> {
    /// From this head's part of the first query on. A token has `stride` numbers: Q, K and V.
    tokens: &'a [f32],
    count: usize,
    stride: usize,
    width: usize,
}

impl Heads {
    /// `tokens` has Q, K and V side by side for each token. `out` gets a row for each of the first
    /// queries, as many as it has room for.
    pub fn attend(self, tokens: &[f32], out: &mut [f32], scratch: &mut Scratch) {
        let all = self.count * self.width;
        let (count, queries) = (tokens.len() / (3 * all), out.len() / all);
        // Eight running sums fit the registers.
        let is_wide = instruction_set() == "AVX-512";
        for start in (0..all).step_by(self.width) {
            let head = Head { tokens: &tokens[start..], count, stride: 3 * all, width: self.width };
            vectorised!(head.gather(scratch));
            let mut first = 0;
            while first < queries {
                let out = &mut out[first * all + start..];
                first += match (is_wide, queries - first) {
                    (true, left @ 17..) => {
                        vectorised!(head.attend::<32, 32>(first, left, out, scratch))
                    }
                    (true, left) => vectorised!(head.attend::<16, 32>(first, left, out, scratch)),
                    (false, left) => vectorised!(head.attend::<16, 16>(first, left, out, scratch)),
                };
            }
        }
    }
}

impl Head<'_> {
    #[inline(always)]
    fn gather(&self, Scratch { keys, values, .. }: &mut Scratch) {
        let part = |token: usize, kind: usize| {
            &self.tokens[token.min(self.count - 1) * self.stride + kind * self.stride / 3..]
                [..self.width]
        };
        keys.clear();
        values.clear();
        for first in (0..self.count).step_by(ROWS) {
            let [a, b, c, d] =
                [part(first, 1), part(first + 1, 1), part(first + 2, 1), part(first + 3, 1)];
            keys.extend(a.iter().zip(b).zip(c).zip(d).map(|(((a, b), c), d)| [*a, *b, *c, *d]));
        }
        (0..self.count).for_each(|token| values.extend_from_slice(part(token, 2)));
    }

    /// Takes up to `LANES` of the `left` queries from `first` on, and returns how many. Values are
    /// mixed `SPAN` numbers at a time.
    #[inline(always)]
    fn attend<const LANES: usize, const SPAN: usize>(
        &self,
        first: usize,
        left: usize,
        out: &mut [f32],
        scratch: &mut Scratch,
    ) -> usize {
        let taken = left.min(LANES);
        grow(&mut scratch.queries, self.width * LANES);
        grow(&mut scratch.scores, self.count.next_multiple_of(ROWS) * LANES);
        let queries = &mut scratch.queries.as_chunks_mut::<LANES>().0[..self.width];
        let scores = scratch.scores.as_chunks_mut::<LANES>().0;
        for lane in 0..taken {
            let query = &self.tokens[(first + lane) * self.stride..][..self.width];
            queries.iter_mut().zip(query).for_each(|(lanes, &value)| lanes[lane] = value);
        }

        for (keys, scores) in
            scratch.keys.chunks_exact(self.width).zip(scores.as_chunks_mut::<ROWS>().0)
        {
            let mut sums = [[0.0; LANES]; ROWS];
            for (keys, queries) in keys.iter().zip(&*queries) {
                add_outer_product(&mut sums, keys, queries);
            }
            *scores = sums;
        }

        let scores = &mut scores[..self.count];
        let (mut largest, mut totals) = ([f32::MIN; LANES], [0.0; LANES]);
        for scores in &*scores {
            largest = std::array::from_fn(|lane| {
                if scores[lane] > largest[lane] { scores[lane] } else { largest[lane] }
            });
        }
        for scores in &mut *scores {
            for lane in 0..LANES {
                scores[lane] = quick_exp(scores[lane] - largest[lane]);
                totals[lane] += scores[lane];
            }
        }

        for group in 0..taken.div_ceil(ROWS) {
            let rows = group * ROWS..taken.min(group * ROWS + ROWS);
            let done =
                self.mix::<LANES, SPAN>(0, rows.clone(), (scores, &totals), &scratch.values, out);
            self.mix::<LANES, 1>(done, rows, (scores, &totals), &scratch.values, out);
        }
        taken
    }

    /// Fills the `rows` of `out` from the column `column` on, and returns the first column left.
    #[inline(always)]
    fn mix<const LANES: usize, const SPAN: usize>(
        &self,
        mut column: usize,
        rows: std::ops::Range<usize>,
        (scores, totals): (&[[f32; LANES]], &[f32; LANES]),
        values: &[f32],
        out: &mut [f32],
    ) -> usize {
        let all = self.stride / 3;
        while column + SPAN <= self.width {
            let mut sums = [[0.0; SPAN]; ROWS];
            let group = rows.start / ROWS % (LANES / ROWS);
            for (scores, values) in scores.iter().zip(values.chunks_exact(self.width)) {
                let values = values[column..].first_chunk().expect("a whole head");
                add_outer_product(&mut sums, &scores.as_chunks().0[group], values);
            }
            for (row, sums) in rows.clone().zip(std::hint::black_box(sums)) {
                let factor = totals[row].recip();
                out[row * all + column..][..SPAN].copy_from_slice(&sums.map(|sum| sum * factor));
            }
            column += SPAN;
        }
        column
    }
}

#[inline(always)]
fn add_outer_product<const LANES: usize>(
    sums: &mut [[f32; LANES]; ROWS],
    left: &[f32; ROWS],
    right: &[f32; LANES],
) {
    for row in 0..ROWS {
        for lane in 0..LANES {
            sums[row][lane] = left[row].mul_add(right[lane], sums[row][lane]);
        }
    }
}

#[test]
fn it_agrees_with_the_formula_at_every_size() {
    use fewlabel_nn::random::{fill_normal, stream};
    use ndarray::{Array2, Axis, s};
    let mut scratch = Scratch::default();
    for (count, queries, width) in [(1, 1, 32), (5, 5, 3), (17, 17, 64), (70, 70, 40), (50, 1, 16)]
    {
        let mut tokens = Array2::zeros((count, 6 * width));
        fill_normal(tokens.as_slice_mut().unwrap(), &mut stream(&[count as u64]));
        let mut out = Array2::zeros((queries, 2 * width));
        Heads { count: 2, width }.attend(
            tokens.as_slice().unwrap(),
            out.as_slice_mut().unwrap(),
            &mut scratch,
        );
        for head in 0..2 {
            let part = |kind: usize| {
                tokens
                    .slice(s![.., (2 * kind + head) * width..])
                    .slice_move(s![.., ..width])
                    .mapv(f64::from)
            };
            let weights = part(0).dot(&part(1).t()).exp();
            let plain = weights.dot(&part(2)) / weights.sum_axis(Axis(1)).insert_axis(Axis(1));
            let found = out.slice(s![.., head * width..(head + 1) * width]).mapv(f64::from);
            assert!(
                (found - plain.slice(s![..queries, ..])).iter().all(|error| error.abs() < 1e-4)
            );
        }
    }
}
