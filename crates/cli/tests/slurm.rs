//! `reproduce --slurm`, with a stand-in for `sbatch` that runs the tasks at once.
#![cfg(unix)]

mod common;

use std::os::unix::fs::PermissionsExt;

use common::{TINY, command, folder_with, results, run};

/// It runs every task twice, apart from the task `$LOST`.
const SBATCH: &str = r#"#!/bin/sh
echo "$@" >>submitted
tasks=merge
while case $1 in --array=*) tasks=$(echo "${1#*=}" | tr , ' ') ;; -*) ;; *) false ;; esac; do shift; done
for task in $tasks $tasks; do
    [ "$task" = "$LOST" ] || SLURM_ARRAY_TASK_ID=$task sh "$@" >/dev/null 2>>log
done
echo "$$;cluster"
"#;

#[test]
fn lost_and_repeated_tasks_end_in_the_local_tables() {
    let twin = TINY[TINY.find("[[model]]").unwrap()..TINY.find("[[baseline]]").unwrap()]
        .replace("\"small\"", "\"twin\"\ntemperature = 1.0");
    let folder = folder_with(&format!("{TINY}{twin}"));
    let (sbatch, read) = (folder.path().join("sbatch"), |name| {
        std::fs::read_to_string(folder.path().join(name)).unwrap()
    });
    std::fs::write(&sbatch, SBATCH).unwrap();
    std::fs::set_permissions(&sbatch, PermissionsExt::from_mode(0o755)).unwrap();
    let submit = |lost: &str| {
        let mut command =
            command(folder.path(), "reproduce tiny.toml --out cluster --slurm --sbatch --time=9");
        let path = format!("{}:{}", folder.path().display(), std::env::var("PATH").unwrap());
        let output = command.env("PATH", path).env("LOST", lost).output().unwrap();
        (output.status.code(), String::from_utf8(output.stderr).unwrap())
    };
    let (code, message) = submit("2");
    assert!(code == Some(1) && message.contains("1 of the tasks did not finish"), "{message}");
    // The two models that share their weights are one task.
    assert!(
        read("submitted").contains("--time=9 --array=0 ")
            && read("submitted").contains("--array=1,2,3,4 ")
    );
    let (code, message) = submit("none");
    assert!(code == Some(0) && read("submitted").contains("--array=2 "), "{message}");

    run(&folder, "reproduce tiny.toml --out local", 0);
    assert!(results(&folder, "cluster") == results(&folder, "local"));
}

#[test]
fn an_option_that_would_break_the_merge_is_refused_before_any_job() {
    let folder = folder_with(TINY);
    for option in
        ["--quiet", "--qui", "-Q", "-vQ", "--array=1", "--dependency=singleton", "--test-only"]
    {
        assert!(
            run(&folder, &format!("reproduce tiny.toml --slurm --sbatch={option}"), 1)
                .contains("cannot pass")
        );
    }
}
