//! A project in its folder, what its labels predict, and its page.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use fewlabel_labeller::Labeller;
use fewlabel_pipeline::{
    self as pipeline, Answers, Book, ClassShares, Encoded, ExportOptions, FitOptions, Items,
    Labelling, OnChange, PredictOptions, Predicted, Progress, ProjectFolder, ReadOptions,
    SuppliedEmbeddings,
};
use pyo3::prelude::*;

use crate::source::{Matrix, Source, matrix, names_of};
use crate::work::{self, exception};

type Labels = Vec<(usize, String)>;

#[pyclass(frozen, module = "fewlabel._native")]
#[derive(Clone)]
pub struct Project {
    folder: PathBuf,
    project: pipeline::Project,
}

impl Project {
    fn folder(&self) -> ProjectFolder {
        ProjectFolder(self.folder.clone())
    }

    /// The `labels`, with the project's other answers.
    fn labelling(&self, labels: Labels) -> Result<Labelling> {
        let own = self.folder().labels_file();
        let others = Answers::read(|book| match book {
            Book::Labels => Ok(Vec::new()),
            _ => self.project.read_book(book, &own).map(|file| file.labels()),
        });
        Ok(Labelling::from_answers(&self.project, others?.with(Book::Labels, labels))?)
    }
}

#[pymethods]
impl Project {
    #[staticmethod]
    fn fit(
        source: Source,
        folder: PathBuf,
        settings: (Option<usize>, Option<usize>, u64),
        changed_items: Option<&str>,
        show: &Bound<PyAny>,
    ) -> PyResult<Self> {
        let on_change = match changed_items {
            None => OnChange::Refuse,
            Some("replace") => OnChange::Replace,
            Some("same") => OnChange::SameItems,
            Some(_) => {
                return Err(exception(anyhow::anyhow!(
                    "`changed_items` is \"replace\" or \"same\""
                )));
            }
        };
        work::run(show, move |progress| {
            let ((items, options), (clusters, epochs, seed)) = (source.read(progress)?, settings);
            let options = FitOptions { clusters, epochs, seed, ..options };
            Ok(Self {
                project: ProjectFolder(folder.clone()).fit(items, &options, on_change, progress)?,
                folder,
            })
        })
    }

    #[staticmethod]
    fn open(folder: PathBuf, show: &Bound<PyAny>) -> PyResult<Self> {
        work::run(show, move |_| Ok(Self { project: pipeline::Project::open(&folder)?, folder }))
    }

    fn add(&self, source: Source, show: &Bound<PyAny>) -> PyResult<Self> {
        let folder = self.folder();
        work::run(show, move |progress| {
            let (options, reading) = source.options()?;
            Ok(Self {
                project: folder.add(&source.paths, &reading, &options, progress)?.project,
                folder: folder.0,
            })
        })
    }

    fn copy_to(&self, folder: PathBuf, show: &Bound<PyAny>) -> PyResult<()> {
        let own = self.folder();
        work::run(show, move |_| Ok(own.copy_to(&ProjectFolder(folder))?))
    }

    fn count(&self) -> usize {
        self.project.corpus().count()
    }

    fn names(&self) -> Option<Vec<String>> {
        names_of(&self.project.corpus().register.names)
    }

    /// Without a `path`, its own.
    fn read_labels(&self, path: Option<PathBuf>, show: &Bound<PyAny>) -> PyResult<Labels> {
        let (project, own) = (self.project.clone(), self.folder().labels_file());
        work::run(show, move |_| {
            Ok(path
                .map_or_else(
                    || project.read_book(Book::Labels, &own),
                    |path| project.read_labels(&path),
                )?
                .labels())
        })
    }

    fn record(&self, labels: Labels, show: &Bound<PyAny>) -> PyResult<()> {
        let (folder, project) = (self.folder(), self.project.clone());
        work::run(show, move |_| Ok(folder.record(&project, &labels)?))
    }

    fn suggest(
        &self,
        labels: Labels,
        count: usize,
        is_audit: bool,
        show: &Bound<PyAny>,
    ) -> PyResult<Vec<usize>> {
        let own = self.clone();
        work::run(show, move |_| {
            let labelling = own.labelling(labels)?;
            Ok(if is_audit {
                labelling.suggest_audit(&[], count)
            } else {
                labelling.suggest(&[], count)?
            })
        })
    }

    fn predictor(
        &self,
        labels: Labels,
        shares: Option<Vec<(String, f32)>>,
        min_confidence: f32,
        show: &Bound<PyAny>,
    ) -> PyResult<Predictor> {
        let (own, class_shares) =
            (self.clone(), shares.map(ClassShares::Known).unwrap_or_default());
        let options = PredictOptions { class_shares, min_confidence, ..PredictOptions::default() };
        work::run(show, move |_| Ok(Predictor(own.labelling(labels)?.predictor_with(&options)?)))
    }

