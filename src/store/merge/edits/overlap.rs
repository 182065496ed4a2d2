//! Notes which columns were added to a watermarked `append` table, so that its overlap is matched without them.

use super::subject::Review;
use crate::error::Result;
use crate::shape::plan::{Level, Mode, TablePlan, Watermark};
use crate::sql::db::Db;
use crate::store::ledger::mappings::Mapping;
use crate::value::Converter;

fn watermark_of(table: &TablePlan) -> Option<&Watermark> {
    table.watermark().filter(|_| matches!(table.mode, Mode::Append(_)))
}

/// Notes in `new` how far the stored rows go, for each column that those were loaded without.
pub(super) fn note_added_columns(
    db: &mut Db,
    review: &Review<'_>,
    old: Option<&Mapping>,
    new: &mut Mapping,
) -> Result<()> {
    let (table, file) = (review.table, &review.settings.file);
    let Some(watermark) = watermark_of(table) else { return Ok(()) };
    // A table that takes all of its element lacks a value only because the file did, unless it had a list until now.
    let is_listed = file
        .tables()
        .get(table.name.to_string().as_str())
        .is_some_and(|section| section.listed_columns().next().is_some());
    let could_be_left_out = is_listed || file.is_for_sync() || table.user_table().is_some();
    let mut newest: Option<Option<String>> = None;
    for (name, column) in &mut new.columns {
        let is_added = match (old, review.stored.column(name)) {
            (Some(old), _) => !old.columns.contains_key(name),
            (None, Some(_)) => !review.has_row(db, &format!("{} IS NOT NULL", review.stored.at("m", name)))?,
            (None, None) => true,
        };
        if is_added && (could_be_left_out || review.past(db)?.is_edited_now) {
            if newest.is_none() {
                newest = Some(highest_level(db, review, watermark)?.map(|level| watermark.text(level)));
            }
            column.added_at = newest.clone().flatten();
        }
    }
    Ok(())
}

fn highest_level(db: &mut Db, review: &Review<'_>, watermark: &Watermark) -> Result<Option<Level>> {
    let mut highest = None;
    for stored in watermark.columns.iter().filter_map(|&index| review.stored.column(review.table.columns[index].name()))
    {
        let column = review.stored.at("m", &stored.name);
        let key = db.engine.sort_key(&db.engine.ordered(&column, stored), stored.column_type);
        let sql = format!(
            "SELECT {column} FROM {} WHERE {column} IS NOT NULL ORDER BY {key} DESC LIMIT 1",
            review.stored.joined("m")
        );
        highest = highest.max(db.fetch(&sql, &[stored.column_type])?.first().and_then(|row| Level::of(row.get(0))));
    }
    Ok(highest)
}

/// Each added column's index, and the level of the newest row that may lack it.
pub(super) fn added_columns(table: &TablePlan, mapping: &Mapping, converter: &Converter) -> Vec<(usize, Level)> {
    let level = |index: usize| {
        let added_at = mapping.columns.get(table.columns[index].name())?.added_at.as_ref()?;
        Some((index, watermark_of(table)?.level(added_at, converter).ok()?))
    };
    (0..table.columns.len()).filter_map(level).collect()
}
