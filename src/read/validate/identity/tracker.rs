//! Follows one pass over a file: logs its keys and references, or reports the faults that an earlier pass has found.

use std::borrow::Cow;
use std::hash::{BuildHasher, Hasher, RandomState};
use std::sync::{Arc, LazyLock};

use super::key_log::{EntryRole, KeyDigest, KeyEntry, KeyFaults, KeyLog};
use super::matcher::{ConstraintMatcher, FieldValue, Target, TypedText, new_scope_id};
use crate::error::Result;
use crate::problem::{Problem, Quoted, Violation};
use crate::read::model::{ConstraintKind, Content, Element, IdRole, IdentityConstraint, Model, Name, SimpleType};
use crate::read::validate::{ElementFrame, Findings};
use crate::read::xml::{ElementPath, Tag};

/// Stands in for the index of a key in the digest of an ID.
const ID_KEY: usize = usize::MAX;
/// Separates the fields of a key. No identity of a value holds this byte.
const FIELD_END: u8 = 0xFE;

pub struct KeyTracker<'a> {
    model: &'a Model,
    matcher: ConstraintMatcher<'a>,
    /// The scope of the IDs in the current document.
    document: u64,
    /// The line of the latest start tag.
    line: u64,
    next_serial: u64,
    /// Set only in a fork that reads a piece: the first serial number that it gives out.
    piece_start: Option<u64>,
    /// The faults to report, or `None` while they are being collected.
    known: Option<Arc<KeyFaults>>,
    /// The entries that are not in the log yet.
    pending: Vec<KeyEntry>,
    log: KeyLog,
    /// Some target has a field that is missing, repeated or complex.
    has_wrong_field: bool,
    buffer: Vec<u8>,
}

impl<'a> KeyTracker<'a> {
    /// Creates a tracker that reports the `known` faults, or else collects them.
    pub fn new(model: &'a Model, known: Option<Arc<KeyFaults>>) -> Self {
        let mut matcher = ConstraintMatcher::default();
        matcher.keeps_texts = known.is_some();
        Self {
            model,
            matcher,
            document: 0,
            line: 0,
            next_serial: 0,
            piece_start: None,
            known,
            pending: Vec::new(),
            log: KeyLog::default(),
            has_wrong_field: false,
            buffer: Vec::new(),
        }
    }

    /// Creates the tracker for a piece. It cannot know its true serial numbers, so it takes none for a fault.
    pub fn fork(&self) -> Self {
        let known = self.known.as_ref().map(|_| Arc::default());
        Self {
            matcher: self.matcher.fork(),
            document: self.document,
            next_serial: self.next_serial,
            piece_start: Some(self.next_serial),
            ..Self::new(self.model, known)
        }
    }

    /// Whether the fork's result is what this tracker would get for the piece.
    pub fn can_splice(&self, fork: &Self) -> bool {
        let serials = self.next_serial..self.next_serial + fork.piece_serials();
        !fork.matcher.has_outer_field && !self.known.as_ref().is_some_and(|faults| faults.has_any_in(serials))
    }

    pub fn splice(&mut self, fork: Self) -> Result<()> {
        let count = fork.piece_serials();
        let shift = self.next_serial + count - fork.next_serial;
        self.next_serial += count;
        self.has_wrong_field |= fork.has_wrong_field;
        fork.pending.into_iter().try_for_each(|entry| self.log.add(KeyEntry { serial: entry.serial + shift, ..entry }))
    }

    fn piece_serials(&self) -> u64 {
        self.piece_start.map_or(0, |start| self.next_serial - start)
    }

    /// Ends a pass that has collected keys. Returns `None` if there is nothing to report.
    pub fn into_faults(self) -> Result<Option<KeyFaults>> {
        let faults = self.log.into_faults()?;
        Ok((self.has_wrong_field || !faults.is_empty()).then_some(faults))
    }

    /// Whether a child of the innermost element, which has no attributes and no children, is of no concern to any key.
    #[inline]
    pub fn ignores_leaf(&mut self, element: &'a Element, simple: &SimpleType) -> bool {
        element.constraints.is_empty() && !simple.may_have_ids() && !self.matcher.selects_child(&element.name)
    }

    #[inline]
    pub fn open(&mut self, frame: &ElementFrame<'a>, tag: &Tag<'_>) {
        self.line = tag.position.line;
        if self.matcher.depth() == 0 {
            self.document = new_scope_id();
        }
        let (name, constraints) = match frame.declaration {
            Some(element) => (Cow::Borrowed(&element.name), element.constraints.as_slice()),
            None => (Cow::Owned(Name::new(tag.namespace, tag.local)), [].as_slice()),
        };
        self.matcher.open(name, frame.typed.map(|_| constraints), &mut self.next_serial);
    }

    /// Receives the checked value of an attribute with this name, or else of the innermost element.
    #[inline]
    pub fn value(
        &mut self,
        attribute: Option<&Name>,
        value: TypedText<'_>,
        findings: &mut Findings,
        locate: &dyn Fn(Violation) -> Problem,
    ) {
        let TypedText { simple, text, scope } = value;
        let keeps_texts = self.matcher.keeps_texts;
        match attribute {
            Some(name) => self.matcher.attribute(name, value),
            None => self.matcher.fill_open_fields(|| value.to_field(keeps_texts)),
        }
        if let Some(text) = text
            && simple.may_have_ids()
        {
            simple.for_each_id(text, scope, &mut |role, id| self.id(role, id, findings, locate));
        }
    }

