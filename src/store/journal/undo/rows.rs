//! Reverts the changes to one table of a written plan, in the reverse order of a merge's steps.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::cascades::{self, RowDeletion};
use super::conflicts;
use super::shadowed::{ShadowedPart, ShadowedTable};
use super::statements::{self, StatementQueue, UndoStatement, Verification};
use crate::error::Result;
use crate::shape::plan::LINEAGE;
use crate::sql::db::Db;
use crate::sql::{Ident, Sql};
use crate::store::journal::entry::LookupEntry;
use crate::store::journal::fragments::qualified;
use crate::store::journal::shadow::{self, CopyKind};
use crate::store::ledger::{self, mappings};
use crate::store::placeholders;
use crate::table::{StoredColumn, StoredTable, TableName};
use crate::value::ColumnType;

/// The number of inserted rows that an undo has removed, by table name.
pub type RemovedCounts = BTreeMap<String, u64>;

/// Removes the inserted rows and restores the updated rows. Returns the number of rows removed.
pub fn revert_writes(db: &mut Db, table: &ShadowedTable<'_>) -> Result<u64> {
    let reverts = if table.has(CopyKind::Updated) { revert_updates(db, table)? } else { Vec::new() };
    let mut updates = StatementQueue::new(reverts);
    // An updated row may refer to an inserted row, so the update must be reverted first.
    if table.refers_to_itself {
        updates.run_round(db)?;
    }
    let mut removed = 0;
    if let Some(ids) = table.entry.new_ids.as_ref().filter(|ids| !ids.is_empty()) {
        removed = remove_managed_rows(db, &table.table, &table.is_new(ids), table.force)?;
    }
    if table.has(CopyKind::Inserted) {
        removed = remove_user_rows(db, table, &mut updates)?;
    }
    while updates.run_round(db)? {}
    updates.check_done()?;
    if table.has(CopyKind::Updated) {
        restore_further_parts(db, table, CopyKind::Updated)?;
    }
    restore_columns(db, table, CopyKind::Moved, &["_pos"])?;
    Ok(removed)
}

/// Removes the rows that meet a condition from each part of a managed table. Returns the number of rows removed.
pub fn remove_managed_rows(db: &mut Db, table: &StoredTable, condition: &Sql, force: bool) -> Result<u64> {
    let identity = ["_id".to_owned()];
    let mut removed = 0;
    for part in &table.parts {
        let from = sql!("FROM (SELECT * FROM {} WHERE {condition}) AS m", part.name, condition);
        let deletion = RowDeletion { part, identity: &identity, from, condition: sql!("1 = 1") };
        removed = removed.max(deletion.run(db, UndoStatement::delete(&part.name, condition), force)?);
    }
    Ok(removed)
}

/// A delete may have to wait for one of the `updates`, and an update for a delete.
fn remove_user_rows(db: &mut Db, table: &ShadowedTable<'_>, updates: &mut StatementQueue<'_>) -> Result<u64> {
    let (deletion, mut delete) =
        deletion_of_copied(table.first_part()?, &table.entry.identity, &table.is_copy(CopyKind::Inserted))?;
    delete.numbers = if table.refers_to_itself { table.numbers(CopyKind::Inserted) } else { None };
    let mut deletes = StatementQueue::new(vec![delete]);
    while !deletes.is_done() && (deletion.run_round(db, &mut deletes, table.force)? || updates.run_round(db)?) {}
    deletes.check_done().map(|()| deletes.rows_written)
}

/// Describes the rows that have the identity of a copy which meets `is_copy`, and builds the statement to delete them.
fn deletion_of_copied<'a>(
    shadowed: ShadowedPart<'a>,
    identity: &'a [String],
    is_copy: &Sql,
) -> Result<(RowDeletion<'a>, UndoStatement<'a>)> {
    let name = &shadowed.main.name;
    let is_row = shadowed.matches("j", identity)?;
    let from = shadowed.joined(&is_row);
    let condition = Sql::all([is_copy, &is_row]);
    let build = move |slice: &Sql| {
        let condition = sql!("{condition}{slice}", condition, slice);
        shadowed.engine.delete_matched(name, identity, &shadowed.copies(), &condition)
    };
    let check = Verification::NotRemoved(sql!("{from} WHERE {is_copy}", from, is_copy));
    let delete = UndoStatement { table: name.clone(), build: Box::new(build), numbers: None, check };
    Ok((RowDeletion { part: shadowed.main, identity, from, condition: is_copy.clone() }, delete))
}

