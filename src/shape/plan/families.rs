//! `partitions` and `chunk_rows`: which tables are written in chunks, and in what order.

use toml::Spanned;

use super::written::Planner;
use super::{Source, TablePlan};
use crate::error::{Error, Result};
use crate::shape::feed::TableSection;
use crate::shape::table::{ForeignKey, TableName};

const MAX_PARTS: i64 = 1024;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Chunking {
    pub parts: u64,
    /// Rows of the top table in one commit.
    pub rows: u64,
}

impl Chunking {
    const WHOLE: Self = Self { parts: 1, rows: u64::MAX };
}

/// A top table and its descendants, whose rows commit together.
#[derive(Debug)]
pub struct Family {
    /// The top table first.
    pub tables: Vec<usize>,
    pub chunking: Chunking,
}

impl Planner<'_> {
    pub(super) fn chunking(&self, section: &TableSection) -> Result<Option<Chunking>> {
        let number = |key: &Option<Spanned<i64>>, most: i64, rule: String| match key {
            Some(number) if !(1..=most).contains(number.get_ref()) => Err(self.file.error(number.span(), rule)),
            _ => Ok(key.as_ref().map(|number| number.get_ref().unsigned_abs())),
        };
        let parts = number(&section.partitions, MAX_PARTS, format!("partitions must be from 1 to {MAX_PARTS}"))?;
        let rows = number(&section.chunk_rows, i64::MAX, "chunk_rows must be 1 or more".to_owned())?;
        let chunking = Chunking { parts: parts.unwrap_or(1), rows: rows.unwrap_or(u64::MAX) };
        Ok(Some(chunking).filter(|&chunking| chunking != Chunking::WHOLE))
    }

    /// A table that points at one which is written in chunks has to wait for it, and so becomes one chunk itself.
    pub(super) fn families(&mut self) -> Result<Vec<Family>> {
        let count = self.tables.len();
        let top = |table: usize| std::iter::successors(Some(table), |&table| self.tables[table].parent()).last();
        let tops: Vec<usize> = (0..count).filter_map(top).collect();
        let mut needs: Vec<(usize, usize)> = (0..count)
            .flat_map(|table| self.pointed_at(table).into_iter().map(move |other| (table, other)))
            .map(|(table, other)| (tops[table], tops[other]))
            .collect();
        needs.retain(|(own, other)| own != other);
        while let Some(&(own, _)) = needs
            .iter()
            .find(|&&(own, other)| self.tables[own].chunking.is_none() && self.tables[other].chunking.is_some())
        {
            self.tables[own].chunking = Some(Chunking::WHOLE);
        }
        (0..count).for_each(|table| self.tables[table].chunking = self.tables[tops[table]].chunking);
        self.tables.iter().try_for_each(|table| self.check_sources(table))?;

        let mut waiting: Vec<(usize, Chunking)> = (0..count)
            .filter(|&table| tops[table] == table)
            .filter_map(|top| Some((top, self.tables[top].chunking?)))
            .collect();
        let mut families = Vec::new();
        while let Some(&(first, _)) = waiting.first() {
            let is_ready =
                |&(own, _): &(usize, Chunking)| !waiting.iter().any(|&(other, _)| needs.contains(&(own, other)));
            let ready = waiting.iter().position(is_ready).ok_or_else(|| {
                let reason =
                    "it and its children point at a table that points back at them, so neither can be written first";
                self.refuse_chunks(&self.tables[first], reason)
            })?;
            let (top, chunking) = waiting.remove(ready);
            families.push(Family { tables: (0..count).filter(|&table| tops[table] == top).collect(), chunking });
        }
        Ok(families)
    }

    /// The tables of the plan that a table's `ref`s, or the user's foreign keys on it, point at.
    fn pointed_at(&self, table: usize) -> Vec<usize> {
        let own = &self.tables[table];
        let references = own.inputs.iter().flat_map(|input| &input.sources).filter_map(|source| match source {
            Source::Reference(link, _) => Some(link.table),
            _ => None,
        });
        let declared = own.user_table().into_iter().flat_map(|table| &table.foreign_keys);
        let declared =
            declared.filter_map(|key| self.tables[..table].iter().position(|table| table.name.name == key.table.name));
        references.chain(declared).collect()
    }

    /// A change set is worked out before any chunk is written, so it cannot use what only the written rows would tell.
    fn check_sources(&self, table: &TablePlan) -> Result<()> {
        let mut declared = table.user_table().into_iter().flat_map(|own| &own.foreign_keys);
        let is_split = table.parent().is_none() && table.chunking.is_some_and(|own| own != Chunking::WHOLE);
        if let Some(ForeignKey { column, .. }) = declared.find(|key| is_split && key.table.name == table.name.name) {
            return Err(self.refuse_chunks(
                table,
                &format!("its {column} refers to rows of its own, which may be in a later chunk"),
            ));
        }
        let mut chunked = self.tables.iter().enumerate().filter(|(_, other)| other.chunking.is_some());
        chunked.try_for_each(|(index, other)| {
            let is_late = other.user_table().is_some() && other.mapped_id().is_none();
            for (column, source) in table.inputs.iter().flat_map(|input| input.sources.iter().enumerate()) {
                let reason = match source {
                    Source::Lookup(lookup) if lookup.table == other.name && other.name != table.name => {
                        "looks it up, and would not find this load's rows; use ref"
                    }
                    Source::Reference(to, _) if to.table == index && is_late && table.link() != Some(column) => {
                        "refs it, but the database gives its ids only as the rows go in; map its primary key"
                    }
                    _ => continue,
                };
                return Err(
                    self.refuse_chunks(other, &format!("{}.{} {reason}", table.name, table.columns[column].name()))
                );
            }
            Ok(())
        })
    }

    fn refuse_chunks(&self, table: &TablePlan, reason: &str) -> Error {
        let title = self.file.tables().keys().find(|title| TableName::parse(title.get_ref()) == table.name);
        self.file.error(
            title.map(Spanned::span).unwrap_or_default(),
            format!("partitions and chunk_rows cannot apply to {}: {reason}", table.name),
        )
    }
}
