//! What an experiment runs on: items, and apart from them their true classes.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use fewlabel_data::Dataset;
use fewlabel_pipeline::{Encoded, FitOptions, Items, Setting, Silent, Values};
use ndarray::ArrayView2;
use sha2::{Digest, Sha256};

/// The class of an item without a label. It stays in the pool, and is neither drawn nor scored.
pub(crate) const UNKNOWN: u32 = u32::MAX;

#[derive(Clone)]
pub struct Data {
    pub(crate) name: String,
    /// They have no labels. The training part comes first.
    pub(crate) items: Encoded,
    pub(crate) options: FitOptions,
    /// For glyphs.
    pub(crate) image_width: usize,
    /// For each item, its place in `classes`.
    pub(crate) labels: Vec<u32>,
    pub(crate) classes: Vec<String>,
    pub(crate) training_count: usize,
    /// Changes whenever an item, a label or the encoder does.
    pub(crate) checksum: String,
}

impl Data {
    pub fn of_images(dataset: Dataset) -> Result<Self> {
        let Dataset {
            name, images, image_shape, labels, classes, training_count, checksum, ..
        } = dataset;
        let options = FitOptions::default();
        let items = Encoded::new(Values::Images(images).into(), &options, None, &Silent)?;
        Ok(Self {
            name,
            items,
            options,
            image_width: image_shape.1,
            labels,
            classes,
            training_count,
            checksum,
        })
    }

    /// In order. Fails unless there are several, which can be asked long before an encoder is done.
    pub fn classes_in(name: &str, items: &Items) -> Result<Vec<String>> {
        let classes =
            Vec::from_iter(BTreeSet::from_iter(items.labels.iter().map(|label| label.1.clone())));
        let fault = match &classes[..] {
            [] => format!("{name} has no labels. They come from class folders or a column `label`"),
            [one] if items.reading.label_column.is_none() => bail!(
                "all labelled items of {name} lie in its folder `{one}`. If the class folders are in there, name that folder"
            ),
            [one] => format!("{name} needs labels of 2 classes or more, and has only `{one}`"),
            _ => return Ok(classes),
        };
        bail!(Setting::LabelColumn.error(fault))
    }

    /// It takes the labels out of `items`. With `has_test_part`, their last input is that.
    pub fn of_items(
        name: &str,
        mut items: Encoded,
        options: FitOptions,
        has_test_part: bool,
    ) -> Result<Self> {
        let classes = Self::classes_in(name, &items.items)?;
        let given = std::mem::take(&mut items.items.labels);
        let mut labels = vec![UNKNOWN; items.items.count()];
        given.iter().for_each(|(row, label)| {
            labels[*row] = classes.partition_point(|class| class < label) as u32
        });
        let test_part = items
            .items
            .inputs
            .last()
            .filter(|_| has_test_part)
            .map_or(0, |input| input.taken_count());
        let checksum = hex::encode(Sha256::digest(serde_json::to_vec(&(
            items.fingerprint(),
            &options,
            &labels,
            &classes,
        ))?));
        let (name, training_count) = (name.to_owned(), labels.len() - test_part);
        Ok(Self {
            name,
            items,
            options,
            image_width: fewlabel_items::SIDE,
            labels,
            classes,
            training_count,
            checksum,
        })
    }

    pub fn class_count(&self) -> usize {
        self.classes.len()
    }

    pub fn labelled_count(&self) -> usize {
        self.labels.iter().filter(|&&class| class != UNKNOWN).count()
    }

    pub(crate) fn glyphs(&self) -> Result<ArrayView2<'_, u8>> {
        match &self.items.items.values {
            Values::Images(pixels) => Ok(pixels.view()),
            other => bail!(
                "that needs glyphs, and the items are {}; their features are `refined` and `encoded`",
                other.form()
            ),
        }
    }

    /// With only `rows`, which ascend.
    pub(crate) fn select(mut self, rows: &[usize]) -> Self {
        let mut hasher = Sha256::new_with_prefix(&self.checksum);
        rows.iter().for_each(|&row| hasher.update((row as u64).to_le_bytes()));
        self.items.remove(&Vec::from_iter(
            (0..self.labels.len()).filter(|row| rows.binary_search(row).is_err()),
        ));
        Self {
            labels: rows.iter().map(|&row| self.labels[row]).collect(),
            training_count: rows.partition_point(|&row| row < self.training_count),
            checksum: hex::encode(hasher.finalize()),
            ..self
        }
    }
}
