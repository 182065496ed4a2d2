//! Drives quick-xml over one document and adds the well-formedness checks that it leaves out.

use std::io::Read;

use quick_xml::errors::{Error as XmlError, IllFormedError, SyntaxError};
use quick_xml::escape::partial_escape;
use quick_xml::events::{BytesStart, BytesText, Event};

use super::capture::{Capture, Kept};
use super::entities::{Entities, Reference, bare_ampersand, code_of};
use super::envelope::{Envelope, PayloadStep};
use super::input::Input;
use super::prolog::Prolog;
use super::repair::{self, Damage};
use super::tag::{AttributeList, position_in, undeclared_prefix};
use super::{Namespaces, ReadOptions, Repairs, Tag, lexical, malformed};
use crate::error::Error;
use crate::limits::Limits;
use crate::problem::{Position, Problem, Quoted, Violation};
use crate::value::KEPT_BYTES;

/// Why reading ended early.
#[derive(Debug)]
pub enum Stop {
    Problem(Box<Problem>),
    /// The handler has no use for the rest.
    Enough,
    /// The handler has failed, through no fault of the file.
    Failed(Box<Error>),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(Box::new(error))
    }
}

impl From<Problem> for Stop {
    fn from(problem: Problem) -> Self {
        Self::Problem(Box::new(problem))
    }
}

/// Whether a handler wants an element's XML when the element ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Keep {
    Nothing,
    Xml,
}

/// Takes the events of a well-formed document. Text comes in pieces.
pub trait Handler {
    /// Called before each document; `member` names it within an archive.
    fn document(&mut self, _member: Option<&str>) {}
    /// An attribute or a text of an envelope. Its elements are not passed on.
    fn envelope_value(&mut self, _path: &str, _line: u64) -> Result<(), Stop> {
        Ok(())
    }
    fn start(&mut self, tag: &Tag<'_>, context: &Context) -> Result<Keep, Stop>;
    fn text(&mut self, text: &str);
    fn end(&mut self, context: &Context, kept: Kept<'_>) -> Result<(), Stop>;
}

/// Where the reader stands.
#[derive(Debug, Default)]
pub struct Context {
    pub namespaces: Namespaces,
    /// The local names of the open elements, as `/a/b`.
    pub path: String,
    /// Bytes of text before the current token.
    pub offset: usize,
    /// More documents may follow this one, in its envelope or in its file.
    pub may_have_more: bool,
}

struct Open {
    position: Position,
    path_length: usize,
    namespaces: usize,
    keep: Keep,
}

/// Reads a stream to its end or its first fault.
pub fn read(source: impl Read, options: &ReadOptions, handler: &mut impl Handler) -> Result<Repairs, Stop> {
    let mut tokens = quick_xml::Reader::from_reader(Input::new(source, options));
    tokens.config_mut().allow_dangling_amp = options.repairs;
    let mut document = Document::new(options, handler);
    let mut buffer = Vec::new();
    loop {
        buffer.clear();
        buffer.shrink_to(KEPT_BYTES);
        document.context.offset = tokens.get_mut().start_token();
        match tokens.read_event_into(&mut buffer) {
            Ok(Event::Eof) => {
                document.finish(tokens.get_mut().token_position())?;
                let mut repairs = tokens.into_inner().repairs;
                repairs.absorb(document.entities.repairs, None);
                return Ok(repairs);
            }
            Ok(event) => document.event(&event, &mut || tokens.get_mut().token_position())?,
            Err(XmlError::Syntax(SyntaxError::UnclosedDoctype)) => {
                let position = tokens.get_mut().token_position();
                return Err(document.prolog.endless_doctype(&String::from_utf8_lossy(&buffer), position));
            }
            Err(error) => {
                let input = tokens.get_mut();
                let fault = if matches!(error, XmlError::Io(_)) { input.fault() } else { None };
                let (violation, position) = fault.unwrap_or_else(|| (explain(&error), input.token_position()));
                return Err(document.stop(violation, position));
            }
        }
    }
}

struct Document<'a, H> {
    handler: &'a mut H,
    limits: Limits,
    context: Context,
    open: Vec<Open>,
    attributes: AttributeList,
    entities: Entities<'a>,
    capture: Capture,
    payload: &'a [Vec<PayloadStep>],
    envelope: Envelope<'a>,
    /// Bytes of text since the last tag.
    text_run: usize,
    prolog: Prolog<'a>,
    /// Under repair: the first half of a surrogate pair, if that was the latest token.
    high_surrogate: Option<(u32, Position)>,
}

impl<'a, H: Handler> Document<'a, H> {
    fn new(options: &'a ReadOptions, handler: &'a mut H) -> Self {
        Self {
            handler,
            limits: options.limits,
            context: Context { may_have_more: options.is_multi_document, ..Context::default() },
            open: Vec::new(),
            attributes: AttributeList::default(),
            entities: Entities::new(options),
            capture: Capture::new(options.limits.value_bytes()),
            payload: &options.payload,
            envelope: Envelope::default(),
            text_run: 0,
            prolog: Prolog::new(options),
            high_surrogate: None,
        }
    }

