//! Checks each field of a composite value, since a cast of the whole would round or truncate them silently.

use super::Postgres;
use crate::sql::Sql;
use crate::sql::engine::Expressions;
use crate::table::StoredColumn;

/// One field and the comma after it. A doubled quote reads as two quoted runs in a row.
const FIELD: &str = r#"((?:[^,"\\]|\\.|"(?:[^"\\]|\\.)*")*),"#;
/// An escaped character, a doubled quote or a closing quote.
const QUOTING: &str = r#"\\(.)|"(")|""#;

/// The condition that a field would truncate, pad or round its part of the text `value`.
/// The column's type is a composite or an array of composites.
pub fn would_change(value: &Sql, column: &StoredColumn) -> Option<Sql> {
    if column.declared.ends_with("[]") {
        let differs = any_field_changes(&sql!("element.literal"), &column.fields)?;
        return Some(sql!(
            "EXISTS (SELECT FROM unnest(CAST({value} AS text[])) AS element (literal) WHERE {differs})",
            value,
            differs
        ));
    }
    any_field_changes(value, &column.fields)
}

fn any_field_changes(literal: &Sql, fields: &[StoredColumn]) -> Option<Sql> {
    let mut conditions = Vec::new();
    for (field, subscript) in fields.iter().zip(1_usize..) {
        conditions.extend(Postgres.would_change(&sql!("split.texts[{subscript}]", subscript), field));
    }
    if conditions.is_empty() {
        return None;
    }
    // OFFSET keeps the planner from splitting the literal again for each use of a field.
    Some(sql!(
        "EXISTS (SELECT FROM (SELECT {} AS texts OFFSET 0) AS split WHERE {})",
        field_texts(literal),
        Sql::join(conditions, " OR ")
    ))
}

/// An array with the unquoted text of each field. An empty field is NULL.
fn field_texts(literal: &Sql) -> Sql {
    let list = sql!(r"substring({literal} FROM '^\s*\((.*)\)\s*$') || ','", literal);
    let unquoted =
        sql!(r#"regexp_replace(regexp_replace(nullif(part[1], ''), '^"', ''), '{QUOTING}', '\1\2', 'g')"#, QUOTING);
    sql!(
        "ARRAY(SELECT {unquoted} FROM regexp_matches({list}, '{FIELD}', 'g') WITH ORDINALITY AS parts (part, place) \
         ORDER BY place)",
        unquoted,
        list,
        FIELD
    )
}
