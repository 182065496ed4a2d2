//! Scans a file in one fast pass, recording which names occur where.

use std::collections::{HashMap, HashSet};

use rustc_hash::FxBuildHasher;

use super::kind::{self, ValueKind};
use super::scan::{ANY_NAMESPACE, ChildStats, ElementStats, FileScan, ScanOptions};
use crate::limits::Limits;
use crate::problem::{Position, Violation};
use crate::read::input::Source;
use crate::read::model::Name;
use crate::read::xml::{
    Attribute, Context, Handler, Keep, Kept, ParallelHandler, Piece, ReadOptions, Stop, Tag, lexical,
};

/// Keeps a scan's memory bounded even where the limits on tables and columns allow millions of names.
const MAX_DISTINCT_USES: usize = 500_000;
/// Beyond this, cloning the scanner would take about as long as reading a piece.
const MAX_FORKED_USES: usize = 10_000;

#[derive(Clone, Default)]
struct ScannerFrame {
    element: usize,
    number: u64,
    position: Position,
    offset: usize,
    text_bytes: usize,
    has_children: bool,
    /// The `(child name, parent number)` pairs to restore at the end, since an element may be nested within itself.
    displaced: Vec<(usize, u64)>,
}

#[derive(Clone, Default)]
struct StructureScanner {
    scan: FileScan,
    limits: Limits,
    ignore_namespaces: bool,
    by_local_name: HashMap<String, HashMap<String, usize, FxBuildHasher>, FxBuildHasher>,
    /// Maps `(parent name, name)` to an index in [`Scan::elements`]. The parent counts only in a typed scan.
    by_key: HashMap<(Option<usize>, usize), usize, FxBuildHasher>,
    open: Vec<ScannerFrame>,
    /// The start of the text since the last tag, if the scan is typed.
    text: String,
    elements_seen: u64,
    distinct_uses: usize,
    /// The names of the elements that have children.
    parents: HashSet<usize>,
    /// In a fork, the number of elements that are open around its piece.
    base_depth: usize,
}

/// Scans a source, and also returns the hash of its content.
pub fn scan(source: &Source, reading: &ReadOptions, options: ScanOptions) -> Result<(FileScan, blake3::Hash), Stop> {
    let mut scanner = StructureScanner {
        scan: FileScan { is_typed: options.is_typed, ..FileScan::default() },
        limits: reading.limits,
        ignore_namespaces: options.ignore_namespaces,
        ..StructureScanner::default()
    };
    let hash = source.read_parallel(reading, &mut scanner)?;
    Ok((scanner.scan, hash))
}

impl StructureScanner {
    fn intern(&mut self, prefix: &str, namespace: &str, local: &str) -> usize {
        if let Some(&index) = self.by_local_name.get(local).and_then(|namespaces| namespaces.get(namespace)) {
            return index;
        }
        if !prefix.is_empty() {
            self.scan.prefixes.entry(namespace.to_owned()).or_insert_with(|| prefix.to_owned());
        }
        self.by_local_name.entry(local.to_owned()).or_default().insert(namespace.to_owned(), self.scan.names.len());
        self.scan.names.push(Name::new(namespace, local));
        self.scan.names.len() - 1
    }

    fn element(&mut self, parent: Option<usize>, name: usize) -> usize {
        let parent = if self.scan.is_typed { parent } else { None };
        let elements = &mut self.scan.elements;
        *self.by_key.entry((parent, name)).or_insert_with(|| {
            elements.push(ElementStats { name, parent, ..ElementStats::default() });
            elements.len() - 1
        })
    }

    /// Stops a scan that is certain to exceed a limit. The exact check is left to the layout.
    fn check_limits(&mut self, grown: usize) -> Result<(), Violation> {
        self.distinct_uses += 1;
        let stats = &self.scan.elements[grown];
        if self.parents.len() > self.limits.tables {
            Err(self.limits.too_many_tables())
        } else if stats.attributes.len() + stats.children.len() > self.limits.columns + self.limits.tables {
            Err(self.limits.too_many_columns(&self.scan.names[stats.name].local))
        } else if self.distinct_uses > MAX_DISTINCT_USES {
            let message = format!("the file needs more than the limit of {MAX_DISTINCT_USES} columns in all");
            Err(Violation::new("limit", message))
        } else {
            Ok(())
        }
    }

    fn is_known_to_repeat(&self, name: usize) -> bool {
        let child_stats = self.open.last().and_then(|parent| self.scan.elements[parent.element].children.get(&name));
        child_stats.is_some_and(|child_stats| child_stats.repeats)
    }

