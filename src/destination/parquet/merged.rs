//! Merges held files, and writes the tables that result.

use super::conversion::written_rows;
use super::held::HeldFiles;
use super::tables::{ParquetTables, RowState, WrittenTable, written_tables};
use crate::changes::TableCounts;
use crate::columnar::ParquetWriter;
use crate::destination::scratch::{MergedLoads, ScratchMerge};
use crate::error::{Error, Result};
use crate::ingest::{Manifest, Reading};
use crate::load::Load;
use crate::problem::Warnings;
use crate::shape::plan::{ColumnId, EmptyDatabase};
use crate::sql::db::Db;
use crate::store::dump;
use crate::store::ledger::rejects;
use crate::store::merge::MergePurpose;
use crate::value::{Checksum, Rows, Value};

/// Writes the merged rows to an empty writer, and records each load's outcome in the manifest. Returns the tables'
/// counts.
pub fn write_merged(
    reading: &Reading,
    tables: &ParquetTables,
    held: HeldFiles,
    manifest: &mut Manifest,
    writer: &mut ParquetWriter,
) -> Result<TableCounts> {
    let (feed, plan) = tables.feeds.first().zip(tables.plan()).ok_or_else(|| Error::internal("there is no plan"))?;
    let merge = ScratchMerge {
        reading,
        catalog: &feed.catalog,
        known_tables: &mut EmptyDatabase,
        converter: &tables.converter,
        now: tables.now,
        purpose: MergePurpose::Convert,
    };
    let MergedLoads { mut db, feed_id, loads, mut warnings } = merge.run(held.loads, held.rows)?;
    for load in &loads {
        note_outcome(manifest, load, warnings.remove(&load.id).unwrap_or_default())?;
    }
    for (index, table) in written_tables(plan, RowState::Merged).iter().enumerate() {
        copy_table(&mut db, table, &mut |rows| writer.write(index, &rows))?;
        writer.commit()?;
        writer.flush(index)?;
    }
    rejects::for_each_open(&mut db, feed_id, &mut |rows| writer.write(tables.rejects_index(), &rows))?;
    writer.commit()?;
    Ok(written_rows(writer))
}

fn note_outcome(manifest: &mut Manifest, load: &Load, warnings: Warnings) -> Result<()> {
    let report = manifest.report_of(load.id)?;
    // Only a lookup rejects a record this late, when the values of each record are no longer known.
    if load.rejected_records > report.rejected_records {
        report.values = None;
    }
    report.note_merged(load);
    for warning in warnings.into_list() {
        // The first pass over the rows may have given the same warning, or counted a part of it.
        match report.warnings.iter_mut().find(|known| known.first == warning.first) {
            Some(known) => known.count = warning.count,
            None => report.warnings.push(warning),
        }
    }
    Ok(())
}

/// Reads a table's rows with the columns that it has in Parquet. Computes `_hash` if the database does not store it.
fn copy_table(db: &mut Db, table: &WrittenTable<'_>, on_rows: &mut dyn FnMut(Rows) -> Result<()>) -> Result<()> {
    let columns: Vec<_> = table.columns.iter().map(|column| (column.name.as_str(), column.column_type)).collect();
    let plan = table.plan;
    let hash_column = columns.iter().position(|&(name, _)| name == "_hash");
    let first_mapped = columns.len() - plan.columns.len();
    let checksummed = plan.checksummed_columns();
    let mut checksum = Checksum::default();
    dump::stored_rows(db, table.name, &columns, &mut |mut rows| {
        if !plan.mode.has_checksums()
            && let Some(hash_column) = hash_column
        {
            for index in 0..rows.len() {
                let row = rows.row(index);
                let named =
                    |&column: &ColumnId| (plan.columns[column].name(), row.get(first_mapped + usize::from(column)));
                let hash = checksum.of(checksummed.iter().map(named));
                rows.set(index, hash_column, Value::Bytes(&hash));
            }
        }
        on_rows(rows)
    })
}
