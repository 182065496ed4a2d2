//! Keeps every version of a table's rows in `NAME_history`. Nothing happens here for a table without one.

use super::pass::Job;
use super::target::{State, Target};
use crate::db::Db;
use crate::error::Result;
use crate::value::Value;

/// Gives the stored rows their first versions, if history has only now been turned on.
pub fn seed(db: &mut Db, job: &Job<'_>, target: &Target<'_>) -> Result<()> {
    let Some(history) = &target.history else { return Ok(()) };
    if db.integer(&format!("SELECT 1 FROM {} LIMIT 1", history.joined("h")))?.is_some() {
        return Ok(());
    }
    let earlier = db.literal(Value::Timestamp(job.now - 1));
    let (load, since) = match target.is_users() {
        true => ("NULL".to_owned(), earlier),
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
    open(db, target, load, since, &live)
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
    let condition = format!("{} IN ({written})", target.dialect.read(&target.table.at("m", &id.name), id));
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
    let stored = |column: &crate::db::StoredColumn| target.dialect.read(&target.table.at("m", &column.name), column);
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
