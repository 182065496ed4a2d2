//! One quick pass over a file that notes which names occur where.

use std::collections::{HashMap, HashSet};

use rustc_hash::FxBuildHasher;

use super::kind::{self, Kind};
use super::scan::{ANY_NAMESPACE, Scan, ScanOptions, Seen, Sighting};
use crate::limits::Limits;
use crate::problem::{Position, Violation};
use crate::read::input::Source;
use crate::read::model::Name;
use crate::read::xml::{Attribute, Context, Divisible, Handler, Keep, Kept, Piece, ReadOptions, Stop, Tag, lexical};

/// Keeps a scan's memory bounded even where the limits on tables and columns allow millions of names.
const MAX_SIGHTINGS: usize = 500_000;
/// With more, copying the scanner would take about as long as reading a piece.
const MAX_FORKED_SIGHTINGS: usize = 10_000;

#[derive(Clone)]
struct Open {
    element: usize,
    number: u64,
    position: Position,
    offset: usize,
    text_bytes: usize,
    has_children: bool,
    /// What the sighting said before this element; an element may recur within itself.
    displaced: Vec<(usize, u64)>,
}

#[derive(Clone)]
struct Scanner {
    scan: Scan,
    limits: Limits,
    ignore_namespaces: bool,
    by_local_name: HashMap<String, HashMap<String, usize, FxBuildHasher>, FxBuildHasher>,
    /// The index in [`Scan::elements`], by the parent's name if that matters and the element's own.
    by_place: HashMap<(Option<usize>, usize), usize, FxBuildHasher>,
    open: Vec<Open>,
    /// The start of the text since the last tag, if the scan is typed.
    text: String,
    elements_seen: u64,
    sightings: usize,
    /// The names of the elements that have children.
    parents: HashSet<usize>,
    /// How many elements are open around the piece of a fork.
    floor: usize,
}

/// Returns the hash of the content too.
pub fn scan(source: &Source, reading: &ReadOptions, options: ScanOptions) -> Result<(Scan, blake3::Hash), Stop> {
    let mut scanner = Scanner {
        scan: Scan { is_typed: options.is_typed, ..Scan::default() },
        limits: reading.limits,
        ignore_namespaces: options.ignore_namespaces,
        by_local_name: HashMap::default(),
        by_place: HashMap::default(),
        open: Vec::new(),
        text: String::new(),
        elements_seen: 0,
        sightings: 0,
        parents: HashSet::new(),
        floor: 0,
    };
    let hash = source.read_divided(reading, &mut scanner)?;
    Ok((scanner.scan, hash))
}

impl Scanner {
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
        let (parent, elements) = (parent.filter(|_| self.scan.is_typed), &mut self.scan.elements);
        *self.by_place.entry((parent, name)).or_insert_with(|| {
            elements.push(Seen { name, parent, ..Seen::default() });
            elements.len() - 1
        })
    }

    /// Stops a scan that is sure to end past a limit. The layout counts exactly.
    fn check_limits(&mut self, grown: usize) -> Result<(), Violation> {
        self.sightings += 1;
        let seen = &self.scan.elements[grown];
        if self.parents.len() > self.limits.tables {
            Err(self.limits.too_many_tables())
        } else if seen.attributes.len() + seen.children.len() > self.limits.columns + self.limits.tables {
            Err(self.limits.too_many_columns(&self.scan.names[seen.name].local))
        } else if self.sightings > MAX_SIGHTINGS {
            Err(Violation::new(
                "limit",
                format!("the file needs more than the limit of {MAX_SIGHTINGS} columns in all"),
            ))
        } else {
            Ok(())
        }
    }

    fn is_known_to_repeat(&self, name: usize) -> bool {
        let sighting = self.open.last().and_then(|parent| self.scan.elements[parent.element].children.get(&name));
        sighting.is_some_and(|sighting| sighting.repeats)
    }

    /// Notes an element within the open one, and returns its index in [`Scan::elements`].
    fn note_element(&mut self, name: usize) -> Result<usize, Violation> {
        let Some(open) = self.open.last_mut() else {
            let root = self.element(None, name);
            self.scan.roots.insert(root);
            return Ok(root);
        };
        open.has_children = true;
        let parent = &mut self.scan.elements[open.element];
        let displaced = match parent.children.get_mut(&name) {
            Some(sighting) if sighting.parent == open.number => {
                sighting.repeats = true;
                return Ok(sighting.element);
            }
            Some(sighting) => Some((sighting.element, std::mem::replace(&mut sighting.parent, open.number))),
            None => None,
        };
        if parent.open > 1 {
            open.displaced.push((name, displaced.map_or(0, |(_, number)| number)));
        }
        if let Some((element, _)) = displaced {
            return Ok(element);
        }
        let (grown, number, parent_name) = (open.element, open.number, parent.name);
        let element = self.element(Some(parent_name), name);
        self.scan.elements[grown].children.insert(name, Sighting { element, parent: number, repeats: false });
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
            Kind::note(kind, attribute.value);
        }
        if attributes.len() > known { self.check_limits(element) } else { Ok(()) }
    }
}

