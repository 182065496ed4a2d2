//! Takes back what loads have done to one table of a written plan, in the reverse order of a merge's steps.

use std::ops::RangeInclusive;

use super::cascades::{self, Removal};
use super::conflicts;
use super::copied::{CopiedTable, Pair};
use super::statements::{self, Check, MORE, Queue, Statement};
use crate::error::Result;
use crate::shape::plan::LINEAGE;
use crate::shape::table::{StoredColumn, Table, TableName};
use crate::sql::db::Db;
use crate::sql::{Assignment, quote, quoted_list};
use crate::store::journal::entry::LookupEntry;
use crate::store::journal::shadow::{self, Kind};
use crate::value::ColumnType;

/// Removes the new rows, and gives the updated ones their old values. Returns how many rows it has removed.
pub fn take_back_writes(db: &mut Db, table: &CopiedTable<'_>, force: bool) -> Result<u64> {
    let reverts = if table.has(Kind::Updated) { revert_updates(db, table, force)? } else { Vec::new() };
    let mut updates = Queue::new(db, reverts)?;
    // An updated row may refer to a new one, and must let go of it first.
    if table.refers_to_itself {
        updates.advance(db)?;
    }
    let mut removed = 0;
    if let Some(ids) = table.entry.new_ids.as_ref().filter(|ids| !ids.is_empty()) {
        let condition = format!("_id >= {} AND _id < {} AND _load_id >= {}", ids.start, ids.end, table.loads.start());
        removed = remove_own_rows(db, &table.table, &condition, force)?;
    }
    if table.has(Kind::Inserted) {
        removed = remove_user_rows(db, table, &mut updates, force)?;
    }
    while updates.advance(db)? {}
    updates.check_done()?;
    if table.has(Kind::Updated) {
        restore_further_parts(db, table, Kind::Updated)?;
    }
    restore_columns(db, table, Kind::Moved, &["_pos"])?;
    Ok(removed)
}

/// Removes the rows that meet a condition from each part of a table of ours. Returns how many there were.
pub fn remove_own_rows(db: &mut Db, table: &Table, condition: &str, force: bool) -> Result<u64> {
    let identity = ["_id".to_owned()];
    let mut removed = 0;
    for part in &table.parts {
        let from = format!("(SELECT * FROM {} WHERE {condition}) AS m", part.name.sql());
        let removal = Removal { part, identity: &identity, from, condition: "1 = 1".to_owned() };
        removed = removed.max(removal.run(db, Statement::delete(&part.name, condition), force)?);
    }
    Ok(removed)
}

/// A delete may have to wait for one of the `updates`, and an update for a delete.
fn remove_user_rows(db: &mut Db, table: &CopiedTable<'_>, updates: &mut Queue, force: bool) -> Result<u64> {
    let (removal, mut delete) =
        removal_of_copied(table.first_pair()?, &table.entry.identity, &table.is_copy(Kind::Inserted))?;
    delete.numbers = table.numbers(Kind::Inserted).filter(|_| table.refers_to_itself);
    let mut deletes = Queue::new(db, vec![delete])?;
    while !deletes.is_done() && (removal.advance(db, &mut deletes, force)? || updates.advance(db)?) {}
    deletes.check_done().map(|()| deletes.rows_written)
}

/// The rows that have the identity of the copies which meet a condition, and the statement that deletes them.
fn removal_of_copied<'a>(pair: Pair<'a>, identity: &'a [String], is_copy: &str) -> Result<(Removal<'a>, Statement)> {
    let name = &pair.part.name;
    let is_row = pair.matches("j", identity)?;
    let from = format!("{} JOIN {} AS m ON {is_row}", pair.copies(), name.sql());
    let delete = Statement {
        table: name.clone(),
        sql: pair.engine.delete_matched(name, identity, &pair.copies(), &format!("{is_copy} AND {is_row}{MORE}")),
        numbers: None,
        check: Check::NotRemoved(format!("FROM {from} WHERE {is_copy}{MORE}")),
    };
    Ok((Removal { part: pair.part, identity, from, condition: is_copy.to_owned() }, delete))
}

