//! What a MySQL column holds.

use crate::error::Result;
use crate::shape::table::{Bound, Collation, Spelling, StoredColumn};
use crate::sql::db::Db;
use crate::sql::engine::declared::{Declared, Meaning};
use crate::value::ColumnType::{self, BigInt, Text};
use crate::value::time::MICROS_PER_SECOND;

/// MySQL would read `1030` as ten minutes and a half, and drop a date before the time.
static TIME: Spelling = Spelling::new(
    r"-?((\d{1,2} )?\d{1,3}:[0-5]\d(:[0-5]\d(\.\d+)?)?|\d\d[0-5]\d[0-5]\d(\.\d+)?)",
    "a time such as 10:30:00, with no date and no zone",
);
/// It would choose a century for a year of two digits, and round a fraction.
static YEAR: Spelling =
    Spelling::new(r"0000|190[1-9]|19[1-9]\d|20\d\d|21[0-4]\d|215[0-5]", "a year of four digits from 1901 to 2155");

/// `table` and `schema` are SQL. For a column that takes NULL and has no default, MariaDB gives the text `NULL` as that.
pub fn describe(db: &mut Db, table: &str, schema: &str) -> Result<Vec<StoredColumn>> {
    let sql = format!(
        "SELECT column_name, column_type, is_nullable = 'NO',\n  \
         (column_default IS NOT NULL AND (is_nullable = 'NO' OR column_default <> 'NULL')) OR extra <> '',\n  \
         coalesce(generation_expression, '') <> '', character_set_name, collation_name, lower(extra) LIKE '%on update%'\n\
         FROM information_schema.columns WHERE table_schema = {schema} AND table_name = {table} ORDER BY ordinal_position"
    );
    let rows = db.fetch(&sql, &[Text, Text, BigInt, BigInt, BigInt, Text, Text, BigInt])?;
    let columns = rows.iter().map(|row| {
        let [is_required, has_default, is_generated] = [2, 3, 4].map(|index| row.integer(index) != 0);
        let mut column = StoredColumn { is_required, has_default, is_generated, ..column(row.text(0), row.text(1)) };
        column.is_set_on_update = row.integer(7) != 0;
        if let (Some(charset), Some(name)) = (row.get(5).as_text(), row.get(6).as_text()) {
            column.bounds.extend((charset != "utf8mb4").then(|| Bound::CharacterSet(charset.to_owned())));
            column.collation = Some(Collation::OfCharset { charset: charset.to_owned(), name: name.to_owned() });
        }
        column
    });
    Ok(columns.collect())
}

pub fn column(name: &str, declared: &str) -> StoredColumn {
    let declared = Declared::parse(declared);
    if let Some(meaning) = meaning(&declared, name) {
        return declared.column(name, meaning);
    }
    let bounds = match declared.word {
        "uuid" => vec![Bound::Uuid],
        "time" => vec![Bound::Places(declared.places(0) as usize), Bound::Spelling(&TIME)],
        "year" => vec![Bound::Spelling(&YEAR)],
        "set" => vec![Bound::SomeOf(labels(&declared))],
        "json" => vec![Bound::Json { has_exact_numbers: false }],
        _ => vec![],
    };
    declared.foreign_column(name, bounds)
}

fn meaning(declared: &Declared<'_>, name: &str) -> Option<Meaning> {
    use ColumnType as T;
    Some(match (declared.word, declared.sizes.as_slice()) {
        // Text would be stored as its bytes, so `10` as 0x3130.
        ("bit", [1]) => (T::Boolean, vec![]),
        ("bit", &[bits @ ..64]) => (T::BigInt, vec![Bound::Range(0, i64::MAX >> (63 - bits))]),
        ("bit", _) => (T::Decimal(20, 0), vec![Bound::Range(0, i64::MAX)]),
        ("float", &[_, scale]) => (T::Double, vec![Bound::SinglePrecision, Bound::Places(scale as usize)]),
        ("double", &[_, scale]) => (T::Double, vec![Bound::Places(scale as usize)]),
        ("text", _) => (T::Text, vec![Bound::Bytes(65_535)]),
        ("enum", _) => (T::Text, vec![Bound::OneOf(labels(declared))]),
        ("timestamp", _) => {
            let range = Bound::Range(MICROS_PER_SECOND, i64::from(i32::MAX) * MICROS_PER_SECOND);
            (T::Timestamp, vec![declared.tick(0), range])
        }
        ("datetime", _) => (T::Timestamp, vec![declared.tick(0)]),
        ("binary", &[length]) if name != "_hash" => (T::Binary, vec![Bound::ExactBytes(length as usize)]),
        ("varbinary", &[length]) => (T::Binary, vec![Bound::Bytes(length as usize)]),
        ("blob", _) if name != "_hash" => (T::Binary, vec![Bound::Bytes(65_535)]),
        _ => return declared.standard(name),
    })
}

/// Those of `enum('a','b')` or `set('a','b')`.
fn labels(declared: &Declared<'_>) -> Vec<String> {
    let list = declared.text.split_once("('").and_then(|(_, list)| list.strip_suffix("')")).unwrap_or_default();
    list.split("','").map(|label| label.replace("''", "'")).collect()
}
