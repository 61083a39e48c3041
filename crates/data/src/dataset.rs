//! A set of labelled images in memory.

use anyhow::{Result, ensure};
use ndarray::Array2;
use sha2::{Digest, Sha256};

use crate::idx::Idx;

#[derive(Clone, Debug)]
pub struct Dataset {
    pub name: String,
    /// A row for each image, upright, with light ink on black. The training part comes first.
    pub images: Array2<u8>,
    /// (height, width)
    pub image_shape: (usize, usize),
    /// For each image, its place in `classes`.
    pub labels: Vec<u32>,
    pub classes: Vec<String>,
    pub training_count: usize,
    /// Changes whenever an image or a label does.
    pub checksum: String,
    /// For a folder: whether the stored rows and columns were swapped. A named set knows its own.
    pub is_transposed: Option<bool>,
}

impl Dataset {
    /// Joins the (images, labels) of a training part and a test part. Classes are named by their
    /// numbers in the files.
    pub(crate) fn from_parts(name: &str, parts: Vec<(Idx, Idx)>) -> Result<Self> {
        let (mut pixels, mut numbers, mut hasher) = (Vec::new(), Vec::new(), Sha256::new());
        let first_shape = parts[0].0.shape.clone();
        for (images, labels) in parts {
            let (image_file, label_file) = (images.path.display(), labels.path.display());
            ensure!(
                images.shape.len() == 3,
                "{image_file} has {} dimensions, and images have 3",
                images.shape.len()
            );
            ensure!(!images.values.is_empty(), "{image_file} holds no images");
            ensure!(
                images.shape[1..] == first_shape[1..],
                "{image_file} has images of {:?}, and the training part of {:?}",
                &images.shape[1..],
                &first_shape[1..]
            );
            ensure!(
                labels.shape == images.shape[..1],
                "{label_file} has the shape {:?}, but {image_file} has {} images",
                labels.shape,
                images.shape[0]
            );
            hasher.update(images.sha256 + &labels.sha256);
            if pixels.is_empty() {
                pixels = images.values;
            } else {
                pixels.extend(images.values);
            }
            numbers.extend(labels.values);
        }
        let mut distinct = numbers.clone();
        distinct.sort_unstable();
        distinct.dedup();
        Ok(Self {
            name: name.to_owned(),
            images: Array2::from_shape_vec(
                (numbers.len(), first_shape[1] * first_shape[2]),
                pixels,
            )?,
            image_shape: (first_shape[1], first_shape[2]),
            labels: numbers
                .iter()
                .map(|number| distinct.partition_point(|other| other < number) as u32)
                .collect(),
            classes: distinct.iter().map(u8::to_string).collect(),
            training_count: first_shape[0],
            checksum: hex::encode(hasher.finalize()),
            is_transposed: None,
        })
    }

    pub fn set_transposed(&mut self, wanted: bool) -> Result<()> {
        const MARK: &str = "-transposed";
        ensure!(
            self.is_transposed.is_some(),
            "{} is upright already; only a folder can be transposed",
            self.name
        );
        if self.is_transposed.replace(wanted) != Some(wanted) {
            ensure!(
                self.image_shape.0 == self.image_shape.1,
                "only square images can be transposed"
            );
            fewlabel_items::transpose_glyphs(&mut self.images);
            self.checksum = self.checksum.replace(MARK, "") + if wanted { MARK } else { "" };
        }
        Ok(())
    }
}
