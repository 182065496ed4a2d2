//! The placeholders, such as `N/A`, that a feed reads as NULL wherever it expects something other than text.

use std::sync::Arc;

use super::ColumnType;
use crate::problem::Violation;

#[derive(Debug, Clone, Default)]
pub struct NullValues(Arc<[String]>);

impl NullValues {
    pub fn new(texts: &[String]) -> Self {
        Self(texts.iter().map(|text| text.trim_ascii().to_owned()).collect())
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// White space around the text does not count.
    #[inline]
    pub fn contains(&self, text: &str) -> bool {
        self.0.iter().any(|placeholder| placeholder == text.trim_ascii())
    }

    /// Whether the text means NULL in a column of this type.
    #[inline]
    pub fn applies(&self, text: &str, column_type: ColumnType) -> bool {
        self.contains(text) && !column_type.is_text()
    }

    /// Completes the refusal of a text: records the text, and names the flag if that would lift the refusal. Blank text
    /// has a flag of its own.
    #[cold]
    pub fn suggest(violation: Violation, text: &str, column_type: ColumnType) -> Violation {
        let violation = violation.with_value(text);
        if column_type.is_text() || text.trim_ascii().is_empty() {
            return violation;
        }
        violation.further_hint("if the text stands for a missing value, --null-values TEXT loads it as NULL")
    }
}
