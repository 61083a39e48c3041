//! The few labels that a method may see.

/// An item's class, or `None` where a method abstains.
pub type Prediction = Option<u32>;

/// The labelled rows, and their labels alone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Labels {
    pub rows: Vec<usize>,
    /// For each of `rows`, a class below `class_count`.
    pub classes: Vec<u32>,
    /// Counts classes without a label too.
    pub class_count: usize,
}

impl Labels {
    /// Copies the labels of `rows` out of `truth`.
    pub fn reveal(rows: Vec<usize>, truth: &[u32], class_count: usize) -> Self {
        Self { classes: rows.iter().map(|&row| truth[row]).collect(), rows, class_count }
    }

    /// (row, class) pairs.
    pub fn iter(&self) -> impl Iterator<Item = (usize, usize)> + Clone {
        self.rows.iter().zip(&self.classes).map(|(&row, &class)| (row, class as usize))
    }

    /// The classes that have a label, ascending, and each label's place among them.
    pub fn compact(&self) -> (Vec<u32>, Vec<usize>) {
        let mut seen = self.classes.clone();
        seen.sort_unstable();
        seen.dedup();
        let places =
            self.classes.iter().map(|class| seen.partition_point(|other| other < class)).collect();
        (seen, places)
    }
}
