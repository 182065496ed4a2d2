//! Records which columns were added to an `append` table with a watermark, so that its overlap is matched without them.

use super::table_review::TableReview;
use crate::error::Result;
use crate::shape::plan::{ColumnId, Mode, TablePlan, Watermark, WatermarkValue};
use crate::sql::db::Db;
use crate::store::ledger::mappings::Mapping;
use crate::value::Converter;

fn watermark_of(table: &TablePlan) -> Option<&Watermark> {
    if matches!(table.mode, Mode::Append(_)) { table.watermark() } else { None }
}

/// For each column that the stored rows were loaded without, records their highest watermark value in `new`.
pub(super) fn note_added_columns(
    db: &mut Db,
    review: &TableReview<'_>,
    old: Option<&Mapping>,
    new: &mut Mapping,
) -> Result<()> {
    let table = review.table;
    let file = &review.job.settings.file;
    let Some(watermark) = watermark_of(table) else { return Ok(()) };
    // A table that maps its whole element lacks a value only because the file did, unless it listed its columns until
    // now.
    let is_listed = file.section_of(&table.name).is_some_and(|(_, section)| section.listed_columns().next().is_some());
    let could_be_left_out = is_listed || file.is_for_sync() || table.user_table().is_some();
    let mut newest: Option<Option<String>> = None;
    for (name, column) in &mut new.columns {
        let is_added = match (old, review.stored.column(name)) {
            (Some(old), _) => !old.columns.contains_key(name),
            (None, Some(_)) => !review.has_row(db, &sql!("{} IS NOT NULL", review.stored.at("m", name)))?,
            (None, None) => true,
        };
        if is_added && (could_be_left_out || review.settings_history(db)?.is_edited_now) {
            if newest.is_none() {
                newest = Some(highest_level(db, review, watermark)?.map(|level| watermark.text(level)));
            }
            column.added_at = newest.clone().flatten();
        }
    }
    Ok(())
}

fn highest_level(db: &mut Db, review: &TableReview<'_>, watermark: &Watermark) -> Result<Option<WatermarkValue>> {
    let mut highest = None;
    let names = watermark.columns.iter().map(|&column| review.table.columns[column].name());
    for stored in names.filter_map(|name| review.stored.column(name)) {
        let column = review.stored.at("m", &stored.name);
        let key = db.engine.sort_key(&db.engine.ordered(&column, stored), stored.column_type);
        let table = review.stored.joined("m");
        let query =
            sql!("SELECT {column} FROM {table} WHERE {column} IS NOT NULL ORDER BY {key} DESC", column, table, key);
        let rows = db.fetch(&db.engine.limited(&query, 1), &[stored.column_type])?;
        highest = highest.max(rows.first().and_then(|row| WatermarkValue::of(row.get(0))));
    }
    Ok(highest)
}

/// Each added column, with the watermark value of the newest row that may lack it.
pub(super) fn added_columns(
    table: &TablePlan,
    mapping: &Mapping,
    converter: &Converter,
) -> Vec<(ColumnId, WatermarkValue)> {
    let level = |column: ColumnId| {
        let added_at = mapping.columns.get(table.columns[column].name())?.added_at.as_ref()?;
        Some((column, watermark_of(table)?.parse_value(added_at, converter).ok()?))
    };
    table.columns.keys().filter_map(level).collect()
}
