//! Trains one GMVAE, and scores its decoders on every draw.

use anyhow::{Context, Result};
use fewlabel_decoders::Decoder;
use fewlabel_gmvae::{Objective, Settings, Trainer};
use fewlabel_nn::vector::argmax_rows;
use fewlabel_tables::{Epoch, Run, Tables};
use ndarray::{ArrayView2, s};
use serde_json::{Value, json};

use crate::cache::JobFile;
use crate::draws::Selection;
use crate::scoring::timed;
use crate::settings::ModelEntry;
use crate::study::{Study, cluster_weights};
use crate::training::{Training, duration_in_words};
use crate::workbench::Workbench;

pub(crate) const METHOD: &str = "gmvae";
const TRIAL_SECONDS: f64 = 3.0;
const MONITOR_DRAWS: u64 = 5;

pub(crate) struct ModelJob<'a> {
    pub entry: &'a ModelEntry,
    pub settings: Settings,
    pub seed: u64,
    pub budgets: Vec<usize>,
    pub headline_labels: usize,
}

impl ModelJob<'_> {
    /// All that decides the trained weights.
    pub fn weights_key(&self) -> Value {
        self.entry.features.with_recipe(json!([
            self.settings,
            self.entry.features,
            self.entry.held_out,
            self.seed
        ]))
    }

    fn title(&self) -> String {
        let clusters = (self.entry.cluster_counts.len() > 1)
            .then(|| format!(", K = {}", self.settings.clusters));
        let seed = (self.entry.seeds > 1).then(|| format!(", seed {}", self.seed));
        format!("{}{}{}", self.entry.name, clusters.unwrap_or_default(), seed.unwrap_or_default())
    }

    pub fn file(&self, bench: &Workbench) -> JobFile {
        let key = json!([self.weights_key(), self.entry, self.budgets, self.headline_labels]);
        bench.cache.job(&self.entry.name, &key)
    }

    /// The training curve so far. It is rewritten as the run goes.
    pub fn curve_file(&self, bench: &Workbench) -> JobFile {
        let key = json!([self.weights_key(), self.entry.temperature, self.headline_labels]);
        bench.cache.job(&format!("{}-curve", self.entry.name), &key)
    }

    /// Roughly, the multiplications of all forward passes.
    pub fn cost(&self, bench: &Workbench) -> f64 {
        let Settings { objective, encoder, decoder, clusters, cluster_draws, epochs, .. } =
            &self.settings;
        let weights =
            |widths: &[usize]| widths.iter().map(|&width| (width * width) as f64).sum::<f64>();
        let decodings = match objective {
            Objective::Shared => 1,
            Objective::Exact => *clusters,
            Objective::Sampled => *cluster_draws,
        };
        (weights(encoder) + decodings as f64 * weights(decoder))
            * (epochs * bench.dataset.labels.len()) as f64
    }

    /// Says how long the whole training takes, from a few steps that are thrown away.
    pub fn announce(&self, bench: &Workbench) -> Result<()> {
        let features = bench.features(self.entry.features, self.entry.held_out)?;
        let pool = features.slice(s![..bench.split(self.entry.held_out).pool_size(), ..]);
        let mut trainer = Trainer::new(&self.settings, pool, self.seed)?
            .with_search_width(self.entry.features.search_width());
        trainer.step()?;
        let warm = trainer.seconds();
        while trainer.seconds() - warm < TRIAL_SECONDS && !trainer.is_finished() {
            trainer.step()?;
        }
        let seconds = (trainer.seconds() - warm) / (trainer.steps_done() - 1).max(1) as f64
            * trainer.total_steps() as f64;
        bench.progress.say(&format!(
            "{}: its {} epochs take about {} in all. The other jobs go first; --only gmvae skips the baselines.",
            self.title(), self.settings.epochs, duration_in_words(seconds)
        ));
        Ok(())
    }

    /// `on_curve` is called whenever the curve has grown during a long run.
    pub fn run(&self, bench: &Workbench, on_curve: &dyn Fn() -> Result<()>) -> Result<()> {
        self.train_and_score(bench, on_curve)
            .with_context(|| format!("in the model `{}`", self.title()))
    }

    fn train_and_score(&self, bench: &Workbench, on_curve: &dyn Fn() -> Result<()>) -> Result<()> {
        let (entry, title) = (self.entry, self.title());
        let split = bench.split(entry.held_out);
        let path = bench.cache.path("model", &self.weights_key(), "safetensors");
        let _turn = fewlabel_files::lock(&path, || {
            bench.progress.say(&format!("{title}: waiting for another run, which is training it"))
        })?;
        if self.file(bench).is_done() {
            return Ok(());
        }
        let features = bench.features(entry.features, entry.held_out)?;
        let items = features.view();
        let data = format!("{} of {}", entry.features.name(), bench.dataset.checksum);
        let training = Training {
            title: &title,
            settings: &self.settings,
            search_width: entry.features.search_width(),
            seed: self.seed,
            checkpoint: &path,
            data: &data,
            progress: bench.progress,
        };
        let trainer = training.run(items.slice(s![..split.pool_size(), ..]), |trainer| {
            let epoch = trainer.history().len();
            if entry.monitor_every.is_some_and(|every| epoch.is_multiple_of(every))
                && !trainer.is_finished()
            {
                self.record_curve(
                    trainer,
                    trainer.model().posterior(items, entry.temperature).view(),
                    bench,
                )?;
                on_curve()?;
            }
            Ok(())
        })?;
        let posterior = trainer.model().posterior(items, entry.temperature);
        let accuracy = self.record_curve(&trainer, posterior.view(), bench)?;
        bench.progress.say(&format!(
            "{title}: trained in {}; about {:.1}% from {} labels",
            duration_in_words(trainer.seconds()),
            100.0 * accuracy,
            self.headline_labels
        ));

        let study = Study::new(
            entry,
            self.seed,
            self.headline_labels,
            split,
            trainer.model(),
            items,
            posterior.view(),
        );
        let mut tables = study.tables(entry.figures && self.seed == 0)?;
        tables.runs = self.score_decoders(posterior.view(), trainer.seconds(), bench);
        self.file(bench).write(&tables)
    }

    fn score_decoders(
        &self,
        posterior: ArrayView2<f32>,
        prepare_seconds: f64,
        bench: &Workbench,
    ) -> Vec<Run> {
        let (entry, split) = (self.entry, bench.split(self.entry.held_out));
        let queries = posterior.slice(s![split.first_query().., ..]);
        let task = bench.progress.start(
            &format!("{}: decoding", self.title()),
            entry.selections.len() as u64 * entry.draws,
        );
        let mut runs = Vec::new();
        for (selection, draw) in entry
            .selections
            .iter()
            .flat_map(|selection| (0..entry.draws).map(move |draw| (selection, draw)))
        {
            let order = selection.order(split.pool_truth(), draw);
            for labels in self.budgets.iter().map(|&budget| split.reveal(&order, budget)) {
                for decoder in &entry.decoders {
                    let (fitted, fit_seconds) = timed(|| decoder.fit(posterior, &labels));
                    let (predictions, predict_seconds) = timed(|| fitted.predict(queries));
                    runs.push(Run {
                        method: METHOD.into(),
                        variant: entry.name.clone(),
                        features: entry.features.name().into(),
                        n_clusters: Some(self.settings.clusters),
                        epoch: Some(self.settings.epochs),
                        decoder: Some(decoder.name().into()),
                        selection: selection.name().into(),
                        model_seed: self.seed,
                        draw_seed: draw,
                        prepare_seconds,
                        fit_seconds,
                        predict_seconds,
                        ..split.score(&predictions, &labels)
                    });
                }
            }
            task.advance(1);
        }
        runs
    }

    /// Extends the curve to the trainer's last epoch, and returns the accuracy there. That is only
    /// written down: nothing in training depends on it.
    fn record_curve(
        &self,
        trainer: &Trainer,
        posterior: ArrayView2<f32>,
        bench: &Workbench,
    ) -> Result<f64> {
        let (file, split) = (self.curve_file(bench), bench.split(self.entry.held_out));
        let mut curve = file.read()?.unwrap_or_default();
        curve.training.truncate(trainer.history().len());
        let new_epochs = trainer.history().iter().enumerate().skip(curve.training.len());
        curve.training.extend(new_epochs.map(|(epoch, terms)| Epoch {
            variant: self.entry.name.clone(),
            n_clusters: self.settings.clusters,
            model_seed: self.seed,
            epoch: epoch + 1,
            loss: terms.loss(self.settings.clusters),
            reconstruction: terms.reconstruction,
            latent_kl: terms.latent_kl,
            entropy: terms.entropy,
            ..Epoch::default()
        }));
        let accuracy_of = |draw| {
            let labels = split
                .reveal(&Selection::Random.order(split.pool_truth(), draw), self.headline_labels);
            let predictions = Decoder::Soft
                .fit(posterior, &labels)
                .predict(posterior.slice(s![split.first_query().., ..]));
            split.score(&predictions, &labels).accuracy
        };
        let accuracy = (0..MONITOR_DRAWS).map(accuracy_of).sum::<f64>() / MONITOR_DRAWS as f64;
        let mut live = argmax_rows(posterior);
        live.sort_unstable();
        live.dedup();
        let entropy: f64 =
            cluster_weights(posterior).iter().map(|weight| -weight * weight.max(1e-300).ln()).sum();
        if let Some(last) = curve.training.last_mut() {
            (last.live_clusters, last.effective_clusters, last.accuracy) =
                (Some(live.len()), Some(entropy.exp()), Some(accuracy));
        }
        file.write(&Tables { training: curve.training, ..Tables::default() })?;
        Ok(accuracy)
    }
}
