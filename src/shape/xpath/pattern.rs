//! A set of paths from the top of a document: an expression's route with its predicates left out.

use std::fmt;

use super::NameTest;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Element,
    Attribute,
    Text,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Hop {
    /// Any number of elements may come before it.
    pub is_deep: bool,
    pub kind: Kind,
    pub test: NameTest,
}

impl Hop {
    pub fn any(kind: Kind, is_deep: bool) -> Self {
        Self { is_deep, kind, test: NameTest::default() }
    }
}

/// With no hops it is the document itself.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Pattern(pub Vec<Hop>);

impl Pattern {
    /// Of a path of local names, such as `/a/b` or `/a/@b`.
    pub fn of_path(path: &str) -> Self {
        let hop = |step: &str| match step.strip_prefix('@') {
            Some(local) => Hop { test: NameTest::local(local), ..Hop::any(Kind::Attribute, false) },
            None => Hop { test: NameTest::local(step), ..Hop::any(Kind::Element, false) },
        };
        Self(path.split('/').skip(1).map(hop).collect())
    }

    pub fn then(&self, hop: Hop) -> Self {
        Self(self.0.iter().cloned().chain([hop]).collect())
    }

    /// `None` for the document.
    pub fn kind(&self) -> Option<Kind> {
        self.0.last().map(|hop| hop.kind)
    }

    /// The local name of the root element, unless that can be any.
    pub fn root(&self) -> Option<&str> {
        self.0.first().filter(|hop| !hop.is_deep)?.test.local.as_deref()
    }

    /// The patterns that together have the parents of its nodes.
    pub fn parents(&self) -> Vec<Self> {
        let Some((last, above)) = self.0.split_last() else { return Vec::new() };
        let above = Self(above.to_vec());
        let between = last.is_deep.then(|| above.then(Hop::any(Kind::Element, true)));
        between.into_iter().chain([above]).collect()
    }

    /// Whether some node can be in both.
    pub fn overlaps(&self, other: &Self) -> bool {
        let (own, other) = (&self.0, &other.0);
        // For each pair of counts: whether one path can have taken so many hops of each.
        let mut reached = vec![vec![false; other.len() + 1]; own.len() + 1];
        reached[0][0] = true;
        for (i, a) in own.iter().enumerate() {
            for (j, b) in other.iter().enumerate() {
                if reached[i][j] {
                    reached[i + 1][j + 1] |= a.kind == b.kind && a.test.and(&b.test).is_some();
                    reached[i][j + 1] |= a.is_deep && b.kind == Kind::Element;
                    reached[i + 1][j] |= b.is_deep && a.kind == Kind::Element;
                }
            }
        }
        reached[own.len()][other.len()]
    }

    /// Whether one of its nodes can be one of the other's, or an ancestor of it.
    pub fn may_enclose(&self, inner: &Self) -> bool {
        self.overlaps(inner) || inner.kind().is_some_and(|kind| self.then(Hop::any(kind, true)).overlaps(inner))
    }

    /// Whether every node of the other is one of its own, or within one. It must have no deep hop.
    pub fn encloses(&self, inner: &Self) -> bool {
        let is_same = |(own, other): (&Hop, &Hop)| !other.is_deep && own.test.local == other.test.local;
        self.0.len() <= inner.0.len() && self.0.iter().zip(&inner.0).all(is_same)
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|hop| {
            let (slashes, local) = (if hop.is_deep { "//" } else { "/" }, hop.test.local.as_deref().unwrap_or("*"));
            match hop.kind {
                Kind::Element => write!(out, "{slashes}{local}"),
                Kind::Attribute => write!(out, "{slashes}@{local}"),
                Kind::Text => write!(out, "{slashes}text()"),
            }
        })
    }
}
