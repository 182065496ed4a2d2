//! The literal of a composite value, such as `(1.50,"a, b",)`, as PostgreSQL reads it.

use super::StoredColumn;
use crate::problem::Violation;
use crate::value::{ColumnType, Converter, Notation, Value};

/// Casts the numbers, dates and times among a literal's fields as columns of their types would. Left to itself, the
/// database would guess at `01/02/2026` or `today`, and ignore the feed's time zone. Returns the literal with its times
/// in UTC, or `None` if it has none or is malformed.
pub fn cast_fields(column: &StoredColumn, literal: &str, converter: &Converter) -> Result<Option<String>, Violation> {
    let Some(mut texts) = split(literal) else { return Ok(None) };
    let mut is_respelt = false;
    for (field, text) in column.fields.iter().zip(&mut texts) {
        let Some(sent) = text else { continue };
        let cast = cast_field(field, sent, converter).map_err(|violation| column.in_field(field, violation))?;
        if let Some(respelt) = cast {
            *sent = respelt;
            is_respelt = true;
        }
    }
    Ok(is_respelt.then(|| join(&texts)))
}

fn cast_field(field: &StoredColumn, text: &str, converter: &Converter) -> Result<Option<String>, Violation> {
    match field.column_type {
        _ if !field.fields.is_empty() => cast_fields(field, text, converter),
        ColumnType::Timestamp => {
            let cast = |text: &str| {
                let mut scratch = String::new();
                let time = converter.cast(
                    Value::Text(text),
                    ColumnType::Timestamp,
                    &Notation::default(),
                    &mut scratch,
                    &mut None,
                );
                time.map(|time| Some(time.to_string()))
            };
            // PostgreSQL itself writes an offset of whole hours as `+01`.
            let has_short_offset = matches!(text.as_bytes(), [.., b':', _, _, b'+' | b'-', _, _])
                || text.rsplit_once('.').is_some_and(|(_, end)| matches!(end.as_bytes(), [.., b'+' | b'-', _, _]));
            if has_short_offset { cast(&format!("{text}:00")) } else { cast(text) }
        }
        to if to == ColumnType::Date || to.is_exact_number() => {
            converter.convert(text.trim_ascii(), to, &mut None).map(|_| None)
        }
        _ => Ok(None),
    }
}

fn join(fields: &[Option<String>]) -> String {
    let quote = |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\"\""));
    let quoted: Vec<String> = fields.iter().map(|field| field.as_deref().map(quote).unwrap_or_default()).collect();
    format!("({})", quoted.join(","))
}

/// The text of each field, which is `None` for NULL. Returns `None` if the literal is malformed.
pub fn split(literal: &str) -> Option<Vec<Option<String>>> {
    let mut characters = literal.trim_ascii().strip_prefix('(')?.strip_suffix(')')?.chars().peekable();
    let mut fields = Vec::new();
    let mut field: Option<String> = None;
    let mut is_quoted = false;
    while let Some(character) = characters.next() {
        if character == ',' && !is_quoted {
            fields.push(field.take());
            continue;
        }
        let text = field.get_or_insert_default();
        match character {
            '\\' => text.push(characters.next()?),
            '"' if is_quoted && characters.next_if_eq(&'"').is_some() => text.push('"'),
            '"' => is_quoted = !is_quoted,
            other => text.push(other),
        }
    }
    fields.push(field);
    (!is_quoted).then_some(fields)
}

#[cfg(test)]
mod tests {
    use super::{join, split};

    #[test]
    fn fields_are_split_and_unquoted() {
        let cases = [
            ("(1,,\"\")", Some(vec![Some("1"), None, Some("")])),
            (r#" ("a,""b",c\,d ) "#, Some(vec![Some("a,\"b"), Some("c,d ")])),
            ("(\"a)", None),
            ("1,2", None),
        ];
        for (literal, expected) in cases {
            let fields = split(literal);
            assert_eq!(fields.as_deref().map(join).and_then(|joined| split(&joined)), fields);
            let found = fields.as_ref().map(|fields| fields.iter().map(Option::as_deref).collect::<Vec<_>>());
            assert_eq!(found, expected, "{literal}");
        }
    }
}
