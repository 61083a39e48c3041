//! For every kind of input: labels stay on their items from fit to fit, and an item's answer does not
//! depend on the others in its file.

use std::path::{Path, PathBuf};

use fewlabel_encoders::tiny;
use fewlabel_pipeline::{
    Error, Features, FitOptions, Items, LabelsFile, OnChange, PredictOptions, Project,
    ProjectFolder, ReadOptions, Setting, Silent,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Vectors,
    GlyphArray,
    Table,
    TableWithIds,
    Lines,
    TextFiles,
    Scans,
    Photos,
}
use Kind::*;

const KINDS: [Kind; 8] =
    [Vectors, GlyphArray, Table, TableWithIds, Lines, TextFiles, Scans, Photos];

/// Two strokes, whose places tell the `content` of up to 60.
fn glyph(content: usize) -> Vec<u8> {
    let is_ink = |x: usize, y: usize| {
        let is_inside = (4..24).contains(&x) && (4..24).contains(&y);
        is_inside && (x / 2 == 2 + content % 10 || y / 3 == 2 + content / 10)
    };
    (0..784).map(|pixel| 255 * u8::from(is_ink(pixel % 28, pixel / 28))).collect()
}

/// Writes an item for each of `contents`. Its name tells only its place.
fn save(kind: Kind, root: &Path, contents: &[usize]) -> PathBuf {
    let file = |name: &str, bytes: Vec<u8>| {
        std::fs::write(root.join(name), bytes).map(|()| root.join(name)).unwrap()
    };
    let npy = |shape: &str, item: &dyn Fn(usize) -> Vec<u8>| {
        let header = format!(
            "{{'descr': '|u1', 'fortran_order': False, 'shape': ({}, {shape}), }}\n",
            contents.len()
        );
        let values = Vec::from_iter(contents.iter().flat_map(|&content| item(content)));
        file(
            "a.npy",
            [
                b"\x93NUMPY\x01\x00",
                &(header.len() as u16).to_le_bytes()[..],
                header.as_bytes(),
                &values,
            ]
            .concat(),
        )
    };
    let lines = |line: &dyn Fn(usize, usize) -> String| {
        String::from_iter(
            contents.iter().enumerate().map(|(place, &content)| line(place, content) + "\n"),
        )
    };
    let text = |content: usize| format!("this is the message with the number {content}");
    let row = |content: usize| format!("{content},250\t{}", ["north", "south"][content % 2]);
    let folder = |write: &dyn Fn(PathBuf, usize)| {
        std::fs::remove_dir_all(root.join("files")).ok();
        std::fs::create_dir(root.join("files")).unwrap();
        contents
            .iter()
            .enumerate()
            .for_each(|(place, &content)| write(root.join(format!("files/{place:02}")), content));
        root.join("files")
    };
    match kind {
        Vectors => npy("3", &|content| vec![content as u8, (content * 7 % 11) as u8, 1]),
        GlyphArray => npy("28, 28", &glyph),
        Table => file("a.tsv", format!("size\tside\n{}", lines(&|_, content| row(content))).into()),
        TableWithIds => file(
            "a.tsv",
            format!(
                "id\tsize\tside\n{}",
                lines(&|place, content| format!("r{place}\t{}", row(content)))
            )
            .into(),
        ),
        Lines => file("a.txt", lines(&|_, content| text(content)).into()),
        TextFiles => folder(&|path, content| {
            std::fs::write(path.with_extension("txt"), text(content)).unwrap()
        }),
        Scans | Photos => folder(&|path, content| {
            image::GrayImage::from_raw(28, 28, glyph(content))
                .unwrap()
                .save(path.with_extension("png"))
                .unwrap()
        }),
    }
}

fn fit(kind: Kind, root: &Path, contents: &[usize], on_change: OnChange) -> Result<Project, Error> {
    let model = root.join("model");
    let has_model = match kind {
        Photos => tiny::write_photo_model(&model, 0).is_ok(),
        Lines | TextFiles => tiny::write_text_model(&model, 0).is_ok(),
        _ => false,
    };
    let options = FitOptions {
        features: (kind == Photos).then_some(Features::Photos),
        encoder: has_model.then(|| model.to_string_lossy().into()),
        clusters: Some(2),
        epochs: Some(1),
        ..FitOptions::default()
    };
    let items = options.read(&[save(kind, root, contents)], &ReadOptions::default(), &Silent)?;
    ProjectFolder(root.join("project")).fit(items, &options, on_change, &Silent)
}

