//! How far a write reaches in MySQL, whose `information_schema` hides what the login has no privilege on.

use indexmap::IndexSet;

use super::Mysql;
use super::catalog::{address, tables_of_view};
use crate::error::{Error, Result};
use crate::shape::table::TableName;
use crate::sql::db::Db;
use crate::sql::engine::cascades::{Cascades, CascadingKey, read_keys, read_table_names};

/// A privilege other than SELECT shows a table's constraints.
const SEES_ALL_KEYS: &str = "SELECT 1 FROM information_schema.user_privileges\n\
    WHERE replace(grantee, char(39 USING utf8mb4), '') = current_user() AND privilege_type IN ('INSERT', 'UPDATE', 'DELETE', 'REFERENCES')";
const TABLES_OPENED: &str = "SELECT sum(CAST(variable_value AS signed)) FROM information_schema.session_status\n\
    WHERE variable_name IN ('table_open_cache_hits', 'table_open_cache_misses')";
/// A regular expression for the use of a table in a statement, in two halves. The name between them is taken literally.
const BEFORE_TABLE_NAME: &str = r#"(?i)\b(into|update|from|join)\s+[`"]?\Q"#;
const AFTER_TABLE_NAME: &str = r"\E\b";

impl Cascades for Mysql {
    /// A view whose query the login may not see is taken to rest on all tables of its database.
    fn base_tables(&self, db: &mut Db, name: &TableName) -> Result<Vec<TableName>> {
        if let Some(tables) = self.known_base_tables(db, name)? {
            return Ok(tables);
        }
        let (_, schema) = address(name);
        let sql = format!(
            "SELECT table_schema, table_name FROM information_schema.tables\n\
             WHERE table_schema = {schema} AND table_type <> 'VIEW'"
        );
        read_table_names(db, &sql)
    }

    fn is_view(&self, db: &mut Db, name: &TableName) -> Result<bool> {
        let (name, schema) = address(name);
        let sql = format!(
            "SELECT 1 FROM information_schema.tables\n\
             WHERE table_schema = {schema} AND table_name = {name} AND table_type = 'VIEW'"
        );
        Ok(db.integer(&sql)?.is_some())
    }

    /// A join of the two catalog views would read the columns of every key on the server.
    fn cascading_keys(&self, db: &mut Db, table: &TableName) -> Result<Vec<CascadingKey>> {
        let (name, schema) = address(table);
        let is_wanted = format!(
            "r.unique_constraint_schema = {schema} AND r.referenced_table_name = {name}\n  \
             AND (r.delete_rule NOT IN ('RESTRICT', 'NO ACTION') OR r.update_rule LIKE 'SET %')"
        );
        let referrers = format!(
            "SELECT DISTINCT constraint_schema, table_name FROM information_schema.referential_constraints r\n\
             WHERE {is_wanted}"
        );
        let mut keys = Vec::new();
        for referrer in read_table_names(db, &referrers)? {
            let (referrer, referrer_schema) = address(&referrer);
            let sql = format!(
                "SELECT k.table_schema, k.table_name, k.constraint_name, k.column_name, k.referenced_column_name,\n  \
                 r.delete_rule NOT IN ('RESTRICT', 'NO ACTION'), r.update_rule LIKE 'SET %'\n\
                 FROM information_schema.referential_constraints r\n\
                 JOIN information_schema.key_column_usage k ON k.constraint_name = r.constraint_name\n\
                 WHERE r.constraint_schema = {referrer_schema} AND r.table_name = {referrer} AND {is_wanted}\n  \
                 AND k.table_schema = {referrer_schema} AND k.table_name = {referrer} AND k.referenced_table_name IS NOT NULL"
            );
            keys.extend(read_keys(db, table, &sql)?);
        }
        Ok(keys)
    }

    /// Before a DELETE, MariaDB opens each table that it could cascade to, and the session counts those. So a DELETE of
    /// no rows shows whether there are more than the visible keys and triggers explain.
    /// MySQL opens none, and so gives no sign.
    fn has_hidden_cascade(&self, db: &mut Db, name: &TableName) -> Result<bool> {
        if !self.is_mariadb || db.integer(SEES_ALL_KEYS)?.is_some() {
            return Ok(false);
        }
        let by_read = tables_opened_by(db, &format!("SELECT 1 FROM {} WHERE 1 = 0", name.sql()))?;
        let by_delete = tables_opened_by(db, &format!("DELETE FROM {} WHERE 1 = 0", name.sql()))?;
        if by_delete <= by_read {
            return Ok(false);
        }
        let mut unvisited = self.known_base_tables(db, name)?.unwrap_or_default();
        let mut visible = IndexSet::new();
        let mut used_by_triggers = IndexSet::new();
        while let Some(table) = unvisited.pop() {
            used_by_triggers.extend(tables_of_delete_triggers(db, &table)?);
            for key in self.cascading_keys(db, &table)? {
                if key.acts_on_delete && visible.insert(key.table.clone()) {
                    unvisited.push(key.table);
                }
            }
        }
        Ok(by_delete - by_read > visible.union(&used_by_triggers).count() as i64)
    }

    fn hides_rows(&self, _: &mut Db, _: &TableName) -> Result<bool> {
        Ok(false)
    }

    fn changed_rows(&self, _: &mut Db, _: &TableName) -> Result<Option<i64>> {
        Ok(None)
    }

    fn failing_on_conflict(&self, _: &mut Db, _: &TableName, statement: String) -> Result<String> {
        Ok(statement)
    }
}

impl Mysql {
    /// `None` if the login may not see the query of a view on the way.
    fn known_base_tables(&self, db: &mut Db, name: &TableName) -> Result<Option<Vec<TableName>>> {
        if !self.is_view(db, name)? {
            let (name, schema) = address(name);
            let sql = format!(
                "SELECT table_schema, table_name FROM information_schema.tables\n\
                 WHERE table_schema = {schema} AND table_name = {name}"
            );
            return read_table_names(db, &sql).map(Some);
        }
        let mut tables = Vec::new();
        for source in tables_of_view(db, name)? {
            let Some(bases) = self.known_base_tables(db, &source)? else { return Ok(None) };
            tables.extend(bases);
        }
        Ok((!tables.is_empty()).then_some(tables))
    }
}

/// The tables of the same database that a table's delete triggers name, if the login may see their bodies.
fn tables_of_delete_triggers(db: &mut Db, table: &TableName) -> Result<Vec<TableName>> {
    let (name, schema) = address(table);
    let sql = format!(
        "SELECT t.table_schema, t.table_name FROM information_schema.triggers g, information_schema.tables t\n\
         WHERE g.event_object_schema = {schema} AND g.event_object_table = {name} AND g.event_manipulation = 'DELETE'\n  \
         AND t.table_schema = {schema} AND t.table_name <> {name}\n  \
         AND g.action_statement REGEXP concat('{BEFORE_TABLE_NAME}', t.table_name, '{AFTER_TABLE_NAME}')"
    );
    read_table_names(db, &sql)
}

/// Runs the statement twice, since the first use of a table also opens the server's tables of statistics.
fn tables_opened_by(db: &mut Db, statement: &str) -> Result<i64> {
    let opened =
        |db: &mut Db| db.integer(TABLES_OPENED)?.ok_or_else(|| Error::internal("MariaDB counts no open tables"));
    db.execute(statement)?;
    let before = opened(db)?;
    db.execute(statement)?;
    Ok(opened(db)? - before)
}
