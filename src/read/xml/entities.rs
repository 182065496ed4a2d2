//! Character and entity references, and the bound on what they may add to a document.

use std::sync::Arc;

use super::dtd::{Dtd, Entity};
use super::{ReadOptions, lexical, malformed};
use crate::limits::Limits;
use crate::problem::{Quoted, Violation};

const MAX_NESTED: usize = 32;

/// Counts the text that entities and attribute defaults add.
#[derive(Debug)]
pub struct Budget {
    limits: Limits,
    /// How much of the document has been read: a long one may use many entities.
    pub document_bytes: usize,
    spent: usize,
    open: Vec<String>,
}

impl Budget {
    pub fn new(limits: Limits, document_bytes: usize) -> Self {
        Self { limits, document_bytes, spent: 0, open: Vec::new() }
    }

    pub fn spend(&mut self, bytes: usize) -> Result<(), Violation> {
        // Empty entities take time too.
        self.spent += bytes.max(4);
        if self.spent > (self.limits.entity_mib << 20) + 5 * self.document_bytes {
            return Err(self.limits.entities_too_long());
        }
        Ok(())
    }

    pub fn enter(&mut self, name: &str, text: &str) -> Result<(), Violation> {
        if self.open.iter().any(|open| open == name) {
            return Err(Violation::new(
                "limit",
                format!("the entity {} refers to itself, so its expansion has no limit", Quoted(name)),
            ));
        }
        if self.open.len() == MAX_NESTED {
            return Err(Violation::new(
                "limit",
                format!("entity references are nested past the limit of {MAX_NESTED} levels"),
            ));
        }
        self.open.push(name.to_owned());
        self.spend(text.len())
    }

    pub fn leave(&mut self) {
        self.open.pop();
    }
}

pub enum Reference {
    Character(char),
    Entity(Arc<str>),
}

/// The entities that one document can use: its own, then those of `--dtd`.
pub struct Entities<'a> {
    pub own: Arc<Dtd>,
    given: &'a Dtd,
    pub budget: Budget,
}

impl<'a> Entities<'a> {
    pub fn new(options: &'a ReadOptions) -> Self {
        Self { own: Arc::default(), given: &options.dtd, budget: Budget::new(options.limits, 0) }
    }

    /// What `&name;` stands for.
    pub fn resolve(&self, name: &str) -> Result<Reference, Violation> {
        Ok(Reference::Character(match name {
            "amp" => '&',
            "lt" => '<',
            "gt" => '>',
            "quot" => '"',
            "apos" => '\'',
            _ if name.starts_with('#') => character_reference(name)?,
            _ if !lexical::is_name(name) => return Err(bare_ampersand()),
            _ => {
                let unusable = |reason: &str| Violation::new("entity", format!("the entity {} {reason}", Quoted(name)));
                return match self.own.entity(name).or_else(|| self.given.entity(name)) {
                    Some(Entity::Text(text)) => Ok(Reference::Entity(text.clone())),
                    Some(Entity::External) => Err(unusable("stands for another file, which is never opened")),
                    None => Err(unusable("is not declared").hint("--dtd names a local file of entity declarations")),
                };
            }
        }))
    }

    /// Appends an attribute's value with its references replaced and its white space made spaces.
    #[inline]
    pub fn attribute_value(&mut self, mut raw: &str, out: &mut String) -> Result<(), Violation> {
        while let Some(index) = raw.bytes().position(|byte| matches!(byte, b'&' | b'<' | b'\t' | b'\n' | b'\r')) {
            out.push_str(&raw[..index]);
            let special = raw.as_bytes()[index];
            raw = &raw[index + 1..];
            match special {
                b'<' => return Err(malformed("an attribute's value holds a bare \"<\"; it must be written &lt;")),
                b'&' => {
                    let (name, rest) = raw.split_once(';').ok_or_else(bare_ampersand)?;
                    self.append_reference(name, out)?;
                    raw = rest;
                }
                _ => out.push(' '),
            }
        }
        out.push_str(raw);
        Ok(())
    }

    fn append_reference(&mut self, name: &str, out: &mut String) -> Result<(), Violation> {
        match self.resolve(name)? {
            Reference::Character(c) => out.push(c),
            Reference::Entity(text) => {
                self.budget.enter(name, &text)?;
                self.attribute_value(&text, out)?;
                self.budget.leave();
            }
        }
        Ok(())
    }

    /// Whether `raw` refers to an entity that only this document's DTD can explain.
    pub fn is_used_in(&self, raw: &str) -> bool {
        let mut names = raw.split('&').skip(1).filter_map(|rest| rest.split_once(';'));
        names.any(|(name, _)| matches!(self.resolve(name), Ok(Reference::Entity(_))))
    }
}

pub fn bare_ampersand() -> Violation {
    malformed("a bare \"&\" must be written &amp;")
}

/// The character that `&#…;` stands for; `name` starts with the `#`.
pub fn character_reference(name: &str) -> Result<char, Violation> {
    let (digits, radix) =
        name.strip_prefix("#x").map_or((name.strip_prefix('#').unwrap_or_default(), 10), |digits| (digits, 16));
    u32::from_str_radix(digits, radix)
        .ok()
        .and_then(char::from_u32)
        .filter(|&c| lexical::is_char(c) && !digits.starts_with('+'))
        .ok_or_else(|| malformed(format!("{} is not a character that XML allows", Quoted(&format!("&{name};")))))
}
