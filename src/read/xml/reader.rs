//! Drives quick-xml over one stream.

use std::io::Read;

use quick_xml::errors::{Error as XmlError, IllFormedError, SyntaxError};
use quick_xml::events::Event;

use super::document::XmlParser;
use super::entities::bare_ampersand;
use super::input::TextInput;
use super::plain::{PlainText, match_plain};
use super::{Handler, ReadOptions, Repairs, Stop, malformed};
use crate::problem::{Quoted, Violation};
use crate::value::MAX_RETAINED_BYTES;

/// Reads a stream to its end or its first error.
pub fn read(source: impl Read, options: &ReadOptions, handler: &mut impl Handler) -> Result<Repairs, Stop> {
    read_with(source, options, handler, &mut ())
}

pub fn read_with<H: Handler>(
    source: impl Read,
    options: &ReadOptions,
    handler: &mut H,
    siblings: &mut impl SiblingReader<H>,
) -> Result<Repairs, Stop> {
    let mut document = XmlParser::new(options, handler);
    let mut input = drive(TextInput::new(source, options), &mut document, siblings)?;
    document.finish(input.token_position())?;
    input.repairs.absorb(document.entities.repairs, None);
    Ok(input.repairs)
}

/// A hook that may take over reading the later siblings of an element that has just ended.
pub trait SiblingReader<H> {
    #[inline]
    fn should_take_over(&self, _: &XmlParser<'_, '_, H>) -> bool {
        false
    }

    /// `name` is the name of the element that has ended.
    fn read(&mut self, _name: &str, _: &mut TextInput<impl Read>, _: &mut XmlParser<'_, '_, H>) -> Result<(), Stop> {
        Ok(())
    }
}

impl<H> SiblingReader<H> for () {}

/// Feeds all of the input to the parser, and returns the exhausted input.
pub fn drive<R: Read, H: Handler>(
    input: TextInput<R>,
    document: &mut XmlParser<'_, '_, H>,
    siblings: &mut impl SiblingReader<H>,
) -> Result<TextInput<R>, Stop> {
    let mut tokens = quick_xml::Reader::from_reader(input);
    tokens.config_mut().allow_dangling_amp = document.entities.may_repair;
    let mut buffer = Vec::new();
    loop {
        buffer.clear();
        buffer.shrink_to(MAX_RETAINED_BYTES);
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
                    // After text, quick-xml has already consumed the `<` of the next tag.
                    _ => continue,
                }
            }
            Err(XmlError::Syntax(SyntaxError::UnclosedDoctype)) => {
                drop(token);
                return Err(document
                    .prolog
                    .unclosed_doctype(&String::from_utf8_lossy(&buffer), input.token_position()));
            }
            Err(error) => {
                let violation = if matches!(error, XmlError::Io(_)) { input.violation() } else { None };
                let (violation, position) = violation.unwrap_or_else(|| {
                    let position = input.token_position();
                    (explain(error).cut_off_if(is_unclosed(error) && input.is_exhausted()), position)
                });
                return Err(document.stop(violation, position));
            }
        };
        if let Some(name) = ended
            && siblings.should_take_over(document)
        {
            siblings.read(name, input, document)?;
        }
        read_plain(input, document, siblings)?;
    }
}

/// Runs the fast path for as long as the text qualifies. Call after a tag.
#[inline]
fn read_plain<H: Handler>(
    input: &mut TextInput<impl Read>,
    document: &mut XmlParser<'_, '_, H>,
    siblings: &mut impl SiblingReader<H>,
) -> Result<(), Stop> {
    while document.is_within_root()
        && let Some(PlainText { indent, leaf }) = match_plain(input.ahead().as_bytes())
    {
        if indent > 0 {
            document.plain_text(input.take_token(indent).0)?;
        }
        let Some(leaf) = leaf else { break };
        let position = input.next_position();
        let (element, offset) = input.take_token(leaf.length());
        let name = &element[1..][..leaf.name];
        let text = &element[leaf.name + 2..][..leaf.text];
        document.plain_leaf(name, text, offset, position)?;
        if siblings.should_take_over(document) {
            let name = name.to_owned();
            siblings.read(&name, input, document)?;
        }
    }
    Ok(())
}

fn is_unclosed(error: &XmlError) -> bool {
    matches!(error, XmlError::Syntax(_) | XmlError::IllFormed(IllFormedError::UnclosedReference))
}

pub(super) fn explain(error: &XmlError) -> Violation {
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
        XmlError::Syntax(cause) => {
            let markup = match cause {
                SyntaxError::UnclosedComment => "comment",
                SyntaxError::UnclosedCData => "CDATA section",
                SyntaxError::UnclosedDoctype => "DOCTYPE",
                SyntaxError::UnclosedPI => "processing instruction",
                SyntaxError::UnclosedXmlDecl => "XML declaration",
                SyntaxError::UnclosedSingleQuotedAttributeValue | SyntaxError::UnclosedDoubleQuotedAttributeValue => {
                    "tag's attribute value"
                }
                _ => "tag",
            };
            format!("the file is cut off, or this {markup} is never closed")
        }
        XmlError::IllFormed(IllFormedError::MissingDoctypeName) => "the DOCTYPE names no root element".to_owned(),
        XmlError::Io(cause) => format!("cannot read the file: {cause}"),
        _ => "this markup is not well-formed".to_owned(),
    })
}