/// Two of them are equal, and have different labels.
const BEFORE: [usize; 12] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 10];

fn contents_after() -> impl Strategy<Value = Vec<usize>> {
    let fates = prop::collection::vec(0..8_usize, BEFORE.len());
    let changed = fates.prop_map(|fates| {
        let fate = |(content, fate): (usize, usize)| match fate {
            0 => vec![],
            1 => vec![content + 20],
            2 => vec![content, content + 40],
            _ => vec![content],
        };
        Vec::from_iter(BEFORE.into_iter().zip(fates).flat_map(fate))
    });
    prop_oneof![
        changed.clone(),
        changed.prop_shuffle(),
        (4..12_usize).prop_map(|count| BEFORE[..count].to_vec())
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_label_reaches_another_item_and_those_of_unchanged_items_arrive(after in contents_after()) {
        for kind in KINDS {
            let root = tempfile::tempdir().unwrap();
            let (own, elsewhere) = (root.path().join("project/labels.csv"), root.path().join("labels.csv"));
            let old = fit(kind, root.path(), &BEFORE, OnChange::Refuse).unwrap();
            let (register, mut written) = (&old.corpus().register, LabelsFile::for_path(&elsewhere));
            let typed = (0..BEFORE.len()).map(|row| format!("{},{row}\n", register.names.of(row)));
            std::fs::write(&own, format!("item,label\n{}", String::from_iter(typed))).unwrap();
            (0..BEFORE.len()).for_each(|row| written.set(row, &row.to_string(), register));
            std::fs::write(&elsewhere, written.to_bytes().unwrap()).unwrap();

            let new = fit(kind, root.path(), &after, OnChange::Refuse).unwrap_or_else(|error| {
                std::assert_matches!(error, Error::Unsettled { setting: Setting::ChangedItems, .. }, "{kind:?}");
                fit(kind, root.path(), &after, OnChange::Replace).unwrap()
            });
            let outside = LabelsFile::read_unchecked(&elsewhere, &new.corpus().register, None).unwrap();
            for file in [new.read_labels(&own).unwrap(), outside] {
                let arrived = Vec::from_iter(file.entries().map(|entry| (entry.row, entry.label.parse::<usize>().unwrap())));
                assert!(arrived.iter().all(|&(row, was)| after[row] == BEFORE[was]), "{kind:?}: {arrived:?}");
                for (was, content) in BEFORE.iter().enumerate() {
                    let is_single = |all: &[usize]| all.iter().filter(|&other| other == content).count() == 1;
                    let must_arrive = after.get(was) == Some(content) || is_single(&BEFORE) && is_single(&after);
                    assert!(!must_arrive || arrived.iter().any(|label| label.1 == was), "{kind:?} lost {was}");
                }
            }
        }
    }
}

#[test]
fn an_item_gets_the_same_answer_alone_as_in_any_batch() {
    for kind in KINDS {
        let root = tempfile::tempdir().unwrap();
        let project = fit(kind, root.path(), &Vec::from_iter(0..40), OnChange::Refuse).unwrap();
        let labels = Vec::from_iter((0..6).map(|row| (7 * row, (row % 3).to_string())));
        let predictor = project.predictor(&labels, &PredictOptions::default()).unwrap();
        let answers = |contents: &[usize]| {
            let items =
                Items::read(&save(kind, root.path(), contents), &project.read_options()).unwrap();
            predictor.predict_items(items, None, &Silent).unwrap().1
        };
        let batch = [41, 3, 59, 17, 0, 44, 52, 30];
        for (content, together) in batch.into_iter().zip(answers(&batch)) {
            let alone = answers(&[content])[0];
            assert!(
                alone.label == together.label
                    && (alone.confidence - together.confidence).abs() < 1e-4,
                "{kind:?}: {alone:?}, {together:?}"
            );
        }
    }
}
