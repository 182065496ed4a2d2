//! The result of scanning one file: which names occur in it, and where.

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use super::kind::ValueKind;
use crate::read::model::Name;

/// The namespace of every element when namespaces are ignored. No document can declare this one.
pub(super) const ANY_NAMESPACE: &str = "\0";

#[derive(Debug, Clone, Copy)]
pub struct ScanOptions {
    pub ignore_namespaces: bool,
    /// Distinguish elements by their parents' names too, and record the kinds of their values.
    pub is_typed: bool,
}

/// One child name of an element.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct ChildStats {
    /// The child's index in [`Scan::elements`].
    pub element: usize,
    /// The serial number of the parent in which the child last occurred.
    pub parent: u64,
    pub repeats: bool,
}

/// One file's statistics for the elements that share a shape. Names are indexes into [`Scan::names`].
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct ElementStats {
    pub name: usize,
    pub parent: Option<usize>,
    pub attributes: IndexMap<usize, Option<ValueKind>, FxBuildHasher>,
    pub children: IndexMap<usize, ChildStats, FxBuildHasher>,
    pub text_kind: Option<ValueKind>,
    /// The number of occurrences that are open.
    pub open: usize,
    /// The numbers of occurrences with text, with both text and children, and with children only.
    pub with_text: u64,
    pub mixed: u64,
    pub with_children_only: u64,
    /// Over the mixed occurrences: `(bytes of direct text, bytes of all content)`.
    pub mixed_bytes: (usize, usize),
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct FileScan {
    pub(super) names: Vec<Name>,
    pub(super) elements: Vec<ElementStats>,
    /// Indexes into `elements`.
    pub(super) roots: IndexSet<usize>,
    pub(super) is_typed: bool,
    pub(super) prefixes: BTreeMap<String, String>,
    /// The number of attributes, plus the number of elements that directly contain text.
    pub values: u64,
    /// Some element has an `xsi:type`.
    pub(super) names_types: bool,
}

impl FileScan {
    /// Whether the file may fill a `_type` or an `_extra` that the model of its shapes does not foresee.
    pub fn may_fill_spare_columns(&self) -> bool {
        self.names_types || self.elements.iter().any(|stats| stats.mixed > 0)
    }

    pub(super) fn reset_counts(&mut self) {
        self.values = 0;
        for stats in &mut self.elements {
            stats.with_text = 0;
            stats.mixed = 0;
            stats.with_children_only = 0;
            stats.mixed_bytes = (0, 0);
        }
    }

    /// Adds the scan of another part of the file, which must have the same names in the same places.
    pub(super) fn add(&mut self, other: &Self) {
        self.values += other.values;
        self.names_types |= other.names_types;
        for (total, part) in self.elements.iter_mut().zip(&other.elements) {
            total.text_kind = ValueKind::joined(total.text_kind, part.text_kind);
            total.with_text += part.with_text;
            total.mixed += part.mixed;
            total.with_children_only += part.with_children_only;
            total.mixed_bytes.0 += part.mixed_bytes.0;
            total.mixed_bytes.1 += part.mixed_bytes.1;
            for (kind, &part_kind) in total.attributes.values_mut().zip(part.attributes.values()) {
                *kind = ValueKind::joined(*kind, part_kind);
            }
            for (child, part_child) in total.children.values_mut().zip(part.children.values()) {
                child.repeats |= part_child.repeats;
            }
        }
    }

    /// Whether an element is prose with inline markup. A stray word among records must not turn them all into text.
    pub(super) fn is_prose(&self, element: &ElementStats) -> bool {
        let is_record =
            |child: &ElementStats| child.with_text == 0 && child.attributes.len() + child.children.len() > 0;
        let (text_bytes, all_bytes) = element.mixed_bytes;
        let holds_records = text_bytes * 10 < all_bytes
            && element.children.values().any(|child| is_record(&self.elements[child.element]));
        element.mixed > 0 && element.with_text >= element.with_children_only && !holds_records
    }
}
