//! What several engines spell alike. Each engine's folder says which of these it uses.

use crate::shape::table::{ForeignKey, StoredColumn, TableName};
use crate::sql::{Assignment, alter, assignment_list, quote, quoted_list, text_literal};
use crate::value::{ColumnType, Decimal, Value, parse_boolean, time};

pub fn literal(value: Value<'_>) -> String {
    match value {
        Value::Null => "NULL".to_owned(),
        Value::Text(text) => text_literal(text),
        Value::Double(number) if number.is_finite() => format!("{number:e}"),
        // An engine that gets here stores no such number, so nothing there equals it.
        Value::Double(_) => "NULL".to_owned(),
        Value::Integer(_) | Value::Decimal(_) | Value::Boolean(_) => value.to_string(),
        Value::Date(_) => format!("DATE '{value}'"),
        Value::Timestamp(micros) => format!("TIMESTAMP '{}'", timestamp_text(micros)),
        Value::Bytes(_) => format!("X'{value}'"),
    }
}

/// An instant in UTC as SQLite's own functions and MySQL write it. As text it sorts by time.
pub fn timestamp_text(micros: i64) -> String {
    let time = time::date_time_of(micros);
    if micros % time::MICROS_PER_SECOND == 0 {
        format!("{} {}", time.date(), time.time())
    } else {
        format!("{} {:.6}", time.date(), time.time())
    }
}

/// Reads the text form that SQLite stores and MySQL sends. Text that is not of the type stays text.
pub fn parse(text: &str, column_type: ColumnType) -> Value<'_> {
    let instant = || {
        let zoned = text.parse::<jiff::Timestamp>().map(|instant| instant.as_microsecond());
        zoned.or_else(|_| text.parse().map(time::micros_of))
    };
    let parsed = match column_type {
        ColumnType::Integer | ColumnType::BigInt => text.parse().ok().map(Value::Integer),
        ColumnType::Decimal(..) | ColumnType::Whole | ColumnType::Numeric => Decimal::parse(text).map(Value::Decimal),
        ColumnType::Double => text.parse().ok().map(Value::Double),
        ColumnType::Boolean => parse_boolean(text).map(Value::Boolean),
        ColumnType::Date => time::Moment::parse(text, time::MomentKind::Date)
            .and_then(|date| date.days.try_into().ok())
            .map(Value::Date),
        ColumnType::Timestamp if text.len() == 19 => text.parse().ok().map(time::micros_of).map(Value::Timestamp),
        ColumnType::Timestamp => instant().ok().map(Value::Timestamp),
        _ => None,
    };
    parsed.unwrap_or(Value::Text(text))
}

pub fn type_name(physical: ColumnType) -> String {
    let name = match physical {
        ColumnType::Varchar(length) => return format!("varchar({length})"),
        ColumnType::Decimal(precision, scale) => return format!("numeric({precision},{scale})"),
        ColumnType::Whole | ColumnType::Numeric => "numeric",
        ColumnType::Text => "text",
        ColumnType::Integer => "integer",
        ColumnType::BigInt => "bigint",
        ColumnType::Double => "double precision",
        ColumnType::Boolean => "boolean",
        ColumnType::Date => "date",
        ColumnType::Timestamp => "timestamp",
        ColumnType::Binary | ColumnType::Checksum => "blob",
    };
    name.to_owned()
}

pub fn update_from(table: &TableName, assignments: &[Assignment], from: &str, condition: &str) -> String {
    format!("UPDATE {} AS m\nSET {}\nFROM {from}\nWHERE {condition}", table.sql(), assignment_list(assignments, ""))
}

/// `(1, 2), (3, 4)`.
pub fn tuple_list(tuples: &[Vec<String>]) -> String {
    tuples.iter().map(|tuple| format!("({})", tuple.join(", "))).collect::<Vec<_>>().join(", ")
}

pub fn column_definition(column: &StoredColumn) -> String {
    format!("{} {}", quote(&column.name), column.declared)
}

pub fn add_columns(table: &TableName, columns: &[StoredColumn]) -> Vec<String> {
    let clauses = columns.iter().map(|column| format!("ADD COLUMN {}", column_definition(column)));
    alter(table, &clauses.collect::<Vec<String>>())
}

/// `table` is SQL.
pub fn create_index(table: &str, name: &str, columns: &[&StoredColumn]) -> String {
    let names: Vec<&String> = columns.iter().map(|column| &column.name).collect();
    format!("CREATE INDEX {name} ON {table} ({})", quoted_list(&names))
}

pub fn references(key: &ForeignKey) -> String {
    format!("REFERENCES {} ({})", key.table.sql(), quote(&key.key))
}

pub fn foreign_key_name(table: &TableName, key: &ForeignKey) -> String {
    let hash = blake3::hash(format!("{table}\0{}", key.column).as_bytes());
    quote(&format!("xmlstage_fk_{}", &hash.to_hex()[..16]))
}

pub fn add_foreign_key(table: &TableName, key: &ForeignKey) -> Vec<String> {
    let (name, column) = (foreign_key_name(table, key), quote(&key.column));
    alter(table, &[format!("ADD CONSTRAINT {name} FOREIGN KEY ({column}) {}", references(key))])
}

/// A number's text with no zeros at the end of its fraction.
pub fn without_trailing_zeros(text: &str) -> String {
    format!("trim(TRAILING '.' FROM trim(TRAILING '0' FROM {text}))")
}

/// A boolean that is stored as a number, as XSD writes it.
pub fn boolean_text(number: &str) -> String {
    format!("CASE CAST({number} AS char) WHEN '0' THEN 'false' ELSE 'true' END")
}
