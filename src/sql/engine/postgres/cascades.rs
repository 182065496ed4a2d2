//! Finds cascades and base tables in PostgreSQL. The catalog shows every key, but cascades bypass row security.

use super::Postgres;
use super::catalog::is_named;
use crate::error::Result;
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::sql::engine::cascades::{Cascades, CascadingKey, read_keys};
use crate::sql::engine::catalog::read_table_names;
use crate::table::TableName;

/// A WITH clause for `reached`: the table or view, what its rules read or write, and the tables that inherit from them.
fn with_reached(name: &TableName) -> Sql {
    sql!(
        "WITH RECURSIVE reached (id) AS (
           SELECT c.oid FROM pg_class c WHERE {}
           UNION SELECT next.id FROM reached, LATERAL (
             SELECT inhrelid FROM pg_inherits WHERE inhparent = reached.id
             UNION ALL SELECT refobjid FROM pg_rewrite r
             JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = r.oid
             WHERE ev_class = reached.id AND refclassid = 'pg_class'::regclass) next (id))",
        is_named(name)
    )
}

impl Cascades for Postgres {
    fn base_tables(&self, db: &mut Db, name: &TableName) -> Result<Vec<TableName>> {
        let query = sql!(
            "{} SELECT nspname::text, relname::text
             FROM reached JOIN pg_class c ON c.oid = reached.id JOIN pg_namespace n ON n.oid = relnamespace
             WHERE relkind IN ('r', 'p', 'f') ORDER BY {} DESC",
            with_reached(name),
            is_named(name)
        );
        read_table_names(db, &query)
    }

    fn is_view(&self, db: &mut Db, name: &TableName) -> Result<bool> {
        db.exists(&sql!("SELECT 1 FROM pg_class c WHERE {} AND relkind = 'v'", is_named(name)))
    }

    fn cascading_keys(&self, db: &mut Db, table: &TableName) -> Result<Vec<CascadingKey>> {
        let query = sql!(
            "SELECT nspname::text, r.relname::text, conname::text, a.attname::text, b.attname::text,
               (confdeltype IN ('c', 'n', 'd'))::int, (confupdtype IN ('n', 'd'))::int
             FROM pg_class c JOIN pg_constraint ON confrelid = c.oid AND contype = 'f'
             CROSS JOIN unnest(conkey, confkey) k (referring, referred)
             JOIN pg_attribute a ON a.attrelid = conrelid AND a.attnum = referring
             JOIN pg_attribute b ON b.attrelid = confrelid AND b.attnum = referred
             JOIN pg_class r ON r.oid = conrelid JOIN pg_namespace n ON n.oid = r.relnamespace
             WHERE {}",
            is_named(table)
        );
        read_keys(db, table, &query)
    }

    fn has_hidden_cascade(&self, _: &mut Db, _: &TableName) -> Result<bool> {
        Ok(false)
    }

    fn has_row_security(&self, db: &mut Db, name: &TableName) -> Result<bool> {
        db.exists(&sql!("{} SELECT 1 FROM reached WHERE row_security_active(id)", with_reached(name)))
    }

    fn changed_rows(&self, db: &mut Db, table: &TableName) -> Result<Option<i64>> {
        db.integer(&sql!(
            "SELECT pg_stat_get_xact_tuples_deleted(c.oid) + pg_stat_get_xact_tuples_updated(c.oid)
             FROM pg_class c WHERE {} AND current_setting('track_counts')::boolean",
            is_named(table)
        ))
    }

    fn failing_on_conflict(&self, _: &mut Db, _: &TableName, statement: Sql) -> Result<Sql> {
        Ok(statement)
    }
}
