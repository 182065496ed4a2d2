//! Writes a change set's updates and inserts to the main table.

use super::{history, journal, self_references};
use crate::error::{Error, Result};
use crate::rows::State;
use crate::shape::plan::LINEAGE;
use crate::sql::db::Db;
use crate::sql::{Assignment, Sql};
use crate::store::merge::change_set::{ChangeSet, DeliveredExtent};
use crate::store::merge::counts::IgnoredWrites;
use crate::store::merge::job::Job;
use crate::store::merge::refusals::{self, StatementRows};
use crate::store::merge::stored_hashes;
use crate::store::merge::strategy::{IdSearch, NewIds};
use crate::store::merge::target::Target;
use crate::store::merge::workspace::{has_state, is_written};
use crate::table::TablePart;
use crate::value::{ColumnType, Rows};

/// Returns the writes that the database silently ignored.
pub fn write(db: &mut Db, job: &Job<'_>, target: &Target<'_>, changes: &ChangeSet) -> Result<IgnoredWrites> {
    let inserts = changes.states.of(State::Insert);
    let updates = changes.states.of(State::Update);
    let first = target.table.first()?;
    let writer = ChangeWriter { target, values: written_values(job, target), origin: job.statement_rows(target) };
    let new_rows = journal::before_writes(db, job, target, changes.states)?;
    let has_depths = inserts > 0 && self_references::assign_depths(db, target)?;
    let before_inserts = if has_depths { " AND s._depth IS NULL" } else { "" };
    let mut updated = if updates > 0 { writer.update(db, first, before_inserts)? } else { Some(0) };
    if changes.states.of(State::Moved) > 0 {
        writer.renumber(db, first)?;
    }
    let inserted = if inserts > 0 { writer.insert(db, first, has_depths)? } else { 0 };
    if has_depths && updates > 0 {
        let late = writer.update(db, first, " AND s._depth IS NOT NULL")?;
        updated = updated.zip(late).map(|(early, late)| early + late);
    }
    if inserts + updates == 0 {
        return Ok(IgnoredWrites::default());
    }
    target.table.parts[1..].iter().try_for_each(|part| writer.rewrite(db, part))?;
    find_new_ids(db, job, target, &changes.extent)?;
    history::record(db, job, target)?;
    let counts_writes = target.plan.user_table().is_none_or(|table| table.counts_writes);
    journal::after_updates(db, job, target, updates)?;
    if let Some(new_rows) = new_rows {
        new_rows.copy(db, if counts_writes { inserted } else { inserts })?;
    }
    if !counts_writes {
        return Ok(IgnoredWrites::default());
    }
    let updates = updated.map_or(0, |updated| updates.saturating_sub(updated));
    Ok(IgnoredWrites { inserts: inserts.saturating_sub(inserted), updates, deletes: 0 })
}

struct ChangeWriter<'a> {
    target: &'a Target<'a>,
    values: Vec<Assignment>,
    origin: StatementRows<'a>,
}

impl ChangeWriter<'_> {
    /// Returns how many rows were updated, or `None` if the part has no column to update. `only` starts with AND.
    fn update(&self, db: &mut Db, part: &TablePart, only: &'static str) -> Result<Option<u64>> {
        let target = self.target;
        let stored_key = || target.plan.key().iter().filter(|&&column| !target.plan.is_new_to_key(column));
        let is_identity = |name: &str| {
            matches!(name, "_id" | "_parent_id") || stored_key().any(|&column| target.columns[column].name == name)
        };
        let changed: Vec<Assignment> =
            self.values.iter().filter(|(name, _)| part.column(name).is_some() && !is_identity(name)).cloned().collect();
        if changed.is_empty() {
            return Ok(None);
        }
        let statement = |filter: &Sql| {
            let condition =
                sql!("{} AND {}{only}{filter}", has_state(State::Update), target.is_same_row(), only, filter);
            target.engine.update(&part.name, &changed, &target.change_set(), &condition)
        };
        refusals::execute(db, &self.origin, statement).map(Some)
    }

    fn renumber(&self, db: &mut Db, part: &TablePart) -> Result<u64> {
        let position = [("_pos".to_owned(), sql!("s._pos"))];
        let condition = Sql::all([has_state(State::Moved), self.target.is_same_row()]);
        db.execute(&db.engine.update(&part.name, &position, &self.target.workspace.state_rows(), &condition))
    }

    /// Returns how many rows were inserted.
    fn insert(&self, db: &mut Db, part: &TablePart, has_depths: bool) -> Result<u64> {
        if self.target.strategy.id_search == IdSearch::OnInsert {
            return self.insert_one_by_one(db, part);
        }
        // With an ORDER BY, the ids that a user table generates follow the order of the file.
        let order = match self.target.strategy.new_ids {
            _ if has_depths => " ORDER BY coalesce(s._depth, 0), s._id",
            NewIds::Allocated => "",
            _ => " ORDER BY s._id",
        };
        self.insert_where(db, part, &has_state(State::Insert), order)
    }

    fn insert_where(&self, db: &mut Db, part: &TablePart, condition: &Sql, order: &'static str) -> Result<u64> {
        refusals::execute(db, &self.origin, |filter| {
            let rows =
                sql!("FROM {} WHERE {condition}{filter}{order}", self.target.change_set(), condition, filter, order);
            part.insert_select(&self.values, &rows)
        })
    }

    /// Inserts one row at a time, and records the id that the database generates for each.
    fn insert_one_by_one(&self, db: &mut Db, part: &TablePart) -> Result<u64> {
        let target = self.target;
        let id = target.required_id()?;
        let query = sql!(
            "SELECT w._id, w._line, {} FROM {} WHERE {} ORDER BY 1",
            self.origin.place,
            target.change_set(),
            has_state(State::Insert)
        );
        let new_rows = db.spool(&query, &[ColumnType::BigInt; 3])?;
        db.clear_scratch(&target.workspace.stored_hashes)?;
        let mut inserted = 0;
        new_rows.drain(|page| {
            let mut generated_ids = Rows::new(2);
            for row in page.iter() {
                let source = sql!("FROM {} WHERE w._id = {}", target.workspace.work_rows(), row.integer(0)?);
                let returned = match db.insert_returning(&part.insert_select(&self.values, &source), id) {
                    Err(Error::Data(reason)) => {
                        return Err(self.origin.refusal(&reason, row.count(1)?, row.get(2).as_integer()));
                    }
                    result => result?,
                };
                inserted += returned.len() as u64;
                generated_ids.push_row(&[row.get(0), returned.first().map(|row| row.get(0)).into()]);
            }
            db.insert(&target.workspace.stored_hashes, &["_id", "_target"], &generated_ids)
        })?;
        set_target_ids(db, target, sql!("i._target"), &target.workspace.stored_hashes.joined("i"), "m._id = i._id")?;
        Ok(inserted)
    }

    /// Deletes and reinserts rows in a further part of a split table, since a row that is older than the part has
    /// nothing there to update.
    fn rewrite(&self, db: &mut Db, part: &TablePart) -> Result<()> {
        let updated =
            sql!("SELECT _target FROM {} WHERE _state = {}", self.target.workspace.state_rows(), State::Update);
        db.execute(&sql!("DELETE FROM {} WHERE _id IN ({updated})", part.name, updated))?;
        self.insert_where(db, part, &is_written(), "")?;
        Ok(())
    }
}

