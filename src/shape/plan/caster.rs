//! Converts a mapped value to its column's type, by way of the column's cast.

use super::ColumnPlan;
use crate::error::Result;
use crate::problem::Violation;
use crate::shape::feed::Settings;
use crate::table::validity::{local_day, time_value};
use crate::value::{CastWarning, ColumnType, Converter, Notation, NullValues, Value, decode_base64};

pub struct Caster<'a> {
    pub converter: &'a Converter,
    pub empty_as_null: bool,
    null_values: NullValues,
    scratch: [String; 2],
    bytes: Vec<u8>,
    plain: Notation,
}

impl<'a> Caster<'a> {
    pub fn new(converter: &'a Converter, settings: &Settings) -> Self {
        Self {
            converter,
            empty_as_null: settings.empty_as_null,
            null_values: settings.null_values.clone(),
            scratch: Default::default(),
            bytes: Vec::new(),
            plain: Notation::default(),
        }
    }

    /// A quick test that passes most values which a cast leaves as they are.
    #[inline(always)]
    pub fn keeps(&self, value: Value<'_>, column: &ColumnPlan) -> bool {
        let to = column.stored.column_type;
        !column.stored.has_bounds()
            && !column.is_load_time
            && self.converter.keeps(value, to)
            && column.cast.as_ref().is_none_or(|&(cast, _)| cast == to || self.converter.keeps(value, cast))
    }

    /// Normalizes a stored value to what a load would write now, casting text that predates the column's type.
    #[inline]
    pub fn normalize_stored<'v>(&'v mut self, stored: Value<'v>, column: &ColumnPlan) -> Value<'v> {
        let Value::Text(text) = stored else { return stored };
        let to = column.value_type();
        if to.is_text() || self.converter.convert(text, to, &mut None).is_ok_and(|value| value.to_string() == text) {
            return stored;
        }
        self.convert(stored, column, None, &mut None).unwrap_or(stored)
    }

    #[inline]
    pub fn cast<'v>(
        &'v mut self,
        value: Value<'v>,
        column: &ColumnPlan,
        warning: &mut Option<CastWarning>,
    ) -> Result<Value<'v>, Violation> {
        self.cast_with_notation(value, column, None, warning)
    }

    /// Casts a value from an input whose `notation`, if given, overrides the column's.
    #[inline]
    pub fn cast_with_notation<'v>(
        &'v mut self,
        value: Value<'v>,
        column: &ColumnPlan,
        notation: Option<&Notation>,
        warning: &mut Option<CastWarning>,
    ) -> Result<Value<'v>, Violation> {
        let Value::Text(text) = value else { return self.convert(value, column, notation, warning) };
        if self.null_values.contains(text) && !column.value_type().is_text() {
            return Ok(Value::Null);
        }
        self.convert(value, column, notation, warning)
            .map_err(|violation| NullValues::suggest(violation, text, column.value_type()))
    }

    #[inline]
    fn convert<'v>(
        &'v mut self,
        mut value: Value<'v>,
        column: &ColumnPlan,
        notation: Option<&Notation>,
        warning: &mut Option<CastWarning>,
    ) -> Result<Value<'v>, Violation> {
        let [first, second] = &mut self.scratch;
        let to = column.stored.column_type;
        if self.empty_as_null && !to.is_text() && value.as_text().is_some_and(|text| text.trim_ascii().is_empty()) {
            return Ok(Value::Null);
        }
        let sent = value;
        match (&column.cast, value) {
            (Some((ColumnType::Binary, _)), Value::Text(text)) => {
                self.bytes = decode_base64(text)?;
                value = Value::Bytes(&self.bytes);
            }
            (cast, Value::Timestamp(time)) if column.is_load_time => {
                value = if to == ColumnType::Date || matches!(cast, Some((ColumnType::Date, _))) {
                    time_value(local_day(time, self.converter), ColumnType::Date)
                } else {
                    Value::Timestamp(column.stored.floor(time))
                };
            }
            (Some((cast, default)), _) => {
                value = self.converter.cast(value, *cast, notation.unwrap_or(default), first, warning)?
            }
            (None, _) => {}
        }
        let stored = match value {
            Value::Text(text) if column.stored.folds_case() => {
                *second = text.to_ascii_lowercase();
                Value::Text(second)
            }
            Value::Text(text) if !column.stored.fields.is_empty() => {
                column.stored.check(value)?;
                match column.stored.cast_fields(text, self.converter)? {
                    Some(respelt) => {
                        *second = respelt;
                        Value::Text(second)
                    }
                    None => value,
                }
            }
            _ => {
                let stored = self.converter.cast(value, to, &self.plain, second, warning);
                stored.map_err(|violation| violation.requoted(value, sent))?
            }
        };
        column.stored.check(stored).map(|()| stored).map_err(|violation| violation.requoted(stored, sent))
    }
}
