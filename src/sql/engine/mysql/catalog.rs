//! Queries on MySQL's `information_schema`.

use std::collections::{HashMap, HashSet};

use super::{Mysql, columns};
use crate::error::Result;
use crate::sql::db::Db;
use crate::sql::engine::catalog::read_table_names;
use crate::sql::engine::{SchemaPosition, SystemCatalog};
use crate::sql::{Ident, Literal, Sql};
use crate::table::{StoredColumn, TableName};
use crate::value::ColumnType;

const CURRENT_SCHEMA: &str = "database()";

/// An expression for the name of a table's schema.
pub(super) fn schema_of(table: &TableName) -> Sql {
    table.schema.as_deref().map_or(Sql::of(CURRENT_SCHEMA), |schema| Sql::of(Literal(schema)))
}

/// The condition that two columns of a catalog view hold the schema and the name of `table`.
pub(super) fn is_named_in(table: &TableName, schema_column: &'static str, name_column: &'static str) -> Sql {
    sql!(
        "{schema_column} = {} AND {name_column} = {}",
        schema_of(table),
        Literal(&table.name),
        schema_column,
        name_column
    )
}

/// [`is_named_in`] for the column names that most catalog views use.
pub(super) fn is_named(table: &TableName) -> Sql {
    is_named_in(table, "table_schema", "table_name")
}

impl SystemCatalog for Mysql {
    fn ledger_schema(&self) -> &'static str {
        CURRENT_SCHEMA
    }

    fn table_names(&self) -> &'static str {
        "SELECT table_name FROM information_schema.tables WHERE table_schema = database()"
    }

    fn reachable_tables(&self, db: &mut Db) -> Result<HashSet<String>> {
        db.table_names()
    }

    fn schema_position(&self, _: &mut Db, _: &TableName) -> Result<SchemaPosition> {
        Ok(SchemaPosition::Current)
    }

    fn columns(&self, db: &mut Db, table: &TableName) -> Result<Vec<StoredColumn>> {
        columns::describe(db, &is_named(table))
    }

    fn query_columns(&self, db: &mut Db, from: &Sql) -> Result<Vec<StoredColumn>> {
        let mut columns = Vec::new();
        for (name, mut declared) in db.describe_query(from)? {
            // The driver reports text with a binary collation as bytes.
            if declared.ends_with("binary") || declared.ends_with("blob") {
                let is_binary = sql!(
                    "SELECT charset(q.{}) = 'binary'
                     FROM (SELECT 1) AS one LEFT JOIN (SELECT * FROM {from} LIMIT 0) AS q ON 1 = 1",
                    Ident(&name),
                    from
                );
                declared = if db.integer(&is_binary)? == Some(1) { "longblob" } else { "longtext" }.to_owned();
            }
            columns.push(columns::column(&name, &declared));
        }
        Ok(columns)
    }

    fn type_of_values(&self, _: &mut Db, column: &StoredColumn, _: &Sql) -> Result<ColumnType> {
        Ok(column.column_type)
    }

    fn indexes(&self, table: &TableName) -> Sql {
        sql!(
            "SELECT index_name, index_name = 'PRIMARY', non_unique = 0, column_name, seq_in_index
             FROM information_schema.statistics WHERE {} ORDER BY 1, 5",
            is_named(table)
        )
    }

    fn foreign_keys(&self, table: &TableName) -> Sql {
        sql!(
            "SELECT column_name, referenced_table_schema, referenced_table_name, referenced_column_name,
               constraint_name
             FROM information_schema.key_column_usage WHERE {} AND referenced_table_name IS NOT NULL",
            is_named(table)
        )
    }

    fn referrers(&self, table: &TableName) -> Sql {
        sql!(
            "SELECT CASE WHEN constraint_schema = database() THEN table_name
                 ELSE concat(constraint_schema, '.', table_name) END,
               delete_rule NOT IN ('RESTRICT', 'NO ACTION') OR update_rule NOT IN ('RESTRICT', 'NO ACTION')
             FROM information_schema.referential_constraints WHERE {}",
            is_named_in(table, "unique_constraint_schema", "referenced_table_name")
        )
    }

    fn triggers(&self, table: &TableName) -> Sql {
        let is_on_table = is_named_in(table, "event_object_schema", "event_object_table");
        sql!("SELECT 1 FROM information_schema.triggers WHERE {is_on_table}", is_on_table)
    }

    fn non_transactional_engine(&self, db: &mut Db, table: &TableName) -> Result<Option<String>> {
        let query = sql!(
            "SELECT t.table_type, t.engine, e.transactions
             FROM information_schema.tables t LEFT JOIN information_schema.engines e ON e.engine = t.engine
             WHERE {}",
            is_named(table)
        );
        let rows = db.fetch(&query, &[ColumnType::Text; 3])?;
        let Some(row) = rows.first() else { return Ok(None) };
        if row.text(0)? != "VIEW" {
            let lacks_transactions = row.get(2).as_text() == Some("NO");
            return Ok(if lacks_transactions { Some(row.text(1)?.to_owned()) } else { None });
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

    fn ensure_replica_identity(&self, _: &mut Db, _: &TableName) -> Result<()> {
        Ok(())
    }
}

/// The tables that a view's query names. The server stores each name fully qualified and in backticks.
pub(super) fn tables_of_view(db: &mut Db, view: &TableName) -> Result<Vec<TableName>> {
    let query = sql!(
        "SELECT t.table_schema, t.table_name
         FROM information_schema.views v JOIN information_schema.tables t ON locate(
           CAST(concat('`', t.table_schema, '`.`', t.table_name, '`') AS BINARY), CAST(v.view_definition AS BINARY)) > 0
         WHERE {} AND NOT (t.table_schema = v.table_schema AND t.table_name = v.table_name)",
        is_named_in(view, "v.table_schema", "v.table_name")
    );
    read_table_names(db, &query)
}
