//! Writes a change set's updates and inserts to the main table.

use super::classify::Tallied;
use super::fill::Filled;
use super::pass::Job;
use super::target::{State, Target};
use super::{history, mirror};
use crate::db::{Db, Part};
use crate::error::{Error, Result};
use crate::plan::Mode;
use crate::value::{ColumnType, Rows};

pub fn apply(db: &mut Db, job: &Job<'_>, target: &Target<'_>, filled: &Filled, tallied: Tallied) -> Result<()> {
    let (inserts, updates) = (tallied.of(State::Insert), tallied.of(State::Update));
    let values = values(job, target);
    let rows_in = |states: String| format!("FROM {}\nWHERE s._state IN ({states})", target.change_set());
    for (index, part) in target.table.parts.iter().enumerate() {
        if index > 0 && inserts + updates > 0 {
            // A row that is older than this part has nothing in it to update.
            db.execute(&format!(
                "DELETE FROM {} WHERE _id IN (SELECT _target FROM {} WHERE _state = {})",
                part.name.sql(),
                target.state.joined("s"),
                State::Update
            ))?;
            db.execute(&part.insert_select(&values, &rows_in(format!("{}, {}", State::Insert, State::Update))))?;
        } else if index == 0 {
            update(db, target, part, &values, tallied)?;
            if inserts > 0 && target.inserts_singly() {
                insert_singly(db, target, part, &values)?;
            } else if inserts > 0 {
                // The ids that a user's table gives then follow the order of the file.
                let order = if target.is_users() { "\nORDER BY s._id" } else { "" };
                db.execute(&format!("{}{order}", part.insert_select(&values, &rows_in(State::Insert.to_string()))))?;
            }
        }
    }
    if target.is_users() && target.plan.is_referred_to && inserts + updates > 0 {
        learn_ids(db, job, target, filled)?;
    }
    if inserts + updates > 0 { history::record(db, job, target) } else { Ok(()) }
}

/// Each column that is written, and its SQL.
fn values(job: &Job<'_>, target: &Target<'_>) -> Vec<(String, String)> {
    let is_ours = !target.is_users();
    let system = [
        ("_id", "s._target".to_owned(), is_ours),
        ("_parent_id", "w._parent".to_owned(), is_ours && target.link.is_some()),
        ("_pos", "s._pos".to_owned(), is_ours && target.link.is_some()),
        ("_load_id", job.load.id.to_string(), is_ours),
        ("_hash", "w._hash".to_owned(), target.has_checksums()),
        ("_deleted_at", "NULL".to_owned(), target.marks_deletion()),
    ];
    let system = system.into_iter().filter(|&(.., applies)| applies).map(|(name, sql, _)| (name.to_owned(), sql));
    let own = target
        .columns
        .iter()
        .enumerate()
        .map(|(index, column)| (column.name.clone(), target.dialect.write(&target.delivered(index), column)));
    system.chain(own).collect()
}

fn update(db: &mut Db, target: &Target<'_>, part: &Part, values: &[(String, String)], tallied: Tallied) -> Result<()> {
    let stored = |name: &str| target.table.at("m", name);
    let is_same_row = match &target.id {
        Some(id) => format!("{} = {}", stored(&id.name), target.dialect.collated("s._target", id)),
        None => target.has_key(stored, |index| target.delivered(index)),
    };
    let is_identity = |name: &str| {
        name == "_id"
            || name == "_parent_id"
            || target.plan.key().iter().any(|&index| target.columns[index].name == name)
    };
    let changed: Vec<(String, String)> =
        values.iter().filter(|(name, _)| part.column(name).is_some() && !is_identity(name)).cloned().collect();
    if tallied.of(State::Update) > 0 && !changed.is_empty() {
        db.execute(&db.dialect.update(
            &part.name,
            &changed,
            &target.change_set(),
            &format!("s._state = {} AND {is_same_row}", State::Update),
        ))?;
    }
    if tallied.of(State::Moved) > 0 {
        let position = [("_pos".to_owned(), "s._pos".to_owned())];
        db.execute(&db.dialect.update(
            &part.name,
            &position,
            &target.state.joined("s"),
            &format!("s._state = {} AND {is_same_row}", State::Moved),
        ))?;
    }
    Ok(())
}

/// Inserts one row at a time, and notes the id that each is given.
fn insert_singly(db: &mut Db, target: &Target<'_>, part: &Part, values: &[(String, String)]) -> Result<()> {
    let Some(id) = &target.id else { return Ok(()) };
    let numbers = db.spool(
        &format!("SELECT _id FROM {} WHERE _state = {} ORDER BY _id", target.state.joined("s"), State::Insert),
        &[ColumnType::BigInt],
    )?;
    db.clear_scratch(&target.mirror)?;
    numbers.drain(|page| {
        let mut given = Rows::new(2);
        for number in page.iter().map(|row| row.get(0)) {
            let returned = db.insert_returning(
                &part.insert_select(values, &format!("FROM {} WHERE w._id = {number}", target.work.joined("w"))),
                id,
            )?;
            given.push_row(&[number, returned.first().map(|row| row.get(0)).into()]);
        }
        db.insert(&target.mirror, &["_id", "_target"], &given)
    })?;
    set_targets(db, target, "i._target", &target.mirror.joined("i"), "m._id = i._id")
}

/// Finds the ids that a user's table has given its new rows.
fn learn_ids(db: &mut Db, job: &Job<'_>, target: &Target<'_>, filled: &Filled) -> Result<()> {
    let Some(id) = &target.id else { return Ok(()) };
    let stored = |name: &str| target.table.at("t", name);
    if matches!(target.plan.mode, Mode::Dimension) {
        mirror::reflect(db, job, target, filled)?;
        let from = format!(
            "{} JOIN {} ON i._hash = w._hash",
            target.work.parts[0].name.sql() + " AS w",
            target.mirror.joined("i")
        );
        set_targets(db, target, "i._target", &from, "m._id = w._id AND m._target IS NULL")?;
    } else if !target.plan.key().is_empty() {
        let from = format!(
            "{} JOIN {} ON {}",
            target.work.joined("w"),
            target.table.joined("t"),
            target.has_key(stored, |index| target.delivered(index))
        );
        set_targets(db, target, &target.dialect.read(&stored(&id.name), id), &from, "m._id = w._id")?;
    }
    match db.integer(&format!(
        "SELECT 1 FROM {} WHERE _state = {} AND _target IS NULL LIMIT 1",
        target.state.joined("s"),
        State::Insert
    ))? {
        Some(_) => Err(Error::Data(format!(
            "a new row of {} cannot be found again, so nothing can point at it; the database changed its values or gave it no id",
            target.plan.name
        ))),
        None => Ok(()),
    }
}

fn set_targets(db: &mut Db, target: &Target<'_>, value: &str, from: &str, condition: &str) -> Result<()> {
    db.execute(&db.dialect.update(
        &target.state.parts[0].name,
        &[("_target".to_owned(), value.to_owned())],
        from,
        condition,
    ))
    .map(drop)
}
