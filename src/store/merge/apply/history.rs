//! Keeps every version of a table's rows in `NAME_history`. Nothing happens here for a table without one.

use crate::error::Result;
use crate::rows::State;
use crate::shape::table::StoredColumn;
use crate::sql::db::Db;
use crate::sql::quote;
use crate::store::merge::conditions::ids_where;
use crate::store::merge::job::Job;
use crate::store::merge::target::Target;
use crate::value::Value;

/// SQL for the load that a version is from, and for the time at which it starts.
struct Start {
    load_id: String,
    time: String,
}

/// Makes the current versions those of the stored rows: if there are none yet, or the history was off for a while.
pub fn catch_up(db: &mut Db, job: &Job<'_>, target: &Target<'_>) -> Result<()> {
    let Some(history) = &target.history else { return Ok(()) };
    let (name, id) = (&history.first()?.name, target.required_id()?);
    let is_empty = db.count_up_to(name, 1)? == 0;
    if !is_empty && !target.revision.needs_history {
        return Ok(());
    }
    let earlier = db.literal(Value::Timestamp(job.now - 1));
    let start = match target.strategy.has_bookkeeping {
        true => Start {
            load_id: "m._load_id".to_owned(),
            time: format!("coalesce((SELECT finished_at FROM xmlstage_loads WHERE id = m._load_id), {earlier})"),
        },
        false => Start { load_id: "NULL".to_owned(), time: earlier.clone() },
    };
    let (versions, stored) = (name.sql(), target.table.joined("m"));
    let is_live = match target.marks_deletion {
        true => format!("{} IS NULL", target.table.at("m", "_deleted_at")),
        false => "1 = 1".to_owned(),
    };
    if is_empty {
        return add_versions(db, target, start, &format!("FROM {stored}\nWHERE {is_live}"));
    }
    let is_its_row = target.equals(&target.stored_column(id), &format!("{versions}._id"), id);
    let is_same = target.columns.iter().map(|column| {
        target.is_same(&target.stored_column(column), &format!("{versions}.{}", quote(&column.name)), column)
    });
    let is_current: Vec<String> = [is_its_row.clone(), is_live.clone()].into_iter().chain(is_same).collect();
    db.execute(&format!(
        "UPDATE {versions} SET _valid_to = coalesce((SELECT {} FROM {stored} WHERE {is_its_row}), {earlier})\n\
         WHERE _valid_to IS NULL AND NOT EXISTS (SELECT 1 FROM {stored} WHERE {})",
        start.time,
        is_current.join(" AND ")
    ))?;
    let has_version =
        format!("SELECT 1 FROM {versions} AS h WHERE h._id = {} AND h._valid_to IS NULL", read(target, id));
    add_versions(db, target, start, &format!("FROM {stored}\nWHERE {is_live} AND NOT EXISTS ({has_version})"))
}

/// Ends the versions of the updated rows, and starts new ones for those and the inserted.
pub(super) fn record(db: &mut Db, job: &Job<'_>, target: &Target<'_>) -> Result<()> {
    let Some(history) = &target.history else { return Ok(()) };
    let start = Start { load_id: job.load_id_of_row(), time: job.time_of_row(target) };
    let (changes, is_written) = (target.change_set(), format!("s._state IN ({}, {})", State::Insert, State::Update));
    let is_current = format!("{is_written} AND m._id = s._target AND m._valid_to IS NULL");
    let end = [("_valid_to".to_owned(), start.time.clone())];
    db.execute(&db.engine.update(&history.first()?.name, &end, &changes, &is_current))?;
    let is_its_row = format!("{} = s._target", read(target, target.required_id()?));
    add_versions(
        db,
        target,
        start,
        &format!("FROM {changes} JOIN {} ON {is_its_row}\nWHERE {is_written}", target.stored()),
    )
}

/// Ends the current versions of the stored rows that meet a condition.
pub(super) fn end_versions(db: &mut Db, job: &Job<'_>, target: &Target<'_>, condition: &str) -> Result<()> {
    let Some(history) = &target.history else { return Ok(()) };
    let (versions, now) = (history.first()?.name.sql(), db.literal(Value::Timestamp(job.now)));
    let ids = ids_where(target, condition)?;
    db.execute(&format!("UPDATE {versions} SET _valid_to = {now}\nWHERE _valid_to IS NULL AND _id IN ({ids})"))
        .map(drop)
}

fn read(target: &Target<'_>, column: &StoredColumn) -> String {
    target.engine.read(&target.stored_column(column), column)
}

/// `rows` is `FROM … WHERE …` for stored rows `m`.
fn add_versions(db: &mut Db, target: &Target<'_>, start: Start, rows: &str) -> Result<()> {
    let Some(history) = &target.history else { return Ok(()) };
    let id = read(target, target.required_id()?);
    let system = [("_load_id", start.load_id), ("_valid_from", start.time), ("_id", id)];
    let columns = target.columns.iter().chain(target.link.iter().filter(|_| target.strategy.has_bookkeeping));
    let own = columns.map(|column| (column.name.clone(), read(target, column)));
    let values: Vec<(String, String)> =
        system.into_iter().map(|(name, sql)| (name.to_owned(), sql)).chain(own).collect();
    db.execute(&history.first()?.insert_select(&values, rows)).map(drop)
}
