//! Detects a column that spells one fraction in two ways, as `250.1` and `250.10`. Such values are codes, which a numeric
//! column would merge.

use std::collections::HashMap;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};

use super::{FileScan, ValueKind};
use crate::read::model::Name;

/// Bounds the memory for one column. With more distinct numbers, only the lengths of their fractions are compared.
const MAX_NUMBERS: usize = 4096;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Spellings {
    /// Maps the hash of each number to the digits that it was written with after the point. Empty after an overflow.
    scales: FxHashMap<u64, u8>,
    has_overflowed: bool,
    has_two_for_one_number: bool,
    /// For each length of a fraction without its trailing zeros, the written lengths as a bit set.
    written_lengths: Vec<u32>,
}

impl Spellings {
    /// Records a value of the kind [`ValueKind::Integer`] or [`ValueKind::Decimal`].
    #[inline]
    pub fn note(&mut self, text: &str) {
        let Some((_, fraction)) = text.split_once('.') else { return };
        let significant = fraction.trim_end_matches('0').len();
        self.note_lengths(significant, 1 << fraction.len());
        if !self.has_overflowed {
            self.note_number(FxBuildHasher.hash_one(text.trim_end_matches('0')), fraction.len() as u8);
        }
    }

    fn note_lengths(&mut self, significant: usize, written: u32) {
        if self.written_lengths.len() <= significant {
            self.written_lengths.resize(significant + 1, 0);
        }
        self.written_lengths[significant] |= written;
    }

    fn note_number(&mut self, hash: u64, scale: u8) {
        self.has_two_for_one_number |= *self.scales.entry(hash).or_insert(scale) != scale;
        if self.scales.len() > MAX_NUMBERS {
            self.overflow();
        }
    }

    fn overflow(&mut self) {
        self.has_overflowed = true;
        self.scales = FxHashMap::default();
    }

    /// The result does not depend on how the values were split between the two.
    pub fn add(&mut self, other: &Self) {
        self.has_two_for_one_number |= other.has_two_for_one_number;
        other.written_lengths.iter().enumerate().for_each(|(length, &written)| self.note_lengths(length, written));
        if other.has_overflowed {
            self.overflow();
        }
        for (&hash, &scale) in &other.scales {
            if !self.has_overflowed {
                self.note_number(hash, scale);
            }
        }
    }

    /// Forgets the numbers, in a copy that will be added to the original again.
    pub fn forget_numbers(&mut self) {
        self.scales = FxHashMap::default();
    }

    fn are_ambiguous(&self) -> bool {
        self.has_two_for_one_number
            || (self.has_overflowed && self.written_lengths.iter().any(|written| written.count_ones() > 1))
    }
}

#[derive(PartialEq, Eq, Hash)]
struct ValuePlace {
    parent: Option<Name>,
    element: Name,
    attribute: Option<Name>,
}

/// The spellings in all files of a run.
#[derive(Default)]
pub struct SpellingLog(HashMap<ValuePlace, Spellings>);

impl SpellingLog {
    /// Takes over a scan's spellings, and changes its kinds to text where they are ambiguous by now.
    pub fn absorb(&mut self, scan: &mut FileScan) {
        let names = &scan.names;
        for stats in &mut scan.elements {
            let attributes = stats.attributes.iter_mut().map(|(&name, values)| (Some(name), values));
            for (attribute, values) in attributes.chain([(None, &mut stats.text)]) {
                let Some(spellings) = values.spellings.take() else { continue };
                let place = ValuePlace {
                    parent: stats.parent.map(|parent| names[parent].clone()),
                    element: names[stats.name].clone(),
                    attribute: attribute.map(|attribute| names[attribute].clone()),
                };
                let known = self.0.entry(place).or_default();
                known.add(&spellings);
                if known.are_ambiguous() {
                    values.kind = Some(ValueKind::Text);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spellings_of(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Spellings {
        let mut spellings = Spellings::default();
        texts.into_iter().for_each(|text| spellings.note(text.as_ref()));
        spellings
    }

    #[test]
    fn only_two_spellings_of_one_fraction_are_ambiguous() {
        for (texts, is_ambiguous) in [
            (["250.1", "250.10"], true),
            (["5.0", "5.00"], true),
            (["19.90", "12.5"], false),
            (["19.90", "19.90"], false),
            (["5", "5.0"], false),
            (["10.0", "1.00"], false),
        ] {
            assert_eq!(spellings_of(texts).are_ambiguous(), is_ambiguous, "{texts:?}");
        }
    }

    #[test]
    fn many_numbers_are_judged_by_the_lengths_of_their_fractions() {
        let mut prices = spellings_of((0..2 * MAX_NUMBERS).map(|cents| format!("{}.{:02}", cents / 100, cents % 100)));
        assert!(!prices.are_ambiguous());
        prices.add(&spellings_of(["0.1"]));
        assert!(prices.are_ambiguous());
    }
}
