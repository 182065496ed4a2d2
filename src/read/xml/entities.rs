//! Resolves character and entity references.

use std::sync::Arc;

use super::blocks::{self, Block};
use super::budget::ExpansionBudget;
use super::dtd::{Dtd, Entity};
use super::lexical::{self, character_reference, code_point_of};
use super::repair::{self, Damage};
use super::{ReadOptions, Repairs, XSI_NAMESPACE, malformed};
use crate::limits::Limits;
use crate::problem::{Position, Quoted, Violation};

pub enum ResolvedReference {
    Character(char),
    Entity(Arc<str>),
    /// In repair mode: a reference to a code point that XML forbids, or that is not a character.
    Forbidden(u32),
    /// In repair mode: not a valid reference, so it is read as literal text.
    Literal(Damage),
}

/// The entities available to one document: first those of its DOCTYPE, then those of `--dtd`.
#[derive(Clone)]
pub struct Entities<'a> {
    pub doctype: Arc<Dtd>,
    options: &'a ReadOptions,
    pub budget: ExpansionBudget,
    /// XML 1.1 allows references to control characters.
    pub is_xml_11: bool,
    pub may_repair: bool,
    pub repairs: Repairs,
    /// The position of the tag being read.
    tag_position: Position,
    is_tag_repaired: bool,
}

impl<'a> Entities<'a> {
    pub fn new(options: &'a ReadOptions) -> Self {
        Self {
            doctype: Arc::default(),
            options,
            budget: ExpansionBudget::new(options.limits, 0),
            is_xml_11: false,
            may_repair: options.repairs,
            repairs: Repairs::default(),
            tag_position: Position::START,
            is_tag_repaired: false,
        }
    }

    /// Copies the entities for a piece, with only the expansion allowance that the piece's length earns.
    pub fn for_piece(&self) -> Self {
        let budget = ExpansionBudget::new(Limits { entity_mib: 0, ..self.budget.limits }, 0);
        Self { doctype: self.doctype.clone(), budget, repairs: Repairs::default(), ..*self }
    }

    /// Adds a piece's expansion cost and repairs to the document's.
    pub fn absorb(&mut self, piece: Self) {
        self.budget.spent += piece.budget.spent;
        self.repairs.absorb(piece.repairs, None);
    }

    /// Call before reading a tag's attributes. `document_bytes` is the offset at which the tag ends.
    #[inline]
    pub fn start_tag(&mut self, position: Position, document_bytes: usize) {
        self.tag_position = position;
        self.is_tag_repaired = false;
        self.budget.document_bytes = document_bytes;
    }

    /// In repair mode: returns the namespace for a prefix that the current tag uses but that is not declared.
    pub fn repair_prefix(&mut self, prefix: &str) -> String {
        self.repairs.note_name(Damage::UndeclaredPrefix, self.tag_position, prefix);
        self.is_tag_repaired = true;
        match self.options.known_prefixes.get(prefix).filter(|namespace| !namespace.is_empty()) {
            Some(namespace) => namespace.clone(),
            None if prefix == "xsi" => XSI_NAMESPACE.to_owned(),
            None => format!("urn:xmlstage:undeclared:{prefix}"),
        }
    }

    /// Resolves `&name;`.
    pub fn resolve(&self, name: &str) -> Result<ResolvedReference, Violation> {
        Ok(ResolvedReference::Character(match name {
            "amp" => '&',
            "lt" => '<',
            "gt" => '>',
            "quot" => '"',
            "apos" => '\'',
            _ if name.starts_with('#') => return self.character(name),
            _ if !lexical::is_name(name) => return self.invalid_reference(),
            _ => {
                let unusable = |reason: &str| Violation::new("entity", format!("the entity {} {reason}", Quoted(name)));
                return match self.doctype.entity(name).or_else(|| self.options.dtd.entity(name)) {
                    Some(Entity::Text(text)) => Ok(ResolvedReference::Entity(text.clone())),
                    Some(Entity::External) => Err(unusable("stands for another file, which is never opened")),
                    None if self.may_repair => Ok(ResolvedReference::Literal(Damage::UndeclaredEntity)),
                    None => Err(unusable("is not declared")
                        .hint("--dtd names a local file of entity declarations; --repair reads the reference as text")),
                };
            }
        }))
    }

