//! Derives the columns, indexes and foreign keys of a managed table, and of a table's history.

use std::ops::Range;

use super::Planner;
use crate::error::Result;
use crate::shape::layout::MAX_NAME_BYTES;
use crate::shape::plan::{ColumnId, ExistingTable, Mode, TablePlan};
use crate::table::{ForeignKey, TableSpec};
use crate::value::ColumnType;

pub(super) const HISTORY_SUFFIX: &str = "_history";

impl Planner<'_> {
    fn parent_column(&self, table: &TablePlan) -> Option<(&'static str, ColumnType)> {
        Some(("_parent_id", self.plan.tables[table.parent()?].id()?.column_type))
    }

    pub(super) fn spec(&self, table: &TablePlan) -> TableSpec {
        let parent = self.parent_column(table);
        let system = [
            Some(("_id", ColumnType::BigInt)),
            parent,
            Some(("_load_id", ColumnType::BigInt)),
            parent.is_some().then_some(("_pos", ColumnType::Integer)),
            table.mode.has_checksums().then_some(("_hash", ColumnType::Checksum)),
            table.has_soft_deletes().then_some(("_deleted_at", ColumnType::Timestamp)),
        ];
        let columns = spec_columns(&system, table);
        let foreign_keys = if self.settings.foreign_keys { self.foreign_keys(table) } else { Vec::new() };
        TableSpec { indexes: indexes(table), foreign_keys, ..TableSpec::new(table.name.clone(), columns) }
    }

    fn foreign_keys(&self, table: &TablePlan) -> Vec<ForeignKey> {
        let references = table.columns.iter().map(|column| (column.name(), column.refers_to));
        let keys = [("_parent_id", table.parent())].into_iter().chain(references).filter_map(|(column, target)| {
            let target = &self.plan.tables[target?];
            Some(ForeignKey { column: column.to_owned(), table: target.name.clone(), key: target.id()?.name })
        });
        keys.collect()
    }

    pub(super) fn history(&mut self, table: &TablePlan, span: Range<usize>) -> Result<TableSpec> {
        let Some(id) = table.id() else {
            let reason = format!("history needs {} to have a primary key of one column", table.name);
            return Err(self.file.error(span, reason));
        };
        let name = table.name.with_suffix(HISTORY_SUFFIX);
        let is_taken = matches!(self.database.table(&name)?, ExistingTable::User(_) | ExistingTable::OtherFeed(..))
            || self.file.tables().keys().any(|title| self.layout.qualified(title.get_ref()) == name);
        if is_taken || name.name.len() > MAX_NAME_BYTES {
            return Err(self.file.error(span, format!("history needs the name {name}, which is taken or too long")));
        }
        let system = [
            Some(("_id", id.column_type)),
            if table.user_table().is_none() { self.parent_column(table) } else { None },
            Some(("_load_id", ColumnType::BigInt)),
            Some(("_valid_from", ColumnType::Timestamp)),
            Some(("_valid_to", ColumnType::Timestamp)),
        ];
        let columns = spec_columns(&system, table);
        Ok(TableSpec { has_primary_key: false, indexes: vec![vec!["_id".to_owned()]], ..TableSpec::new(name, columns) })
    }
}

/// The `system` columns that apply, followed by the table's mapped columns.
fn spec_columns(system: &[Option<(&str, ColumnType)>], table: &TablePlan) -> Vec<(String, ColumnType)> {
    let system = system.iter().flatten().map(|&(name, column_type)| (name.to_owned(), column_type));
    system.chain(table.columns.iter().map(|column| (column.name().to_owned(), column.stored.column_type))).collect()
}

fn indexes(table: &TablePlan) -> Vec<Vec<String>> {
    let names = |ids: &[ColumnId]| ids.iter().map(|&id| table.columns[id].name().to_owned()).collect::<Vec<_>>();
    let mut indexes = match table.mode {
        Mode::Dimension => vec![vec!["_hash".to_owned()]],
        Mode::Upsert { .. } | Mode::Scd2(_) => vec![names(table.key())],
        _ => Vec::new(),
    };
    if !table.key().starts_with(table.scope()) {
        indexes.push(names(table.scope()));
    }
    indexes.extend(table.watermark_columns().iter().map(|&id| names(&[id])));
    if table.parent().is_some() {
        // With an index on the parent alone, finding each of its keyed children would read all of them.
        indexes.push([vec!["_parent_id".to_owned()], names(table.key())].concat());
    }
    let references = table.columns.iter().filter(|column| column.refers_to.is_some() && column.name() != "_parent_id");
    indexes.extend(references.map(|column| vec![column.name().to_owned()]));
    let links = table.followers.iter().filter(|follower| follower.value == "_id");
    indexes.extend(links.map(|follower| vec![follower.column.clone()]));
    indexes
}
