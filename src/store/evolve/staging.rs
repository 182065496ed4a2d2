//! Defines and creates the staging tables of element types and of SQL sources.

use super::tables::ensure_indexed;
use crate::error::Result;
use crate::shape::layout::{self, SYSTEM_COLUMNS, SourceTable};
use crate::sql::db::Db;
use crate::sql::engine::Engine;
use crate::store::ledger::Feed;
use crate::table::{StoredTable, TableName, TableSpec};
use crate::value::ColumnType;

/// The staging table of an element type. An on-demand column is included only if `is_needed` accepts its index.
pub fn staging_spec(engine: &dyn Engine, table: &layout::ElementTable, is_needed: impl Fn(usize) -> bool) -> TableSpec {
    let needed = table.columns.iter().enumerate().filter(|&(index, column)| !column.on_demand || is_needed(index));
    let columns = needed.map(|(_, column)| (column.name.clone(), column.column_type));
    spec_with_system_columns(engine, &table.staging_name, columns)
}

fn spec_with_system_columns(
    engine: &dyn Engine,
    name: &str,
    columns: impl Iterator<Item = (String, ColumnType)>,
) -> TableSpec {
    let system = SYSTEM_COLUMNS.into_iter().map(|(name, column_type)| (name.to_owned(), column_type));
    let mut spec = TableSpec::new(TableName::plain(name), system.chain(columns).collect());
    spec.has_primary_key = !engine.capabilities().has_hash_joins;
    spec.indexes.extend(spec.has_primary_key.then(|| vec!["_parent_id".to_owned()]));
    spec
}

pub fn ensure_staging(
    db: &mut Db,
    feed: &Feed,
    table: &layout::ElementTable,
    is_needed: impl Fn(usize) -> bool,
) -> Result<StoredTable> {
    ensure_indexed(db, feed, &staging_spec(db.engine, table, is_needed))
}

pub fn ensure_source_staging(db: &mut Db, feed: &Feed, source: &SourceTable) -> Result<StoredTable> {
    let columns = source.present_columns().map(|column| (column.staging_name.clone(), column.column_type));
    ensure_indexed(db, feed, &spec_with_system_columns(db.engine, &source.staging_name, columns))
}
