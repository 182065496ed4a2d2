//! The callback interface through which the reader reports a document's events.

use super::{ElementPath, Kept, KnownPath, Namespaces, Tag};
use crate::error::Error;
use crate::problem::{Position, Problem};

/// Why reading ended early.
#[derive(Debug)]
pub enum Stop {
    Problem(Box<Problem>),
    /// The handler does not need the rest of the document.
    SkipRest,
    /// The handler failed for a reason unrelated to the file's content.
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

/// An element that has no attributes and nothing but text, and is not a root.
#[derive(Debug, Clone, Copy)]
pub struct Leaf<'t> {
    pub path: KnownPath,
    pub position: Position,
    pub text: &'t str,
}

/// Receives the events of a well-formed document. One text node may arrive in several calls.
pub trait Handler {
    /// Where the reader keeps the known paths between documents. A handler that remembers any of them needs this,
    /// and so does a handler that passes events on to such a one.
    fn known_paths(&mut self) -> Option<&mut ElementPath> {
        None
    }
    /// Called before each document; `member` names it within an archive.
    fn document(&mut self, _member: Option<&str>) {}
    /// Called for each attribute or text of an envelope. The envelope's elements are not reported.
    fn envelope_value(&mut self, _path: &str, _line: u64) -> Result<(), Stop> {
        Ok(())
    }
    /// Called for a problem within the innermost element, after which the reader can go on.
    fn recoverable_problem(&mut self, _problem: Problem) {}
    fn start(&mut self, _tag: &Tag<'_>, _context: &Context) -> Result<Keep, Stop> {
        Ok(Keep::Nothing)
    }
    fn text(&mut self, _text: &str) {}
    /// [`Self::text`], for some of the text that is only white space.
    #[inline]
    fn blank(&mut self, text: &str) {
        self.text(text);
    }
    /// Offers a whole element in one call. If the handler returns `false`, it is reported by the usual calls.
    fn leaf(&mut self, _leaf: &Leaf<'_>, _context: &Context) -> Result<bool, Stop> {
        Ok(false)
    }
    fn end(&mut self, _context: &Context, _kept: Kept<'_>) -> Result<(), Stop> {
        Ok(())
    }
}

/// The reader's current location.
#[derive(Debug, Clone, Default)]
pub struct Context {
    pub namespaces: Namespaces,
    pub path: ElementPath,
    /// Bytes of text before the current token.
    pub offset: usize,
    /// More documents may follow this one, in its envelope or in its file.
    pub may_have_more: bool,
}

/// A handler that ignores all events, for checking only well-formedness.
impl Handler for () {}
