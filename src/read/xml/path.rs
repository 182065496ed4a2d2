//! The path of the innermost open element, as a place in the tree of all paths that have occurred.
//!
//! Documents repeat themselves. The tree predicts the next tag, and numbers the paths, so that a handler can remember
//! what it has worked out for each. A path's text is built only on demand.

use std::fmt;
use std::hash::BuildHasher;
use std::sync::{Arc, OnceLock};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Namespaces;
use super::plain::TagName;

/// Further paths are forgotten when their elements end.
const MAX_KNOWN_PATHS: usize = 10_000;
/// The step above every root. As a link between steps, it means that there is none.
const DOCUMENT: usize = 0;

/// Identifies a sequence of prefixes, namespaces and local names, for as long as its [`ElementPath`] lives.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct KnownPath(usize);

/// What a handler remembers of each known path.
#[derive(Clone)]
pub struct PathMemo<T>(Vec<Option<T>>);

impl<T> Default for PathMemo<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> PathMemo<T> {
    #[inline(always)]
    pub fn get(&self, path: KnownPath) -> Option<&T> {
        self.0.get(path.0)?.as_ref()
    }

    pub fn insert(&mut self, path: KnownPath, value: T) {
        if self.0.len() <= path.0 {
            self.0.resize_with(path.0 + 1, || None);
        }
        self.0[path.0] = Some(value);
    }
}

#[derive(Debug, Clone, Default)]
pub(super) struct PathStep {
    pub name: TagName,
    pub namespace: Arc<str>,
    /// Under this version of the namespaces, the name's prefix is known to mean `namespace`.
    scope_version: u64,
    parent: usize,
    /// The path's text starts with this step, which is the root of a document or of a payload.
    is_root: bool,
    /// The handler is told of the elements here, and they are not roots.
    pub is_inner: bool,
    /// The length of the path's text.
    length: usize,
    text: OnceLock<Arc<str>>,
    /// What came first within the latest element here, and what came after that element.
    first_child: usize,
    next_sibling: usize,
}

#[derive(Debug, Clone)]
pub struct ElementPath {
    /// The known paths, followed by the open elements that came too late to be remembered.
    steps: Vec<PathStep>,
    /// By the parent and the hash of the name.
    known: FxHashMap<(usize, u64), usize>,
    current: usize,
    /// The latest child of the innermost element.
    latest_child: usize,
}

#[derive(Clone, Copy)]
pub(super) struct PathCheckpoint {
    current: usize,
    latest_child: usize,
}

impl Default for ElementPath {
    fn default() -> Self {
        let steps = vec![PathStep::default()];
        Self { steps, known: FxHashMap::default(), current: DOCUMENT, latest_child: DOCUMENT }
    }
}

impl ElementPath {
    /// The length of the path's text.
    #[inline]
    pub fn len(&self) -> usize {
        self.innermost().length
    }

    /// The local names of the open elements, as `/a/b`. An envelope is left out within its payload.
    pub fn as_str(&self) -> &str {
        self.innermost().text.get_or_init(|| self.spell(self.current).into())
    }

    #[inline]
    pub fn is(&self, text: &str) -> bool {
        self.len() == text.len() && self.as_str() == text
    }

    /// `None` if the path is not remembered.
    #[inline]
    pub fn known(&self) -> Option<KnownPath> {
        (self.current <= self.known.len()).then_some(KnownPath(self.current))
    }

    /// The path of the envelope around the current payload.
    pub(super) fn outer(&self) -> String {
        let root = self.ancestors(self.current).find(|step| step.is_root);
        root.map_or_else(String::new, |root| self.spell(root.parent))
    }

    fn spell(&self, last: usize) -> String {
        let mut names = Vec::new();
        for step in self.ancestors(last) {
            names.extend([step.name.local(), "/"]);
            if step.is_root {
                break;
            }
        }
        names.into_iter().rev().collect()
    }

    fn ancestors(&self, first: usize) -> impl Iterator<Item = &PathStep> {
        let indexes = std::iter::successors(Some(first), |&index| Some(self.steps[index].parent));
        indexes.take_while(|&index| index != DOCUMENT).map(|index| &self.steps[index])
    }

    #[inline(always)]
    pub(super) fn innermost(&self) -> &PathStep {
        &self.steps[self.current]
    }

