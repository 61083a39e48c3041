//! The module `fewlabel._native`. It speaks of rows, texts and bytes; the package in `python/` turns
//! those into indexes, typed labels and arrays.

mod frames;
mod project;
mod source;
mod work;

use std::ffi::OsString;

use pyo3::prelude::*;

/// As in the program.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pyfunction]
fn run_command(py: Python, program: Vec<OsString>, words: Vec<OsString>) -> u8 {
    py.detach(|| fewlabel::run_command(program, words.into_iter()))
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    fewlabel_files::silence_expected_panics();
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(run_command, module)?)?;
    module.add_function(wrap_pyfunction!(frames::write_frame, module)?)?;
    module.add_function(wrap_pyfunction!(source::embed, module)?)?;
    module.add_class::<project::Project>()?;
    module.add_class::<project::Predictor>()?;
    module.add_class::<project::Server>()
}
