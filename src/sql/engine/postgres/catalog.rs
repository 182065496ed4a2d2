//! What a PostgreSQL database says of itself, with its search path, views and publications.

use std::collections::{HashMap, HashSet};

use super::{Postgres, columns};
use crate::error::Result;
use crate::shape::table::{StoredColumn, TableName};
use crate::sql::db::Db;
use crate::sql::engine::{Catalog, Placement};
use crate::sql::text_literal;
use crate::value::ColumnType::{self, Text};

const IS_HERE: &str = "c.relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())";
pub(super) const HAS_OTHER_LEDGER: &str = "EXISTS (SELECT FROM pg_class l WHERE l.relname = 'xmlstage_migrations' \
    AND l.relnamespace = c.relnamespace AND l.oid <> to_regclass('xmlstage_migrations'))";

/// SQL for a table's oid, which is NULL if there is no such table.
fn oid(table: &TableName) -> String {
    format!("to_regclass({})", text_literal(&table.sql()))
}

/// That the row `c` of `pg_class` is a table. Unlike [`oid`], this needs no privilege on its schema. A bare name that
/// is not on this login's search path stands for all tables of that name.
pub(super) fn is_named(table: &TableName) -> String {
    let place = match &table.schema {
        Some(schema) => {
            format!("c.relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = {})", text_literal(schema))
        }
        None => format!("c.oid = coalesce({}, c.oid)", oid(table)),
    };
    format!("(c.relname = {} AND c.relkind IN ('r', 'p', 'v', 'm', 'f') AND {place})", text_literal(&table.name))
}

