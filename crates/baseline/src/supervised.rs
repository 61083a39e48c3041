//! Makes a [`Baseline`] of any [`Supervised`] method, and spares it the classes without a label.

use ndarray::Axis;

use crate::{Baseline, Fitted, Items, Labels, Prediction, Prepared, Result, Supervised};

struct WithPool<'a, S>(&'a S, Items<'a>);

struct Renumbered {
    /// The classes that have a label.
    seen: Vec<u32>,
    /// With one class there is nothing to learn.
    model: Option<Box<dyn Fitted>>,
}

impl<S: Supervised> Baseline for S {
    fn prepare<'a>(&'a self, pool: Items<'a>, _seed: u64) -> Result<Box<dyn Prepared + 'a>> {
        Ok(Box::new(WithPool(self, pool)))
    }

    fn learns_from_pool(&self) -> bool {
        false
    }
}

impl<S: Supervised> Prepared for WithPool<'_, S> {
    fn fit(&self, labels: &Labels, seed: u64) -> Result<Box<dyn Fitted + '_>> {
        let (seen, places) = labels.compact();
        let items = self.1.select(Axis(0), &labels.rows);
        let model = (seen.len() > 1).then(|| self.0.fit(items.view(), &places, seen.len(), seed));
        Ok(Box::new(Renumbered { seen, model: model.transpose()? }))
    }
}

impl Fitted for Renumbered {
    fn predict(&self, items: Items) -> Result<Vec<Prediction>> {
        let Some(model) = &self.model else {
            return Ok(vec![self.seen.first().copied(); items.nrows()]);
        };
        let places = model.predict(items)?.into_iter();
        Ok(places
            .map(|place| place.and_then(|place| self.seen.get(place as usize).copied()))
            .collect())
    }

    fn converged(&self) -> Option<bool> {
        self.model.as_ref()?.converged()
    }
}
