//! Points the stored facts of a merged `scd2` table at the right versions, within the merge's transaction.

use super::writes::VersionChanges;
use crate::error::Result;
use crate::problem::{Position, Violation};
use crate::shape::plan::{Mode, TableId};
use crate::sql::db::Db;
use crate::store::facts::{ChangedKeys, Dimension, FactColumn, Leaving};
use crate::store::merge::MergeResult;
use crate::store::merge::counts::IgnoredWrites;
use crate::store::merge::job::Job;
use crate::store::merge::target::Target;

pub struct Following {
    table: TableId,
    dimension: Dimension,
}

impl Following {
    /// `None` if no stored fact follows the table.
    pub fn open(db: &mut Db, target: &Target<'_>) -> Result<Option<Self>> {
        let plan = target.plan;
        let scd2 = target.required_scd2()?;
        let dimension = Dimension::open(db, &plan.name, &plan.column_names(&scd2.key), &scd2.validity)?;
        Ok(dimension.map(|dimension| Self { table: target.index, dimension }))
    }

    /// Points facts away from the versions that are about to be removed, at other versions of their keys.
    pub fn release(&self, db: &mut Db, job: &Job<'_>, changes: &VersionChanges, moved: &mut MergeResult) -> Result<()> {
        let leaving: Leaving = changes.removed_ids.iter().map(|row| row.get(0).to_string()).collect();
        self.follow(db, job, &changes.keys_with_removals, &leaving, |_| true, moved)
    }

    /// Call once after the table is written, with `is_early`, and once after all tables are.
    ///
    /// The journal must have this feed's facts as they were before the load, so they are changed last. But an `append`
    /// table compares its overlap by value, and so must have followed by the time it is merged.
    pub fn repoint(
        &self,
        db: &mut Db,
        job: &Job<'_>,
        keys: &ChangedKeys,
        is_early: bool,
        moved: &mut MergeResult,
    ) -> Result<()> {
        let is_appended = |fact: &FactColumn| {
            job.plan.tables.iter().any(|table| table.name == fact.name && matches!(table.mode, Mode::Append(_)))
        };
        self.follow(db, job, keys, &Leaving::new(), |fact| is_appended(fact) == is_early, moved)
    }

    fn follow(
        &self,
        db: &mut Db,
        job: &Job<'_>,
        keys: &ChangedKeys,
        leaving: &Leaving,
        is_due: impl Fn(&FactColumn) -> bool,
        moved: &mut MergeResult,
    ) -> Result<()> {
        for fact in self.dimension.facts.iter().filter(|fact| !keys.is_empty() && is_due(fact)) {
            let moves = self.dimension.moves(db, fact, keys, leaving)?;
            job.journal.note_moves(db, self.table, &moves)?;
            let count = moves.apply(db)?;
            if count > 0 {
                moved.counts(&fact.name).updated += count;
            }
            let updates = moves.count().saturating_sub(count);
            moved.add_ignored(&fact.name, IgnoredWrites { updates, ..IgnoredWrites::default() });
            let dimension = &job.plan.tables[self.table].name;
            let outcomes = [
                (moves.stranded, "point at the nearest version"),
                (moves.unlinked, "are NULL for good, since they have no column with their key"),
            ];
            for (count, outcome) in outcomes.into_iter().filter(|(count, _)| *count > 0) {
                let message = format!(
                    "no version of {dimension} is in force at the time of {count} stored rows, which {outcome}"
                );
                let path = format!("{}.{}", fact.name, fact.column.name);
                moved.warn(job.load().id, Violation::new("asOf", message).at(Position::default(), path));
            }
        }
        Ok(())
    }
}
