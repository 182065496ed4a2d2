//! Feeds the parser from the plain lexer. A tag is first compared with the one that came next the last time.

use super::document::XmlParser;
use super::plain::{LexedAttribute, PlainLexer, TextRun};
use super::reader::SiblingReader;
use super::tag::AttributeSource;
use super::{Handler, KnownPath, Leaf, Stop, lexical};

impl<H: Handler> XmlParser<'_, '_, H> {
    /// Reads tokens until the lexer gives up, or until `siblings` wants to take over. In that case, returns the name
    /// of the element that has just ended.
    #[inline(never)]
    pub(super) fn read_plain(
        &mut self,
        lexer: &mut PlainLexer<'_>,
        attributes: &mut Vec<LexedAttribute>,
        siblings: &impl SiblingReader<H>,
    ) -> Result<Option<String>, Stop> {
        let offers_leaves = self.options.embedded.is_empty() && !self.entities.doctype.has_defaults();
        while self.is_within_root() {
            let start = lexer.index;
            self.context.offset = lexer.offset();
            match lexer.peek() {
                Some([b'<', b'/']) => {
                    if !self.may_end_plainly() || lexer.end_tag(&self.context.path.innermost().name).is_none() {
                        break;
                    }
                    self.end(if self.capture.is_idle() { "" } else { lexer.since(start) })?;
                }
                Some([b'<', _]) => {
                    let known = self.known_child(lexer);
                    let leaf = known.filter(|_| offers_leaves);
                    if !leaf.map_or(Ok(false), |path| self.offer_leaf(path, lexer))? {
                        let name = known.map(|path| &self.context.path.step(path).name);
                        let Some(tag) = lexer.start_tag(name, attributes) else { break };
                        self.start(&tag, AttributeSource::Lexed(attributes), known)?;
                        if !tag.is_empty {
                            continue;
                        }
                        self.end("")?;
                    }
                }
                // A repair may have to look at the token after a reference.
                Some([b'&', _]) if !self.entities.may_repair => {
                    let position = lexer.position;
                    let Some(name) = lexer.reference() else { break };
                    self.reference(name, position)?;
                    continue;
                }
                Some([b'&', _]) | None => break,
                Some(_) => {
                    match lexer.text_run() {
                        Some(TextRun::Indent(text)) => self.indent(text)?,
                        Some(TextRun::Other(text)) => self.plain_text(text)?,
                        None => break,
                    }
                    continue;
                }
            }
            if siblings.should_take_over(self) {
                return Ok(Some(name_in_tag(lexer.since(start)).to_owned()));
            }
        }
        Ok(None)
    }

    /// The path of the start tag ahead if that is known, provided that the tag declares no namespace.
    #[inline(always)]
    fn known_child(&mut self, lexer: &PlainLexer<'_>) -> Option<KnownPath> {
        let path = &self.context.path;
        match path.expected_child(&self.context.namespaces) {
            Some(expected) if lexer.is_at(&path.step(expected).name) => Some(expected),
            _ => self.search_child(lexer),
        }
    }

    #[inline(never)]
    fn search_child(&mut self, lexer: &PlainLexer<'_>) -> Option<KnownPath> {
        let (qname, prefix) = lexer.name_ahead()?;
        let scope = &self.context.namespaces;
        self.context.path.find_child(qname, scope.resolve(prefix)?, scope)
    }

    /// Consumes the element ahead if it is a leaf and the handler takes it in one call.
    #[inline(always)]
    fn offer_leaf(&mut self, path: KnownPath, lexer: &mut PlainLexer<'_>) -> Result<bool, Stop> {
        let step = self.context.path.step(path);
        let Some(leaf) = lexer.leaf_ahead(&step.name) else { return Ok(false) };
        if !step.is_inner || leaf.text.len() > self.max_value_bytes {
            return Ok(false);
        }
        let before = self.context.path.checkpoint();
        self.context.path.enter(path);
        if !self.handler.leaf(&Leaf { path, position: lexer.position, text: leaf.text }, &self.context)? {
            self.context.path.return_to(before);
            return Ok(false);
        }
        self.context.path.leave();
        self.text_run = 0;
        let start = lexer.index;
        lexer.skip_leaf(&leaf);
        if self.capture.is_active() {
            self.capture.write(&[lexer.since(start)]);
        }
        Ok(true)
    }
}

/// `xml` starts with a start tag or an end tag.
#[cold]
fn name_in_tag(xml: &str) -> &str {
    let name = xml.trim_start_matches(['<', '/']);
    &name[..name.bytes().take_while(|&byte| !matches!(byte, b'>' | b'/') && !lexical::is_space(byte)).count()]
}
