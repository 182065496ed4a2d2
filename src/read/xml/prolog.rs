//! Checks the content outside a root element, and finds the boundaries between the documents in a file.

use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use quick_xml::events::{BytesDecl, Event};

use super::entities::Entities;
use super::repair::Damage;
use super::{Dtd, ReadOptions, Stop, encoding_named, lexical, malformed};
use crate::problem::{Position, Quoted, Violation};

const MULTI_DOCUMENT_HINT: &str = "--multi-document reads a file of many documents, or of records with no root";
const STRAY_TEXT_HINT: &str = "--multi-document with --repair passes over text between documents";

pub struct Prolog<'a> {
    options: &'a ReadOptions,
    has_markup: bool,
    has_skipped_text: bool,
    /// Whether the current document has a DOCTYPE.
    has_doctype: bool,
    has_root: bool,
    /// The encoding that the first document declares, which is used to decode the whole file.
    encoding: Option<&'static Encoding>,
}

impl<'a> Prolog<'a> {
    pub fn new(options: &'a ReadOptions) -> Self {
        Self {
            options,
            has_markup: false,
            has_skipped_text: false,
            has_doctype: false,
            has_root: false,
            encoding: Some(UTF_8),
        }
    }

    /// Records an event, and returns whether only white space preceded it.
    pub fn note(&mut self, event: &Event<'_>) -> bool {
        let is_first = !self.has_markup;
        self.has_markup |= !matches!(event, Event::Text(_));
        is_first
    }

    /// Whether text outside the root can be ignored. Concatenated files keep their byte order marks.
    pub fn may_skip(&self, text: &str) -> bool {
        lexical::is_blank(text) || (self.options.is_multi_document && is_byte_order_mark(text))
    }

    /// Whether any other text outside the root is skipped, as a repair.
    pub fn passes_over_text(&mut self) -> bool {
        self.has_skipped_text = self.options.is_multi_document && self.options.repairs;
        self.has_skipped_text
    }

    pub fn stray_text(&self, text: &str) -> Violation {
        let quoted = Quoted(lexical::trim(text));
        match self.has_root {
            true if is_byte_order_mark(text) => {
                malformed("a second byte order mark; a file holds one document").hint(MULTI_DOCUMENT_HINT)
            }
            true => {
                malformed(format!("the text {quoted} stands after the end of the root element")).hint(STRAY_TEXT_HINT)
            }
            false if self.options.is_multi_document => {
                malformed(format!("the text {quoted} stands before a root element")).hint(STRAY_TEXT_HINT)
            }
            false => malformed(format!("the file does not start as XML does, but with {quoted}")),
        }
    }

    pub fn declaration(
        &mut self,
        declaration: &BytesDecl<'_>,
        is_first: bool,
        entities: &mut Entities<'_>,
    ) -> Result<(), Violation> {
        let label = declaration.encoding().and_then(Result::ok);
        let encoding = label.as_deref().map_or(Some(UTF_8), encoding_named).map(Encoding::output_encoding);
        match (self.has_root, self.has_skipped_text) {
            (true, _) => self.next_document("a second XML declaration", entities)?,
            // The decoder has not seen a declaration that follows text.
            (false, true) => {}
            (false, false) if is_first => self.encoding = encoding,
            (false, false) => return Err(malformed("the XML declaration must come first in the file")),
        }
        if encoding != self.encoding && self.options.encoding.is_none() {
            let message =
                "this document declares another encoding than the start of the file, by which all of it is read";
            let hint = "split the file here; or, if the declarations are wrong and all of it is in one encoding, --encoding names that";
            return Err(Violation::new("encoding", message).hint(hint));
        }
        entities.is_xml_11 = declaration.version().is_ok_and(|version| version == "1.1");
        Ok(())
    }

    /// Parses `text`, which follows the `<!DOCTYPE ` at `position`.
    pub fn doctype(&mut self, text: &str, position: Position, entities: &mut Entities<'_>) -> Result<(), Stop> {
        if self.has_root {
            self.next_document("a DOCTYPE after the root element", entities)
                .map_err(|violation| violation.at(position, ""))?;
        }
        if std::mem::replace(&mut self.has_doctype, true) {
            return Err(malformed("a DOCTYPE may stand only once, before the root element").at(position, "").into());
        }
        match Dtd::of_doctype(text, self.options.limits) {
            Ok(dtd) => entities.doctype = Arc::new(dtd),
            Err((violation, offset)) => {
                let position = position.after(b"<!DOCTYPE ").after(&text.as_bytes()[..offset]);
                if violation.rule == "limit" {
                    return Err(violation.at(position, "").into());
                }
                if !self.options.repairs {
                    return Err(violation.hint("--repair skips a DOCTYPE that cannot be read").at(position, "").into());
                }
                entities.repairs.note(Damage::Doctype, position, 1);
            }
        }
        Ok(())
    }

    /// Reports a DOCTYPE at `position` that is never closed. `text` is the rest of the file.
    pub fn unclosed_doctype(&self, text: &str, position: Position) -> Stop {
        let (reason, position) = match Dtd::of_doctype(text, self.options.limits) {
            Err((violation, offset)) => (violation.message, position.after(&text.as_bytes()[..offset])),
            Ok(_) => ("the file may be cut off".to_owned(), position),
        };
        let violation = malformed(format!("the DOCTYPE never ends: {reason}"));
        violation.hint("close its quotes and declarations, or take it out").cut_off_if(true).at(position, "").into()
    }

    /// Records a root element. A record with no prolog inherits the entities of the previous one.
    pub fn root(&mut self, name: &str) -> Result<(), Violation> {
        if self.has_root && !self.options.is_multi_document {
            return Err(second_document_violation(&format!("a second root element, {}", Quoted(name))));
        }
        self.has_root = true;
        self.has_markup = true;
        Ok(())
    }

    pub fn finish(&self) -> Result<(), Violation> {
        match (self.has_root, self.has_markup || self.has_skipped_text) {
            (true, _) => Ok(()),
            (false, true) => Err(malformed("the file has no root element")),
            (false, false) => Err(malformed("the file is empty")),
        }
    }

    fn next_document(&mut self, evidence: &str, entities: &mut Entities<'_>) -> Result<(), Violation> {
        if !self.options.is_multi_document {
            return Err(second_document_violation(evidence));
        }
        self.has_root = false;
        self.has_doctype = false;
        entities.doctype = Arc::default();
        Ok(())
    }
}

fn second_document_violation(evidence: &str) -> Violation {
    malformed(format!("{evidence}; a file holds one document")).hint(MULTI_DOCUMENT_HINT)
}

fn is_byte_order_mark(text: &str) -> bool {
    lexical::trim(text) == "\u{FEFF}"
}
