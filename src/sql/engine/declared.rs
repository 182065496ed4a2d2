//! Parses a column's declared type, and maps the type names that the engines have in common.

use crate::table::{ColumnLimit, StoredColumn};
use crate::value::ColumnType;

/// The type that holds a column's values, and the bounds outside which the column would refuse or change a value.
pub type TypeMapping = (ColumnType, Vec<ColumnLimit>);

pub struct DeclaredType<'a> {
    /// The whole declaration, such as `numeric(8,2)` or `int(10) unsigned`.
    pub text: &'a str,
    /// The first word of the declaration.
    pub word: &'a str,
    /// The text in parentheses.
    pub arguments: &'a str,
    /// The arguments that are non-negative integers.
    pub sizes: Vec<u32>,
}

impl<'a> DeclaredType<'a> {
    pub fn parse(text: &'a str) -> Self {
        let word = text.split(['(', ' ']).next().unwrap_or_default();
        let arguments = text.split(['(', ')']).nth(1).unwrap_or_default();
        let sizes = arguments.split(',').filter_map(|size| size.trim().parse().ok()).collect();
        Self { text, word, arguments, sizes }
    }

    pub fn is_unsigned(&self) -> bool {
        self.text.contains("unsigned")
    }

    pub fn integer(&self, bits: u32) -> TypeMapping {
        match self.is_unsigned() {
            true => (ColumnType::BigInt, vec![ColumnLimit::Range(0, (1 << bits) - 1)]),
            false => (ColumnType::Integer, vec![ColumnLimit::Range(-(1 << (bits - 1)), (1 << (bits - 1)) - 1)]),
        }
    }

    pub fn decimal(&self) -> ColumnType {
        match *self.sizes.as_slice() {
            [] => ColumnType::Numeric,
            [precision] => ColumnType::Decimal(precision, 0),
            [precision, scale, ..] => ColumnType::Decimal(precision, scale),
        }
    }

    /// How many digits of a second a time has.
    pub fn places(&self, default: u32) -> u32 {
        self.sizes.first().copied().unwrap_or(default).min(6)
    }

    pub fn tick(&self, default_places: u32) -> ColumnLimit {
        ColumnLimit::TimePrecision(10_i64.pow(6 - self.places(default_places)))
    }

    /// Maps a type name that has no engine-specific meaning. `name` is the column's name.
    pub fn standard(&self, name: &str) -> Option<TypeMapping> {
        use ColumnType as T;
        let not_negative = || self.is_unsigned().then_some(ColumnLimit::Range(0, i64::MAX)).into_iter().collect();
        Some(match (self.word, self.sizes.as_slice()) {
            ("boolean" | "bool", _) | ("tinyint", [1]) => (T::Boolean, vec![]),
            ("tinyint", _) => self.integer(8),
            ("smallint", _) => self.integer(16),
            ("mediumint", _) => self.integer(24),
            ("int" | "integer", _) => self.integer(32),
            ("bigint", _) => (T::BigInt, not_negative()),
            ("numeric" | "decimal", _) => (self.decimal(), not_negative()),
            ("real" | "float", _) => (T::Double, vec![ColumnLimit::SinglePrecision]),
            ("double", _) => (T::Double, vec![]),
            ("char" | "character", &[length]) if !self.text.contains("varying") => {
                (T::Varchar(length), vec![ColumnLimit::Padded])
            }
            ("char" | "character" | "varchar" | "nchar" | "nvarchar", sizes) => {
                (sizes.first().map_or(T::Text, |&length| T::Varchar(length)), vec![])
            }
            ("tinytext", _) => (T::Text, vec![ColumnLimit::Bytes(255)]),
            ("mediumtext", _) => (T::Text, vec![ColumnLimit::Bytes(16_777_215)]),
            ("text" | "longtext" | "clob", _) => (T::Text, vec![]),
            ("date", _) => (T::Date, vec![]),
            ("timestamp" | "timestamptz" | "datetime", _) => (T::Timestamp, vec![self.tick(6)]),
            ("bytea" | "blob" | "binary", _) if name == "_hash" => (T::Checksum, vec![]),
            ("tinyblob", _) => (T::Binary, vec![ColumnLimit::Bytes(255)]),
            ("mediumblob", _) => (T::Binary, vec![ColumnLimit::Bytes(16_777_215)]),
            ("bytea" | "blob" | "longblob" | "binary" | "varbinary", _) => (T::Binary, vec![]),
            _ => return None,
        })
    }

    pub fn column(&self, name: &str, mapping: TypeMapping) -> StoredColumn {
        let (column_type, bounds) = mapping;
        StoredColumn { declared: self.text.to_owned(), limits: bounds, ..StoredColumn::new(name, column_type) }
    }

    /// A column whose values are written and read as text.
    pub fn foreign_column(&self, name: &str, bounds: Vec<ColumnLimit>) -> StoredColumn {
        StoredColumn { is_foreign: true, ..self.column(name, (ColumnType::Text, bounds)) }
    }
}
