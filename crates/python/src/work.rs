//! Long work, on threads of its own. The calling thread lets go of the interpreter, and wakes only to
//! show progress and to look for Ctrl-C.

use std::io::ErrorKind;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use fewlabel_pipeline::{Error, Note, Progress, Setting, Task};
use pyo3::exceptions::{PyKeyboardInterrupt, PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

const TICK: Duration = Duration::from_millis(100);

/// What the work has to show.
#[derive(Default)]
pub struct Board {
    is_cancelled: AtomicBool,
    messages: Mutex<Vec<String>>,
    /// Its title, the steps done, and all steps.
    task: Mutex<Option<(String, u64, u64)>>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Running<'a>(&'a Board);

impl Progress for Board {
    fn start(&self, title: &str, total: u64) -> Box<dyn Task + '_> {
        *locked(&self.task) = Some((title.into(), 0, total));
        Box::new(Running(self))
    }

    fn say(&self, message: &str) {
        locked(&self.messages).push(message.into());
    }

    fn note(&self, note: &Note) {
        self.say(&with_hint(&note.text, note.setting));
    }

    fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::Relaxed)
    }
}

impl Task for Running<'_> {
    fn advance(&self, steps: u64) {
        locked(&self.0.task).iter_mut().for_each(|task| task.1 += steps);
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        locked(&self.0.task).take();
    }
}

/// `show` gets the new messages and the current task.
///
/// After Ctrl-C this returns at once, and the work ends by itself when it next looks.
pub fn run<T: Send + 'static>(
    show: &Bound<PyAny>,
    work: impl FnOnce(&Board) -> anyhow::Result<T> + Send + 'static,
) -> PyResult<T> {
    let (py, board, (sender, receiver)) = (show.py(), Arc::new(Board::default()), channel());
    let (theirs, receiver) = (board.clone(), Mutex::new(receiver));
    // A global pool would have no threads in a forked process.
    let threads = rayon::ThreadPoolBuilder::new().panic_handler(drop).build();
    let threads = threads.map_err(|error| PyOSError::new_err(error.to_string()))?;
    threads.spawn(move || drop(sender.send(work(&theirs))));
    loop {
        let outcome = py.detach(|| locked(&receiver).recv_timeout(TICK));
        let task = locked(&board.task).clone().filter(|_| outcome.is_err());
        let messages = std::mem::take(&mut *locked(&board.messages));
        let shown = py.check_signals().and_then(|()| show.call1((messages, task)));
        shown.inspect_err(|_| board.is_cancelled.store(true, Ordering::Relaxed))?;
        match outcome {
            Ok(outcome) => return outcome.map_err(exception),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                return Err(PyRuntimeError::new_err(
                    "fewlabel has failed; the message above says where",
                ));
            }
        }
    }
}

pub fn exception(error: impl Into<Error>) -> PyErr {
    match error.into() {
        Error::Cancelled => PyKeyboardInterrupt::new_err(()),
        // A reader that meets the end too early has a damaged file, and no fault of the system.
        Error::Io { message, kind: ErrorKind::InvalidData | ErrorKind::UnexpectedEof }
        | Error::Invalid(message) => PyValueError::new_err(message),
        Error::Io { message, kind } => std::io::Error::new(kind, message).into(),
        Error::Unsettled { message, setting } => {
            PyValueError::new_err(with_hint(&message, Some(setting)))
        }
    }
}

fn with_hint(message: &str, setting: Option<Setting>) -> String {
    let Some(setting) = setting else { return message.into() };
    let option = match setting {
        Setting::Array => "array",
        Setting::ChangedItems => "changed_items",
        Setting::ColumnKind => "column",
        Setting::Decimal => "decimal",
        Setting::Embeddings => "embeddings",
        Setting::Encoder => "encoder",
        Setting::Encoding => "encoding",
        Setting::Features => "features",
        Setting::IgnoreColumn => "ignore_column",
        Setting::KeepColumn => "keep_column",
        Setting::LabelColumn => "label_column",
        Setting::Sheet => "sheet",
        Setting::Source => "sources",
        Setting::TextColumn => "text_column",
        Setting::Transpose => "transpose",
    };
    format!("{message} (see the option `{option}`)")
}
