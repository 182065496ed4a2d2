//! Passes tokens to a handler, adding the well-formedness checks that the lexers omit.

use quick_xml::events::{BytesStart, Event};

use super::capture::{Kept, XmlCapture};
use super::embedded::Host;
use super::entities::Entities;
use super::envelope::Envelope;
use super::plain::{StartTag, TagName};
use super::prolog::Prolog;
use super::repair::Damage;
use super::tag::{AttributeList, AttributeSource, position_in, undeclared_prefix};
use super::{Context, Handler, Keep, KnownPath, ReadOptions, Stop, Tag, XSD_NAMESPACE, lexical, malformed};
use crate::limits::Limits;
use crate::problem::{Position, Quoted, Violation};

#[derive(Clone)]
struct OpenTag {
    position: Position,
    /// The byte offset of the start tag in the decoded text.
    offset: usize,
    namespaces: usize,
    keep: Keep,
    /// The plain lexer has read the start tag. Otherwise quick-xml has stacked its name, and must see its end tag too.
    is_plain: bool,
}

/// The parser's state between two children of an element, from which any later child can be parsed.
#[derive(Clone)]
pub struct ParserState<'a> {
    options: &'a ReadOptions,
    context: Context,
    open: Vec<OpenTag>,
    entities: Entities<'a>,
}

pub struct XmlParser<'a, 'h, H> {
    pub handler: &'h mut H,
    pub options: &'a ReadOptions,
    limits: Limits,
    pub(super) max_value_bytes: usize,
    pub context: Context,
    open: Vec<OpenTag>,
    /// When reading a piece, the number of elements that are open around it.
    base_depth: usize,
    attributes: AttributeList,
    pub entities: Entities<'a>,
    pub(super) capture: XmlCapture,
    pub(super) envelope: Envelope<'a>,
    /// Bytes of text since the last tag.
    pub(super) text_run: usize,
    pub(super) host: Option<Host>,
    /// The number of embedded documents that are being read.
    pub(super) embedding_depth: usize,
    /// The number of open elements around the inline XSD that is being skipped, or else `usize::MAX`.
    skipped_below: usize,
    pub prolog: Prolog<'a>,
    /// In repair mode: the high half of a surrogate pair, if that was the latest token.
    pub(super) high_surrogate: Option<(u32, Position)>,
}

impl<'a, 'h, H: Handler> XmlParser<'a, 'h, H> {
    pub fn new(options: &'a ReadOptions, handler: &'h mut H) -> Self {
        Self {
            handler,
            options,
            limits: options.limits,
            max_value_bytes: options.limits.value_bytes(),
            base_depth: 0,
            context: Context { may_have_more: options.is_multi_document, ..Context::default() },
            open: Vec::new(),
            attributes: AttributeList::default(),
            entities: Entities::new(options),
            capture: XmlCapture::new(options.limits.value_bytes()),
            envelope: Envelope::default(),
            text_run: 0,
            host: None,
            embedding_depth: 0,
            skipped_below: usize::MAX,
            prolog: Prolog::new(options),
            high_surrogate: None,
        }
    }

    /// Creates a parser for a piece. Offsets count from the start of the piece.
    pub fn resume(state: ParserState<'a>, handler: &'h mut H) -> Self {
        let ParserState { options, context, open, entities } = state;
        Self { context, base_depth: open.len(), open, entities, ..Self::new(options, handler) }
    }

