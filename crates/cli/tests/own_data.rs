//! From a folder of scans to predictions, through the built binary.

mod common;

use common::{read, run, write};
use image::GrayImage;
use image::imageops::{FilterType, replace, resize};
use tempfile::TempDir;

/// The digits as dark scans of mixed sizes. A file's name starts with its class.
fn folder_of_scans() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let digits = fewlabel_data::Store { root: folder.path().into(), mirror: None }
        .load("digits", &|_, _, _| {})
        .unwrap();
    for (row, image) in digits.images.rows().into_iter().enumerate().take(800) {
        let side = 30 + row as u32 % 30;
        let glyph =
            GrayImage::from_raw(28, 28, image.iter().map(|ink| 255 - ink).collect()).unwrap();
        let mut page = GrayImage::from_pixel(90, 80, [255].into());
        replace(
            &mut page,
            &resize(&glyph, side, side, FilterType::Triangle),
            5 + row as i64 % 20,
            10,
        );
        let place = folder.path().join(if row < 700 { "scans" } else { "more-scans" });
        std::fs::create_dir_all(&place).unwrap();
        page.save(place.join(format!("{}-{row}.png", digits.labels[row]))).unwrap();
    }
    GrayImage::from_pixel(40, 40, [250].into())
        .save(folder.path().join("more-scans/blank.png"))
        .unwrap();
    folder
}

fn fill_in(folder: &TempDir, name: &str) {
    common::fill_in(folder, name, |item| item[..1].into());
}

fn accuracy(predictions: &str) -> f64 {
    let rows: Vec<Vec<&str>> =
        predictions.lines().skip(1).map(|line| line.split(',').collect()).collect();
    rows.iter().filter(|cells| cells[0][..1] == *cells[1]).count() as f64 / rows.len() as f64
}

#[test]
fn scans_get_their_labels_and_no_command_destroys_any() {
    let folder = folder_of_scans();
    assert!(run(&folder, "fit scans -o project", 0).contains("look like glyphs"));
    for options in ["-n 40", "-n 20 --labels labels.csv"] {
        run(&folder, &format!("suggest project {options} -o labels.csv"), 0);
        fill_in(&folder, "labels.csv");
    }
    run(&folder, "predict project --labels labels.csv -o predictions.csv", 0);
    let (labels, predictions) = (read(&folder, "labels.csv"), read(&folder, "predictions.csv"));
    assert_eq!(
        (
            labels.lines().count(),
            predictions.lines().count(),
            predictions.matches(",true,").count()
        ),
        (61, 701, 60)
    );
    assert!(
        accuracy(&predictions) > 0.93
            && image::open(folder.path().join("labels.sheet.png")).is_ok()
    );

    std::fs::rename(folder.path().join("project"), folder.path().join("moved")).unwrap();
    run(&folder, "predict moved --labels labels.csv --input more-scans -o new.csv", 0);
    assert!(accuracy(&read(&folder, "new.csv")) > 0.85);
    assert!(
        read(&folder, "new.csv").lines().last().unwrap().contains(",0.0000,"),
        "a blank page has no confidence"
    );
    for options in ["--decoder hard-nearest -o new.csv", "--class-shares equal -o new.csv"] {
        run(&folder, &format!("predict moved --labels labels.csv {options}"), 0);
        assert!(accuracy(&read(&folder, "new.csv")) > 0.8, "{options}");
    }
    run(&folder, "suggest moved -n 50 --labels labels.csv --audit -o audit.csv", 0);
    fill_in(&folder, "audit.csv");
    for _ in 0..2 {
        assert!(
            run(&folder, "predict moved --labels labels.csv --audit audit.csv -o all.parquet", 0)
                .contains("50 audited items")
        );
    }

    std::fs::write(folder.path().join("moved/labels.csv"), &labels).unwrap();
    for command in [
        "suggest moved -n 5 -o labels.csv",
        "predict moved --labels labels.csv -o labels.csv",
        "predict moved --labels audit.csv -o labels.csv",
    ] {
        assert!(run(&folder, command, 1).contains("left as it is"));
    }
    write(&folder, "new.csv", read(&folder, "new.csv").replacen(",0,", ",corrected,", 1));
    assert!(run(&folder, "predict moved -o new.csv", 1).contains("has been edited"));
    assert!(read(&folder, "new.csv").contains("corrected"));
    assert!(
        run(&folder, "predict moved --labels audit.csv -o other.csv", 0)
            .contains("leaves 60 labels of moved/labels.csv unused")
    );
    run(&folder, "fit scans -o moved --epochs 2", 0);
    assert!(read(&folder, "labels.csv") == labels && read(&folder, "moved/labels.csv") == labels);
}