    #[cold]
    fn stop(&self, violation: Violation, position: Position) -> Stop {
        violation.at(position, &self.context.path).into()
    }

    /// `position` is asked for only when it is needed, since it takes a scan of the text.
    #[inline]
    fn event(&mut self, event: &Event<'_>, position: &mut dyn FnMut() -> Position) -> Result<(), Stop> {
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
                self.capture.write(&[text]);
                self.text(text)
            }
            _ => self.other(event, position()),
        }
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
            if self.envelope.enter(self.payload, &tag) {
                for attribute in tag.attributes().filter(|attribute| !attribute.is_for_validators()) {
                    self.handler
                        .envelope_value(&format!("{}/@{}", self.context.path, attribute.local), position.line)?;
                }
                self.context.may_have_more = true;
                self.open.push(Open { position, path_length, namespaces, keep: Keep::Nothing });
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
        self.open.push(Open { position, path_length, namespaces, keep });
        Ok(())
    }

    #[inline]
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

    #[inline]
    fn text(&mut self, text: &str) -> Result<(), Stop> {
        self.text_run += text.len();
        if self.text_run > self.limits.value_bytes() {
            return Err(
                self.stop(self.limits.value_too_long(), self.open.last().map_or(Position::START, |open| open.position))
            );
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
            self.event(&Event::Text(BytesText::from_escaped(leading)), &mut || position)?;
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
                Ok(event) => self.event(&event, &mut || position)?,
            }
        }
    }

    fn finish(&self, end: Position) -> Result<(), Stop> {
        let outcome = if self.open.is_empty() { self.prolog.finish() } else { Err(self.cut_off("it ends")) };
        outcome.map_err(|fault| self.stop(fault, end))
    }

    /// `what` happens inside the innermost open element.
    fn cut_off(&self, what: &str) -> Violation {
        let name = Quoted(self.context.path.rsplit('/').next().unwrap_or_default());
        let line = self.open.last().map_or(0, |open| open.position.line);
        malformed(format!("the file is cut off: {what} inside the element {name}, which starts on line {line}"))
    }
}

fn explain(error: &XmlError) -> Violation {
    malformed(match error {
        XmlError::IllFormed(IllFormedError::UnclosedReference) => return bare_ampersand(),
        XmlError::IllFormed(IllFormedError::MismatchedEndTag { expected, found }) => {
            format!("the end tag {} does not match the open element {}", Quoted(found), Quoted(expected))
        }
        XmlError::IllFormed(IllFormedError::UnmatchedEndTag(found)) => {
            format!("the end tag {} has no start tag", Quoted(found))
        }
        XmlError::Syntax(SyntaxError::InvalidBangMarkup) => {
            "\"<!\" starts no comment, CDATA section or DOCTYPE".to_owned()
        }
        XmlError::Syntax(cause) => format!("the file is cut off, or this markup is never closed ({cause})"),
        other => other.to_string(),
    })
}

/// The handler for a check of well-formedness alone.
impl Handler for () {
    fn start(&mut self, _: &Tag<'_>, _: &Context) -> Result<Keep, Stop> {
        Ok(Keep::Nothing)
    }

    fn text(&mut self, _: &str) {}

    fn end(&mut self, _: &Context, _: Kept<'_>) -> Result<(), Stop> {
        Ok(())
    }
}