    fn character(&self, name: &str) -> Result<ResolvedReference, Violation> {
        match (character_reference(name), code_point_of(name)) {
            (Ok(c), _) => Ok(ResolvedReference::Character(c)),
            (_, Some(code @ 1..0x20)) if self.is_xml_11 => Ok(ResolvedReference::Character(repair::substitute(code).0)),
            (_, Some(code)) if self.may_repair => Ok(ResolvedReference::Forbidden(code)),
            (_, None) if self.may_repair => self.invalid_reference(),
            (Err(violation), _) => Err(violation.hint("--repair keeps control characters, and joins surrogate pairs")),
        }
    }

    fn invalid_reference(&self) -> Result<ResolvedReference, Violation> {
        if self.may_repair { Ok(ResolvedReference::Literal(Damage::BareAmpersand)) } else { Err(bare_ampersand()) }
    }

    /// Appends an attribute's value, expanding references and converting white space to spaces.
    #[inline]
    pub fn attribute_value(&mut self, mut raw: &str, out: &mut String) -> Result<(), Violation> {
        while let Some(index) = first_special(raw.as_bytes()) {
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
            ResolvedReference::Character(c) => {
                out.push(c);
                return Ok(rest);
            }
            ResolvedReference::Entity(text) => {
                self.budget.enter(name, &text)?;
                self.attribute_value(&text, out)?;
                self.budget.leave();
                return Ok(rest);
            }
            ResolvedReference::Forbidden(code) => {
                let next = rest.strip_prefix('&').and_then(split_reference);
                let pair = next.and_then(|(name, after)| Some((repair::join_pair(code, code_point_of(name)?)?, after)));
                let (c, damage) = pair.map_or(repair::substitute(code), |(c, _)| (c, Damage::SurrogatePair));
                out.push(c);
                rest = pair.map_or(rest, |(_, after)| after);
                damage
            }
            ResolvedReference::Literal(damage) => {
                out.push('&');
                rest = text;
                damage
            }
        };
        self.repairs.note(damage, self.tag_position, 1);
        self.is_tag_repaired = true;
        Ok(rest)
    }

    /// Whether the tag `raw` was repaired, or refers to an entity that cannot be resolved without the DTD.
    pub fn are_needed_by(&self, raw: &str) -> bool {
        let mut names = memchr::memchr_iter(b'&', raw.as_bytes()).filter_map(|at| split_reference(&raw[at + 1..]));
        self.is_tag_repaired || names.any(|(name, _)| matches!(self.resolve(name), Ok(ResolvedReference::Entity(_))))
    }
}

/// The index of the first byte in an attribute's value that does not stand for itself.
#[inline]
fn first_special(value: &[u8]) -> Option<usize> {
    blocks::find(value, 0, |block| block.equal(b'&') | block.equal(b'<') | block.tabs_and_line_ends()).or_else(|| {
        let searched = value.len() - value.len() % Block::BYTES;
        let rest = value[searched..].iter().position(|byte| matches!(byte, b'&' | b'<' | b'\t' | b'\n' | b'\r'));
        rest.map(|index| searched + index)
    })
}

/// Splits the text after a `&` into the reference's name and the text after its `;`.
fn split_reference(text: &str) -> Option<(&str, &str)> {
    let (name, rest) = text.split_at(text.bytes().position(|byte| matches!(byte, b';' | b'&'))?);
    Some((name, rest.strip_prefix(';')?))
}

pub fn bare_ampersand() -> Violation {
    malformed("a bare \"&\" must be written &amp;").hint("--repair reads it as text")
}
