//! Finds cascades, base tables and conflict clauses in SQLite, where no privileges hide anything.

use super::Sqlite;
use crate::error::Result;
use crate::sql::db::Db;
use crate::sql::engine::cascades::{Cascades, CascadingKey, read_keys};
use crate::sql::engine::catalog::read_table_names;
use crate::sql::{Literal, Sql};
use crate::table::TableName;

/// A WITH clause for `reached`: the table or view, and whatever a view's query or triggers mention by name.
fn with_reached(name: &TableName) -> Sql {
    sql!(
        "WITH RECURSIVE reached (name, type, sql) AS (
           SELECT name, type, sql FROM sqlite_schema WHERE type IN ('table', 'view') AND name = {} COLLATE NOCASE
           UNION SELECT t.name, t.type, t.sql FROM reached v
           JOIN sqlite_schema d ON v.type = 'view' AND d.tbl_name = v.name COLLATE NOCASE
           JOIN sqlite_schema t ON t.type IN ('table', 'view') AND instr(lower(d.sql), lower(t.name)) > 0)",
        Literal(&name.name)
    )
}

impl Cascades for Sqlite {
    fn base_tables(&self, db: &mut Db, name: &TableName) -> Result<Vec<TableName>> {
        read_table_names(db, &sql!("{} SELECT NULL, name FROM reached WHERE type = 'table'", with_reached(name)))
    }

    fn is_view(&self, db: &mut Db, name: &TableName) -> Result<bool> {
        let name = Literal(&name.name);
        db.exists(&sql!("SELECT 1 FROM sqlite_schema WHERE type = 'view' AND name = {name} COLLATE NOCASE", name))
    }

    fn cascading_keys(&self, db: &mut Db, table: &TableName) -> Result<Vec<CascadingKey>> {
        let name = Literal(&table.name);
        let query = sql!(
            "SELECT NULL, t.name, k.id, k.\"from\",
               coalesce(k.\"to\", (SELECT name FROM pragma_table_info({name}) WHERE pk = k.seq + 1)),
               k.on_delete NOT IN ('RESTRICT', 'NO ACTION'), k.on_update LIKE 'SET %'
             FROM sqlite_schema t, pragma_foreign_key_list(t.name) k
             WHERE t.type = 'table' AND k.\"table\" = {name} COLLATE NOCASE",
            name
        );
        read_keys(db, table, &query)
    }

    fn has_hidden_cascade(&self, _: &mut Db, _: &TableName) -> Result<bool> {
        Ok(false)
    }

    fn has_row_security(&self, _: &mut Db, _: &TableName) -> Result<bool> {
        Ok(false)
    }

    fn changed_rows(&self, _: &mut Db, _: &TableName) -> Result<Option<i64>> {
        Ok(None)
    }

    /// `OR ABORT` overrides the statements in the table's triggers too, so it is added only where it is needed.
    fn failing_on_conflict(&self, db: &mut Db, name: &TableName, statement: Sql) -> Result<Sql> {
        let has_conflict_clause =
            sql!("{} SELECT 1 FROM reached WHERE type = 'table' AND sql LIKE '%conflict%'", with_reached(name));
        for verb in ["INSERT", "UPDATE"] {
            if let Some(rest) = statement.strip_keyword(verb)
                && db.exists(&has_conflict_clause)?
            {
                return Ok(sql!("{verb} OR ABORT{rest}", verb, rest));
            }
        }
        Ok(statement)
    }
}