    /// Records a child of the open element, and returns its index in [`Scan::elements`].
    fn note_element(&mut self, name: usize) -> Result<usize, Violation> {
        let Some(open) = self.open.last_mut() else {
            let root = self.element(None, name);
            self.scan.roots.insert(root);
            return Ok(root);
        };
        open.has_children = true;
        let parent = &mut self.scan.elements[open.element];
        let displaced = match parent.children.get_mut(&name) {
            Some(child_stats) if child_stats.parent == open.number => {
                child_stats.repeats = true;
                return Ok(child_stats.element);
            }
            Some(child_stats) => Some((child_stats.element, std::mem::replace(&mut child_stats.parent, open.number))),
            None => None,
        };
        if parent.open > 1 {
            open.displaced.push((name, displaced.map_or(0, |(_, number)| number)));
        }
        if let Some((element, _)) = displaced {
            return Ok(element);
        }
        let grown = open.element;
        let number = open.number;
        let parent_name = parent.name;
        let element = self.element(Some(parent_name), name);
        self.scan.elements[grown].children.insert(name, ChildStats { element, parent: number, repeats: false });
        self.parents.insert(parent_name);
        self.check_limits(grown).map(|()| element)
    }

    fn note_attribute(&mut self, element: usize, attribute: &Attribute<'_>) -> Result<(), Violation> {
        self.scan.values += 1;
        let name = self.intern(attribute.prefix, attribute.namespace, attribute.local);
        let attributes = &mut self.scan.elements[element].attributes;
        let known = attributes.len();
        let kind = attributes.entry(name).or_default();
        if self.scan.is_typed && !lexical::is_blank(attribute.value) {
            ValueKind::note(kind, attribute.value);
        }
        if attributes.len() > known { self.check_limits(element) } else { Ok(()) }
    }
}

impl Handler for StructureScanner {
    fn start(&mut self, tag: &Tag<'_>, context: &Context) -> Result<Keep, Stop> {
        let located = |violation: Violation| violation.at(tag.position, &context.path);
        let name = if self.ignore_namespaces {
            self.intern("", ANY_NAMESPACE, tag.local)
        } else {
            self.intern(tag.prefix, tag.namespace, tag.local)
        };
        // Whether a child occurs for the second time depends on earlier pieces.
        if self.base_depth > 0 && self.open.len() == self.base_depth && !self.is_known_to_repeat(name) {
            return Err(Stop::SkipRest);
        }
        let element = self.note_element(name).map_err(located)?;
        for attribute in tag.attributes() {
            if attribute.is_xsi() {
                self.scan.names_types |= attribute.local == "type";
            } else {
                self.note_attribute(element, &attribute).map_err(located)?;
            }
        }
        self.elements_seen += 1;
        self.scan.elements[element].open += 1;
        self.text.clear();
        let number = self.elements_seen;
        self.open.push(ScannerFrame {
            element,
            number,
            position: tag.position,
            offset: context.offset,
            ..ScannerFrame::default()
        });
        Ok(Keep::Nothing)
    }

    fn text(&mut self, text: &str) {
        if let Some(open) = self.open.last_mut() {
            open.text_bytes += lexical::trim(text).len();
        }
        if self.scan.is_typed && self.text.len() <= kind::MAX_BYTES {
            self.text.push_str(&text[..text.ceil_char_boundary(kind::MAX_BYTES + 1)]);
        }
    }

    fn end(&mut self, context: &Context, _: Kept<'_>) -> Result<(), Stop> {
        let Some(open) = self.open.pop() else { return Ok(()) };
        let stats = &mut self.scan.elements[open.element];
        stats.open -= 1;
        for (child, parent) in open.displaced {
            stats.children.entry(child).and_modify(|child_stats| child_stats.parent = parent);
        }
        if open.text_bytes == 0 {
            stats.with_children_only += u64::from(open.has_children);
            return Ok(());
        }
        self.scan.values += 1;
        stats.with_text += 1;
        if self.scan.is_typed {
            ValueKind::note(&mut stats.text_kind, if open.has_children { "" } else { &self.text });
        }
        if open.has_children {
            let all_bytes = context.offset - open.offset;
            stats.mixed += 1;
            stats.mixed_bytes.0 += open.text_bytes;
            stats.mixed_bytes.1 += all_bytes;
            if all_bytes > self.limits.value_bytes() {
                return Err(self.limits.value_too_long().at(open.position, &context.path).into());
            }
        }
        Ok(())
    }
}

/// A fork only counts names that are already known. A piece with a new name anywhere is left to the main scanner.
impl ParallelHandler for StructureScanner {
    type Seed = Self;
    type Outcome = FileScan;

    fn seed(&mut self) -> Option<Self> {
        (self.distinct_uses <= MAX_FORKED_USES).then(|| {
            let mut seed = Self { base_depth: self.open.len(), ..self.clone() };
            seed.scan.reset_counts();
            seed
        })
    }

    fn read_piece(seed: &Self, piece: &mut Piece<'_, '_>) -> Option<FileScan> {
        let mut fork = seed.clone();
        piece.read(&mut fork)?;
        (fork.distinct_uses == seed.distinct_uses).then_some(fork.scan)
    }

    fn splice(&mut self, _: &Self, part: FileScan) -> Result<bool, Stop> {
        self.scan.add(&part);
        Ok(true)
    }
}
