//! Queries on PostgreSQL's catalog, including its search path, views and publications.

use std::collections::{HashMap, HashSet};

use super::{Postgres, columns};
use crate::error::Result;
use crate::sql::db::Db;
use crate::sql::engine::catalog::read_texts;
use crate::sql::engine::{SchemaPosition, SystemCatalog};
use crate::sql::{Ident, Literal, Sql};
use crate::table::{StoredColumn, TableName};
use crate::value::ColumnType::{self, Text};

const IS_IN_CURRENT_SCHEMA: &str = "c.relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())";
pub(super) const HAS_OTHER_LEDGER: &str = "EXISTS (SELECT FROM pg_class l WHERE l.relname = 'xmlstage_migrations' \
    AND l.relnamespace = c.relnamespace AND l.oid <> to_regclass('xmlstage_migrations'))";

/// SQL for a table's oid, which is NULL if there is no such table.
fn oid(table: &TableName) -> Sql {
    sql!("to_regclass({})", Literal(Sql::of(table).as_str()))
}

/// The condition that the row `c` of `pg_class` is `table`. Unlike [`oid`], this needs no privilege on the schema.
/// An unqualified name that is not on this login's search path matches all tables of that name.
pub(super) fn is_named(table: &TableName) -> Sql {
    let is_in_schema = match &table.schema {
        Some(schema) => {
            sql!("c.relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = {})", Literal(schema))
        }
        None => sql!("c.oid = coalesce({}, c.oid)", oid(table)),
    };
    sql!(
        "(c.relname = {} AND c.relkind IN ('r', 'p', 'v', 'm', 'f') AND {is_in_schema})",
        Literal(&table.name),
        is_in_schema
    )
}

