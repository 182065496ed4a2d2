//! Drives quick-xml over one stream.

use std::io::Read;

use quick_xml::errors::{Error as XmlError, IllFormedError, SyntaxError};
use quick_xml::events::Event;

use super::document::Document;
use super::entities::bare_ampersand;
use super::input::Input;
use super::pieces::{Divider, Divisible};
use super::{Handler, ReadOptions, Repairs, Stop, malformed};
use crate::problem::{Quoted, Violation};
use crate::value::KEPT_BYTES;

/// Reads a stream to its end or its first fault.
pub fn read(source: impl Read, options: &ReadOptions, handler: &mut impl Handler) -> Result<Repairs, Stop> {
    drive(source, options, handler, |_, _, _| Ok(()))
}

/// The same, with the same result, on as many threads as the options give.
pub fn read_divided(source: impl Read, options: &ReadOptions, handler: &mut impl Divisible) -> Result<Repairs, Stop> {
    let mut divider = Divider::new(options.threads);
    drive(source, options, handler, |name, input, document| divider.after_element(name, input, document))
}

/// `after_element` hears the name of each element that has ended.
fn drive<'a, 'h, R: Read, H: Handler>(
    source: R,
    options: &'a ReadOptions,
    handler: &'h mut H,
    mut after_element: impl FnMut(&str, &mut Input<R>, &mut Document<'a, 'h, H>) -> Result<(), Stop>,
) -> Result<Repairs, Stop> {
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
            Ok(event) => {
                let input = tokens.get_mut();
                document.event(&event, || input.token_position())?;
                match &event {
                    Event::End(name) => after_element(name, input, &mut document)?,
                    Event::Empty(tag) => after_element(tag.name().0, input, &mut document)?,
                    _ => {}
                }
            }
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
