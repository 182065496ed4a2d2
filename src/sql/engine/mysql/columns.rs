//! Maps MySQL's columns to column types and bounds.

use crate::error::Result;
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::sql::engine::catalog::is_true;
use crate::sql::engine::declared::{DeclaredType, TypeMapping};
use crate::table::{Collation, ColumnLimit, StoredColumn, TextFormat};
use crate::value::ColumnType::{self, BigInt, Text};
use crate::value::time::MICROS_PER_SECOND;

/// MySQL would read `1030` as ten minutes and a half, and drop a date before the time.
static TIME: TextFormat = TextFormat::new(
    r"-?((\d{1,2} )?\d{1,3}:[0-5]\d(:[0-5]\d(\.\d+)?)?|\d\d[0-5]\d[0-5]\d(\.\d+)?)",
    "a time such as 10:30:00, with no date and no zone",
);
/// MySQL would choose a century for a year of two digits, and round a fraction.
static YEAR: TextFormat =
    TextFormat::new(r"0000|190[1-9]|19[1-9]\d|20\d\d|21[0-4]\d|215[0-5]", "a year of four digits from 1901 to 2155");

/// Describes the columns of the table that meets `is_table`, a condition on `information_schema.columns`.
pub fn describe(db: &mut Db, is_table: &Sql) -> Result<Vec<StoredColumn>> {
    // MariaDB reports the text `NULL` as the default of a nullable column that has none.
    let query = sql!(
        "SELECT column_name, column_type, is_nullable = 'NO',
           (column_default IS NOT NULL AND (is_nullable = 'NO' OR column_default <> 'NULL')) OR extra <> '',
           coalesce(generation_expression, '') <> '', character_set_name, collation_name,
           lower(extra) LIKE '%on update%'
         FROM information_schema.columns WHERE {is_table} ORDER BY ordinal_position",
        is_table
    );
    let mut columns = Vec::new();
    for row in db.fetch(&query, &[Text, Text, BigInt, BigInt, BigInt, Text, Text, BigInt])?.iter() {
        let mut column = column(row.text(0)?, row.text(1)?);
        column.is_required = is_true(row, 2);
        column.has_default = is_true(row, 3);
        column.is_generated = is_true(row, 4);
        column.is_set_on_update = is_true(row, 7);
        if let (Some(charset), Some(name)) = (row.get(5).as_text(), row.get(6).as_text()) {
            column.limits.extend((charset != "utf8mb4").then(|| ColumnLimit::CharacterSet(charset.to_owned())));
            column.collation = Some(Collation::OfCharset { charset: charset.to_owned(), name: name.to_owned() });
        }
        columns.push(column);
    }
    Ok(columns)
}

pub fn column(name: &str, declared: &str) -> StoredColumn {
    let declared = DeclaredType::parse(declared);
    if let Some(mapping) = mapping(&declared, name) {
        return declared.column(name, mapping);
    }
    let bounds = match declared.word {
        "uuid" => vec![ColumnLimit::Uuid],
        "time" => vec![ColumnLimit::DecimalPlaces(declared.places(0) as usize), ColumnLimit::Format(&TIME)],
        "year" => vec![ColumnLimit::Format(&YEAR)],
        "set" => vec![ColumnLimit::SetOf(labels(&declared))],
        "json" => vec![ColumnLimit::Json { has_exact_numbers: false }],
        _ => vec![],
    };
    declared.foreign_column(name, bounds)
}

fn mapping(declared: &DeclaredType<'_>, name: &str) -> Option<TypeMapping> {
    use ColumnType as T;
    Some(match (declared.word, declared.sizes.as_slice()) {
        // Text would be stored as its bytes, so `10` as 0x3130.
        ("bit", [1]) => (T::Boolean, vec![]),
        ("bit", &[bits @ ..64]) => (T::BigInt, vec![ColumnLimit::Range(0, i64::MAX >> (63 - bits))]),
        ("bit", _) => (T::Decimal(20, 0), vec![ColumnLimit::Range(0, i64::MAX)]),
        ("float", &[_, scale]) => {
            (T::Double, vec![ColumnLimit::SinglePrecision, ColumnLimit::DecimalPlaces(scale as usize)])
        }
        ("double", &[_, scale]) => (T::Double, vec![ColumnLimit::DecimalPlaces(scale as usize)]),
        ("text", _) => (T::Text, vec![ColumnLimit::Bytes(65_535)]),
        ("enum", _) => (T::Text, vec![ColumnLimit::OneOf(labels(declared))]),
        ("timestamp", _) => {
            let range = ColumnLimit::Range(MICROS_PER_SECOND, i64::from(i32::MAX) * MICROS_PER_SECOND);
            (T::Timestamp, vec![declared.tick(0), range])
        }
        ("datetime", _) => (T::Timestamp, vec![declared.tick(0)]),
        ("binary", &[length]) if name != "_hash" => (T::Binary, vec![ColumnLimit::ExactBytes(length as usize)]),
        ("varbinary", &[length]) => (T::Binary, vec![ColumnLimit::Bytes(length as usize)]),
        ("blob", _) if name != "_hash" => (T::Binary, vec![ColumnLimit::Bytes(65_535)]),
        _ => return declared.standard(name),
    })
}

/// The labels of `enum('a','b')` or `set('a','b')`.
fn labels(declared: &DeclaredType<'_>) -> Vec<String> {
    let list = declared.text.split_once("('").and_then(|(_, list)| list.strip_suffix("')")).unwrap_or_default();
    list.split("','").map(|label| label.replace("''", "'")).collect()
}
