//! Fuzzes every reader with damaged copies of a sound file, and reads sound ones in batches.
//! `PROPTEST_CASES=100000` makes a long run.

mod common;

use std::io::{Cursor, Write};
use std::path::Path;
use std::sync::LazyLock;

use common::{parquet, register};
use fewlabel_items::{Items, LabelsFile, Names, ReadOptions, Values, read_class_shares};
use polars::prelude::{NamedFrom, Series};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

const WIDTH: usize = 16;

fn number(row: usize, column: usize) -> u8 {
    ((row * 7 + column * column * 13) % 251) as u8
}

/// `count` rows of [`number`] in each format, with a name for the file.
fn files(count: usize) -> Vec<(&'static str, Vec<u8>)> {
    let row = |row| (0..WIDTH).map(move |column| number(row, column));
    let by_rows: Vec<u8> = (0..count).flat_map(row).collect();
    let by_columns: Vec<u8> =
        (0..WIDTH).flat_map(|column| (0..count).map(move |row| number(row, column))).collect();
    let npy = |order: &str, shape: &str, values: &[u8]| {
        let header = format!(
            "{{'descr': '|u1', 'fortran_order': {order}, 'shape': ({count}, {shape}), }}\n"
        );
        [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), values]
            .concat()
    };
    let mut npz = zip::ZipWriter::new(Cursor::new(Vec::new()));
    npz.start_file("x.npy", zip::write::SimpleFileOptions::default()).unwrap();
    npz.write_all(&npy("True", "16", &by_columns)).unwrap();
    let idx = [0x802, count as u32, WIDTH as u32].map(u32::to_be_bytes).concat();

    // The ids hold line breaks, so that some fall on the edge of a piece of text.
    let id = |row: usize| format!("a\n\n{row}");
    let names = Vec::from_iter((0..WIDTH).map(|column| format!("x{column}")));
    let line = |place| {
        format!(
            "\"{}\";{}\r\n",
            id(place),
            Vec::from_iter(row(place).map(|value| format!("{value},0"))).join(";")
        )
    };
    let csv = format!(
        "A title\r\nid;{}\r\n{}Total;0\r\n\r\n",
        names.join(";"),
        String::from_iter((0..count).map(line))
    );

    let ids = || Series::new("id".into(), Vec::from_iter((0..count).map(id)));
    let column = |(name, values): (&String, &[u8])| {
        Series::new(name.into(), Vec::from_iter(values.iter().map(|&value| f32::from(value))))
    };
    let lists =
        Vec::from_iter((0..count).map(|place| Series::from_iter(row(place).map(f32::from))));
    let object = |place| format!("{{\"x\": {:?}}}\n", Vec::from_iter(row(place)));
    vec![
        ("a.npy", npy("False", "16", &by_rows)),
        ("a.npz", npz.finish().unwrap().into_inner()),
        ("a.idx", [idx, by_rows.clone()].concat()),
        ("a.csv", csv.into()),
        ("a.jsonl", String::from_iter((0..count).map(object)).into()),
        (
            "a.parquet",
            parquet(
                names.iter().zip(by_columns.chunks(count)).map(column).chain([ids()]).collect(),
            ),
        ),
        ("list.parquet", parquet(vec![Series::new("x".into(), lists), ids()])),
        ("images.npy", npy("False", "4, 4", &by_rows)),
    ]
}

static SOUND: LazyLock<Vec<(&str, Vec<u8>)>> = LazyLock::new(|| {
    let mut files = files(6);
    files.push(("labels.csv", b"item,label,share\n0,\"a,b\",3\n1,'=c,4%\n2,,1\n".into()));
    let glyph = image::GrayImage::from_fn(12, 12, |x, y| [if x == y { 0 } else { 255 }].into());
    let mut book = rust_xlsxwriter::Workbook::new();
    book.add_worksheet()
        .write_row_matrix(0, 0, [["item", "label"], ["0", "a"], ["1", "b"]])
        .unwrap();
    files.push(("a.xlsx", book.save_to_buffer().unwrap()));
    for name in ["a.gif", "a.png", "a.bmp", "a.jpg", "a.tiff", "a.webp"] {
        let mut file = Cursor::new(Vec::new());
        image::DynamicImage::from(glyph.clone())
            .to_rgb8()
            .write_to(&mut file, image::ImageFormat::from_path(name).unwrap())
            .unwrap();
        files.push((name, file.into_inner()));
    }
    files
});

