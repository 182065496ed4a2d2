//! Hands a table over by Arrow's PyCapsule interface, with no copy.

use pyo3::prelude::*;
use pyo3::types::PyCapsule;

#[pyclass(frozen, module = "xmlstage._native")]
pub struct Table(pub xmlstage::Table);

#[pymethods]
impl Table {
    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    /// The interface lets a producer keep to its own schema.
    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        drop(requested_schema);
        PyCapsule::new_with_value(py, self.0.stream(), c"arrow_array_stream")
    }
}
