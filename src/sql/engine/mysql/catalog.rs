//! What a MySQL database says of itself.

use std::collections::{HashMap, HashSet};

use super::{Mysql, columns};
use crate::error::Result;
use crate::shape::table::{StoredColumn, TableName};
use crate::sql::db::Db;
use crate::sql::engine::{Catalog, Placement};
use crate::sql::{quote, text_literal};
use crate::value::ColumnType;

const CURRENT: &str = "database()";

/// SQL for a table's name and schema.
pub(super) fn address(table: &TableName) -> (String, String) {
    (text_literal(&table.name), table.schema.as_deref().map_or(CURRENT.to_owned(), text_literal))
}

impl Catalog for Mysql {
    fn ledger_schema(&self) -> &'static str {
        CURRENT
    }

    fn table_names(&self) -> &'static str {
        "SELECT table_name FROM information_schema.tables WHERE table_schema = database()"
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
        let mut columns = Vec::new();
        for (name, mut declared) in db.describe_query(from)? {
            // The driver takes text with a binary collation for bytes.
            if declared.ends_with("binary") || declared.ends_with("blob") {
                let is_binary = format!(
                    "SELECT charset(q.{}) = 'binary' FROM (SELECT 1) AS one LEFT JOIN (SELECT * FROM {from} LIMIT 0) AS q ON 1 = 1",
                    quote(&name)
                );
                declared = if db.integer(&is_binary)? == Some(1) { "longblob" } else { "longtext" }.to_owned();
            }
            columns.push(columns::column(&name, &declared));
        }
        Ok(columns)
    }

    fn type_of_values(&self, _: &mut Db, column: &StoredColumn, _: &str) -> Result<ColumnType> {
        Ok(column.column_type)
    }

    fn indexes(&self, table: &TableName) -> String {
        let (table, schema) = address(table);
        format!(
            "SELECT index_name, index_name = 'PRIMARY', non_unique = 0, column_name, seq_in_index\n\
             FROM information_schema.statistics WHERE table_schema = {schema} AND table_name = {table} ORDER BY 1, 5"
        )
    }

    fn foreign_keys(&self, table: &TableName) -> String {
        let (table, schema) = address(table);
        format!(
            "SELECT column_name, referenced_table_schema, referenced_table_name, referenced_column_name, constraint_name\n\
             FROM information_schema.key_column_usage WHERE table_schema = {schema} AND table_name = {table}\n\
             AND referenced_table_name IS NOT NULL"
        )
    }

    fn referrers(&self, table: &TableName) -> String {
        let (table, schema) = address(table);
        format!(
            "SELECT CASE WHEN constraint_schema = database() THEN table_name ELSE concat(constraint_schema, '.', table_name) END,\n  \
         delete_rule NOT IN ('RESTRICT', 'NO ACTION') OR update_rule NOT IN ('RESTRICT', 'NO ACTION')\n\
         FROM information_schema.referential_constraints\n\
         WHERE unique_constraint_schema = {schema} AND referenced_table_name = {table}"
        )
    }

    fn triggers(&self, table: &TableName) -> String {
        let (table, schema) = address(table);
        format!(
            "SELECT 1 FROM information_schema.triggers WHERE event_object_schema = {schema} AND event_object_table = {table}"
        )
    }

    fn non_transactional_engine(&self, db: &mut Db, table: &TableName) -> Result<Option<String>> {
        let (name, schema) = address(table);
        let sql = format!(
            "SELECT t.table_type, t.engine, e.transactions\n\
             FROM information_schema.tables t LEFT JOIN information_schema.engines e ON e.engine = t.engine\n\
             WHERE table_schema = {schema} AND table_name = {name}"
        );
        let rows = db.fetch(&sql, &[ColumnType::Text; 3])?;
        let Some(row) = rows.first() else { return Ok(None) };
        if row.text(0) != "VIEW" {
            return Ok((row.text(2) == "NO").then(|| row.text(1).to_owned()));
        }
        for base in tables_of_view(db, table)? {
            if let Some(engine) = self.non_transactional_engine(db, &base)? {
                return Ok(Some(engine));
            }
        }
        Ok(None)
    }

    fn counts_writes_to(&self, _: &mut Db, _: &TableName) -> Result<bool> {
        Ok(true)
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

/// The server stores a view's query with each table's name in full, and in backticks.
pub(super) fn tables_of_view(db: &mut Db, view: &TableName) -> Result<Vec<TableName>> {
    let (name, schema) = address(view);
    let sql = format!(
        "SELECT t.table_schema, t.table_name FROM information_schema.views v JOIN information_schema.tables t\n  \
         ON locate(CAST(concat('`', t.table_schema, '`.`', t.table_name, '`') AS BINARY), CAST(v.view_definition AS BINARY)) > 0\n\
         WHERE v.table_schema = {schema} AND v.table_name = {name}\n  \
         AND NOT (t.table_schema = v.table_schema AND t.table_name = v.table_name)"
    );
    let rows = db.fetch(&sql, &[ColumnType::Text; 2])?;
    Ok(rows
        .iter()
        .map(|row| TableName { schema: Some(row.text(0).to_owned()), name: row.text(1).to_owned() })
        .collect())
}
