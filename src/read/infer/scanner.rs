//! Scans a file in one fast pass, recording which names occur where.

use std::collections::{HashMap, HashSet};

use rustc_hash::FxBuildHasher;

use super::InferenceRules;
use super::kind;
use super::scan::{ANY_NAMESPACE, ChildStats, ElementStats, FileScan};
use crate::limits::Limits;
use crate::problem::{Position, Violation};
use crate::read::input::Source;
use crate::read::model::Name;
use crate::read::xml::{
    Attribute, Context, ElementPath, Handler, Keep, Kept, Leaf, ParallelHandler, PathMemo, Piece, ReadOptions, Stop,
    Tag, lexical,
};
use crate::value::parse_boolean;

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
    is_nil: bool,
    /// The element has an attribute, or a child that is not nil.
    has_content: bool,
    /// The length of [`StructureScanner::first_children`] when the element started.
    outer_children: usize,
    /// The `(child name, first number)` pairs to restore at the end, since an element may be nested within itself.
    displaced: Vec<(usize, u64)>,
}

#[derive(Clone, Default)]
pub struct StructureScanner {
    scan: FileScan,
    limits: Limits,
    rules: InferenceRules,
    by_local_name: HashMap<String, HashMap<String, usize, FxBuildHasher>, FxBuildHasher>,
    /// Maps `(parent name, name)` to an index in [`FileScan::elements`]. The parent counts only for folding.
    by_key: HashMap<(Option<usize>, usize), usize, FxBuildHasher>,
    /// The reader borrows these while it reads a document.
    known_paths: ElementPath,
    /// The name of the elements at each path.
    names_at: PathMemo<usize>,
    open: Vec<ScannerFrame>,
    /// For each open element in turn, the serial number and the name of each child's first occurrence. A child is removed
    /// once it is known to separate two repeats.
    first_children: Vec<(u64, usize)>,
    /// The start of the text since the last tag.
    text: String,
    elements_seen: u64,
    distinct_uses: usize,
    /// The names of the elements that have children.
    parents: HashSet<usize>,
    /// In a fork, the number of elements that are open around its piece.
    base_depth: usize,
    /// In a fork, the lowest `first_number` of the top-level elements of its piece.
    earliest_repeat: Option<u64>,
}

/// Scans a source, and also returns the hash of its content.
pub fn scan(source: &Source, reading: &ReadOptions, rules: &InferenceRules) -> Result<(FileScan, blake3::Hash), Stop> {
    let mut scanner = StructureScanner::new(reading.limits, rules);
    let hash = source.read_parallel(reading, &mut scanner)?;
    Ok((scanner.into_scan(), hash))
}

impl StructureScanner {
    pub fn new(limits: Limits, rules: &InferenceRules) -> Self {
        Self { limits, rules: rules.clone(), ..Self::default() }
    }

    /// Forgets the open elements of a document that was not read to its end.
    pub fn abandon_document(&mut self) {
        self.open.drain(..).for_each(|frame| self.scan.elements[frame.element].open -= 1);
        self.first_children.clear();
    }

    pub fn into_scan(self) -> FileScan {
        self.scan
    }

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
        let parent = if self.rules.folds { parent } else { None };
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

    /// The `first_number` of a child that is known to repeat, if the open element has had it already.
    fn known_repeat(&self, name: usize) -> Option<u64> {
        let open = self.open.last()?;
        let child = self.scan.elements[open.element].children.get(&name)?;
        (child.repeats && child.first_number > open.number).then_some(child.first_number)
    }

    /// Call when a child repeats: the children that first occurred after it stand between two of its occurrences.
    #[inline]
    fn note_separators(&mut self, first_number: u64) {
        let Some(open) = self.open.last() else { return };
        while let Some((_, name)) = self.first_children.pop_if(|(number, _)| *number > first_number) {
            self.scan.elements[open.element].children.entry(name).and_modify(|child| child.separates = true);
        }
    }

