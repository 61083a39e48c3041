//! Runs the built binary.
// Each test file compiles this module, and uses a part of it.
#![allow(dead_code)]

use std::path::Path;
use std::process::Command;

use fewlabel_encoders::{ENGLISH_MODEL, MULTILINGUAL_MODEL, PHOTO_MODEL, tiny};
use fewlabel_tables::{Run, Tables};
use tempfile::TempDir;

pub fn command(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_fewlabel"));
    // Nothing listens on port 1, so no test can download.
    command
        .current_dir(folder)
        .args(arguments.split(' '))
        .env_remove("FEWLABEL_DATA")
        .env("FEWLABEL_MIRROR", "http://127.0.0.1:1")
        .env_remove("HF_HUB_CACHE")
        .env("HF_HOME", folder.join(".hub"))
        .env("HF_HUB_OFFLINE", "1");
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

pub fn read(folder: &TempDir, name: &str) -> String {
    std::fs::read_to_string(folder.path().join(name)).unwrap()
}

pub fn write(folder: &TempDir, name: &str, content: impl AsRef<[u8]>) {
    let path = folder.path().join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, content).unwrap();
}

/// Of a CSV file without quotes.
pub fn column(folder: &TempDir, name: &str, column: &str) -> Vec<String> {
    let text = read(folder, name);
    let place = text.lines().next().unwrap().split(',').position(|name| name == column).unwrap();
    text.lines().skip(1).map(|line| line.split(',').nth(place).unwrap().to_owned()).collect()
}

/// Gives each item without a label the one that `answer` makes of its name.
pub fn fill_in(folder: &TempDir, name: &str, answer: impl Fn(&str) -> String) {
    let filled = |line: &str| match line.split_once(",,").filter(|parts| !parts.0.contains(',')) {
        Some((item, rest)) => format!("{item},{},{rest}\n", answer(item)),
        None => format!("{line}\n"),
    };
    write(folder, name, String::from_iter(read(folder, name).lines().map(filled)));
}

/// Its hub cache has tiny models with random weights, under the names of the real ones.
pub fn folder_with_models() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for name in [PHOTO_MODEL, ENGLISH_MODEL, MULTILINGUAL_MODEL] {
        let model = format!(".hub/hub/models--{}", name.replace('/', "--"));
        write(&folder, &format!("{model}/refs/main"), "0");
        let write_model =
            if name == PHOTO_MODEL { tiny::write_photo_model } else { tiny::write_text_model };
        write_model(&folder.path().join(model).join("snapshots/0"), 0).unwrap();
    }
    folder
}

pub const COLOURS: [&str; 3] = ["red", "green", "blue"];

/// Blotches, mostly of the colour `number % 3`.
pub fn write_photo(folder: &TempDir, name: &str, number: u32) {
    let photo = image::RgbImage::from_fn(64, 48, |x, y| {
        let wave = |channel: u32| {
            ((x * (3 + channel) + y * (2 + number % 7) + 11 * number) as f32 / 19.0).sin()
        };
        [0, 1, 2]
            .map(|channel| {
                (55.0 + 50.0 * wave(channel) + 140.0 * f32::from(channel == number % 3)) as u8
            })
            .into()
    });
    write(folder, name, "");
    photo.save(folder.path().join(name)).unwrap();
}

pub const TOPICS: [&str; 3] = ["card", "fee", "login"];

/// Of the topic `number % 3`.
pub fn message(number: usize) -> String {
    let starts = [
        "where is the card that I ordered",
        "why was there such a high fee",
        "I cannot log in to my account",
    ];
    format!("{} on day {number}", starts[number % 3])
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
