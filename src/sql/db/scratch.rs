//! Scratch tables, which hold the intermediate rows of one merge.

use super::Db;
use crate::error::Result;
use crate::sql::Sql;
use crate::sql::engine::Lifetime;
use crate::table::{StoredTable, TableSpec};
use crate::value::ColumnType;

/// How a scratch table is used.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ScratchUsage {
    /// The table is only joined as a whole, so it gets no indexes on an engine with hash joins.
    Joined,
    /// Rows are looked up by index.
    Searched,
    /// Other connections read the table, and it survives a crash.
    Shared,
}

impl Db {
    /// Creates an empty table, replacing any that a crash left behind.
    pub fn create_scratch(&mut self, spec: &TableSpec, usage: ScratchUsage) -> Result<StoredTable> {
        if self.refuses_ddl() {
            return self.dry_run_scratch(spec);
        }
        let (table, statements) = self.scratch_definition(spec, usage);
        if usage == ScratchUsage::Shared || !self.engine.capabilities().has_temporary_tables {
            self.drop_scratch(&table)?;
        }
        self.execute_all(&statements)?;
        if usage == ScratchUsage::Shared && self.replicates_tables()? {
            table.parts.iter().try_for_each(|part| self.ensure_replica_identity(&part.name))?;
        }
        Ok(table)
    }

    /// A dry run cannot drop a table until it ends, so merges that need the same definition reuse one table.
    fn dry_run_scratch(&mut self, spec: &TableSpec) -> Result<StoredTable> {
        let spec = TableSpec { name: Self::dry_run_table_name(&format!("{spec:?}")), ..spec.clone() };
        let (table, statements) = self.scratch_definition(&spec, ScratchUsage::Searched);
        match self.describe(&spec.name)? {
            Some(_) => self.clear_scratch(&table)?,
            None => self.create_dry_run_table(&statements)?,
        }
        Ok(table)
    }

    fn scratch_definition(&self, spec: &TableSpec, usage: ScratchUsage) -> (StoredTable, Vec<Sql>) {
        let engine = self.engine;
        let lifetime = if usage == ScratchUsage::Shared { Lifetime::Permanent } else { Lifetime::Scratch };
        let (table, mut statements) = engine.evolve(&StoredTable::default(), spec, lifetime);
        if usage != ScratchUsage::Joined || !engine.capabilities().has_hash_joins {
            // An index on a scratch table must never cause a value to be refused.
            let mut spec = spec.clone();
            spec.indexes.retain(|columns| {
                let stored = columns.iter().filter_map(|name| table.column(name));
                engine.indexes_any_value(&stored.map(|column| column.column_type).collect::<Vec<ColumnType>>())
            });
            statements.extend(table.parts.iter().flat_map(|part| engine.missing_indexes(part, &spec, &[])));
        }
        (table, statements)
    }

    /// Empties a scratch table within a transaction.
    pub fn clear_scratch(&mut self, table: &StoredTable) -> Result<()> {
        for part in &table.parts {
            self.execute(&self.engine.clear(&part.name))?;
        }
        Ok(())
    }

    pub fn drop_scratch(&mut self, table: &StoredTable) -> Result<()> {
        if self.refuses_ddl() {
            return Ok(());
        }
        for part in &table.parts {
            self.execute(&sql!("DROP TABLE IF EXISTS {}", part.name))?;
        }
        Ok(())
    }
}