    fn serve(&self, py: Python, port: Option<u16>) -> PyResult<Server> {
        let labeller =
            py.detach(|| Labeller::bind(&self.folder, &self.folder().labels_file(), port));
        let labeller = Arc::new(labeller.map_err(exception)?);
        let theirs = labeller.clone();
        std::thread::spawn(move || theirs.serve());
        Ok(Server(labeller))
    }
}

/// It stops when it is dropped.
#[pyclass(frozen, module = "fewlabel._native")]
pub struct Server(Arc<Labeller>);

#[pymethods]
impl Server {
    fn address(&self) -> String {
        self.0.address()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.0.stop();
    }
}

#[pyclass(frozen, module = "fewlabel._native")]
pub struct Predictor(pipeline::Predictor);

/// Labels are places among the classes, and -1 where there is none.
#[derive(Default, IntoPyObject)]
struct Columns {
    label: Vec<i32>,
    confidence: Vec<f32>,
    cluster: Vec<usize>,
    runner_up: Vec<i32>,
    given: Vec<bool>,
    suspect: Vec<bool>,
}

impl Columns {
    fn new(predicted: &[Predicted], classes: &[String]) -> Self {
        let place = |name: Option<&str>| {
            name.map_or(-1, |name| classes.partition_point(|class| class.as_str() < name) as i32)
        };
        let mut columns = Self::default();
        for item in predicted {
            columns.label.push(place(item.label));
            columns.confidence.push(item.confidence);
            columns.cluster.push(item.cluster);
            columns.runner_up.push(place(item.runner_up));
            columns.given.push(item.given);
            columns.suspect.push(item.suspect);
        }
        columns
    }
}

fn encode_new(
    predictor: &pipeline::Predictor,
    source: &Source,
    progress: &dyn Progress,
) -> Result<Encoded> {
    let (project, (options, reading)) = (predictor.project(), source.options()?);
    let reading = ReadOptions { like: project.read_options().like, ..reading };
    let mut supplied = project.supplied_embeddings(options.embeddings.as_deref())?;
    let items = Items::read_all(&source.paths, &reading, progress)?;
    items.notes.iter().for_each(|note| progress.note(note));
    if reading.transpose.is_none() {
        project.check_upright(&items.values)?;
    }
    let encoded = predictor.encode(items, supplied.as_mut(), progress)?;
    supplied.map(SuppliedEmbeddings::finish).transpose()?;
    Ok(encoded)
}

#[pymethods]
impl Predictor {
    fn classes(&self) -> Vec<String> {
        self.0.classes().into()
    }

    /// For the project's own items, or with their names for new ones.
    fn predict(
        &self,
        new: Option<Source>,
        show: &Bound<PyAny>,
    ) -> PyResult<(Option<Vec<String>>, Columns)> {
        let predictor = self.0.clone();
        work::run(show, move |progress| {
            let Some(source) = new else {
                return Ok((None, Columns::new(&predictor.predict(), predictor.classes())));
            };
            let encoded = encode_new(&predictor, &source, progress)?;
            Ok((
                names_of(&encoded.items.names),
                Columns::new(&predictor.predict_encoded(&encoded)?, predictor.classes()),
            ))
        })
    }

    fn probabilities<'py>(
        &self,
        new: Option<Source>,
        show: &Bound<'py, PyAny>,
    ) -> PyResult<Matrix<'py>> {
        let predictor = self.0.clone();
        let numbers = work::run(show, move |progress| match new {
            Some(source) => {
                Ok(predictor.probabilities_of(&encode_new(&predictor, &source, progress)?)?)
            }
            None => Ok(predictor.probabilities().to_owned()),
        })?;
        Ok(matrix(show.py(), numbers.view()))
    }

    /// The estimate, and the ends of its range.
    fn rough_accuracy(&self, show: &Bound<PyAny>) -> PyResult<Option<(f32, f32, f32)>> {
        let predictor = self.0.clone();
        work::run(show, move |_| {
            Ok(predictor.rough_accuracy().map(|rough| (rough.accuracy, rough.low, rough.high)))
        })
    }

    /// Gives the number of items that were written.
    fn export(
        &self,
        path: PathBuf,
        min_confidence: f32,
        links: bool,
        sources: Vec<PathBuf>,
        show: &Bound<PyAny>,
    ) -> PyResult<usize> {
        let (predictor, options) =
            (self.0.clone(), ExportOptions { min_confidence, links, sources });
        work::run(show, move |progress| Ok(predictor.export(&path, &options, progress)?.count))
    }
}
