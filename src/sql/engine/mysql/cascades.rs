//! Finds cascades and base tables in MySQL, whose `information_schema` hides what the login has no privilege on.

use indexmap::IndexSet;

use super::Mysql;
use super::catalog::{is_named, is_named_in, schema_of, tables_of_view};
use crate::error::{Error, Result};
use crate::sql::db::Db;
use crate::sql::engine::cascades::{Cascades, CascadingKey, read_keys};
use crate::sql::engine::catalog::read_table_names;
use crate::sql::{Literal, Sql};
use crate::table::TableName;

const SELECT_TABLES: &str = "SELECT table_schema, table_name FROM information_schema.tables";
/// A global privilege other than SELECT makes every table's constraints visible.
const SEES_ALL_KEYS: &str = "SELECT 1 FROM information_schema.user_privileges
    WHERE replace(grantee, char(39 USING utf8mb4), '') = current_user()
      AND privilege_type IN ('INSERT', 'UPDATE', 'DELETE', 'REFERENCES')";
const TABLES_OPENED: &str = "SELECT sum(CAST(variable_value AS signed)) FROM information_schema.session_status
    WHERE variable_name IN ('table_open_cache_hits', 'table_open_cache_misses')";
/// The two halves of a regular expression for a table's use in a statement. The name in between matches literally.
const BEFORE_TABLE_NAME: &str = r#"(?i)\b(into|update|from|join)\s+[`"]?\Q"#;
const AFTER_TABLE_NAME: &str = r"\E\b";

impl Cascades for Mysql {
    /// A view whose query the login may not see is assumed to read all tables of its database.
    fn base_tables(&self, db: &mut Db, name: &TableName) -> Result<Vec<TableName>> {
        if let Some(tables) = self.known_base_tables(db, name)? {
            return Ok(tables);
        }
        let schema = schema_of(name);
        read_table_names(
            db,
            &sql!("{SELECT_TABLES} WHERE table_schema = {schema} AND table_type <> 'VIEW'", SELECT_TABLES, schema),
        )
    }

    fn is_view(&self, db: &mut Db, name: &TableName) -> Result<bool> {
        db.exists(&sql!("SELECT 1 FROM information_schema.tables WHERE {} AND table_type = 'VIEW'", is_named(name)))
    }

    /// Queries each referring table in turn, since one join of the two catalog views would read the columns of every
    /// key on the server.
    fn cascading_keys(&self, db: &mut Db, table: &TableName) -> Result<Vec<CascadingKey>> {
        let cascades_from_table = sql!(
            "{} AND (r.delete_rule NOT IN ('RESTRICT', 'NO ACTION') OR r.update_rule LIKE 'SET %')",
            is_named_in(table, "r.unique_constraint_schema", "r.referenced_table_name")
        );
        let referrers = sql!(
            "SELECT DISTINCT constraint_schema, table_name FROM information_schema.referential_constraints r
             WHERE {cascades_from_table}",
            cascades_from_table
        );
        let mut keys = Vec::new();
        for referrer in read_table_names(db, &referrers)? {
            let query = sql!(
                "SELECT k.table_schema, k.table_name, k.constraint_name, k.column_name, k.referenced_column_name,
                   r.delete_rule NOT IN ('RESTRICT', 'NO ACTION'), r.update_rule LIKE 'SET %'
                 FROM information_schema.referential_constraints r
                 JOIN information_schema.key_column_usage k ON k.constraint_name = r.constraint_name
                 WHERE {} AND {cascades_from_table} AND {} AND k.referenced_table_name IS NOT NULL",
                is_named_in(&referrer, "r.constraint_schema", "r.table_name"),
                is_named_in(&referrer, "k.table_schema", "k.table_name"),
                cascades_from_table
            );
            keys.extend(read_keys(db, table, &query)?);
        }
        Ok(keys)
    }

    /// Before a DELETE, MariaDB opens each table that it could cascade to, and counts them per session. So a DELETE
    /// of no rows shows whether more tables are affected than the visible keys and triggers explain.
    /// MySQL opens none, so a hidden cascade cannot be detected there.
    fn has_hidden_cascade(&self, db: &mut Db, name: &TableName) -> Result<bool> {
        if !self.is_mariadb || db.exists(&Sql::of(SEES_ALL_KEYS))? {
            return Ok(false);
        }
        let by_read = tables_opened_by(db, &sql!("SELECT 1 FROM {name} WHERE 1 = 0", name))?;
        let by_delete = tables_opened_by(db, &sql!("DELETE FROM {name} WHERE 1 = 0", name))?;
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

    fn has_row_security(&self, _: &mut Db, _: &TableName) -> Result<bool> {
        Ok(false)
    }

    fn changed_rows(&self, _: &mut Db, _: &TableName) -> Result<Option<i64>> {
        Ok(None)
    }

    fn failing_on_conflict(&self, _: &mut Db, _: &TableName, statement: Sql) -> Result<Sql> {
        Ok(statement)
    }
}

impl Mysql {
    /// The base tables of `name`, or `None` if the login may not see the query of a view involved.
    fn known_base_tables(&self, db: &mut Db, name: &TableName) -> Result<Option<Vec<TableName>>> {
        if !self.is_view(db, name)? {
            return read_table_names(db, &sql!("{SELECT_TABLES} WHERE {}", is_named(name), SELECT_TABLES)).map(Some);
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
    let query = sql!(
        "SELECT t.table_schema, t.table_name FROM information_schema.triggers g, information_schema.tables t
         WHERE g.event_object_schema = {schema} AND g.event_object_table = {name} AND g.event_manipulation = 'DELETE'
           AND t.table_schema = {schema} AND t.table_name <> {name}
           AND g.action_statement REGEXP concat('{BEFORE_TABLE_NAME}', t.table_name, '{AFTER_TABLE_NAME}')",
        BEFORE_TABLE_NAME,
        AFTER_TABLE_NAME,
        schema = schema_of(table),
        name = Literal(&table.name)
    );
    read_table_names(db, &query)
}

/// Counts the tables that a statement opens. A warm-up run comes first, since the first use of a table also opens
/// the server's statistics tables.
fn tables_opened_by(db: &mut Db, statement: &Sql) -> Result<i64> {
    let opened = |db: &mut Db| {
        db.integer(&Sql::of(TABLES_OPENED))?.ok_or_else(|| Error::internal("MariaDB counts no open tables"))
    };
    db.execute(statement)?;
    let before = opened(db)?;
    db.execute(statement)?;
    Ok(opened(db)? - before)
}
