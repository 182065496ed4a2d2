//! Refuses an undo that would overwrite changes that someone else has made since the load.

use roaring::RoaringTreemap;

use super::shadowed::{ShadowedPart, ShadowedTable};
use super::statements;
use crate::error::{Error, Result};
use crate::problem::Quoted;
use crate::sql::db::Db;
use crate::sql::{Ident, Sql};
use crate::store::journal::fragments::{self, qualified};
use crate::store::journal::shadow::{CopyKind, TAG_COLUMNS};
use crate::store::ledger::Feed;
use crate::store::ledger::observations::{ObservationKind, Observations};
use crate::table::{StoredColumn, TableName};
use crate::value::Value;

/// Checks that the rows which the load updated, or inserted into a user table, are unchanged since.
pub fn check_written(db: &mut Db, table: &ShadowedTable<'_>) -> Result<()> {
    if table.has(CopyKind::Written) {
        for shadowed in table.parts() {
            check_unchanged(db, table, shadowed, CopyKind::Written, |column| table.is_content(column))?;
        }
        if !table.entry.is_managed() {
            let is_copy = table.is_copy(CopyKind::Written);
            check_no_identity_clash(db, table.first_part()?, &table.entry.identity, &is_copy, *table.loads.start())?;
        }
    }
    if !table.has(CopyKind::Inserted) {
        return Ok(());
    }
    // The whole row will be deleted, so every column counts unless the database fills it, as with an update time.
    let shadowed = table.first_part()?;
    check_unchanged(db, table, shadowed, CopyKind::Inserted, |column| table.is_content(column) || !column.has_default)?;
    check_no_identity_clash(
        db,
        shadowed,
        &table.entry.identity,
        &table.is_copy(CopyKind::Inserted),
        *table.loads.start(),
    )
}

/// Checks the soft-deleted rows. Call after the updates are reverted, because an update may have revived a row.
pub fn check_marked(db: &mut Db, table: &ShadowedTable<'_>) -> Result<()> {
    let is_compared = |column: &StoredColumn| table.is_content(column) && column.name != "_deleted_at";
    table.parts().try_for_each(|shadowed| check_unchanged(db, table, shadowed, CopyKind::SoftDeleted, is_compared))
}

/// Checks that the table still has a column for each value of the deleted rows.
pub fn check_columns(table: &ShadowedTable<'_>) -> Result<()> {
    let shadowed = table.first_part()?;
    match shadowed
        .shadow
        .columns
        .iter()
        .skip(TAG_COLUMNS.len())
        .find(|column| shadowed.main.column(&column.name).is_none())
    {
        Some(column) => Err(Error::Usage(format!(
            "{} no longer has the column {}; --force restores its rows without that",
            table.entry.name, column.name
        ))),
        None => Ok(()),
    }
}

/// Checks that no different row has taken the values that a deleted row had in the columns `names`.
pub fn check_deleted(db: &mut Db, table: &ShadowedTable<'_>, names: &[String]) -> Result<()> {
    let shadowed = table.first_part()?;
    let is_same = shadowed.is_same(|column| table.is_content(column) || table.entry.identity.contains(&column.name));
    let joined = shadowed.joined(&shadowed.matches("j", names)?);
    let rows = sql!("{joined} WHERE {} AND ({is_same}) IS NOT TRUE", table.is_copy(CopyKind::Deleted), joined, is_same);
    refuse_any(db, table, shadowed, &rows, "added again", names)
}

fn check_unchanged(
    db: &mut Db,
    table: &ShadowedTable<'_>,
    shadowed: ShadowedPart<'_>,
    kind: CopyKind,
    is_compared: impl Fn(&StoredColumn) -> bool,
) -> Result<()> {
    let identity = &table.entry.identity;
    let Some(marker) = identity.first() else { return Ok(()) };
    // A late version of a dimension changes its followers, which is no conflict.
    let joined =
        shadowed.left_joined(identity, |column| is_compared(column) && !table.entry.is_follower(&column.name))?;
    let rows = sql!("{joined} WHERE {} AND m.{} IS NULL", table.is_copy(kind), Ident(marker), joined);
    let key = &table.entry.key;
    let has_key = key.first().is_some_and(|name| shadowed.shadow.column(name).is_some());
    refuse_any(db, table, shadowed, &rows, "changed or deleted", if has_key { key } else { identity })
}

