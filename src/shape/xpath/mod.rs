//! The part of XPath 3.1 that a feed may use: its syntax, its numbers, and what an expression can reach in a document.
//! The mapper evaluates it.

mod ast;
mod function;
mod number;
mod parser;
mod pattern;
mod reach;
mod rewrite;
mod scanner;

pub use ast::{Axis, Comparison, Expr, NameTest, NodeTest, Operator, Predicate, Step};
pub use function::{Function, TextPattern};
pub use number::Number;
pub use parser::parse;
pub use pattern::{Hop, Kind, Pattern};
pub use reach::{Level, Need, Purpose, Reach, Use};

/// What is wrong with an expression, and at which byte of it.
#[derive(Debug, Clone)]
pub struct Mistake {
    pub offset: usize,
    pub reason: String,
}

impl Mistake {
    pub fn new(offset: usize, reason: impl Into<String>) -> Self {
        Self { offset, reason: reason.into() }
    }

    /// The reason, and its place in `text`.
    pub fn describe(&self, text: &str) -> String {
        let character = 1 + text.get(..self.offset).unwrap_or(text).chars().count();
        format!("{} (at character {character} of {})", self.reason, crate::problem::Quoted(text))
    }
}
