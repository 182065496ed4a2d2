//! Handles the columns of local timestamps that get another type. An engine cannot tell them from timestamps in UTC, and so
//! would turn them into text with a `Z` that the files never had.

use super::tables::{ensure_table, managed_table};
use crate::error::Result;
use crate::shape::layout::{FoldedColumn, Layout};
use crate::sql::db::Db;
use crate::sql::{Ident, Sql};
use crate::store::ledger::Feed;
use crate::table::{TableName, TableSpec};
use crate::value::ColumnType;

/// Widens the stored columns that are local timestamps in the feed's layout and text in `layout`. Returns the statements
/// that remove the zone, which must commit together with the new catalog.
pub fn respell_local_times(db: &mut Db, feed: &Feed, layout: &Layout) -> Result<Vec<Sql>> {
    let old = &feed.catalog.layout;
    let becomes_text = |table: usize, column: usize| {
        old.tables[table].columns[column].column_type == ColumnType::LocalTimestamp
            && layout.tables[table].columns[column].column_type.is_text()
    };
    let has_any = |table: usize| (0..old.tables[table].columns.len()).any(|column| becomes_text(table, column));
    let mut statements = Vec::new();
    if !(0..old.tables.len()).any(has_any) {
        return Ok(statements);
    }
    for (index, table) in old.tables.iter().enumerate() {
        let staged = table.columns.iter().enumerate().filter(|&(column, _)| becomes_text(index, column));
        statements.extend(respell(db, feed, &table.staging_name, staged.map(|(_, column)| &column.name).collect())?);
        let Some(main_table) = old.main_tables.get(&table.main_name) else { continue };
        let changed = old.folded_columns(index).into_iter().filter(|folded| becomes_text(folded.table, folded.column));
        let name_of = |folded: FoldedColumn| main_table.columns.get(&old.folded_key(&folded));
        statements.extend(respell(db, feed, &table.main_name, changed.filter_map(name_of).collect())?);
    }
    Ok(statements)
}

/// A warning for each column whose stored times had no zone, and count as UTC in `layout`.
pub fn zone_warnings(old: &Layout, layout: &Layout) -> Vec<String> {
    let mut warnings = Vec::new();
    for (old_table, table) in old.tables.iter().zip(&layout.tables) {
        for (old_column, column) in old_table.columns.iter().zip(&table.columns) {
            if old_column.column_type == ColumnType::LocalTimestamp && column.column_type == ColumnType::Timestamp {
                let path = format!("{}{}", table.element.local, column.path());
                warnings.push(format!("{path} now has a time zone, so its stored times, which had none, count as UTC"));
            }
        }
    }
    warnings
}

fn respell(db: &mut Db, feed: &Feed, table: &str, mut columns: Vec<&String>) -> Result<Vec<Sql>> {
    if columns.is_empty() {
        return Ok(Vec::new());
    }
    let name = TableName::parse(table);
    let stored = managed_table(db, feed, &name)?;
    columns.retain(|column| stored.column(column).is_some());
    let mut statements = Vec::new();
    for column in columns {
        let widened = ensure_table(db, feed, &TableSpec::new(name.clone(), vec![(column.clone(), ColumnType::Text)]))?;
        let part = widened.find(column).map(|(part, _)| &widened.parts[part].name);
        let column = Sql::of(Ident(column));
        statements
            .extend(part.map(|part| sql!("UPDATE {part} SET {column} = replace({column}, 'Z', '')", part, column)));
    }
    Ok(statements)
}