/// Reinserts the deleted rows, and revives the soft-deleted rows.
pub fn revert_deletions(db: &mut Db, table: &ShadowedTable<'_>) -> Result<()> {
    if table.has(CopyKind::Deleted) {
        if !table.force {
            conflicts::check_columns(table)?;
        }
        resolve_clashes(db, table)?;
        // A trigger may have kept a row, and with `force` someone else's row may have taken its identity.
        let may_exist = has_user_identity(table);
        let statement = reinsert(db, table, CopyKind::Deleted, may_exist.then_some("j"))?;
        statements::run(db, statement)?;
        restore_further_parts(db, table, CopyKind::Deleted)?;
    }
    if table.has(CopyKind::SoftDeleted) && table.force {
        let statement = reinsert(db, table, CopyKind::SoftDeleted, Some("j"))?;
        statements::run(db, statement)?;
        overwrite(db, table, CopyKind::SoftDeleted)?;
        restore_further_parts(db, table, CopyKind::SoftDeleted)?;
    } else if table.has(CopyKind::SoftDeleted) {
        conflicts::check_marked(db, table)?;
        let mut names = vec!["_deleted_at"];
        if table.entry.is_managed() {
            names.push("_load_id");
            names.extend(LINEAGE.map(|(name, ..)| name));
        }
        restore_columns(db, table, CopyKind::SoftDeleted, &names)?;
    }
    restore_columns(db, table, CopyKind::Rehashed, &["_hash"])
}

/// Removes the rows that a lookup inserted, and returns their number.
pub fn remove_lookup_rows(db: &mut Db, lookup: &LookupEntry, loads: &RangeInclusive<i64>, force: bool) -> Result<u64> {
    let shadow = shadow::open(db, &lookup.shadow)?;
    let Some(part) = db.describe(&TableName::parse(&lookup.table))? else { return Ok(0) };
    let shadowed = ShadowedPart { engine: db.engine, main: &part, shadow: &shadow };
    forget_filled_placeholders(db, shadowed, lookup, &CopyKind::LookedUp.condition(&shadow.name, loads))?;
    let is_copy = CopyKind::LookedUp.condition("j", loads);
    if !force {
        conflicts::check_no_identity_clash(db, shadowed, &lookup.keys, &is_copy, *loads.start())?;
    }
    let (deletion, delete) = deletion_of_copied(shadowed, &lookup.keys, &is_copy)?;
    deletion.run(db, delete, force)
}

/// Deletes the copies of the placeholders that a delivery has filled since. Such a row now belongs to that delivery.
fn forget_filled_placeholders(
    db: &mut Db,
    shadowed: ShadowedPart<'_>,
    lookup: &LookupEntry,
    is_copy: &Sql,
) -> Result<()> {
    let Some(mut table) = mappings::keyed_table(db, &shadowed.main.name)? else { return Ok(()) };
    table.key = lookup.keys.clone();
    let is_placeholder =
        match ledger::owners(db)?.contains_key(&lookup.table) && shadowed.main.column("_hash").is_some() {
            true => placeholders::is_managed_placeholder(db.engine, &sql!("m._hash")),
            false => placeholders::is_user_placeholder(db.engine, shadowed.main, &table),
        };
    let (shadow, main) = (&shadowed.shadow.name, &shadowed.main.name);
    let has_key =
        lookup.keys.iter().filter_map(|name| shadowed.main.column(name)).map(|column| {
            db.engine.equals_copy(&qualified("m", &column.name), &qualified(shadow, &column.name), column)
        });
    let filled = sql!(
        "SELECT 1 FROM {main} AS m WHERE {} AND ({is_placeholder}) IS NOT TRUE",
        Sql::all(has_key),
        main,
        is_placeholder
    );
    db.execute(&db.engine.delete(shadow, &sql!("{is_copy} AND EXISTS ({filled})", is_copy, filled))).map(drop)
}

/// Whether each row of a user table has a distinct identity, which someone may since have given to another row.
fn has_user_identity(table: &ShadowedTable<'_>) -> bool {
    !table.entry.is_managed() && !table.entry.identity.is_empty() && !table.entry.shares_identity
}

/// Whether a merge's update writes a column. An undo leaves the other columns as they are.
fn is_written(table: &ShadowedTable<'_>, column: &StoredColumn) -> bool {
    let name = column.name.as_str();
    let is_bookkeeping = table.entry.is_managed() && name.starts_with('_') && !["_id", "_parent_id"].contains(&name);
    // In a managed table, an update fills the key columns that a row stored under a former key lacks.
    let is_fixed =
        !table.entry.is_managed() && table.entry.full_key().contains(&column.name) && !table.entry.is_bound(name);
    (table.is_content(column) || is_bookkeeping)
        && table.entry.is_copied(CopyKind::Updated, name)
        && !is_fixed
        && !column.is_generated
}

