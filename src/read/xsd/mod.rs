//! Compiles XSD 1.0 into a model. roxmltree reads each file, xsd-parser produces its raw schema, and the
//! modules here resolve the references between the components.

mod attributes;
mod compiler;
mod complex;
mod constraints;
mod document;
mod elements;
mod fingerprint;
mod graph;
mod inline;
mod simple;

use std::path::PathBuf;

pub use document::target_namespace;
pub use inline::{InlineModels, InlineXsd, SchemaFinder};

use crate::error::Result;
use crate::read::model::Model;

/// Loads the given files and every file that they include, import or redefine. Also returns the paths of all the files.
pub fn load(paths: &[PathBuf]) -> Result<(Model, Vec<PathBuf>)> {
    let graph = graph::SchemaGraph::load(paths)?;
    Ok((compile(&graph)?, graph.files))
}

fn compile(graph: &graph::SchemaGraph) -> Result<Model> {
    if let Some(place) = graph.documents.iter().find_map(|document| document.source.assertion.as_ref()) {
        tracing::warn!("{place}: the XSD's assert and assertion rules are not checked");
    }
    compiler::compile(graph)
}
