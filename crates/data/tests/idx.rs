//! IDX files as people keep them, whole and damaged.

use std::io::Write;

use fewlabel_data::{Store, idx};
use flate2::{Compression, write::GzEncoder};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn encode(shape: &[u32], values: &[u8], is_gzipped: bool) -> Vec<u8> {
    let sizes = shape.iter().flat_map(|size| size.to_be_bytes());
    let plain: Vec<u8> = [0, 0, 8, shape.len() as u8]
        .into_iter()
        .chain(sizes)
        .chain(values.iter().copied())
        .collect();
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(&plain).unwrap();
    if is_gzipped { encoder.finish().unwrap() } else { plain }
}

fn read(bytes: &[u8]) -> Result<idx::Idx, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let named = |error| {
        format!("{error:#}")
            .strip_prefix(&format!("cannot read {}", file.path().display()))
            .unwrap()
            .to_owned()
    };
    idx::read(file.path()).map_err(named)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), ..ProptestConfig::default() })]

    #[test]
    fn a_whole_file_reads_back_and_a_cut_one_says_so(shape in prop::collection::vec(1..6_u32, 1..4), is_gzipped: bool, cut: usize) {
        let values: Vec<u8> = (0..shape.iter().product::<u32>()).map(|place| place as u8).collect();
        let bytes = encode(&shape, &values, is_gzipped);
        assert_eq!(read(&bytes).unwrap().values, values);
        let message = read(&bytes[..cut % bytes.len()]).unwrap_err();
        assert!(message.contains("cut short"), "{message}");
    }
}

#[test]
fn a_shape_past_the_limit_is_refused_at_once() {
    assert!(read(&encode(&[u32::MAX; 3], &[], false)).unwrap_err().contains("limit"));
}

#[test]
fn both_spellings_of_a_name_give_the_same_set() {
    let load = |images: &str, labels: &str, label_count: u32| {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(
            folder.path().join(images),
            encode(&[2, 1, 2], &[1, 2, 3, 4], images.ends_with("gz")),
        )
        .unwrap();
        std::fs::write(
            folder.path().join(labels),
            encode(&[label_count], &[7, 3, 3][..label_count as usize], false),
        )
        .unwrap();
        Store { root: folder.path().into(), mirror: None }
            .load(folder.path().to_str().unwrap(), &|_, _, _| {})
    };
    let plain = load("train-images-idx3-ubyte", "train-labels-idx1-ubyte", 2).unwrap();
    let other = load("Kana-Train-Images.idx3-ubyte.gz", "kana-train-labels.idx1-ubyte", 2).unwrap();
    assert_eq!((&plain.checksum, &plain.images), (&other.checksum, &other.images));
    assert_eq!((plain.labels, plain.classes), (vec![1, 0], vec!["3".to_owned(), "7".to_owned()]));
    assert!(
        load("train-images-idx3-ubyte", "train-labels-idx1-ubyte", 3)
            .unwrap_err()
            .to_string()
            .contains("has 2 images")
    );
}
