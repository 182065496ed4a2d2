//! Renders the main tables of a replay as deterministic CSV.

use std::collections::BTreeMap;

use crate::columnar::file_name;
use crate::error::Result;
use crate::ingest::Report;
use crate::sql::db::Db;
use crate::sql::engine::Sqlite;
use crate::store::dump;
use crate::table::TableName;
use crate::value::Value;

/// Returns each table's CSV, keyed by file name. A replay's database is always SQLite.
pub fn as_csv(db: &mut Db, report: &Report) -> Result<BTreeMap<String, String>> {
    let mut names = dump::main_tables(db)?;
    names.extend(report.tables.keys().cloned());
    let mut files = BTreeMap::new();
    for name in names {
        let table = TableName::parse(&name);
        let mut columns = Sqlite::deterministic_columns(db, &table)?;
        columns.retain(|column| column != "_hash");
        if columns.is_empty() {
            continue;
        }
        let mut text = line(columns.iter().map(|column| Value::Text(column)));
        dump::sorted_text(db, &table, &columns, &mut |page| {
            text.extend(page.iter().map(|row| line((0..columns.len()).map(|column| row.get(column)))));
            Ok(())
        })?;
        files.insert(file_name(&name) + ".csv", text);
    }
    Ok(files)
}

/// NULL is a bare empty field and empty text is `""`, which the available CSV writers do not distinguish.
fn line<'a>(values: impl Iterator<Item = Value<'a>>) -> String {
    let field = |value: Value<'_>| match value.to_string() {
        text if !value.is_null()
            && (text.is_empty() || text.contains([',', '"', '\n', '\r']) || text.trim() != text) =>
        {
            format!("\"{}\"", text.replace('"', "\"\""))
        }
        text => text,
    };
    values.map(field).collect::<Vec<String>>().join(",") + "\n"
}
