//! `--slurm`, with a stand-in for `sbatch` that runs the tasks at once.
#![cfg(unix)]

mod common;

use common::{
    TINY, command, folder_with, folder_with_models, read, results, run, write, write_photo,
};
use tempfile::TempDir;

/// It runs every task twice, apart from the task `$LOST`.
const SBATCH: &str = r#"#!/bin/sh
echo "$@" >>submitted
tasks=last
while case $1 in --array=*) tasks=$(echo "${1#*=}" | tr , ' ') ;; -*) ;; *) false ;; esac; do shift; done
for task in $tasks $tasks; do
    [ "$task" = "$LOST" ] || SLURM_ARRAY_TASK_ID=$task sh "$@" >/dev/null 2>>log
done
echo "$$;cluster"
"#;

/// The exit code and the messages of a command, on a cluster whose arrays have `size` tasks.
fn on_cluster(folder: &TempDir, arguments: &str, lost: &str, size: usize) -> (Option<i32>, String) {
    let scontrol = format!("#!/bin/sh\necho 'MaxArraySize            = {size}'\n");
    for (name, script) in [("sbatch", SBATCH), ("scontrol", &scontrol)] {
        // A shell writes it, since another test's child could inherit an open file of ours.
        let install = format!("printf %s \"$0\" >{name}; chmod +x {name}");
        let mut shell = std::process::Command::new("sh");
        assert!(
            shell.current_dir(folder).args(["-c", &install, script]).status().unwrap().success()
        );
    }
    let path = format!("{}:{}", folder.path().display(), std::env::var("PATH").unwrap());
    let mut command = command(folder.path(), arguments);
    let output = command.env("PATH", path).env("LOST", lost).output().unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn only_lost_texts_are_encoded_again_and_the_vectors_are_the_local_ones() {
    let folder = folder_with_models();
    let texts = (0..9000).map(|number| format!("{number} {}\n", "word ".repeat(210)));
    write(&folder, "texts.txt", String::from_iter(texts));
    let submit = |lost| on_cluster(&folder, "embed texts.txt -o cluster.csv --slurm", lost, 2);
    let (code, message) = submit("1");
    assert!(code == Some(1) && message.contains("1 of the tasks did not finish"), "{message}");
    let submitted = read(&folder, "submitted");
    assert!(submitted.contains("--array=0,1 ") && submitted.contains("--array=0 "), "{submitted}");
    let (code, message) = submit("none");
    assert!(code == Some(0) && message.contains("encoding 4096 new texts; 4904 are"), "{message}");
    assert!(!folder.path().join(".cluster.csv.tasks").exists());
    run(&folder, "embed texts.txt -o local.csv", 0);
    assert!(read(&folder, "cluster.csv") == read(&folder, "local.csv"));
}

#[test]
fn photographs_in_files_and_in_arrays_give_the_local_project() {
    let folder = folder_with_models();
    (0..30).for_each(|number| write_photo(&folder, &format!("photos/{number}.jpg"), number));
    write(
        &folder,
        "photos/cut.jpg",
        &std::fs::read(folder.path().join("photos/0.jpg")).unwrap()[..200],
    );
    // An IDX file of more colour images than a task takes.
    let header = [0x804_u32, 2001, 8, 8, 3].into_iter().flat_map(u32::to_be_bytes);
    let pixels = (0..2001 * 192_u32)
        .map(|place| (place.wrapping_mul(2_654_435_761).wrapping_mul(place | 1) >> 24) as u8);
    write(&folder, "photos-idx4-ubyte", Vec::from_iter(header.chain(pixels)));
    for (input, array) in [("photos", "--array=0 "), ("photos-idx4-ubyte", "--array=0,1 ")] {
        let fit = format!("fit {input} --features photos --epochs 2 --clusters 5 -o {input}");
        let (code, message) = on_cluster(&folder, &format!("{fit}.cluster --slurm"), "none", 1001);
        assert!(code == Some(0) && read(&folder, "submitted").contains(array), "{message}");
        run(&folder, &format!("{fit}.local"), 0);
        let [cluster, local] = ["cluster", "local"].map(|place| {
            run(&folder, &format!("suggest {input}.{place} -n 9"), 0);
            ["labels.csv", "labels.sheet.png"].map(|file| {
                std::fs::read(folder.path().join(format!("{input}.{place}/{file}"))).unwrap()
            })
        });
        assert!(cluster == local);
    }
}

#[test]
fn lost_and_repeated_tasks_end_in_the_local_tables() {
    let twin = TINY[TINY.find("[[model]]").unwrap()..TINY.find("[[baseline]]").unwrap()]
        .replace("\"small\"", "\"twin\"\ntemperature = 1.0");
    let folder = folder_with(&format!("{TINY}{twin}"));
    let read = |name| read(&folder, name);
    let submit = |lost| {
        on_cluster(
            &folder,
            "reproduce tiny.toml --out cluster --slurm --sbatch --time=9",
            lost,
            1001,
        )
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