fn written_values(job: &Job<'_>, target: &Target<'_>) -> Vec<Assignment> {
    let is_managed = target.strategy.is_managed;
    let system = [
        ("_id", sql!("s._target"), is_managed),
        ("_parent_id", sql!("w._parent"), is_managed && target.link.is_some()),
        ("_pos", sql!("s._pos"), is_managed && target.link.is_some()),
        // A version that only ends keeps the load that delivered it.
        ("_load_id", if target.plan.scd2().is_some() { sql!("w._load") } else { job.load_id_of_row() }, is_managed),
        ("_hash", sql!("w._hash"), target.strategy.stores_checksums),
        ("_deleted_at", sql!("NULL"), target.marks_deletion),
    ];
    let system = system.into_iter().filter(|&(.., applies)| applies).map(|(name, value, _)| (name.to_owned(), value));
    let mapped = target.columns.iter_enumerated();
    let mapped = mapped.map(|(id, column)| (column.name.clone(), target.engine.write(&target.delivered(id), column)));
    // After `lineage` is turned off, an old line number must not appear beside a new load.
    let is_outdated =
        |name: &&str| is_managed && target.table.column(name).is_some() && target.plan.column_id(name).is_none();
    let outdated = LINEAGE.into_iter().map(|(name, ..)| name).filter(is_outdated);
    system.chain(mapped).chain(outdated.map(|name| (name.to_owned(), sql!("NULL")))).collect()
}

/// Finds the ids that a user table has generated for its new rows.
fn find_new_ids(db: &mut Db, job: &Job<'_>, target: &Target<'_>, extent: &DeliveredExtent) -> Result<()> {
    let workspace = &target.workspace;
    match target.strategy.id_search {
        IdSearch::NotNeeded => return Ok(()),
        IdSearch::AsMapped | IdSearch::OnInsert => {}
        IdSearch::ByValues => {
            stored_hashes::compute(db, job, target, extent)?;
            let hashes = workspace.stored_hashes.joined("i");
            let from = sql!("{} AS w JOIN {hashes} ON i._hash = w._hash", workspace.work.first()?.name, hashes);
            set_target_ids(db, target, sql!("i._target"), &from, "m._id = w._id AND m._target IS NULL")?;
        }
        IdSearch::ByKey => {
            let id = target.required_id()?;
            let stored = |name: &str| target.table.at("t", name);
            let mut has_key = target.has_key(stored, |column| target.delivered(column));
            let mut condition = "m._id = w._id";
            if let Some(scd2) = target.plan.scd2() {
                for bound in [scd2.valid_from, scd2.valid_to] {
                    let column = &target.columns[bound];
                    has_key
                        .push(sql!(" AND {}", target.is_same(&stored(&column.name), &target.delivered(bound), column)));
                }
                condition = "m._id = w._id AND m._target IS NULL";
            }
            let from = sql!("{} JOIN {} ON {has_key}", workspace.work_rows(), target.table.joined("t"), has_key);
            set_target_ids(db, target, target.engine.read(&stored(&id.name), id), &from, condition)?;
        }
    }
    if db.exists(&sql!(
        "SELECT 1 FROM {} WHERE _state = {} AND _target IS NULL",
        workspace.state_rows(),
        State::Insert
    ))? {
        return Err(Error::Data(format!(
            "a new row of {} cannot be found again, so nothing can point at it; the database changed its values or gave it no id",
            target.plan.name
        )));
    }
    Ok(())
}

/// Sets `_target` in the state table. As the table being updated, that has the alias `m` in `condition`.
fn set_target_ids(db: &mut Db, target: &Target<'_>, id: Sql, from: &Sql, condition: &'static str) -> Result<u64> {
    let states = &target.workspace.state.first()?.name;
    db.execute(&db.engine.update(states, &[("_target".to_owned(), id)], from, &Sql::of(condition)))
}
