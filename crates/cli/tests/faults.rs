//! Kills, damaged files, closed pipes and two runs on one folder, through the built binary.

mod common;

use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use common::{TINY, column, command, folder_with, read, results, run, write};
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
fn a_second_fit_may_add_rows_but_gives_no_name_other_content_unasked() {
    let folder = project();
    let rows = read(&folder, "t.csv");
    write(&folder, "t.csv", format!("{rows}8.5,7.5\n"));
    run(&folder, FIT, 0);
    write(
        &folder,
        "t.csv",
        format!(
            "8.5,7.5\n{}",
            rows.split_once('\n').unwrap().1.replacen("8.2,0.5\n", "", 1).replacen(
                "4.1,1.5\n",
                "",
                1
            ) + "4.1,1.5\n"
        ),
    );
    let refusal = run(&folder, FIT, 1);
    assert!(refusal.contains("--replace") && refusal.contains("--same-items"), "{refusal}");
    assert_eq!(read(&folder, "p/labels.csv"), LABELS);

    assert!(run(&folder, &format!("{FIT} --replace"), 0).contains("set aside"));
    assert!(column(&folder, "p/labels.set-aside.csv", "label").contains(&"a".to_owned()));
}

#[test]
fn corrected_rows_keep_their_labels_also_in_a_file_elsewhere() {
    let folder = project();
    run(&folder, "suggest p -n 1 -o mine.csv", 0);
    common::fill_in(&folder, "mine.csv", |_| "mine".into());
    write(&folder, "t.csv", read(&folder, "t.csv").replace(".5\n", ".25\n"));
    run(&folder, &FIT.replace("-o p", "-o q"), 0);
    assert!(run(&folder, "predict q --labels mine.csv -o out.csv", 1).contains("line 2"));
    run(&folder, &format!("{FIT} --same-items"), 0);
    assert_eq!(column(&folder, "p/labels.csv", "item"), ["0", "1", "2"]);
    run(&folder, "predict p --labels mine.csv -o out.csv", 0);
}

#[test]
fn a_killed_addition_leaves_the_old_project_or_the_new_one() {
    let folder = project();
    write(&folder, "more.csv", String::from_iter((0..100).map(|row| format!("20.{row},3.5\n"))));
    let (old, before) =
        (std::fs::read(folder.path().join("p/project.safetensors")).unwrap(), predictions(&folder));
    let (span, after) = (timed(&folder, "add p more.csv"), predictions(&folder));
    assert!(
        run(&folder, "add p more.csv", 0).contains("already")
            && column(&folder, "out.csv", "item")[999] == "999"
    );
    kill_often(&folder, "add p more.csv", span, || {
        assert!([&before, &after].contains(&&predictions(&folder)));
        write(&folder, "p/project.safetensors", &old);
    });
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
