//! A column as a database has it, with what it would refuse or change.

use super::Bound;
use crate::problem::{Quoted, Violation};
use crate::value::{ColumnType, Value};

/// How a column compares its text, where that need not be byte for byte.
#[derive(Debug, Clone)]
pub enum Collation {
    /// One that belongs to a character set.
    OfCharset { charset: String, name: String },
    /// By its name in SQL.
    Nondeterministic(String),
}

#[derive(Debug, Clone)]
pub struct StoredColumn {
    pub name: String,
    pub column_type: ColumnType,
    /// The type in the engine's own words.
    pub declared: String,
    /// It has a type that we do not model, such as `uuid`, so values go in and out as text.
    pub is_foreign: bool,
    pub bounds: Vec<Bound>,
    pub collation: Option<Collation>,
    /// For a foreign type that only the database can check: one that keeps all which this one would cut or round.
    pub lossless_type: Option<String>,
    pub is_required: bool,
    /// The database fills it if an INSERT leaves it out.
    pub has_default: bool,
    /// The database always fills it.
    pub is_generated: bool,
}

impl StoredColumn {
    pub fn new(name: &str, column_type: ColumnType) -> Self {
        Self {
            name: name.to_owned(),
            column_type,
            declared: String::new(),
            is_foreign: false,
            bounds: Vec::new(),
            collation: None,
            lossless_type: None,
            is_required: false,
            has_default: false,
            is_generated: false,
        }
    }

    /// The latest instant that the column holds and that is not after `micros`.
    pub fn floor(&self, micros: i64) -> i64 {
        self.bounds.iter().fold(micros, |micros, bound| {
            if let Bound::Tick(tick) = *bound { micros - micros.rem_euclid(tick) } else { micros }
        })
    }

    /// Whether the database gives its values back in lower case, whichever way they went in.
    pub fn folds_case(&self) -> bool {
        self.bounds.contains(&Bound::Uuid)
    }

    /// Checks a value of the column's type against its bounds.
    pub fn check(&self, value: Value<'_>) -> Result<(), Violation> {
        let Some(broken) = self.bounds.iter().find(|bound| !bound.holds(value)) else { return Ok(()) };
        let mut violation = self.unfit(value);
        if let Some(explanation) = broken.explanation() {
            violation.message += &format!(", which takes {explanation}");
        }
        Err(violation)
    }

    pub fn unfit(&self, value: Value<'_>) -> Violation {
        Violation::new("fit", format!("{} cannot be stored exactly as {}", Quoted(&value.to_string()), self.declared))
    }
}
