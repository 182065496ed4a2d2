//! Shrinks a regular expression by mapping all the characters that it does not distinguish to one symbol.
//!
//! The regex crate copies a class for each count of a repetition, and a Unicode class such as `\w` is large. Over a few
//! symbols, `\w[\w ]{0,3999}` takes kilobytes in place of hundreds of megabytes.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Repetition};

#[derive(Debug, Clone)]
pub struct Alphabet {
    /// The runs of equivalent characters, as `(first code point, symbol)`, in ascending order from 0.
    runs: Vec<(u32, char)>,
}

impl Alphabet {
    /// Returns the alphabet of `pattern` and the pattern rewritten in its symbols, or `None` if it cannot be parsed.
    pub fn of(pattern: &str) -> Option<(Self, String)> {
        let tree = regex_syntax::parse(pattern).ok()?;
        let mut classes: Vec<ClassUnicode> = Vec::new();
        replace_classes(&tree, &mut |class| {
            if !classes.contains(&class) {
                classes.push(class);
            }
            Hir::empty()
        })?;
        let ranges = classes.iter().flat_map(ClassUnicode::ranges);
        let starts: BTreeSet<u32> =
            ranges.flat_map(|range| [u32::from(range.start()), u32::from(range.end()) + 1]).chain([0]).collect();
        let mut memberships = IndexSet::<Vec<bool>>::new();
        let mut runs = Vec::new();
        for start in starts {
            let membership = classes.iter().map(|class| contains(class, start)).collect();
            runs.push((start, char::from_u32(memberships.insert_full(membership).0.try_into().ok()?)?));
        }
        let alphabet = Self { runs };
        let shrunk = replace_classes(&tree, &mut |class| alphabet.symbols_of(&class))?;
        Some((alphabet, shrunk.to_string()))
    }

    pub fn encode(&self, text: &str) -> String {
        let symbol = |c: char| self.runs[self.runs.partition_point(|&(start, _)| start <= u32::from(c)) - 1].1;
        text.chars().map(symbol).collect()
    }

    fn symbols_of(&self, class: &ClassUnicode) -> Hir {
        let within = self.runs.iter().filter(|&&(start, _)| contains(class, start));
        Hir::class(Class::Unicode(ClassUnicode::new(within.map(|&(_, symbol)| ClassUnicodeRange::new(symbol, symbol)))))
    }
}

fn contains(class: &ClassUnicode, code_point: u32) -> bool {
    let ranges = class.ranges();
    let index = ranges.partition_point(|range| u32::from(range.end()) < code_point);
    ranges.get(index).is_some_and(|range| u32::from(range.start()) <= code_point)
}

/// Copies the tree, replacing each class and each literal character.
fn replace_classes(tree: &Hir, replace: &mut dyn FnMut(ClassUnicode) -> Hir) -> Option<Hir> {
    let mut replace_all =
        |parts: &[Hir]| parts.iter().map(|part| replace_classes(part, replace)).collect::<Option<Vec<Hir>>>();
    Some(match tree.kind() {
        HirKind::Empty | HirKind::Look(_) => tree.clone(),
        HirKind::Concat(parts) => Hir::concat(replace_all(parts)?),
        HirKind::Alternation(parts) => Hir::alternation(replace_all(parts)?),
        HirKind::Capture(group) => replace_classes(&group.sub, replace)?,
        HirKind::Repetition(repeated) => {
            Hir::repetition(Repetition { sub: Box::new(replace_classes(&repeated.sub, replace)?), ..*repeated })
        }
        HirKind::Class(Class::Unicode(class)) => replace(class.clone()),
        HirKind::Class(Class::Bytes(class)) => replace(class.to_unicode_class()?),
        HirKind::Literal(literal) => {
            let characters = str::from_utf8(&literal.0).ok()?.chars();
            Hir::concat(characters.map(|c| replace(ClassUnicode::new([ClassUnicodeRange::new(c, c)]))).collect())
        }
    })
}
