//! A project with labels: the one loop of suggesting and predicting, for the command line, the page
//! and the experiments alike.

use std::sync::{Arc, OnceLock};

use fewlabel_messages::{Result, require};
use fewlabel_nn::cached;
use fewlabel_nn::random::{SliceRandom, stream};

use crate::strangers::Strangers;
use crate::{Answers, Book, PredictOptions, Predictor, Project};

/// Where fewer than this share of the expected audit answers fall on added items, the audit is older
/// than those.
const AUDITED_ENOUGH: f64 = 0.5;

#[derive(Clone)]
pub struct Labelling {
    project: Project,
    answers: Arc<Answers>,
    seed: u64,
    predictor: OnceLock<Result<Predictor>>,
}

impl Labelling {
    /// `labels` are (row, label) pairs, one for a row at most.
    pub fn new(project: &Project, labels: &[(usize, String)]) -> Result<Self> {
        Self::from_answers(project, Answers::default().with(Book::Labels, labels.to_vec()))
    }

    pub fn from_answers(project: &Project, answers: Answers) -> Result<Self> {
        let labels = answers.of(Book::Labels);
        let last = labels.last().map_or(0, |label| label.0);
        require!(last < project.corpus.count(), "the project has no row {last}");
        require!(labels.is_sorted_by(|a, b| a.0 < b.0), "a row has two labels");
        Ok(Self {
            project: project.clone(),
            answers: answers.into(),
            seed: project.choices.seed,
            predictor: OnceLock::new(),
        })
    }

    /// Suggestions are drawn by `seed`, not by the project's.
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    pub fn project(&self) -> &Project {
        &self.project
    }

    pub fn labels(&self) -> &[(usize, String)] {
        self.answers.of(Book::Labels)
    }

    pub fn answers(&self) -> &Answers {
        &self.answers
    }

    /// With the default options. It is fitted once.
    pub fn predictor(&self) -> Result<&Predictor> {
        cached(&self.predictor, || self.predictor_with(&PredictOptions::default()))
            .as_ref()
            .map_err(Clone::clone)
    }

    pub fn predictor_with(&self, options: &PredictOptions) -> Result<Predictor> {
        Predictor::new(&self.project, self.answers.clone(), options)
    }

    fn labelled_rows(&self) -> Vec<usize> {
        self.labels().iter().map(|label| label.0).collect()
    }

    /// For each row, whether it must not be asked for.
    fn closed(&self, barred: &[usize]) -> Vec<bool> {
        let corpus = &self.project.corpus;
        let mut closed = Vec::from_iter((0..corpus.count()).map(|row| corpus.is_blank(row)));
        let answered = [Book::Labels, Book::Audit, Book::Unclear]
            .into_iter()
            .flat_map(|book| self.answers.of(book));
        for &row in
            answered.map(|answer| &answer.0).chain(barred).filter(|&&row| row < corpus.count())
        {
            closed[row] = true;
        }
        closed
    }

    /// Up to `count` rows to label next, the most useful first. None has an answer, or is `barred`.
    pub fn suggest(&self, barred: &[usize], count: usize) -> Result<Vec<usize>> {
        let corpus = &self.project.corpus;
        let predictor = (!self.labels().is_empty()).then(|| self.predictor()).transpose()?;
        let guesses = predictor.map(Predictor::guesses);
        let (mut asked, closed) = (self.labelled_rows(), self.closed(barred));
        let is_barred = |row: usize| closed[row];
        let generator = &mut stream(&[self.seed, asked.len() as u64]);
        let mut chosen = Strangers::among_added(corpus, &asked).pick(is_barred, count);
        asked.extend(&chosen);
        chosen.extend(corpus.chooser().choose(
            &corpus.pool,
            &asked,
            predictor.map(Predictor::numbered_labels).zip(guesses.as_deref()),
            is_barred,
            count - chosen.len(),
            generator,
        ));
        Ok(chosen)
    }

    /// The added items that resemble nothing labelled.
    pub fn strangers(&self) -> Vec<usize> {
        Strangers::among_added(&self.project.corpus, &self.labelled_rows()).rows
    }

    /// Up to `count` random rows for an audit. None has an answer, or is `barred`.
    pub fn suggest_audit(&self, barred: &[usize], count: usize) -> Vec<usize> {
        let closed = self.closed(barred);
        let mut rows = Vec::from_iter(0..closed.len());
        rows.shuffle(&mut stream(&[self.seed]));
        rows.into_iter().filter(|&row| !closed[row]).take(count).collect()
    }

    /// How many of the first items `audit` was drawn from: fewer than all, if some came later.
    pub fn audited_span(&self, audit: &[(usize, String)]) -> usize {
        let (corpus, count) = (&self.project.corpus, self.project.corpus.count());
        let is_passed_over = |&first: &usize| {
            let (found, expected) = (
                audit.iter().filter(|label| label.0 >= first).count(),
                (audit.len() * (count - first)) as f64 / count as f64,
            );
            found == 0 || (found as f64) < AUDITED_ENOUGH * expected - expected.sqrt()
        };
        corpus.history.additions.iter().copied().find(is_passed_over).unwrap_or(count)
    }
}

/// Shorthands for a [`Labelling`] that is used once.
impl Project {
    pub fn suggest(
        &self,
        labels: &[(usize, String)],
        barred: &[usize],
        count: usize,
    ) -> Result<Vec<usize>> {
        Labelling::new(self, labels)?.suggest(barred, count)
    }

    pub fn suggest_audit(&self, barred: &[usize], count: usize) -> Vec<usize> {
        Labelling::new(self, &[])
            .map_or(Vec::new(), |labelling| labelling.suggest_audit(barred, count))
    }

    pub fn predictor(
        &self,
        labels: &[(usize, String)],
        options: &PredictOptions,
    ) -> Result<Predictor> {
        Labelling::new(self, labels)?.predictor_with(options)
    }
}
