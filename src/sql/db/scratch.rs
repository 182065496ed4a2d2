//! Tables that serve one merge.

use super::Db;
use crate::error::Result;
use crate::shape::table::{Table, TableSpec};
use crate::sql::engine::Lifetime;
use crate::value::ColumnType;

/// How a scratch table is used.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scratch {
    /// It is only joined as a whole, so an engine that joins by hashing leaves out the indexes.
    Joined,
    Searched,
    /// Other connections read it, and it outlasts a crash.
    Shared,
}

impl Db {
    /// Makes an empty table, in place of any that a crash left behind.
    pub fn create_scratch(&mut self, spec: &TableSpec, usage: Scratch) -> Result<Table> {
        if self.refuses_ddl() {
            return self.dry_run_scratch(spec);
        }
        let (table, statements) = self.scratch_definition(spec, usage);
        if usage == Scratch::Shared || !self.engine.abilities().has_temporary_tables {
            self.drop_scratch(&table)?;
        }
        self.execute_all(&statements)?;
        if usage == Scratch::Shared && self.replicates_tables()? {
            table.parts.iter().try_for_each(|part| self.identify_rows(&part.name))?;
        }
        Ok(table)
    }

    /// It cannot be dropped before the dry run ends, so it serves each merge that needs one like it.
    fn dry_run_scratch(&mut self, spec: &TableSpec) -> Result<Table> {
        let spec = TableSpec { name: Self::dry_run_table_name(&format!("{spec:?}")), ..spec.clone() };
        let (table, statements) = self.scratch_definition(&spec, Scratch::Searched);
        match self.describe(&spec.name)? {
            Some(_) => self.clear_scratch(&table)?,
            None => self.create_dry_run_table(&statements)?,
        }
        Ok(table)
    }

    fn scratch_definition(&self, spec: &TableSpec, usage: Scratch) -> (Table, Vec<String>) {
        let (engine, abilities) = (self.engine, self.engine.abilities());
        let lifetime = if usage == Scratch::Shared { Lifetime::Lasting } else { Lifetime::Scratch };
        let (table, mut statements) = engine.evolve(&Table::default(), spec, lifetime);
        if usage != Scratch::Joined || !abilities.joins_by_hashing {
            // A scratch table must never be the one to refuse a value.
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
    pub fn clear_scratch(&mut self, table: &Table) -> Result<()> {
        for part in &table.parts {
            self.execute(&self.engine.clear(&part.name))?;
        }
        Ok(())
    }

    pub fn drop_scratch(&mut self, table: &Table) -> Result<()> {
        if self.refuses_ddl() {
            return Ok(());
        }
        for part in &table.parts {
            self.execute(&format!("DROP TABLE IF EXISTS {}", part.name.sql()))?;
        }
        Ok(())
    }
}