    /// Creates a parser that tries out further content of the innermost element, and leaves this one unchanged.
    pub(super) fn trial_parser<'t>(&self, handler: &'t mut ()) -> XmlParser<'a, 't, ()> {
        let Context { namespaces, path, offset, may_have_more } = &self.context;
        let context = Context {
            namespaces: namespaces.clone(),
            path: path.open_elements(),
            offset: *offset,
            may_have_more: *may_have_more,
        };
        XmlParser {
            context,
            open: self.open.clone(),
            entities: self.entities.clone(),
            ..XmlParser::new(self.options, handler)
        }
    }

    pub fn snapshot(&self) -> ParserState<'a> {
        let entities = self.entities.for_piece();
        ParserState { options: self.options, context: self.context.clone(), open: self.open.clone(), entities }
    }

    /// Takes the paths that the handler keeps between documents, or gives them back.
    pub fn swap_known_paths(&mut self) {
        if let Some(kept) = self.handler.known_paths() {
            std::mem::swap(kept, &mut self.context.path);
        }
    }

    /// The number of open elements.
    pub(super) fn depth(&self) -> usize {
        self.open.len()
    }

    /// Whether the handler receives the content of the innermost element.
    #[inline]
    fn is_reporting(&self) -> bool {
        self.open.len() > self.envelope.depth() && self.open.len() <= self.skipped_below
    }

    /// The offset of the innermost open element, unless it belongs to an envelope or XML is being captured.
    #[inline]
    pub fn splittable_parent(&self) -> Option<usize> {
        let is_splittable = self.is_reporting() && self.capture.is_idle();
        if is_splittable { self.open.last().map(|parent| parent.offset) } else { None }
    }

    /// The local name of the innermost open element.
    pub fn innermost_name(&self) -> &str {
        self.context.path.innermost().name.local()
    }

    /// Whether a piece has closed every element that it opened.
    pub fn is_balanced(&self) -> bool {
        self.open.len() == self.base_depth && self.high_surrogate.is_none()
    }

    #[cold]
    pub fn stop(&self, violation: Violation, position: Position) -> Stop {
        violation.at(position, &self.context.path).into()
    }

    /// `position` is lazy, since computing a position scans the text.
    #[inline]
    pub fn event(&mut self, event: &Event<'_>, mut position: impl FnMut() -> Position) -> Result<(), Stop> {
        if let Some((high, high_position)) = self.high_surrogate.take()
            && self.complete_surrogate_pair(high, high_position, event)?
        {
            return Ok(());
        }
        match event {
            Event::Start(tag) => self.unsplit_start(tag, false, position()),
            Event::Empty(tag) => self.unsplit_start(tag, true, position()).and_then(|()| self.end("")),
            Event::End(_) if self.capture.is_idle() => self.end(""),
            Event::End(name) => self.end(&["</", name, ">"].concat()),
            Event::Text(text) if !self.open.is_empty() => {
                if text.as_bytes().contains(&b'>')
                    && let Some(index) = text.find("]]>")
                {
                    let position = position().after(&text.as_bytes()[..index]);
                    return Err(self.stop(malformed("\"]]>\" in text must be written ]]&gt;"), position));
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

    /// Handles text that is inside the root and contains no reference.
    #[inline]
    pub fn plain_text(&mut self, text: &str) -> Result<(), Stop> {
        self.capture.write(&[text]);
        self.text(text)
    }

    /// Handles white space inside the root.
    #[inline(always)]
    pub fn indent(&mut self, text: &str) -> Result<(), Stop> {
        self.capture.write(&[text]);
        self.count_text(text)?;
        if let Some(host) = &mut self.host {
            host.text.push_str(text);
        } else if self.is_reporting() {
            self.handler.blank(text);
        }
        Ok(())
    }

    /// Whether the plain lexer may read the end tag of the innermost element.
    #[inline]
    pub fn may_end_plainly(&self) -> bool {
        self.open.len() > self.base_depth && self.open.last().is_some_and(|open| open.is_plain)
    }

    /// Checks that an end tag has the name of the innermost element.
    pub fn match_end_tag(&self, found: &str) -> Result<(), Violation> {
        let expected = (self.open.len() > self.base_depth).then(|| self.context.path.innermost().name.qname());
        if expected == Some(found) { Ok(()) } else { Err(stray_end_tag(found, expected)) }
    }

    fn other(&mut self, event: &Event<'_>, position: Position) -> Result<(), Stop> {
        let is_first = self.prolog.note(event);
        let violation = match event {
            Event::Text(text) if self.prolog.may_skip(text) => return Ok(()),
            Event::Text(_) | Event::CData(_) | Event::GeneralRef(_)
                if self.open.is_empty() && self.prolog.passes_over_text() =>
            {
                self.entities.repairs.note(Damage::TextBetweenDocuments, position, 1);
                return Ok(());
            }
            Event::Text(text) => {
                let blank = text.len() - text.trim_ascii_start().len();
                return Err(self.stop(self.prolog.stray_text(text), position.after(&text.as_bytes()[..blank])));
            }
            Event::CData(_) | Event::GeneralRef(_) if self.open.is_empty() => self.prolog.stray_text(event),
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
            Event::Decl(declaration) => {
                let checked = self.prolog.declaration(declaration, is_first, &mut self.entities);
                return checked.map_err(|violation| self.stop(violation, position));
            }
            Event::DocType(text) => return self.prolog.doctype(text, position, &mut self.entities),
            _ => return Ok(()),
        };
        Err(self.stop(violation, position))
    }

    fn unsplit_start(&mut self, raw: &BytesStart<'_>, is_empty: bool, position: Position) -> Result<(), Stop> {
        let qname = raw.name().0;
        let Some((prefix, local)) = lexical::split_qname(qname) else {
            let message =
                format!("{} is not a valid element name; a \"<\" in text must be written &lt;", Quoted(qname));
            return Err(self.stop(malformed(message), position));
        };
        self.start(&StartTag { raw, qname, prefix, local, is_empty, position }, AttributeSource::Unparsed(raw), None)
    }

    /// `known` is the element's path, provided that the tag declares no namespace.
    #[inline(never)]
    pub(super) fn start(
        &mut self,
        start: &StartTag<'_>,
        source: AttributeSource<'_>,
        known: Option<KnownPath>,
    ) -> Result<(), Stop> {
        let StartTag { raw, qname, prefix, local, is_empty, position } = *start;
        let closing = if is_empty { "/>" } else { ">" };
        if self.host.is_some() {
            self.close_host(false)?;
        }
        if self.open.is_empty() {
            self.prolog.root(qname).map_err(|violation| self.stop(violation, position))?;
            self.envelope.has_had_payload = false;
        }
        if self.open.len() >= self.limits.depth {
            return Err(self.stop(self.limits.too_deep(), position));
        }
        self.text_run = 0;
        let open = OpenTag {
            position,
            offset: self.context.offset,
            namespaces: self.context.namespaces.mark(),
            keep: Keep::Nothing,
            is_plain: matches!(source, AttributeSource::Lexed(_)),
        };
        self.read_attributes(start, source)?;
        match known {
            Some(path) if self.context.namespaces.mark() == open.namespaces => self.context.path.enter(path),
            _ => self.enter_by_name(start)?,
        }
        if self.options.skips_inline_xsd && self.is_in_inline_xsd() {
            self.capture.write(&["<", raw, closing]);
            self.open.push(open);
            return Ok(());
        }
        if self.open.len() > self.envelope.depth() {
            self.context.path.mark_inner();
        } else if self.enter_envelope(start)? {
            self.enter(open, local);
            return Ok(());
        }
        let namespace = &*self.context.path.innermost().namespace;
        let tag =
            Tag { prefix, namespace, local, position, raw, list: &self.attributes, scope: &self.context.namespaces };
        let keep = self.handler.start(&tag, &self.context)?;
        if keep == Keep::Xml || self.capture.is_active() {
            let rewritten = self.attributes.without_dtd(start, &self.entities);
            let pieces = ["<", rewritten.as_deref().unwrap_or(raw), closing];
            if keep == Keep::Xml { self.capture.open(&pieces) } else { self.capture.write(&pieces) }
        }
        self.enter(OpenTag { keep, ..open }, local);
        Ok(())
    }

    #[inline(always)]
    fn read_attributes(&mut self, start: &StartTag<'_>, source: AttributeSource<'_>) -> Result<(), Stop> {
        let StartTag { raw, local, position, .. } = *start;
        self.entities.start_tag(position, self.context.offset + raw.len());
        let read = self.attributes.read(start, source, &mut self.entities, &mut self.context.namespaces);
        if let Err((violation, offset)) = read {
            return Err(self.stop_in_child(local, violation, position_in(position, raw, offset)));
        }
        if self.attributes.len() > self.limits.columns {
            return Err(self.stop_in_child(local, self.limits.too_many_columns(local), position));
        }
        if self.attributes.has_value_over(self.max_value_bytes) {
            return Err(self.limits.value_too_long().at(position, "").into());
        }
        Ok(())
    }

    #[cold]
    fn stop_in_child(&self, local: &str, violation: Violation, position: Position) -> Stop {
        violation.at(position, format!("{}/{local}", self.context.path)).into()
    }

    #[inline(never)]
    fn enter_by_name(&mut self, start: &StartTag<'_>) -> Result<(), Stop> {
        let StartTag { qname, prefix, local, position, .. } = *start;
        if self.context.path.len() + 1 + local.len() > self.max_value_bytes {
            return Err(self.limits.value_too_long().at(position, "").into());
        }
        let scope = &self.context.namespaces;
        let namespace =
            scope.resolve(prefix).ok_or_else(|| self.stop_in_child(local, undeclared_prefix(prefix), position))?;
        match self.context.path.find_child(qname, namespace, scope) {
            Some(path) => self.context.path.enter(path),
            None => self.context.path.enter_new(TagName::new(qname, local), namespace.into(), scope),
        }
        Ok(())
    }

    /// Whether the element that starts is an inline XSD, or is within one.
    fn is_in_inline_xsd(&mut self) -> bool {
        let step = self.context.path.innermost();
        let is_near_root = !self.open.is_empty() && self.open.len() <= self.envelope.depth() + 1;
        if is_near_root && step.name.local() == "schema" && *step.namespace == *XSD_NAMESPACE {
            self.skipped_below = self.skipped_below.min(self.open.len());
        }
        self.open.len() >= self.skipped_below
    }

    /// Call for an element outside every payload. Returns `false` if it is the root of one.
    #[cold]
    fn enter_envelope(&mut self, start: &StartTag<'_>) -> Result<bool, Stop> {
        let StartTag { raw, prefix, local, position, .. } = *start;
        let namespace = &*self.context.path.innermost().namespace;
        let tag =
            Tag { prefix, namespace, local, position, raw, list: &self.attributes, scope: &self.context.namespaces };
        if !self.envelope.enter(&self.options.payload, &tag) {
            self.context.path.mark_root();
            return Ok(false);
        }
        for attribute in tag.attributes().filter(|attribute| !attribute.is_xsi()) {
            let path = format!("{}/@{}", self.context.path, attribute.local);
            self.handler.envelope_value(&path, position.line)?;
        }
        self.context.may_have_more = true;
        Ok(true)
    }

    #[inline(always)]
    fn enter(&mut self, open: OpenTag, local: &str) {
        if !self.options.embedded.is_empty() {
            self.open_host(local, open.position);
        }
        self.open.push(open);
    }

    /// Ends the innermost element. `end_tag` is needed only while XML is being captured.
    #[inline(never)]
    pub fn end(&mut self, end_tag: &str) -> Result<(), Stop> {
        if self.host.is_some() {
            self.close_host(true)?;
        }
        // The caller has matched the end tag with its start tag.
        let Some(open) = self.open.pop() else { return Ok(()) };
        self.text_run = 0;
        self.capture.write(&[end_tag]);
        let kept = match open.keep {
            Keep::Xml => self.capture.close(end_tag.len()),
            Keep::Nothing => Kept::No,
        };
        if self.open.len() >= self.skipped_below {
            if self.open.len() == self.skipped_below {
                self.skipped_below = usize::MAX;
            }
        } else if self.open.len() >= self.envelope.depth() {
            self.handler.end(&self.context, kept)?;
        } else if self.envelope.leave() {
            self.handler.envelope_value(self.context.path.as_str(), open.position.line)?;
        }
        self.context.path.leave();
        if self.open.is_empty() && !self.envelope.has_had_payload {
            let message = "the root starts a payload path, but the file has no element at the end of one";
            return Err(self.stop(Violation::new("payload", message), open.position));
        }
        self.context.namespaces.return_to(open.namespaces);
        Ok(())
    }

    #[inline(always)]
    fn count_text(&mut self, text: &str) -> Result<(), Stop> {
        self.text_run += text.len();
        if self.text_run > self.max_value_bytes {
            let position = self.open.last().map_or(Position::START, |open| open.position);
            return Err(self.stop(self.limits.value_too_long(), position));
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn text(&mut self, text: &str) -> Result<(), Stop> {
        self.count_text(text)?;
        if self.open.len() == self.base_depth && !lexical::is_blank(text) {
            // The text belongs to an element that extends beyond the piece.
            return Err(Stop::SkipRest);
        }
        if let Some(host) = &mut self.host {
            host.text.push_str(text);
        } else if self.is_reporting() {
            self.handler.text(text);
        } else if self.open.len() == self.envelope.depth() && !lexical::is_blank(text) {
            self.envelope.note_text();
        }
        Ok(())
    }

    pub fn finish(&self, end: Position) -> Result<(), Stop> {
        let outcome = if self.open.is_empty() { self.prolog.finish() } else { Err(self.cut_off("it ends")) };
        outcome.map_err(|violation| self.stop(violation.cut_off_if(true), end))
    }

    /// Reports a truncated file: `what` happens inside the innermost open element.
    fn cut_off(&self, what: &str) -> Violation {
        let name = Quoted(self.innermost_name());
        let line = self.open.last().map_or(0, |open| open.position.line);
        malformed(format!("the file is cut off: {what} inside the element {name}, which starts on line {line}"))
    }
}

/// `expected` is the name of the innermost open element, if there is one.
pub(super) fn stray_end_tag(found: &str, expected: Option<&str>) -> Violation {
    malformed(match expected {
        Some(expected) => format!("the end tag {} does not match the open element {}", Quoted(found), Quoted(expected)),
        None => format!("the end tag {} has no start tag", Quoted(found)),
    })
}

/// Locates all events at one position. Inline closures would instantiate `event` recursively without end.
pub(super) fn fixed_position(position: Position) -> impl Fn() -> Position {
    move || position
}
