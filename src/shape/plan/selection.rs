//! Which elements become a stream's rows, and what each field takes from them.

use super::Spot;
use crate::shape::feed::AbsolutePath;
use crate::shape::xpath::{Expr, Pattern};

#[derive(Debug, Clone)]
pub struct Selection {
    pub from: Expr,
    pub patterns: Vec<Pattern>,
    /// `from` is a plain path.
    pub is_plain: bool,
    /// Where the layout has the elements, as far as it knows them.
    pub spots: Vec<Spot>,
    /// The index of the plan's table that each must have an ancestor in.
    pub parent: Option<usize>,
    pub numbering: Numbering,
    /// The tests that each must pass, with their names.
    pub requirements: Vec<(String, Expr)>,
}

impl Selection {
    pub fn of(path: AbsolutePath) -> Self {
        Self {
            is_plain: path.expression.is_plain(),
            from: path.expression,
            patterns: path.patterns,
            spots: Vec::new(),
            parent: None,
            numbering: Numbering::Ordinal,
            requirements: Vec::new(),
        }
    }
}

/// What a mapped row's position is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Numbering {
    /// Its element's place among the siblings of the same name.
    Ordinal,
    /// Its place among the stream's rows that have the same parent.
    Counted,
}

#[derive(Debug, Clone)]
pub struct Selector {
    pub expression: Expr,
    pub reading: Reading,
    /// It goes to a column, and is not only staged in case the user's table gains one.
    pub is_delivered: bool,
    /// The expression selects an XSD dateTime. Whether a merge needs its instant or its day depends on the table as it is by then.
    pub is_date_time: bool,
    /// Loads that an earlier release staged lack the field, and are merged as if it had no value.
    pub is_optional: bool,
}

/// What a field takes from the node that its expression selects.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    /// Its text, or its inner XML if it has children.
    AsSent,
    /// The same, in its XSD type.
    Typed,
    /// The same, but a dateTime stays text, since its day depends on its offset.
    Day,
    /// As sent, but hex is decoded.
    Bytes,
    /// What its element row has for it.
    Staged,
    Extra,
    Key,
    /// The key of the row's parent, whatever the expression.
    Parent,
}

/// Whether an input's rows stand in records, which a problem sets aside.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum InRecord {
    Never,
    Sometimes,
    Always,
}
