//! Keeps a fit of the latest labels, with a queue of items to ask for.

use std::collections::BTreeSet;
use std::sync::{Arc, Condvar, Mutex};

use fewlabel_pipeline::{Guess, Labelling, Project, Result};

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

/// Its thread ends when it is dropped.
pub(crate) struct Refitter(Arc<Shared>);

struct Shared {
    /// The answers to fit next, unless it is time to end, and the latest fit.
    state: Mutex<(Option<Answers>, Arc<Fit>)>,
    changed: Condvar,
}

impl Refitter {
    pub fn start(project: Project, answers: Answers) -> Self {
        let first = Arc::new(fit(&project, answers.clone()));
        let shared =
            Arc::new(Shared { state: Mutex::new((Some(answers), first)), changed: Condvar::new() });
        let theirs = shared.clone();
        std::thread::spawn(move || {
            while let Some(answers) = theirs.next_answers() {
                let latest = Arc::new(fit(&project, answers));
                theirs.lock().1 = latest;
                theirs.changed.notify_all();
            }
        });
        Self(shared)
    }

    /// Asks for a fit of `answers`. Returns it, or an earlier fit that `is_enough`.
    pub fn latest(&self, answers: &Answers, is_enough: impl Fn(&Fit) -> bool) -> Arc<Fit> {
        let mut state = self.0.lock();
        state.0 = Some(answers.clone());
        self.0.changed.notify_all();
        let state = self
            .0
            .changed
            .wait_while(state, |(_, latest)| latest.answers != *answers && !is_enough(latest));
        state.expect("no panic under the lock").1.clone()
    }
}

impl Drop for Refitter {
    fn drop(&mut self) {
        self.0.lock().0 = None;
        self.0.changed.notify_all();
    }
}

impl Shared {
    fn lock(&self) -> std::sync::MutexGuard<'_, (Option<Answers>, Arc<Fit>)> {
        self.state.lock().expect("no panic under the lock")
    }

    fn next_answers(&self) -> Option<Answers> {
        let state = self
            .changed
            .wait_while(self.lock(), |(wanted, latest)| wanted.as_ref() == Some(&latest.answers));
        state.expect("no panic under the lock").0.clone()
    }
}

fn fit(project: &Project, answers: Answers) -> Fit {
    let attempt = || -> Result<Fit> {
        let labelling = Labelling::new(project, &answers.labels)?;
        let queue = labelling.suggest(&Vec::from_iter(answers.barred.iter().copied()), QUEUE)?;
        let Ok(predictor) = labelling.predictor() else {
            return Ok(Fit { queue, ..Fit::default() });
        };
        let (classes, suspects) = (predictor.classes().into(), predictor.suspects().collect());
        Ok(Fit { classes, guesses: predictor.guesses(), suspects, queue, ..Fit::default() })
    };
    let fit =
        attempt().unwrap_or_else(|error| Fit { error: Some(error.to_string()), ..Fit::default() });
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
