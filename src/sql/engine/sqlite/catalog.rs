//! Queries on SQLite's schema table and pragmas.

use std::collections::{HashMap, HashSet};

use super::{Sqlite, columns};
use crate::error::Result;
use crate::sql::db::Db;
use crate::sql::engine::catalog::read_texts;
use crate::sql::engine::{SchemaPosition, SystemCatalog};
use crate::sql::{Ident, Literal, Sql};
use crate::table::{ColumnLimit, StoredColumn, TableName};
use crate::value::ColumnType;

/// The schema of a table, as a pragma takes it.
fn schema_of(table: &TableName) -> Literal<'_> {
    Literal(table.schema.as_deref().unwrap_or("main"))
}

impl Sqlite {
    /// A table's columns, except those whose default is the time or a random value.
    pub fn deterministic_columns(db: &mut Db, table: &TableName) -> Result<Vec<String>> {
        let conditions = ["%current\\_%", "%'now'%", "%random%", "%unixepoch()%"]
            .map(|pattern| sql!("coalesce(dflt_value, '') NOT LIKE {} ESCAPE '\\'", Literal(pattern)));
        let table = Literal(&table.name);
        let query =
            sql!("SELECT name FROM pragma_table_xinfo({table}) WHERE {} ORDER BY cid", Sql::all(conditions), table);
        read_texts(db, &query)
    }
}

impl SystemCatalog for Sqlite {
    fn ledger_schema(&self) -> &'static str {
        "'main'"
    }

    fn table_names(&self) -> &'static str {
        "SELECT lower(name) FROM sqlite_schema WHERE type IN ('table', 'view', 'index')"
    }

    fn reachable_tables(&self, db: &mut Db) -> Result<HashSet<String>> {
        db.table_names()
    }

    fn schema_position(&self, _: &mut Db, _: &TableName) -> Result<SchemaPosition> {
        Ok(SchemaPosition::Current)
    }

    fn columns(&self, db: &mut Db, table: &TableName) -> Result<Vec<StoredColumn>> {
        columns::describe(db, Literal(&table.name), schema_of(table))
    }

    fn query_columns(&self, db: &mut Db, from: &Sql) -> Result<Vec<StoredColumn>> {
        Ok(db.describe_query(from)?.iter().map(|(name, declared)| columns::column(name, declared)).collect())
    }

    /// SQLite enforces no declared size, and in some columns not even a single type.
    fn type_of_values(&self, db: &mut Db, column: &StoredColumn, from: &Sql) -> Result<ColumnType> {
        if !column.declared.is_empty() && !column.limits.contains(&ColumnLimit::NumericAffinity) {
            return Ok(match column.column_type {
                ColumnType::Varchar(_) => ColumnType::Text,
                ColumnType::Decimal(..) => ColumnType::Numeric,
                declared => declared,
            });
        }
        let name = Ident(&column.name);
        let query = sql!("SELECT DISTINCT typeof({name}) FROM {from} WHERE {name} IS NOT NULL ORDER BY 1", name, from);
        let kinds: Vec<String> = read_texts(db, &query)?;
        Ok(match kinds.iter().map(String::as_str).collect::<Vec<&str>>().as_slice() {
            ["integer"] => ColumnType::BigInt,
            ["real"] | ["integer", "real"] => ColumnType::Numeric,
            ["blob", ..] => ColumnType::Binary,
            _ => ColumnType::Text,
        })
    }

    fn indexes(&self, table: &TableName) -> Sql {
        let schema = schema_of(table);
        let table = Literal(&table.name);
        sql!(
            "SELECT '', 1, 1, name, pk FROM pragma_table_info({table}, {schema}) WHERE pk > 0 UNION ALL
             SELECT l.name, 0, l.\"unique\", i.name, i.seqno
             FROM pragma_index_list({table}, {schema}) l, pragma_index_info(l.name, {schema}) i
             WHERE l.origin <> 'pk' AND NOT l.partial ORDER BY 1, 5",
            table,
            schema
        )
    }

    fn foreign_keys(&self, table: &TableName) -> Sql {
        let schema = schema_of(table);
        let table = Literal(&table.name);
        sql!(
            "SELECT \"from\", NULL, \"table\",
               coalesce(\"to\", (SELECT name FROM pragma_table_info(\"table\") WHERE pk = seq + 1)), id
             FROM pragma_foreign_key_list({table}, {schema})",
            table,
            schema
        )
    }

    fn referrers(&self, table: &TableName) -> Sql {
        let table = Literal(&table.name);
        sql!(
            "SELECT t.name,
               k.on_delete NOT IN ('RESTRICT', 'NO ACTION') OR k.on_update NOT IN ('RESTRICT', 'NO ACTION')
             FROM sqlite_schema t, pragma_foreign_key_list(t.name) k
             WHERE t.type = 'table' AND k.\"table\" = {table} COLLATE NOCASE",
            table
        )
    }

    fn triggers(&self, table: &TableName) -> Sql {
        let table = Literal(&table.name);
        sql!("SELECT 1 FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = {table} COLLATE NOCASE", table)
    }

    fn non_transactional_engine(&self, _: &mut Db, _: &TableName) -> Result<Option<String>> {
        Ok(None)
    }

    /// A write to a view always reports that it affected no rows.
    fn counts_writes_to(&self, db: &mut Db, table: &TableName) -> Result<bool> {
        let schema = schema_of(table);
        let table = Literal(&table.name);
        let is_view =
            sql!("SELECT 1 FROM pragma_table_list({table}) WHERE schema = {schema} AND type = 'view'", table, schema);
        Ok(!db.exists(&is_view)?)
    }

    fn pinned_columns(&self, _: &mut Db, _: &TableName) -> Result<HashMap<String, String>> {
        Ok(HashMap::new())
    }

    fn replicates_tables(&self, _: &mut Db) -> Result<bool> {
        Ok(false)
    }

    fn ensure_replica_identity(&self, _: &mut Db, _: &TableName) -> Result<()> {
        Ok(())
    }
}
