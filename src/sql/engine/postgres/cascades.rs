//! How far a write reaches in PostgreSQL. Its catalog shows every key, but cascades bypass row security.

use super::Postgres;
use super::catalog::is_named;
use crate::error::Result;
use crate::shape::table::TableName;
use crate::sql::db::Db;
use crate::sql::engine::cascades::{Cascades, CascadingKey, read_keys, read_table_names};

/// `reached` has the table or view, what its rules read or write, and the tables that inherit from those.
fn with_reached(name: &TableName) -> String {
    format!(
        "WITH RECURSIVE reached (id) AS (\n  SELECT c.oid FROM pg_class c WHERE {}\n  \
         UNION SELECT next.id FROM reached, LATERAL (\n    \
         SELECT inhrelid FROM pg_inherits WHERE inhparent = reached.id\n    \
         UNION ALL SELECT refobjid FROM pg_rewrite r JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = r.oid\n    \
         WHERE ev_class = reached.id AND refclassid = 'pg_class'::regclass) next (id))\n",
        is_named(name)
    )
}

impl Cascades for Postgres {
    fn base_tables(&self, db: &mut Db, name: &TableName) -> Result<Vec<TableName>> {
        let sql = format!(
            "{}SELECT nspname::text, relname::text\n\
             FROM reached JOIN pg_class c ON c.oid = reached.id JOIN pg_namespace n ON n.oid = relnamespace\n\
             WHERE relkind IN ('r', 'p', 'f') ORDER BY {} DESC",
            with_reached(name),
            is_named(name)
        );
        read_table_names(db, &sql)
    }

    fn is_view(&self, db: &mut Db, name: &TableName) -> Result<bool> {
        Ok(db.integer(&format!("SELECT 1 FROM pg_class c WHERE {} AND relkind = 'v'", is_named(name)))?.is_some())
    }

    fn cascading_keys(&self, db: &mut Db, table: &TableName) -> Result<Vec<CascadingKey>> {
        let sql = format!(
            "SELECT nspname::text, r.relname::text, conname::text, a.attname::text, b.attname::text,\n  \
             (confdeltype IN ('c', 'n', 'd'))::int, (confupdtype IN ('n', 'd'))::int\n\
             FROM pg_class c JOIN pg_constraint ON confrelid = c.oid AND contype = 'f'\n\
             CROSS JOIN unnest(conkey, confkey) k (referring, referred)\n\
             JOIN pg_attribute a ON a.attrelid = conrelid AND a.attnum = referring\n\
             JOIN pg_attribute b ON b.attrelid = confrelid AND b.attnum = referred\n\
             JOIN pg_class r ON r.oid = conrelid JOIN pg_namespace n ON n.oid = r.relnamespace\n\
             WHERE {}",
            is_named(table)
        );
        read_keys(db, table, &sql)
    }

    fn has_hidden_cascade(&self, _: &mut Db, _: &TableName) -> Result<bool> {
        Ok(false)
    }

    fn hides_rows(&self, db: &mut Db, name: &TableName) -> Result<bool> {
        let sql = format!("{}SELECT 1 FROM reached WHERE row_security_active(id)", with_reached(name));
        Ok(db.integer(&sql)?.is_some())
    }

    fn changed_rows(&self, db: &mut Db, table: &TableName) -> Result<Option<i64>> {
        db.integer(&format!(
            "SELECT pg_stat_get_xact_tuples_deleted(c.oid) + pg_stat_get_xact_tuples_updated(c.oid)\n\
             FROM pg_class c WHERE {} AND current_setting('track_counts')::boolean",
            is_named(table)
        ))
    }

    fn failing_on_conflict(&self, _: &mut Db, _: &TableName, statement: String) -> Result<String> {
        Ok(statement)
    }
}