    /// Records a child of the open element, and returns its index in [`FileScan::elements`].
    fn note_element(&mut self, name: usize, number: u64) -> Result<usize, Violation> {
        let Some(open) = self.open.last_mut() else {
            let root = self.element(None, name);
            self.scan.roots.insert(root);
            return Ok(root);
        };
        open.has_children = true;
        let parent = &mut self.scan.elements[open.element];
        let displaced = match parent.children.get_mut(&name) {
            Some(child) if child.first_number > open.number => {
                child.repeats = true;
                let ChildStats { element, first_number, .. } = *child;
                self.note_separators(first_number);
                return Ok(element);
            }
            Some(child) => Some((child.element, std::mem::replace(&mut child.first_number, number))),
            None => None,
        };
        self.first_children.push((number, name));
        if parent.open > 1 {
            open.displaced.push((name, displaced.map_or(0, |(_, number)| number)));
        }
        if let Some((element, _)) = displaced {
            return Ok(element);
        }
        let grown = open.element;
        let parent_name = parent.name;
        let element = self.element(Some(parent_name), name);
        let child = ChildStats { element, first_number: number, repeats: false, separates: false };
        self.scan.elements[grown].children.insert(name, child);
        self.parents.insert(parent_name);
        self.check_limits(grown).map(|()| element)
    }

    /// `next` is the index among the element's attributes that is tried first, as attributes mostly come in order.
    fn note_attribute(&mut self, element: usize, attribute: &Attribute<'_>, next: &mut usize) -> Result<(), Violation> {
        self.scan.values += 1;
        let attributes = &self.scan.elements[element].attributes;
        let known = attributes.len();
        let expected = attributes.get_index(*next).map(|(&name, _)| &self.scan.names[name]);
        if !expected.is_some_and(|name| name.is(attribute.namespace, attribute.local)) {
            let name = self.intern(attribute.prefix, attribute.namespace, attribute.local);
            let entry = self.scan.elements[element].attributes.entry(name);
            *next = entry.index();
            entry.or_default();
        }
        let attributes = &mut self.scan.elements[element].attributes;
        let values = &mut attributes[*next];
        *next += 1;
        if attribute.value.is_empty() {
            values.seen.has_empty = true;
        } else if lexical::is_blank(attribute.value) {
            values.has_blank = true;
        } else if self.rules.has_types && !self.rules.null_values.contains(attribute.value) {
            values.note_kind(attribute.value);
        }
        if attributes.len() > known { self.check_limits(element) } else { Ok(()) }
    }

    #[inline]
    fn name_of(&mut self, tag: &Tag<'_>, context: &Context) -> usize {
        let path = context.path.known();
        if let Some(&name) = path.and_then(|path| self.names_at.get(path)) {
            return name;
        }
        let name = if self.rules.ignore_namespaces {
            self.intern("", ANY_NAMESPACE, tag.local)
        } else {
            self.intern(tag.prefix, tag.namespace, tag.local)
        };
        path.inspect(|&path| self.names_at.insert(path, name));
        name
    }

    /// Records the start of an element.
    #[inline(always)]
    fn new_frame(&mut self, name: usize, position: Position, context: &Context) -> Result<ScannerFrame, Stop> {
        // Whether a child occurs for the second time depends on earlier pieces.
        if self.base_depth > 0 && self.open.len() == self.base_depth {
            let first_number = self.known_repeat(name).ok_or(Stop::SkipRest)?;
            self.earliest_repeat = Some(self.earliest_repeat.map_or(first_number, |known| known.min(first_number)));
        }
        self.elements_seen += 1;
        let number = self.elements_seen;
        let element = self.note_element(name, number).map_err(|violation| violation.at(position, &context.path))?;
        let outer_children = self.first_children.len();
        Ok(ScannerFrame {
            element,
            number,
            position,
            offset: context.offset,
            outer_children,
            ..ScannerFrame::default()
        })
    }

    /// Records the text of an element that has some. `text` is `None` if the element has children too.
    #[inline]
    fn note_text(scan: &mut FileScan, rules: &InferenceRules, element: usize, text: Option<&str>) {
        scan.values += 1;
        let stats = &mut scan.elements[element];
        stats.with_text += 1;
        if rules.has_types && !text.is_some_and(|text| rules.null_values.contains(text)) {
            stats.text.note_kind(text.unwrap_or_default());
        }
    }

    #[inline]
    fn keep_start_of(&mut self, text: &str) {
        if self.text.len() <= kind::MAX_BYTES {
            self.text.push_str(start_of(text));
        }
    }

