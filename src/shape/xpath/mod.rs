//! The subset of XPath 3.1 that a feed may use: its syntax, its numbers, and the analysis of which nodes an expression
//! can reach. Evaluation is in the mapper.

mod ast;
mod function;
mod join;
mod lexer;
mod name_bits;
mod number;
mod parser;
mod pattern;
mod reach;
mod rewrite;
mod text_pattern;

pub use ast::{Axis, Comparison, Expr, NameTest, NodeTest, Operator, Predicate, Step};
pub use function::Function;
pub use join::JoinCondition;
pub use name_bits::NameBits;
pub use number::Number;
pub use parser::parse;
pub use pattern::{NodeKind, PathPattern, PatternStep};
pub use reach::{ChainLevel, KeepKind, Need, Reach, ResultUse};
pub use text_pattern::TextPattern;

/// An error in an expression, and its byte offset.
#[derive(Debug, Clone)]
pub struct XPathError {
    pub offset: usize,
    pub reason: String,
}

impl XPathError {
    pub fn new(offset: usize, reason: impl Into<String>) -> Self {
        Self { offset, reason: reason.into() }
    }

    /// Formats the reason with its location in `text`.
    pub fn describe(&self, text: &str) -> String {
        let character = 1 + text.get(..self.offset).unwrap_or(text).chars().count();
        format!("{} (at character {character} of {})", self.reason, crate::problem::Quoted(text))
    }
}
