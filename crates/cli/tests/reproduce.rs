//! `reproduce` and `show`, through the built binary, on the embedded digits.

mod common;

use common::{TINY, folder_with, read, results, run, write};
use fewlabel_tables::read_about;

#[test]
fn a_run_writes_tables_figures_and_a_report() {
    let folder = folder_with(&TINY.replace("draws = 3", "draws = 3\nfigures = true"));
    run(&folder, "reproduce tiny.toml", 0);
    let (tables, out) = (results(&folder, "results/tiny"), folder.path().join("results/tiny"));
    assert_eq!(tables.runs.len(), 2 * 3 * 2 * 3 + 2 * 2 * 2);
    for run in &tables.runs {
        assert_eq!(
            run.n_evaluated,
            if run.evaluated_on == "held-out" { 360 } else { 1797 - run.n_labels }
        );
        assert!(run.n_labels < 100 || run.accuracy > 0.75, "{run:?}");
    }
    let held_out = tables.draws.iter().filter(|draw| draw.evaluated_on == "held-out");
    assert!(held_out.flat_map(|draw| &draw.items).max().is_some_and(|&item| item < 1437));
    assert_eq!(read_about(&out).unwrap().unwrap().checksum.len(), 64);

    let report = std::fs::read_to_string(out.join("README.md")).unwrap();
    let figures: Vec<_> =
        report.lines().filter_map(|line| line.split_once("](")?.1.strip_suffix(')')).collect();
    assert!(
        figures.len() >= 12 && figures.iter().all(|figure| out.join(figure).is_file()),
        "{figures:?}"
    );
    assert!(out.join("accuracy.svg").is_file());
    assert!(run(&folder, "show tiny", 0).contains("small, hard-nearest"));
}

#[test]
fn a_rerun_skips_what_is_done_and_redoes_what_has_changed() {
    let folder = folder_with(TINY);
    assert!(run(&folder, "reproduce tiny.toml --only logistic", 0).contains("8 of 9 jobs to run"));
    assert!(run(&folder, "reproduce tiny.toml", 0).contains("1 of 9 jobs to run"));
    assert!(run(&folder, "reproduce tiny.toml", 0).contains("0 of 9 jobs to run"));
    let before = results(&folder, "results/tiny");
    std::fs::write(
        folder.path().join("tiny.toml"),
        TINY.replace("c = 0.2", "c = 0.0001").replace("epochs = 40", "epochs = 30"),
    )
    .unwrap();
    assert!(run(&folder, "reproduce tiny.toml", 0).contains("5 of 9 jobs to run"));
    let after = results(&folder, "results/tiny");
    assert_eq!((before.training.len(), after.training.len()), (40, 30));
    assert_ne!(before.runs[36].accuracy, after.runs[36].accuracy);
}

#[test]
fn threads_and_shards_change_no_result() {
    let folder = folder_with(TINY);
    run(&folder, "reproduce tiny.toml --out whole --threads 1", 0);
    for shard in ["2/2", "1/2"] {
        run(&folder, &format!("reproduce tiny.toml --out sharded --threads 3 --shard {shard}"), 0);
    }
    assert!(results(&folder, "whole") == results(&folder, "sharded"));
}

#[test]
fn mistakes_are_named_before_any_work() {
    let mistakes = [
        ("budgets", "budgest", "budgest"),
        ("plain_epochs", "plain_epoch", "plain_epoch"),
        ("c = 0.2", "penalty = 0.2", "penalty"),
        ("\"logistic\"", "\"logistics\"", "logistics"),
        ("\"small\"", "\"../small\"", "a name has"),
        ("100]", "1797]", "1797 labels is too large"),
        ("\"digits\"", "\"mnist\"", "just reproduce digits"),
    ];
    for (right, wrong, cause) in mistakes {
        let folder = folder_with(&TINY.replace(right, wrong));
        let message = run(&folder, "reproduce tiny.toml", 1);
        assert!(
            message.contains(cause) && !folder.path().join("results/tiny/runs.parquet").exists(),
            "{message}"
        );
    }
    let folder = folder_with(TINY);
    assert!(run(&folder, "reproduce tiny.toml --only svm", 1).contains("gmvae, logistic, small"));
    assert!(run(&folder, "reproduce nothing", 1).contains("emnist-letters"));
    assert!(run(&folder, "show", 1).contains("no runs.parquet"));
    assert!(run(&folder, "reproduce tiny.toml --shard 0/2", 2).contains("from 1 to N"));
}

#[test]
fn the_spread_job_scores_chosen_labels_and_trust() {
    let sizes = "class_sizes = [9, 9, 9, 9, 1, 1, 1, 1, 1, 1]";
    let folder = folder_with(&format!(
        "dataset = 'digits'\n{sizes}\nbudgets = [60]\n[[spread]]\ndraws = 2\nchosen_budgets = [25]\ntrust = true"
    ));
    assert!(run(&folder, "reproduce tiny.toml", 0).contains("calibration error"));
    let tables = results(&folder, "results/tiny");
    let chosen: Vec<_> = tables.runs.iter().filter(|run| run.selection == "chosen").collect();
    assert!(
        chosen.len() == 2
            && chosen
                .iter()
                .all(|run| run.n_labels == 25 && run.accuracy > 0.85 && run.n_evaluated < 900),
        "{chosen:?}"
    );
    assert!((tables.confidence.iter().map(|bin| bin.share).sum::<f64>() - 1.0).abs() < 1e-9);
}

#[test]
fn without_a_cache_the_other_methods_rows_and_an_edited_report_stay() {
    let folder = folder_with(&format!("{TINY}\n[[spread]]\ndraws = 1\ntrust = true"));
    run(&folder, "reproduce tiny.toml --out out", 0);
    let (before, edited) = (results(&folder, "out"), read(&folder, "out/README.md") + "My finding");
    write(&folder, "out/README.md", &edited);
    for only in ["logistic", "small"] {
        std::fs::remove_dir_all(folder.path().join("out/cache")).unwrap();
        assert!(
            run(&folder, &format!("reproduce tiny.toml --out out --only {only}"), 0)
                .contains("10 of 10 jobs done")
        );
        let after = results(&folder, "out");
        assert_eq!(after.confidence.len(), before.confidence.len());
        assert!(
            fewlabel_tables::Tables { confidence: before.confidence.clone(), ..after } == before
        );
    }
    assert!(
        read(&folder, "out/README.edited-1.md") == edited
            && !folder.path().join("out/README.edited-2.md").exists()
    );
    write(&folder, "README.md", "Mine");
    assert!(run(&folder, "reproduce tiny.toml --out .", 1).contains("left as it is"));
}
