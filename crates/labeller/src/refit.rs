//! Keeps a fit of the latest labels, with a queue of items to ask for.

use std::collections::BTreeSet;
use std::sync::{Arc, Condvar, Mutex};

use fewlabel_decoders::{Chooser, Guess};
use fewlabel_nn::random::stream;
use fewlabel_pipeline::{PredictOptions, Project};

/// Enough to outlast a refit, however fast the answers come.
const QUEUE: usize = 12;

/// All that a fit depends on.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Answers {
    pub labels: Vec<(usize, String)>,
    /// Skipped and audited rows, which are not asked for.
    pub barred: BTreeSet<usize>,
}

#[derive(Default)]
pub(crate) struct Fit {
    pub answers: Answers,
    pub classes: Vec<String>,
    /// Empty until there is a label.
    pub guesses: Vec<Guess>,
    pub suspects: Vec<usize>,
    pub queue: Vec<usize>,
    /// Why the labels cannot be used.
    pub error: Option<String>,
}

pub(crate) struct Refitter<'a> {
    project: &'a Project,
    pub chooser: Chooser<'a>,
    /// The answers to fit next, and the latest fit.
    state: Mutex<(Answers, Arc<Fit>)>,
    changed: Condvar,
}

impl<'a> Refitter<'a> {
    pub fn new(project: &'a Project, answers: Answers) -> Self {
        let chooser = Chooser::new(&project.pool);
        let first = Arc::new(fit(project, &chooser, answers.clone()));
        Self { project, chooser, state: Mutex::new((answers, first)), changed: Condvar::new() }
    }

    pub fn run(&self) -> ! {
        loop {
            let state = self
                .changed
                .wait_while(self.lock(), |(wanted, latest)| *wanted == latest.answers)
                .expect("no panic under the lock");
            let answers = state.0.clone();
            drop(state);
            let latest = Arc::new(fit(self.project, &self.chooser, answers));
            self.lock().1 = latest;
            self.changed.notify_all();
        }
    }

    /// Asks for a fit of `answers`. Returns it, or an earlier fit that `is_enough`.
    pub fn latest(&self, answers: &Answers, is_enough: impl Fn(&Fit) -> bool) -> Arc<Fit> {
        let mut state = self.lock();
        state.0.clone_from(answers);
        self.changed.notify_all();
        let state = self
            .changed
            .wait_while(state, |(_, latest)| latest.answers != *answers && !is_enough(latest));
        state.expect("no panic under the lock").1.clone()
    }

    fn lock(&self) -> std::sync::MutexGuard<'_, (Answers, Arc<Fit>)> {
        self.state.lock().expect("no panic under the lock")
    }
}

fn fit(project: &Project, chooser: &Chooser, answers: Answers) -> Fit {
    let mut fit = match project.predictor(&answers.labels, &PredictOptions::default()) {
        Ok(predictor) => Fit {
            classes: predictor.classes().into(),
            guesses: predictor.guesses(),
            suspects: predictor.suspects().collect(),
            ..Fit::default()
        },
        Err(error) => {
            Fit { error: (!answers.labels.is_empty()).then(|| error.to_string()), ..Fit::default() }
        }
    };
    let asked: Vec<usize> = answers.labels.iter().map(|label| label.0).collect();
    let guesses = Some(&fit.guesses[..]).filter(|guesses| !guesses.is_empty());
    let is_barred = |row| answers.barred.contains(&row) || project.is_blank(row);
    fit.queue =
        chooser.choose(&asked, guesses, is_barred, QUEUE, &mut stream(&[project.choices.seed]));
    Fit { answers, ..fit }
}

impl Fit {
    /// The class and the confidence.
    pub fn guess(&self, row: usize) -> Option<(&str, f32)> {
        self.guesses
            .get(row)
            .map(|guess| (self.classes[guess.class as usize].as_str(), guess.confidence))
    }
}
