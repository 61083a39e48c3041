//! Items as Python names them: files, with the command line's flags for reading them.

use std::path::PathBuf;

use anyhow::Result;
use fewlabel::{Inputs, Sets};
use fewlabel_pipeline::{FitOptions, Items, Names, Progress, ReadOptions, Vectors};
use ndarray::ArrayView2;
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use crate::work;

#[derive(FromPyObject)]
pub struct Source {
    pub paths: Vec<PathBuf>,
    /// See [`ReadOptions::files`].
    files: Vec<PathBuf>,
    flags: Vec<String>,
}

impl Source {
    pub fn options(&self) -> Result<(FitOptions, ReadOptions)> {
        let inputs = Inputs::parse(&self.paths, &self.flags)?;
        Ok((
            inputs.fit_options(),
            ReadOptions { files: self.files.clone(), ..inputs.read_options() },
        ))
    }

    /// For a first fit.
    pub fn read(&self, progress: &dyn Progress) -> Result<(Items, FitOptions)> {
        let (options, reading) = self.options()?;
        let read = || options.read(&self.paths, &reading, progress);
        Ok((Sets::from_environment()?.named(&self.paths)?.map_or_else(read, Ok)?, options))
    }
}

/// `None` stands for the row numbers.
pub fn names_of(names: &Names) -> Option<Vec<String>> {
    if let Names::Texts(names) = names { Some(names.clone()) } else { None }
}

/// Its numbers row by row, and its width.
pub type Matrix<'py> = (Bound<'py, PyByteArray>, usize);

pub fn matrix<'py>(py: Python<'py>, numbers: ArrayView2<f32>) -> Matrix<'py> {
    let by_rows = numbers.as_standard_layout();
    (
        PyByteArray::new(py, bytemuck::cast_slice(by_rows.as_slice().expect("a standard layout"))),
        numbers.ncols(),
    )
}

#[pyfunction]
pub fn embed<'py>(
    source: Source,
    show: &Bound<'py, PyAny>,
) -> PyResult<(Option<Vec<String>>, Matrix<'py>)> {
    let (names, numbers) = work::run(show, move |progress| {
        let (items, options) = source.read(progress)?;
        let vectors = Vectors::new(items, &options, None, progress)?;
        Ok((names_of(vectors.names()), vectors.of(&Vec::from_iter(0..vectors.names().count()))))
    })?;
    Ok((names, matrix(show.py(), numbers.view())))
}
