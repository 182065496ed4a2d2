//! Checks each field of a composite value, since a cast of the whole would round or cut them silently.

use super::Postgres;
use crate::shape::table::StoredColumn;
use crate::sql::engine::Expressions;

/// One field and the comma after it. A doubled quote reads as two quoted runs in a row.
const FIELD: &str = r#"((?:[^,"\\]|\\.|"(?:[^"\\]|\\.)*")*),"#;
/// An escaped character, a doubled quote or a closing quote.
const QUOTING: &str = r#"\\(.)|"(")|""#;

/// That a field would cut, pad or round its part of the text `ours`. The column is a composite or an array of them.
pub fn would_change(ours: &str, column: &StoredColumn) -> Option<String> {
    if column.declared.ends_with("[]") {
        let differs = any_field_changes("element.literal", &column.fields)?;
        return Some(format!(
            "EXISTS (SELECT FROM unnest(CAST({ours} AS text[])) AS element (literal) WHERE {differs})"
        ));
    }
    any_field_changes(ours, &column.fields)
}

fn any_field_changes(literal: &str, fields: &[StoredColumn]) -> Option<String> {
    let mut conditions = Vec::new();
    for (field, subscript) in fields.iter().zip(1..) {
        conditions.extend(Postgres.would_change(&format!("split.texts[{subscript}]"), field));
    }
    if conditions.is_empty() {
        return None;
    }
    // OFFSET keeps the planner from splitting the literal again for each use of a field.
    Some(format!(
        "EXISTS (SELECT FROM (SELECT {} AS texts OFFSET 0) AS split WHERE {})",
        field_texts(literal),
        conditions.join(" OR ")
    ))
}

/// An array with the unquoted text of each field. An empty field is NULL.
fn field_texts(literal: &str) -> String {
    let list = format!(r"substring({literal} FROM '^\s*\((.*)\)\s*$') || ','");
    let unquoted =
        format!(r#"regexp_replace(regexp_replace(nullif(part[1], ''), '^"', ''), '{QUOTING}', '\1\2', 'g')"#);
    format!(
        "ARRAY(SELECT {unquoted} FROM regexp_matches({list}, '{FIELD}', 'g') WITH ORDINALITY AS parts (part, place) \
         ORDER BY place)"
    )
}
