//! Copies the rows that a merge changes to their table's shadows. Without shadows, these functions do nothing.

use super::new_rows::{NewRows, copy_number};
use crate::error::Result;
use crate::rows::{State, StateCounts};
use crate::sql::db::Db;
use crate::sql::{Assignment, Sql};
use crate::store::journal::entry::TableEntry;
use crate::store::journal::shadow::{CopyKind, copy_assignments};
use crate::store::merge::change_set::DeletionKind;
use crate::store::merge::conditions::DeletionSql;
use crate::store::merge::job::Job;
use crate::store::merge::target::Target;
use crate::store::merge::workspace::has_state;
use crate::table::{StoredColumn, TablePart};

pub(super) fn before_deletion(db: &mut Db, job: &Job<'_>, deleted: &DeletionSql<'_>, kind: DeletionKind) -> Result<()> {
    let DeletionSql { target, condition, load_join } = deleted;
    let Some((table, shadows)) = job.journal.of_table(target.index) else { return Ok(()) };
    let kind = if kind == DeletionKind::Mark { CopyKind::SoftDeleted } else { CopyKind::Deleted };
    let load_id = if load_join.is_some() { sql!("_o._load") } else { Sql::of(job.load().id) };
    for (index, (part, shadow)) in target.table.parts.iter().zip(shadows).enumerate() {
        let name = &part.name;
        let rows = if index == 0 {
            sql!("FROM {name} {load_join} WHERE {condition}", name, load_join, condition)
        } else if let Some(ids) = deleted.ids_with_loads()? {
            sql!("FROM {name} JOIN ({ids}) AS _o ON _o._owner = {name}._id", name, ids)
        } else {
            sql!("FROM {name} WHERE _id IN ({})", deleted.ids()?, name)
        };
        let columns = copied_columns(table, kind, index, part);
        let values =
            [kind.tag(&load_id, copy_number(target)), copy_assignments(db.engine, Sql::of(name), columns)].concat();
        db.execute(&shadow.insert_select(&values, &rows))?;
    }
    Ok(())
}

/// The workspace's stored hashes must have the ids of the rows whose checksums are about to change.
pub fn before_rehash(db: &mut Db, job: &Job<'_>, target: &Target<'_>) -> Result<()> {
    let tag = CopyKind::Rehashed.tag(Sql::of(job.load().id), sql!("0"));
    let rows = |part: &TablePart| {
        sql!("FROM {} JOIN {} AS m ON m._id = i._id", target.workspace.stored_hashes.joined("i"), part.name)
    };
    copy_column(db, job, target, "_hash", tag, rows)
}

/// Returns a [`NewRows`] if the inserted rows must be copied afterwards.
pub(super) fn before_writes<'a>(
    db: &mut Db,
    job: &'a Job<'a>,
    target: &'a Target<'a>,
    states: StateCounts,
) -> Result<Option<NewRows<'a>>> {
    let Some((table, shadows)) = job.journal.of_table(target.index) else { return Ok(None) };
    if states.of(State::Update) > 0 {
        copy_updated(db, job, target, CopyKind::Updated, &target.is_same_row())?;
    }
    if states.of(State::Moved) > 0 {
        let tag = CopyKind::Moved.tag(job.load_id_of_row(), sql!("s._id"));
        copy_column(db, job, target, "_pos", tag, |part| in_state(target, part, State::Moved, &target.is_same_row()))?;
    }
    let needs_copies = states.of(State::Insert) > 0 && !table.is_managed();
    needs_copies.then(|| NewRows::before_insert(db, job, target, table, &shadows[0])).transpose()
}

pub(super) fn after_updates(db: &mut Db, job: &Job<'_>, target: &Target<'_>, updates: u64) -> Result<()> {
    let Some((table, shadows)) = job.journal.of_table(target.index) else { return Ok(()) };
    // An update may have given the row another primary key.
    let is_same_row = || target.has_delivered(&table.identity).unwrap_or_else(|| target.is_same_row());
    if updates > 0 && copy_updated(db, job, target, CopyKind::Written, &is_same_row())? != updates {
        let tag = CopyKind::Lost.tag(Sql::of(job.load().id), sql!("0"));
        db.execute(&shadows[0].insert_select(&tag, &Sql::default()))?;
    }
    Ok(())
}

/// Returns how many rows were found.
fn copy_updated(db: &mut Db, job: &Job<'_>, target: &Target<'_>, kind: CopyKind, is_same_row: &Sql) -> Result<u64> {
    let Some((table, shadows)) = job.journal.of_table(target.index) else { return Ok(0) };
    let mut found = 0;
    for (index, (part, shadow)) in target.table.parts.iter().zip(shadows).enumerate() {
        let mut values = kind.tag(job.load_id_of_row(), sql!("s._id"));
        values.extend(copy_assignments(db.engine, Target::STORED_ALIAS, copied_columns(table, kind, index, part)));
        let rows = in_state(target, part, State::Update, is_same_row);
        found = found.max(db.execute(&shadow.insert_select(&values, &rows))?);
    }
    Ok(found)
}

/// An update rewrites each further part whole, so only the first part has columns to leave out.
fn copied_columns<'a>(table: &TableEntry, kind: CopyKind, index: usize, part: &'a TablePart) -> Vec<&'a StoredColumn> {
    part.columns.iter().filter(|column| index > 0 || table.is_copied(kind, &column.name)).collect()
}

/// Copies one column of a managed table. `rows` returns `FROM …` for the stored rows of the part that has the column.
fn copy_column(
    db: &mut Db,
    job: &Job<'_>,
    target: &Target<'_>,
    name: &str,
    tag: Vec<Assignment>,
    rows: impl Fn(&TablePart) -> Sql,
) -> Result<()> {
    let mut parts = target.table.parts.iter().zip(job.journal.shadows(target.index));
    let Some((part, shadow)) = parts.find(|(part, _)| part.column(name).is_some()) else { return Ok(()) };
    let columns = part.columns.iter().filter(|column| column.name == "_id" || column.name == name);
    let values = [tag, copy_assignments(db.engine, Target::STORED_ALIAS, columns)].concat();
    db.execute(&shadow.insert_select(&values, &rows(part)))?;
    Ok(())
}

/// `FROM … WHERE …` for the delivered rows in a state, joined with their stored rows in one part.
fn in_state(target: &Target<'_>, part: &TablePart, state: State, is_same_row: &Sql) -> Sql {
    sql!(
        "FROM {} JOIN {} AS m ON {is_same_row} WHERE {}",
        target.change_set(),
        part.name,
        has_state(state),
        is_same_row
    )
}
