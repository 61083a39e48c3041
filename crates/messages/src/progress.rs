//! How long work tells of itself, and is stopped. Only the command line knows of terminals.

use crate::{Error, Note, Result};

pub trait Progress: Sync {
    /// The task ends when it is dropped.
    fn start(&self, title: &str, total: u64) -> Box<dyn Task + '_>;

    fn say(&self, message: &str);

    /// A task whose steps are bytes.
    fn start_download(&self, title: &str, bytes: u64) -> Box<dyn Task + '_> {
        self.start(title, bytes)
    }

    fn note(&self, note: &Note) {
        self.say(&note.text);
    }

    /// Long work asks this many times a second, and ends with [`Error::Cancelled`] once it holds.
    fn is_cancelled(&self) -> bool {
        false
    }

    fn check_cancelled(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }
}

pub trait Task: Sync {
    fn advance(&self, steps: u64);
}

pub struct Silent;

impl Progress for Silent {
    fn start(&self, _title: &str, _total: u64) -> Box<dyn Task> {
        Box::new(Silent)
    }

    fn say(&self, _message: &str) {}
}

impl Task for Silent {
    fn advance(&self, _steps: u64) {}
}
