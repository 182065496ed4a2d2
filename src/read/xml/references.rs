//! Passes the content of character and entity references to the parser.

use quick_xml::escape::partial_escape;
use quick_xml::events::{BytesText, Event};

use super::document::{XmlParser, fixed_position};
use super::entities::ResolvedReference;
use super::repair::{self, Damage};
use super::{Handler, Stop, lexical, malformed};
use crate::problem::{Position, Quoted};

impl<H: Handler> XmlParser<'_, '_, H> {
    pub fn reference(&mut self, name: &str, position: Position) -> Result<(), Stop> {
        let text = match self.entities.resolve(name).map_err(|violation| self.stop(violation, position))? {
            ResolvedReference::Character(c) => {
                self.capture.write(&["&", name, ";"]);
                return self.text(c.encode_utf8(&mut [0; 4]));
            }
            ResolvedReference::Entity(text) => text,
            ResolvedReference::Forbidden(code) if repair::starts_pair(code) => {
                self.high_surrogate = Some((code, position));
                return Ok(());
            }
            ResolvedReference::Forbidden(code) => {
                let (c, damage) = repair::substitute(code);
                return self.literal(c.encode_utf8(&mut [0; 4]), damage, position);
            }
            ResolvedReference::Literal(damage) => return self.literal(&format!("&{name};"), damage, position),
        };
        self.entities.budget.document_bytes = self.context.offset;
        self.entities.budget.enter(name, &text).map_err(|violation| self.stop(violation, position))?;
        if text.contains(['<', '&']) {
            self.expand(name, &text, position)?;
        } else {
            self.capture.write(&[&partial_escape(&*text)]);
            self.text(&text)?;
        }
        self.entities.budget.leave();
        Ok(())
    }

    /// Emits a pending high surrogate. Returns whether `next` is the low half, and so has been consumed.
    #[cold]
    pub(super) fn complete_surrogate_pair(
        &mut self,
        high: u32,
        position: Position,
        next: &Event<'_>,
    ) -> Result<bool, Stop> {
        let low = if let Event::GeneralRef(name) = next { lexical::code_point_of(name) } else { None };
        let joined = low.and_then(|low| repair::join_pair(high, low));
        let (c, damage) = joined.map_or(repair::substitute(high), |c| (c, Damage::SurrogatePair));
        self.literal(c.encode_utf8(&mut [0; 4]), damage, position)?;
        Ok(joined.is_some())
    }

    /// Emits `text` in place of damaged markup, and records the repair.
    #[cold]
    pub(super) fn literal(&mut self, text: &str, damage: Damage, position: Position) -> Result<(), Stop> {
        self.entities.repairs.note(damage, position, 1);
        self.capture.write(&[&partial_escape(text)]);
        self.text(text)
    }

    /// Parses the markup in an entity as if it appeared in place of the reference.
    fn expand(&mut self, name: &str, text: &str, position: Position) -> Result<(), Stop> {
        let (leading, text) = super::fragment::split_leading_feff(text);
        if !leading.is_empty() {
            self.event(&Event::Text(BytesText::from_escaped(leading)), fixed_position(position))?;
        }
        let mut tokens = quick_xml::Reader::from_str(text);
        let depth = self.depth();
        loop {
            match tokens.read_event() {
                Ok(Event::Eof) if self.depth() == depth => return Ok(()),
                Ok(Event::Eof) | Err(_) => {
                    let message = format!("the text of the entity {} is not well-formed", Quoted(name));
                    return Err(self.stop(malformed(message), position));
                }
                Ok(event) => self.event(&event, fixed_position(position))?,
            }
        }
    }
}
