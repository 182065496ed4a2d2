//! The paths by which messages name a row or a value.

use crate::shape::xpath::PathPattern;

/// A `from` such as `/(a | b)/c` has several *places*, one for each pattern. A message names the row's own.
#[derive(Debug, Clone, PartialEq)]
pub struct PathLabel {
    /// Covers all places.
    pub text: String,
    /// Empty if the `from` has only one place.
    pub by_place: Vec<String>,
}

impl From<String> for PathLabel {
    fn from(text: String) -> Self {
        Self { text, by_place: Vec::new() }
    }
}

impl PathLabel {
    /// `text` is the expression that has these patterns.
    pub fn of_rows(text: &str, patterns: &[PathPattern]) -> Self {
        match patterns {
            [only] => only.to_string().into(),
            _ => Self { text: text.trim().to_owned(), by_place: patterns.iter().map(PathPattern::to_string).collect() },
        }
    }

    /// The place is unknown for the rows of a scope, and in loads that an earlier release staged.
    pub fn at(&self, place: Option<usize>) -> &str {
        place.and_then(|place| self.by_place.get(place)).unwrap_or(&self.text)
    }

    pub fn map(&self, change: impl Fn(&str) -> String) -> Self {
        Self { text: change(&self.text), by_place: self.by_place.iter().map(|path| change(path)).collect() }
    }
}

/// Which of a table's inputs a row is from, and which place of that input.
#[derive(Debug, Clone, Copy)]
pub struct RowPlace {
    pub input: usize,
    pub place: Option<usize>,
}

impl RowPlace {
    /// More than a `from` can have.
    const PLACES: usize = 1 << 16;

    /// The form for a work table.
    pub fn to_number(self) -> i64 {
        (self.input * Self::PLACES + self.place.map_or(0, |place| place + 1)) as i64
    }

    pub fn of_number(number: i64) -> Self {
        let number = number.unsigned_abs() as usize;
        Self { input: number / Self::PLACES, place: (number % Self::PLACES).checked_sub(1) }
    }
}
