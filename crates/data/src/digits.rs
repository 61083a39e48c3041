//! The UCI digits (Alpaydin and Kaynak): 1,797 images of 8 x 8 that ship inside the binary.

use image::GrayImage;
use image::imageops::{FilterType, resize};
use ndarray::Array2;
use sha2::{Digest, Sha256};

use crate::Dataset;

const STORED_SIDE: u32 = 8;
const DARKEST: f32 = 16.0;
const SIDE: usize = 28;

/// Enlarged to 28 x 28. The set has no test part of its own, so its last fifth serves.
pub(crate) fn load() -> Dataset {
    let digits = smartcore::dataset::digits::load_dataset();
    let enlarge = |cells: &[f32]| {
        let bytes = cells.iter().map(|ink| (ink / DARKEST * 255.0).round() as u8).collect();
        let small = GrayImage::from_raw(STORED_SIDE, STORED_SIDE, bytes).expect("64 cells");
        resize(&small, SIDE as u32, SIDE as u32, FilterType::Triangle).into_raw()
    };
    let pixels: Vec<u8> = digits.data.chunks(digits.num_features).flat_map(enlarge).collect();
    Dataset {
        name: "digits".into(),
        checksum: hex::encode(Sha256::digest(&pixels)),
        images: Array2::from_shape_vec((digits.num_samples, SIDE * SIDE), pixels)
            .expect("whole images"),
        image_shape: (SIDE, SIDE),
        labels: digits.target.iter().map(|&digit| digit as u32).collect(),
        classes: (0..10).map(|digit| digit.to_string()).collect(),
        is_transposed: None,
        training_count: digits.num_samples * 4 / 5,
    }
}
