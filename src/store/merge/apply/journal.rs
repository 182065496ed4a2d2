//! Copies the rows that a merge changes to their table's shadows. Nothing happens here for a table without any.

use super::new_rows::NewRows;
use crate::error::Result;
use crate::rows::{State, StateCounts};
use crate::shape::table::{Part, StoredColumn};
use crate::sql::db::Db;
use crate::store::journal::entry::TableEntry;
use crate::store::journal::shadow::{Kind, copies};
use crate::store::merge::change_set::{Deletion, DeletionKind};
use crate::store::merge::conditions::{ids_where, ids_with_loads};
use crate::store::merge::job::Job;
use crate::store::merge::target::Target;

pub(super) fn before_deletion(db: &mut Db, job: &Job<'_>, deletion: &Deletion) -> Result<()> {
    let target = &job.targets[deletion.table];
    let Some((table, shadows)) = job.journal.of_table(target.index) else { return Ok(()) };
    let kind = if deletion.kind == DeletionKind::Mark { Kind::Marked } else { Kind::Deleted };
    let load_id = if deletion.by_load.is_some() { "_o._load".to_owned() } else { job.load().id.to_string() };
    let number = number_of_copy(target);
    for (index, (part, shadow)) in target.table.parts.iter().zip(shadows).enumerate() {
        let name = part.name.sql();
        let condition = &deletion.condition;
        let rows = match (index, &deletion.by_load) {
            (0, None) => format!("WHERE {condition}"),
            (0, Some(join)) => format!("{join} WHERE {condition}"),
            _ => match ids_with_loads(target, deletion)? {
                Some(ids) => format!("JOIN ({ids}) AS _o ON _o._owner = {name}._id"),
                None => format!("WHERE _id IN ({})", ids_where(target, condition)?),
            },
        };
        let columns = copied_columns(table, kind, index, part);
        let values = [kind.tag(&load_id, number), copies(db.engine, &name, columns)].concat();
        db.execute(&shadow.insert_select(&values, &format!("FROM {name} {rows}")))?;
    }
    Ok(())
}

/// Rows that refer to one another may have to go back one at a time, and so need numbers of their own.
pub(super) fn number_of_copy(target: &Target<'_>) -> &'static str {
    let keys = target.plan.user_table().map_or(&[][..], |table| &table.foreign_keys);
    if keys.iter().any(|key| target.is_named(&key.table)) { "row_number() OVER ()" } else { "0" }
}

/// The mirror has the ids of the rows whose checksums are about to change.
pub fn before_rehash(db: &mut Db, job: &Job<'_>, target: &Target<'_>) -> Result<()> {
    let tag = Kind::Rehashed.tag(&job.load().id.to_string(), "0");
    let rows = |part: &Part| {
        format!("FROM {} JOIN {} AS m ON m._id = i._id", target.scratch.mirror.joined("i"), part.name.sql())
    };
    copy_column(db, job, target, "_hash", tag, rows)
}

/// Returns what copies the new rows afterwards, if they need that.
pub(super) fn before_writes<'a>(
    db: &mut Db,
    job: &'a Job<'a>,
    target: &'a Target<'a>,
    states: StateCounts,
) -> Result<Option<NewRows<'a>>> {
    let Some((table, shadows)) = job.journal.of_table(target.index) else { return Ok(None) };
    if states.of(State::Update) > 0 {
        copy_updated(db, job, target, Kind::Updated, &target.is_same_row())?;
    }
    if states.of(State::Moved) > 0 {
        let tag = Kind::Moved.tag(&job.load_id_of_row(), "s._id");
        copy_column(db, job, target, "_pos", tag, |part| in_state(target, part, State::Moved, &target.is_same_row()))?;
    }
    let needs_copies = states.of(State::Insert) > 0 && !table.is_ours();
    needs_copies.then(|| NewRows::expect(db, job, target, table, &shadows[0])).transpose()
}

pub(super) fn after_updates(db: &mut Db, job: &Job<'_>, target: &Target<'_>, updates: u64) -> Result<()> {
    let Some((table, shadows)) = job.journal.of_table(target.index).filter(|_| updates > 0) else { return Ok(()) };
    // An update may have given the row another primary key.
    let is_same_row = target.has_delivered(&table.identity).unwrap_or_else(|| target.is_same_row());
    if copy_updated(db, job, target, Kind::Written, &is_same_row)? != updates {
        db.execute(&shadows[0].insert_select(&Kind::Lost.tag(&job.load().id.to_string(), "0"), ""))?;
    }
    Ok(())
}

/// Returns how many rows it has found.
fn copy_updated(db: &mut Db, job: &Job<'_>, target: &Target<'_>, kind: Kind, is_same_row: &str) -> Result<u64> {
    let Some((table, shadows)) = job.journal.of_table(target.index) else { return Ok(0) };
    let mut found = 0;
    for (index, (part, shadow)) in target.table.parts.iter().zip(shadows).enumerate() {
        let columns = copied_columns(table, kind, index, part);
        let values = [kind.tag(&job.load_id_of_row(), "s._id"), copies(db.engine, "m", columns)].concat();
        found =
            found.max(db.execute(&shadow.insert_select(&values, &in_state(target, part, State::Update, is_same_row)))?);
    }
    Ok(found)
}

/// An update rewrites the whole of each further part, so only the first has columns to leave out.
fn copied_columns<'a>(table: &TableEntry, kind: Kind, index: usize, part: &'a Part) -> Vec<&'a StoredColumn> {
    part.columns.iter().filter(|column| index > 0 || table.copies(kind, &column.name)).collect()
}

/// Copies one column of a table of ours. `rows` gives `FROM …` for the rows `m` of the part that has it.
fn copy_column(
    db: &mut Db,
    job: &Job<'_>,
    target: &Target<'_>,
    column: &str,
    tag: Vec<(String, String)>,
    rows: impl Fn(&Part) -> String,
) -> Result<()> {
    let shadows = job.journal.shadows(target.index);
    let has_column = |(part, _): &(&Part, &Part)| part.column(column).is_some();
    let Some((part, shadow)) = target.table.parts.iter().zip(shadows).find(has_column) else { return Ok(()) };
    let columns = part.columns.iter().filter(|own: &&StoredColumn| own.name == "_id" || own.name == column);
    db.execute(&shadow.insert_select(&[tag, copies(db.engine, "m", columns)].concat(), &rows(part))).map(drop)
}

fn in_state(target: &Target<'_>, part: &Part, state: State, is_same_row: &str) -> String {
    format!("FROM {} JOIN {} AS m ON {is_same_row}\nWHERE s._state = {state}", target.change_set(), part.name.sql())
}
