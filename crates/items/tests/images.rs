//! Arrays and image folders in their many forms.

use std::io::Write;
use std::path::Path;

use fewlabel_items::{Items, ReadOptions, Values};
use image::{DynamicImage, GrayImage, ImageEncoder, Rgba, RgbaImage};
use ndarray::{Array2, Axis};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn read(path: &Path) -> Result<Items, String> {
    Items::read(path, &ReadOptions::default()).map_err(|error| format!("{error:#}"))
}

fn read_bytes(name: &str, bytes: &[u8]) -> Result<Values, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), bytes).unwrap();
    Ok(read(&folder.path().join(name))?.values)
}

/// By the format's description.
fn npy(kind: &str, is_fortran: bool, shape: &str, values: &[u8]) -> Vec<u8> {
    let header = format!(
        "{{'descr': '{kind}', 'fortran_order': {}, 'shape': {shape}, }}\n",
        if is_fortran { "True" } else { "False" }
    );
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), values]
        .concat()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), ..ProptestConfig::default() })]

    #[test]
    fn every_type_and_order_gives_the_same_vectors(
        kind in prop::sample::select(&["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"][..]),
        [is_big, is_fortran, is_zipped]: [bool; 3],
        numbers in prop::collection::vec(0..100_u8, 6),
        cut in 1..7_usize,
    ) {
        let values = Array2::from_shape_vec((2, 3), numbers).unwrap();
        let encode = |&number: &u8| {
            let mut bytes = match kind {
                "f2" => npyz::half::f16::from(number).to_le_bytes().to_vec(),
                "f4" => f32::from(number).to_le_bytes().to_vec(),
                "f8" => f64::from(number).to_le_bytes().to_vec(),
                _ => u64::from(number).to_le_bytes()[..kind[1..].parse().unwrap()].to_vec(),
            };
            if is_big {
                bytes.reverse();
            }
            bytes
        };
        let stored: Vec<u8> = if is_fortran { values.t() } else { values.view() }.iter().flat_map(encode).collect();
        let file = npy(&format!("{}{kind}", if is_big { '>' } else { '<' }), is_fortran, "(2, 3)", &stored);
        let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
        for (name, bytes) in [("y.npy", &npy("|u1", false, "(2,)", &[0, 1])), ("x.npy", &file)] {
            archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
            archive.write_all(bytes).unwrap();
        }
        let found = if is_zipped { read_bytes("a.npz", archive.finish().unwrap().get_ref()) } else { read_bytes("a.npy", &file) };
        assert_eq!(found.unwrap(), Values::Vectors(values.mapv(f32::from)));
        assert!(read_bytes("a.npy", &file[..file.len() - cut]).unwrap_err().contains("cut short"));
    }
}

#[test]
fn bad_arrays_are_named() {
    let nan: Vec<u8> = [0.0, 1.0, f32::NAN, 2.0].into_iter().flat_map(f32::to_le_bytes).collect();
    let cases = [
        ("(2, 2)", "[1, 0] is NaN"),
        ("(0, 2)", "no items"),
        ("(4,)", "2 dimensions"),
        ("(4000000, 4000)", "limit"),
    ];
    for (shape, cause) in cases {
        let message = read_bytes("a.npy", &npy("<f4", false, shape, &nan)).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
}

/// An L on a square of `side` with `margin` around it.
fn is_ink(x: u32, y: u32, side: u32, margin: u32) -> bool {
    let [x, y] = [x, y].map(|place| (place as f32 - margin as f32) / side as f32);
    (0.0..1.0).contains(&y) && (0.0..0.25).contains(&x)
        || (0.75..1.0).contains(&y) && (0.0..0.75).contains(&x)
}

fn scan(side: u32, margin: u32, ink: [u8; 4], paper: [u8; 4]) -> DynamicImage {
    RgbaImage::from_fn(side + 2 * margin, side + 3 * margin, |x, y| {
        Rgba(if is_ink(x, y, side, margin) { ink } else { paper })
    })
    .into()
}

#[test]
fn an_array_of_dark_glyphs_equals_one_of_light_glyphs() {
    let light =
        GrayImage::from_fn(28, 28, |x, y| [255 * u8::from(is_ink(x, y, 20, 4))].into()).into_raw();
    let dark: Vec<u8> = light.iter().flat_map(|shade| [255 - shade; 3]).collect();
    let expected = Values::Images(Array2::from_shape_vec((1, 784), light.clone()).unwrap());
    assert_eq!(read_bytes("a.npy", &npy("|u1", false, "(1, 28, 28)", &light)).unwrap(), expected);
    assert_eq!(read_bytes("a.npy", &npy("|u1", false, "(1, 28, 28, 3)", &dark)).unwrap(), expected);
}

#[test]
fn scans_of_one_glyph_come_out_alike() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    std::fs::create_dir_all(at("sub/.hidden")).unwrap();
    let (black, white, clear) = ([0, 0, 0, 255], [255; 4], [0; 4]);
    let plain = scan(48, 8, black, white).to_rgb8();
    for name in ["a.png", "b.JPG", "c.bmp", "d.tiff", "sub/e.webp", "sub/.hidden/f.png", ".g.png"] {
        plain.save(at(name)).unwrap();
    }
    scan(400, 150, [20, 30, 140, 255], [230, 220, 200, 255])
        .to_rgb16()
        .save(at("large.png"))
        .unwrap();
    for (name, ink, paper) in
        [("light.png", white, black), ("clear.png", black, clear), ("chalk.png", white, clear)]
    {
        scan(32, 20, ink, paper).save(at(name)).unwrap();
    }
    image::imageops::crop_imm(&plain, 8, 8, 36, 48).to_image().save(at("tight.png")).unwrap();
    let mut dim = scan(48, 8, black, white).to_luma16();
    dim.iter_mut().for_each(|shade| *shade /= 64);
    dim.save(at("ten-bits.png")).unwrap();
    let mut specked = scan(48, 40, black, white).to_luma8();
    specked.put_pixel(125, 3, [0].into());
    specked.save(at("specked.png")).unwrap();
    // EXIF orientation 6 asks for a quarter turn to the right.
    let mut encoder =
        image::codecs::jpeg::JpegEncoder::new(std::fs::File::create(at("turned.jpg")).unwrap());
    encoder
        .set_exif_metadata(
            b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0".to_vec(),
        )
        .unwrap();
    image::imageops::rotate270(&plain).write_with_encoder(encoder).unwrap();
    std::fs::write(at("notes.txt"), "text").unwrap();
    std::fs::write(at("broken.png"), "text").unwrap();

    let Items { values: Values::Images(pixels), names, notes, .. } = read(folder.path()).unwrap()
    else {
        panic!("not images")
    };
    assert_eq!((names.count(), names.of(9)), (13, "sub/e.webp".into()));
    assert!(notes.len() == 2 && notes[0].text.contains("broken.png"), "{notes:?}");
    let pixels = pixels.mapv(f32::from);
    for (row, error) in (&pixels - &pixels.row(0)).abs().sum_axis(Axis(1)).into_iter().enumerate() {
        assert!(error < 0.2 * pixels.row(0).sum(), "{} differs by {error}", names.of(row));
    }
}
