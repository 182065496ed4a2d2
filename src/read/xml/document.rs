//! Takes quick-xml's events, and adds the well-formedness checks that it leaves out.

use quick_xml::escape::partial_escape;
use quick_xml::events::{BytesStart, BytesText, Event};

use super::capture::{Capture, Kept};
use super::entities::{Entities, Reference, code_of};
use super::envelope::Envelope;
use super::prolog::Prolog;
use super::repair::{self, Damage};
use super::tag::{AttributeList, position_in, undeclared_prefix};
use super::{Context, Handler, Keep, ReadOptions, Stop, Tag, lexical, malformed};
use crate::limits::Limits;
use crate::problem::{Position, Quoted, Violation};

#[derive(Clone)]
struct Open {
    position: Position,
    /// The bytes of text before it.
    offset: usize,
    path_length: usize,
    namespaces: usize,
    keep: Keep,
}

/// The state of a document between two children of an element, from which any later child can be read.
#[derive(Clone)]
pub struct Surroundings<'a> {
    options: &'a ReadOptions,
    context: Context,
    open: Vec<Open>,
    entities: Entities<'a>,
}

pub struct Document<'a, 'h, H> {
    pub handler: &'h mut H,
    pub options: &'a ReadOptions,
    limits: Limits,
    pub context: Context,
    open: Vec<Open>,
    /// How many elements are open around a piece, if only that is read.
    floor: usize,
    attributes: AttributeList,
    pub entities: Entities<'a>,
    capture: Capture,

    envelope: Envelope<'a>,
    /// Bytes of text since the last tag.
    text_run: usize,
    pub prolog: Prolog<'a>,
    /// Under repair: the first half of a surrogate pair, if that was the latest token.
    high_surrogate: Option<(u32, Position)>,
}

impl<'a, 'h, H: Handler> Document<'a, 'h, H> {
    pub fn new(options: &'a ReadOptions, handler: &'h mut H) -> Self {
        Self {
            handler,
            options,
            floor: 0,
            limits: options.limits,
            context: Context { may_have_more: options.is_multi_document, ..Context::default() },
            open: Vec::new(),
            attributes: AttributeList::default(),
            entities: Entities::new(options),
            capture: Capture::new(options.limits.value_bytes()),

            envelope: Envelope::default(),
            text_run: 0,
            prolog: Prolog::new(options),
            high_surrogate: None,
        }
    }

    /// For reading a piece. Its offsets count from the piece's start.
    pub fn within(Surroundings { options, context, open, entities }: Surroundings<'a>, handler: &'h mut H) -> Self {
        Self { context, floor: open.len(), open, entities, ..Self::new(options, handler) }
    }

