//! Maps SQLite's columns to column types and bounds. A declared type only determines a column's affinity.

use crate::error::Result;
use crate::sql::Literal;
use crate::sql::db::Db;
use crate::sql::engine::catalog::is_true;
use crate::sql::engine::declared::{DeclaredType, TypeMapping};
use crate::table::{ColumnLimit, StoredColumn};
use crate::value::ColumnType::{self, BigInt, Text};

pub fn describe(db: &mut Db, table: Literal<'_>, schema: Literal<'_>) -> Result<Vec<StoredColumn>> {
    let query = sql!(
        "SELECT name, lower(type), \"notnull\", hidden > 1,
           dflt_value IS NOT NULL OR (pk = 1 AND lower(type) = 'integer'
             AND NOT EXISTS (SELECT 1 FROM pragma_index_list({table}, {schema}) WHERE origin = 'pk')),
           CASE WHEN lower(type) = 'any'
             THEN (SELECT strict FROM pragma_table_list({table}) WHERE schema = {schema}) END
         FROM pragma_table_xinfo({table}, {schema}) ORDER BY cid",
        table,
        schema
    );
    let mut columns = Vec::new();
    for row in db.fetch(&query, &[Text, Text, BigInt, BigInt, BigInt, BigInt])?.iter() {
        // A name that is not UTF-8 cannot be mapped, but must not make the other columns unusable.
        let name = row.get(0).as_text().unwrap_or_default();
        // In a STRICT table, `any` converts nothing, like no type at all.
        let is_strict_any = is_true(row, 5);
        let mut column = column(name, if is_strict_any { "" } else { row.text(1)? });
        column.is_required = is_true(row, 2);
        column.is_generated = is_true(row, 3);
        column.has_default = is_true(row, 4) || column.is_generated;
        columns.push(column);
    }
    Ok(columns)
}

pub fn column(name: &str, declared: &str) -> StoredColumn {
    let declared = DeclaredType::parse(declared);
    if let Some(mapping) = mapping(&declared, name) {
        return declared.column(name, mapping);
    }
    let keeps_text = ["char", "text", "clob", "blob"].iter().any(|kind| declared.text.contains(kind));
    declared.foreign_column(name, if keeps_text { vec![] } else { vec![ColumnLimit::NumericAffinity] })
}

fn mapping(declared: &DeclaredType<'_>, name: &str) -> Option<TypeMapping> {
    use ColumnType as T;
    let has = |part: &str| declared.text.contains(part);
    Some(match (declared.word, declared.sizes.as_slice()) {
        _ if declared.text.ends_with("[]") => return None,
        ("", _) => (T::Numeric, vec![]),
        ("tinyint", [1]) => (T::Boolean, vec![]),
        (word, _) if word.contains("int") => (T::BigInt, vec![]),
        ("numeric" | "decimal", _) => {
            let (column_type, mut bounds) = declared.standard(name)?;
            bounds.push(ColumnLimit::FifteenDigits);
            (column_type, bounds)
        }
        ("real" | "float" | "double", _) => (T::Double, vec![]),
        ("char" | "character", &[length]) => (T::Varchar(length), vec![]),
        // Type names from other databases. A sync still takes their type from their values, as `NumericAffinity` says.
        ("number" | "dec" | "num" | "money", _) => {
            (declared.decimal(), vec![ColumnLimit::FifteenDigits, ColumnLimit::NumericAffinity])
        }
        ("unsigned", _) if has("int") => (T::BigInt, vec![ColumnLimit::NumericAffinity]),
        _ if has("real") || has("floa") || has("doub") => (T::Double, vec![ColumnLimit::NumericAffinity]),
        _ => return declared.standard(name),
    })
}
