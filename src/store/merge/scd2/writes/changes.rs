//! The rows that a merge of versions will write, and their way into the work and state tables.

use crate::changes::Counts;
use crate::error::Result;
use crate::rows::{Adoptions, State, StateCounts};
use crate::shape::plan::Scd2;
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::store::facts::ChangedKeys;
use crate::store::merge::change_set::ChangeSet;
use crate::store::merge::diff::WorkSpool;
use crate::store::merge::job::Job;
use crate::store::merge::scd2::copies::ChildCopy;
use crate::store::merge::strategy::NewIds;
use crate::store::merge::target::Target;
use crate::store::merge::{MergeResult, apply};
use crate::value::{Rows, Spool};

const IDS_PER_STATEMENT: usize = 5000;

/// What a load changes in an `scd2` table.
pub struct VersionChanges {
    pub(super) rows: WorkSpool,
    /// The number, the state and the id of each of `rows`. A new row has no id yet.
    pub(super) states: Spool,
    pub state_counts: StateCounts,
    /// The numbers of the updated rows whose intervals gain time.
    pub(super) extended: Vec<u64>,
    /// How many stored rows get other contents, and so may lose children.
    pub refilled: u64,
    pub counts: Counts,
    /// The ids of the stored rows that no version needs any longer, and their keys.
    pub removed_ids: Rows,
    pub keys_with_removals: ChangedKeys,
    pub changed_keys: ChangedKeys,
    pub adoptions: Adoptions,
    pub copies: Vec<ChildCopy>,
    /// The highest number of a delivered row. The other rows to write are numbered from there.
    last_number: u64,
    pub(super) next_number: u64,
}

impl VersionChanges {
    pub(super) fn new(target: &Target<'_>, scd2: &Scd2, last_number: u64) -> Self {
        Self {
            rows: WorkSpool::new(target),
            states: Spool::new(3),
            state_counts: StateCounts::default(),
            refilled: 0,
            extended: Vec::new(),
            counts: Counts::default(),
            removed_ids: Rows::new(1),
            keys_with_removals: ChangedKeys::new(scd2.key.len()),
            changed_keys: ChangedKeys::new(scd2.key.len()),
            adoptions: Adoptions::default(),
            copies: Vec::new(),
            last_number,
            next_number: last_number,
        }
    }

    /// Replaces the rows of the work table with the rows to write, and fills the state table.
    pub fn stage(&mut self, db: &mut Db, job: &Job<'_>, target: &Target<'_>) -> Result<()> {
        let workspace = &target.workspace;
        db.clear_scratch(&workspace.work)?;
        std::mem::replace(&mut self.rows, WorkSpool::new(target)).write(db, target)?;
        // The ids from before the pass are for the delivered rows.
        let mut resumed = 0;
        self.states.for_each_row(|row| {
            resumed += i64::from(row.get(2).is_null() && row.count(0)? > self.last_number);
            Ok(())
        })?;
        let is_allocated = target.strategy.new_ids == NewIds::Allocated;
        let mut spare_ids = if is_allocated && resumed > 0 { job.feed.allocate_ids(db, resumed)? } else { 0..0 };
        for page in self.states.pages() {
            let mut page = page?;
            for index in (0..page.len()).filter(|_| is_allocated) {
                let number = page.row(index).count(0)?;
                if page.row(index).get(2).is_null() {
                    let id = if number > self.last_number {
                        spare_ids.next()
                    } else {
                        Some(target.id_base + number.cast_signed())
                    };
                    page.set(index, 2, id.into());
                }
            }
            db.insert(&workspace.state, &["_id", "_state", "_target"], &page)?;
        }
        db.analyze(&workspace.state.first()?.name, &["_id", "_state", "_target"])
    }

    /// Writes the staged rows. In a user table, the rows that give up time go first, since a constraint against
    /// overlaps or against two current versions is checked row by row.
    pub fn write(&self, db: &mut Db, job: &Job<'_>, target: &Target<'_>, merged: &mut MergeResult) -> Result<()> {
        let mut write = |db: &mut Db, updates: u64, inserts: u64| {
            let mut states = StateCounts::default();
            states.add(State::Update, updates);
            states.add(State::Insert, inserts);
            let ignored = apply::write(db, job, target, &ChangeSet { states, ..ChangeSet::default() })?;
            merged.add_ignored(&target.plan.name, ignored);
            Ok(())
        };
        let updates = self.state_counts.of(State::Update);
        let inserts = self.state_counts.of(State::Insert);
        let extended = self.extended.len() as u64;
        if target.strategy.is_managed || extended == 0 || extended == updates {
            return write(db, updates, inserts);
        }
        // A negative state hides a row from the statements.
        let state = &target.workspace.state.first()?.name;
        let negate = |condition: Sql| sql!("UPDATE {state} SET _state = -_state WHERE {condition}", state, condition);
        db.execute(&negate(sql!("_state = {}", State::Insert)))?;
        for numbers in self.extended.chunks(IDS_PER_STATEMENT) {
            db.execute(&negate(sql!("_id IN ({})", Sql::list(numbers))))?;
        }
        write(db, updates - extended, 0)?;
        db.execute(&negate(sql!("1 = 1")))?;
        write(db, extended, inserts)?;
        db.execute(&negate(sql!("_state < 0"))).map(drop)
    }
}
