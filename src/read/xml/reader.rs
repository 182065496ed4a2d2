//! Drives quick-xml over one stream.

use std::io::Read;

use quick_xml::errors::{Error as XmlError, IllFormedError, SyntaxError};
use quick_xml::events::Event;

use super::document::Document;
use super::entities::bare_ampersand;
use super::input::Input;
use super::pieces::{Divider, Divisible};
use super::plain::{Plain, plain};
use super::{Handler, ReadOptions, Repairs, Stop, malformed};
use crate::problem::{Quoted, Violation};
use crate::value::KEPT_BYTES;

/// Reads a stream to its end or its first fault.
pub fn read(source: impl Read, options: &ReadOptions, handler: &mut impl Handler) -> Result<Repairs, Stop> {
    let mut document = Document::new(options, handler);
    let input = drive(Input::new(source, options), &mut document, &mut ())?;
    finish(input, document)
}

/// The same, with the same result, on as many threads as the options give.
pub fn read_divided(source: impl Read, options: &ReadOptions, handler: &mut impl Divisible) -> Result<Repairs, Stop> {
    let mut document = Document::new(options, handler);
    let input = drive(Input::new(source, options), &mut document, &mut Divider::new(options.threads))?;
    finish(input, document)
}

fn finish(mut input: Input<impl Read>, document: Document<'_, '_, impl Handler>) -> Result<Repairs, Stop> {
    document.finish(input.token_position())?;
    input.repairs.absorb(document.entities.repairs, None);
    Ok(input.repairs)
}

/// May read the later siblings of an element that has ended in a way of its own.
pub trait Siblings<H> {
    #[inline]
    fn are_due(&self, _: &Document<'_, '_, H>) -> bool {
        false
    }

    /// `name` is that of the element.
    fn read(&mut self, _name: &str, _: &mut Input<impl Read>, _: &mut Document<'_, '_, H>) -> Result<(), Stop> {
        Ok(())
    }
}

impl<H> Siblings<H> for () {}

/// Passes all of the input to the document, and gives it back at its end.
pub fn drive<R: Read, H: Handler>(
    input: Input<R>,
    document: &mut Document<'_, '_, H>,
    siblings: &mut impl Siblings<H>,
) -> Result<Input<R>, Stop> {
    let mut tokens = quick_xml::Reader::from_reader(input);
    tokens.config_mut().allow_dangling_amp = document.entities.may_repair;
    let mut buffer = Vec::new();
    loop {
        buffer.clear();
        buffer.shrink_to(KEPT_BYTES);
        document.context.offset = tokens.get_mut().start_token();
        let token = tokens.read_event_into(&mut buffer);
        let input = tokens.get_mut();
        let ended = match &token {
            Ok(Event::Eof) => return Ok(tokens.into_inner()),
            Ok(event) => {
                document.event(event, || input.token_position())?;
                match event {
                    Event::End(name) => Some(&**name),
                    Event::Empty(tag) => Some(tag.name().0),
                    Event::Start(_) => None,
                    // After a text, quick-xml has taken the `<` of the next tag.
                    _ => continue,
                }
            }
            Err(XmlError::Syntax(SyntaxError::UnclosedDoctype)) => {
                drop(token);
                return Err(document.prolog.endless_doctype(&String::from_utf8_lossy(&buffer), input.token_position()));
            }
            Err(error) => {
                let fault = if matches!(error, XmlError::Io(_)) { input.fault() } else { None };
                let (violation, position) = fault.unwrap_or_else(|| {
                    let position = input.token_position();
                    (explain(error).cut_off_if(is_unclosed(error) && input.is_exhausted()), position)
                });
                return Err(document.stop(violation, position));
            }
        };
        if let Some(name) = ended.filter(|_| siblings.are_due(document)) {
            siblings.read(name, input, document)?;
        }
        read_plain(input, document, siblings)?;
    }
}

/// Comes after a tag, and goes on for as long as the text is plain.
#[inline]
fn read_plain<H: Handler>(
    input: &mut Input<impl Read>,
    document: &mut Document<'_, '_, H>,
    siblings: &mut impl Siblings<H>,
) -> Result<(), Stop> {
    while document.is_within_root()
        && let Some(Plain { indent, leaf }) = plain(input.ahead().as_bytes())
    {
        if indent > 0 {
            document.plain_text(input.take_token(indent).0)?;
        }
        let Some(leaf) = leaf else { break };
        let position = input.next_position();
        let (element, offset) = input.take_token(leaf.length());
        let (name, text) = (&element[1..][..leaf.name], &element[leaf.name + 2..][..leaf.text]);
        document.plain_leaf(name, text, offset, position)?;
        if siblings.are_due(document) {
            let name = name.to_owned();
            siblings.read(&name, input, document)?;
        }
    }
    Ok(())
}

fn is_unclosed(error: &XmlError) -> bool {
    matches!(error, XmlError::Syntax(_) | XmlError::IllFormed(IllFormedError::UnclosedReference))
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