fn check_reading(path: &Path) {
    match Items::read(path, &ReadOptions::default()) {
        Ok(Items { values, names, .. }) => {
            assert!(values.dim().0 > 0 && names.count() == values.dim().0);
            assert!(
                !matches!(values, Values::Vectors(numbers) if numbers.iter().any(|number| !number.is_finite()))
            );
        }
        // Only a library's panic may be caught: text is ours to parse.
        Err(error) => {
            assert!(path.extension().unwrap() != "csv" || !format!("{error:#}").contains("damaged"))
        }
    }
    if let Ok(file) = LabelsFile::read(path, &register(Names::Rows(5)), None) {
        assert!(file.labels().iter().all(|label| label.0 < 5));
    }
    assert!(read_class_shares(path, None).unwrap_or_default().iter().all(|share| share.1 > 0.0));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn damage_gives_sound_items_or_an_error(
        file: Index,
        edits in prop::collection::vec((any::<Index>(), 0..4, prop_oneof![any::<u8>(), prop::sample::select(&b"\0\xff\x7f9\"\n\r,;[]("[..])]), 1..5),
    ) {
        let (name, mut bytes) = file.get(&SOUND).clone();
        for (place, kind, byte) in edits {
            let place = place.index(bytes.len());
            match kind {
                0 => bytes.insert(place, byte),
                1 if byte < 64 => bytes.truncate(place + 1),
                _ => bytes[place] = byte,
            }
        }
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(name), bytes).unwrap();
        check_reading(&folder.path().join(name));
    }
}

#[test]
fn batches_hold_the_items_of_a_whole_read() {
    let (folder, count) = (tempfile::tempdir().unwrap(), 70_000);
    for (name, bytes) in files(count) {
        let (path, options) = (folder.path().join(name), ReadOptions::default());
        std::fs::write(&path, bytes).unwrap();
        let whole = Items::read(&path, &options).unwrap();
        if let Some(numbers) = whole.values.numbers() {
            assert!(
                numbers
                    .indexed_iter()
                    .all(|((row, column), &found)| found == f32::from(number(row, column))),
                "{name}"
            );
        }
        let mut first = 0;
        let options = ReadOptions { like: Some(whole.reading.clone()), ..options };
        for batch in Items::read_in_batches(&path, &options).unwrap().map(Result::unwrap) {
            let rows = first..first + batch.count();
            assert!(batch.values == whole.values.select(&Vec::from_iter(rows.clone())), "{name}");
            assert!(batch.fingerprints == whole.fingerprints[rows], "{name}");
            assert!(
                batch.reading.id_column.is_none() || batch.names.of(0) == format!("a\n\n{first}"),
                "{name}"
            );
            first += batch.names.count();
        }
        assert_eq!((first, whole.names.count()), (count, count), "{name}");
    }
}

#[test]
fn a_fault_far_down_is_named_by_its_line() {
    let folder = tempfile::tempdir().unwrap();
    let (path, rows) = (folder.path().join("t.csv"), "1.5,2.5\r\n\r\n".repeat(100_000));
    for (fault, cause) in [
        (&b"x,1"[..], "200002: `a` has `x`"),
        (b"\xff,1", "200002 is not UTF-8"),
        (b"\"1,1", "200002: a quote"),
    ] {
        std::fs::write(
            &path,
            [b"a,b\r\n", rows.as_bytes(), fault, b"\r\n", rows.as_bytes()].concat(),
        )
        .unwrap();
        let message = format!("{:#}", Items::read(&path, &ReadOptions::default()).unwrap_err());
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_workbook_past_a_limit_is_refused() {
    let path = tempfile::Builder::new().suffix(".xlsx").tempfile().unwrap().into_temp_path();
    let refusal = |bytes: &[u8]| {
        std::fs::write(&path, bytes).unwrap();
        Items::read(&path, &ReadOptions::default()).err().unwrap().to_string()
    };
    let mut book = rust_xlsxwriter::Workbook::new();
    book.add_worksheet().write(0, 0, "a").unwrap().write(999_999, 100, "stray").unwrap();
    let mut bytes = book.save_to_buffer().unwrap();
    assert!(refusal(&bytes).contains("100000000"), "{}", refusal(&bytes));
    // The unpacked size of the first part, in the zip's directory.
    let entry = bytes.windows(4).position(|word| word == b"PK\x01\x02").unwrap();
    bytes[entry + 24..][..4].copy_from_slice(&4_000_000_001_u32.to_le_bytes());
    assert!(refusal(&bytes).contains("over the limit"), "{}", refusal(&bytes));
}

#[test]
fn a_large_column_of_lists_is_read_in_order_by_any_number_of_threads() {
    let expected =
        ndarray::Array2::from_shape_fn((3001, 64), |(row, column)| (row * 64 + column) as f32);
    let lists =
        Vec::from_iter(expected.outer_iter().map(|row| Series::from_iter(row.iter().copied())));
    let path = tempfile::Builder::new().suffix(".parquet").tempfile().unwrap().into_temp_path();
    std::fs::write(&path, parquet(vec![Series::new("x".into(), lists)])).unwrap();
    for threads in [1, 3, 5] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let items = pool.install(|| Items::read(&path, &ReadOptions::default())).unwrap();
        assert!(items.values.numbers() == Some(expected.view()), "{threads} threads");
    }
}
