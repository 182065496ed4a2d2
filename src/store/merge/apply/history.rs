//! Keeps every version of a table's rows in `NAME_history`. For a table without history, these functions do nothing.

use crate::error::Result;
use crate::sql::db::Db;
use crate::sql::{Assignment, Ident, Sql};
use crate::store::merge::conditions::DeletionSql;
use crate::store::merge::job::Job;
use crate::store::merge::target::Target;
use crate::store::merge::workspace::is_written;
use crate::table::TablePart;
use crate::value::Value;

/// The load that a version is from, and the time at which the version starts.
struct VersionStart {
    load_id: Sql,
    time: Sql,
}

/// Brings the current versions in line with the stored rows, if the history is empty or was turned off for a while.
pub fn catch_up(db: &mut Db, job: &Job<'_>, target: &Target<'_>) -> Result<()> {
    let Some(history) = &target.history else { return Ok(()) };
    let history = history.first()?;
    let versions = &history.name;
    let id = target.required_id()?;
    let is_empty = db.count_up_to(versions, 1)? == 0;
    if !is_empty && !target.revision.needs_history {
        return Ok(());
    }
    let earlier = db.literal(Value::Timestamp(job.now - 1));
    let start = if target.strategy.is_managed {
        let time = sql!("coalesce((SELECT finished_at FROM xmlstage_loads WHERE id = m._load_id), {earlier})", earlier);
        VersionStart { load_id: sql!("m._load_id"), time }
    } else {
        VersionStart { load_id: sql!("NULL"), time: earlier.clone() }
    };
    let stored = target.stored_rows();
    let is_live = Sql::all(target.stored_is_live());
    let live_rows = sql!("FROM {stored} WHERE {is_live}", stored, is_live);
    if is_empty {
        return add_versions(db, target, history, start, &live_rows);
    }
    let has_id = target.equals(&target.stored_column(id), &sql!("{versions}._id", versions), id);
    let has_values = target.columns.iter().map(|column| {
        target.is_same(&target.stored_column(column), &sql!("{versions}.{}", Ident(&column.name), versions), column)
    });
    let is_current = Sql::all([has_id.clone(), is_live].into_iter().chain(has_values));
    db.execute(&sql!(
        "UPDATE {versions} SET _valid_to = coalesce((SELECT {} FROM {stored} WHERE {has_id}), {earlier})
         WHERE _valid_to IS NULL AND NOT EXISTS (SELECT 1 FROM {stored} WHERE {is_current})",
        start.time,
        versions,
        stored,
        has_id,
        earlier,
        is_current,
    ))?;
    let current = sql!(
        "SELECT 1 FROM {versions} AS h WHERE h._id = {} AND h._valid_to IS NULL",
        target.read_stored(id),
        versions
    );
    add_versions(db, target, history, start, &sql!("{live_rows} AND NOT EXISTS ({current})", live_rows, current))
}

/// Ends the versions of the updated rows, and starts a version for each updated or inserted row.
pub(super) fn record(db: &mut Db, job: &Job<'_>, target: &Target<'_>) -> Result<()> {
    let Some(history) = &target.history else { return Ok(()) };
    let history = history.first()?;
    let start = VersionStart { load_id: job.load_id_of_row(), time: job.time_of_row(target) };
    let changes = target.change_set();
    let is_current = sql!("{} AND m._id = s._target AND m._valid_to IS NULL", is_written());
    let end = [("_valid_to".to_owned(), start.time.clone())];
    db.execute(&db.engine.update(&history.name, &end, &changes, &is_current))?;
    let id = target.read_stored(target.required_id()?);
    let written =
        sql!("FROM {changes} JOIN {} ON {id} = s._target WHERE {}", target.stored(), is_written(), changes, id);
    add_versions(db, target, history, start, &written)
}

/// Ends the current versions of the rows that are about to be deleted.
pub(super) fn end_versions(db: &mut Db, job: &Job<'_>, deleted: &DeletionSql<'_>) -> Result<()> {
    let Some(history) = &deleted.target.history else { return Ok(()) };
    db.execute(&sql!(
        "UPDATE {} SET _valid_to = {} WHERE _valid_to IS NULL AND _id IN ({})",
        history.first()?.name,
        db.literal(Value::Timestamp(job.now)),
        deleted.ids()?,
    ))?;
    Ok(())
}

/// `rows` is `FROM … WHERE …` over the target's `stored_rows`.
fn add_versions(db: &mut Db, target: &Target<'_>, history: &TablePart, start: VersionStart, rows: &Sql) -> Result<()> {
    let mut values: Vec<Assignment> = vec![
        ("_load_id".to_owned(), start.load_id),
        ("_valid_from".to_owned(), start.time),
        ("_id".to_owned(), target.read_stored(target.required_id()?)),
    ];
    let parent_id = if target.strategy.is_managed { target.link.as_ref() } else { None };
    let columns = target.columns.iter().chain(parent_id);
    values.extend(columns.map(|column| (column.name.clone(), target.read_stored(column))));
    db.execute(&history.insert_select(&values, rows))?;
    Ok(())
}
