//! Writes a change set's updates and inserts to the main table.

use super::{history, journal, self_references};
use crate::error::{Error, Result};
use crate::rows::State;
use crate::shape::plan::LINEAGE;
use crate::shape::table::Part;
use crate::sql::db::Db;
use crate::store::merge::change_set::{ChangeSet, Extent};
use crate::store::merge::counts::Ignored;
use crate::store::merge::job::Job;
use crate::store::merge::mirror;
use crate::store::merge::refusals::{self, Origin};
use crate::store::merge::strategy::{IdSearch, NewIds};
use crate::store::merge::target::Target;
use crate::value::{ColumnType, Rows};

/// Returns the writes that the database has passed over.
pub fn write(db: &mut Db, job: &Job<'_>, target: &Target<'_>, changes: &ChangeSet) -> Result<Ignored> {
    let (inserts, updates) = (changes.states.of(State::Insert), changes.states.of(State::Update));
    let (first, others) = (target.table.first()?, &target.table.parts[1..]);
    let writer = Writer { target, values: values(job, target), origin: job.origin(target) };
    let new_rows = journal::before_writes(db, job, target, changes.states)?;
    let is_ranked = inserts > 0 && self_references::rank(db, target)?;
    let early = if is_ranked { " AND s._depth IS NULL" } else { "" };
    let mut updated = if updates > 0 { writer.update(db, first, early)? } else { Some(0) };
    if changes.states.of(State::Moved) > 0 {
        writer.renumber(db, first)?;
    }
    let inserted = if inserts > 0 { writer.insert(db, first, is_ranked)? } else { 0 };
    if is_ranked && updates > 0 {
        let late = writer.update(db, first, " AND s._depth IS NOT NULL")?;
        updated = updated.zip(late).map(|(early, late)| early + late);
    }
    if inserts + updates == 0 {
        return Ok(Ignored::default());
    }
    others.iter().try_for_each(|part| writer.rewrite(db, part))?;
    learn_ids(db, job, target, &changes.extent)?;
    history::record(db, job, target)?;
    let counts_writes = target.plan.user_table().is_none_or(|table| table.counts_writes);
    journal::after_updates(db, job, target, updates)?;
    if let Some(new_rows) = new_rows {
        new_rows.copy(db, if counts_writes { inserted } else { inserts })?;
    }
    if !counts_writes {
        return Ok(Ignored::default());
    }
    let updates = updated.map_or(0, |updated| updates.saturating_sub(updated));
    Ok(Ignored { inserts: inserts.saturating_sub(inserted), updates, deletes: 0 })
}

struct Writer<'a> {
    target: &'a Target<'a>,
    /// Each column that is written, and its SQL.
    values: Vec<(String, String)>,
    origin: Origin<'a>,
}

impl Writer<'_> {
    /// Returns how many rows it wrote, or `None` if the part has no column to update. `only` starts with AND.
    fn update(&self, db: &mut Db, part: &Part, only: &str) -> Result<Option<u64>> {
        let target = self.target;
        let is_identity = |name: &str| {
            name == "_id"
                || name == "_parent_id"
                || target
                    .plan
                    .key()
                    .iter()
                    .any(|&index| target.columns[index].name == name && !target.plan.is_new_to_key(index))
        };
        let changed: Vec<(String, String)> =
            self.values.iter().filter(|(name, _)| part.column(name).is_some() && !is_identity(name)).cloned().collect();
        if changed.is_empty() {
            return Ok(None);
        }
        let condition = format!("s._state = {} AND {}{only}", State::Update, self.target.is_same_row());
        let statement = |more: &str| {
            target.engine.update(&part.name, &changed, &target.change_set(), &format!("{condition}{more}"))
        };
        refusals::execute(db, &self.origin, statement).map(Some)
    }

    fn renumber(&self, db: &mut Db, part: &Part) -> Result<()> {
        let position = [("_pos".to_owned(), "s._pos".to_owned())];
        let condition = format!("s._state = {} AND {}", State::Moved, self.target.is_same_row());
        db.execute(&db.engine.update(&part.name, &position, &self.target.scratch.state.joined("s"), &condition))
            .map(drop)
    }

    /// Returns how many rows it wrote.
    fn insert(&self, db: &mut Db, part: &Part, is_ranked: bool) -> Result<u64> {
        let target = self.target;
        if target.strategy.id_search == IdSearch::OnInsert {
            return self.insert_singly(db, part);
        }
        // The ids that a user's table gives then follow the order of the file.
        let order = match (is_ranked, target.strategy.new_ids != NewIds::Drawn) {
            (true, _) => "\nORDER BY coalesce(s._depth, 0), s._id",
            (false, true) => "\nORDER BY s._id",
            (false, false) => "",
        };
        let rows = format!("FROM {}\nWHERE s._state = {}", target.change_set(), State::Insert);
        refusals::execute(db, &self.origin, |more| part.insert_select(&self.values, &format!("{rows}{more}{order}")))
    }

    /// Inserts one row at a time, and notes the id that each is given.
    fn insert_singly(&self, db: &mut Db, part: &Part) -> Result<u64> {
        let (target, mut inserted) = (self.target, 0);
        let id = target.required_id()?;
        let sql =
            format!("SELECT w._id, w._line FROM {} WHERE s._state = {} ORDER BY 1", target.change_set(), State::Insert);
        let numbers = db.spool(&sql, &[ColumnType::BigInt; 2])?;
        db.clear_scratch(&target.scratch.mirror)?;
        numbers.drain(|page| {
            let mut given = Rows::new(2);
            for row in page.iter() {
                let own = format!("FROM {} WHERE w._id = {}", target.scratch.work.joined("w"), row.get(0));
                let returned =
                    db.insert_returning(&part.insert_select(&self.values, &own), id).map_err(|error| match error {
                        Error::Data(reason) => self.origin.refusal(&reason, row.count(1)),
                        other => other,
                    })?;
                inserted += returned.len() as u64;
                given.push_row(&[row.get(0), returned.first().map(|row| row.get(0)).into()]);
            }
            db.insert(&target.scratch.mirror, &["_id", "_target"], &given)
        })?;
        set_targets(db, target, "i._target", &target.scratch.mirror.joined("i"), "m._id = i._id")?;
        Ok(inserted)
    }

    /// For a further part of a split table, in which a row that is older than the part has nothing to update.
    fn rewrite(&self, db: &mut Db, part: &Part) -> Result<()> {
        let (target, insert, update) = (self.target, State::Insert, State::Update);
        let updated = format!("SELECT _target FROM {} WHERE _state = {update}", target.scratch.state.joined("s"));
        db.execute(&format!("DELETE FROM {} WHERE _id IN ({updated})", part.name.sql()))?;
        let rows = format!("FROM {}\nWHERE s._state IN ({insert}, {update})", target.change_set());
        refusals::execute(db, &self.origin, |more| part.insert_select(&self.values, &format!("{rows}{more}"))).map(drop)
    }
}

