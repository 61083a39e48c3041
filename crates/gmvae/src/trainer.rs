//! The training loop. All randomness is a function of the seed and the step, so a run that stops
//! after any step continues from a checkpoint to the same bits.

use std::time::Instant;

use anyhow::{Result, ensure};
use fewlabel_features::nearest_neighbours;
use fewlabel_nn::Adam;
use fewlabel_nn::random::{Generator, Rng, SliceRandom, fill_normal, sample, stream};
use ndarray::{ArcArray2, Array1, ArrayView2, Axis, s};
use serde::{Deserialize, Serialize};

use crate::{Batch, Likelihood, Model, Objective, Pass, Settings, Targets, Terms};

const EPOCHS_BETWEEN_SEARCHES: usize = 4;

#[derive(Clone, Copy)]
enum Purpose {
    Weights,
    Order,
    Step,
    Placing,
}

/// What a run has to tell, beyond its weights.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Record {
    /// The mean terms of each epoch that has begun.
    pub epochs: Vec<Terms>,
    pub seconds: f64,
}

pub struct Trainer<'a> {
    items: ArrayView2<'a, f32>,
    search_width: usize,
    placing_sample: usize,
    pub(crate) seed: u64,
    pub(crate) model: Model,
    pub(crate) adam: Adam,
    pub(crate) record: Record,
    /// (items, neighbours): the rows that a target is drawn from, once they are known.
    pub(crate) neighbours: Option<ArcArray2<u32>>,
    pass: Box<dyn Pass>,
    gradient: Array1<f32>,
    /// The order of the items, and the epoch that it is for.
    order: (Vec<u32>, Option<usize>),
    targets: Vec<u32>,
}

impl<'a> Trainer<'a> {
    pub fn new(settings: &Settings, items: ArrayView2<'a, f32>, seed: u64) -> Result<Self> {
        let model =
            Model::new(settings, items.ncols(), &mut stream(&[seed, Purpose::Weights as u64]))?;
        ensure!(
            items.nrows() >= settings.clusters.max(2),
            "{} items are too few for {} clusters",
            items.nrows(),
            settings.clusters
        );
        ensure!(
            settings.likelihood == Likelihood::Gaussian
                || items.iter().all(|value| (0.0..=1.001).contains(value)),
            "this likelihood needs features from 0 to 1, such as pixels: use `gaussian`"
        );
        let record = Record { epochs: Vec::with_capacity(settings.epochs), seconds: 0.0 };
        Ok(Self {
            items,
            search_width: items.ncols(),
            placing_sample: usize::MAX,
            seed,
            adam: Adam::with_rates(model.layout(), |name| model.architecture.rate_factor(name)),
            record,
            neighbours: None,
            pass: model.pass(),
            gradient: model.layout().zeros(),
            order: (Vec::with_capacity(items.nrows()), None),
            targets: Vec::with_capacity(settings.batch),
            model,
        })
    }

    /// Finds neighbour targets by the items' first `width` columns alone.
    pub fn with_search_width(self, width: usize) -> Self {
        Self { search_width: width.min(self.items.ncols()), ..self }
    }

    /// Spares the search for neighbour targets: `rows` has those of each item.
    pub fn with_neighbours(self, rows: ArcArray2<u32>) -> Self {
        Self { neighbours: Some(rows), ..self }
    }