fn revert_updates<'a>(db: &mut Db, table: &'a ShadowedTable<'_>) -> Result<Vec<UndoStatement<'a>>> {
    let shadowed = table.first_part()?;
    let copies = shadowed.updated_copies();
    let mut steps = Vec::new();
    if table.force {
        steps.push(reinsert(db, table, CopyKind::Updated, Some("a"))?);
    } else {
        cascades::check_reverted_keys(db, table, shadowed, &copies)?;
    }
    let mut values = shadowed.old_values(|column| is_written(table, column));
    // The database may set an unmapped timestamp along with a row, such as the time of the last update.
    let is_auto_timestamp = |column: &&StoredColumn| {
        column.column_type == ColumnType::Timestamp
            && !column.is_generated
            && !table.is_content(column)
            && table.entry.is_copied(CopyKind::Updated, &column.name)
    };
    values.extend(shadowed.columns().filter(is_auto_timestamp).map(|column| {
        let name = Ident(&column.name);
        let is_untouched = sql!("j.{name} = a.{name} OR j.{name} IS NULL AND a.{name} IS NULL", name);
        (column.name.clone(), sql!("CASE WHEN {is_untouched} THEN m.{name} ELSE j.{name} END", is_untouched, name))
    }));
    if !values.is_empty() {
        let name = &shadowed.main.name;
        let is_copy = table.is_copy(CopyKind::Updated);
        let condition = Sql::all([&is_copy, &shadowed.matches("a", &table.entry.identity)?]);
        let build = move |slice: &Sql| {
            shadowed.engine.update(name, &values, &copies, &sql!("{condition}{slice}", condition, slice))
        };
        let numbers = if table.entry.is_managed() { None } else { table.numbers(CopyKind::Updated) };
        let check = shadowed.check_restored(&table.entry.identity, &is_copy, |column| is_written(table, column))?;
        steps.push(UndoStatement { table: name.clone(), build: Box::new(build), numbers, check });
    }
    Ok(steps)
}

/// Builds the statement that inserts the copies of a kind. `unless_found` is the alias of a copy: a row is skipped if
/// a stored row has that copy's identity.
fn reinsert(
    db: &mut Db,
    table: &ShadowedTable<'_>,
    kind: CopyKind,
    unless_found: Option<&'static str>,
) -> Result<UndoStatement<'static>> {
    let shadowed = table.first_part()?;
    let name = &shadowed.main.name;
    let identity = &table.entry.identity;
    let mut from = if kind == CopyKind::Updated { shadowed.updated_copies() } else { shadowed.copies() };
    let mut condition = table.is_copy(kind);
    if let Some((alias, marker)) = unless_found.zip(identity.first()) {
        from.push(sql!(" LEFT JOIN {name} AS m ON {}", shadowed.matches(alias, identity)?, name));
        condition.push(sql!(" AND m.{} IS NULL", Ident(marker)));
    }
    let rows = sql!("FROM {from} WHERE {condition}", from, condition);
    let insert = insert_copies(shadowed, &rows, |column| table.entry.is_copied(kind, &column.name));
    let check = if kind != CopyKind::Deleted {
        // The update that follows is verified, and needs these rows.
        Verification::None
    } else if table.entry.is_managed() || has_user_identity(table) {
        shadowed.check_restored(identity, &table.is_copy(kind), |column| table.is_content(column))?
    } else if db.counts_writes_to(name)? {
        Verification::RowCount(rows)
    } else {
        Verification::None
    };
    let build = Box::new(move |slice: &Sql| sql!("{insert}{slice}", insert, slice));
    let numbers = if table.refers_to_itself { table.numbers(kind) } else { None };
    Ok(UndoStatement { table: name.clone(), build, numbers, check })
}

/// `rows` is `FROM … WHERE …` for the copies `j`, which have values in the columns that `is_copied` accepts.
fn insert_copies(shadowed: ShadowedPart<'_>, rows: &Sql, is_copied: impl Fn(&StoredColumn) -> bool) -> Sql {
    let values = shadowed.old_values(|column| is_copied(column) && (!column.is_generated || column.is_identity));
    let (names, values): (Vec<String>, Vec<Sql>) = values.into_iter().unzip();
    let target = sql!("{} ({}){}", shadowed.main.name, Sql::idents(names), shadowed.engine.overriding_identity());
    sql!("INSERT INTO {target} SELECT {} {rows}", Sql::list(values), target, rows)
}

