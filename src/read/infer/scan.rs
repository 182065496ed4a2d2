//! Which names one file has shown, and where.

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use super::kind::Kind;
use crate::read::model::Name;

/// Stands for the namespace of every element when namespaces are ignored. No document can declare it.
pub(super) const ANY_NAMESPACE: &str = "\0";

#[derive(Debug, Clone, Copy)]
pub struct ScanOptions {
    pub ignore_namespaces: bool,
    /// Tell elements apart by their parents' names too, and note the kinds of their values.
    pub is_typed: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Sighting {
    /// The child's index in [`Scan::elements`].
    pub element: usize,
    /// The number of the parent that it was last seen in.
    pub parent: u64,
    pub repeats: bool,
}

/// What one file shows of the elements that share a shape. Names are indexes into [`Scan::names`].
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Seen {
    pub name: usize,
    pub parent: Option<usize>,
    pub attributes: IndexMap<usize, Option<Kind>, FxBuildHasher>,
    pub children: IndexMap<usize, Sighting, FxBuildHasher>,
    pub text_kind: Option<Kind>,
    /// How many of them are open.
    pub open: usize,
    /// How many occurrences have text, how many of those have children too, and how many only children.
    pub with_text: u64,
    pub mixed: u64,
    pub with_children_only: u64,
    /// In the occurrences with both: the bytes of their own text, and of all that they hold.
    pub mixed_bytes: (usize, usize),
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Scan {
    pub(super) names: Vec<Name>,
    pub(super) elements: Vec<Seen>,
    /// Indexes into `elements`.
    pub(super) roots: IndexSet<usize>,
    pub(super) is_typed: bool,
    pub(super) prefixes: BTreeMap<String, String>,
    /// The attributes, and the elements with a text of their own.
    pub values: u64,
    /// Some element has an `xsi:type`.
    pub(super) names_types: bool,
}

impl Scan {
    /// Whether the file may fill a `_type` or an `_extra` that the model of its shapes does not foresee.
    pub fn may_fill_spare_columns(&self) -> bool {
        self.names_types || self.elements.iter().any(|seen| seen.mixed > 0)
    }

    pub(super) fn reset_counts(&mut self) {
        self.values = 0;
        for seen in &mut self.elements {
            (seen.with_text, seen.mixed, seen.with_children_only, seen.mixed_bytes) = (0, 0, 0, (0, 0));
        }
    }

    /// Takes in the scan of another part of the file, which has the same names in the same places.
    pub(super) fn add(&mut self, other: &Self) {
        self.values += other.values;
        self.names_types |= other.names_types;
        for (own, other) in self.elements.iter_mut().zip(&other.elements) {
            own.text_kind = Kind::joined(own.text_kind, other.text_kind);
            own.with_text += other.with_text;
            own.mixed += other.mixed;
            own.with_children_only += other.with_children_only;
            own.mixed_bytes = (own.mixed_bytes.0 + other.mixed_bytes.0, own.mixed_bytes.1 + other.mixed_bytes.1);
            for (own, &other) in own.attributes.values_mut().zip(other.attributes.values()) {
                *own = Kind::joined(*own, other);
            }
            for (own, other) in own.children.values_mut().zip(other.children.values()) {
                own.repeats |= other.repeats;
            }
        }
    }

    /// Whether an element is running text with markup in it. A stray word among records must not turn them all into text.
    pub(super) fn is_running_text(&self, element: &Seen) -> bool {
        let is_record = |child: &Seen| child.with_text == 0 && child.attributes.len() + child.children.len() > 0;
        let (own, all) = element.mixed_bytes;
        let holds_records =
            own * 10 < all && element.children.values().any(|child| is_record(&self.elements[child.element]));
        element.mixed > 0 && element.with_text >= element.with_children_only && !holds_records
    }
}
