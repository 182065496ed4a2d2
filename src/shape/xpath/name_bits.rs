//! A summary of a set of names in 64 bits, which shows at once that most steps select nothing.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use super::{Axis, Expr, NodeKind, NodeTest};

/// Each name has one bit, which it may share with other names.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct NameBits(u64);

impl NameBits {
    pub const ALL: Self = Self(u64::MAX);
    /// The bit of text nodes.
    pub const TEXT: Self = Self(1);

    pub fn of(kind: NodeKind, local: &str) -> Self {
        Self(1 << (FxBuildHasher.hash_one((kind == NodeKind::Attribute, local)) % u64::from(u64::BITS)))
    }

    /// The names that a step can select.
    pub(super) fn of_step(axis: Axis, test: &NodeTest) -> Self {
        let kind = if axis == Axis::Attribute { NodeKind::Attribute } else { NodeKind::Element };
        match test {
            NodeTest::Name(test, _) => test.local.as_deref().map_or(Self::ALL, |local| Self::of(kind, local)),
            NodeTest::Text => Self::TEXT,
            NodeTest::Node => Self::ALL,
        }
    }

    #[inline(always)]
    pub fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    #[inline(always)]
    pub fn add(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl Expr {
    /// If the context node has no child or attribute among these, the expression yields nothing and reads nothing.
    pub fn needed_children(&self) -> Option<NameBits> {
        match self {
            Self::Step(step) => matches!(step.axis, Axis::Child | Axis::Attribute).then_some(step.names),
            Self::Path { .. } | Self::Filter(..) | Self::Cached(_) | Self::Union(_) | Self::Sequence(_) => {
                let mut names = NameBits::default();
                for operand in self.operands() {
                    names.add(operand.needed_children()?);
                }
                Some(names)
            }
            _ => None,
        }
    }
}
