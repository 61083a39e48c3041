//! The items in two dimensions, with their classes.

use anyhow::Result;
use fewlabel_pipeline::{Book, Map};
use serde_json::{Value, json};

use crate::own_threads;
use crate::session::Session;

impl Session {
    /// It is made when it is first asked for.
    pub(super) fn the_map(&self) -> &Map {
        self.map.get_or_init(|| own_threads().install(|| Map::new(self.corpus())))
    }

    pub fn map(&self) -> Result<Value> {
        let map = self.the_map();
        let (answers, fit) = self.fitted(|_| true)?;
        let describe = |(&row, [x, y]): (&usize, &[f32; 2])| {
            let label = answers.get(Book::Labels, row);
            let (class, confidence) = label.map(|label| (label, 1.0)).or(fit.guess(row)).unzip();
            json!({ "row": row, "x": x, "y": y, "class": class, "confidence": confidence, "is_labelled": label.is_some() })
        };
        Ok(map.rows.iter().zip(&map.places).map(describe).collect())
    }
}