impl Handler for Scanner {
    fn start(&mut self, tag: &Tag<'_>, context: &Context) -> Result<Keep, Stop> {
        let located = |violation: Violation| violation.at(tag.position, &context.path);
        let name = if self.ignore_namespaces {
            self.intern("", ANY_NAMESPACE, tag.local)
        } else {
            self.intern(tag.prefix, tag.namespace, tag.local)
        };
        // Whether a child comes for the second time depends on the pieces before.
        if self.floor > 0 && self.open.len() == self.floor && !self.is_known_to_repeat(name) {
            return Err(Stop::Enough);
        }
        let element = self.note_element(name).map_err(located)?;
        for attribute in tag.attributes() {
            if attribute.is_for_validators() {
                self.scan.names_types |= attribute.local == "type";
            } else {
                self.note_attribute(element, &attribute).map_err(located)?;
            }
        }
        self.elements_seen += 1;
        self.scan.elements[element].open += 1;
        self.text.clear();
        let (number, position, offset) = (self.elements_seen, tag.position, context.offset);
        self.open.push(Open {
            element,
            number,
            position,
            offset,
            text_bytes: 0,
            has_children: false,
            displaced: Vec::new(),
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
        let seen = &mut self.scan.elements[open.element];
        seen.open -= 1;
        for (child, parent) in open.displaced {
            seen.children.entry(child).and_modify(|sighting| sighting.parent = parent);
        }
        let has_text = open.text_bytes > 0;
        if has_text && self.scan.is_typed {
            Kind::note(&mut seen.text_kind, if open.has_children { "" } else { &self.text });
        }
        if has_text && open.has_children {
            seen.mixed_bytes =
                (seen.mixed_bytes.0 + open.text_bytes, seen.mixed_bytes.1 + context.offset - open.offset);
        }
        self.scan.values += u64::from(has_text);
        seen.with_text += u64::from(has_text);
        seen.mixed += u64::from(has_text && open.has_children);
        seen.with_children_only += u64::from(!has_text && open.has_children);
        if has_text && open.has_children && context.offset - open.offset > self.limits.value_bytes() {
            return Err(self.limits.value_too_long().at(open.position, &context.path).into());
        }
        Ok(())
    }
}

/// A fork counts what is known already. A piece that shows a new name anywhere is left to the scanner itself.
impl Divisible for Scanner {
    type Seed = Self;
    type Outcome = Scan;

    fn seed(&mut self) -> Option<Self> {
        (self.sightings <= MAX_FORKED_SIGHTINGS).then(|| {
            let mut seed = Self { floor: self.open.len(), ..self.clone() };
            seed.scan.reset_counts();
            seed
        })
    }

    fn read_piece(seed: &Self, piece: &mut Piece<'_, '_>) -> Option<Scan> {
        let mut fork = seed.clone();
        piece.read(&mut fork)?;
        (fork.sightings == seed.sightings).then_some(fork.scan)
    }

    fn splice(&mut self, _: &Self, part: Scan) -> Result<bool, Stop> {
        self.scan.add(&part);
        Ok(true)
    }
}