    /// Records an element that has ended without any text but white space.
    fn note_textless(&mut self, open: &ScannerFrame) {
        let stats = &mut self.scan.elements[open.element];
        stats.with_children_only += u64::from(open.has_children);
        if open.is_nil {
            return;
        }
        stats.seen.has_empty |= !open.has_content;
        if !open.has_children {
            stats.text.seen.has_empty |= self.text.is_empty();
            stats.text.has_blank |= !self.text.is_empty();
            stats.has_spaces |= !self.text.is_empty() && !self.text.contains('\n');
        }
    }
}

/// As much of a text as tells its kind.
#[inline]
fn start_of(text: &str) -> &str {
    &text[..text.ceil_char_boundary(kind::MAX_BYTES + 1)]
}

impl Handler for StructureScanner {
    fn known_paths(&mut self) -> Option<&mut ElementPath> {
        Some(&mut self.known_paths)
    }

    fn start(&mut self, tag: &Tag<'_>, context: &Context) -> Result<Keep, Stop> {
        let located = |violation: Violation| violation.at(tag.position, &context.path);
        let name = self.name_of(tag, context);
        let mut frame = self.new_frame(name, tag.position, context)?;
        let element = frame.element;
        let mut next = 0;
        for attribute in tag.attributes() {
            if !attribute.is_xsi() {
                frame.has_content = true;
                self.note_attribute(element, &attribute, &mut next).map_err(located)?;
            } else if attribute.local == "type" {
                self.scan.elements[element].seen.has_xsi_type = true;
            } else if attribute.local == "nil" {
                frame.is_nil = parse_boolean(lexical::trim(attribute.value)) == Some(true);
            }
        }
        if let Some(parent) = self.open.last_mut() {
            parent.has_content |= !frame.is_nil;
        }
        self.scan.elements[element].open += 1;
        self.text.clear();
        self.open.push(frame);
        Ok(Keep::Nothing)
    }

    fn text(&mut self, text: &str) {
        let Some(open) = self.open.last_mut() else { return };
        open.text_bytes += lexical::trim(text).len();
        if !open.has_children && (self.rules.has_types || open.text_bytes == 0) {
            self.keep_start_of(text);
        }
    }

    #[inline]
    fn blank(&mut self, text: &str) {
        if self.open.last().is_some_and(|open| !open.has_children) {
            self.keep_start_of(text);
        }
    }

    #[inline]
    fn leaf(&mut self, leaf: &Leaf<'_>, context: &Context) -> Result<bool, Stop> {
        let Some(&name) = self.names_at.get(leaf.path).filter(|_| !lexical::is_blank(leaf.text)) else {
            return Ok(false);
        };
        let element = self.new_frame(name, leaf.position, context)?.element;
        if let Some(parent) = self.open.last_mut() {
            parent.has_content = true;
        }
        Self::note_text(&mut self.scan, &self.rules, element, Some(start_of(leaf.text)));
        Ok(true)
    }

    fn end(&mut self, context: &Context, _: Kept<'_>) -> Result<(), Stop> {
        let Some(open) = self.open.pop() else { return Ok(()) };
        self.first_children.truncate(open.outer_children);
        let stats = &mut self.scan.elements[open.element];
        stats.open -= 1;
        for &(child, first_number) in &open.displaced {
            stats.children.entry(child).and_modify(|child_stats| child_stats.first_number = first_number);
        }
        if open.text_bytes == 0 {
            self.note_textless(&open);
            return Ok(());
        }
        Self::note_text(&mut self.scan, &self.rules, open.element, (!open.has_children).then_some(&self.text));
        if open.has_children {
            let stats = &mut self.scan.elements[open.element];
            let all_bytes = context.offset - open.offset;
            stats.seen.has_mixed = true;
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
    type Outcome = Self;

    fn seed(&mut self) -> Option<Self> {
        (self.distinct_uses <= MAX_FORKED_USES).then(|| {
            let mut seed = Self { base_depth: self.open.len(), ..self.clone() };
            seed.scan.reset_counts();
            seed
        })
    }

    fn read_piece(seed: &Self, piece: &mut Piece<'_, '_>) -> Option<Self> {
        let mut fork = seed.clone();
        piece.read(&mut fork)?;
        (fork.distinct_uses == seed.distinct_uses).then_some(fork)
    }

    fn splice(&mut self, _: &Self, fork: Self) -> Result<bool, Stop> {
        self.scan.add(&fork.scan);
        if let Some(first_number) = fork.earliest_repeat {
            self.note_separators(first_number);
        }
        Ok(true)
    }
}
