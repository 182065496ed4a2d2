//! Which elements become a stream's rows, and what each field takes from them.

use super::{LayoutNode, TableId};
use crate::shape::feed::AbsolutePath;
use crate::shape::xpath::{Expr, PathPattern};

#[derive(Debug, Clone)]
pub struct RowSelection {
    pub from: Expr,
    pub patterns: Vec<PathPattern>,
    /// Whether `from` is a plain path.
    pub is_plain: bool,
    /// The selected elements that the layout knows.
    pub nodes: Vec<LayoutNode>,
    /// The table in which each selected element must have an ancestor.
    pub parent: Option<TableId>,
    pub numbering: Numbering,
    /// The named tests that each selected element must pass.
    pub requirements: Vec<(String, Expr)>,
}

impl RowSelection {
    pub fn of(path: AbsolutePath) -> Self {
        Self {
            is_plain: path.expression.is_plain(),
            from: path.expression,
            patterns: path.patterns,
            nodes: Vec::new(),
            parent: None,
            numbering: Numbering::Ordinal,
            requirements: Vec::new(),
        }
    }
}

/// How a mapped row's position is counted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Numbering {
    /// Among the element's siblings of the same name.
    Ordinal,
    /// Among the stream's rows that have the same parent.
    Counted,
}

#[derive(Debug, Clone)]
pub struct Selector {
    /// The expression as the feed spells it, which goes into the field's name.
    pub text: String,
    pub expression: Expr,
    pub reading: FieldReading,
    /// False if the value is only staged in case a user table gains a column for it.
    pub is_delivered: bool,
    /// The expression selects an XSD dateTime. The table at merge time decides whether its instant or day is needed.
    pub is_date_time: bool,
    /// Loads that an earlier release staged lack the field, and are merged as if it had no value.
    pub is_optional: bool,
}

impl Selector {
    pub(super) fn new(text: &str, expression: Expr, reading: FieldReading) -> Self {
        let text = text.trim().to_owned();
        Self { text, expression, reading, is_delivered: true, is_date_time: false, is_optional: false }
    }
}

/// What a field takes from the node that its expression selects.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FieldReading {
    /// The node's text, or its inner XML if it has children.
    AsSent,
    /// The node's value in its XSD type.
    Typed,
    /// Like `Typed`, but a dateTime stays text, since its day depends on its offset.
    Day,
    /// Like `AsSent`, but hex is decoded.
    Bytes,
    /// The node's value in its element row.
    Staged,
    Extra,
    /// The minutes east of UTC of a date or time.
    Offset,
    /// The node's text without its markup.
    PlainText,
    /// The empty string for an element with no attributes and no children.
    Marker,
    Key,
    /// The key of the row's parent, whatever the expression.
    Parent,
    /// The index of the pattern of `from` that the row matches, whatever the expression.
    Place,
}

impl FieldReading {
    /// Whether the field is for a column that the layout has, and that the feed does not list.
    pub fn is_generated(self) -> bool {
        matches!(self, Self::Staged | Self::Extra | Self::Offset | Self::PlainText | Self::Marker)
    }
}

/// Whether an input's rows are within records, which are rejected if they have a problem.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum InRecord {
    Never,
    Sometimes,
    Always,
}
