//! Adapts a Python object with `slots`, `run` and `distinct` to the library's cluster trait.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use pyo3::prelude::*;

pub struct PythonCluster {
    object: Py<PyAny>,
    slots: usize,
    /// The exception that one of the object's methods has raised.
    failure: Option<PyErr>,
}

impl PythonCluster {
    pub fn new(object: &Bound<'_, PyAny>) -> PyResult<Self> {
        Ok(Self { object: object.clone().unbind(), slots: object.getattr("slots")?.extract()?, failure: None })
    }

    pub fn into_failure(self) -> Option<PyErr> {
        self.failure
    }

    fn call<T>(&mut self, call: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<T>) -> Result<T, String> {
        let outcome = Python::try_attach(|py| call(self.object.bind(py))).ok_or("Python is shutting down")?;
        outcome.map_err(|error| self.failure.insert(error).to_string())
    }
}

impl xmlstage::cluster::Cluster for PythonCluster {
    fn slots(&self) -> usize {
        self.slots
    }

    fn run(&mut self, job: &str, tasks: Vec<String>) -> Result<Vec<String>, String> {
        self.call(|object| object.call_method1("run", (job, tasks))?.extract())
    }

    fn distinct(&mut self, files: &[PathBuf], folder: &Path) -> Result<Vec<(PathBuf, u64)>, String> {
        // These go as strings, since `pathlib` would spoil a URL.
        let files: Vec<&OsStr> = files.iter().map(|file| file.as_os_str()).collect();
        self.call(|object| object.call_method1("distinct", (files, folder.as_os_str()))?.extract())
    }
}
