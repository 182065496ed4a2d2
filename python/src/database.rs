//! The calls on a loaded database. Each returns JSON.

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;
use xmlstage::UndoOptions;

use crate::{detached, reported};

#[pyclass(frozen, module = "xmlstage._native")]
pub struct Database(xmlstage::Database);

#[pymethods]
impl Database {
    #[new]
    fn new(py: Python<'_>, url: &str) -> PyResult<Self> {
        detached(py, || xmlstage::Database::new(url)).map(Self)
    }

    fn status(&self, py: Python<'_>, flags: Vec<OsString>) -> PyResult<String> {
        detached(py, || self.0.status(flags)).map(|overview| overview.json().to_owned())
    }

    fn diff(&self, py: Python<'_>, load_id: Option<i64>, limit: u32) -> PyResult<String> {
        let diff = detached(py, || load_id.map_or_else(|| self.0.last_diff(limit), |id| self.0.diff(id, limit)))?;
        Ok(diff.json().to_owned())
    }

    /// Returns the undone loads, and the report of a replay.
    fn undo(&self, py: Python<'_>, load_id: i64, and_later: bool, replay: bool, force: bool) -> PyResult<String> {
        let options = if force { UndoOptions::default().force() } else { UndoOptions::default() };
        let options = if and_later { options.and_later() } else { options };
        let (loads, report) = detached(py, || match replay {
            true => self.0.undo_and_replay(load_id, options).map(|(loads, report)| (loads, Some(report))),
            false => self.0.undo(load_id, options).map(|loads| (loads, None)),
        })?;
        Ok(format!(r#"{{"loads": {loads:?}, "replayed": {}}}"#, report.as_ref().map_or("null", |report| report.json())))
    }

    fn export(&self, py: Python<'_>, out: PathBuf, name: Option<&str>, replace: bool) -> PyResult<String> {
        reported(py, || self.0.export(out, name, replace))
    }
}
