//! `evaluate`, and named sets as inputs, through the built binary.

mod common;

use common::{
    COLOURS, TOPICS, folder_with_models, message, read, results, run, write, write_photo,
};

#[test]
fn a_table_gets_its_answer_and_a_file_to_go_on_from() {
    let folder = folder_with_models();
    let table = |shift: usize| {
        // A tenth of the labels is wrong, and the last rows have none.
        let label = |row: usize| {
            if row < 100 { TOPICS[(row + shift + usize::from(row % 10 == 9)) % 3] } else { "" }
        };
        format!(
            "body,topic\n{}",
            String::from_iter((0..120).map(|row| format!("{},{}\n", message(row), label(row))))
        )
    };
    write(&folder, "t.csv", table(0));
    assert!(run(&folder, "evaluate t.csv --text-column body -o out", 1).contains("--label-column"));
    let said =
        run(&folder, "evaluate t.csv --label-column topic --budgets 3,15 --target 80% -o out", 0);
    assert!(said.lines().rev().nth(7).unwrap().contains("needs for 80.0%"), "{said}");
    let tables = results(&folder, "out");
    assert!(
        tables
            .runs
            .iter()
            .all(|run| run.n_evaluated == 100 - run.n_labels && run.features == "refined")
    );
    for (variant, selection) in
        [("fit", "chosen"), ("herding", "chosen"), ("fit", "folds"), ("logistic", "folds")]
    {
        assert!(
            tables.summary.iter().any(|row| row.variant == variant
                && row.selection == selection
                && row.accuracy > 0.8),
            "{variant}"
        );
    }
    assert!(
        ["is taken for", "on day", "Balanced accuracy"].iter().all(|part| read(
            &folder,
            "out/README.md"
        )
        .contains(part))
    );

    write(
        &folder,
        "out/evaluation.toml",
        read(&folder, "out/evaluation.toml") + "[[baseline]]\nmethod = 'forest'\ndraws = 1",
    );
    assert!(
        run(&folder, "evaluate t.csv --label-column topic -o out", 1).contains("has been edited")
    );
    let said = run(&folder, "reproduce out/evaluation.toml --out out", 0);
    assert!(said.contains("encoding 0 new texts") && said.contains("; 7 of "), "{said}");

    write(&folder, "u.csv", table(1));
    let vectors = ["t", "u"].map(|name| {
        run(&folder, &format!("embed {name}.csv --label-column topic -o {name}.tsv"), 0);
        read(&folder, &format!("{name}.tsv"))
    });
    assert!(vectors[0] == vectors[1], "the labels reach a feature");
}

#[test]
fn the_names_of_class_folders_reach_no_feature() {
    let folder = folder_with_models();
    // The folders say nothing of the photographs in them.
    (0..60).for_each(|number| {
        write_photo(
            &folder,
            &format!("photos/{}/{number}.png", COLOURS[number as usize / 20]),
            number % 20,
        )
    });
    run(&folder, "evaluate photos --budgets 15 -o out", 0);
    assert!(results(&folder, "out").summary.iter().all(|row| row.accuracy < 0.45));
    assert!(folder.path().join("out/figures/confused-0.jpg").exists());
}

#[test]
fn a_named_set_is_an_input_without_its_labels() {
    let folder = tempfile::tempdir().unwrap();
    assert!(
        run(&folder, "fit digits -o p --epochs 2", 0).contains("1797 items")
            && !folder.path().join("p/labels.csv").exists()
    );
    assert!(run(&folder, "fit banking77 -o q", 1).contains("train.csv"));
    ["train", "test"]
        .iter()
        .for_each(|part| write(&folder, &format!("data/banking77/{part}.csv"), "text,category\n"));
    assert!(run(&folder, "evaluate banking77 -o out", 1).contains("wrong checksum"));
}

#[test]
fn a_folder_around_the_class_folders_is_named_before_any_encoding() {
    let folder = tempfile::tempdir().unwrap();
    (0..6).for_each(|number| {
        common::write_photo(&folder, &format!("unzipped/set/{}/{number}.jpg", number % 3), number)
    });
    assert!(run(&folder, "evaluate unzipped -o study", 1).contains("lie in its folder `set`"));
}
