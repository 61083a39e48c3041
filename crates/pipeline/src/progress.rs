//! How long work tells of itself. Only the command line knows of terminals.

pub trait Progress: Sync {
    /// The task ends when it is dropped.
    fn start(&self, title: &str, total: u64) -> Box<dyn Task + '_>;
    fn say(&self, message: &str);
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