/// Each column that is written, and its SQL.
fn values(job: &Job<'_>, target: &Target<'_>) -> Vec<(String, String)> {
    let is_ours = target.strategy.has_bookkeeping;
    let system = [
        ("_id", "s._target".to_owned(), is_ours),
        ("_parent_id", "w._parent".to_owned(), is_ours && target.link.is_some()),
        ("_pos", "s._pos".to_owned(), is_ours && target.link.is_some()),
        ("_load_id", job.load_id_of_row(), is_ours),
        ("_hash", "w._hash".to_owned(), target.strategy.stores_checksums),
        ("_deleted_at", "NULL".to_owned(), target.marks_deletion),
    ];
    let system = system.into_iter().filter(|&(.., applies)| applies).map(|(name, sql, _)| (name.to_owned(), sql));
    let own = target
        .columns
        .iter()
        .enumerate()
        .map(|(index, column)| (column.name.clone(), target.engine.write(&target.delivered(index), column)));
    // Once `lineage` is turned off, an old line must not stand beside a new load.
    let is_outdated =
        |name: &&str| is_ours && target.table.column(name).is_some() && target.plan.column_index(name).is_none();
    let outdated = LINEAGE.into_iter().map(|(name, ..)| name).filter(is_outdated);
    system.chain(own).chain(outdated.map(|name| (name.to_owned(), "NULL".to_owned()))).collect()
}

/// Finds the ids that a user's table has given its new rows.
fn learn_ids(db: &mut Db, job: &Job<'_>, target: &Target<'_>, extent: &Extent) -> Result<()> {
    let scratch = &target.scratch;
    match target.strategy.id_search {
        IdSearch::Needless => return Ok(()),
        IdSearch::AsMapped | IdSearch::OnInsert => {}
        IdSearch::ByValues => {
            mirror::reflect(db, job, target, extent)?;
            let (work, mirror) = (scratch.work.first()?.name.sql(), scratch.mirror.joined("i"));
            let from = format!("{work} AS w JOIN {mirror} ON i._hash = w._hash");
            set_targets(db, target, "i._target", &from, "m._id = w._id AND m._target IS NULL")?;
        }
        IdSearch::ByKey => {
            let (id, stored) = (target.required_id()?, |name: &str| target.table.at("t", name));
            let has_key = target.has_key(stored, |index| target.delivered(index));
            let from = format!("{} JOIN {} ON {has_key}", scratch.work.joined("w"), target.table.joined("t"));
            set_targets(db, target, &target.engine.read(&stored(&id.name), id), &from, "m._id = w._id")?;
        }
    }
    let (states, insert) = (scratch.state.joined("s"), State::Insert);
    match db.integer(&format!("SELECT 1 FROM {states} WHERE _state = {insert} AND _target IS NULL LIMIT 1"))? {
        Some(_) => Err(Error::Data(format!(
            "a new row of {} cannot be found again, so nothing can point at it; the database changed its values or gave it no id",
            target.plan.name
        ))),
        None => Ok(()),
    }
}

fn set_targets(db: &mut Db, target: &Target<'_>, value: &str, from: &str, condition: &str) -> Result<()> {
    db.execute(&db.engine.update(
        &target.scratch.state.first()?.name,
        &[("_target".to_owned(), value.to_owned())],
        from,
        condition,
    ))
    .map(drop)
}
