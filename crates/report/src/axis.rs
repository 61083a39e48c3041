//! An axis: its range, its ticks, and where a value falls on it.

use crate::thousands;

#[derive(Clone)]
pub(crate) struct Axis {
    pub title: String,
    range: (f64, f64),
    is_log: bool,
    pub ticks: Vec<(f64, String)>,
}

fn extremes(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let finite = values.into_iter().filter(|value| value.is_finite());
    finite
        .map(|value| (value, value))
        .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
        .unwrap_or((1.0, 1.0))
}

impl Axis {
    /// Covers `values`, with round ticks.
    pub fn linear(title: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = extremes(values);
        let (low, high) = if high - low > 1e-9 { (low, high) } else { (low - 1.0, high + 1.0) };
        let power = 10_f64.powf(((high - low) / 6.0).log10().floor());
        let steps = [1.0, 2.0, 5.0, 10.0].map(|factor| factor * power);
        let step = steps.into_iter().find(|step| (high - low) / step <= 7.0).unwrap_or(steps[3]);
        let room = 0.04 * (high - low);
        let range = (if low == 0.0 { 0.0 } else { low - room }, high + room);
        let decimals = (-step.log10().floor()).max(0.0) as usize;
        let multiples = (range.0 / step).ceil() as i64..=(range.1 / step).floor() as i64;
        let ticks = multiples
            .map(|multiple| multiple as f64 * step)
            .map(|tick| (tick, format!("{tick:.decimals$}")));
        Self { title: title.into(), range, is_log: false, ticks: ticks.collect() }
    }

    /// Covers `counts`, which start at 1 or more, with ticks at 1, 2 and 5 times the powers of ten
    /// as far as there is room.
    pub fn log(title: &str, counts: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = extremes(counts);
        let range = (low / 1.25, high * 1.25);
        let factors: &[usize] = if high / low > 150.0 { &[1] } else { &[1, 2, 5] };
        let round = (0..10)
            .flat_map(|power| factors.iter().map(move |factor| factor * 10_usize.pow(power)));
        let mut ticks: Vec<usize> =
            round.filter(|&tick| (range.0..=range.1).contains(&(tick as f64))).collect();
        if ticks.len() < 2 {
            ticks = vec![low as usize, high as usize];
        }
        let ticks = ticks.into_iter().map(|tick| (tick as f64, thousands(tick))).collect();
        Self { title: format!("{title} (log scale)"), range, is_log: true, ticks }
    }

    /// Places 0, 1, 2, ... with a name each.
    pub fn named(title: &str, names: impl IntoIterator<Item = String>) -> Self {
        let ticks: Vec<_> = (0..).map(f64::from).zip(names).collect();
        Self { title: title.into(), range: (-0.6, ticks.len() as f64 - 0.4), is_log: false, ticks }
    }

    /// From 0 at the axis's start to 1 at its end. Values beyond are held there.
    pub fn place(&self, value: f64) -> f64 {
        let warp = |value: f64| if self.is_log { value.ln() } else { value };
        ((warp(value) - warp(self.range.0)) / (warp(self.range.1) - warp(self.range.0)))
            .clamp(0.0, 1.0)
    }
}
