//! Keeps a fit of the latest answers, with a queue of items to ask for.

use std::collections::HashSet;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use fewlabel_pipeline::{
    Answers, Book, Guess, Labelling, Predictor, Project, Result, RoughAccuracy,
};

use crate::{locked, own_threads};

/// Enough to outlast a refit, however fast the answers come.
const QUEUE: usize = 12;
/// Nobody notices a wait of this long for the newest fit.
const PATIENCE: Duration = Duration::from_millis(40);

#[derive(Default)]
pub(crate) struct Fit {
    pub answers: Arc<Answers>,
    /// There is none without labels.
    pub predictor: Option<Predictor>,
    pub guesses: Vec<Guess>,
    pub rough: Option<RoughAccuracy>,
    pub queue: Vec<usize>,
    /// Why the labels cannot be used.
    pub error: Option<String>,
    took: Duration,
}

impl Fit {
    fn new(project: &Project, answers: Arc<Answers>) -> Self {
        let started = Instant::now();
        let attempt = || -> Result<Self> {
            let labelling = Labelling::from_answers(project, Answers::clone(&answers))?;
            let queue = labelling.suggest(&[], QUEUE)?;
            let Ok(predictor) = labelling.predictor() else {
                return Ok(Self { queue, ..Self::default() });
            };
            let (guesses, rough) = (predictor.guesses(), predictor.rough_accuracy());
            Ok(Self {
                predictor: Some(predictor.clone()),
                guesses,
                rough,
                queue,
                ..Self::default()
            })
        };
        let fit = attempt()
            .unwrap_or_else(|error| Self { error: Some(error.to_string()), ..Self::default() });
        Self { answers, took: started.elapsed(), ..fit }
    }

    pub fn classes(&self) -> &[String] {
        self.predictor.as_ref().map_or(&[], Predictor::classes)
    }

    /// The class and the confidence.
    pub fn guess(&self, row: usize) -> Option<(&str, f32)> {
        self.guesses
            .get(row)
            .map(|guess| (self.classes()[guess.class as usize].as_str(), guess.confidence))
    }

    /// A fit that lacks only some new labels of its own classes is a little less accurate. After any
    /// other change, it could offer a name that is gone, or miss one.
    fn holds_for(&self, answers: &Answers) -> bool {
        let (known, labels) =
            (HashSet::<&String>::from_iter(self.classes()), answers.of(Book::Labels));
        let mut later = labels.iter();
        self.answers
            .of(Book::Labels)
            .iter()
            .all(|own| later.find(|label| label.0 >= own.0) == Some(own))
            && labels.iter().all(|label| known.contains(&label.1))
    }
}

/// Its thread ends when it is dropped.
pub(crate) struct Refitter(Arc<Shared>);

struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    /// The answers to fit next, unless it is time to end.
    wanted: Option<Arc<Answers>>,
    latest: Arc<Fit>,
}

impl State {
    fn is_current(&self) -> bool {
        self.wanted.as_ref() == Some(&self.latest.answers)
    }
}

impl Refitter {
    pub fn start(project: Project, answers: Arc<Answers>) -> Self {
        let state =
            State { latest: Fit::new(&project, answers.clone()).into(), wanted: Some(answers) };
        let shared = Arc::new(Shared { state: state.into(), changed: Condvar::new() });
        let theirs = shared.clone();
        std::thread::spawn(move || {
            let next = || {
                let state =
                    theirs.changed.wait_while(locked(&theirs.state), |state| state.is_current());
                state.unwrap_or_else(PoisonError::into_inner).wanted.clone()
            };
            let threads = own_threads();
            while let Some(answers) = next() {
                let latest = threads.install(|| Fit::new(&project, answers)).into();
                locked(&theirs.state).latest = latest;
                theirs.changed.notify_all();
            }
        });
        Self(shared)
    }

    /// Asks for a fit of `answers`, and gives the latest one so far.
    pub fn request(&self, answers: &Arc<Answers>) -> Arc<Fit> {
        let mut state = locked(&self.0.state);
        state.wanted = Some(answers.clone());
        self.0.changed.notify_all();
        state.latest.clone()
    }

    /// The fit of `answers` or of later ones; or, if that takes long, an earlier fit that still holds
    /// and `is_enough`.
    pub fn fit_for(&self, answers: &Arc<Answers>, is_enough: impl Fn(&Fit) -> bool) -> Arc<Fit> {
        let may_be_soon = self.request(answers).took < 2 * PATIENCE;
        let is_due = |state: &State| state.is_current() || state.latest.answers == *answers;
        let waited = self.0.changed.wait_timeout_while(
            locked(&self.0.state),
            PATIENCE * u32::from(may_be_soon),
            |state| !is_due(state),
        );
        let state =
            self.0.changed.wait_while(waited.unwrap_or_else(PoisonError::into_inner).0, |state| {
                !(is_due(state) || state.latest.holds_for(answers) && is_enough(&state.latest))
            });
        state.unwrap_or_else(PoisonError::into_inner).latest.clone()
    }
}

impl Drop for Refitter {
    fn drop(&mut self) {
        locked(&self.0.state).wanted = None;
        self.0.changed.notify_all();
    }
}
