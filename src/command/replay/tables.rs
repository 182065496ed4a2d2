//! The main tables of a replay as CSV, the same from run to run.

use std::collections::BTreeMap;

use crate::columnar::file_name;
use crate::error::Result;
use crate::ingest::Report;
use crate::shape::table::TableName;
use crate::sql::db::Db;
use crate::sql::engine::Sqlite;
use crate::store::dump;
use crate::value::Value;

/// Each table's text by the name of its file. A replay's database is always SQLite.
pub fn as_csv(db: &mut Db, report: &Report) -> Result<BTreeMap<String, String>> {
    let mut names = dump::main_tables(db)?;
    names.extend(report.tables.keys().cloned());
    let mut files = BTreeMap::new();
    for name in names {
        let table = TableName::parse(&name);
        let mut columns = Sqlite::steady_columns(db, &table)?;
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

/// NULL is a bare empty field and empty text is `""`, which no CSV writer at hand tells apart.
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
