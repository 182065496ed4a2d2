//! `xmlstage._native`: the library's calls, which block with the GIL released. The package makes them Pythonic.

mod cluster;
mod database;
mod logging;
mod table;

use std::ffi::OsString;
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;

use pyo3::prelude::*;

use crate::cluster::PythonCluster;
use crate::database::Database;
use crate::table::Table;

pyo3::import_exception!(xmlstage.errors, Error);
pyo3::import_exception!(xmlstage.errors, TransientError);
pyo3::import_exception!(xmlstage.errors, UsageError);

/// Runs a call of the library without the GIL.
fn detached<T: Send>(py: Python<'_>, work: impl FnOnce() -> Result<T, xmlstage::Error> + Send) -> PyResult<T> {
    logging::start();
    match py.detach(|| panic::catch_unwind(AssertUnwindSafe(work))) {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(error)) if error.is_transient() => Err(TransientError::new_err(error.to_string())),
        Ok(Err(error)) => Err(UsageError::new_err(error.to_string())),
        Err(_) => Err(Error::new_err("internal error, which standard error tells of; please report it")),
    }
}

/// Like [`detached`], for a call that returns a report. Returns the report as JSON.
fn reported(
    py: Python<'_>,
    work: impl FnOnce() -> Result<xmlstage::Report, xmlstage::Error> + Send,
) -> PyResult<String> {
    detached(py, work).map(|report| report.json().to_owned())
}

#[pyclass(frozen, module = "xmlstage._native")]
struct Feed(xmlstage::Feed);

#[pymethods]
impl Feed {
    #[new]
    #[pyo3(signature = (flags, as_delivered = false))]
    fn new(py: Python<'_>, flags: Vec<OsString>, as_delivered: bool) -> PyResult<Self> {
        detached(py, || xmlstage::Feed::from_flags(flags)).map(|feed| Self(feed.rows_as_delivered(as_delivered)))
    }

    fn interrupt(&self) {
        self.0.interrupt();
    }

    fn check(&self, py: Python<'_>, inputs: Vec<PathBuf>) -> PyResult<String> {
        reported(py, || self.0.check(inputs))
    }

    fn load(&self, py: Python<'_>, inputs: Vec<PathBuf>, database: &str) -> PyResult<String> {
        reported(py, || self.0.load(inputs, database))
    }

    fn dry_run(&self, py: Python<'_>, inputs: Vec<PathBuf>, database: &str, limit: u32) -> PyResult<String> {
        reported(py, || self.0.dry_run(inputs, database, limit))
    }

    fn convert(&self, py: Python<'_>, inputs: Vec<PathBuf>, out: PathBuf, replace: bool) -> PyResult<String> {
        reported(py, || self.0.convert(inputs, out, replace))
    }

    fn read(&self, py: Python<'_>, inputs: Vec<PathBuf>) -> PyResult<(Vec<Table>, String)> {
        let (tables, report) = detached(py, || self.0.read(inputs))?;
        Ok((tables.into_iter().map(Table).collect(), report.json().to_owned()))
    }

    fn load_on(&self, cluster: &Bound<'_, PyAny>, inputs: Vec<PathBuf>, database: &str) -> PyResult<String> {
        let mut adapter = PythonCluster::new(cluster)?;
        let report = reported(cluster.py(), || xmlstage::cluster::load(&mut adapter, &self.0, inputs, database));
        adapter.into_failure().map_or(report, Err)
    }

    fn convert_on(
        &self,
        cluster: &Bound<'_, PyAny>,
        inputs: Vec<PathBuf>,
        out: PathBuf,
        replace: bool,
    ) -> PyResult<String> {
        let mut adapter = PythonCluster::new(cluster)?;
        let report = reported(cluster.py(), || xmlstage::cluster::convert(&mut adapter, &self.0, inputs, out, replace));
        adapter.into_failure().map_or(report, Err)
    }
}

#[pyfunction]
fn run_task(py: Python<'_>, job: &str, task: &str) -> PyResult<String> {
    detached(py, || xmlstage::cluster::run_task(job, task))
}

#[pyfunction]
fn database_of(py: Python<'_>, job: &str) -> PyResult<Option<String>> {
    detached(py, || xmlstage::cluster::database_of(job))
}

#[pyfunction]
fn copy(py: Python<'_>, source: PathBuf, target: PathBuf) -> PyResult<()> {
    detached(py, || xmlstage::cluster::copy(&source, &target))
}

#[pyfunction]
fn file_size(py: Python<'_>, file: PathBuf) -> PyResult<u64> {
    detached(py, || xmlstage::cluster::file_size(&file))
}

/// Runs the command-line program, which prints its own warnings.
#[pyfunction]
fn run_command_line(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    const PANIC_STATUS: u8 = 101;
    py.detach(|| panic::catch_unwind(|| xmlstage::run_command_line(arguments)).unwrap_or(PANIC_STATUS))
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<Feed>()?;
    module.add_class::<Database>()?;
    module.add_class::<Table>()?;
    module.add_function(wrap_pyfunction!(copy, module)?)?;
    module.add_function(wrap_pyfunction!(file_size, module)?)?;
    module.add_function(wrap_pyfunction!(run_task, module)?)?;
    module.add_function(wrap_pyfunction!(database_of, module)?)?;
    module.add_function(wrap_pyfunction!(run_command_line, module)?)
}
