//! A project and its labels file, as every command after `fit` takes them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fewlabel_files::{behind_links, has_content, is_same_file};
use fewlabel_pipeline::{
    Answers, Book, Labelling, LabelsFile, PredictOptions, Predictor, Progress, Project,
    ProjectFolder, counted,
};

use crate::hints::quoted;
use crate::inputs::Encoding;
use crate::progress::Terminal;

#[derive(clap::Args)]
pub struct Labelled {
    /// A folder that `fit` made
    pub project: PathBuf,
    /// A CSV or Excel file with the columns item and label [default: PROJECT/labels.csv]
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    #[command(flatten)]
    pub encoding: Encoding,
}

pub fn probability(text: &str) -> Result<f32> {
    text.parse().ok().filter(|value| (0.0..=1.0).contains(value)).context("it must be from 0 to 1")
}

impl Labelled {
    fn own_file(&self) -> PathBuf {
        ProjectFolder(self.project.clone()).labels_file()
    }

    pub fn path(&self) -> PathBuf {
        self.labels.clone().unwrap_or_else(|| self.own_file())
    }

    /// The files of answers are no place for an `output`, also while they are empty.
    pub fn check_output(&self, output: &Path) -> Result<()> {
        let books =
            [self.path(), self.own_file()].map(|labels| Book::ALL.map(|book| book.beside(&labels)));
        let real = |path: &Path| {
            let path = std::path::absolute(behind_links(path)).ok()?;
            Some(behind_links(path.parent()?).join(path.file_name()?))
        };
        let is_book = books.as_flattened().iter().any(|book| real(book) == real(output));
        ensure!(!is_book, "{} is for your own answers, and is left as it is", output.display());
        Ok(())
    }

    pub fn read(&self, project: &Project, path: &Path) -> Result<LabelsFile> {
        LabelsFile::read(path, &project.corpus().register, self.encoding.encoding.as_deref())
    }

    /// A file that is not there yet is empty.
    pub fn read_or_begin(&self, project: &Project, path: &Path) -> Result<LabelsFile> {
        if has_content(path) { self.read(project, path) } else { Ok(LabelsFile::for_path(path)) }
    }

    /// Reads the labels, and says what it found. A named file must exist, unless it `is_output`.
    pub fn labels(&self, project: &Project, is_output: bool) -> Result<LabelsFile> {
        let (path, own, terminal) = (self.path(), self.own_file(), Terminal::default());
        let file = if self.labels.is_none() || is_output {
            self.read_or_begin(project, &path)
        } else {
            self.read(project, &path)
        }?;
        let (labels, register) = (file.labels(), &project.corpus().register);
        if has_content(&path) {
            terminal.say(&format!(
                "read {} from {}",
                counted(labels.len(), "label"),
                path.display()
            ));
        }
        file.moves(register).into_iter().chain(file.doubts()).for_each(|note| terminal.say(&note));
        if !is_same_file(&own, &path)
            && let Ok(other) = LabelsFile::read_unchecked(&own, register, None)
        {
            let used = HashSet::<&(usize, String)>::from_iter(&labels);
            let unused = other.labels().iter().filter(|label| !used.contains(label)).count();
            if unused > 0 {
                terminal.say(&format!(
                    "that leaves {} of {} unused",
                    counted(unused, "label"),
                    own.display()
                ));
            }
        }
        Ok(file)
    }

    /// The `labels`, with the other answers that lie beside them.
    pub fn labelling(&self, project: &Project, labels: &LabelsFile) -> Result<Labelling> {
        let answers = Answers::read(|book| match book {
            Book::Labels => Ok(labels.labels()),
            _ => self.read_or_begin(project, &book.beside(&self.path())).map(|file| file.labels()),
        });
        Ok(Labelling::from_answers(project, answers?)?)
    }

    pub fn predictor(&self, options: &PredictOptions) -> Result<(LabelsFile, Predictor)> {
        let (project, path) = (Project::open(&self.project)?, self.path());
        let file = self.labels(&project, false)?;
        ensure!(
            file.label_count() > 0,
            "there are no labels yet in {}; `fewlabel label {1}` or `fewlabel suggest {1}` asks for some",
            path.display(),
            quoted(&self.project)
        );
        let predictor = self.labelling(&project, &file)?.predictor_with(options);
        Ok((file, predictor.with_context(|| format!("cannot predict from {}", path.display()))?))
    }
}
