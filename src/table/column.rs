//! A column as it exists in a database, with the limits on its values.

use super::{ColumnLimit, composite};
use crate::problem::{Quoted, Violation};
use crate::value::{ColumnType, Converter, Notation, Value};

/// How a column compares its text, if not necessarily byte for byte.
#[derive(Debug, Clone)]
pub enum Collation {
    /// A collation that belongs to a character set.
    OfCharset { charset: String, name: String },
    /// A nondeterministic collation, by its name in SQL.
    Nondeterministic(String),
}

#[derive(Debug, Clone)]
pub struct StoredColumn {
    pub name: String,
    pub column_type: ColumnType,
    /// The type as the engine spells it.
    pub declared: String,
    /// The column has a type that xmlstage does not model, such as `uuid`, so values go in and out as text.
    pub is_foreign: bool,
    pub limits: Vec<ColumnLimit>,
    pub collation: Option<Collation>,
    /// For a foreign type that only the database can check: a type that keeps what this one would truncate or round.
    pub lossless_type: Option<String>,
    /// The fields of a composite type, or of an array's composite elements.
    pub fields: Vec<StoredColumn>,
    pub is_required: bool,
    /// The database fills the column if an INSERT leaves it out.
    pub has_default: bool,
    /// The database always fills the column.
    pub is_generated: bool,
    /// The column is generated from a sequence, but an INSERT may override its value.
    pub is_identity: bool,
    /// The database sets the column whenever its row is updated.
    pub is_set_on_update: bool,
}

impl StoredColumn {
    pub fn new(name: &str, column_type: ColumnType) -> Self {
        Self {
            name: name.to_owned(),
            column_type,
            declared: String::new(),
            is_foreign: false,
            limits: Vec::new(),
            collation: None,
            lossless_type: None,
            fields: Vec::new(),
            is_required: false,
            has_default: false,
            is_generated: false,
            is_identity: false,
            is_set_on_update: false,
        }
    }

    /// The latest instant that the column holds and that is not after `micros`.
    pub fn floor(&self, micros: i64) -> i64 {
        self.limits.iter().fold(micros, |micros, bound| {
            if let ColumnLimit::TimePrecision(tick) = *bound { micros - micros.rem_euclid(tick) } else { micros }
        })
    }

    /// Whether the database returns the column's values in lower case, whatever case they were written in.
    pub fn folds_case(&self) -> bool {
        self.limits.contains(&ColumnLimit::Uuid)
    }

    /// Checks a value of the column's type against its bounds.
    #[inline]
    pub fn check(&self, value: Value<'_>) -> Result<(), Violation> {
        if self.has_bounds() { self.check_bounds(value) } else { Ok(()) }
    }

    /// Whether the column refuses some values of its type.
    #[inline]
    pub fn has_bounds(&self) -> bool {
        !self.limits.is_empty() || !self.fields.is_empty()
    }

    /// The database finds what is wrong with a malformed literal, or with the elements of an array.
    fn check_fields(&self, value: Value<'_>) -> Result<(), Violation> {
        if self.fields.is_empty() {
            return Ok(());
        }
        let texts = value.as_text().and_then(composite::split).unwrap_or_default();
        for (field, text) in self.fields.iter().zip(&texts) {
            let value = text.as_deref().map_or(Value::Null, Value::Text);
            field.check(value).map_err(|violation| self.in_field(field, violation))?;
        }
        Ok(())
    }

    /// Casts the numbers, dates and times among a composite literal's fields as columns of their types would. Otherwise
    /// the database would guess at `01/02/2026` or `today`, and ignore the feed's time zone. Returns the literal with
    /// its times in UTC, or `None` if it has none or is malformed.
    pub fn cast_fields(&self, literal: &str, converter: &Converter) -> Result<Option<String>, Violation> {
        let Some(mut texts) = composite::split(literal) else { return Ok(None) };
        let mut is_respelt = false;
        for (field, text) in self.fields.iter().zip(&mut texts) {
            let Some(sent) = text else { continue };
            let cast = field.cast_as_field(sent, converter).map_err(|violation| self.in_field(field, violation))?;
            if let Some(respelt) = cast {
                *sent = respelt;
                is_respelt = true;
            }
        }
        Ok(is_respelt.then(|| composite::join(&texts)))
    }

    fn cast_as_field(&self, text: &str, converter: &Converter) -> Result<Option<String>, Violation> {
        match self.column_type {
            _ if !self.fields.is_empty() => self.cast_fields(text, converter),
            to @ ColumnType::Timestamp => {
                // PostgreSQL itself writes an offset of whole hours as `+01`.
                let has_short_offset = matches!(text.as_bytes(), [.., b':', _, _, b'+' | b'-', _, _])
                    || text.rsplit_once('.').is_some_and(|(_, end)| matches!(end.as_bytes(), [.., b'+' | b'-', _, _]));
                let text = if has_short_offset { &format!("{text}:00") } else { text };
                let mut scratch = String::new();
                let time = converter.cast(Value::Text(text), to, &Notation::default(), &mut scratch, &mut None)?;
                Ok(Some(time.to_string()))
            }
            to if to == ColumnType::Date || to.is_exact_number() => {
                converter.convert(text.trim_ascii(), to, &mut None).map(|_| None)
            }
            _ => Ok(None),
        }
    }

    /// Adds the name of a composite column's field to a violation's message.
    fn in_field(&self, field: &StoredColumn, mut violation: Violation) -> Violation {
        violation.message += &format!(", in the field {} of {}", field.name, self.declared);
        violation
    }

    fn check_bounds(&self, value: Value<'_>) -> Result<(), Violation> {
        let Some(broken) = self.limits.iter().find(|bound| !bound.accepts(value)) else {
            return self.check_fields(value);
        };
        let mut violation = self.fit_violation(value);
        if let Some(explanation) = broken.explanation() {
            violation.message += &format!(", which takes {explanation}");
        }
        Err(violation)
    }

    pub fn fit_violation(&self, value: Value<'_>) -> Violation {
        Violation::new("fit", format!("{} cannot be stored exactly as {}", Quoted(&value.to_string()), self.declared))
    }
}