/// Checks that no row has been added with the identity of a copy, because the undo would delete or overwrite that row
/// too. This can happen with a key that has no unique index, and with children that only their parent identifies.
pub fn check_no_identity_clash(
    db: &mut Db,
    shadowed: ShadowedPart<'_>,
    identity: &[String],
    is_copy: &Sql,
    load_id: i64,
) -> Result<()> {
    let indexes = db.indexes(&shadowed.main.name)?;
    if indexes.iter().any(|index| index.is_unique && index.columns.iter().all(|column| identity.contains(column))) {
        return Ok(());
    }
    let copies = sql!("FROM {} WHERE {is_copy}", shadowed.copies(), is_copy);
    let identities =
        sql!("SELECT DISTINCT {} {copies}", Sql::list(identity.iter().map(|name| qualified("j", name))), copies);
    let is_row = shadowed.matches("j", identity)?;
    let stored = sql!("FROM ({identities}) AS j JOIN {} AS m ON {is_row}", shadowed.main.name, identities, is_row);
    match statements::count(db, &stored)?.saturating_sub(statements::count(db, &copies)?) {
        0 => Ok(()),
        more => Err(conflict(&shadowed.main.name.to_string(), load_id, more, "added among the load's", "")),
    }
}

/// Fails if there are any `rows`, which is `FROM … WHERE …` for the copies of conflicting rows. The message identifies
/// the first row by the columns `names`.
fn refuse_any(
    db: &mut Db,
    table: &ShadowedTable<'_>,
    shadowed: ShadowedPart<'_>,
    rows: &Sql,
    action: &str,
    names: &[String],
) -> Result<()> {
    let count @ 1.. = statements::count(db, rows)? else { return Ok(()) };
    let columns: Vec<&StoredColumn> = names.iter().filter_map(|name| shadowed.shadow.column(name)).collect();
    let (select, types) = fragments::select(db.engine, "j", &columns);
    let first = db.fetch(&db.engine.limited(&sql!("{select} {rows} ORDER BY 1", select, rows), 1), &types)?;
    let describe = |(index, column): (usize, &&StoredColumn)| match first.first().map(|row| row.get(index)) {
        Some(Value::Text(text)) => format!("{} = {}", column.name, Quoted(text)),
        other => format!("{} = {}", column.name, Value::from(other)),
    };
    let example = columns.iter().enumerate().map(describe).collect::<Vec<String>>().join(" and ");
    let example = format!(", {} {example}", if count == 1 { "where" } else { "such as where" });
    Err(conflict(&table.entry.name, *table.loads.start(), count, action, &example))
}

fn conflict(table: &str, load_id: i64, count: u64, action: &str, example: &str) -> Error {
    let (rows, has) = if count == 1 { ("row", "has") } else { ("rows", "have") };
    Error::Usage(format!(
        "{count} {rows} of {table} {has} been {action} by someone else after load {load_id}{example}; \
         --force undoes it all the same"
    ))
}

/// The versions of a key depend on all its deliveries, so another feed's later load of the key must be undone first.
pub fn check_later_observations(db: &mut Db, feed: &Feed, table: &ShadowedTable<'_>) -> Result<()> {
    if table.entry.versions.is_none() {
        return Ok(());
    }
    let mut undone = RoaringTreemap::new();
    let mut later = Vec::new();
    let observations = Observations { table: &TableName::parse(&table.entry.name), since: i64::MIN };
    observations.for_each(db, ObservationKind::TouchedIds, None, |found| {
        if found.feed_id == feed.id && table.loads.contains(&found.load_id) {
            undone |= found.ids;
        } else if found.feed_id != feed.id && found.load_id > *table.loads.start() {
            later.push(found);
        }
    })?;
    match later.iter().filter(|found| !found.ids.is_disjoint(&undone)).map(|found| found.load_id).max() {
        Some(load_id) => Err(Error::Usage(format!(
            "load {load_id} of another feed has since delivered the same keys to {}; undo that first",
            table.entry.name
        ))),
        None => Ok(()),
    }
}