    fn id(&mut self, role: IdRole, id: &str, findings: &mut Findings, locate: &dyn Fn(Violation) -> Problem) {
        let serial = self.next_serial;
        self.next_serial += 1;
        let Some(faults) = &self.known else {
            let role = if role == IdRole::Id { EntryRole::Key } else { EntryRole::Reference };
            let digest = digest(self.document, ID_KEY, [id.as_bytes()], &mut self.buffer);
            return self.pending.push(KeyEntry { digest, role, serial, line: self.line });
        };
        if faults.contains(serial) {
            let (rule, message) = match role {
                IdRole::Id => ("ID", format!("the ID {} {}", Quoted(id), already_used(faults, serial))),
                IdRole::Reference => ("IDREF", format!("no element has the ID {}", Quoted(id))),
            };
            findings.invalid(locate(Violation::new(rule, message).of_constraint(rule)));
        }
    }

    /// Ends the innermost element. Call after its value has been checked.
    #[inline]
    pub fn close(&mut self, frame: &ElementFrame<'a>, path: &ElementPath, findings: &mut Findings) -> Result<()> {
        self.matcher.fill_open_fields(|| match frame.typed.map(|(_, of_type)| &of_type.content) {
            Some(Content::Simple(_)) if frame.is_nil => FieldValue::Missing,
            Some(Content::Simple(_)) => FieldValue::Unusable,
            _ => FieldValue::Complex,
        });
        while let Some(target) = self.matcher.take_ended() {
            if let Some(message) = self.finish(&target, frame.position.line) {
                let IdentityConstraint { kind, name, .. } = target.constraint;
                findings.invalid(Violation::new(kind.name(), message).of_constraint(name).at(frame.position, path));
            }
        }
        self.matcher.close();
        if self.piece_start.is_none() {
            self.pending.drain(..).try_for_each(|entry| self.log.add(entry))?;
        }
        Ok(())
    }

    /// Logs a target's value, or returns the message of its fault.
    fn finish(&mut self, target: &Target<'a>, line: u64) -> Option<String> {
        if let Some(message) = wrong_field(target) {
            self.has_wrong_field = true;
            return self.known.is_some().then_some(message);
        }
        if !target.fields.iter().all(|field| matches!(field, FieldValue::Value { .. })) {
            return None;
        }
        match &self.known {
            Some(faults) => faults.contains(target.serial).then(|| self.describe_fault(target, faults)),
            None => {
                self.log_target(target, line);
                None
            }
        }
    }

    fn log_target(&mut self, target: &Target<'a>, line: u64) {
        let IdentityConstraint { kind, key, .. } = *target.constraint;
        let identities = || values_of(target).map(|(identity, _)| identity);
        let mut add = |scope: u64, role: EntryRole, serial: u64| {
            self.pending.push(KeyEntry {
                digest: digest(scope, key, identities(), &mut self.buffer),
                role,
                serial,
                line,
            })
        };
        if kind == ConstraintKind::KeyRef {
            return add(target.scope.id, EntryRole::Reference, target.serial);
        }
        add(target.scope.id, EntryRole::Key, target.serial);
        let refers = |other: &IdentityConstraint| other.kind == ConstraintKind::KeyRef && other.key == key;
        let outer = self.matcher.scopes.iter().take_while(|scope| scope.depth < target.scope.depth);
        for scope in outer.filter(|scope| scope.constraints.iter().any(refers)) {
            add(scope.id, EntryRole::InheritedKey, target.element);
        }
    }

    #[cold]
    fn describe_fault(&self, target: &Target<'a>, faults: &KeyFaults) -> String {
        let constraint = target.constraint;
        let texts: Vec<String> = values_of(target).map(|(_, text)| Quoted(text).to_string()).collect();
        let value = if texts.len() == 1 { texts.concat() } else { format!("({})", texts.join(", ")) };
        match constraint.kind {
            ConstraintKind::KeyRef => {
                let key = Quoted(&self.model.key_names[constraint.key]);
                format!("{value} breaks {constraint}: it identifies no element by {key}")
            }
            _ => format!("{value} breaks {constraint}: it {}", already_used(faults, target.serial)),
        }
    }
}

/// The identity and the text of each field that has a value.
fn values_of<'t>(target: &'t Target<'_>) -> impl Iterator<Item = (&'t [u8], &'t str)> {
    target.fields.iter().filter_map(|field| match field {
        FieldValue::Value { identity, text } => Some((identity.as_slice(), text.as_str())),
        _ => None,
    })
}

#[inline]
fn wrong_field(target: &Target<'_>) -> Option<String> {
    let constraint = target.constraint;
    target.fields.iter().zip(&constraint.fields).find_map(|(field, path)| {
        let reason = match field {
            FieldValue::Missing if constraint.kind == ConstraintKind::Key => "is missing",
            FieldValue::Several => "occurs more than once",
            FieldValue::Complex => "has no simple type",
            _ => return None,
        };
        Some(format!("the field {} of {constraint} {reason}", Quoted(&path.text)))
    })
}

fn already_used(faults: &KeyFaults, serial: u64) -> String {
    faults.first_line(serial).map_or("is already used".to_owned(), |line| format!("is already used on line {line}"))
}

fn digest<'v>(scope: u64, key: usize, fields: impl IntoIterator<Item = &'v [u8]>, buffer: &mut Vec<u8>) -> KeyDigest {
    buffer.clear();
    buffer.extend(scope.to_le_bytes());
    buffer.extend(key.to_le_bytes());
    for field in fields {
        buffer.extend(field);
        buffer.push(FIELD_END);
    }
    // Two hashes with secret keys are faster than BLAKE3 on so few bytes, and no file can aim at a collision.
    static HASHERS: LazyLock<[RandomState; 2]> = LazyLock::new(Default::default);
    HASHERS.each_ref().map(|state| {
        let mut hasher = state.build_hasher();
        hasher.write(buffer);
        hasher.finish()
    })
}
