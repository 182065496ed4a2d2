//! One quick pass over a file that notes which names occur where.

use std::collections::{BTreeMap, HashMap};

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use crate::limits::Limits;
use crate::problem::{Position, Problem, Violation};
use crate::read::model::Name;
use crate::read::xml::{Context, Handler, Keep, Kept, ReadOptions, Source, Stop, Tag, lexical};

/// Keeps a scan's memory bounded even where the limits on tables and columns allow millions of names.
const MAX_SIGHTINGS: usize = 500_000;

/// Stands for the namespace of every element when namespaces are ignored. No document can declare it.
pub(super) const ANY_NAMESPACE: &str = "\0";

/// The root element of a document.
#[derive(Debug, Clone)]
pub struct Root {
    pub name: Name,
    pub member: Option<String>,
    pub position: Position,
}

impl Root {
    pub fn problem(&self, violation: Violation) -> Problem {
        Problem { member: self.member.clone(), ..violation.at(self.position, format!("/{}", self.name.local)) }
    }
}

#[derive(Debug, Default)]
pub(super) struct Sighting {
    /// The number of the parent that it was last seen in.
    parent: u64,
    pub repeats: bool,
}

/// What one file shows of the elements with one name. Names are indexes into [`Scan::names`].
#[derive(Debug, Default)]
pub(super) struct Seen {
    pub attributes: IndexSet<usize, FxBuildHasher>,
    pub children: IndexMap<usize, Sighting, FxBuildHasher>,
    /// How many occurrences have text, how many of those have children too, and how many only children.
    pub with_text: u64,
    pub mixed: u64,
    pub with_children_only: u64,
    /// In the occurrences with both: the bytes of their own text, and of all that they hold.
    pub mixed_bytes: (usize, usize),
}

#[derive(Debug, Default)]
pub struct Scan {
    pub(super) names: Vec<Name>,
    pub(super) elements: Vec<Seen>,
    pub(super) roots: IndexSet<usize>,
    pub(super) prefixes: BTreeMap<String, String>,
    /// The attributes, and the elements with a text of their own.
    pub values: u64,
}

impl Scan {
    /// Whether an element is running text with markup in it. A stray word among records must not turn them all into text.
    pub(super) fn is_running_text(&self, element: &Seen) -> bool {
        let is_record = |child: &Seen| child.with_text == 0 && child.attributes.len() + child.children.len() > 0;
        let (own, all) = element.mixed_bytes;
        let holds_records = own * 10 < all && element.children.keys().any(|&child| is_record(&self.elements[child]));
        element.mixed > 0 && element.with_text >= element.with_children_only && !holds_records
    }
}

struct Open {
    name: usize,
    number: u64,
    position: Position,
    offset: usize,
    text_bytes: usize,
    has_children: bool,
    /// What the sighting said before this element; an element may recur within itself.
    displaced: Vec<(usize, u64)>,
}

struct Scanner {
    scan: Scan,
    limits: Limits,
    ignore_namespaces: bool,
    by_local_name: HashMap<String, HashMap<String, usize, FxBuildHasher>, FxBuildHasher>,
    open: Vec<Open>,
    /// How many elements of each name are open.
    depth_of: Vec<usize>,
    elements_seen: u64,
    sightings: usize,
    parents: usize,
}

pub fn scan(source: &Source, options: &ReadOptions, ignore_namespaces: bool) -> Result<Scan, Stop> {
    let mut scanner = Scanner {
        scan: Scan::default(),
        limits: options.limits,
        ignore_namespaces,
        by_local_name: HashMap::default(),
        open: Vec::new(),
        depth_of: Vec::new(),
        elements_seen: 0,
        sightings: 0,
        parents: 0,
    };
    source.read(options, &mut scanner)?;
    Ok(scanner.scan)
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
        self.scan.elements.push(Seen::default());
        self.depth_of.push(0);
        self.scan.names.len() - 1
    }

    /// Stops a scan that is sure to end past a limit. The layout counts exactly.
    fn check_limits(&mut self, grown: usize) -> Result<(), Violation> {
        self.sightings += 1;
        let seen = &self.scan.elements[grown];
        if self.parents > self.limits.tables {
            Err(self.limits.too_many_tables())
        } else if seen.attributes.len() + seen.children.len() > self.limits.columns + self.limits.tables {
            Err(self.limits.too_many_columns(&self.scan.names[grown].local))
        } else if self.sightings > MAX_SIGHTINGS {
            Err(Violation::new(
                "limit",
                format!("the file needs more than the limit of {MAX_SIGHTINGS} columns in all"),
            ))
        } else {
            Ok(())
        }
    }

    fn note_child(&mut self, name: usize) -> Result<(), Violation> {
        let Some(parent) = self.open.last_mut() else {
            self.scan.roots.insert(name);
            return Ok(());
        };
        parent.has_children = true;
        let children = &mut self.scan.elements[parent.name].children;
        let known = children.len();
        let sighting = children.entry(name).or_default();
        if sighting.parent == parent.number {
            sighting.repeats = true;
        } else if self.depth_of[parent.name] > 1 {
            parent.displaced.push((name, sighting.parent));
        }
        sighting.parent = parent.number;
        if children.len() == known {
            return Ok(());
        }
        self.parents += usize::from(known == 0);
        let grown = parent.name;
        self.check_limits(grown)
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
        self.note_child(name).map_err(located)?;
        for attribute in tag.attributes().filter(|attribute| !attribute.is_for_validators()) {
            self.scan.values += 1;
            let attribute = self.intern(attribute.prefix, attribute.namespace, attribute.local);
            if self.scan.elements[name].attributes.insert(attribute) {
                self.check_limits(name).map_err(located)?;
            }
        }
        self.elements_seen += 1;
        self.depth_of[name] += 1;
        let (number, position, offset) = (self.elements_seen, tag.position, context.offset);
        self.open.push(Open {
            name,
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
    }

    fn end(&mut self, context: &Context, _: Kept<'_>) -> Result<(), Stop> {
        let Some(open) = self.open.pop() else { return Ok(()) };
        self.depth_of[open.name] -= 1;
        let seen = &mut self.scan.elements[open.name];
        for (child, parent) in open.displaced {
            seen.children.entry(child).or_default().parent = parent;
        }
        let has_text = open.text_bytes > 0;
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

/// The roots of a source's documents, each name once. Only an envelope is read to its end.
pub fn roots(source: &Source, options: &ReadOptions) -> Result<Vec<Root>, Stop> {
    let mut finder = RootFinder { roots: Vec::new(), member: None };
    source.skim(options, &mut finder)?;
    Ok(finder.roots)
}

struct RootFinder {
    roots: Vec<Root>,
    member: Option<String>,
}

impl Handler for RootFinder {
    fn document(&mut self, member: Option<&str>) {
        self.member = member.map(str::to_owned);
    }

    fn start(&mut self, tag: &Tag<'_>, context: &Context) -> Result<Keep, Stop> {
        let is_root = context.path.len() == 1 + tag.local.len();
        if is_root && !self.roots.iter().any(|root| root.name.is(tag.namespace, tag.local)) {
            let name = Name::new(tag.namespace, tag.local);
            self.roots.push(Root { name, member: self.member.clone(), position: tag.position });
        }
        if context.is_enveloped { Ok(Keep::Nothing) } else { Err(Stop::Enough) }
    }

    fn text(&mut self, _: &str) {}

    fn end(&mut self, _: &Context, _: Kept<'_>) -> Result<(), Stop> {
        Ok(())
    }
}
