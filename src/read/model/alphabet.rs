//! Shrinks a regular expression by giving one symbol to all the characters that it does not tell apart.
//!
//! The regex crate copies a class for each count of a repetition, and a Unicode class such as `\w` is large. Over a few
//! symbols, `\w[\w ]{0,3999}` takes kilobytes in place of hundreds of megabytes.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Repetition};

#[derive(Debug, Clone)]
pub struct Alphabet {
    /// The first code point of each run of characters, rising from 0, and the run's symbol.
    runs: Vec<(u32, char)>,
}

impl Alphabet {
    /// The alphabet of `pattern`, and the pattern over its symbols. `None` if the pattern cannot be read.
    pub fn of(pattern: &str) -> Option<(Self, String)> {
        let tree = regex_syntax::parse(pattern).ok()?;
        let mut classes: Vec<ClassUnicode> = Vec::new();
        with_classes(&tree, &mut |class| {
            if !classes.contains(&class) {
                classes.push(class);
            }
            Hir::empty()
        })?;
        let ranges = classes.iter().flat_map(ClassUnicode::ranges);
        let starts: BTreeSet<u32> =
            ranges.flat_map(|range| [u32::from(range.start()), u32::from(range.end()) + 1]).chain([0]).collect();
        let (mut memberships, mut runs) = (IndexSet::<Vec<bool>>::new(), Vec::new());
        for start in starts {
            let membership = classes.iter().map(|class| contains(class, start)).collect();
            runs.push((start, char::from_u32(memberships.insert_full(membership).0.try_into().ok()?)?));
        }
        let alphabet = Self { runs };
        let shrunk = with_classes(&tree, &mut |class| alphabet.symbols_of(&class))?;
        Some((alphabet, shrunk.to_string()))
    }

    pub fn spell(&self, text: &str) -> String {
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

/// The tree with each class and each literal character replaced.
fn with_classes(tree: &Hir, replace: &mut dyn FnMut(ClassUnicode) -> Hir) -> Option<Hir> {
    let mut each = |parts: &[Hir]| parts.iter().map(|part| with_classes(part, replace)).collect::<Option<Vec<Hir>>>();
    Some(match tree.kind() {
        HirKind::Empty | HirKind::Look(_) => tree.clone(),
        HirKind::Concat(parts) => Hir::concat(each(parts)?),
        HirKind::Alternation(parts) => Hir::alternation(each(parts)?),
        HirKind::Capture(group) => with_classes(&group.sub, replace)?,
        HirKind::Repetition(repeated) => {
            Hir::repetition(Repetition { sub: Box::new(with_classes(&repeated.sub, replace)?), ..*repeated })
        }
        HirKind::Class(Class::Unicode(class)) => replace(class.clone()),
        HirKind::Class(Class::Bytes(class)) => replace(class.to_unicode_class()?),
        HirKind::Literal(literal) => {
            let characters = str::from_utf8(&literal.0).ok()?.chars();
            Hir::concat(characters.map(|c| replace(ClassUnicode::new([ClassUnicodeRange::new(c, c)]))).collect())
        }
    })
}
