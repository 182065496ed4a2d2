//! The kinds of damage that `--repair` fixes, and a count of each.

use std::ops::RangeInclusive;

use indexmap::IndexMap;

use crate::problem::{Position, Problem, Violation, Warning};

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
        }
    }
}

#[derive(Debug, Clone)]
struct Occurrences {
    member: Option<String>,
    first: Position,
    count: u64,
}

#[derive(Debug, Clone, Default)]
pub struct Repairs(IndexMap<Damage, Occurrences>);

impl Repairs {
    pub(super) fn note(&mut self, damage: Damage, position: Position, count: u64) {
        self.0.entry(damage).or_insert(Occurrences { member: None, first: position, count: 0 }).count += count;
    }

    /// Adds the repairs of the same document or a later one. `member` names that document within an archive.
    pub fn absorb(&mut self, other: Self, member: Option<&str>) {
        for (damage, Occurrences { first, count, .. }) in other.0 {
            let empty = Occurrences { member: member.map(str::to_owned), first, count: 0 };
            let total = self.0.entry(damage).or_insert(empty);
            total.count += count;
            if total.member.as_deref() == member {
                total.first = total.first.min(first);
            }
        }
    }

    pub fn into_warnings(self) -> Vec<Warning> {
        let warnings = self.0.into_iter().map(|(damage, Occurrences { member, first, count })| Warning {
            first: Problem { member, ..Violation::new("repair", damage.remedy()).at(first, "") },
            count,
        });
        warnings.collect()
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
