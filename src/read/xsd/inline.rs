//! Finds the `xs:schema` that a file carries, as ADO.NET writes it, and compiles each distinct one once.

use elsa::sync::FrozenMap;
use serde::{Deserialize, Serialize};

use super::graph::SchemaGraph;
use crate::problem::{Position, Problem, Violation};
use crate::read::input::Source;
use crate::read::model::{Element, ElementId, Model, Name, XSD_NAMESPACE};
use crate::read::xml::{self, Context, Handler, Keep, Kept, ReadOptions, Stop, Tag};

/// The first `xs:schema` of a document, and any that directly follow it for other namespaces.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct InlineXsd {
    member: Option<String>,
    /// The text of each schema, which declares all prefixes that it inherits.
    texts: Vec<String>,
    positions: Vec<Position>,
}

impl InlineXsd {
    /// All documents of the source must have the same schema.
    pub fn find(source: &Source, options: &ReadOptions) -> Result<Self, Stop> {
        let mut finder = SchemaFinder::new(options);
        source.skim(&finder.options.clone(), &mut finder)?;
        finder.finish()
    }

    fn problem(&self, violation: Violation) -> Problem {
        let position = self.positions.first().copied().unwrap_or(Position::START);
        Problem { member: self.member.clone(), ..violation.at(position, "") }
    }
}

/// The compiled inline XSDs of a run.
#[derive(Default)]
pub struct InlineModels(FrozenMap<Vec<String>, Box<Model>>);

impl InlineModels {
    /// The models that have been asked for so far, in a fixed order.
    pub fn compiled(&self) -> Vec<&Model> {
        let mut texts = self.0.keys_cloned();
        texts.sort();
        texts.iter().filter_map(|texts| self.0.get(texts)).collect()
    }

    /// A wrong schema is a problem of its file, and not of the run.
    pub fn get(&self, xsd: &InlineXsd) -> Result<&Model, Box<Problem>> {
        if let Some(model) = self.0.get(&xsd.texts) {
            return Ok(model);
        }
        let schemas = xsd.texts.iter().map(String::as_str).zip(xsd.positions.iter().copied());
        match SchemaGraph::of_inline(schemas).and_then(|graph| super::compile(&graph)) {
            Ok(mut model) => {
                if xsd.texts.iter().any(|text| text.contains(":MainDataTable=")) {
                    add_table_root(&mut model);
                }
                Ok(self.0.insert(xsd.texts.clone(), Box::new(model)))
            }
            Err(error) => Err(xsd.problem(Violation::new("xsd", error.to_string())).into()),
        }
    }
}

/// ADO.NET declares the data set of a single table as `NewDataSet`, but writes it as `DocumentElement`.
fn add_table_root(model: &mut Model) {
    let Some((name, &id)) = model.global_elements.iter().find(|(name, _)| &*name.local == "NewDataSet") else { return };
    let root = Element { name: Name::new(&name.namespace, "DocumentElement"), ..model.element(id).clone() };
    model.global_elements.entry(root.name.clone()).or_insert(ElementId(model.elements.len()));
    model.elements.push(root);
}

pub struct SchemaFinder {
    /// The options by which the finder sees every element.
    pub options: ReadOptions,
    /// The schema of each document so far.
    found: Vec<InlineXsd>,
    /// The number of open elements within a schema, its root included.
    depth: usize,
}

impl SchemaFinder {
    pub fn new(options: &ReadOptions) -> Self {
        let options = ReadOptions { payload: Vec::new(), skips_inline_xsd: false, ..options.clone() };
        Self { options, found: Vec::new(), depth: 0 }
    }

    pub fn finish(self) -> Result<InlineXsd, Stop> {
        let first = self.found.first().cloned().unwrap_or_default();
        let odd = self.found.iter().find(|xsd| xsd.texts.is_empty() || xsd.texts != first.texts).unwrap_or(&first);
        let message = match &odd.texts {
            texts if texts.is_empty() => "the document holds no xs:schema, which inline_xsd asks for",
            texts if *texts != first.texts => "the inline XSD differs from that of the first document in the file",
            _ => return Ok(first),
        };
        Err(odd.problem(Violation::new("xsd", message)).into())
    }
}

impl Handler for SchemaFinder {
    fn document(&mut self, member: Option<&str>) {
        // A copy of the first schema need not be kept.
        if let [first, .., last] = self.found.as_slice()
            && first.texts == last.texts
        {
            self.found.pop();
        }
        self.found.push(InlineXsd { member: member.map(str::to_owned), ..InlineXsd::default() });
    }

    fn start(&mut self, tag: &Tag<'_>, _: &Context) -> Result<Keep, Stop> {
        let Some(xsd) = self.found.last_mut() else { return Err(Stop::SkipRest) };
        if self.depth > 0 {
            self.depth += 1;
            return Ok(Keep::Nothing);
        }
        if tag.local == "schema" && tag.namespace == XSD_NAMESPACE {
            self.depth = 1;
            xsd.positions.push(tag.position);
            return Ok(Keep::Xml);
        }
        if xsd.texts.is_empty() { Ok(Keep::Nothing) } else { Err(Stop::SkipRest) }
    }

    fn end(&mut self, context: &Context, kept: Kept<'_>) -> Result<(), Stop> {
        self.depth = self.depth.saturating_sub(1);
        match (kept, self.found.last_mut()) {
            (Kept::Xml(schema), Some(xsd)) => xsd.texts.push(xml::with_all_prefixes(schema.outer, &context.namespaces)),
            (Kept::TooLong, Some(xsd)) => return Err(xsd.problem(self.options.limits.value_too_long()).into()),
            _ => {}
        }
        Ok(())
    }
}
