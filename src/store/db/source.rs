//! A database as the source of a sync: the types of what it holds, and how to read each of them exactly.

use super::{Bound, Db, DbUrl, Dialect, StoredColumn, quote};
use crate::error::{Error, Result};
use crate::value::{ColumnType, Value};

const SPATIAL: [&str; 9] = [
    "geometry",
    "point",
    "linestring",
    "polygon",
    "multipoint",
    "multilinestring",
    "multipolygon",
    "geometrycollection",
    "geomcollection",
];

/// A column, with the type that holds its values on any engine.
#[derive(Debug, Clone)]
pub struct Readable {
    pub column: StoredColumn,
    /// What to select, and the type to ask for it as.
    pub sql: String,
    pub read_as: ColumnType,
    /// Its values have no form that another engine could take.
    pub is_opaque: bool,
    /// Its instants may name no zone.
    pub is_zoneless: bool,
    /// A `float` that is read as a `double`, since MySQL would print only six of its digits.
    is_widened: bool,
}

impl Readable {
    /// A value as it was read, as the column means it.
    #[inline]
    pub fn value<'a>(&self, read: Value<'a>) -> Value<'a> {
        match read {
            Value::Double(wide) if self.is_widened => Value::Double((wide as f32).to_string().parse().unwrap_or(wide)),
            _ => read,
        }
    }

    /// MySQL's `boolean` is a `tinyint(1)`, which may also hold other numbers than 0 and 1.
    pub fn is_number_for_boolean(&self) -> bool {
        self.column.column_type == ColumnType::Boolean && self.column.declared.starts_with("tinyint")
    }

    /// Takes such a column for the number that it is.
    pub fn allow_any_number(&mut self) {
        if self.is_number_for_boolean() {
            (self.column.column_type, self.read_as) = (ColumnType::Integer, ColumnType::Integer);
        }
    }
}

impl Db {
    /// Never makes a database. Unless it `is_written`, it needs no more than the right to read.
    pub fn connect_source(url: &DbUrl, is_written: bool) -> Result<Self> {
        if url.is_absent() {
            return Err(Error::Usage(format!("the source {url} does not exist")));
        }
        let mut db = Self::open(url, !is_written)?;
        if matches!(db.dialect, Dialect::Mysql { .. }) {
            // The target may be slower to take rows than the server's usual patience.
            db.execute("SET SESSION net_write_timeout = 3600")?;
        }
        Ok(db)
    }

