//! Parses the entity declarations and attribute defaults of a DOCTYPE or a DTD file. External files are never opened.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;

use super::budget::ExpansionBudget;
use super::{ViolationAtOffset, lexical, malformed};
use crate::limits::Limits;
use crate::problem::{Quoted, Violation};

#[derive(Debug, Clone)]
pub enum Entity {
    Text(Arc<str>),
    /// The entity refers to another file.
    External,
}

#[derive(Debug, Clone, Default)]
pub struct Dtd {
    general: HashMap<String, Entity>,
    parameters: HashMap<String, Entity>,
    /// Element name to attribute name to default value, as written.
    defaults: HashMap<String, IndexMap<String, String>>,
}

impl Dtd {
    /// Reads a file of declarations.
    pub fn parse(declarations: &str, limits: Limits) -> Result<Self, ViolationAtOffset> {
        let mut dtd = Self::default();
        let mut rest = declarations;
        let read = dtd.read(&mut rest, &mut ExpansionBudget::new(limits, declarations.len()));
        read.map(|()| dtd).map_err(|violation| (violation, declarations.len() - rest.len()))
    }

    /// Reads the internal subset, if any, in the text of `<!DOCTYPE …>`.
    pub(super) fn of_doctype(doctype: &str, limits: Limits) -> Result<Self, ViolationAtOffset> {
        let Some(open) = find_unquoted(doctype, b'[') else { return Ok(Self::default()) };
        let subset = doctype.rfind(']').and_then(|close| doctype.get(open + 1..close)).unwrap_or_default();
        Self::parse(subset, limits).map_err(|(violation, offset)| (violation, open + 1 + offset))
    }

    pub(super) fn entity(&self, name: &str) -> Option<&Entity> {
        self.general.get(name)
    }

    #[inline]
    pub(super) fn defaults_of(&self, element: &str) -> Option<&IndexMap<String, String>> {
        if self.defaults.is_empty() { None } else { self.defaults.get(element) }
    }

    pub(super) fn has_defaults(&self) -> bool {
        !self.defaults.is_empty()
    }

    /// After an error, `unread` starts with the offending declaration.
    fn read(&mut self, unread: &mut &str, budget: &mut ExpansionBudget) -> Result<(), Violation> {
        loop {
            *unread = unread.trim_ascii_start();
            let text = *unread;
            let line = || text.lines().next().unwrap_or(text);
            let broken = || malformed(format!("the DTD cannot be read at {}", Quoted(line())));
            let past = |end: &str| text.split_once(end).ok_or_else(broken);
            *unread = if text.is_empty() {
                return Ok(());
            } else if text.starts_with("<!--") {
                past("-->")?.1
            } else if text.starts_with("<?") {
                past("?>")?.1
            } else if let Some(rest) = text.strip_prefix("]]>") {
                rest
            } else if let Some(section) = text.strip_prefix("<![") {
                let (keyword, body) = section.split_once('[').ok_or_else(broken)?;
                if self.literal(keyword, budget)?.trim() == "INCLUDE" { body } else { past("]]>")?.1 }
            } else if text.starts_with('%') {
                let (reference, rest) = past(";")?;
                if let Some(Entity::Text(declarations)) = self.parameters.get(&reference[1..]).cloned() {
                    budget.enter(reference, &declarations)?;
                    self.read(&mut &*declarations, budget)?;
                    budget.leave();
                }
                rest
            } else {
                let end = find_unquoted(text, b'>').ok_or_else(broken)?;
                if !text.starts_with("<!") || !self.declare(&tokens(&text[2..end]), budget)? {
                    return Err(broken());
                }
                &text[end + 1..]
            };
        }
    }

    /// Records one declaration, and returns `false` if `tokens` are not one. The first declaration of a name wins.
    fn declare(&mut self, tokens: &[&str], budget: &mut ExpansionBudget) -> Result<bool, Violation> {
        match *tokens {
            ["ENTITY", "%", name, value, ..] | ["ENTITY", name, value, ..] => {
                let entity = match unquote(value) {
                    Some(literal) => Entity::Text(self.literal(literal, budget)?.into()),
                    None if matches!(value, "SYSTEM" | "PUBLIC") => Entity::External,
                    None => return Ok(false),
                };
                let entities = if tokens[1] == "%" { &mut self.parameters } else { &mut self.general };
                entities.entry(name.to_owned()).or_insert(entity);
            }
            ["ATTLIST", element, ref rest @ ..] => {
                let ends_definition =
                    |token: &&str| matches!(*token, "#REQUIRED" | "#IMPLIED") || unquote(token).is_some();
                for definition in rest.split_inclusive(ends_definition) {
                    if let [name, .., default] = *definition
                        && lexical::is_name(name)
                        && let Some(value) = unquote(default)
                    {
                        let defaults = self.defaults.entry(element.to_owned()).or_default();
                        defaults.entry(name.to_owned()).or_insert_with(|| value.to_owned());
                    }
                }
            }
            ["ELEMENT" | "NOTATION", ..] => {}
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Builds an entity's replacement text. Character and parameter references expand now, general entities on use.
    fn literal(&self, mut text: &str, budget: &mut ExpansionBudget) -> Result<String, Violation> {
        let mut out = String::new();
        while let Some(start) = text.find(['&', '%']) {
            out.push_str(&text[..start]);
            let length =
                text[start + 1..].find([';', '&', '%']).filter(|length| text[start + 1 + length..].starts_with(';'));
            let (reference, rest) = text[start..].split_at(length.map_or(1, |length| length + 2));
            let name = reference[1..].trim_end_matches(';');
            match self.parameters.get(name) {
                Some(Entity::Text(value)) if reference.starts_with('%') => {
                    budget.spend(value.len())?;
                    out.push_str(value);
                }
                _ if reference.starts_with("&#") => out.push(lexical::character_reference(name)?),
                _ => out.push_str(reference),
            }
            text = rest;
        }
        Ok(out + text)
    }
}

fn find_unquoted(text: &str, wanted: u8) -> Option<usize> {
    let mut quote: Option<u8> = None;
    text.bytes().position(|byte| {
        match (quote, byte) {
            (None, b'"' | b'\'') => quote = Some(byte),
            (Some(open), _) if open == byte => quote = None,
            _ => {}
        }
        quote.is_none() && byte == wanted
    })
}

/// The words and quoted literals of a declaration.
fn tokens(mut text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        let end = match first {
            '"' | '\'' => text[1..].find(first).map(|length| length + 2),
            _ => text.find([' ', '\t', '\n', '"', '\'']),
        };
        let (token, rest) = text.split_at(end.unwrap_or(text.len()).max(1));
        tokens.push(token);
        text = rest.trim_ascii_start();
    }
    tokens
}

fn unquote(token: &str) -> Option<&str> {
    token.strip_prefix(['"', '\''])?.strip_suffix(['"', '\''])
}
