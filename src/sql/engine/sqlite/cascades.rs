//! The foreign keys, views and conflict clauses of a SQLite database. Its login sees everything.

use super::Sqlite;
use crate::error::Result;
use crate::shape::table::TableName;
use crate::sql::db::Db;
use crate::sql::engine::cascades::{Cascades, CascadingKey, read_keys, read_table_names};
use crate::sql::text_literal;

/// `reached` has the table or view, and whatever a view's query or triggers mention by name.
fn with_reached(name: &TableName) -> String {
    format!(
        "WITH RECURSIVE reached (name, type, sql) AS (\n  \
         SELECT name, type, sql FROM sqlite_schema WHERE type IN ('table', 'view') AND name = {} COLLATE NOCASE\n  \
         UNION SELECT t.name, t.type, t.sql FROM reached v\n  \
         JOIN sqlite_schema d ON v.type = 'view' AND d.tbl_name = v.name COLLATE NOCASE\n  \
         JOIN sqlite_schema t ON t.type IN ('table', 'view') AND instr(lower(d.sql), lower(t.name)) > 0)\n",
        text_literal(&name.name)
    )
}

impl Cascades for Sqlite {
    fn base_tables(&self, db: &mut Db, name: &TableName) -> Result<Vec<TableName>> {
        read_table_names(db, &format!("{}SELECT NULL, name FROM reached WHERE type = 'table'", with_reached(name)))
    }

    fn is_view(&self, db: &mut Db, name: &TableName) -> Result<bool> {
        let name = text_literal(&name.name);
        let sql = format!("SELECT 1 FROM sqlite_schema WHERE type = 'view' AND name = {name} COLLATE NOCASE");
        Ok(db.integer(&sql)?.is_some())
    }

    fn cascading_keys(&self, db: &mut Db, table: &TableName) -> Result<Vec<CascadingKey>> {
        let name = text_literal(&table.name);
        let sql = format!(
            "SELECT NULL, t.name, k.id, k.\"from\",\n  \
             coalesce(k.\"to\", (SELECT name FROM pragma_table_info({name}) WHERE pk = k.seq + 1)),\n  \
             k.on_delete NOT IN ('RESTRICT', 'NO ACTION'), k.on_update LIKE 'SET %'\n\
             FROM sqlite_schema t, pragma_foreign_key_list(t.name) k\n\
             WHERE t.type = 'table' AND k.\"table\" = {name} COLLATE NOCASE"
        );
        read_keys(db, table, &sql)
    }

    fn has_hidden_cascade(&self, _: &mut Db, _: &TableName) -> Result<bool> {
        Ok(false)
    }

    fn hides_rows(&self, _: &mut Db, _: &TableName) -> Result<bool> {
        Ok(false)
    }

    fn changed_rows(&self, _: &mut Db, _: &TableName) -> Result<Option<i64>> {
        Ok(None)
    }

    /// `OR ABORT` overrides the statements in the table's triggers too, so it is added only where it is needed.
    fn failing_on_conflict(&self, db: &mut Db, name: &TableName, statement: String) -> Result<String> {
        let sql = format!("{}SELECT 1 FROM reached WHERE type = 'table' AND sql LIKE '%conflict%'", with_reached(name));
        match statement.split_once(' ') {
            Some((verb @ ("INSERT" | "UPDATE"), rest)) if db.integer(&sql)?.is_some() => {
                Ok(format!("{verb} OR ABORT {rest}"))
            }
            _ => Ok(statement),
        }
    }
}