/// Puts back the removed rows, and revives those that were marked as deleted.
pub fn take_back_deletions(db: &mut Db, table: &CopiedTable<'_>, force: bool) -> Result<()> {
    if table.has(Kind::Deleted) {
        if !force {
            conflicts::check_columns(table)?;
        }
        make_room(db, table, force)?;
        // A trigger may have kept a row, and with `force` someone else's may stand for it.
        let may_be_there = has_identity_of_user(table);
        let statement = reinsert(db, table, Kind::Deleted, may_be_there.then_some("j"))?;
        statements::run(db, statement)?;
        restore_further_parts(db, table, Kind::Deleted)?;
    }
    if table.has(Kind::Marked) && force {
        let statement = reinsert(db, table, Kind::Marked, Some("j"))?;
        statements::run(db, statement)?;
        overwrite(db, table, Kind::Marked)?;
        restore_further_parts(db, table, Kind::Marked)?;
    } else if table.has(Kind::Marked) {
        conflicts::check_marked(db, table)?;
        let mut names = vec!["_deleted_at"];
        if table.entry.is_ours() {
            names.push("_load_id");
            names.extend(LINEAGE.map(|(name, ..)| name));
        }
        restore_columns(db, table, Kind::Marked, &names)?;
    }
    restore_columns(db, table, Kind::Rehashed, &["_hash"])
}

/// Returns how many rows it has removed.
pub fn remove_lookup_rows(db: &mut Db, lookup: &LookupEntry, loads: &RangeInclusive<i64>, force: bool) -> Result<u64> {
    let (shadow, name) = (shadow::open(db, &lookup.shadow)?, TableName::parse(&lookup.table));
    let Some(part) = db.describe(&name)? else { return Ok(0) };
    let pair = Pair { engine: db.engine, part: &part, shadow: &shadow };
    let is_copy = Kind::LookedUp.among("j", loads);
    if !force {
        conflicts::check_no_lookalikes(db, pair, &lookup.keys, &is_copy, *loads.start())?;
    }
    let (removal, delete) = removal_of_copied(pair, &lookup.keys, &is_copy)?;
    removal.run(db, delete, force)
}

/// Whether each row has an identity of its own, which someone else may have given to another.
fn has_identity_of_user(table: &CopiedTable<'_>) -> bool {
    !table.entry.is_ours() && !table.entry.identity.is_empty() && !table.entry.shares_identity
}

/// The columns that a merge's update writes. Others keep what anyone has put there since.
fn is_written(table: &CopiedTable<'_>, column: &StoredColumn) -> bool {
    let name = column.name.as_str();
    let is_bookkeeping = table.entry.is_ours() && name.starts_with('_') && !["_id", "_parent_id"].contains(&name);
    // In a table of ours, an update fills the key columns that a row stored under a former key lacks.
    let is_fixed = !table.entry.is_ours() && table.entry.full_key().contains(&column.name);
    (table.is_content(column) || is_bookkeeping)
        && table.entry.copies(Kind::Updated, name)
        && !is_fixed
        && !column.is_generated
}

/// The copy `j` has the old values, and `a` those by which the row is found now.
fn updated_copies(pair: Pair<'_>) -> String {
    format!(
        "{} JOIN {} AS a ON a._undo_load = j._undo_load AND a._undo_kind = {} AND a._undo_row = j._undo_row",
        pair.copies(),
        pair.shadow.name.sql(),
        Kind::Written
    )
}

