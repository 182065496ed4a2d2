//! Reads back from the database which tables, columns and keys it has.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::Db;
use crate::error::Result;
use crate::shape::table::{ForeignKey, Index, Part, StoredColumn, Table, TableName};
use crate::sql::engine::{Placement, Readable};
use crate::value::ColumnType::{BigInt, Text};

pub struct Referrer {
    pub table: String,
    /// Its rows follow a delete or an update of those that they refer to.
    pub cascades: bool,
}

impl Db {
    /// The names that a new table in the default schema would clash with.
    pub fn table_names(&mut self) -> Result<HashSet<String>> {
        Ok(self.fetch(self.engine.table_names(), &[Text])?.iter().map(|row| row.text(0).to_owned()).collect())
    }

    pub fn reachable_tables(&mut self) -> Result<HashSet<String>> {
        self.engine.reachable_tables(self)
    }

    /// A table of ours, with all its parts.
    pub fn table(&mut self, name: &TableName) -> Result<Table> {
        let mut table = Table::default();
        while let Some(part) = self.describe(&name.part(table.parts.len()))? {
            table.parts.push(part);
        }
        Ok(table)
    }

    /// One table or view, if it exists.
    pub fn describe(&mut self, name: &TableName) -> Result<Option<Part>> {
        let columns = self.engine.columns(self, name)?;
        Ok((!columns.is_empty()).then(|| Part { name: name.clone(), columns }))
    }

    /// The name and the engine's type of each column of `from`, which is not read.
    pub fn describe_query(&mut self, from: &str) -> Result<Vec<(String, String)>> {
        self.connection.describe(&format!("SELECT * FROM {from}"))
    }

    /// How to read a column of a sync's source. `from` is what has the column, for a FROM clause.
    pub fn readable(&mut self, stored: &StoredColumn, from: &str) -> Result<Readable> {
        let column_type = self.engine.type_of_values(self, stored, from)?;
        Ok(self.engine.readable(&StoredColumn { column_type, ..stored.clone() }))
    }

    pub fn placement(&mut self, name: &TableName) -> Result<Placement> {
        self.engine.placement(self, name)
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

    pub fn identify_rows(&mut self, name: &TableName) -> Result<()> {
        self.engine.identify_rows(self, name)
    }

    /// The indexes that cover all rows and plain columns, the primary key among them.
    pub fn indexes(&mut self, name: &TableName) -> Result<Vec<Index>> {
        let mut indexes: Vec<Index> = Vec::new();
        for row in self.fetch(&self.engine.indexes(name), &[Text, BigInt, BigInt, Text, BigInt])?.iter() {
            match indexes.last_mut().filter(|index| index.name == row.text(0)) {
                Some(index) => index.columns.push(row.text(3).to_owned()),
                None => indexes.push(Index {
                    name: row.text(0).to_owned(),
                    is_primary: row.integer(1) != 0,
                    is_unique: row.integer(2) != 0,
                    columns: vec![row.text(3).to_owned()],
                }),
            }
        }
        indexes.retain(|index| !index.columns.iter().any(String::is_empty));
        Ok(indexes)
    }

    /// The tables that have a foreign key to this one.
    pub fn referrers(&mut self, name: &TableName) -> Result<Vec<Referrer>> {
        let rows = self.fetch(&self.engine.referrers(name), &[Text, BigInt])?;
        Ok(rows.iter().map(|row| Referrer { table: row.text(0).to_owned(), cascades: row.integer(1) != 0 }).collect())
    }

    pub fn has_triggers(&mut self, name: &TableName) -> Result<bool> {
        Ok(self.integer(&self.engine.triggers(name))?.is_some())
    }

    /// The foreign keys of one column each.
    pub fn foreign_keys(&mut self, name: &TableName) -> Result<Vec<ForeignKey>> {
        let single = self.references(name)?.into_iter().filter(|columns| columns.len() == 1);
        Ok(single.flatten().collect())
    }

    /// Each foreign key, column by column.
    pub fn references(&mut self, name: &TableName) -> Result<Vec<Vec<ForeignKey>>> {
        let mut keys: IndexMap<String, Vec<ForeignKey>> = IndexMap::new();
        for row in self.fetch(&self.engine.foreign_keys(name), &[Text; 5])?.iter() {
            let table = TableName { schema: row.get(1).as_text().map(str::to_owned), name: row.text(2).to_owned() };
            let column = ForeignKey { column: row.text(0).to_owned(), table, key: row.text(3).to_owned() };
            keys.entry(row.text(4).to_owned()).or_default().push(column);
        }
        Ok(keys.into_values().collect())
    }
}
