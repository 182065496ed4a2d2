//! The pieces of SQL that the engines spell differently. MySQL sessions run with `ANSI_QUOTES` and
//! `NO_BACKSLASH_ESCAPES`, so names and strings are quoted in the standard way on all of them.

use super::{Collation, StoredColumn, TableName, mysql, postgres, sqlite};
use crate::value::{ColumnType, Value, time};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Sqlite,
    Postgres,
    Mysql { is_mariadb: bool, packet_bytes: usize, requires_primary_key: bool },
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

    /// Whether one connection takes rows at well under the speed of the parser.
    pub fn takes_rows_slowly(self) -> bool {
        matches!(self, Self::Mysql { .. })
    }

    /// Whether it compares times that are stored as text, in any of ISO 8601's usual notations.
    pub fn reads_times_in_text(self) -> bool {
        self == Self::Sqlite
    }

    /// Whether it checks a foreign key as each row goes in, and not at the end of the statement.
    pub fn checks_keys_row_by_row(self) -> bool {
        matches!(self, Self::Mysql { .. })
    }

    /// How many tables one query may join.
    pub fn max_joins(self) -> usize {
        if self == Self::Postgres { usize::MAX } else { 61 }
    }

    pub(super) fn current_schema(self) -> &'static str {
        match self {
            Self::Sqlite => "'main'",
            Self::Postgres => "current_schema()::text",
            Self::Mysql { .. } => "database()",
        }
    }

    /// SQL for the schema that holds the ledger, or will.
    pub(super) fn ledger_schema(self) -> &'static str {
        if self == Self::Postgres { postgres::catalog::LEDGER_SCHEMA } else { self.current_schema() }
    }

    pub fn literal(self, value: Value<'_>) -> String {
        match (value, self) {
            (Value::Null, _) => "NULL".to_owned(),
            (Value::Text(text), Self::Sqlite) if text.contains('\0') => {
                format!("CAST(X'{}' AS text)", Value::Bytes(text.as_bytes()))
            }
            (Value::Text(text), _) => text_literal(text),
            // SQLite's own reading of a long numeral may be off by one bit.
            (Value::Double(number), Self::Sqlite) if number.is_finite() => format!("xmlstage_real('{number:e}')"),
            (Value::Decimal(number), Self::Sqlite)
                if number.to_integer().is_none() && sqlite::as_real(number).is_none() =>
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
        let has_other_collation = match &column.collation {
            Some(Collation::Mysql { name, .. }) => name != self.collation(),
            other => other.is_some(),
        };
        match self {
            Self::Postgres if has_other_collation => format!("CAST({expression} AS text) COLLATE \"default\""),
            Self::Postgres if column.is_foreign => format!("CAST({expression} AS text)"),
            Self::Mysql { .. } if mysql::columns::is_bit(column) => format!("({expression} + 0)"),
            // Two binary collations do not mix, so text is given ours.
            Self::Mysql { .. } if column.is_foreign || has_other_collation => {
                format!("CAST({expression} AS char) COLLATE {}", self.collation())
            }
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

    /// Text that is known to be a value of the column's type, as such a value.
    pub fn parsed_for(self, expression: &str, column: &StoredColumn) -> String {
        if self == Self::Postgres {
            format!("CAST({expression} AS {})", column.declared)
        } else {
            expression.to_owned()
        }
    }

    /// A value of ours as a user's column compares it, which may overlook case or accents.
    pub fn collated(self, ours: &str, column: &StoredColumn) -> String {
        match &column.collation {
            Some(Collation::Mysql { charset, name }) => format!("CONVERT({ours} USING {charset}) COLLATE {name}"),
            Some(Collation::Nondeterministic(name)) => format!("{} COLLATE {name}", self.write(ours, column)),
            None if self != Self::Sqlite && column.bounds.contains(&super::Bound::SinglePrecision) => {
                format!("CAST({ours} AS {})", if self == Self::Postgres { "real" } else { "float" })
            }
            None => self.write(ours, column),
        }
    }

    /// That a column has one of some literal values, by its own collation and so by its index.
    pub fn is_among(self, column: &StoredColumn, literals: &[&str]) -> String {
        let name = quote(&column.name);
        match column.is_foreign {
            true => format!("{} IN ({})", self.read(&name, column), literals.join(", ")),
            false => format!(
                "{name} IN ({})",
                literals.iter().map(|literal| self.collated(literal, column)).collect::<Vec<_>>().join(", ")
            ),
        }
    }

    /// A user's column in a form that sorts along with our values. In SQLite an instant is text, often with a T and a Z.
    pub fn ordered(self, expression: &str, column: &StoredColumn) -> String {
        let is_text = self == Self::Sqlite && column.column_type == ColumnType::Timestamp;
        if is_text { format!("rtrim(replace({expression}, 'T', ' '), 'Z')") } else { expression.to_owned() }
    }

    /// An expression that sorts as the values of this type do.
    pub fn sort_key(self, expression: &str, column_type: ColumnType) -> String {
        match self {
            Self::Sqlite if sqlite::order::needs_key(column_type) => sqlite::order::key(expression),
            _ => expression.to_owned(),
        }
    }

    /// That a value of this type is not below `floor`. An index on the value still serves.
    pub fn is_at_least(self, expression: &str, floor: &str, column_type: ColumnType) -> String {
        match self {
            Self::Sqlite if sqlite::order::needs_key(column_type) => sqlite::order::is_at_least(expression, floor),
            _ => format!("{expression} >= {floor}"),
        }
    }

    /// MySQL's collation that compares byte for byte, trailing spaces included.
    pub(super) fn collation(self) -> &'static str {
        if matches!(self, Self::Mysql { is_mariadb: true, .. }) { "utf8mb4_nopad_bin" } else { "utf8mb4_0900_bin" }
    }

    /// Whether a user's column equals a value of ours, whatever collation it has. An index on it still serves.
    pub fn equals_exactly(self, stored: &str, ours: &str, column: &StoredColumn) -> String {
        let near = format!("{stored} = {}", self.collated(ours, column));
        match self {
            Self::Postgres => postgres::columns::equals_exactly(stored, ours, column, near),
            Self::Mysql { .. } => mysql::columns::equals_exactly(stored, ours, column, near),
            Self::Sqlite if column.is_foreign || !column.column_type.is_text() => near,
            Self::Sqlite => format!("{near} AND {near} COLLATE BINARY"),
        }
    }

    /// Whether writing a value of ours would leave a user's column as it is. No index need serve.
    pub fn is_same(self, stored: &str, ours: &str, column: &StoredColumn) -> String {
        match self {
            Self::Postgres if column.column_type.is_text() => postgres::columns::is_same(stored, ours, column),
            _ => self.equals_exactly(stored, ours, column),
        }
    }

    /// That a user's column would cut, pad or round a value of ours, where only the database can tell.
    pub fn would_change(self, ours: &str, column: &StoredColumn) -> Option<String> {
        match self {
            Self::Postgres => postgres::columns::would_change(ours, column),
            Self::Sqlite | Self::Mysql { .. } => None,
        }
    }

    /// What to group values of ours by, to find those that a unique index on a user's column takes for equal.
    pub fn grouping_key(self, ours: &str, column: &StoredColumn) -> String {
        match self {
            Self::Mysql { .. } => mysql::columns::grouping_key(self.collated(ours, column), column),
            Self::Sqlite | Self::Postgres => self.collated(ours, column),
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

    /// `condition` must not select from the table itself.
    pub fn delete(self, table: &TableName, condition: &str) -> String {
        // MariaDB turns subqueries into joins only in the form for several tables.
        let named = if matches!(self, Self::Mysql { .. }) { format!(" {}", table.sql()) } else { String::new() };
        format!("DELETE{named} FROM {} WHERE {condition}", table.sql())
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
