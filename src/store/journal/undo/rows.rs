//! Takes back what loads have done to one table of a written plan, in the reverse order of a merge's steps.

use std::ops::RangeInclusive;

use super::conflicts;
use super::copied::{CopiedTable, Pair};
use super::dependents::Dependents;
use super::statements::{self, MORE, Statement};
use crate::error::Result;
use crate::shape::plan::LINEAGE;
use crate::shape::table::{StoredColumn, TableName};
use crate::store::db::Db;
use crate::store::journal::entry::LookupEntry;
use crate::store::journal::shadow::{self, Kind};
use crate::store::sql::{Assignment, quote, quoted_list};
use crate::value::ColumnType;

/// Removes the new rows, and gives the updated ones their old values. `false` if the loads have left the table alone.
pub fn take_back_writes(db: &mut Db, table: &CopiedTable<'_>, force: bool, dependents: &Dependents) -> Result<bool> {
    let removed = remove_own_new_rows(db, table, dependents)?;
    let mut steps = Vec::new();
    if table.has(Kind::Inserted) {
        let (pair, identity) = (table.first_pair()?, &table.entry.identity);
        let rows = format!("{} JOIN {} AS m ON {}", pair.copies(), pair.part.name.sql(), pair.matches("j", identity)?);
        dependents.check(db, &pair.part.name, &rows, &table.is_copy(Kind::Inserted))?;
        let condition = format!("{} AND {}{MORE}", table.is_copy(Kind::Inserted), pair.matches("j", identity)?);
        let sql = db.engine.delete_matched(&pair.part.name, identity, &pair.copies(), &condition);
        steps.push(Statement { sql, numbers: table.numbers(Kind::Inserted).filter(|_| table.refers_to_itself) });
    }
    if table.has(Kind::Updated) {
        steps.extend(revert_updates(table, force)?);
    }
    statements::run(db, &steps)?;
    if table.has(Kind::Updated) {
        restore_further_parts(db, table, Kind::Updated)?;
    }
    restore_columns(db, table, Kind::Moved, &["_pos"])?;
    Ok(removed > 0 || table.has_any())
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
        statements::run(db, &[reinsert(table, Kind::Deleted, may_be_there.then_some("j"))?])?;
        restore_further_parts(db, table, Kind::Deleted)?;
    }
    if table.has(Kind::Marked) && force {
        statements::run(db, &[reinsert(table, Kind::Marked, Some("j"))?])?;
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
pub fn remove_lookup_rows(
    db: &mut Db,
    lookup: &LookupEntry,
    loads: &RangeInclusive<i64>,
    dependents: &Dependents,
) -> Result<u64> {
    let (shadow, name) = (shadow::open(db, &lookup.shadow)?, TableName::parse(&lookup.table));
    let Some(part) = db.describe(&name)? else { return Ok(0) };
    let pair = Pair { engine: db.engine, part: &part, shadow: &shadow };
    db.analyze(&shadow.name, &shadow::TAG)?;
    let condition = format!("{} AND {}", Kind::LookedUp.among("j", loads), pair.matches("j", &lookup.keys)?);
    dependents.check(db, &name, &format!("{} CROSS JOIN {} AS m", pair.copies(), name.sql()), &condition)?;
    db.execute(&db.engine.delete_matched(&name, &lookup.keys, &pair.copies(), &condition))
}

/// Whether each row has an identity of its own, which someone else may have given to another.
fn has_identity_of_user(table: &CopiedTable<'_>) -> bool {
    !table.entry.is_ours() && !table.entry.identity.is_empty() && !table.entry.shares_identity
}

fn remove_own_new_rows(db: &mut Db, table: &CopiedTable<'_>, dependents: &Dependents) -> Result<u64> {
    let Some(ids) = table.entry.new_ids.as_ref().filter(|ids| !ids.is_empty()) else { return Ok(0) };
    let condition = format!("_id >= {} AND _id < {} AND _load_id >= {}", ids.start, ids.end, table.loads.start());
    let name = &table.first()?.name;
    dependents.check(db, name, &format!("(SELECT * FROM {} WHERE {condition}) AS m", name.sql()), "1 = 1")?;
    let mut removed = 0;
    for part in &table.table.parts {
        removed += db.execute(&format!("DELETE FROM {} WHERE {condition}", part.name.sql()))?;
    }
    Ok(removed)
}

/// The columns that a merge's update writes. Others keep what anyone has put there since.
fn old_values(table: &CopiedTable<'_>, pair: Pair<'_>) -> Vec<Assignment> {
    let (entry, key) = (table.entry, table.entry.full_key());
    let is_bookkeeping =
        |name: &str| entry.is_ours() && name.starts_with('_') && !["_id", "_parent_id"].contains(&name);
    let is_written = |column: &&StoredColumn| {
        (table.is_content(column) || is_bookkeeping(&column.name))
            && !key.contains(&column.name)
            && !column.is_generated
    };
    pair.columns().filter(is_written).map(|column| pair.old_value(column)).collect()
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

fn revert_updates(table: &CopiedTable<'_>, force: bool) -> Result<Vec<Statement>> {
    let (pair, mut steps) = (table.first_pair()?, Vec::new());
    if force {
        steps.push(reinsert(table, Kind::Updated, Some("a"))?);
    }
    let mut values = old_values(table, pair);
    // Such as the time of the last update, which the database sets along with a row.
    let is_stamp =
        |own: &&StoredColumn| own.column_type == ColumnType::Timestamp && !own.is_generated && !table.is_content(own);
    values.extend(pair.columns().filter(is_stamp).map(|column| {
        let name = quote(&column.name);
        let is_untouched = format!("j.{name} = a.{name} OR j.{name} IS NULL AND a.{name} IS NULL");
        (column.name.clone(), format!("CASE WHEN {is_untouched} THEN m.{name} ELSE j.{name} END"))
    }));
    if !values.is_empty() {
        let condition =
            format!("{} AND {}{MORE}", table.is_copy(Kind::Updated), pair.matches("a", &table.entry.identity)?);
        let sql = table.engine.update(&pair.part.name, &values, &updated_copies(pair), &condition);
        steps.push(Statement { sql, numbers: table.numbers(Kind::Updated).filter(|_| !table.entry.is_ours()) });
    }
    Ok(steps)
}

/// Inserts the copies of a kind. With `unless_found`, only where no row has the identity of the copy with that alias.
fn reinsert(table: &CopiedTable<'_>, kind: Kind, unless_found: Option<&str>) -> Result<Statement> {
    let (pair, identity) = (table.first_pair()?, &table.entry.identity);
    let mut rows = format!("FROM {}", if kind == Kind::Updated { updated_copies(pair) } else { pair.copies() });
    let mut condition = table.is_copy(kind);
    if let Some((alias, marker)) = unless_found.zip(identity.first()) {
        rows += &format!(" LEFT JOIN {} AS m ON {}", pair.part.name.sql(), pair.matches(alias, identity)?);
        condition += &format!(" AND m.{} IS NULL", quote(marker));
    }
    let sql = insert(pair, &format!("{rows}\nWHERE {condition}{MORE}"));
    Ok(Statement { sql, numbers: table.numbers(kind).filter(|_| table.refers_to_itself) })
}

/// `rows` is `FROM … WHERE …` for copies `j`.
fn insert(pair: Pair<'_>, rows: &str) -> String {
    let columns = pair.columns().filter(|column| !column.is_generated || column.is_identity);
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
        db.execute(&db.engine.delete_matched(&pair.part.name, &entry.identity, &pair.copies(), &condition))?;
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
    let pair = table.first_pair()?;
    let columns = pair.columns().filter(|column| !column.is_generated && !table.entry.identity.contains(&column.name));
    update(db, table, pair, kind, &columns.map(|column| pair.old_value(column)).collect::<Vec<Assignment>>())
}

fn restore_columns(db: &mut Db, table: &CopiedTable<'_>, kind: Kind, names: &[&str]) -> Result<()> {
    if !table.has(kind) {
        return Ok(());
    }
    for pair in table.pairs() {
        let columns = pair.columns().filter(|column| names.contains(&column.name.as_str()));
        update(db, table, pair, kind, &columns.map(|column| pair.old_value(column)).collect::<Vec<Assignment>>())?;
    }
    Ok(())
}

fn update(db: &mut Db, table: &CopiedTable<'_>, pair: Pair<'_>, kind: Kind, values: &[Assignment]) -> Result<()> {
    if values.is_empty() {
        return Ok(());
    }
    let condition = format!("{} AND {}", table.is_copy(kind), pair.matches("j", &table.entry.identity)?);
    db.execute(&db.engine.update(&pair.part.name, values, &pair.copies(), &condition)).map(drop)
}

/// A row that is older than a part of its table has had nothing in it.
fn restore_further_parts(db: &mut Db, table: &CopiedTable<'_>, kind: Kind) -> Result<()> {
    let (first, is_copy) = (table.first_pair()?, table.is_copy(kind));
    for part in &table.table.parts[1..] {
        let condition = format!("{is_copy} AND m._id = j._id");
        db.execute(&db.engine.delete_matched(&part.name, &table.entry.identity, &first.copies(), &condition))?;
    }
    for pair in table.pairs().skip(1) {
        db.execute(&insert(pair, &format!("FROM {} WHERE {is_copy}", pair.copies())))?;
    }
    Ok(())
}
