//! Photographs and texts through the built binary, with tiny models in place of the real ones.

mod common;

use common::{
    COLOURS, TOPICS, column, fill_in, folder_with_models, message, read, run, write, write_photo,
};
use fewlabel_encoders::tiny;
use tempfile::TempDir;

const QUICK: &str = "--epochs 40 --clusters 9";

fn folder_with_items() -> TempDir {
    let folder = folder_with_models();
    (0..60).for_each(|number| write_photo(&folder, &format!("photos/{number}.jpg"), number));
    let rows = (0..90).map(|number| format!("{},web\n", message(number)));
    write(&folder, "messages.csv", format!("body,channel\n{}", String::from_iter(rows)));
    folder
}

fn class_of(item: &str) -> String {
    let (number, classes) =
        item.strip_suffix(".jpg").map_or((item, TOPICS), |number| (number, COLOURS));
    classes[number.parse::<usize>().unwrap() % 3].into()
}

fn all_are_right(folder: &TempDir, predictions: &str) -> bool {
    column(folder, predictions, "item").iter().map(|item| class_of(item)).eq(column(
        folder,
        predictions,
        "label",
    ))
}

#[test]
fn the_readmes_commands_label_photographs_and_messages() {
    let folder = folder_with_items();
    let lines = include_str!(concat!("../", env!("CARGO_PKG_README"))).lines();
    for command in lines
        .filter_map(|line| Some(line.strip_prefix("    fewlabel ")?.split(" #").next()?.trim()))
    {
        match Vec::from_iter(command.split(' '))[..] {
            // The terminal stands in for the page.
            ["label" | "suggest", project, ..] if project != "digits" => {
                run(&folder, &command.replace("label ", "suggest "), 0);
                fill_in(&folder, &format!("{project}/labels.csv"), class_of);
            }
            ["fit", ..] => drop(run(&folder, &format!("{command} {QUICK}"), 0)),
            ["export", ..] => drop(run(&folder, command, 0)),
            _ => {}
        }
    }
    assert!((0..60).all(|number| {
        folder.path().join(format!("sorted/{}/{number}.jpg", COLOURS[number % 3])).exists()
    }));
    assert!(
        read(&folder, "labelled.csv")
            .starts_with("body,channel,predicted_label,confidence,given\n")
    );
    assert!(
        column(&folder, "labelled.csv", "predicted_label")
            .into_iter()
            .eq(TOPICS.into_iter().cycle().take(90))
    );
    let (asked, texts) =
        (column(&folder, "inbox/labels.csv", "item"), column(&folder, "inbox/labels.csv", "body"));
    assert!(
        texts[0] == message(asked[0].parse().unwrap())
            && read(&folder, "inbox/labels.sheet.html").contains(&texts[0])
    );
}

#[test]
fn only_new_photographs_are_encoded_and_a_taken_name_gets_its_input_before_it() {
    let folder = folder_with_items();
    write(&folder, "photos/phone.heic", "");
    assert!(run(&folder, &format!("fit photos -o p {QUICK}"), 0).contains("1 HEIC image"));
    write_photo(&folder, "photos/60.jpg", 60);
    assert!(
        run(&folder, &format!("fit photos -o p {QUICK}"), 0).contains("encoding 1 new photograph;")
    );
    write_photo(&folder, "week/0.jpg", 63);
    assert!(run(&folder, "add p week photos", 0).contains("Added 1 item;"));
    write(&folder, "p/labels.csv", "item,label\n0.jpg,red\n1.jpg,green\n2.jpg,blue\n");
    run(&folder, "predict p -o out.csv", 0);
    assert!(read(&folder, "out.csv").contains("\nweek/0.jpg,red,"));
    run(&folder, "predict p --input photos -o out.csv", 0);
    assert!(all_are_right(&folder, "out.csv"));
}