fn revert_updates(db: &mut Db, table: &CopiedTable<'_>, force: bool) -> Result<Vec<Statement>> {
    let pair = table.first_pair()?;
    let mut steps = Vec::new();
    if force {
        steps.push(reinsert(db, table, Kind::Updated, Some("a"))?);
    } else {
        cascades::check_reverted_keys(db, table, pair, &updated_copies(pair))?;
    }
    let written = pair.columns().filter(|column| is_written(table, column));
    let mut values: Vec<Assignment> = written.map(|column| pair.old_value(column)).collect();
    // Such as the time of the last update, which the database sets along with a row.
    let is_stamp = |column: &&StoredColumn| {
        column.column_type == ColumnType::Timestamp
            && !column.is_generated
            && !table.is_content(column)
            && table.entry.copies(Kind::Updated, &column.name)
    };
    values.extend(pair.columns().filter(is_stamp).map(|column| {
        let name = quote(&column.name);
        let is_untouched = format!("j.{name} = a.{name} OR j.{name} IS NULL AND a.{name} IS NULL");
        (column.name.clone(), format!("CASE WHEN {is_untouched} THEN m.{name} ELSE j.{name} END"))
    }));
    if !values.is_empty() {
        let is_copy = table.is_copy(Kind::Updated);
        let condition = format!("{is_copy} AND {}{MORE}", pair.matches("a", &table.entry.identity)?);
        let missing = pair.copies_without_row(&table.entry.identity, |column| is_written(table, column))?;
        steps.push(Statement {
            table: pair.part.name.clone(),
            sql: table.engine.update(&pair.part.name, &values, &updated_copies(pair), &condition),
            numbers: table.numbers(Kind::Updated).filter(|_| !table.entry.is_ours()),
            check: Check::NotRestored(format!("{missing} AND {is_copy}{MORE}")),
        });
    }
    Ok(steps)
}

/// Inserts the copies of a kind. With `unless_found`, only where no row has the identity of the copy with that alias.
fn reinsert(db: &mut Db, table: &CopiedTable<'_>, kind: Kind, unless_found: Option<&str>) -> Result<Statement> {
    let (pair, identity) = (table.first_pair()?, &table.entry.identity);
    let mut rows = format!("FROM {}", if kind == Kind::Updated { updated_copies(pair) } else { pair.copies() });
    let is_copy = table.is_copy(kind);
    let mut condition = is_copy.clone();
    if let Some((alias, marker)) = unless_found.zip(identity.first()) {
        rows += &format!(" LEFT JOIN {} AS m ON {}", pair.part.name.sql(), pair.matches(alias, identity)?);
        condition += &format!(" AND m.{} IS NULL", quote(marker));
    }
    let rows = format!("{rows}\nWHERE {condition}{MORE}");
    let check = if kind != Kind::Deleted {
        // The update that follows is checked, and needs these rows.
        Check::None
    } else if table.entry.is_ours() || has_identity_of_user(table) {
        let missing = pair.copies_without_row(identity, |column| table.is_content(column))?;
        Check::NotRestored(format!("{missing} AND {is_copy}{MORE}"))
    } else if db.counts_writes_to(&pair.part.name)? {
        Check::RowCount(rows.clone())
    } else {
        Check::None
    };
    Ok(Statement {
        table: pair.part.name.clone(),
        sql: insert(pair, &rows, |column| table.entry.copies(kind, &column.name)),
        numbers: table.numbers(kind).filter(|_| table.refers_to_itself),
        check,
    })
}

/// `rows` is `FROM … WHERE …` for copies `j`, which have values in the columns that `is_copied`.
fn insert(pair: Pair<'_>, rows: &str, is_copied: impl Fn(&StoredColumn) -> bool) -> String {
    let columns = pair.columns().filter(|column| is_copied(column) && (!column.is_generated || column.is_identity));
    let (names, values): (Vec<String>, Vec<String>) = columns.map(|column| pair.old_value(column)).unzip();
    let (table, overriding) = (pair.part.name.sql(), pair.engine.overriding_identity());
    format!("INSERT INTO {table} ({}){overriding}\nSELECT {}\n{rows}", quoted_list(&names), values.join(", "))
}

