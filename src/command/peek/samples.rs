//! Counts the elements and attributes at each path, and keeps the first few values of each.

use indexmap::{IndexMap, IndexSet};

use crate::ingest::Reading;
use crate::read::infer::StructureScanner;
use crate::read::model::Name;
use crate::read::xml::{Context, ElementPath, Handler, Keep, Kept, Stop, Tag, lexical};

const MAX_SAMPLES: usize = 3;
const MAX_SAMPLE_CHARACTERS: usize = 32;
/// No further sample is taken once the others are this long, so that a line fits a terminal.
const ENOUGH_BYTES: usize = 24;

#[derive(Default)]
pub struct ValueSamples {
    pub count: u64,
    /// Distinct values. A long one is cut, and ends in an ellipsis.
    pub values: Vec<String>,
}

impl ValueSamples {
    fn note(&mut self, text: &str) {
        let has_enough =
            self.values.len() == MAX_SAMPLES || self.values.iter().map(String::len).sum::<usize>() >= ENOUGH_BYTES;
        if has_enough || lexical::is_blank(text) {
            return;
        }
        let text = lexical::collapse(text);
        let sample = match text.char_indices().nth(MAX_SAMPLE_CHARACTERS) {
            Some((end, _)) => format!("{}…", &text[..end]),
            None => text.into_owned(),
        };
        if !self.values.contains(&sample) {
            self.values.push(sample);
        }
    }
}

/// The elements at one path.
#[derive(Default)]
pub struct PathNode {
    pub text: ValueSamples,
    pub attributes: IndexMap<Name, ValueSamples>,
    /// Indexes into [`Sampler::nodes`].
    pub children: IndexMap<Name, usize>,
}

/// Passes every event on to a scanner too.
pub struct Sampler {
    /// The first node is the document.
    pub nodes: Vec<PathNode>,
    pub scanner: StructureScanner,
    ignores_namespaces: bool,
    /// Each open element's node, and the start of its text.
    open: Vec<(usize, String)>,
}

impl Sampler {
    /// Enough for a sample even after some indentation.
    const TEXT_BYTES: usize = 400;

    pub fn new(reading: &Reading) -> Self {
        Self {
            nodes: vec![PathNode::default()],
            scanner: StructureScanner::new(reading.options.limits, &reading.inference),
            ignores_namespaces: reading.settings.ignore_namespaces,
            open: Vec::new(),
        }
    }

    /// The distinct local names of the roots, in the order of their first occurrence.
    pub fn root_names(&self) -> IndexSet<&str> {
        self.nodes[0].children.keys().map(|root| &*root.local).collect()
    }

    /// Whether two roots differ only in their namespaces, as the versions of a format often do.
    pub fn has_versions(&self) -> bool {
        self.root_names().len() < self.nodes[0].children.len()
    }
}

impl Handler for Sampler {
    fn known_paths(&mut self) -> Option<&mut ElementPath> {
        self.scanner.known_paths()
    }

    fn document(&mut self, _: Option<&str>) {
        self.open.clear();
        self.scanner.abandon_document();
    }

    fn start(&mut self, tag: &Tag<'_>, context: &Context) -> Result<Keep, Stop> {
        self.scanner.start(tag, context)?;
        let name = Name::new(if self.ignores_namespaces { "" } else { tag.namespace }, tag.local);
        let next = self.nodes.len();
        let parent = &mut self.nodes[self.open.last().map_or(0, |&(node, _)| node)];
        let index = *parent.children.entry(name).or_insert(next);
        if index == next {
            self.nodes.push(PathNode::default());
        }
        let node = &mut self.nodes[index];
        node.text.count += 1;
        for attribute in tag.attributes().filter(|attribute| !attribute.is_xsi()) {
            let samples = node.attributes.entry(Name::new(attribute.namespace, attribute.local)).or_default();
            samples.count += 1;
            samples.note(attribute.value);
        }
        self.open.push((index, String::new()));
        Ok(Keep::Nothing)
    }

    fn text(&mut self, text: &str) {
        self.scanner.text(text);
        if let Some((_, start)) = self.open.last_mut().filter(|(_, start)| start.len() < Self::TEXT_BYTES) {
            start.push_str(&text[..text.floor_char_boundary(Self::TEXT_BYTES)]);
        }
    }

    fn end(&mut self, context: &Context, kept: Kept<'_>) -> Result<(), Stop> {
        if let Some((node, text)) = self.open.pop() {
            self.nodes[node].text.note(&text);
        }
        self.scanner.end(context, kept)
    }
}
