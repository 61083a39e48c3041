//! Kills, damaged files, closed pipes and two runs on one folder, through the built binary.

mod common;

use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use common::{TINY, command, folder_with, results, run};
use tempfile::TempDir;

const FIT: &str = "fit t.csv -o p --epochs 8 --clusters 10";
const PREDICT: &str = "predict p --labels p/labels.csv -o out.csv";
const LABELS: &str = "item,label\n0,a\n1,b\n2,c\n";

fn start(folder: &TempDir, arguments: &str) -> Child {
    let mut command = command(folder.path(), arguments);
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// 50 times, at moments spread over `span`. `check` follows each kill.
fn kill_often(folder: &TempDir, arguments: &str, span: Duration, check: impl Fn()) {
    for round in 0..50 {
        let mut child = start(folder, arguments);
        let moment = Instant::now() + span.mul_f64((f64::from(round) * 0.618).fract());
        while Instant::now() < moment && child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(1));
        }
        child.kill().unwrap();
        child.wait().unwrap();
        check();
    }
}

fn timed(folder: &TempDir, arguments: &str) -> Duration {
    let started = Instant::now();
    run(folder, arguments, 0);
    started.elapsed()
}

fn project() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let rows: String =
        (0..900).map(|row| format!("{}.{row},{}.5\n", 4 * (row % 3), row % 2)).collect();
    std::fs::write(folder.path().join("t.csv"), rows).unwrap();
    run(&folder, FIT, 0);
    std::fs::write(folder.path().join("p/labels.csv"), LABELS).unwrap();
    folder
}

fn predictions(folder: &TempDir) -> Vec<u8> {
    run(folder, PREDICT, 0);
    std::fs::read(folder.path().join("out.csv")).unwrap()
}

#[test]
fn a_killed_or_doubled_experiment_ends_with_the_same_tables() {
    let folder = folder_with(TINY);
    let span = timed(&folder, "reproduce tiny.toml --out whole");
    kill_often(&folder, "reproduce tiny.toml --out killed", span / 2, || {});
    run(&folder, "reproduce tiny.toml --out killed", 0);
    for twin in [(); 2].map(|()| start(&folder, "reproduce tiny.toml --out shared")) {
        assert!(twin.wait_with_output().unwrap().status.success());
    }
    assert!(
        ["killed", "shared"].iter().all(|out| results(&folder, out) == results(&folder, "whole"))
    );
}

#[test]
fn a_killed_or_doubled_fit_leaves_a_whole_project_and_the_labels() {
    let folder = project();
    let before = predictions(&folder);
    kill_often(&folder, FIT, timed(&folder, FIT), || assert!(predictions(&folder) == before));
    for twin in [(); 2].map(|()| start(&folder, FIT)) {
        assert!(twin.wait_with_output().unwrap().status.success());
    }
    assert!(predictions(&folder) == before);
    assert_eq!(std::fs::read_to_string(folder.path().join("p/labels.csv")).unwrap(), LABELS);
}

#[test]
fn a_damaged_project_is_refused_and_earlier_predictions_stay() {
    let folder = project();
    let (before, path) = (predictions(&folder), folder.path().join("p/project.safetensors"));
    let sound = std::fs::read(&path).unwrap();
    for place in (1..8).map(|eighth| eighth * sound.len() / 8) {
        let mut flipped = sound.clone();
        flipped[place] ^= 1;
        for damaged in [&flipped, &sound[..place]] {
            std::fs::write(&path, damaged).unwrap();
            assert!(run(&folder, PREDICT, 1).contains("damaged"));
        }
    }
    assert!(std::fs::read(folder.path().join("out.csv")).unwrap() == before);
}

#[test]
fn a_second_fit_may_add_rows_but_not_move_labelled_ones() {
    let folder = project();
    let path = folder.path().join("t.csv");
    let rows = std::fs::read_to_string(&path).unwrap();
    std::fs::write(&path, format!("{rows}8.5,1.5\n")).unwrap();
    run(&folder, FIT, 0);
    std::fs::write(&path, format!("8.5,1.5\n{rows}")).unwrap();
    assert!(run(&folder, FIT, 1).contains("line 2 of p/labels.csv would now label another item"));
    let numbered = rows.lines().zip(1..).map(|(line, id)| format!("{},{line}\n", id % 900));
    std::fs::write(&path, String::from_iter(numbered).replacen("", "id,column 1,column 2\n", 1))
        .unwrap();
    assert!(run(&folder, FIT, 1).contains("another item"));
    let by_id = [FIT, "--ignore-column id --ignore-column extra"].join(" ");
    let wider = String::from_iter(rows.lines().map(|line| format!("0,1.5,{line},2.5\n")));
    std::fs::write(&path, format!("id,extra,column 1,column 2,more\n{wider}")).unwrap();
    run(&folder, &by_id, 0);
    std::fs::write(&path, "a,b\n1.5,2\n3,4.5\n5,6.5\n").unwrap();
    assert!(run(&folder, FIT, 1).contains("900 items of another kind"));
}

#[test]
fn closed_pipes_stop_no_work() {
    let folder = project();
    for arguments in [FIT, PREDICT] {
        let mut child = start(&folder, arguments);
        drop((child.stdout.take(), child.stderr.take()));
        assert!(child.wait().unwrap().success());
    }
    assert!(folder.path().join("out.csv").exists());
}
