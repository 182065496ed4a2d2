//! Reads a database's tables, columns, indexes and foreign keys from its catalog.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::Db;
use crate::error::Result;
use crate::sql::Sql;
use crate::sql::engine::{ReadableColumn, SchemaPosition, is_true, table_name_at};
use crate::table::{ForeignKey, Index, StoredColumn, StoredTable, TableName, TablePart};
use crate::value::ColumnType::{BigInt, Text};

/// A table with a foreign key to another table.
pub struct Referrer {
    pub table: String,
    /// Deleting or updating a referenced row also changes the referring rows.
    pub cascades: bool,
}

impl Db {
    /// The names that a new table in the default schema would clash with.
    pub fn table_names(&mut self) -> Result<HashSet<String>> {
        let rows = self.fetch(&Sql::of(self.engine.table_names()), &[Text])?;
        // A name that is not UTF-8 cannot clash with that of a managed table.
        Ok(rows.iter().filter_map(|row| row.get(0).as_text()).map(str::to_owned).collect())
    }

    pub fn reachable_tables(&mut self) -> Result<HashSet<String>> {
        self.engine.reachable_tables(self)
    }

    /// A managed table, with all its parts.
    pub fn table(&mut self, name: &TableName) -> Result<StoredTable> {
        let mut table = StoredTable::default();
        while let Some(part) = self.describe(&name.part(table.parts.len()))? {
            table.parts.push(part);
        }
        Ok(table)
    }

    /// One table or view, if it exists.
    pub fn describe(&mut self, name: &TableName) -> Result<Option<TablePart>> {
        let columns = self.engine.columns(self, name)?;
        Ok((!columns.is_empty()).then(|| TablePart { name: name.clone(), columns }))
    }

    /// The name and the engine's type of each column of `from`. The query is not run.
    pub fn describe_query(&mut self, from: &Sql) -> Result<Vec<(String, String)>> {
        self.connection.describe(sql!("SELECT * FROM {from}", from).as_str())
    }

    /// How to read a column of a sync's source. `from` is the table or subquery that has the column.
    pub fn readable(&mut self, stored: &StoredColumn, from: &Sql) -> Result<ReadableColumn> {
        let column_type = self.engine.type_of_values(self, stored, from)?;
        Ok(self.engine.readable(&StoredColumn { column_type, ..stored.clone() }))
    }

    pub fn schema_position(&mut self, name: &TableName) -> Result<SchemaPosition> {
        self.engine.schema_position(self, name)
    }

    pub fn non_transactional_engine(&mut self, name: &TableName) -> Result<Option<String>> {
        self.engine.non_transactional_engine(self, name)
    }

    pub fn counts_writes_to(&mut self, name: &TableName) -> Result<bool> {
        self.engine.counts_writes_to(self, name)
    }

    pub fn pinned_columns(&mut self, name: &TableName) -> Result<HashMap<String, String>> {
        self.engine.pinned_columns(self, name)
    }

    pub fn replicates_tables(&mut self) -> Result<bool> {
        self.engine.replicates_tables(self)
    }

    pub fn ensure_replica_identity(&mut self, name: &TableName) -> Result<()> {
        self.engine.ensure_replica_identity(self, name)
    }

    /// A table's indexes, including its primary key. Partial and expression indexes are left out.
    pub fn indexes(&mut self, name: &TableName) -> Result<Vec<Index>> {
        let mut indexes: Vec<Index> = Vec::new();
        for row in self.fetch(&self.engine.indexes(name), &[Text, BigInt, BigInt, Text, BigInt])?.iter() {
            let name = row.text(0)?;
            // An indexed expression has no column name.
            let column = row.get(3).as_text().unwrap_or_default().to_owned();
            match indexes.last_mut() {
                Some(index) if index.name == name => index.columns.push(column),
                _ => indexes.push(Index {
                    name: name.to_owned(),
                    is_primary: is_true(row, 1),
                    is_unique: is_true(row, 2),
                    columns: vec![column],
                }),
            }
        }
        indexes.retain(|index| !index.columns.iter().any(String::is_empty));
        Ok(indexes)
    }

    /// The tables that have a foreign key to this one.
    pub fn referrers(&mut self, name: &TableName) -> Result<Vec<Referrer>> {
        let rows = self.fetch(&self.engine.referrers(name), &[Text, BigInt])?;
        rows.iter().map(|row| Ok(Referrer { table: row.text(0)?.to_owned(), cascades: is_true(row, 1) })).collect()
    }

    pub fn has_triggers(&mut self, name: &TableName) -> Result<bool> {
        self.exists(&self.engine.triggers(name))
    }

    /// The single-column foreign keys of a table.
    pub fn single_column_foreign_keys(&mut self, name: &TableName) -> Result<Vec<ForeignKey>> {
        let single = self.references(name)?.into_iter().filter(|columns| columns.len() == 1);
        Ok(single.flatten().collect())
    }

    /// All foreign keys of a table, each as the list of its columns.
    pub fn references(&mut self, name: &TableName) -> Result<Vec<Vec<ForeignKey>>> {
        let mut keys: IndexMap<String, Vec<ForeignKey>> = IndexMap::new();
        for row in self.fetch(&self.engine.foreign_keys(name), &[Text; 5])?.iter() {
            // The referenced column is NULL if the key names none and its table has no primary key.
            let key = row.get(3).as_text().unwrap_or_default().to_owned();
            let column = ForeignKey { column: row.text(0)?.to_owned(), table: table_name_at(row, 1)?, key };
            keys.entry(row.text(4)?.to_owned()).or_default().push(column);
        }
        Ok(keys.into_values().collect())
    }
}
