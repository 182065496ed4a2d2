//! Reads the tokens of one stream, with the plain lexer where it can and with quick-xml elsewhere.

use std::io::Read;

use quick_xml::errors::{Error as XmlError, IllFormedError, SyntaxError};
use quick_xml::events::Event;

use super::document::{XmlParser, stray_end_tag};
use super::entities::bare_ampersand;
use super::input::TextInput;
use super::{Handler, ReadOptions, Repairs, Stop, malformed};
use crate::problem::Violation;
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
    document.swap_known_paths();
    let read = drive(TextInput::new(source, options), &mut document, siblings)
        .and_then(|mut input| document.finish(input.token_position()).map(|()| input));
    document.context.path.leave_all();
    document.swap_known_paths();
    let mut input = read?;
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
    // quick-xml does not see every tag, so the parser matches them.
    tokens.config_mut().check_end_names = false;
    tokens.config_mut().allow_unmatched_ends = true;
    let mut buffer = Vec::new();
    let mut attributes = Vec::new();
    loop {
        buffer.clear();
        buffer.shrink_to(MAX_RETAINED_BYTES);
        document.context.offset = tokens.get_mut().start_token();
        let token = tokens.read_event_into(&mut buffer);
        let input = tokens.get_mut();
        let ended = match &token {
            Ok(Event::Eof) => return Ok(tokens.into_inner()),
            Ok(event) => {
                if let Event::End(name) = event
                    && let Err(violation) = document.match_end_tag(name)
                {
                    return Err(document.stop(violation, input.token_position()));
                }
                document.event(event, || input.token_position())?;
                match event {
                    Event::End(name) => Some(&**name),
                    Event::Empty(tag) => Some(tag.name().0),
                    Event::Start(_) => None,
                    // After text, quick-xml has already decided what its next token is.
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
        while !document.options.skips_fast_paths
            && let Some(name) = input.with_plain_lexer(|lexer| document.read_plain(lexer, &mut attributes, siblings))?
        {
            siblings.read(&name, input, document)?;
        }
    }
}

fn is_unclosed(error: &XmlError) -> bool {
    matches!(error, XmlError::Syntax(_) | XmlError::IllFormed(IllFormedError::UnclosedReference))
}

pub(super) fn explain(error: &XmlError) -> Violation {
    malformed(match error {
        XmlError::IllFormed(IllFormedError::UnclosedReference) => return bare_ampersand(),
        XmlError::IllFormed(IllFormedError::MismatchedEndTag { expected, found }) => {
            return stray_end_tag(found, Some(expected));
        }
        XmlError::IllFormed(IllFormedError::UnmatchedEndTag(found)) => return stray_end_tag(found, None),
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
