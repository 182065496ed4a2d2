//! Keeps every version of a table's rows in `NAME_history`. Nothing happens here for a table without one.

use super::pass::Job;
use super::target::{State, Target};
use crate::error::Result;
use crate::store::db::Db;
use crate::store::sql::quote;
use crate::value::Value;

/// Makes the current versions those of the stored rows: if there are none yet, or the table `was_unrecorded` for a while.
pub fn catch_up(db: &mut Db, job: &Job<'_>, target: &Target<'_>, was_unrecorded: bool) -> Result<()> {
    let Some((history, id)) = target.history.as_ref().and_then(|history| history.parts.first()).zip(target.id.as_ref())
    else {
        return Ok(());
    };
    let is_empty = db.count_up_to(&history.name, 1)? == 0;
    if !is_empty && !was_unrecorded {
        return Ok(());
    }
    let earlier = db.literal(Value::Timestamp(job.now - 1));
    let (load, since) = match target.is_users() {
        true => ("NULL".to_owned(), earlier.clone()),
        false => (
            "m._load_id".to_owned(),
            format!("coalesce((SELECT finished_at FROM xmlstage_loads WHERE id = m._load_id), {earlier})"),
        ),
    };
    let live = if target.marks_deletion() {
        format!("{} IS NULL", target.table.at("m", "_deleted_at"))
    } else {
        "1 = 1".to_owned()
    };
    if is_empty {
        return open(db, target, load, since, &live);
    }
    let (versions, stored) = (history.name.sql(), target.table.joined("m"));
    let is_its_row = target.equals(&target.stored_column(id), &format!("{versions}._id"), id);
    let is_same = target.columns.iter().map(|column| {
        target.is_same(&target.stored_column(column), &format!("{versions}.{}", quote(&column.name)), column)
    });
    let is_current: Vec<String> = [is_its_row.clone(), live.clone()].into_iter().chain(is_same).collect();
    db.execute(&format!(
        "UPDATE {versions} SET _valid_to = coalesce((SELECT {since} FROM {stored} WHERE {is_its_row}), {earlier})\n\
         WHERE _valid_to IS NULL AND NOT EXISTS (SELECT 1 FROM {stored} WHERE {})",
        is_current.join(" AND ")
    ))?;
    let id = target.engine.read(&target.stored_column(id), id);
    let has_version = format!("SELECT 1 FROM {versions} AS h WHERE h._id = {id} AND h._valid_to IS NULL");
    open(db, target, load, since, &format!("{live} AND NOT EXISTS ({has_version})"))
}

/// Ends the versions of the updated rows, and starts new ones for those and the inserted.
pub fn record(db: &mut Db, job: &Job<'_>, target: &Target<'_>) -> Result<()> {
    let Some(id) = target.id.as_ref().filter(|_| target.history.is_some()) else { return Ok(()) };
    let written = format!(
        "SELECT _target FROM {} WHERE _state IN ({}, {})",
        target.state.joined("s"),
        State::Insert,
        State::Update
    );
    close(db, job, target, &written)?;
    let condition = format!("{} IN ({written})", target.engine.read(&target.table.at("m", &id.name), id));
    open(db, target, job.load.id.to_string(), db.literal(Value::Timestamp(job.now)), &condition)
}

/// Ends the current versions of the rows whose ids a query gives.
pub fn close(db: &mut Db, job: &Job<'_>, target: &Target<'_>, ids: &str) -> Result<()> {
    for part in target.history.iter().flat_map(|history| &history.parts) {
        db.execute(&format!(
            "UPDATE {} SET _valid_to = {}\nWHERE _valid_to IS NULL AND _id IN ({ids})",
            part.name.sql(),
            db.literal(Value::Timestamp(job.now))
        ))?;
    }
    Ok(())
}

fn open(db: &mut Db, target: &Target<'_>, load: String, since: String, condition: &str) -> Result<()> {
    let stored =
        |column: &crate::shape::table::StoredColumn| target.engine.read(&target.table.at("m", &column.name), column);
    let mut values = vec![("_load_id".to_owned(), load), ("_valid_from".to_owned(), since)];
    values.extend(target.id.iter().map(|id| ("_id".to_owned(), stored(id))));
    values.extend(
        target
            .columns
            .iter()
            .chain(target.link.iter().filter(|_| !target.is_users()))
            .map(|column| (column.name.clone(), stored(column))),
    );
    for part in target.history.iter().flat_map(|history| &history.parts) {
        db.execute(&part.insert_select(&values, &format!("FROM {}\nWHERE {condition}", target.table.joined("m"))))?;
    }
    Ok(())
}