#[test]
fn an_export_to_folders_is_safe_for_any_label_and_replaces_only_itself() {
    let folder = folder_with_items();
    run(&folder, &format!("fit photos -o p {QUICK}"), 0);
    let exists = |name: &str| folder.path().join(name).exists();
    write(&folder, "p/labels.csv", "item,label\n0.jpg,../x\n1.jpg,Cat\n2.jpg,cat\n");
    run(&folder, "export p -o out", 0);
    assert!(exists("out/%2E.%2Fx/0.jpg") && exists("out/cat (2)/2.jpg") && !exists("x"));

    write(&folder, "p/labels.csv", "item,label\n0.jpg,a\n1.jpg,b\n");
    std::fs::rename(folder.path().join("photos"), folder.path().join("moved")).unwrap();
    assert!(run(&folder, "export p -o out", 1).contains("--from") && exists("out/Cat/1.jpg"));
    assert!(
        run(&folder, "export p -o out --from moved --min-confidence 1", 0).contains("Left out: 5")
    );
    assert!(exists("out/b/1.jpg") && !exists("out/Cat"));

    write_photo(&folder, "moved/1.jpg", 99);
    assert!(
        run(&folder, "export p -o other --from moved", 1)
            .contains("no longer the file that was labelled")
    );
    write(&folder, "out/a/mine.txt", "mine");
    for target in ["out", "moved"] {
        assert!(
            run(&folder, &format!("export p -o {target} --from moved"), 1)
                .contains("left as it is")
        );
    }
}

#[test]
fn vectors_from_elsewhere_join_by_item_and_are_needed_for_new_items_too() {
    let folder = folder_with_items();
    run(&folder, "embed photos -o vectors.csv", 0);
    let vectors = read(&folder, "vectors.csv");
    write(
        &folder,
        "reversed.csv",
        String::from_iter(
            vectors
                .lines()
                .take(1)
                .chain(vectors.lines().rev().take(60))
                .map(|line| format!("{line}\n")),
        ),
    );
    run(&folder, &format!("fit photos --embeddings reversed.csv -o p {QUICK}"), 0);
    assert!(run(&folder, "suggest p -n 6", 0).contains("sheet.png"));
    fill_in(&folder, "p/labels.csv", class_of);
    assert!(run(&folder, "predict p --input photos -o out.csv", 1).contains("--embeddings"));
    run(&folder, "predict p --input photos --embeddings vectors.csv -o out.csv", 0);
    assert!(all_are_right(&folder, "out.csv"));
}

#[test]
fn the_language_picks_the_model_and_other_weights_are_refused() {
    let folder = folder_with_items();
    let long = "Warum ist die Gebühr für meine Überweisung so hoch? ".repeat(9);
    write(
        &folder,
        "german.txt",
        format!("Wo bleibt meine neue Karte?\n\n{long}\nIch kann mich nicht anmelden\n"),
    );
    let said = run(&folder, "fit german.txt -o g --epochs 2", 0);
    assert!(
        ["multilingual", "64 tokens: 1 text", "no confidence: 1"]
            .iter()
            .all(|part| said.contains(part)),
        "{said}"
    );

    tiny::write_text_model(&folder.path().join("model"), 1).unwrap();
    run(&folder, &format!("fit messages.csv --encoder model -o p {QUICK}"), 0);
    write(&folder, "p/labels.csv", "item,label\n0,card\n1,fee\n2,login\n");
    run(&folder, "predict p --input messages.csv -o out.csv", 0);
    assert!(all_are_right(&folder, "out.csv"));
    tiny::write_text_model(&folder.path().join("model"), 2).unwrap();
    assert!(run(&folder, "predict p --input messages.csv -o out.csv", 1).contains("other weights"));
    assert!(run(&folder, "fit photos --encoder model -o q", 1).contains("architecture `bert`"));
    assert!(
        run(&folder, "fit photos --encoder some/model -o q", 1)
            .contains("Copy the folder models--some--model")
    );
}

#[test]
fn labels_in_the_input_never_replace_one_given_since() {
    let folder = folder_with_models();
    let table = |first: &str| {
        format!("text,label\n{},{first}\n{},fee\n{},\n", message(0), message(1), message(2))
    };
    write(&folder, "t.csv", table("card"));
    run(&folder, "fit t.csv -o p --epochs 2", 0);
    write(&folder, "p/labels.csv", read(&folder, "p/labels.csv").replace(",fee,", ",corrected,"));
    write(&folder, "t.csv", table("plastic"));
    run(&folder, "fit t.csv -o p --epochs 2", 0);
    assert_eq!(column(&folder, "p/labels.csv", "label"), ["plastic", "corrected"]);
}
