//! SQL and text formats that several engines share. Each engine chooses which of these functions it uses.

use std::iter::repeat_n;

use super::Savepoint;
use super::connection::ColumnBinding;
use crate::sql::{Assignment, Ident, Literal, Sql, alter, assignment_list};
use crate::table::{ForeignKey, StoredColumn, TableName};
use crate::value::{ColumnType, Decimal, Value, parse_boolean, time};

pub fn literal(value: Value<'_>) -> Sql {
    match value {
        Value::Null => sql!("NULL"),
        Value::Text(text) => Sql::of(Literal(text)),
        Value::Double(number) if number.is_finite() => Sql::unchecked(format!("{number:e}")),
        // An engine that reaches this case cannot store the number, so no stored value equals it.
        Value::Double(_) => sql!("NULL"),
        Value::Integer(_) | Value::Decimal(_) | Value::Boolean(_) => Sql::unchecked(value.to_string()),
        Value::Date(_) => sql!("DATE {}", quoted(value)),
        Value::Timestamp(micros) => sql!("TIMESTAMP {}", quoted(timestamp_text(micros))),
        Value::Bytes(_) => sql!("X{}", quoted(value)),
    }
}

/// A value's text as a string literal.
pub fn quoted(value: impl ToString) -> Sql {
    Sql::of(Literal(&value.to_string()))
}

/// An instant in UTC, in SQL's timestamp notation. These texts sort in time order.
pub fn timestamp_text(micros: i64) -> String {
    let time = time::date_time_of(micros);
    if micros % time::MICROS_PER_SECOND == 0 {
        format!("{} {}", time.date(), time.time())
    } else {
        format!("{} {:.6}", time.date(), time.time())
    }
}

/// Parses a value that an engine stores or sends as text. Text that is not valid for the type stays text.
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
        ColumnType::Timestamp | ColumnType::LocalTimestamp if text.len() == 19 => {
            text.parse().ok().map(time::micros_of).map(Value::Timestamp)
        }
        ColumnType::Timestamp | ColumnType::LocalTimestamp => instant().ok().map(Value::Timestamp),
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
        ColumnType::Timestamp | ColumnType::LocalTimestamp => "timestamp",
        ColumnType::Binary | ColumnType::Checksum => "blob",
    };
    name.to_owned()
}

/// A column's declared type, which comes from the catalog or from [`super::Types::type_name`].
pub fn declared_type(column: &StoredColumn) -> Sql {
    Sql::unchecked(&column.declared)
}

pub fn limited(query: &Sql, rows: u64) -> Sql {
    sql!("{query} LIMIT {rows}", query, rows)
}

pub fn savepoint(name: &'static str) -> Savepoint {
    Savepoint {
        create: sql!("SAVEPOINT {name}", name),
        rollback: sql!("ROLLBACK TO SAVEPOINT {name}", name),
        release: sql!("RELEASE SAVEPOINT {name}", name),
    }
}

pub fn update_from(table: &TableName, assignments: &[Assignment], from: &Sql, condition: &Sql) -> Sql {
    let assignments = assignment_list(assignments, "");
    sql!("UPDATE {table} AS m\nSET {assignments}\nFROM {from}\nWHERE {condition}", table, assignments, from, condition)
}

/// `(1, 2), (3, 4)`
pub fn tuple_list(tuples: &[Vec<Sql>]) -> Sql {
    Sql::list(tuples.iter().map(|tuple| sql!("({})", Sql::list(tuple))))
}

/// `("a", "b")`
pub fn column_list(bindings: &[ColumnBinding<'_>]) -> Sql {
    sql!("({})", Sql::idents(bindings.iter().map(|(column, _)| &column.name)))
}

/// The part of a prepared multi-row INSERT from `INTO` on.
pub fn insert_target(table: &TableName, bindings: &[ColumnBinding<'_>], row_count: usize) -> Sql {
    let tuple = sql!("({})", Sql::join(repeat_n("?", bindings.len()), ","));
    sql!("INTO {table} {} VALUES {}", column_list(bindings), Sql::join(repeat_n(&tuple, row_count), ","), table)
}

pub fn column_definition(column: &StoredColumn) -> Sql {
    sql!("{} {}", Ident(&column.name), declared_type(column))
}

pub fn add_columns(table: &TableName, columns: &[StoredColumn]) -> Vec<Sql> {
    let clauses = columns.iter().map(|column| sql!("ADD COLUMN {}", column_definition(column)));
    alter(table, &clauses.collect::<Vec<Sql>>())
}

pub fn create_index(table: &TableName, name: Ident<'_>, columns: &[&StoredColumn]) -> Sql {
    sql!("CREATE INDEX {name} ON {table} ({})", Sql::idents(columns.iter().map(|column| &column.name)), name, table)
}

pub fn references(key: &ForeignKey) -> Sql {
    sql!("REFERENCES {} ({})", key.table, Ident(&key.key))
}

pub fn foreign_key_name(table: &TableName, key: &ForeignKey) -> Sql {
    let hash = blake3::hash(format!("{table}\0{}", key.column).as_bytes());
    Sql::of(Ident(&format!("xmlstage_fk_{}", &hash.to_hex()[..16])))
}

pub fn add_foreign_key(table: &TableName, key: &ForeignKey) -> Vec<Sql> {
    let name = foreign_key_name(table, key);
    alter(table, &[sql!("ADD CONSTRAINT {name} FOREIGN KEY ({}) {}", Ident(&key.column), references(key), name)])
}

/// A number's text with no zeros at the end of its fraction.
pub fn without_trailing_zeros(text: &Sql) -> Sql {
    sql!("trim(TRAILING '.' FROM trim(TRAILING '0' FROM {text}))", text)
}

/// A boolean that is stored as a number, in XSD notation.
pub fn boolean_text(number: &Sql) -> Sql {
    sql!("CASE CAST({number} AS char) WHEN '0' THEN 'false' ELSE 'true' END", number)
}
