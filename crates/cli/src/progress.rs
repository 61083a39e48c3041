//! Progress on standard error: bars on a terminal, and a line now and then in a log.

use std::io::Write;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use fewlabel_pipeline::{Note, Progress, Task};
use indicatif::{HumanDuration, MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

const LOG_EVERY: Duration = Duration::from_secs(20);
const BYTES: &str = "{decimal_bytes} of {decimal_total_bytes}, {eta} left";

#[derive(Default)]
pub struct Terminal {
    bars: MultiProgress,
    /// The file that is being downloaded.
    download: Mutex<Option<(String, ProgressBar)>>,
}

struct Bar<'a> {
    terminal: &'a Terminal,
    bar: ProgressBar,
    logged: Mutex<Instant>,
}

impl Terminal {
    fn bar(&self, title: &str, total: Option<u64>, figures: &str) -> ProgressBar {
        let style = ProgressStyle::with_template(&format!("{{msg}} {{wide_bar}} {figures}"))
            .expect("a valid template");
        let bar = total.map_or_else(ProgressBar::no_length, ProgressBar::new);
        self.bars.add(
            bar.with_style(style)
                .with_message(title.to_owned())
                .with_finish(ProgressFinish::AndClear),
        )
    }

    pub fn show_download(&self, file: &str, bytes: u64, size: Option<u64>) {
        let mut download = self.download.lock().expect("no panic under the lock");
        download.take_if(|(current, _)| current != file);
        let (_, bar) = download.get_or_insert_with(|| {
            self.say(&format!("downloading {file}"));
            (file.to_owned(), self.bar(file, size, BYTES))
        });
        bar.set_position(bytes);
    }

    pub fn end_downloads(&self) {
        self.download.lock().expect("no panic under the lock").take();
    }

    fn task(&self, title: &str, total: u64, figures: &str) -> Box<dyn Task + '_> {
        let bar = self.bar(title, Some(total), figures);
        bar.enable_steady_tick(Duration::from_millis(500));
        Box::new(Bar { terminal: self, bar, logged: Mutex::new(Instant::now()) })
    }
}

impl Progress for Terminal {
    fn start(&self, title: &str, total: u64) -> Box<dyn Task + '_> {
        self.task(title, total, "{pos}/{len}, {eta} left")
    }

    fn start_download(&self, title: &str, bytes: u64) -> Box<dyn Task + '_> {
        self.task(title, bytes, BYTES)
    }

    fn note(&self, note: &Note) {
        match note.setting.and_then(crate::hints::hint) {
            Some(hint) => self.say(&format!("{note} ({hint})")),
            None => self.say(&note.text),
        }
    }

    fn say(&self, message: &str) {
        // A closed log must not stop hours of work.
        self.bars.suspend(|| writeln!(std::io::stderr(), "{message}").ok());
    }
}

impl Task for Bar<'_> {
    fn advance(&self, steps: u64) {
        self.bar.inc(steps);
        let mut logged = self.logged.lock().expect("no panic under the lock");
        if logged.elapsed() >= LOG_EVERY && self.bar.is_hidden() {
            *logged = Instant::now();
            self.terminal.say(&format!(
                "{}: {} of {}, about {} left",
                self.bar.message(),
                self.bar.position(),
                self.bar.length().unwrap_or(0),
                HumanDuration(self.bar.eta())
            ));
        }
    }
}
