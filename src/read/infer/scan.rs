//! The result of scanning one file: which names occur in it, and where.

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use super::kind::ValueKind;
use super::spellings::Spellings;
use crate::read::model::{Name, SeenElements, SeenValues};
use crate::value::time;

/// The namespace of every element when namespaces are ignored. No document can declare this one.
pub(super) const ANY_NAMESPACE: &str = "\0";

/// One child name of an element.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct ChildStats {
    /// The child's index in [`FileScan::elements`].
    pub element: usize,
    /// The serial number of the child's first occurrence in the latest parent that had it.
    pub first_number: u64,
    pub repeats: bool,
    /// The child has stood between two occurrences of a sibling.
    pub separates: bool,
}

/// One file's statistics for an attribute, or for the text of an element.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct ValueStats {
    /// Covers the values that are not blank, and only in a scan for types.
    pub kind: Option<ValueKind>,
    pub seen: SeenValues,
    /// Some value is white space alone.
    pub has_blank: bool,
    pub spellings: Option<Box<Spellings>>,
}

impl ValueStats {
    #[inline]
    pub fn note_kind(&mut self, text: &str) {
        ValueKind::note(&mut self.kind, text);
        match self.kind {
            Some(ValueKind::Decimal) => self.spellings.get_or_insert_default().note(text),
            Some(ValueKind::DateTime) => self.seen.has_offset |= time::offset_minutes(text).is_some(),
            _ => {}
        }
    }

    fn add(&mut self, other: &Self) {
        self.kind = ValueKind::joined(self.kind, other.kind);
        self.seen.add(other.seen);
        self.has_blank |= other.has_blank;
        if let Some(spellings) = &other.spellings {
            self.spellings.get_or_insert_default().add(spellings);
        }
    }
}

/// One file's statistics for the elements that share a shape. Names are indexes into [`FileScan::names`].
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct ElementStats {
    pub name: usize,
    pub parent: Option<usize>,
    pub attributes: IndexMap<usize, ValueStats, FxBuildHasher>,
    pub children: IndexMap<usize, ChildStats, FxBuildHasher>,
    pub text: ValueStats,
    /// Some occurrence holds only white space, which has no line break and so is not indentation.
    pub has_spaces: bool,
    pub seen: SeenElements,
    /// The number of occurrences that are open.
    pub open: usize,
    /// The numbers of occurrences with text, and with children only.
    pub with_text: u64,
    pub with_children_only: u64,
    /// Over the occurrences with both text and children: `(bytes of direct text, bytes of all content)`.
    pub mixed_bytes: (usize, usize),
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct FileScan {
    pub(super) names: Vec<Name>,
    pub(super) elements: Vec<ElementStats>,
    /// Indexes into `elements`.
    pub(super) roots: IndexSet<usize>,
    pub(super) prefixes: BTreeMap<String, String>,
    /// The number of attributes, plus the number of elements that directly contain text.
    pub values: u64,
}

impl FileScan {
    pub(super) fn reset_counts(&mut self) {
        self.values = 0;
        for stats in &mut self.elements {
            stats.with_text = 0;
            stats.with_children_only = 0;
            stats.mixed_bytes = (0, 0);
            let values = stats.attributes.values_mut().chain([&mut stats.text]);
            values.filter_map(|values| values.spellings.as_mut()).for_each(|spellings| spellings.forget_numbers());
        }
    }

    /// Adds the scan of another part of the file, which must have the same names in the same places.
    pub(super) fn add(&mut self, other: &Self) {
        self.values += other.values;
        for (total, part) in self.elements.iter_mut().zip(&other.elements) {
            total.text.add(&part.text);
            total.has_spaces |= part.has_spaces;
            total.seen.add(part.seen);
            total.with_text += part.with_text;
            total.with_children_only += part.with_children_only;
            total.mixed_bytes.0 += part.mixed_bytes.0;
            total.mixed_bytes.1 += part.mixed_bytes.1;
            for (values, part_values) in total.attributes.values_mut().zip(part.attributes.values()) {
                values.add(part_values);
            }
            for (child, part_child) in total.children.values_mut().zip(part.children.values()) {
                child.repeats |= part_child.repeats;
                child.separates |= part_child.separates;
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
        element.seen.has_mixed && element.with_text >= element.with_children_only && !holds_records
    }
}
