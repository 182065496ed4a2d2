//! Interns the paths that occur in documents. A path is a sequence of names from the root. When a path first appears,
//! it is matched against the plan's patterns to find what the plan needs from its nodes.

use std::collections::HashMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::resolve::{LayoutSite, RawName, ResolvedName};
use crate::error::{Error, Result};
use crate::shape::layout::Layout;
use crate::shape::xpath::{KeepKind, NameBits, NameTest, NodeKind, PathPattern, PatternStep};

/// Beyond this many entries, paths that the plan treats alike share one entry.
const MAX_EXACT_PATHS: usize = 20_000;
const MAX_PATHS: usize = 100_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PathId(u32);

impl PathId {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A pattern, and what a matching node means to the plan.
pub struct PatternRule {
    pub pattern: PathPattern,
    /// How many of the pattern's steps lead to the element for which a node is kept.
    pub anchor: usize,
    pub action: RuleAction,
}

#[derive(Clone, Copy)]
pub enum RuleAction {
    Keep(KeepKind),
    /// The node matches the pattern with the index `place` in the `from` of a program.
    Place {
        program: usize,
        place: usize,
    },
    /// The node may be a row of the program with this index.
    Row(usize),
    /// The program's rows at and below the node wait for the element `levels` above the node.
    Wait {
        program: usize,
        levels: usize,
    },
    Ignored,
    /// A `from` of rows or deletes names the node.
    Named,
}

/// How many steps of a rule's pattern a path has matched.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct PartialMatch {
    rule: usize,
    steps: usize,
    anchor_depth: usize,
}

/// What the plan needs from the nodes at a path.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct PathNeeds {
    /// The nodes are kept until the open element at this depth ends.
    pub kept_until: Option<usize>,
    /// As `kept_until`, for descendants that belong in an `_extra`.
    extra_until: Option<usize>,
    pub text: bool,
    /// A `text()` step can select the text of a childless element here.
    pub text_nodes: bool,
    pub inner_xml: bool,
    pub outer_xml: bool,
    pub extra: bool,
    pub is_ignored: bool,
    /// The last step of a `from` names the nodes or one of their ancestors.
    is_within_from: bool,
    /// Any step of a `from` names the nodes.
    is_step_of_from: bool,
    /// The programs whose rows the nodes may be.
    pub rows: Vec<usize>,
    /// Pairs of a program and the index of a pattern of its `from` that matches here.
    pub places: Vec<(usize, usize)>,
    /// Pairs of a program and the depth that its rows here must wait for.
    pub waits: Vec<(usize, usize)>,
    partials: Vec<PartialMatch>,
}

impl PathNeeds {
    /// Whether neither a `from` nor an `ignore` covers the elements.
    #[inline]
    pub fn is_uncovered(&self) -> bool {
        !(self.is_within_from || self.is_step_of_from || self.is_ignored)
    }
}

/// Everything that distinguishes two entries, apart from their ancestors.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct PathInfo {
    pub kind: NodeKind,
    pub depth: usize,
    pub prefix: Box<str>,
    pub namespace: Box<str>,
    pub resolved: ResolvedName,
    pub needs: PathNeeds,
}

#[derive(Clone)]
pub struct PathEntry {
    pub info: PathInfo,
    pub name: NameBits,
    /// The plan reads neither the nodes at this path nor their descendants.
    pub is_unused: bool,
    parent: Option<PathId>,
    text: Option<Arc<str>>,
    /// Keyed by local name.
    children: FxHashMap<Arc<str>, Vec<PathId>>,
    /// The child found last. With `next_sibling`, the path that last followed this one, it predicts the next lookup.
    last_child: Option<PathId>,
    next_sibling: Option<PathId>,
    /// The entry that counts siblings of this name. There, `count` holds the last parent's key and its count.
    counter: PathId,
    count: (i64, u32),
}

impl PathInfo {
    #[inline]
    pub fn passes(&self, test: &NameTest) -> bool {
        test.accepts(&self.resolved.name) && !(self.resolved.is_shadowed && test.is_unprefixed())
    }

    #[inline]
    fn is(&self, kind: NodeKind, name: RawName<'_>) -> bool {
        // An empty string points at no memory, which makes some processors slow at comparing it.
        let is_same = |known: &str, sent: &str| known.len() == sent.len() && (known.is_empty() || known == sent);
        self.kind == kind
            && *self.resolved.name.local == *name.local
            && is_same(&self.prefix, name.prefix)
            && is_same(&self.namespace, name.namespace)
    }
}

#[derive(Clone)]
pub struct PathTable<'a> {
    /// `None` for a feed with loose paths.
    layout: Option<&'a Layout>,
    ignores_namespaces: bool,
    rules: Arc<[PatternRule]>,
    entries: Vec<PathEntry>,
    shared: HashMap<PathInfo, PathId>,
}