impl Catalog for Postgres {
    /// That of the ledger which the search path leads to, or else the one in which it will be made.
    fn ledger_schema(&self) -> &'static str {
        "coalesce((SELECT nspname::text FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace \
         WHERE c.oid = to_regclass('xmlstage_migrations')), current_schema()::text)"
    }

    fn table_names(&self) -> &'static str {
        "SELECT relname::text FROM pg_class WHERE relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())\n\
         UNION SELECT typname::text FROM pg_type WHERE typnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())"
    }

    fn reachable_tables(&self, db: &mut Db) -> Result<HashSet<String>> {
        let sql = format!(
            "SELECT relname::text FROM pg_class c WHERE relkind IN ('r', 'p') AND pg_table_is_visible(oid)\n  \
             AND ({IS_HERE} OR (NOT {HAS_OTHER_LEDGER}\n    \
             AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attname = '_load_id')))"
        );
        Ok(db.fetch(&sql, &[Text])?.iter().map(|row| row.text(0).to_owned()).collect())
    }

    fn placement(&self, db: &mut Db, table: &TableName) -> Result<Placement> {
        if table.schema.is_some() {
            return Ok(Placement::Here);
        }
        let sql = format!(
            "SELECT CASE WHEN {IS_HERE} THEN 0 WHEN {HAS_OTHER_LEDGER} THEN 2 ELSE 1 END FROM pg_class c WHERE oid = {}",
            oid(table)
        );
        Ok(match db.integer(&sql)? {
            Some(1) => Placement::Later,
            Some(2) => Placement::LaterWithOtherLedger,
            _ => Placement::Here,
        })
    }

    fn columns(&self, db: &mut Db, table: &TableName) -> Result<Vec<StoredColumn>> {
        columns::describe(db, &oid(table))
    }

    fn query_columns(&self, db: &mut Db, from: &str) -> Result<Vec<StoredColumn>> {
        let mut columns = Vec::new();
        for (name, type_oid) in db.describe_query(from)? {
            let declared = db.fetch(&format!("SELECT format_type({type_oid}, NULL)"), &[Text])?;
            columns.extend(declared.first().map(|row| columns::column(&name, row.text(0))));
        }
        Ok(columns)
    }

    fn type_of_values(&self, _: &mut Db, column: &StoredColumn, _: &str) -> Result<ColumnType> {
        Ok(column.column_type)
    }

    fn indexes(&self, table: &TableName) -> String {
        format!(
            "SELECT indexrelid::text, indisprimary::int, indisunique::int, attname::text, place\n\
             FROM pg_index CROSS JOIN unnest(indkey::int2[]) WITH ORDINALITY k (number, place)\n\
             LEFT JOIN pg_attribute ON attrelid = indrelid AND attnum = number\n\
             WHERE indrelid = {} AND indpred IS NULL AND place <= indnkeyatts ORDER BY 1, 5",
            oid(table)
        )
    }

    fn foreign_keys(&self, table: &TableName) -> String {
        format!(
            "SELECT a.attname::text, nspname::text, relname::text, b.attname::text, conname::text\n\
             FROM pg_constraint CROSS JOIN unnest(conkey, confkey) k (own, other)\n\
             JOIN pg_attribute a ON a.attrelid = conrelid AND a.attnum = own\n\
             JOIN pg_attribute b ON b.attrelid = confrelid AND b.attnum = other\n\
             JOIN pg_class c ON c.oid = confrelid JOIN pg_namespace n ON n.oid = relnamespace\n\
             WHERE conrelid = {} AND contype = 'f' AND conparentid = 0",
            oid(table)
        )
    }

    fn referrers(&self, table: &TableName) -> String {
        format!(
            "SELECT CASE WHEN pg_table_is_visible(conrelid) THEN relname::text ELSE nspname || '.' || relname END,\n  \
         (confdeltype IN ('c', 'n', 'd') OR confupdtype IN ('c', 'n', 'd'))::int\n\
         FROM pg_constraint JOIN pg_class c ON c.oid = conrelid JOIN pg_namespace n ON n.oid = relnamespace\n\
         WHERE confrelid = {} AND contype = 'f'",
            oid(table)
        )
    }

    fn triggers(&self, table: &TableName) -> String {
        format!("SELECT 1 FROM pg_trigger WHERE tgrelid = {} AND NOT tgisinternal", oid(table))
    }

    fn non_transactional_engine(&self, _: &mut Db, _: &TableName) -> Result<Option<String>> {
        Ok(None)
    }

    fn counts_writes_to(&self, _: &mut Db, _: &TableName) -> Result<bool> {
        Ok(true)
    }

    /// PostgreSQL alters no column that a view, a rule, a policy or a trigger names.
    fn pinned_columns(&self, db: &mut Db, table: &TableName) -> Result<HashMap<String, String>> {
        let sql = format!(
            "SELECT attname::text, string_agg(DISTINCT replace(pg_describe_object(classid, objid, 0), 'rule _RETURN on ', ''), ', ')\n\
             FROM pg_depend JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid\n\
             WHERE refclassid = 'pg_class'::regclass AND refobjid = {}\n  \
             AND classid IN ('pg_rewrite'::regclass, 'pg_policy'::regclass, 'pg_trigger'::regclass, 'pg_proc'::regclass)\n\
             GROUP BY attname",
            oid(table)
        );
        Ok(db.fetch(&sql, &[Text, Text])?.iter().map(|row| (row.text(0).to_owned(), row.text(1).to_owned())).collect())
    }

    fn replicates_tables(&self, db: &mut Db) -> Result<bool> {
        Ok(db.integer("SELECT 1 FROM pg_publication LIMIT 1")?.is_some())
    }

    /// A published table takes no UPDATE or DELETE until it has a primary key or is identified by all its columns.
    fn identify_rows(&self, db: &mut Db, table: &TableName) -> Result<()> {
        let lacks_identity = format!(
            "SELECT 1 FROM pg_class c WHERE oid = {} AND relreplident = 'd' AND relpersistence = 'p'\n  \
             AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary)",
            oid(table)
        );
        if db.integer(&lacks_identity)?.is_some() {
            db.execute(&format!("ALTER TABLE {} REPLICA IDENTITY FULL", table.sql()))?;
        }
        Ok(())
    }
}
