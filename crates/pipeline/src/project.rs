//! A fitted project: the items' names, their clusters, and the map that new items go through.

use std::collections::HashSet;
use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Result, ensure};
use fewlabel_decoders::{Chooser, Pool};
use fewlabel_items::{Items, LabelsFile, Names, ReadOptions, Values};
use fewlabel_nn::random::{SliceRandom, stream};
use ndarray::Array2;

use crate::feature_map::FeatureMap;
use crate::learning::learn;
use crate::new_items::Reference;
use crate::{Choices, Features, FitOptions, PredictOptions, Predictor, Progress};

/// Wider vectors mean nothing to a reader, so a project does not keep them.
const SHOWN_WIDTH: usize = 256;

pub struct Project {
    pub choices: Choices,
    pub names: Names,
    /// For a table: the columns of its features, and the one that names its items.
    pub columns: Vec<String>,
    pub id_column: Option<String>,
    /// The items as a person would look at them. Wide vectors have no columns here.
    pub shown: Values,
    pub pool: Pool,
    /// The numbers of an item, as it is read.
    pub(crate) width: usize,
    pub(crate) map: FeatureMap,
    /// See [`Mapped::kept`](crate::feature_map::Mapped::kept).
    pub(crate) kept: Vec<f32>,
    pub(crate) reference: OnceLock<Reference>,
}

impl Project {
    /// Rises whenever `fit`, `suggest` or `predict` give other results by default.
    pub const RECIPE: u32 = 2;

    /// Finds the clusters. It sees no label.
    pub fn fit(items: Items, options: &FitOptions, progress: &dyn Progress) -> Result<Self> {
        let values = checked(items.values)?;
        let (count, width) = values.dim();
        ensure!(
            items.names.count() == count,
            "there are {} names for {count} items",
            items.names.count()
        );
        let choices = Choices::new(&values, options)?;
        progress.say(&format!("fitting {count} items with {choices}"));
        // On other kinds of items, the learnt metric has harmed as often as it helped.
        let refined = choices.features == Features::Strokes;
        let map = FeatureMap::fit(choices.features, refined, &values)?;
        if map.scaling.nrows() > 0 {
            progress.say("the columns differ widely in scale, so each is scaled by its quartiles");
        }
        let mapped = map.apply(&values);
        let blanks = mapped.kept.iter().filter(|&&kept| kept == 0.0).count();
        if let Some(first) = mapped.kept.iter().position(|&kept| kept == 0.0) {
            progress.say(&format!(
                "blank items, which get no confidence: {blanks}, such as `{}`",
                items.names.of(first)
            ));
        }
        let shown = match values {
            Values::Vectors(_) if width > SHOWN_WIDTH => Values::Vectors(Array2::zeros((count, 0))),
            values => values,
        };
        let pool = learn(mapped.items, map.search_width(), &choices, progress)?;
        Ok(Self {
            choices,
            names: items.names,
            columns: items.columns,
            id_column: items.id_column,
            shown,
            pool,
            width,
            map,
            kept: mapped.kept,
            reference: OnceLock::new(),
        })
    }

    pub fn read_labels(&self, path: &Path) -> Result<LabelsFile> {
        LabelsFile::read(path, &self.names, self.id_column.as_deref())
    }

    /// `labels` are (row, label) pairs, one for a row at most.
    pub fn predictor(
        &self,
        labels: &[(usize, String)],
        options: &PredictOptions,
    ) -> Result<Predictor<'_>> {
        Predictor::new(self, labels, options)
    }

    /// Up to `count` rows to label next, the most useful first. None is among `labels` or `skipped`.
    pub fn suggest(
        &self,
        labels: &[(usize, String)],
        skipped: &[usize],
        count: usize,
    ) -> Result<Vec<usize>> {
        let guesses = (!labels.is_empty())
            .then(|| self.predictor(labels, &PredictOptions::default()))
            .transpose()?
            .map(|predictor| predictor.guesses());
        let asked: Vec<usize> = labels.iter().map(|label| label.0).collect();
        let skipped: HashSet<usize> = skipped.iter().copied().collect();
        let is_barred = |row| skipped.contains(&row) || self.is_blank(row);
        let generator = &mut stream(&[self.choices.seed, asked.len() as u64]);
        Ok(Chooser::new(&self.pool).choose(&asked, guesses.as_deref(), is_barred, count, generator))
    }

    /// Up to `count` random rows for an audit, none of them in `taken`.
    pub fn suggest_audit(&self, taken: &[usize], count: usize) -> Vec<usize> {
        let taken: HashSet<usize> = taken.iter().copied().collect();
        let mut rows = Vec::from_iter(0..self.pool.items());
        rows.shuffle(&mut stream(&[self.choices.seed]));
        rows.into_iter()
            .filter(|&row| !taken.contains(&row) && !self.is_blank(row))
            .take(count)
            .collect()
    }

    pub fn is_blank(&self, row: usize) -> bool {
        self.kept[row] == 0.0
    }

    /// The options under which new items are read as the project's own were.
    pub fn read_options(&self) -> ReadOptions {
        ReadOptions {
            id_column: self.id_column.clone().filter(|_| !self.columns.is_empty()),
            only_columns: self.columns.clone(),
            as_images: self.choices.features.needs_images(),
            ..ReadOptions::default()
        }
    }
}

/// Callers of the library may pass any array: this gives one with contiguous rows of finite numbers.
pub(crate) fn checked(values: Values) -> Result<Values> {
    fn by_rows<T: Clone>(array: Array2<T>) -> Array2<T> {
        if array.is_standard_layout() { array } else { array.as_standard_layout().into_owned() }
    }
    let (count, width) = values.dim();
    ensure!(count > 0 && width > 0, "there are no items");
    Ok(match values {
        Values::Images(pixels) => {
            ensure!(
                width == fewlabel_items::SIDE.pow(2),
                "an image has {width} pixels, not 28 x 28"
            );
            Values::Images(by_rows(pixels))
        }
        Values::Vectors(numbers) => {
            let bad = numbers
                .rows()
                .into_iter()
                .position(|row| !row.fold(true, |all, number| all & (number.abs() < 1e18)));
            ensure!(
                bad.is_none(),
                "item {} (from 0) has a number that is not finite, or is over 1e18",
                bad.unwrap_or(0)
            );
            Values::Vectors(by_rows(numbers))
        }
    })
}
