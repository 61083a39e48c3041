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

pub fn duration_in_words(seconds: f64) -> String {
    match seconds {
        ..10.0 => format!("{seconds:.1} seconds"),
        ..100.0 => format!("{seconds:.0} seconds"),
        ..6000.0 => format!("{:.0} minutes", seconds / 60.0),
        _ => format!("{:.0} hours", seconds / 3600.0),
    }
}
