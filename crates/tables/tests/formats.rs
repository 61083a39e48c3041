//! Stored results open whole.

use std::path::Path;

use fewlabel_tables::{About, Run, Tables, read_about};

fn sample() -> (Tables, About) {
    let run = Run {
        method: "gmvae".into(),
        n_clusters: Some(100),
        n_labels: 291,
        accuracy: 0.5,
        ..Run::default()
    };
    (
        Tables { runs: vec![run, Run::default()], ..Tables::default() },
        About { dataset: "digits".into(), ..About::default() },
    )
}

#[test]
fn results_of_format_1_open() {
    let folder = Path::new("tests/fixtures/results-1");
    assert_eq!((Tables::read(folder).unwrap(), read_about(folder).unwrap().unwrap()), sample());
}

#[test]
fn a_table_that_has_become_empty_leaves_no_stale_file() {
    let (folder, (tables, about)) = (tempfile::tempdir().unwrap(), sample());
    tables.write(folder.path(), &about).unwrap();
    assert_eq!(Tables::read(folder.path()).unwrap(), tables);
    Tables::default().write(folder.path(), &about).unwrap();
    assert_eq!(read_about(folder.path()).unwrap(), None);
}
