//! Plans `partitions` and `chunk_rows`: which tables are written in chunks, and in what order.

use toml::Spanned;

use super::Planner;
use crate::error::{Error, Result};
use crate::shape::feed::TableSection;
use crate::shape::plan::{Chunking, ColumnSource, PerTable, TableFamily, TableId, TablePlan};

const MAX_PARTS: i64 = 1024;
const SINGLE_CHUNK: Chunking = Chunking { parts: 1, rows: u64::MAX };

impl Planner<'_> {
    pub(super) fn chunking(&self, section: &TableSection) -> Result<Option<Chunking>> {
        let number = |key: &Option<Spanned<i64>>, max: i64, rule: String| match key {
            Some(number) if !(1..=max).contains(number.get_ref()) => Err(self.file.error(number.span(), rule)),
            _ => Ok(key.as_ref().map(|number| number.get_ref().unsigned_abs())),
        };
        let parts = number(&section.partitions, MAX_PARTS, format!("partitions must be from 1 to {MAX_PARTS}"))?;
        let rows = number(&section.chunk_rows, i64::MAX, "chunk_rows must be 1 or more".to_owned())?;
        let chunking = Chunking { parts: parts.unwrap_or(1), rows: rows.unwrap_or(u64::MAX) };
        Ok((chunking != SINGLE_CHUNK).then_some(chunking))
    }

    /// Groups the chunked tables into families, each after the families that it references.
    pub(super) fn add_families(&mut self) -> Result<()> {
        let tops: PerTable<TableId> = self.plan.tables.keys().map(|table| self.plan.top_of(table)).collect();
        let mut references: Vec<(TableId, TableId)> = Vec::new();
        for (table, &top) in tops.iter_enumerated() {
            let targets = self.referenced_tables(table).map(|target| tops[target]);
            references.extend(targets.filter(|&target| target != top).map(|target| (top, target)));
        }
        // A table that references a chunked table has to wait for it, and so becomes a single chunk itself.
        let tables = &mut self.plan.tables;
        while let Some(&(from, _)) =
            references.iter().find(|&&(from, to)| tables[from].chunking.is_none() && tables[to].chunking.is_some())
        {
            tables[from].chunking = Some(SINGLE_CHUNK);
        }
        for (table, &top) in tops.iter_enumerated() {
            tables[table].chunking = tables[top].chunking;
        }
        let tables = &self.plan.tables;
        tables.iter().try_for_each(|table| self.check_sources(table))?;

        let top_tables = tops.keys().filter(|&table| tops[table] == table);
        let mut waiting: Vec<_> = top_tables.filter_map(|top| Some((top, tables[top].chunking?))).collect();
        while let Some(&(first, _)) = waiting.first() {
            let is_ready = |from: TableId| !waiting.iter().any(|&(to, _)| references.contains(&(from, to)));
            let Some(ready) = waiting.iter().position(|&(top, _)| is_ready(top)) else {
                let reason =
                    "it and its children point at a table that points back at them, so neither can be written first";
                return Err(self.chunking_error(&tables[first], reason));
            };
            let (top, chunking) = waiting.remove(ready);
            let tables = tops.keys().filter(|&table| tops[table] == top).collect();
            self.plan.families.push(TableFamily { tables, chunking });
        }
        Ok(())
    }

    /// The tables of the plan that a table references, by a `ref` or by a foreign key of the user's.
    fn referenced_tables(&self, table: TableId) -> impl Iterator<Item = TableId> {
        let earlier = &self.plan.tables[..table];
        let table = &self.plan.tables[table];
        let foreign_keys = table.user_table().into_iter().flat_map(|user| &user.foreign_keys);
        let declared = foreign_keys.filter_map(|key| earlier.position(|target| target.name.name == key.table.name));
        table.sources().filter_map(ColumnSource::referenced_table).chain(declared)
    }

    /// A change set is computed before any chunk is written, so no source may depend on the written rows.
    fn check_sources(&self, table: &TablePlan) -> Result<()> {
        let mut foreign_keys = table.user_table().into_iter().flat_map(|user| &user.foreign_keys);
        let is_split = table.parent().is_none() && table.chunking.is_some_and(|chunking| chunking != SINGLE_CHUNK);
        if is_split && let Some(key) = foreign_keys.find(|key| key.table.name == table.name.name) {
            let reason = format!("its {} refers to rows of its own, which may be in a later chunk", key.column);
            return Err(self.chunking_error(table, &reason));
        }
        for (id, chunked) in self.plan.tables.iter_enumerated().filter(|(_, other)| other.chunking.is_some()) {
            let has_generated_ids = chunked.user_table().is_some() && chunked.mapped_id().is_none();
            for (column, source) in table.inputs.iter().flat_map(|input| input.sources.iter_enumerated()) {
                let reason = match source {
                    ColumnSource::Lookup(lookup) if lookup.table == chunked.name && chunked.name != table.name => {
                        "looks it up, and would not find this load's rows; use ref"
                    }
                    ColumnSource::Reference(to, _)
                        if to.table == id && has_generated_ids && table.link() != Some(column) =>
                    {
                        "refs it, but the database gives its ids only as the rows go in; map its primary key"
                    }
                    _ => continue,
                };
                let reason = format!("{}.{} {reason}", table.name, table.columns[column].name());
                return Err(self.chunking_error(chunked, &reason));
            }
        }
        Ok(())
    }

    fn chunking_error(&self, table: &TablePlan, reason: &str) -> Error {
        let title = self.file.section_of(&table.name).map(|(title, _)| title);
        let message = format!("partitions and chunk_rows cannot apply to {}: {reason}", table.name);
        self.file.error(title.map(Spanned::span).unwrap_or_default(), message)
    }
}