    #[inline(always)]
    pub(super) fn step(&self, path: KnownPath) -> &PathStep {
        &self.steps[path.0]
    }

    /// The child that came next the last time, if its prefix still has the same meaning.
    #[inline(always)]
    pub(super) fn expected_child(&self, scope: &Namespaces) -> Option<KnownPath> {
        let index = match self.latest_child {
            DOCUMENT => self.innermost().first_child,
            latest => self.steps[latest].next_sibling,
        };
        (index != DOCUMENT && self.steps[index].scope_version == scope.version()).then_some(KnownPath(index))
    }

    /// Finds a known child of the innermost element.
    pub(super) fn find_child(&mut self, qname: &str, namespace: &str, scope: &Namespaces) -> Option<KnownPath> {
        let index = *self.known.get(&self.key_of(qname, namespace))?;
        let step = &mut self.steps[index];
        let is_same = step.name.qname() == qname && *step.namespace == *namespace;
        is_same.then(|| {
            step.scope_version = scope.version();
            KnownPath(index)
        })
    }

    fn key_of(&self, qname: &str, namespace: &str) -> (usize, u64) {
        (self.current, FxBuildHasher.hash_one((qname, namespace)))
    }

    #[inline(always)]
    pub(super) fn enter(&mut self, child: KnownPath) {
        match self.latest_child {
            DOCUMENT => self.steps[self.current].first_child = child.0,
            latest => self.steps[latest].next_sibling = child.0,
        }
        self.current = child.0;
        self.latest_child = DOCUMENT;
    }

    /// Enters a child that [`Self::find_child`] has not found.
    pub(super) fn enter_new(&mut self, name: TagName, namespace: Arc<str>, scope: &Namespaces) {
        let key = self.key_of(name.qname(), &namespace);
        let index = self.steps.len();
        let length = self.len() + 1 + name.local().len();
        let parent = self.current;
        self.steps.push(PathStep {
            name,
            namespace,
            scope_version: scope.version(),
            parent,
            length,
            ..PathStep::default()
        });
        if index == self.known.len() + 1 && index <= MAX_KNOWN_PATHS && !self.known.contains_key(&key) {
            self.known.insert(key, index);
            self.enter(KnownPath(index));
        } else {
            self.current = index;
            self.latest_child = DOCUMENT;
        }
    }

    /// Makes the path's text start with the innermost element.
    pub(super) fn mark_root(&mut self) {
        let step = &mut self.steps[self.current];
        if !std::mem::replace(&mut step.is_root, true) {
            step.length = 1 + step.name.local().len();
            step.text.take();
        }
    }

    #[inline]
    pub(super) fn mark_inner(&mut self) {
        self.steps[self.current].is_inner = true;
    }

    #[inline(always)]
    pub(super) fn leave(&mut self) {
        let left = self.current;
        self.current = self.steps[left].parent;
        if left <= self.known.len() {
            self.latest_child = left;
        } else {
            self.steps.truncate(left);
            self.latest_child = DOCUMENT;
        }
    }

    #[inline(always)]
    pub(super) fn checkpoint(&self) -> PathCheckpoint {
        PathCheckpoint { current: self.current, latest_child: self.latest_child }
    }

    /// Undoes an [`Self::enter`].
    #[inline(always)]
    pub(super) fn return_to(&mut self, checkpoint: PathCheckpoint) {
        self.current = checkpoint.current;
        self.latest_child = checkpoint.latest_child;
    }

    /// Leaves all open elements, and keeps the known paths for another document.
    pub(super) fn leave_all(&mut self) {
        self.steps.truncate(self.known.len() + 1);
        self.current = DOCUMENT;
        self.latest_child = DOCUMENT;
    }

    /// A copy that has the open elements and knows no other path.
    pub(super) fn open_elements(&self) -> Self {
        let mut copy = Self::default();
        let open: Vec<&PathStep> = self.ancestors(self.current).collect();
        for (parent, step) in open.into_iter().rev().enumerate() {
            copy.steps.push(PathStep { parent, first_child: DOCUMENT, next_sibling: DOCUMENT, ..step.clone() });
        }
        Self { current: copy.steps.len() - 1, ..copy }
    }
}

impl fmt::Display for ElementPath {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.as_str())
    }
}

impl From<&ElementPath> for String {
    fn from(path: &ElementPath) -> Self {
        path.as_str().to_owned()
    }
}
