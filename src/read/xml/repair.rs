//! The kinds of damage that `--repair` fixes, and a count of each.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use indexmap::IndexMap;

use crate::problem::{Position, Problem, Quoted, Violation, Warning};

const MAX_NAMES: usize = 8;
const HIGH_SURROGATES: RangeInclusive<u32> = 0xD800..=0xDBFF;
const LOW_SURROGATES: RangeInclusive<u32> = 0xDC00..=0xDFFF;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Damage {
    Control,
    SurrogatePair,
    NoCharacter,
    InvalidBytes,
    BareAmpersand,
    UndeclaredEntity,
    Doctype,
    UndeclaredPrefix,
    TextBetweenDocuments,
}

impl Damage {
    fn remedy(self) -> &'static str {
        match self {
            Self::Control => "a control character that XML does not allow is kept as sent",
            Self::SurrogatePair => "a surrogate pair is joined into one character",
            Self::NoCharacter => "a NUL, or a reference to no character, is replaced by U+FFFD",
            Self::InvalidBytes => "bytes that are invalid in the file's encoding are replaced by U+FFFD",
            Self::BareAmpersand => "a bare \"&\" is read as text",
            Self::UndeclaredEntity => "a reference to an entity that is not declared is read as text",
            Self::Doctype => "the DOCTYPE cannot be read, and is skipped",
            Self::UndeclaredPrefix => "a namespace prefix that is not declared is accepted",
            Self::TextBetweenDocuments => "text between the documents is skipped, and not loaded",
        }
    }
}

#[derive(Debug, Clone, Default)]
struct Occurrences {
    member: Option<String>,
    first: Position,
    count: u64,
    /// The first few of the damaged names, in alphabetical order.
    names: BTreeSet<String>,
}

impl Occurrences {
    fn add_name(&mut self, name: String) {
        self.names.insert(name);
        if self.names.len() > MAX_NAMES {
            self.names.pop_last();
        }
    }

    fn into_warning(self, damage: Damage) -> Warning {
        let names: Vec<String> = self.names.iter().map(|name| Quoted(name).to_string()).collect();
        let separator = if names.is_empty() { "" } else { ": " };
        let violation = Violation::new("repair", [damage.remedy(), separator, &names.join(", ")].concat());
        Warning { first: Problem { member: self.member, ..violation.at(self.first, "") }, count: self.count }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Repairs(IndexMap<Damage, Occurrences>);

impl Repairs {
    pub(super) fn note(&mut self, damage: Damage, position: Position, count: u64) {
        self.0.entry(damage).or_insert(Occurrences { first: position, ..Occurrences::default() }).count += count;
    }

    pub(super) fn note_name(&mut self, damage: Damage, position: Position, name: &str) {
        self.note(damage, position, 1);
        self.0.entry(damage).and_modify(|occurrences| occurrences.add_name(name.to_owned()));
    }

    /// Adds the repairs of the same document or a later one. `member` names that document within an archive.
    pub fn absorb(&mut self, other: Self, member: Option<&str>) {
        for (damage, Occurrences { first, count, names, .. }) in other.0 {
            let empty = Occurrences { member: member.map(str::to_owned), first, ..Occurrences::default() };
            let total = self.0.entry(damage).or_insert(empty);
            total.count += count;
            names.into_iter().for_each(|name| total.add_name(name));
            if total.member.as_deref() == member {
                total.first = total.first.min(first);
            }
        }
    }

    pub fn into_warnings(self) -> Vec<Warning> {
        self.0.into_iter().map(|(damage, occurrences)| occurrences.into_warning(damage)).collect()
    }
}

/// The replacement for a character reference that XML forbids and that is not half of a surrogate pair.
pub fn substitute(code: u32) -> (char, Damage) {
    match char::from_u32(code).filter(|&c| c != '\0') {
        Some(control) => (control, Damage::Control),
        None => (char::REPLACEMENT_CHARACTER, Damage::NoCharacter),
    }
}

pub fn starts_pair(code: u32) -> bool {
    HIGH_SURROGATES.contains(&code)
}

pub fn join_pair(high: u32, low: u32) -> Option<char> {
    let is_pair = starts_pair(high) && LOW_SURROGATES.contains(&low);
    is_pair.then(|| char::from_u32(0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00)))?
}
