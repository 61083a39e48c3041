//! Runs the built binary.

use std::path::Path;
use std::process::Command;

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
