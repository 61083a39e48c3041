//! Adam (Kingma and Ba 2015) on flat buffers, with the usual constants.

use std::ops::Range;

use ndarray::Array1;
use rayon::prelude::*;

use crate::{Layout, vectorised};

const FIRST_DECAY: f32 = 0.9;
const SECOND_DECAY: f32 = 0.999;
const EPSILON: f32 = 1e-8;
/// The moments of a dead unit would decay into subnormal numbers, which are slow.
const NEGLIGIBLE: f32 = 1e-30;
const CHUNK: usize = 8192;

pub struct Adam {
    pub first_moment: Array1<f32>,
    pub second_moment: Array1<f32>,
    pub steps: u64,
    /// Consecutive parts of the buffer, each with its factor on the rate.
    groups: Vec<(Range<usize>, f32)>,
}

impl Adam {
    pub fn new(layout: &Layout) -> Self {
        Self::with_rates(layout, |_| 1.0)
    }

    /// `factor` scales the learning rate of the matrix with the given name.
    pub fn with_rates(layout: &Layout, factor: impl Fn(&str) -> f32) -> Self {
        let mut groups: Vec<(Range<usize>, f32)> = Vec::new();
        for (name, slot) in layout.slots() {
            match groups.last_mut() {
                Some((range, last)) if *last == factor(name) => range.end = slot.range().end,
                _ => groups.push((slot.range(), factor(name))),
            }
        }
        Self { first_moment: layout.zeros(), second_moment: layout.zeros(), steps: 0, groups }
    }

    /// Moves `parameters` against `gradient`, and leaves `gradient` zero for the next step.
    pub fn step(&mut self, parameters: &mut [f32], gradient: &mut [f32], rate: f32) {
        self.steps += 1;
        let correction = |decay: f32| (1.0 - f64::from(decay).powf(self.steps as f64)) as f32;
        let rate = rate / correction(FIRST_DECAY);
        let second_scale = correction(SECOND_DECAY).sqrt().recip();
        let first = self.first_moment.as_slice_mut().expect("a flat buffer");
        let second = self.second_moment.as_slice_mut().expect("a flat buffer");
        for (range, factor) in &self.groups {
            let buffers = [&mut *parameters, &mut *gradient, &mut *first, &mut *second];
            let [a, b, c, d] = buffers.map(|buffer| buffer[range.clone()].par_chunks_mut(CHUNK));
            (a, b, c, d).into_par_iter().for_each(|(parameters, gradient, first, second)| {
                vectorised!(update(
                    parameters,
                    gradient,
                    first,
                    second,
                    rate * factor,
                    second_scale
                ));
            });
        }
    }
}

#[inline(always)]
fn update(
    parameters: &mut [f32],
    gradient: &mut [f32],
    first: &mut [f32],
    second: &mut [f32],
    rate: f32,
    second_scale: f32,
) {
    let flush = |value: f32| if value.abs() < NEGLIGIBLE { 0.0 } else { value };
    let moments = first.iter_mut().zip(second);
    for ((parameter, gradient), (first, second)) in parameters.iter_mut().zip(gradient).zip(moments)
    {
        let slope = std::mem::take(gradient);
        *first = flush(FIRST_DECAY * *first + (1.0 - FIRST_DECAY) * slope);
        *second = flush(SECOND_DECAY * *second + (1.0 - SECOND_DECAY) * slope * slope);
        *parameter -= rate * *first / (second.sqrt() * second_scale + EPSILON);
    }
}
