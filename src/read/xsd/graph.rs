//! Finds the files of a schema by following includes, redefines and imports. Nothing is fetched from the network.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use url::Url;
use xsd_parser::models::schema::xs::SchemaContent;

use super::document::{XsdDocument, target_namespace};
use crate::error::Result;
use crate::problem::{Position, Quoted};

/// An import whose location is not a local file, and which must be found by its namespace.
struct UnlocatedImport {
    importer: PathBuf,
    origin: usize,
    namespace: String,
    location: String,
}

#[derive(Default)]
pub struct SchemaGraph {
    /// Each file comes after the files that it includes or redefines.
    pub documents: Vec<XsdDocument>,
    /// Every path through which a document was reached.
    pub files: Vec<PathBuf>,
    /// Namespaces that are imported but were not found, and the file that imports each.
    pub missing: HashMap<String, PathBuf>,
    /// A chameleon is read once for each namespace that includes it.
    seen: HashSet<(PathBuf, Option<String>)>,
    unlocated: Vec<UnlocatedImport>,
}

impl SchemaGraph {
    pub fn load(paths: &[PathBuf]) -> Result<Self> {
        let mut graph = Self::default();
        paths.iter().enumerate().try_for_each(|(origin, path)| graph.add(path, origin, None))?;
        while let Some(UnlocatedImport { importer, origin, namespace, location }) = graph.unlocated.pop() {
            if graph.documents.iter().any(|document| *document.namespace == namespace) {
                continue;
            }
            let found = beside(&importer, &namespace, &location);
            found.iter().try_for_each(|path| graph.add(path, origin, None))?;
            if found.is_empty() {
                graph.missing.insert(namespace, importer);
            }
        }
        Ok(graph)
    }

    /// Creates the graph of the schemas within a file, from the text and the position of each. They may import each
    /// other, but no file is opened for them.
    pub fn of_inline<'t>(schemas: impl Iterator<Item = (&'t str, Position)>) -> Result<Self> {
        let mut graph = Self::default();
        for (text, position) in schemas {
            let document = XsdDocument::inline(text, position)?;
            let other_file = document.schema.content.iter().find_map(|content| match content {
                SchemaContent::Include(include) => Some(&include.id),
                SchemaContent::Redefine(redefine) => Some(&redefine.id),
                _ => None,
            });
            if let Some(id) = other_file {
                return Err(document.error(id, "an XSD within a file may open no other file"));
            }
            graph.documents.push(document);
        }
        Ok(graph)
    }

    fn add(&mut self, path: &Path, origin: usize, including: Option<&str>) -> Result<()> {
        self.files.push(path.to_owned());
        let real = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        if !self.seen.insert((real.clone(), including.map(str::to_owned))) {
            return Ok(());
        }
        let mut document = XsdDocument::read(path, including)?;
        document.origin = origin;
        if including.is_some_and(|namespace| namespace != &*document.namespace) {
            return Err(document
                .error(&document.schema.id, "its target namespace differs from that of the file that includes it"));
        }
        // A file may be both imported and included.
        if including.is_none() && !self.seen.insert((real.clone(), Some(document.namespace.to_string()))) {
            return Ok(());
        }
        if !document.is_chameleon {
            self.seen.insert((real, None));
        }
        for content in &document.schema.content {
            let (id, location) = match content {
                SchemaContent::Include(include) => (&include.id, &include.schema_location),
                SchemaContent::Redefine(redefine) => (&redefine.id, &redefine.schema_location),
                SchemaContent::Import(import) => {
                    let location = import.schema_location.clone().unwrap_or_default();
                    let namespace = import.namespace.clone().unwrap_or_default();
                    match local_file(path, &location) {
                        Some(file) => self.add(&file, origin, None)?,
                        None => self.unlocated.push(UnlocatedImport {
                            importer: path.to_owned(),
                            origin,
                            namespace,
                            location,
                        }),
                    }
                    continue;
                }
                _ => continue,
            };
            let file = local_file(path, location).or_else(|| local_file(path, last_step(location)));
            let file = file.ok_or_else(|| {
                document.error(id, format!("cannot find the file {}; put it beside this one", Quoted(location)))
            })?;
            self.add(&file, origin, Some(&document.namespace))?;
        }
        self.documents.push(document);
        Ok(())
    }
}

/// The file that a `schemaLocation` names, if it is a local file.
fn local_file(referrer: &Path, location: &str) -> Option<PathBuf> {
    let base = Url::from_file_path(std::path::absolute(referrer).ok()?).ok()?;
    let url = base.join(location).ok()?;
    if url.scheme() != "file" || url.host().is_some() || location.is_empty() {
        return None;
    }
    let path = url.to_file_path().ok().filter(|path| path.is_file())?;
    // A relative path reads better in messages.
    let relative = std::env::current_dir().ok().and_then(|here| Some(path.strip_prefix(here).ok()?.to_owned()));
    Some(relative.unwrap_or(path))
}

fn last_step(location: &str) -> &str {
    location.rsplit(['/', '\\']).next().unwrap_or(location)
}

/// Finds the XSDs beside `importer` with this target namespace: the file named like `location`, or else all of them.
fn beside(importer: &Path, namespace: &str, location: &str) -> Vec<PathBuf> {
    let has_namespace = |path: &PathBuf| target_namespace(path).is_some_and(|found| found == namespace);
    if let Some(named) = local_file(importer, last_step(location)).filter(has_namespace) {
        return vec![named];
    }
    let folder = importer.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let files = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let is_xsd =
        |path: &PathBuf| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("xsd")) && path.is_file();
    let mut found: Vec<PathBuf> = files.filter(is_xsd).filter(has_namespace).collect();
    found.sort();
    found
}
