//! A second fit into a project's folder must not leave its labels on other items.

use std::path::Path;

use anyhow::{Result, ensure};
use fewlabel_features::into_unit_rows;
use fewlabel_nn::vector::{row, rows, squared_distance};
use ndarray::Axis;

use crate::project::checked;
use crate::{Items, LabelsFile, Names, Project, Values};

/// Between unit vectors. It allows for rounding, and for a slightly wider range of shades.
const SAME_ITEM: f32 = 0.01;

impl Project {
    /// Where the labelling page keeps labels, unless it is told another file.
    pub const LABELS_FILE: &str = "labels.csv";

    /// Fails if `folder` has labels whose names would mean other items among `items`.
    pub fn check_labels_stay_valid(folder: &Path, items: &Items) -> Result<()> {
        let path = folder.join(Self::LABELS_FILE);
        let Some(old) = path.exists().then(|| Self::open(folder).ok()).flatten() else {
            return Ok(());
        };
        // An id stays with its item wherever that moves.
        let has_ids =
            [&old.names, &items.names].iter().all(|names| matches!(names, Names::Texts(_)));
        let now = LabelsFile::read(&path, &items.names, items.id_column.as_deref());
        // `predict` will say what is wrong with labels that cannot be read.
        let (false, Ok(before), Ok(now)) = (has_ids, old.read_labels(&path), now) else {
            return Ok(());
        };
        let labelled: Vec<usize> =
            now.entries().filter(|entry| !entry.label.is_empty()).map(|entry| entry.row).collect();
        let values = match &items.values {
            Values::Images(pixels) => Values::Images(pixels.select(Axis(0), &labelled)),
            Values::Vectors(numbers) => Values::Vectors(numbers.select(Axis(0), &labelled)),
        };
        // Other columns may well describe the same items, so nothing can be told from them.
        if labelled.is_empty() || items.columns != old.columns || old.check_kind(&values).is_err() {
            return Ok(());
        }
        let points = into_unit_rows(old.map.apply(&checked(values)?).items);
        let before = before.entries().filter(|entry| !entry.label.is_empty());
        for (entry, point) in before.zip(rows(points.view())) {
            ensure!(
                squared_distance(point, row(old.pool.points.view(), entry.row)) < SAME_ITEM,
                "line {} of {} would now label another item. Fit into a new folder, or move that file away",
                entry.line,
                path.display()
            );
        }
        Ok(())
    }
}
