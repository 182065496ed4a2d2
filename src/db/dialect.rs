//! The pieces of SQL that the engines spell differently. MySQL sessions run with `ANSI_QUOTES` and
//! `NO_BACKSLASH_ESCAPES`, so names and strings are quoted in the standard way on all of them.

use super::{StoredColumn, TableName};
use crate::value::{ColumnType, Value, time};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Sqlite,
    Postgres,
    Mysql { is_mariadb: bool, packet_bytes: usize },
}

pub fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub fn text_literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

pub(super) fn quoted_list<S: AsRef<str>>(names: &[S]) -> String {
    names.iter().map(|name| quote(name.as_ref())).collect::<Vec<_>>().join(", ")
}

/// An instant in UTC as SQLite's own functions and MySQL write it. As text it sorts by time.
pub(super) fn timestamp_text(micros: i64) -> String {
    let time = time::date_time_of(micros);
    if micros % time::MICROS_PER_SECOND == 0 {
        format!("{} {}", time.date(), time.time())
    } else {
        format!("{} {:.6}", time.date(), time.time())
    }
}

impl Dialect {
    pub fn has_transactional_ddl(self) -> bool {
        !matches!(self, Self::Mysql { .. })
    }

    /// Whether it joins large tables well with no index, so that scratch tables are better off without.
    pub fn joins_by_hashing(self) -> bool {
        self == Self::Postgres
    }

    /// How many tables one query may join.
    pub fn most_joins(self) -> usize {
        if self == Self::Postgres { usize::MAX } else { 61 }
    }

    pub(super) fn current_schema(self) -> &'static str {
        match self {
            Self::Sqlite => "'main'",
            Self::Postgres => "current_schema()::text",
            Self::Mysql { .. } => "database()",
        }
    }

    pub fn literal(self, value: Value<'_>) -> String {
        match (value, self) {
            (Value::Null, _) => "NULL".to_owned(),
            (Value::Text(text), _) => text_literal(text),
            (Value::Decimal(number), Self::Sqlite)
                if number.to_integer().is_none() && super::sqlite::as_real(number).is_none() =>
            {
                format!("'{number}'")
            }
            (Value::Double(number), _) if number.is_finite() => format!("{number:e}"),
            (Value::Double(number), Self::Postgres) => format!("'{number}'::float8"),
            (Value::Double(number), Self::Sqlite) if number.is_infinite() => format!("{}e999", number.signum()),
            (Value::Double(_), _) => "NULL".to_owned(),
            (Value::Integer(_) | Value::Decimal(_) | Value::Boolean(_), _) => value.to_string(),
            (Value::Date(_), Self::Sqlite) => format!("'{value}'"),
            (Value::Date(_), _) => format!("DATE '{value}'"),
            (Value::Timestamp(micros), Self::Sqlite) => format!("'{}'", timestamp_text(micros)),
            (Value::Timestamp(micros), _) => format!("TIMESTAMP '{}'", timestamp_text(micros)),
            (Value::Bytes(_), Self::Postgres) => format!("'\\x{value}'::bytea"),
            (Value::Bytes(_), _) => format!("X'{value}'"),
        }
    }

    /// A column's value as its [`ColumnType`].
    pub fn read(self, expression: &str, column: &StoredColumn) -> String {
        match self {
            Self::Postgres if column.is_foreign => format!("CAST({expression} AS text)"),
            Self::Mysql { .. } if column.is_foreign => format!("CAST({expression} AS char)"),
            _ => expression.to_owned(),
        }
    }

    /// A value of a column's [`ColumnType`] as the column takes it.
    pub fn write(self, expression: &str, column: &StoredColumn) -> String {
        if self == Self::Postgres && column.is_foreign {
            format!("CAST({expression} AS {})", column.declared)
        } else {
            expression.to_owned()
        }
    }

    /// Whether a user's column equals a value of ours, whatever collation it has. An index on it still serves.
    pub fn equals_exactly(self, stored: &str, ours: &str, column: &StoredColumn) -> String {
        match self {
            _ if !column.column_type.is_text()
                && column.bounds.contains(&super::Bound::SinglePrecision)
                && self != Self::Sqlite =>
            {
                format!("{stored} = CAST({ours} AS {})", if self == Self::Postgres { "real" } else { "float" })
            }
            _ if !column.column_type.is_text() => format!("{stored} = {ours}"),
            Self::Sqlite => format!("{stored} = {ours} AND {stored} = {ours} COLLATE BINARY"),
            // json has no equality, and citext's is not exact.
            Self::Postgres if matches!(column.declared.as_str(), "json" | "xml" | "citext") => {
                format!("CAST({stored} AS text) = {ours}")
            }
            Self::Postgres => format!("{stored} = {}", self.write(ours, column)),
            Self::Mysql { .. } if column.is_foreign => format!("{stored} = {ours}"),
            Self::Mysql { .. } => {
                let bytes = |text: &str| format!("CAST(CONVERT({text} USING utf8mb4) AS binary)");
                let near = column.collation.as_ref().map_or(ours.to_owned(), |(charset, collation)| {
                    format!("CONVERT({ours} USING {charset}) COLLATE {collation}")
                });
                format!("{stored} = {near} AND {} = {}", bytes(stored), bytes(ours))
            }
        }
    }

    /// Sets columns of `table`, known as `m`, from the joined tables `from` where `condition` holds.
    pub fn update(self, table: &TableName, assignments: &[(String, String)], from: &str, condition: &str) -> String {
        let set = |qualifier: &str| {
            assignments
                .iter()
                .map(|(column, value)| format!("{qualifier}{} = {value}", quote(column)))
                .collect::<Vec<_>>()
                .join(", ")
        };
        match self {
            Self::Mysql { .. } => format!("UPDATE {from}\nJOIN {} AS m ON {condition}\nSET {}", table.sql(), set("m.")),
            _ => format!("UPDATE {} AS m\nSET {}\nFROM {from}\nWHERE {condition}", table.sql(), set("")),
        }
    }

    /// Inserts a row of nothing but defaults.
    pub fn insert_defaults(self, table: &TableName) -> String {
        format!(
            "INSERT INTO {} {}",
            table.sql(),
            if matches!(self, Self::Mysql { .. }) { "() VALUES ()" } else { "DEFAULT VALUES" }
        )
    }

    /// Reads the text form that SQLite stores and MySQL sends. Text that is not of the type stays text.
    pub(super) fn parse(text: &str, column_type: ColumnType) -> Value<'_> {
        let instant = || {
            text.parse::<jiff::Timestamp>()
                .map(|instant| instant.as_microsecond())
                .or_else(|_| text.parse().map(time::micros_of))
        };
        let parsed = match column_type {
            ColumnType::Integer | ColumnType::BigInt => text.parse().ok().map(Value::Integer),
            ColumnType::Decimal(..) | ColumnType::Whole | ColumnType::Numeric => {
                crate::value::Decimal::parse(text).map(Value::Decimal)
            }
            ColumnType::Double => text.parse().ok().map(Value::Double),
            ColumnType::Boolean => crate::value::parse_boolean(text).map(Value::Boolean),
            ColumnType::Date => time::Moment::parse(text, time::Notation::Date)
                .and_then(|date| date.days.try_into().ok())
                .map(Value::Date),
            ColumnType::Timestamp if text.len() == 19 => text.parse().ok().map(time::micros_of).map(Value::Timestamp),
            ColumnType::Timestamp => instant().ok().map(Value::Timestamp),
            _ => None,
        };
        parsed.unwrap_or(Value::Text(text))
    }
}
