//! The rules for what stands outside a root element, and where one document of a file ends and the next starts.

use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use quick_xml::events::{BytesDecl, Event};

use super::entities::Entities;
use super::repair::Damage;
use super::{Dtd, ReadOptions, Stop, encoding_named, lexical, malformed};
use crate::problem::{Position, Quoted, Violation};

const MULTI_DOCUMENT_HINT: &str = "--multi-document reads a file of many documents, or of records with no root";

pub struct Prolog<'a> {
    options: &'a ReadOptions,
    has_markup: bool,
    /// Of the current document.
    has_doctype: bool,
    has_root: bool,
    /// What the first document declares, by which the whole file is decoded.
    encoding: Option<&'static Encoding>,
}

impl<'a> Prolog<'a> {
    pub fn new(options: &'a ReadOptions) -> Self {
        Self { options, has_markup: false, has_doctype: false, has_root: false, encoding: Some(UTF_8) }
    }

    /// Returns whether nothing but white space came before.
    pub fn note(&mut self, event: &Event<'_>) -> bool {
        let is_first = !self.has_markup;
        self.has_markup |= !matches!(event, Event::Text(_));
        is_first
    }

    /// Joined files bring their byte order marks along.
    pub fn may_skip(&self, text: &str) -> bool {
        lexical::is_blank(text) || (self.options.is_multi_document && is_mark(text))
    }

    pub fn stray(&self, text: &str) -> Violation {
        let quoted = Quoted(lexical::trim(text));
        match self.has_root {
            true if is_mark(text) => {
                malformed("a second byte order mark; a file holds one document").hint(MULTI_DOCUMENT_HINT)
            }
            true => malformed(format!("the text {quoted} stands after the end of the root element")),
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
        if is_first {
            self.encoding = encoding;
        } else if !self.has_root {
            return Err(malformed("the XML declaration must come first in the file"));
        } else {
            self.next_document("a second XML declaration", entities)?;
        }
        if encoding != self.encoding && self.options.encoding.is_none() {
            let message = "this document declares another encoding than the first in the file, by which all are read";
            let hint = "split the file here; or, if the declarations are wrong and all of it is in one encoding, --encoding names that";
            return Err(Violation::new("encoding", message).hint(hint));
        }
        entities.is_xml_11 = declaration.version().is_ok_and(|version| version == "1.1");
        Ok(())
    }

    /// `text` follows `<!DOCTYPE `, which stands at `position`.
    pub fn doctype(&mut self, text: &str, position: Position, entities: &mut Entities<'_>) -> Result<(), Stop> {
        if self.has_root {
            self.next_document("a DOCTYPE after the root element", entities).map_err(|fault| fault.at(position, ""))?;
        }
        if std::mem::replace(&mut self.has_doctype, true) {
            return Err(malformed("a DOCTYPE may stand only once, before the root element").at(position, "").into());
        }
        match Dtd::of_doctype(text, self.options.limits) {
            Ok(dtd) => entities.own = Arc::new(dtd),
            Err((fault, offset)) => {
                let position = position.after(b"<!DOCTYPE ").after(&text.as_bytes()[..offset]);
                match (fault.rule.as_str(), self.options.repairs) {
                    ("limit", _) => return Err(fault.at(position, "").into()),
                    (_, false) => {
                        return Err(fault.hint("--repair skips a DOCTYPE that cannot be read").at(position, "").into());
                    }
                    (_, true) => entities.repairs.note(Damage::Doctype, position, 1),
                }
            }
        }
        Ok(())
    }

    /// For a DOCTYPE at `position` that has swallowed the rest of the file, which is `text`.
    pub fn endless_doctype(&self, text: &str, position: Position) -> Stop {
        let (reason, position) = match Dtd::of_doctype(text, self.options.limits) {
            Err((fault, offset)) => (fault.message, position.after(&text.as_bytes()[..offset])),
            Ok(_) => ("the file may be cut off".to_owned(), position),
        };
        let fault = malformed(format!("the DOCTYPE never ends: {reason}"));
        fault.hint("close its quotes and declarations, or take it out").cut_off_if(true).at(position, "").into()
    }

    /// A record with no prolog of its own has the entities of the one before.
    pub fn root(&mut self, name: &str) -> Result<(), Violation> {
        if self.has_root && !self.options.is_multi_document {
            return Err(one_document(&format!("a second root element, {}", Quoted(name))));
        }
        (self.has_root, self.has_markup) = (true, true);
        Ok(())
    }

    pub fn finish(&self) -> Result<(), Violation> {
        match (self.has_root, self.has_markup) {
            (true, _) => Ok(()),
            (false, true) => Err(malformed("the file has no root element")),
            (false, false) => Err(malformed("the file is empty")),
        }
    }

    fn next_document(&mut self, sign: &str, entities: &mut Entities<'_>) -> Result<(), Violation> {
        if !self.options.is_multi_document {
            return Err(one_document(sign));
        }
        (self.has_root, self.has_doctype) = (false, false);
        entities.own = Arc::default();
        Ok(())
    }
}

fn one_document(sign: &str) -> Violation {
    malformed(format!("{sign}; a file holds one document")).hint(MULTI_DOCUMENT_HINT)
}

fn is_mark(text: &str) -> bool {
    lexical::trim(text) == "\u{FEFF}"
}
