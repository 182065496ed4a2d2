//! The tables that a conversion writes.

use serde::{Deserialize, Serialize};

use super::reports::rejects_schema;
use crate::columnar::{CAPACITY, ParquetColumn, TableSchema, check_table_name};
use crate::error::Result;
use crate::ingest::{CompiledFeed, Outline, Reading, Shaping};
use crate::shape::described::{DescribedTable, TreeEntry, table_tree};
use crate::shape::feed::Settings;
use crate::shape::plan::{EmptyDatabase, Mode, Plan, TablePlan};
use crate::table::TableName;
use crate::value::{ColumnType, Converter};

/// Which rows the tables of a written plan get.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum RowState {
    /// The rows that a load into an empty database leaves.
    #[default]
    Merged,
    /// Every row of every file.
    AsDelivered,
}

pub struct ParquetTables {
    /// The tables of each feed in turn, and last `_rejects`. A written plan's tables are followed by their histories.
    pub schemas: Vec<TableSchema>,
    pub feeds: Vec<CompiledFeed>,
    /// For each feed, the index of its first schema.
    pub(super) first_schemas: Vec<usize>,
    pub(super) state: RowState,
    pub(super) converter: Converter,
    pub(super) now: i64,
}

impl ParquetTables {
    /// Refuses a feed that cannot be converted, before any file is read.
    pub fn check_feed(settings: &Settings, state: RowState) -> Result<()> {
        let tables = settings.file.tables();
        for (name, column) in tables.values().flat_map(|table| table.listed_columns()) {
            let reason = match column.get_ref().0.lookup.as_deref() {
                Some(table) if !tables.contains_key(table) => {
                    "a lookup needs a database; map the value that it matches, or load and then export"
                }
                Some(_) if state == RowState::AsDelivered => "a lookup needs merged rows; leave out --as-delivered",
                _ => continue,
            };
            return Err(settings.file.error(name.span(), format!("{}: {reason}", name.get_ref())));
        }
        Ok(())
    }

    pub fn new(reading: &Reading, outline: Outline, state: RowState) -> Result<Self> {
        let now = outline.now;
        let feeds = outline.compile(reading, &mut EmptyDatabase)?;
        let mut schemas = Vec::new();
        let mut first_schemas = Vec::new();
        for feed in &feeds {
            first_schemas.push(schemas.len());
            match &feed.shaping {
                Shaping::Folded(_, tables) => schemas.extend(tables.iter().map(default_schema)),
                Shaping::Mapped(plan) => {
                    let written = written_tables(plan, state).into_iter();
                    schemas.extend(written.map(|table| TableSchema::new(&table.name.to_string(), table.columns)));
                }
            }
        }
        schemas.iter().try_for_each(|schema| check_table_name(&schema.name))?;
        schemas.push(rejects_schema());
        let converter = Converter { zone: reading.settings.zone.clone(), capacity: CAPACITY };
        Ok(Self { schemas, feeds, first_schemas, state, converter, now })
    }

    pub(super) fn rejects_index(&self) -> usize {
        self.schemas.len() - 1
    }

    pub fn plan(&self) -> Option<&Plan> {
        self.feeds.first()?.plan()
    }

    /// Empty unless the tables are the default ones.
    pub fn tree(&self) -> Vec<TreeEntry> {
        let default = self.feeds.iter().filter(|feed| feed.plan().is_none());
        default.flat_map(|feed| table_tree(&feed.catalog.layout)).collect()
    }

    pub fn dimensions(&self) -> impl Iterator<Item = String> {
        let tables = self.plan().into_iter().flat_map(|plan| &plan.tables);
        tables.filter(|table| matches!(table.mode, Mode::Dimension)).map(|table| table.name.to_string())
    }
}

fn default_schema(table: &DescribedTable) -> TableSchema {
    let column = |(name, column_type): &(String, ColumnType)| ParquetColumn {
        name: name.clone(),
        column_type: *column_type,
        path: table.origins.get(name).cloned(),
    };
    TableSchema::new(&table.spec.name.to_string(), table.spec.columns.iter().map(column))
}

/// A table of a written plan, or its history.
pub(super) struct WrittenTable<'a> {
    pub name: &'a TableName,
    pub plan: &'a TablePlan,
    /// The system columns, followed by the plan's columns.
    pub columns: Vec<ParquetColumn>,
}

/// The plan's tables in its order, and then any histories.
pub(super) fn written_tables(plan: &Plan, state: RowState) -> Vec<WrittenTable<'_>> {
    let mut tables = Vec::new();
    for table in &plan.tables {
        tables.push(WrittenTable::new(&table.name, table, system_columns(table, state)));
    }
    for table in &plan.tables {
        if state == RowState::Merged
            && let Some(history) = &table.history
        {
            let system = &history.columns[..history.columns.len() - table.columns.len()];
            let system = system.iter().map(|(name, column_type)| (name.as_str(), *column_type));
            tables.push(WrittenTable::new(&history.name, table, system));
        }
    }
    tables
}

/// `output` fills these columns in this order. Unlike in a database, every table has `_hash`.
pub(super) fn system_columns(table: &TablePlan, state: RowState) -> impl Iterator<Item = (&str, ColumnType)> {
    let is_child = table.parent().is_some();
    let columns = [
        ("_id", ColumnType::BigInt, true),
        ("_parent_id", ColumnType::BigInt, is_child),
        ("_load_id", ColumnType::BigInt, true),
        ("_pos", ColumnType::Integer, is_child),
        ("_hash", ColumnType::Checksum, true),
        ("_deleted_at", ColumnType::Timestamp, table.has_soft_deletes() && state == RowState::Merged),
    ];
    columns.into_iter().filter_map(|(name, column_type, applies)| applies.then_some((name, column_type)))
}

impl<'a> WrittenTable<'a> {
    fn new(name: &'a TableName, plan: &'a TablePlan, system: impl Iterator<Item = (&'a str, ColumnType)>) -> Self {
        let system = system.map(|(name, column_type)| ParquetColumn { name: name.to_owned(), column_type, path: None });
        let mapped = plan.columns.iter_enumerated().map(|(id, column)| ParquetColumn {
            name: column.name().to_owned(),
            column_type: column.stored.column_type,
            path: plan.paths_of(id),
        });
        Self { name, plan, columns: system.chain(mapped).collect() }
    }
}
