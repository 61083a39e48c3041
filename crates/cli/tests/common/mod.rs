//! Runs the built binary.
// Each test file compiles this module, and uses a part of it.
#![allow(dead_code)]

use std::path::Path;
use std::process::Command;

use fewlabel_tables::{Run, Tables};
use tempfile::TempDir;

pub fn command(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_fewlabel"));
    // Nothing listens on port 1, so no test can download.
    command
        .current_dir(folder)
        .args(arguments.split(' '))
        .env_remove("FEWLABEL_DATA")
        .env("FEWLABEL_MIRROR", "http://127.0.0.1:1");
    command
}

/// Both outputs, after checking the exit code.
#[track_caller]
pub fn run(folder: &TempDir, arguments: &str, code: i32) -> String {
    let output = command(folder.path(), arguments).output().unwrap();
    let text = String::from_utf8([output.stderr, output.stdout].concat()).unwrap();
    assert_eq!(output.status.code(), Some(code), "{text}");
    text
}

pub const TINY: &str = r#"
dataset = "digits"
budgets = [20, 100]

[[model]]
name = "small"
draws = 3
monitor_every = 10
selections = ["random", "stratified"]
training = { clusters = 20, epochs = 40, plain_epochs = 20, encoder = [32], decoder = [32], batch = 64, learning_rate = 0.01 }

[[baseline]]
method = "logistic"
features = ["strokes"]
draws = 2
settings = { c = 0.2 }

[[baseline]]
method = "logistic"
features = ["pixels"]
draws = 2
held_out = true
"#;

pub fn folder_with(experiment: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("tiny.toml"), experiment).unwrap();
    folder
}

/// Without the timings.
pub fn results(folder: &TempDir, out: &str) -> Tables {
    let mut tables = Tables::read(&folder.path().join(out)).unwrap();
    let untimed = |run| Run { prepare_seconds: 0.0, fit_seconds: 0.0, predict_seconds: 0.0, ..run };
    tables.runs = tables.runs.into_iter().map(untimed).collect();
    tables
}
