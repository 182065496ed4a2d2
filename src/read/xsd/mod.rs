//! XSD 1.0 to a model. roxmltree reads each file, xsd-parser gives its raw schema, and the
//! modules here resolve the references between the components.

mod attributes;
mod compiler;
mod complex;
mod document;
mod elements;
mod graph;
mod simple;

use std::path::PathBuf;

pub use document::target_namespace;

use crate::error::Result;
use crate::read::model::Model;

/// Loads the given files and all that they include, import or redefine. Returns the paths of all those too.
pub fn load(paths: &[PathBuf]) -> Result<(Model, Vec<PathBuf>)> {
    let graph = graph::Graph::load(paths)?;
    if let Some(place) = graph.documents.iter().find_map(document::Document::identity_constraint) {
        tracing::warn!("{place}: the XSD's key, keyref and unique constraints are not checked");
    }
    if let Some(place) = graph.documents.iter().find_map(document::Document::assertion) {
        tracing::warn!("{place}: the XSD's assert and assertion rules are not checked");
    }
    Ok((compiler::compile(&graph)?, graph.files))
}