    pub fn surroundings(&self) -> Surroundings<'a> {
        let (context, open) = (self.context.clone(), self.open.clone());
        Surroundings { options: self.options, context, open, entities: self.entities.for_piece() }
    }

    /// Where the innermost open element starts, unless it is part of an envelope or some XML is being kept.
    #[inline]
    pub fn divisible_parent(&self) -> Option<usize> {
        let is_divisible = self.open.len() > self.envelope.depth() && self.capture.is_idle();
        self.open.last().filter(|_| is_divisible).map(|parent| parent.offset)
    }

    /// Without its prefix.
    pub fn innermost_name(&self) -> &str {
        self.context.path.rsplit('/').next().unwrap_or_default()
    }

    /// Whether a piece has closed all that it has opened.
    pub fn is_balanced(&self) -> bool {
        self.open.len() == self.floor && self.high_surrogate.is_none()
    }

    #[cold]
    pub fn stop(&self, violation: Violation, position: Position) -> Stop {
        violation.at(position, &self.context.path).into()
    }

    /// `position` is asked for only when it is needed, since it takes a scan of the text.
    #[inline]
    pub fn event(&mut self, event: &Event<'_>, mut position: impl FnMut() -> Position) -> Result<(), Stop> {
        if let Some(high) = self.high_surrogate.take()
            && self.end_pair(high.0, high.1, event)?
        {
            return Ok(());
        }
        match event {
            Event::Start(tag) => self.start(tag, ">", position()),
            Event::Empty(tag) => self.start(tag, "/>", position()).and_then(|()| self.end(&[])),
            Event::End(name) => self.end(&["</", name, ">"]),
            Event::Text(text) if !self.open.is_empty() => {
                if let Some(index) = text.as_bytes().contains(&b'>').then(|| text.find("]]>")).flatten() {
                    return Err(self.stop(
                        malformed("\"]]>\" in text must be written ]]&gt;"),
                        position().after(&text.as_bytes()[..index]),
                    ));
                }
                if text.starts_with('&') {
                    return self.literal(text, Damage::BareAmpersand, position());
                }
                self.plain_text(text)
            }
            _ => self.other(event, position()),
        }
    }

    #[inline]
    pub fn is_within_root(&self) -> bool {
        !self.open.is_empty()
    }

    /// One with no reference, that stands within the root.
    #[inline]
    pub fn plain_text(&mut self, text: &str) -> Result<(), Stop> {
        self.capture.write(&[text]);
        self.text(text)
    }

    /// An element with no attribute and only a plain text, whose start tag has this offset and position.
    #[inline]
    pub fn plain_leaf(&mut self, name: &str, text: &str, offset: usize, position: Position) -> Result<(), Stop> {
        self.context.offset = offset;
        self.start(&BytesStart::new(name), ">", position)?;
        if !text.is_empty() {
            self.plain_text(text)?;
        }
        self.context.offset = offset + name.len() + "<>".len() + text.len();
        self.end(&["</", name, ">"])
    }

    fn other(&mut self, event: &Event<'_>, position: Position) -> Result<(), Stop> {
        let is_first = self.prolog.note(event);
        let fault = match event {
            Event::Text(text) if self.prolog.may_skip(text) => return Ok(()),
            Event::Text(text) => {
                let blank = text.len() - text.trim_ascii_start().len();
                return Err(self.stop(self.prolog.stray(text), position.after(&text.as_bytes()[..blank])));
            }
            Event::CData(_) | Event::GeneralRef(_) if self.open.is_empty() => self.prolog.stray(event),
            Event::CData(text) => {
                self.capture.write(&["<![CDATA[", text, "]]>"]);
                return self.text(text);
            }
            Event::GeneralRef(name) => return self.reference(name, position),
            Event::Comment(text) if text.contains("--") || text.ends_with('-') => {
                malformed("a comment cannot hold \"--\"")
            }
            Event::Comment(text) => {
                self.capture.write(&["<!--", text, "-->"]);
                return Ok(());
            }
            Event::PI(text) => {
                self.capture.write(&["<?", text, "?>"]);
                return Ok(());
            }
            Event::Decl(_) | Event::DocType(_) if !self.open.is_empty() => {
                self.cut_off("another XML declaration or DOCTYPE stands")
            }
            Event::Decl(declaration) => match self.prolog.declaration(declaration, is_first, &mut self.entities) {
                Ok(()) => return Ok(()),
                Err(fault) => fault,
            },
            Event::DocType(text) => return self.prolog.doctype(text, position, &mut self.entities),
            _ => return Ok(()),
        };
        Err(self.stop(fault, position))
    }

    #[inline]
    fn start(&mut self, raw: &BytesStart<'_>, closing: &str, position: Position) -> Result<(), Stop> {
        let qname = raw.name().0;
        let Some((prefix, local)) = lexical::split_qname(qname) else {
            let message =
                format!("{} is not a valid element name; a \"<\" in text must be written &lt;", Quoted(qname));
            return Err(self.stop(malformed(message), position));
        };
        if self.open.is_empty() {
            self.prolog.root(qname).map_err(|fault| self.stop(fault, position))?;
            self.envelope.has_had_payload = false;
        }
        if self.open.len() >= self.limits.depth {
            return Err(self.stop(self.limits.too_deep(), position));
        }
        self.text_run = 0;
        let (mut path_length, namespaces) = (self.context.path.len(), self.context.namespaces.mark());
        self.context.path.push('/');
        self.context.path.push_str(local);
        self.entities.start_tag(position, self.context.offset + raw.len());
        if let Err((violation, offset)) = self.attributes.read(raw, &mut self.entities, &mut self.context.namespaces) {
            return Err(self.stop(violation, position_in(position, raw, offset)));
        }
        if self.attributes.len() > self.limits.columns {
            return Err(self.stop(self.limits.too_many_columns(local), position));
        }
        if self.attributes.longest_value().max(self.context.path.len()) > self.limits.value_bytes() {
            return Err(self.limits.value_too_long().at(position, "").into());
        }
        let scope = &self.context.namespaces;
        let namespace = scope.resolve(prefix).ok_or_else(|| self.stop(undeclared_prefix(prefix), position))?;
        let tag = Tag { prefix, namespace, local, position, raw, list: &self.attributes, scope };
        if self.open.len() == self.envelope.depth() {
            if self.envelope.enter(&self.options.payload, &tag) {
                for attribute in tag.attributes().filter(|attribute| !attribute.is_for_validators()) {
                    self.handler
                        .envelope_value(&format!("{}/@{}", self.context.path, attribute.local), position.line)?;
                }
                self.context.may_have_more = true;
                self.open.push(Open {
                    position,
                    offset: self.context.offset,
                    path_length,
                    namespaces,
                    keep: Keep::Nothing,
                });
                return Ok(());
            }
            self.envelope.outer_path = self.context.path.drain(..std::mem::take(&mut path_length)).collect();
        }
        let keep = self.handler.start(&tag, &self.context)?;
        if keep == Keep::Xml || self.capture.is_on() {
            let rewritten = self.attributes.without_dtd(raw, &self.entities);
            let pieces = ["<", rewritten.as_deref().unwrap_or(raw), closing];
            if keep == Keep::Xml { self.capture.open(&pieces) } else { self.capture.write(&pieces) }
        }
        self.open.push(Open { position, offset: self.context.offset, path_length, namespaces, keep });
        Ok(())
    }

    #[inline(always)]
    fn end(&mut self, end_tag: &[&str]) -> Result<(), Stop> {
        // quick-xml has matched the end tag with its start tag.
        let Some(open) = self.open.pop() else { return Ok(()) };
        self.text_run = 0;
        self.capture.write(end_tag);
        let kept = match open.keep {
            Keep::Xml => self.capture.close(end_tag.iter().map(|piece| piece.len()).sum()),
            Keep::Nothing => Kept::No,
        };
        if self.open.len() >= self.envelope.depth() {
            self.handler.end(&self.context, kept)?;
        } else if self.envelope.leave() {
            self.handler.envelope_value(&self.context.path, open.position.line)?;
        }
        self.context.path.truncate(open.path_length);
        if open.path_length == 0 {
            self.context.path = std::mem::take(&mut self.envelope.outer_path);
        }
        if self.open.is_empty() && !self.envelope.has_had_payload {
            let message = "the root starts a payload path, but the file has no element at the end of one";
            return Err(self.stop(Violation::new("payload", message), open.position));
        }
        self.context.namespaces.return_to(open.namespaces);
        Ok(())
    }

    #[inline(always)]
    fn text(&mut self, text: &str) -> Result<(), Stop> {
        self.text_run += text.len();
        if self.text_run > self.limits.value_bytes() {
            return Err(
                self.stop(self.limits.value_too_long(), self.open.last().map_or(Position::START, |open| open.position))
            );
        }
        if self.open.len() == self.floor && !lexical::is_blank(text) {
            // It belongs to an element that the piece has only a part of.
            return Err(Stop::Enough);
        }
        if self.open.len() > self.envelope.depth() {
            self.handler.text(text);
        } else if !lexical::is_blank(text) {
            self.envelope.note_text();
        }
        Ok(())
    }

    fn reference(&mut self, name: &str, position: Position) -> Result<(), Stop> {
        let text = match self.entities.resolve(name).map_err(|fault| self.stop(fault, position))? {
            Reference::Character(c) => {
                self.capture.write(&["&", name, ";"]);
                return self.text(c.encode_utf8(&mut [0; 4]));
            }
            Reference::Entity(text) => text,
            Reference::Forbidden(code) if repair::starts_pair(code) => {
                self.high_surrogate = Some((code, position));
                return Ok(());
            }
            Reference::Forbidden(code) => return self.mended(repair::substitute(code), position),
            Reference::Literal(damage) => return self.literal(&format!("&{name};"), damage, position),
        };
        self.entities.budget.document_bytes = self.context.offset;
        self.entities.budget.enter(name, &text).map_err(|fault| self.stop(fault, position))?;
        if text.contains(['<', '&']) {
            self.expand(name, &text, position)?;
        } else {
            self.capture.write(&[&partial_escape(&*text)]);
            self.text(&text)?;
        }
        self.entities.budget.leave();
        Ok(())
    }

    /// Returns whether `next` is the second half.
    #[cold]
    fn end_pair(&mut self, high: u32, position: Position, next: &Event<'_>) -> Result<bool, Stop> {
        let low = if let Event::GeneralRef(name) = next { code_of(name) } else { None };
        let joined = low.and_then(|low| repair::join_pair(high, low));
        self.mended(joined.map_or(repair::substitute(high), |c| (c, Damage::SurrogatePair)), position)?;
        Ok(joined.is_some())
    }

    fn mended(&mut self, remedy: (char, Damage), position: Position) -> Result<(), Stop> {
        self.literal(remedy.0.encode_utf8(&mut [0; 4]), remedy.1, position)
    }

    /// Takes a text in place of damaged markup.
    #[cold]
    fn literal(&mut self, text: &str, damage: Damage, position: Position) -> Result<(), Stop> {
        self.entities.repairs.note(damage, position, 1);
        self.capture.write(&[&partial_escape(text)]);
        self.text(text)
    }

    /// Reads the markup in an entity as if it stood in place of the reference.
    fn expand(&mut self, name: &str, text: &str, position: Position) -> Result<(), Stop> {
        let (leading, text) = super::fragment::split_leading_feff(text);
        if !leading.is_empty() {
            self.event(&Event::Text(BytesText::from_escaped(leading)), fixed(position))?;
        }
        let mut tokens = quick_xml::Reader::from_str(text);
        let depth = self.open.len();
        loop {
            match tokens.read_event() {
                Ok(Event::Eof) if self.open.len() == depth => return Ok(()),
                Ok(Event::Eof) | Err(_) => {
                    return Err(self.stop(
                        malformed(format!("the text of the entity {} is not well-formed", Quoted(name))),
                        position,
                    ));
                }
                Ok(event) => self.event(&event, fixed(position))?,
            }
        }
    }

    pub fn finish(&self, end: Position) -> Result<(), Stop> {
        let outcome = if self.open.is_empty() { self.prolog.finish() } else { Err(self.cut_off("it ends")) };
        outcome.map_err(|fault| self.stop(fault.cut_off_if(true), end))
    }

    /// `what` happens inside the innermost open element.
    fn cut_off(&self, what: &str) -> Violation {
        let name = Quoted(self.innermost_name());
        let line = self.open.last().map_or(0, |open| open.position.line);
        malformed(format!("the file is cut off: {what} inside the element {name}, which starts on line {line}"))
    }
}

/// Everything in an entity stands where its reference does.
fn fixed(position: Position) -> impl Fn() -> Position {
    move || position
}
