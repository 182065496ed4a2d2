//! What a SQLite database says of itself.

use std::collections::{HashMap, HashSet};

use super::{Sqlite, columns};
use crate::error::Result;
use crate::shape::table::{Bound, StoredColumn, TableName};
use crate::sql::db::Db;
use crate::sql::engine::{Catalog, Placement};
use crate::sql::{quote, text_literal};
use crate::value::ColumnType;

const MAIN: &str = "'main'";

/// SQL for a table's name and schema.
fn address(table: &TableName) -> (String, String) {
    (text_literal(&table.name), table.schema.as_deref().map_or(MAIN.to_owned(), text_literal))
}

impl Sqlite {
    /// A table's columns, less those whose default is the time or a random value.
    pub fn steady_columns(db: &mut Db, table: &TableName) -> Result<Vec<String>> {
        let is_steady = ["%current\\_%", "%''now''%", "%random%", "%unixepoch()%"]
            .map(|pattern| format!("coalesce(dflt_value, '') NOT LIKE '{pattern}' ESCAPE '\\'"));
        let (table, _) = address(table);
        let sql =
            format!("SELECT name FROM pragma_table_xinfo({table}) WHERE {} ORDER BY cid", is_steady.join(" AND "));
        Ok(db.fetch(&sql, &[ColumnType::Text])?.iter().map(|row| row.text(0).to_owned()).collect())
    }
}

impl Catalog for Sqlite {
    fn ledger_schema(&self) -> &'static str {
        MAIN
    }

    fn table_names(&self) -> &'static str {
        "SELECT lower(name) FROM sqlite_schema WHERE type IN ('table', 'view', 'index')"
    }

    fn reachable_tables(&self, db: &mut Db) -> Result<HashSet<String>> {
        db.table_names()
    }

    fn placement(&self, _: &mut Db, _: &TableName) -> Result<Placement> {
        Ok(Placement::Here)
    }

    fn columns(&self, db: &mut Db, table: &TableName) -> Result<Vec<StoredColumn>> {
        let (table, schema) = address(table);
        columns::describe(db, &table, &schema)
    }

    fn query_columns(&self, db: &mut Db, from: &str) -> Result<Vec<StoredColumn>> {
        Ok(db.describe_query(from)?.iter().map(|(name, declared)| columns::column(name, declared)).collect())
    }

    /// SQLite holds its values neither to their declared sizes nor, in some columns, to any one type.
    fn type_of_values(&self, db: &mut Db, column: &StoredColumn, from: &str) -> Result<ColumnType> {
        if !column.declared.is_empty() && !column.bounds.contains(&Bound::NumericAffinity) {
            return Ok(match column.column_type {
                ColumnType::Varchar(_) => ColumnType::Text,
                ColumnType::Decimal(..) => ColumnType::Numeric,
                declared => declared,
            });
        }
        let name = quote(&column.name);
        let sql = format!("SELECT DISTINCT typeof({name}) FROM {from} WHERE {name} IS NOT NULL ORDER BY 1");
        let kinds = db.fetch(&sql, &[ColumnType::Text])?;
        Ok(match kinds.iter().map(|row| row.text(0)).collect::<Vec<&str>>().as_slice() {
            ["integer"] => ColumnType::BigInt,
            ["real"] | ["integer", "real"] => ColumnType::Numeric,
            ["blob", ..] => ColumnType::Binary,
            _ => ColumnType::Text,
        })
    }

    fn indexes(&self, table: &TableName) -> String {
        let (table, schema) = address(table);
        format!(
            "SELECT '', 1, 1, name, pk FROM pragma_table_info({table}, {schema}) WHERE pk > 0 UNION ALL\n\
             SELECT l.name, 0, l.\"unique\", i.name, i.seqno FROM pragma_index_list({table}, {schema}) l, pragma_index_info(l.name, {schema}) i\n\
             WHERE l.origin <> 'pk' AND NOT l.partial ORDER BY 1, 5"
        )
    }

    fn foreign_keys(&self, table: &TableName) -> String {
        let (table, schema) = address(table);
        format!(
            "SELECT \"from\", NULL, \"table\", coalesce(\"to\", (SELECT name FROM pragma_table_info(\"table\") WHERE pk = seq + 1)), id\n\
             FROM pragma_foreign_key_list({table}, {schema})"
        )
    }

    fn referrers(&self, table: &TableName) -> String {
        let (table, _) = address(table);
        format!(
            "SELECT t.name, k.on_delete NOT IN ('RESTRICT', 'NO ACTION') OR k.on_update NOT IN ('RESTRICT', 'NO ACTION')\n\
         FROM sqlite_schema t, pragma_foreign_key_list(t.name) k WHERE t.type = 'table' AND k.\"table\" = {table} COLLATE NOCASE"
        )
    }

    fn triggers(&self, table: &TableName) -> String {
        let (table, _) = address(table);
        format!("SELECT 1 FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = {table} COLLATE NOCASE")
    }

    fn non_transactional_engine(&self, _: &mut Db, _: &TableName) -> Result<Option<String>> {
        Ok(None)
    }

    /// A write to a view always says that it took no row.
    fn counts_writes_to(&self, db: &mut Db, table: &TableName) -> Result<bool> {
        let (table, schema) = address(table);
        let is_view = format!("SELECT 1 FROM pragma_table_list({table}) WHERE schema = {schema} AND type = 'view'");
        Ok(db.integer(&is_view)?.is_none())
    }

    fn pinned_columns(&self, _: &mut Db, _: &TableName) -> Result<HashMap<String, String>> {
        Ok(HashMap::new())
    }

    fn replicates_tables(&self, _: &mut Db) -> Result<bool> {
        Ok(false)
    }

    fn identify_rows(&self, _: &mut Db, _: &TableName) -> Result<()> {
        Ok(())
    }
}