impl<'a> PathTable<'a> {
    pub const DOCUMENT: PathId = PathId(0);

    pub fn new(layout: Option<&'a Layout>, ignores_namespaces: bool, rules: Vec<PatternRule>) -> Self {
        let mut paths =
            Self { layout, ignores_namespaces, rules: rules.into(), entries: Vec::new(), shared: HashMap::new() };
        let start = (0..paths.rules.len()).map(|rule| PartialMatch { rule, steps: 0, anchor_depth: 0 });
        let needs = paths.apply_rules(PathNeeds { partials: start.collect(), ..PathNeeds::default() }, 0);
        let resolved =
            ResolvedName::document(if layout.is_some() { LayoutSite::Document } else { LayoutSite::Outside });
        let info =
            PathInfo { kind: NodeKind::Element, depth: 0, prefix: "".into(), namespace: "".into(), resolved, needs };
        paths.add(info, None);
        paths
    }

    #[inline]
    pub fn get(&self, path: PathId) -> &PathEntry {
        &self.entries[path.index()]
    }

    #[inline]
    fn get_mut(&mut self, path: PathId) -> &mut PathEntry {
        &mut self.entries[path.index()]
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Finds or adds the path of a child or an attribute.
    #[inline]
    pub fn find(&mut self, parent: PathId, kind: NodeKind, name: RawName<'_>) -> Result<PathId> {
        let predicted = self.get(parent).last_child.and_then(|last| self.get(last).next_sibling);
        match predicted.filter(|&path| self.get(path).info.is(kind, name)) {
            Some(path) => Ok(*self.get_mut(parent).last_child.insert(path)),
            None => self.search(parent, kind, name),
        }
    }

    /// Counts an element, and returns its position among the same-named children of its parent.
    #[inline]
    pub fn count(&mut self, path: PathId, parent_key: i64) -> u32 {
        let count = &mut self.get_mut(self.get(path).counter).count;
        *count = (parent_key, if count.0 == parent_key { count.1.saturating_add(1) } else { 1 });
        count.1
    }

    /// Call before a file whose keys may repeat those of an earlier file.
    pub fn reset_counts(&mut self) {
        self.entries.iter_mut().for_each(|path| path.count = (0, 0));
    }

    /// Formats a path as `/a/b/@c`. The text of a shared entry starts with `//`.
    pub fn text(&mut self, path: PathId) -> Arc<str> {
        if let Some(text) = &self.get(path).text {
            return text.clone();
        }
        let text = self.spell(path);
        self.get_mut(path).text.insert(text.into()).clone()
    }

    /// As [`Self::text`], with no cache.
    pub fn spell(&self, path: PathId) -> String {
        let chain = std::iter::successors(Some(path), |&id| self.get(id).parent);
        let step = |id: PathId| {
            let PathEntry { info, parent, .. } = self.get(id);
            let slashes = if parent.is_some() { "/" } else { "//" };
            let at = if info.kind == NodeKind::Attribute { "@" } else { "" };
            format!("{slashes}{at}{}", info.resolved.name.local)
        };
        let steps: Vec<String> = chain.filter(|&id| id != Self::DOCUMENT).map(step).collect();
        steps.into_iter().rev().collect()
    }

    fn search(&mut self, parent: PathId, kind: NodeKind, name: RawName<'_>) -> Result<PathId> {
        let mut candidates = self.get(parent).children.get(name.local).into_iter().flatten().copied();
        let path = match candidates.find(|&path| self.get(path).info.is(kind, name)) {
            Some(path) => path,
            None if self.entries.len() < MAX_EXACT_PATHS => self.add_child(parent, self.derive(parent, kind, name)),
            None => return self.share(self.derive(parent, kind, name)),
        };
        if let Some(last) = self.get_mut(parent).last_child.replace(path) {
            self.get_mut(last).next_sibling = Some(path);
        }
        Ok(path)
    }

    fn add(&mut self, info: PathInfo, parent: Option<PathId>) -> PathId {
        let id = PathId(self.entries.len() as u32);
        let needs = &info.needs;
        let is_used = needs.kept_until.or(needs.extra_until).is_some() || !needs.rows.is_empty();
        self.entries.push(PathEntry {
            is_unused: !is_used && needs.partials.is_empty(),
            name: NameBits::of(info.kind, &info.resolved.name.local),
            info,
            parent,
            text: None,
            children: FxHashMap::default(),
            last_child: None,
            next_sibling: None,
            counter: id,
            count: (0, 0),
        });
        id
    }

    fn add_child(&mut self, parent: PathId, info: PathInfo) -> PathId {
        let name = info.resolved.name.clone();
        let kind = info.kind;
        let shares_counter =
            |other: &PathInfo| other.kind == kind && (other.resolved.name == name || self.layout.is_none());
        let mut candidates = self.get(parent).children.get(&name.local).into_iter().flatten().copied();
        let counter = candidates.find(|&other| shares_counter(&self.get(other).info));
        let path = self.add(info, Some(parent));
        self.get_mut(path).counter = counter.unwrap_or(path);
        self.get_mut(parent).children.entry(name.local).or_default().push(path);
        path
    }

    fn share(&mut self, info: PathInfo) -> Result<PathId> {
        if let Some(&path) = self.shared.get(&info) {
            return Ok(path);
        }
        if self.entries.len() >= MAX_PATHS {
            return Err(Error::Data(format!("the names in the files are past the limit of {MAX_PATHS} for a mapping")));
        }
        let path = self.add(info.clone(), None);
        self.shared.insert(info, path);
        Ok(path)
    }

    fn derive(&self, parent: PathId, kind: NodeKind, name: RawName<'_>) -> PathInfo {
        let parent = &self.get(parent).info;
        let resolved = parent.resolved.of_child(self.layout, kind, name, self.ignores_namespaces);
        let extra_until = if matches!(resolved.site, LayoutSite::Row(_)) { None } else { parent.needs.extra_until };
        let mut needs = PathNeeds {
            kept_until: if resolved.site == LayoutSite::Outside { extra_until } else { None },
            extra_until,
            is_ignored: parent.needs.is_ignored,
            is_within_from: parent.needs.is_within_from,
            waits: parent.needs.waits.clone(),
            ..PathNeeds::default()
        };
        let depth = parent.depth + 1;
        let prefix = name.prefix.into();
        let info =
            PathInfo { kind, depth, prefix, namespace: name.namespace.into(), resolved, needs: PathNeeds::default() };
        for &partial in &parent.needs.partials {
            let rule = &self.rules[partial.rule];
            let step = &rule.pattern.0[partial.steps];
            if step.is_deep && kind == NodeKind::Element {
                needs.partials.push(partial);
            }
            if step.kind == kind && info.passes(&step.test) {
                needs.is_step_of_from |= matches!(rule.action, RuleAction::Named);
                let anchor_depth = if partial.steps + 1 == rule.anchor { depth } else { partial.anchor_depth };
                needs.partials.push(PartialMatch { steps: partial.steps + 1, anchor_depth, ..partial });
            }
        }
        PathInfo { needs: self.apply_rules(needs, depth), ..info }
    }

    /// Applies the rules whose patterns a path at this depth has fully matched.
    fn apply_rules(&self, mut needs: PathNeeds, depth: usize) -> PathNeeds {
        let mut partials = std::mem::take(&mut needs.partials);
        partials.sort_unstable();
        partials.dedup_by_key(|partial| (partial.rule, partial.steps));
        let lower =
            |until: &mut Option<usize>, depth: usize| *until = Some(until.map_or(depth, |known| known.min(depth)));
        for partial in partials {
            let rule = &self.rules[partial.rule];
            let anchor = partial.anchor_depth;
            match (rule.pattern.0.get(partial.steps), rule.action) {
                (Some(PatternStep { kind: NodeKind::Text, .. }), action) => {
                    lower(&mut needs.kept_until, anchor);
                    needs.text = true;
                    needs.text_nodes |= matches!(action, RuleAction::Keep(KeepKind::Node));
                    needs.partials.push(partial);
                }
                (Some(_), _) => needs.partials.push(partial),
                (None, RuleAction::Keep(KeepKind::Node | KeepKind::TextRun)) => lower(&mut needs.kept_until, anchor),
                (None, RuleAction::Keep(KeepKind::InnerXml)) => needs.inner_xml = true,
                (None, RuleAction::Keep(KeepKind::OuterXml)) => needs.outer_xml = true,
                (None, RuleAction::Keep(KeepKind::Extra)) => {
                    lower(&mut needs.extra_until, anchor);
                    needs.extra = true;
                }
                (None, RuleAction::Row(program)) => needs.rows.push(program),
                (None, RuleAction::Place { program, place }) => needs.places.push((program, place)),
                (None, RuleAction::Wait { program, levels }) => {
                    needs.waits.push((program, depth.saturating_sub(levels)));
                }
                (None, RuleAction::Ignored) => needs.is_ignored = true,
                (None, RuleAction::Named) => needs.is_within_from = true,
            }
        }
        needs.rows.dedup();
        needs.waits.sort_unstable();
        needs.waits.dedup_by_key(|&mut (program, _)| program);
        needs
    }
}