    /// Runs `work` on one unchanging view of the database.
    pub fn snapshot<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let opening: &[&str] = match self.dialect {
            Dialect::Sqlite => &["BEGIN"],
            Dialect::Postgres => &["BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"],
            Dialect::Mysql { .. } => &[
                "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ",
                "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY",
            ],
        };
        opening.iter().try_for_each(|sql| self.execute(sql).map(drop))?;
        // After an error the connection may be in the middle of a long result, and is of no further use.
        let value = work(self)?;
        self.execute("ROLLBACK").map(|_| value)
    }

    /// The columns of `from`, which is a query in brackets with an alias.
    pub fn describe_query(&mut self, from: &str) -> Result<Vec<StoredColumn>> {
        let described = self.connection.describe(&format!("SELECT * FROM {from}"));
        let mut columns = Vec::new();
        for (name, mut declared) in described? {
            match self.dialect {
                Dialect::Postgres => {
                    let sql = format!("SELECT format_type({declared}, NULL)");
                    declared = self.fetch(&sql, &[ColumnType::Text])?.first().map_or("", |row| row.text(0)).to_owned();
                }
                // The driver takes text with a binary collation for bytes.
                Dialect::Mysql { .. } if declared.ends_with("binary") || declared.ends_with("blob") => {
                    let sql = format!(
                        "SELECT charset(q.{}) = 'binary' FROM (SELECT 1) AS one LEFT JOIN (SELECT * FROM {from} LIMIT 0) AS q ON 1 = 1",
                        quote(&name)
                    );
                    declared = if self.integer(&sql)? == Some(1) { "longblob" } else { "longtext" }.to_owned();
                }
                _ => {}
            }
            columns.push(self.dialect.column(&name, &declared));
        }
        Ok(columns)
    }

    /// `from` is what has the column, for a FROM clause.
    pub fn readable(&mut self, stored: &StoredColumn, from: &str) -> Result<Readable> {
        let is_untyped = stored.declared.is_empty() || stored.bounds.contains(&Bound::NumericAffinity);
        let column_type = match stored.column_type {
            own if self.dialect != Dialect::Sqlite => own,
            _ if is_untyped => self.type_of_values(&quote(&stored.name), from)?,
            // SQLite does not hold its values to their declared sizes.
            ColumnType::Varchar(_) => ColumnType::Text,
            ColumnType::Decimal(..) => ColumnType::Numeric,
            own => own,
        };
        Ok(self.as_declared(&StoredColumn { column_type, ..stored.clone() }))
    }

    /// For a column whose type is to be taken at its word.
    pub fn as_declared(&self, stored: &StoredColumn) -> Readable {
        use ColumnType as T;
        let (name, declared) = (quote(&stored.name), stored.declared.as_str());
        let word = declared.split(['(', ' ']).next().unwrap_or_default();
        let is_mysql = matches!(self.dialect, Dialect::Mysql { .. });
        let is_widened = is_mysql && stored.bounds.contains(&Bound::SinglePrecision);
        let (column_type, sql) = match (self.dialect, stored.column_type) {
            (Dialect::Postgres, _) if declared == "money" => (T::Numeric, format!("CAST({name} AS numeric)")),
            // A cast would add a mask to every address.
            (Dialect::Postgres, own) if declared == "inet" => (own, format!("abbrev({name})")),
            (_, T::Checksum) => (T::Binary, name),
            (_, T::BigInt) if word == "bigint" && declared.contains("unsigned") => (T::Decimal(20, 0), name),
            _ if is_mysql && word == "bit" => (T::Decimal(20, 0), format!("{name} + 0")),
            _ if is_widened => (T::Double, format!("{name} + 0e0")),
            (dialect, own) if stored.is_foreign => (own, dialect.read(&name, stored)),
            (_, own) => (own, name),
        };
        let is_time = column_type == T::Timestamp;
        Readable {
            column: StoredColumn { column_type, ..stored.clone() },
            sql,
            // SQLite's instants are text in any notation, which the converter reads and reports on.
            read_as: if is_time && self.dialect == Dialect::Sqlite { T::Text } else { column_type },
            is_opaque: is_mysql && SPATIAL.contains(&word),
            is_zoneless: is_time
                && (self.dialect == Dialect::Sqlite || word == "datetime" || declared.ends_with("without time zone")),
            is_widened,
        }
    }

    /// For a SQLite column whose declaration does not tell.
    fn type_of_values(&mut self, column: &str, from: &str) -> Result<ColumnType> {
        let sql = format!("SELECT DISTINCT typeof({column}) FROM {from} WHERE {column} IS NOT NULL ORDER BY 1");
        let kinds = self.fetch(&sql, &[ColumnType::Text])?;
        Ok(match kinds.iter().map(|row| row.text(0)).collect::<Vec<&str>>().as_slice() {
            ["integer"] => ColumnType::BigInt,
            ["real"] | ["integer", "real"] => ColumnType::Numeric,
            ["blob", ..] => ColumnType::Binary,
            _ => ColumnType::Text,
        })
    }
}

impl Dialect {
    /// That the first of `columns` which is not NULL is at least `floor`, or that it cannot be compared.
    pub fn is_from(self, columns: &[&Readable], floor: Value<'_>) -> String {
        let (floor, is_time) = (self.literal(floor), matches!(floor, Value::Date(_) | Value::Timestamp(_)));
        let (mut cases, mut earlier) = (Vec::new(), String::new());
        for Readable { sql, column, .. } in columns {
            cases.push(match self {
                // A Julian day is exact only to the millisecond, so two more are read.
                Self::Sqlite if is_time => format!(
                    "{earlier}{sql} IS NOT NULL AND (typeof({sql}) <> 'text' OR coalesce(julianday({sql}) >= julianday({floor}) - 2e-8, 1))"
                ),
                // The zero date sorts before all others.
                Self::Mysql { .. } if is_time => format!("{earlier}({sql} >= {floor} OR {sql} < DATE '0001-01-01')"),
                _ => format!("{earlier}{}", self.is_at_least(sql, &floor, column.column_type)),
            });
            earlier += &format!("{sql} IS NULL AND ");
        }
        cases.push(earlier + "1 = 1");
        cases.iter().map(|case| format!("({case})")).collect::<Vec<_>>().join(" OR ")
    }

    /// SQL for `column` that can be compared with `other`. An audit table often logs every key as text.
    pub fn comparable(self, column: &StoredColumn, other: &StoredColumn) -> String {
        let (name, is_text) = (quote(&column.name), |own: &StoredColumn| own.column_type.is_text() && !own.is_foreign);
        match (self, is_text(column), is_text(other)) {
            (Self::Postgres, true, false) => format!("CAST({name} AS {})", other.declared),
            (Self::Postgres, false, true) => format!("CAST({name} AS text)"),
            _ => name,
        }
    }

    /// Ends a query whose rows nobody else may change until the transaction ends. SQLite has one writer anyway.
    pub fn for_update(self) -> &'static str {
        if self == Self::Sqlite { "" } else { " FOR UPDATE" }
    }
}