#[test]
fn a_table_is_named_by_its_ids_and_new_rows_are_matched_by_column() {
    let folder = tempfile::tempdir().unwrap();
    let rows: String = (0..60)
        .map(|row| format!("={row},{}.{row},{}.5\n", 5 * (row % 2), 1000 + row * 37 % 100))
        .collect();
    let files = [
        ("t.csv", format!("sample,near,far\n{rows}")),
        ("labels.csv", "sample;label\n=0;=even\n=1;odd\n=20;=even\n=41;odd\n".into()),
        ("new.tsv", "far\tsample\tnear\n1050\tq\t5.2\n".into()),
        ("narrow.csv", "far,other\n1,2\n".into()),
    ];
    files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    assert!(
        run(&folder, "fit t.csv -o p --id-column sample --epochs 200", 0)
            .contains("features table")
    );
    run(&folder, "predict p --labels labels.csv -o out.csv", 0);
    assert!(read(&folder, "out.csv").contains("\n'=2,'=even,"));
    let many = "far,near\n1050,0.2\n".to_owned() + &"1050,5.2\n".repeat(600_000);
    std::fs::write(folder.path().join("many.csv"), many).unwrap();
    run(&folder, "predict p --labels labels.csv --input many.csv -o out.csv", 0);
    let (out, mut row) = (read(&folder, "out.csv"), 0..);
    assert!(
        out.lines().count() == 600_002
            && out
                .lines()
                .skip(1)
                .all(|line| line.starts_with(&format!("{},", row.next().unwrap())))
    );
    assert_eq!(out.lines().filter(|line| line.split(',').nth(1) == Some("odd")).count(), 600_000);
    run(&folder, "predict p --labels labels.csv --input new.tsv -o out.csv", 0);
    assert!(read(&folder, "out.csv").contains("\nq,odd,"));
    assert!(
        run(&folder, "predict p --labels labels.csv --input narrow.csv -o out.csv", 1)
            .contains("no column `near`")
    );
}

#[test]
fn an_addition_knows_rearranged_rows_and_takes_their_labels() {
    let folder = &tempfile::tempdir().unwrap();
    let table = |rows: &mut dyn Iterator<Item = usize>, label: &str| {
        let line = |row| format!("{},{},{label}\n", row * 7 % 101, row * row % 103);
        format!("a,b,label\n{}", String::from_iter(rows.map(line)))
    };
    write(folder, "first.csv", table(&mut (0..60), ""));
    write(folder, "sorted.csv", table(&mut (5..70).rev(), ""));
    write(folder, "filled.csv", table(&mut (20..40), "x"));
    write(folder, "week.csv", table(&mut (58..60).chain(80..100), ""));
    run(folder, "fit first.csv -o p --epochs 2", 0);
    assert!(run(folder, "add p sorted.csv", 0).contains("Added 10 items"));
    assert!(run(folder, "add p filled.csv", 0).contains("all of these items already"));
    let rows = Vec::from_iter((20..40).map(|row| row.to_string()));
    assert_eq!(common::column(folder, "p/labels.csv", "item"), rows);
    assert!(run(folder, "add p week.csv", 0).contains("Added 22 items"));
    assert!(run(folder, "predict p -o p/labels.audit.csv", 1).contains("your own answers"));
}

#[test]
fn a_file_that_moved_within_its_folder_is_not_new_and_is_still_exported() {
    let folder = &common::folder_with_models();
    (0..9).for_each(|number| common::write_photo(folder, &format!("in/a/{number}.png"), number));
    run(folder, "fit in -o p --epochs 2", 0);
    assert!(run(folder, "add p in/a", 0).contains("all of these items already"));
    std::fs::rename(folder.path().join("in/a/3.png"), folder.path().join("in/b.png")).unwrap();
    common::write_photo(folder, "in/copy.png", 4);
    assert!(run(folder, "add p in", 0).contains("Added 1 item;"));
    write(folder, "p/labels.csv", "item,label\na/3.png,red\n");
    run(folder, "export p -o out/", 0);
    let bytes = |name: &str| std::fs::read(folder.path().join(name)).unwrap();
    assert_eq!(bytes("out/red/3.png"), bytes("in/b.png"));
}

#[cfg(unix)]
#[test]
fn bash_completes_commands_and_options() {
    let folder = tempfile::tempdir().unwrap();
    write(&folder, "complete.sh", run(&folder, "completions bash", 0));
    let ask = "source complete.sh; COMP_WORDS=(fewlabel fit --rep); COMP_CWORD=2; \
               _fewlabel fewlabel --rep fit; echo $COMPREPLY";
    let output = std::process::Command::new("bash").current_dir(&folder).args(["-c", ask]).output();
    assert_eq!(output.unwrap().stdout, b"--replace\n");
}
