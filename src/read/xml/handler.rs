//! What the reader tells of a document, and to whom.

use super::{Kept, Namespaces, Tag};
use crate::error::Error;
use crate::problem::Problem;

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
#[derive(Debug, Clone, Default)]
pub struct Context {
    pub namespaces: Namespaces,
    /// The local names of the open elements, as `/a/b`.
    pub path: String,
    /// Bytes of text before the current token.
    pub offset: usize,
    /// More documents may follow this one, in its envelope or in its file.
    pub may_have_more: bool,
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
