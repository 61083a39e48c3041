//! A second fit into a project's folder must not leave its labels on other items.

use std::path::Path;

use anyhow::{Result, ensure};
use fewlabel_features::into_unit_rows;
use fewlabel_items::Entry;
use fewlabel_nn::vector::{row, squared_distance};
use ndarray::Axis;

use crate::project::checked;
use crate::{Items, LabelsFile, Names, Progress, Project, Values};

/// Between unit vectors. It allows for rounding, and for a slightly wider range of shades.
const SAME_ITEM: f32 = 0.01;
const WAY_OUT: &str = "Fit into a new folder, or move that file away";

impl Project {
    /// Where the labelling page keeps labels, unless it is told another file.
    pub const LABELS_FILE: &str = "labels.csv";

    /// Fails if `folder` has labels whose names would mean other items among `items`. Where that
    /// cannot be told, it says so.
    pub fn check_labels_stay_valid(
        folder: &Path,
        items: &Items,
        progress: &dyn Progress,
    ) -> Result<()> {
        let labels = folder.join(Self::LABELS_FILE);
        for path in [labels.with_extension("audit.csv"), labels] {
            // `predict` will say what is wrong with labels that cannot be read.
            let Ok(file) = LabelsFile::read(&path, &items.names, items.id_column.as_deref()) else {
                continue;
            };
            let now = labelled(&file);
            if !now.is_empty()
                && !Self::open(folder).map_or(Ok(false), |old| old.vouches(&path, &now, items))?
            {
                progress.say(&format!(
                    "check that the labels in {} are those of these items",
                    path.display()
                ));
            }
        }
        Ok(())
    }

    /// Whether the labels in `path` are known to keep their items. Fails if they are known not to.
    fn vouches(&self, path: &Path, now: &[&Entry], items: &Items) -> Result<bool> {
        // An id stays with its item wherever that moves.
        if [&self.names, &items.names].iter().all(|names| matches!(names, Names::Texts(_))) {
            return Ok(true);
        }
        let Ok(file) = self.read_labels(path) else { return Ok(false) };
        let pairs =
            Vec::from_iter(labelled(&file).iter().zip(now).map(|(old, new)| (old.row, new.row)));
        let Some(same) = self.are_same(&pairs, items)? else {
            ensure!(
                self.names.count() == items.names.count(),
                "{} has labels for {} items of another kind. {WAY_OUT}",
                path.display(),
                self.names.count()
            );
            return Ok(false);
        };
        for (entry, is_same) in now.iter().zip(same) {
            ensure!(
                is_same,
                "line {} of {} would now label another item. {WAY_OUT}",
                entry.line,
                path.display()
            );
        }
        Ok(true)
    }

    /// For (own row, row of `items`) pairs. `None` if the two have nothing to be compared by.
    fn are_same(&self, pairs: &[(usize, usize)], items: &Items) -> Result<Option<Vec<bool>>> {
        if let (Values::Vectors(old), Values::Vectors(new)) = (&self.shown, &items.values)
            && self.columns != items.columns
            && (old.ncols(), new.ncols()) == (self.columns.len(), items.columns.len())
        {
            let find =
                |(own, name)| Some((own, items.columns.iter().position(|other| other == name)?));
            let shared: Vec<_> = self.columns.iter().enumerate().filter_map(find).collect();
            let is_same =
                |&(a, b): &(usize, usize)| shared.iter().all(|&(x, y)| old[[a, x]] == new[[b, y]]);
            return Ok((!shared.is_empty()).then(|| pairs.iter().map(is_same).collect()));
        }
        if items.columns != self.columns || self.check_kind(&items.values).is_err() {
            return Ok(None);
        }
        let rows = Vec::from_iter(pairs.iter().map(|pair| pair.1));
        let values = match &items.values {
            Values::Images(pixels) => Values::Images(pixels.select(Axis(0), &rows)),
            Values::Vectors(numbers) => Values::Vectors(numbers.select(Axis(0), &rows)),
        };
        let points = into_unit_rows(self.map.apply(&checked(values)?).items);
        let is_same = |(place, pair): (usize, &(usize, usize))| {
            squared_distance(row(points.view(), place), row(self.pool.points.view(), pair.0))
                < SAME_ITEM
        };
        Ok(Some(pairs.iter().enumerate().map(is_same).collect()))
    }
}

fn labelled(file: &LabelsFile) -> Vec<&Entry> {
    file.entries().filter(|entry| !entry.label.is_empty()).collect()
}