/// Deals with the rows that have taken the identity or the key of a removed one.
fn make_room(db: &mut Db, table: &CopiedTable<'_>, force: bool) -> Result<()> {
    let (entry, pair, key) = (table.entry, table.first_pair()?, table.entry.full_key());
    let is_key_apart = key != entry.identity
        && !key.is_empty()
        && key.iter().all(|own| pair.columns().any(|other| other.name == *own));
    if is_key_apart && force {
        let (has_key, is_own) = (pair.matches("j", &key)?, pair.matches("j", &entry.identity)?);
        let condition = format!("{} AND {has_key} AND NOT ({is_own})", table.is_copy(Kind::Deleted));
        let name = &pair.part.name;
        let sql = db.engine.delete_matched(name, &entry.identity, &pair.copies(), &condition);
        let check = Check::NotRemoved(format!("FROM {} JOIN {} AS m ON {condition}", pair.copies(), name.sql()));
        statements::run(db, Statement { table: name.clone(), sql, numbers: None, check })?;
    } else if is_key_apart {
        conflicts::check_deleted(db, table, &key)?;
    }
    match (has_identity_of_user(table), force) {
        (true, true) => overwrite(db, table, Kind::Deleted),
        (true, false) => conflicts::check_deleted(db, table, &entry.identity),
        (false, _) => Ok(()),
    }
}

/// Gives the rows that have the identity of a copy all its values.
fn overwrite(db: &mut Db, table: &CopiedTable<'_>, kind: Kind) -> Result<()> {
    update(db, table, table.first_pair()?, kind, |column| {
        !column.is_generated && !table.entry.identity.contains(&column.name) && table.entry.copies(kind, &column.name)
    })
}

fn restore_columns(db: &mut Db, table: &CopiedTable<'_>, kind: Kind, names: &[&str]) -> Result<()> {
    if !table.has(kind) {
        return Ok(());
    }
    table.pairs().try_for_each(|pair| update(db, table, pair, kind, |column| names.contains(&column.name.as_str())))
}

/// Gives the columns that `is_restored` the values of the copies of a kind.
fn update(
    db: &mut Db,
    table: &CopiedTable<'_>,
    pair: Pair<'_>,
    kind: Kind,
    is_restored: impl Fn(&StoredColumn) -> bool,
) -> Result<()> {
    let restored = pair.columns().filter(|column| is_restored(column));
    let values: Vec<Assignment> = restored.map(|column| pair.old_value(column)).collect();
    if values.is_empty() {
        return Ok(());
    }
    let (name, identity) = (&pair.part.name, &table.entry.identity);
    let is_copy = table.is_copy(kind);
    let condition = format!("{is_copy} AND {}", pair.matches("j", identity)?);
    // A trigger may set the user's other columns as it likes.
    let is_checked = |column: &StoredColumn| is_restored(column) && (table.entry.is_ours() || table.is_content(column));
    let unrestored = match kind {
        Kind::Marked if pair.part.name == table.first()?.name => {
            format!("{} AND {is_copy}", pair.copies_without_row(identity, is_checked)?)
        }
        _ => format!(
            "FROM {} JOIN {} AS m ON {condition} WHERE ({}) IS NOT TRUE",
            pair.copies(),
            name.sql(),
            pair.is_same(is_checked)
        ),
    };
    let sql = db.engine.update(name, &values, &pair.copies(), &condition);
    let statement = Statement { table: name.clone(), sql, numbers: None, check: Check::NotRestored(unrestored) };
    statements::run(db, statement).map(drop)
}

/// A row that is older than a part of its table has had nothing in it.
fn restore_further_parts(db: &mut Db, table: &CopiedTable<'_>, kind: Kind) -> Result<()> {
    let (first, is_copy) = (table.first_pair()?, table.is_copy(kind));
    for part in &table.table.parts[1..] {
        let condition = format!("{is_copy} AND m._id = j._id");
        db.execute(&db.engine.delete_matched(&part.name, &table.entry.identity, &first.copies(), &condition))?;
    }
    for pair in table.pairs().skip(1) {
        let rows = format!("FROM {} WHERE {is_copy}", pair.copies());
        let sql = insert(pair, &rows, |_| true);
        let check = Check::RowCount(rows);
        statements::run(db, Statement { table: pair.part.name.clone(), sql, numbers: None, check })?;
    }
    Ok(())
}