impl SystemCatalog for Postgres {
    /// The schema of the ledger on the search path, or else the schema in which the ledger will be created.
    fn ledger_schema(&self) -> &'static str {
        "coalesce((SELECT nspname::text FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace \
         WHERE c.oid = to_regclass('xmlstage_migrations')), current_schema()::text)"
    }

    fn table_names(&self) -> &'static str {
        "SELECT relname::text FROM pg_class
         WHERE relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())
         UNION SELECT typname::text FROM pg_type
         WHERE typnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())"
    }

    fn reachable_tables(&self, db: &mut Db) -> Result<HashSet<String>> {
        let query = sql!(
            "SELECT relname::text FROM pg_class c WHERE relkind IN ('r', 'p') AND pg_table_is_visible(oid)
               AND ({IS_IN_CURRENT_SCHEMA} OR (NOT {HAS_OTHER_LEDGER}
                 AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attname = '_load_id')))",
            IS_IN_CURRENT_SCHEMA,
            HAS_OTHER_LEDGER
        );
        read_texts(db, &query)
    }

    fn current_schema(&self, db: &mut Db) -> Result<Option<String>> {
        read_texts(db, &sql!("SELECT coalesce(current_schema()::text, '')")).map(|mut names: Vec<String>| names.pop())
    }

    /// `CREATE SCHEMA IF NOT EXISTS` needs the privilege to create one even if the schema exists.
    fn ensure_schema(&self, db: &mut Db, name: &str) -> Result<()> {
        let query = sql!("SELECT 1 FROM pg_namespace WHERE nspname = {}", Literal(name));
        if db.exists(&query)? {
            return Ok(());
        }
        let created = db.change_schema(&[sql!("CREATE SCHEMA {}", Ident(name))]);
        // Another feed may have created the schema meanwhile.
        if created.is_err() && matches!(db.exists(&query), Ok(true)) { Ok(()) } else { created }
    }

    fn schema_position(&self, db: &mut Db, table: &TableName) -> Result<SchemaPosition> {
        if table.schema.is_some() {
            return Ok(SchemaPosition::Current);
        }
        let query = sql!(
            "SELECT CASE WHEN {IS_IN_CURRENT_SCHEMA} THEN 0 WHEN {HAS_OTHER_LEDGER} THEN 2 ELSE 1 END
             FROM pg_class c WHERE oid = {}",
            oid(table),
            IS_IN_CURRENT_SCHEMA,
            HAS_OTHER_LEDGER
        );
        Ok(match db.integer(&query)? {
            Some(1) => SchemaPosition::Later,
            Some(2) => SchemaPosition::LaterWithOtherLedger,
            _ => SchemaPosition::Current,
        })
    }

    fn columns(&self, db: &mut Db, table: &TableName) -> Result<Vec<StoredColumn>> {
        columns::describe(db, &oid(table))
    }

    fn query_columns(&self, db: &mut Db, from: &Sql) -> Result<Vec<StoredColumn>> {
        let mut columns = Vec::new();
        for (name, type_oid) in db.describe_query(from)? {
            let declared: String = read_texts(db, &sql!("SELECT format_type({}, NULL)", Sql::unchecked(type_oid)))?;
            columns.push(columns::column(&name, &declared));
        }
        Ok(columns)
    }

    fn type_of_values(&self, _: &mut Db, column: &StoredColumn, _: &Sql) -> Result<ColumnType> {
        Ok(column.column_type)
    }

    fn indexes(&self, table: &TableName) -> Sql {
        sql!(
            "SELECT indexrelid::text, indisprimary::int, indisunique::int, attname::text, place
             FROM pg_index CROSS JOIN unnest(indkey::int2[]) WITH ORDINALITY k (number, place)
             LEFT JOIN pg_attribute ON attrelid = indrelid AND attnum = number
             WHERE indrelid = {} AND indpred IS NULL AND place <= indnkeyatts ORDER BY 1, 5",
            oid(table)
        )
    }

    fn foreign_keys(&self, table: &TableName) -> Sql {
        sql!(
            "SELECT a.attname::text, nspname::text, relname::text, b.attname::text, conname::text
             FROM pg_constraint CROSS JOIN unnest(conkey, confkey) k (referring, referred)
             JOIN pg_attribute a ON a.attrelid = conrelid AND a.attnum = referring
             JOIN pg_attribute b ON b.attrelid = confrelid AND b.attnum = referred
             JOIN pg_class c ON c.oid = confrelid JOIN pg_namespace n ON n.oid = relnamespace
             WHERE conrelid = {} AND contype = 'f' AND conparentid = 0",
            oid(table)
        )
    }

    /// A table in the schema that `table` names is given with that schema too, even if it is on the search path.
    fn referrers(&self, table: &TableName) -> Sql {
        sql!(
            "SELECT CASE WHEN pg_table_is_visible(conrelid) AND (nspname = current_schema() OR nspname <> {})
                 THEN relname::text ELSE nspname || '.' || relname END,
               (confdeltype IN ('c', 'n', 'd') OR confupdtype IN ('c', 'n', 'd'))::int
             FROM pg_constraint JOIN pg_class c ON c.oid = conrelid JOIN pg_namespace n ON n.oid = relnamespace
             WHERE confrelid = {} AND contype = 'f'",
            Literal(table.schema.as_deref().unwrap_or_default()),
            oid(table)
        )
    }

    fn triggers(&self, table: &TableName) -> Sql {
        sql!("SELECT 1 FROM pg_trigger WHERE tgrelid = {} AND NOT tgisinternal", oid(table))
    }

    fn non_transactional_engine(&self, _: &mut Db, _: &TableName) -> Result<Option<String>> {
        Ok(None)
    }

    fn counts_writes_to(&self, _: &mut Db, _: &TableName) -> Result<bool> {
        Ok(true)
    }

    /// PostgreSQL cannot alter a column that a view, a rule, a policy or a trigger names.
    fn pinned_columns(&self, db: &mut Db, table: &TableName) -> Result<HashMap<String, String>> {
        let query = sql!(
            "SELECT attname::text,
               string_agg(DISTINCT replace(pg_describe_object(classid, objid, 0), 'rule _RETURN on ', ''), ', ')
             FROM pg_depend JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid
             WHERE refclassid = 'pg_class'::regclass AND refobjid = {}
               AND classid IN
                 ('pg_rewrite'::regclass, 'pg_policy'::regclass, 'pg_trigger'::regclass, 'pg_proc'::regclass)
             GROUP BY attname",
            oid(table)
        );
        let rows = db.fetch(&query, &[Text, Text])?;
        // The description is NULL for an object that is being dropped.
        rows.iter()
            .map(|row| Ok((row.text(0)?.to_owned(), row.get(1).as_text().unwrap_or_default().to_owned())))
            .collect()
    }

    fn replicates_tables(&self, db: &mut Db) -> Result<bool> {
        db.exists(&sql!("SELECT 1 FROM pg_publication"))
    }

    /// A published table refuses UPDATE and DELETE until it has a primary key or is identified by all its columns.
    fn ensure_replica_identity(&self, db: &mut Db, table: &TableName) -> Result<()> {
        let lacks_identity = sql!(
            "SELECT 1 FROM pg_class c WHERE oid = {} AND relreplident = 'd' AND relpersistence = 'p'
               AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary)",
            oid(table)
        );
        if db.exists(&lacks_identity)? {
            db.execute(&sql!("ALTER TABLE {table} REPLICA IDENTITY FULL", table))?;
        }
        Ok(())
    }
}
