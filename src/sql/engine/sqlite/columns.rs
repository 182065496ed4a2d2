//! What a SQLite column holds. A declared type is only a hint there, from which the column gets an affinity.

use crate::error::Result;
use crate::shape::table::{Bound, StoredColumn};
use crate::sql::db::Db;
use crate::sql::engine::declared::{Declared, Meaning};
use crate::value::ColumnType::{self, BigInt, Text};

/// `table` and `schema` are SQL.
pub fn describe(db: &mut Db, table: &str, schema: &str) -> Result<Vec<StoredColumn>> {
    let sql = format!(
        "SELECT name, lower(type), \"notnull\", hidden > 1, dflt_value IS NOT NULL OR (pk = 1 AND lower(type) = 'integer'\n  \
         AND NOT EXISTS (SELECT 1 FROM pragma_index_list({table}, {schema}) WHERE origin = 'pk')),\n  \
         CASE WHEN lower(type) = 'any' THEN (SELECT strict FROM pragma_table_list({table}) WHERE schema = {schema}) END\n\
         FROM pragma_table_xinfo({table}, {schema}) ORDER BY cid"
    );
    let rows = db.fetch(&sql, &[Text, Text, BigInt, BigInt, BigInt, BigInt])?;
    let columns = rows.iter().map(|row| {
        let [is_required, is_generated, has_default, is_strict_any] = [2, 3, 4, 5].map(|index| row.integer(index) != 0);
        // In a STRICT table, `any` converts nothing, like no type at all.
        let column = column(row.text(0), if is_strict_any { "" } else { row.text(1) });
        StoredColumn { is_required, is_generated, has_default: has_default || is_generated, ..column }
    });
    Ok(columns.collect())
}

pub fn column(name: &str, declared: &str) -> StoredColumn {
    let declared = Declared::parse(declared);
    if let Some(meaning) = meaning(&declared, name) {
        return declared.column(name, meaning);
    }
    let keeps_text = ["char", "text", "clob", "blob"].iter().any(|kind| declared.text.contains(kind));
    declared.foreign_column(name, if keeps_text { vec![] } else { vec![Bound::NumericAffinity] })
}

fn meaning(declared: &Declared<'_>, name: &str) -> Option<Meaning> {
    use ColumnType as T;
    let has = |part: &str| declared.text.contains(part);
    Some(match (declared.word, declared.sizes.as_slice()) {
        _ if declared.text.ends_with("[]") => return None,
        ("", _) => (T::Numeric, vec![]),
        ("tinyint", [1]) => (T::Boolean, vec![]),
        (word, _) if word.contains("int") => (T::BigInt, vec![]),
        ("numeric" | "decimal", _) => {
            let (column_type, mut bounds) = declared.standard(name)?;
            bounds.push(Bound::FifteenDigits);
            (column_type, bounds)
        }
        ("real" | "float" | "double", _) => (T::Double, vec![]),
        ("char" | "character", &[length]) => (T::Varchar(length), vec![]),
        // Other databases' names. A sync still takes their type from their values, as `NumericAffinity` says.
        ("number" | "dec" | "num" | "money", _) => {
            (declared.decimal(), vec![Bound::FifteenDigits, Bound::NumericAffinity])
        }
        ("unsigned", _) if has("int") => (T::BigInt, vec![Bound::NumericAffinity]),
        _ if has("real") || has("floa") || has("doub") => (T::Double, vec![Bound::NumericAffinity]),
        _ => return declared.standard(name),
    })
}
