//! Runs a trainer to its end, from where an earlier run stopped.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use fewlabel_gmvae::{Settings, Trainer};
use fewlabel_pipeline::Progress;
use ndarray::ArrayView2;

const SAVE_EVERY: Duration = Duration::from_secs(15);
/// Long enough to judge the pace by.
const ESTIMATE_AFTER_SECONDS: f64 = 5.0;
const WORTH_AN_ESTIMATE_SECONDS: f64 = 60.0;

pub struct Training<'a> {
    /// For progress reports.
    pub title: &'a str,
    pub settings: &'a Settings,
    /// The leading columns by which neighbours are found.
    pub search_width: usize,
    pub seed: u64,
    pub checkpoint: &'a Path,
    /// Identifies the items. A checkpoint of other items is refused.
    pub data: &'a str,
    pub progress: &'a dyn Progress,
}

impl Training<'_> {
    /// `after_epoch` is called before an epoch's end can reach a checkpoint, so a killed run may
    /// repeat a call but never skips one.
    pub fn run<'i>(
        &self,
        items: ArrayView2<'i, f32>,
        mut after_epoch: impl FnMut(&Trainer) -> Result<()>,
    ) -> Result<Trainer<'i>> {
        let mut trainer =
            Trainer::new(self.settings, items, self.seed)?.with_search_width(self.search_width);
        if self.checkpoint.exists() {
            trainer = trainer.restore(self.checkpoint, self.data)?;
            if trainer.is_finished() {
                return Ok(trainer);
            }
            self.progress.say(&format!(
                "{}: resuming at step {} of {}",
                self.title,
                trainer.steps_done(),
                trainer.total_steps()
            ));
        }
        let task = self.progress.start(self.title, trainer.total_steps() - trainer.steps_done());
        let (mut pace_from, mut has_estimated) = (None, false);
        let mut saved = Instant::now();
        while !trainer.is_finished() {
            trainer.step()?;
            task.advance(1);
            if trainer.steps_done().is_multiple_of(trainer.steps_per_epoch()) {
                after_epoch(&trainer)?;
            }
            if trainer.is_finished() || saved.elapsed() >= SAVE_EVERY {
                trainer.save(self.checkpoint, self.data)?;
                saved = Instant::now();
            }
            // The first step may include the search for neighbours, so it does not count.
            let start = *pace_from.get_or_insert((trainer.steps_done(), trainer.seconds()));
            if !has_estimated && trainer.seconds() - start.1 >= ESTIMATE_AFTER_SECONDS {
                has_estimated = true;
                self.say_time_left(&trainer, start);
            }
        }
        Ok(trainer)
    }

    fn say_time_left(&self, trainer: &Trainer, (steps, seconds): (u64, f64)) {
        let pace = (trainer.seconds() - seconds) / (trainer.steps_done() - steps) as f64;
        let left = pace * (trainer.total_steps() - trainer.steps_done()) as f64;
        if left >= WORTH_AN_ESTIMATE_SECONDS {
            self.progress.say(&format!(
                "{}: training will take about {}. If you stop it, the same command resumes.",
                self.title,
                duration_in_words(left)
            ));
        }
    }
}

pub fn duration_in_words(seconds: f64) -> String {
    match seconds {
        ..10.0 => format!("{seconds:.1} seconds"),
        ..100.0 => format!("{seconds:.0} seconds"),
        ..6000.0 => format!("{:.0} minutes", seconds / 60.0),
        _ => format!("{:.0} hours", seconds / 3600.0),
    }
}
