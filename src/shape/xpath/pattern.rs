//! Path patterns. A pattern describes a set of absolute paths: an expression's steps without their predicates.

use std::fmt;

use super::NameTest;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum NodeKind {
    Element,
    Attribute,
    Text,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct PatternStep {
    /// Any number of elements may come before this step, as with `//`.
    pub is_deep: bool,
    pub kind: NodeKind,
    pub test: NameTest,
}

impl PatternStep {
    pub fn any(kind: NodeKind, is_deep: bool) -> Self {
        Self { is_deep, kind, test: NameTest::default() }
    }
}

/// The empty pattern matches the document node.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct PathPattern(pub Vec<PatternStep>);

impl PathPattern {
    /// Parses a path of local names, such as `/a/b` or `/a/@b`.
    pub fn of_path(path: &str) -> Self {
        let hop = |step: &str| match step.strip_prefix('@') {
            Some(local) => PatternStep { test: NameTest::local(local), ..PatternStep::any(NodeKind::Attribute, false) },
            None => PatternStep { test: NameTest::local(step), ..PatternStep::any(NodeKind::Element, false) },
        };
        Self(path.split('/').skip(1).map(hop).collect())
    }

    pub fn then(&self, hop: PatternStep) -> Self {
        Self(self.0.iter().cloned().chain([hop]).collect())
    }

    /// `None` for the document.
    pub fn kind(&self) -> Option<NodeKind> {
        self.0.last().map(|hop| hop.kind)
    }

    /// The local name of the root element, or `None` if any root can match.
    pub fn root(&self) -> Option<&str> {
        self.0.first().filter(|hop| !hop.is_deep)?.test.local.as_deref()
    }

    /// The patterns that together match the parents of this pattern's nodes.
    pub fn parents(&self) -> Vec<Self> {
        let Some((last, above)) = self.0.split_last() else { return Vec::new() };
        let above = Self(above.to_vec());
        let between = last.is_deep.then(|| above.then(PatternStep::any(NodeKind::Element, true)));
        between.into_iter().chain([above]).collect()
    }

    /// Whether some node can match both patterns.
    pub fn overlaps(&self, other: &Self) -> bool {
        // `reached[i][j]`: whether one path can match `i` steps of `self` and `j` steps of `other`.
        let mut reached = vec![vec![false; other.0.len() + 1]; self.0.len() + 1];
        reached[0][0] = true;
        for (i, a) in self.0.iter().enumerate() {
            for (j, b) in other.0.iter().enumerate() {
                if reached[i][j] {
                    reached[i + 1][j + 1] |= a.kind == b.kind && a.test.and(&b.test).is_some();
                    reached[i][j + 1] |= a.is_deep && b.kind == NodeKind::Element;
                    reached[i + 1][j] |= b.is_deep && a.kind == NodeKind::Element;
                }
            }
        }
        reached[self.0.len()][other.0.len()]
    }

    /// Whether a node of this pattern can be a node of `inner`, or an ancestor of one.
    pub fn may_enclose(&self, inner: &Self) -> bool {
        self.overlaps(inner) || inner.kind().is_some_and(|kind| self.then(PatternStep::any(kind, true)).overlaps(inner))
    }

    /// Whether every node of `inner` matches this pattern or is within a match. `self` must have no deep step.
    pub fn encloses(&self, inner: &Self) -> bool {
        let is_same = |outer: &PatternStep, inner: &PatternStep| !inner.is_deep && outer.test.local == inner.test.local;
        self.0.len() <= inner.0.len() && self.0.iter().zip(&inner.0).all(|(outer, inner)| is_same(outer, inner))
    }
}

impl fmt::Display for PathPattern {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|hop| {
            let slashes = if hop.is_deep { "//" } else { "/" };
            let local = hop.test.local.as_deref().unwrap_or("*");
            match hop.kind {
                NodeKind::Element => write!(out, "{slashes}{local}"),
                NodeKind::Attribute => write!(out, "{slashes}@{local}"),
                NodeKind::Text => write!(out, "{slashes}text()"),
            }
        })
    }
}