/// Refuses the undo if another row has taken the identity or key of a deleted row. With `force`, replaces that row.
fn resolve_clashes(db: &mut Db, table: &ShadowedTable<'_>) -> Result<()> {
    let entry = table.entry;
    let shadowed = table.first_part()?;
    let key = entry.full_key();
    let has_separate_key = key != entry.identity
        && !key.is_empty()
        && key.iter().all(|name| shadowed.columns().any(|column| column.name == *name));
    if has_separate_key && table.force {
        let has_key = shadowed.matches("j", &key)?;
        let is_row = shadowed.matches("j", &entry.identity)?;
        let condition = sql!("{} AND {has_key} AND NOT ({is_row})", table.is_copy(CopyKind::Deleted), has_key, is_row);
        let name = &shadowed.main.name;
        let delete = db.engine.delete_matched(name, &entry.identity, &shadowed.copies(), &condition);
        statements::run(db, UndoStatement::whole(name, delete, Verification::NotRemoved(shadowed.joined(&condition))))?;
    } else if has_separate_key {
        conflicts::check_deleted(db, table, &key)?;
    }
    match (has_user_identity(table), table.force) {
        (true, true) => overwrite(db, table, CopyKind::Deleted),
        (true, false) => conflicts::check_deleted(db, table, &entry.identity),
        (false, _) => Ok(()),
    }
}

/// Overwrites each row that has the identity of a copy with all the values of that copy.
fn overwrite(db: &mut Db, table: &ShadowedTable<'_>, kind: CopyKind) -> Result<()> {
    update(db, table, table.first_part()?, kind, |column| {
        !column.is_generated
            && !table.entry.identity.contains(&column.name)
            && table.entry.is_copied(kind, &column.name)
    })
}

fn restore_columns(db: &mut Db, table: &ShadowedTable<'_>, kind: CopyKind, names: &[&str]) -> Result<()> {
    if !table.has(kind) {
        return Ok(());
    }
    table.parts().try_for_each(|part| update(db, table, part, kind, |column| names.contains(&column.name.as_str())))
}

/// Restores the columns that `is_restored` accepts from the copies of a kind.
fn update(
    db: &mut Db,
    table: &ShadowedTable<'_>,
    shadowed: ShadowedPart<'_>,
    kind: CopyKind,
    is_restored: impl Fn(&StoredColumn) -> bool,
) -> Result<()> {
    let values = shadowed.old_values(&is_restored);
    if values.is_empty() {
        return Ok(());
    }
    let name = &shadowed.main.name;
    let is_copy = table.is_copy(kind);
    let condition = Sql::all([&is_copy, &shadowed.matches("j", &table.entry.identity)?]);
    // In a user table, a trigger may set the unmapped columns to anything.
    let is_checked =
        |column: &StoredColumn| is_restored(column) && (table.entry.is_managed() || table.is_content(column));
    let check = if kind == CopyKind::SoftDeleted && *name == table.table.first()?.name {
        shadowed.check_restored(&table.entry.identity, &is_copy, is_checked)?
    } else {
        let is_same = shadowed.is_same(is_checked);
        Verification::NotRestored(sql!("{} WHERE ({is_same}) IS NOT TRUE", shadowed.joined(&condition), is_same))
    };
    let update = db.engine.update(name, &values, &shadowed.copies(), &condition);
    statements::run(db, UndoStatement::whole(name, update, check)).map(drop)
}

/// Replaces the rows in the parts after the first. A row that is older than a part had no row in that part.
fn restore_further_parts(db: &mut Db, table: &ShadowedTable<'_>, kind: CopyKind) -> Result<()> {
    let copies = table.first_part()?.copies();
    let is_copy = table.is_copy(kind);
    for part in &table.table.parts[1..] {
        let condition = sql!("{is_copy} AND m._id = j._id", is_copy);
        db.execute(&db.engine.delete_matched(&part.name, &table.entry.identity, &copies, &condition))?;
    }
    for shadowed in table.parts().skip(1) {
        let rows = sql!("FROM {} WHERE {is_copy}", shadowed.copies(), is_copy);
        let insert = insert_copies(shadowed, &rows, |_| true);
        statements::run(db, UndoStatement::whole(&shadowed.main.name, insert, Verification::RowCount(rows)))?;
    }
    Ok(())
}
