//! A second fit into a project's folder must not leave its labels on other items.

use std::path::Path;

use anyhow::{Result, ensure};
use fewlabel_features::into_unit_rows;
use fewlabel_nn::vector::{row, rows, squared_distance};
use ndarray::Axis;

use crate::project::checked;
use crate::{Items, Names, Project, Values};

/// Between unit vectors. It allows for rounding, and for a slightly wider range of shades.
const SAME_ITEM: f32 = 0.01;

impl Project {
    /// Where the labelling page keeps labels, unless it is told another file.
    pub const LABELS_FILE: &str = "labels.csv";

    /// Fails if `folder` has labels by row number, and `items` has other items in those rows.
    pub fn check_labels_stay_valid(folder: &Path, items: &Items) -> Result<()> {
        let path = folder.join(Self::LABELS_FILE);
        let Some(old) = path.exists().then(|| Self::open(folder).ok()).flatten() else {
            return Ok(());
        };
        let (Names::Rows(_), Names::Rows(count), Ok(file)) =
            (&old.names, &items.names, old.read_labels(&path))
        else {
            return Ok(());
        };
        let labelled: Vec<usize> =
            file.labels().iter().map(|label| label.0).filter(|row| row < count).collect();
        let values = match &items.values {
            Values::Images(pixels) => Values::Images(pixels.select(Axis(0), &labelled)),
            Values::Vectors(numbers) => Values::Vectors(numbers.select(Axis(0), &labelled)),
        };
        // Other columns may well describe the same items, so nothing can be told from them.
        if labelled.is_empty() || items.columns != old.columns || old.check_kind(&values).is_err() {
            return Ok(());
        }
        let points = into_unit_rows(old.map.apply(&checked(values)?).items);
        for (&item, point) in labelled.iter().zip(rows(points.view())) {
            ensure!(
                squared_distance(point, row(old.pool.points.view(), item)) < SAME_ITEM,
                "{} has labels by row number, and row {item} now holds another item. Fit into a new folder, or move that file away",
                path.display()
            );
        }
        Ok(())
    }
}