    /// Places the clusters by at most `count` random items.
    pub fn with_placing_sample(self, count: usize) -> Self {
        Self { placing_sample: count, ..self }
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    pub fn steps_per_epoch(&self) -> u64 {
        self.items.nrows().div_ceil(self.model.settings().batch) as u64
    }

    pub fn steps_done(&self) -> u64 {
        self.adam.steps
    }

    pub fn total_steps(&self) -> u64 {
        self.steps_per_epoch() * self.model.settings().epochs as u64
    }

    pub fn is_finished(&self) -> bool {
        self.steps_done() >= self.total_steps()
    }

    /// The mean terms of each finished epoch.
    pub fn history(&self) -> &[Terms] {
        &self.record.epochs[..(self.steps_done() / self.steps_per_epoch()) as usize]
    }

    /// Time spent in [`step`](Self::step), over all runs that led here.
    pub fn seconds(&self) -> f64 {
        self.record.seconds
    }

    /// One batch forward, backward and through Adam.
    pub fn step(&mut self) -> Result<()> {
        let started = Instant::now();
        let (step, per_epoch) = (self.steps_done(), self.steps_per_epoch());
        let (epoch, index) = ((step / per_epoch) as usize, step % per_epoch);
        if index == 0 {
            self.begin_epoch(epoch);
        }
        self.shuffle(epoch);

        // Batches differ by one item at most, so none is small and no item is left out.
        let boundary = |index: u64| (index * self.items.nrows() as u64 / per_epoch) as usize;
        let mut generator = self.generator(Purpose::Step, step);
        let rows = &self.order.0[boundary(index)..boundary(index + 1)];
        self.targets.clear();
        self.targets.extend(rows.iter().map(|&row| match &self.neighbours {
            Some(near) => {
                near[[row as usize, generator.gen_range(0..near.ncols() as u32) as usize]]
            }
            None => row,
        }));
        let noise_seed = generator.r#gen();
        let noise = |item: usize, cluster: usize, out: &mut [f32]| {
            fill_normal(out, &mut stream(&[noise_seed, item as u64, cluster as u64]));
        };
        let batch = Batch {
            items: self.items.view(),
            rows,
            targets: &self.targets,
            noise: &noise,
            seed: generator.r#gen(),
        };
        let total_steps = self.total_steps();
        let gradient = self.gradient.as_slice_mut().expect("a flat buffer");
        let terms = self.pass.run(self.model.parameters(), &batch, gradient);

        let settings = self.model.settings();
        for (name, value) in [
            ("reconstruction", terms.reconstruction),
            ("latent KL", terms.latent_kl),
            ("entropy", terms.entropy),
        ] {
            ensure!(
                value.is_finite(),
                "training stopped in epoch {}, step {}: the {name} is {value}. {}",
                epoch + 1,
                index + 1,
                if self.items.iter().all(|value| value.is_finite()) {
                    format!("It diverged: try a `learning_rate` under {}", settings.learning_rate)
                } else {
                    "The items hold a number that is not finite".to_owned()
                }
            );
        }
        if settings.objective == Objective::Shared && epoch < settings.plain_epochs {
            gradient[self.model.architecture.prior.range()].fill(0.0);
        }
        let rate = settings.learning_rate * settings.schedule.factor(step, total_steps);
        self.adam.step(self.model.parameters_mut(), gradient, rate);
        self.record.epochs[epoch].add(terms, 1.0 / per_epoch as f64);
        self.record.seconds += started.elapsed().as_secs_f64();
        Ok(())
    }

    fn generator(&self, purpose: Purpose, index: u64) -> Generator {
        stream(&[self.seed, purpose as u64, index])
    }

    fn begin_epoch(&mut self, epoch: usize) {
        self.record.epochs.push(Terms::default());
        let &Settings { objective, plain_epochs, targets, neighbours, .. } = self.model.settings();
        if objective == Objective::Shared && epoch == plain_epochs {
            let (count, generator) = (self.items.nrows(), &mut self.generator(Purpose::Placing, 0));
            let few = (count > self.placing_sample).then(|| {
                self.items.select(Axis(0), &sample(count, self.placing_sample, generator))
            });
            self.model.place_clusters(
                few.as_ref().map_or(self.items.view(), |few| few.view()),
                generator,
            );
        }
        let search =
            |points: ArrayView2<f32>| Some(nearest_neighbours(points, neighbours).rows.into());
        match targets {
            Targets::Neighbours if self.neighbours.is_none() => {
                self.neighbours = search(self.items.slice(s![.., ..self.search_width]));
            }
            Targets::LatentNeighbours
                if epoch > 0 && epoch.is_multiple_of(EPOCHS_BETWEEN_SEARCHES) =>
            {
                self.neighbours = search(self.model.latents(self.items).view());
            }
            _ => {}
        }
    }

    fn shuffle(&mut self, epoch: usize) {
        if self.order.1.replace(epoch) != Some(epoch) {
            let mut generator = self.generator(Purpose::Order, epoch as u64);
            self.order.0.clear();
            self.order.0.extend(0..self.items.nrows() as u32);
            self.order.0.shuffle(&mut generator);
        }
    }

    pub(crate) fn item_count(&self) -> usize {
        self.items.nrows()
    }
}
