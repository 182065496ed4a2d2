//! Character and entity references, and the bound on what they may add to a document.

use std::sync::Arc;

use super::dtd::{Dtd, Entity};
use super::repair::{self, Damage};
use super::{ReadOptions, Repairs, lexical, malformed};
use crate::limits::Limits;
use crate::problem::{Position, Quoted, Violation};

const MAX_NESTED: usize = 32;

/// Counts the text that entities and attribute defaults add.
#[derive(Debug, Clone)]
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
    /// Only under repair: to a character that XML does not allow, or to none.
    Forbidden(u32),
    /// Only under repair: it is no reference, and stands for its own text.
    Literal(Damage),
}

/// The entities that one document can use: its own, then those of `--dtd`.
#[derive(Clone)]
pub struct Entities<'a> {
    pub own: Arc<Dtd>,
    given: &'a Dtd,
    pub budget: Budget,
    /// XML 1.1 lets references stand for control characters.
    pub is_xml_11: bool,
    pub may_repair: bool,
    pub repairs: Repairs,
    /// Of the tag that is being read.
    tag_position: Position,
    is_tag_repaired: bool,
}

impl<'a> Entities<'a> {
    pub fn new(options: &'a ReadOptions) -> Self {
        Self {
            own: Arc::default(),
            given: &options.dtd,
            budget: Budget::new(options.limits, 0),
            is_xml_11: false,
            may_repair: options.repairs,
            repairs: Repairs::default(),
            tag_position: Position::START,
            is_tag_repaired: false,
        }
    }

    /// The same entities, with only the allowance that a piece's own length earns.
    pub fn for_piece(&self) -> Self {
        let budget = Budget::new(Limits { entity_mib: 0, ..self.budget.limits }, 0);
        Self { own: self.own.clone(), budget, repairs: Repairs::default(), ..*self }
    }

    /// Takes in what a piece has spent and repaired.
    pub fn absorb(&mut self, piece: Self) {
        self.budget.spent += piece.budget.spent;
        self.repairs.absorb(piece.repairs, None);
    }

    /// The tag ends after so many bytes of the document.
    #[inline]
    pub fn start_tag(&mut self, position: Position, document_bytes: usize) {
        (self.tag_position, self.is_tag_repaired) = (position, false);
        self.budget.document_bytes = document_bytes;
    }

    /// What `&name;` stands for.
    pub fn resolve(&self, name: &str) -> Result<Reference, Violation> {
        Ok(Reference::Character(match name {
            "amp" => '&',
            "lt" => '<',
            "gt" => '>',
            "quot" => '"',
            "apos" => '\'',
            _ if name.starts_with('#') => return self.character(name),
            _ if !lexical::is_name(name) => return self.no_reference(),
            _ => {
                let unusable = |reason: &str| Violation::new("entity", format!("the entity {} {reason}", Quoted(name)));
                return match self.own.entity(name).or_else(|| self.given.entity(name)) {
                    Some(Entity::Text(text)) => Ok(Reference::Entity(text.clone())),
                    Some(Entity::External) => Err(unusable("stands for another file, which is never opened")),
                    None if self.may_repair => Ok(Reference::Literal(Damage::UndeclaredEntity)),
                    None => Err(unusable("is not declared")
                        .hint("--dtd names a local file of entity declarations; --repair reads the reference as text")),
                };
            }
        }))
    }

    fn character(&self, name: &str) -> Result<Reference, Violation> {
        match (character_reference(name), code_of(name)) {
            (Ok(c), _) => Ok(Reference::Character(c)),
            (_, Some(code @ 1..0x20)) if self.is_xml_11 => Ok(Reference::Character(repair::substitute(code).0)),
            (_, Some(code)) if self.may_repair => Ok(Reference::Forbidden(code)),
            (_, None) if self.may_repair => self.no_reference(),
            (Err(violation), _) => Err(violation.hint("--repair keeps control characters, and joins surrogate pairs")),
        }
    }

    fn no_reference(&self) -> Result<Reference, Violation> {
        if self.may_repair { Ok(Reference::Literal(Damage::BareAmpersand)) } else { Err(bare_ampersand()) }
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
                b'&' => raw = self.append_reference(raw, out)?,
                _ => out.push(' '),
            }
        }
        out.push_str(raw);
        Ok(())
    }

    /// `text` follows a `&`. Returns what follows the reference.
    fn append_reference<'t>(&mut self, text: &'t str, out: &mut String) -> Result<&'t str, Violation> {
        let (name, mut rest) = split_reference(text).unwrap_or(("", text));
        let damage = match self.resolve(name)? {
            Reference::Character(c) => {
                out.push(c);
                return Ok(rest);
            }
            Reference::Entity(text) => {
                self.budget.enter(name, &text)?;
                self.attribute_value(&text, out)?;
                self.budget.leave();
                return Ok(rest);
            }
            Reference::Forbidden(code) => {
                let next = rest.strip_prefix('&').and_then(split_reference);
                let pair = next.and_then(|(name, after)| Some((repair::join_pair(code, code_of(name)?)?, after)));
                let (c, damage) = pair.map_or(repair::substitute(code), |(c, _)| (c, Damage::SurrogatePair));
                out.push(c);
                rest = pair.map_or(rest, |(_, after)| after);
                damage
            }
            Reference::Literal(damage) => {
                out.push('&');
                rest = text;
                damage
            }
        };
        self.repairs.note(damage, self.tag_position, 1);
        self.is_tag_repaired = true;
        Ok(rest)
    }

    /// Whether the tag `raw` has been repaired, or refers to an entity that only this document's DTD can explain.
    pub fn is_used_in(&self, raw: &str) -> bool {
        let mut names = raw.split('&').skip(1).filter_map(|rest| rest.split_once(';'));
        self.is_tag_repaired || names.any(|(name, _)| matches!(self.resolve(name), Ok(Reference::Entity(_))))
    }
}

/// The name in a reference and what follows its `;`, for the text after a `&`.
fn split_reference(text: &str) -> Option<(&str, &str)> {
    let (name, rest) = text.split_at(text.find([';', '&'])?);
    Some((name, rest.strip_prefix(';')?))
}

pub fn bare_ampersand() -> Violation {
    malformed("a bare \"&\" must be written &amp;").hint("--repair reads it as text")
}

/// The number in `&#…;`, whose `name` starts with the `#`.
pub fn code_of(name: &str) -> Option<u32> {
    let digits = name.strip_prefix('#')?;
    let (digits, radix) = digits.strip_prefix('x').map_or((digits, 10), |digits| (digits, 16));
    u32::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))
}

/// The character that `&#…;` stands for.
pub fn character_reference(name: &str) -> Result<char, Violation> {
    code_of(name)
        .and_then(char::from_u32)
        .filter(|&c| lexical::is_char(c))
        .ok_or_else(|| malformed(format!("{} is not a character that XML allows", Quoted(&format!("&{name};")))))
}
