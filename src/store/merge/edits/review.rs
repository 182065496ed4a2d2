//! Compares each table's mapping with the stored one, and decides how to reconcile the stored rows.

use super::table_review::TableReview;
use super::{checksums, overlap, refusals};
use crate::error::Result;
use crate::shape::plan::{ColumnId, Mode, Plan, TablePlan};
use crate::sql::db::Db;
use crate::store::evolve;
use crate::store::ledger::mappings::{self, ColumnMapping, Mapping};
use crate::store::merge::apply::history;
use crate::store::merge::job::Job;
use crate::store::merge::revision::Revision;
use crate::store::merge::target::Target;
use crate::table::StoredTable;

/// A revision for each table of the plan. Call before any table is altered, when the job has no targets yet.
pub fn review(db: &mut Db, job: &Job<'_>) -> Result<Vec<Revision>> {
    let Job { feed, plan, converter, .. } = *job;
    let mut known = mappings::of_feed(db, feed.id)?;
    let mut revisions = Vec::new();
    for table in &plan.tables {
        let old = known.remove(&table.name.to_string());
        let mut new = mapping(plan, table, old.as_ref());
        let mut revision = Revision::default();
        if old.as_ref() != Some(&new) {
            let stored = match table.user_table() {
                Some(user_table) => StoredTable { parts: vec![user_table.part.clone()] },
                None => evolve::managed_table(db, feed, &table.name)?,
            };
            if !stored.parts.is_empty() && db.count_up_to(&table.name, 1)? > 0 {
                revision = TableReview { job, table, stored }.revise(db, old.as_ref(), &mut new)?;
            } else {
                revision.needs_history = new.history;
                new.columns.values_mut().for_each(|column| column.added_at = None);
            }
            revision.mapping = Some(new.clone());
            revision.old_mapping = old;
        }
        revision.added = overlap::added_columns(table, &new, converter);
        revisions.push(revision);
    }
    Ok(revisions)
}

/// Applies a table's revision, in the merge's transaction.
pub fn apply_revision(db: &mut Db, job: &Job<'_>, target: &Target<'_>) -> Result<()> {
    let revision = &target.revision;
    if revision.needs_checksums {
        checksums::recompute(db, job, target)?;
    }
    history::catch_up(db, job, target)?;
    let Some(mapping) = &revision.mapping else { return Ok(()) };
    mappings::save(db, job.feed.id, &target.plan.name.to_string(), mapping)
}

fn mapping(plan: &Plan, table: &TablePlan, old: Option<&Mapping>) -> Mapping {
    let names = |columns: &[ColumnId]| table.column_names(columns);
    let columns = table.columns.iter().map(|column| {
        let added_at = old.and_then(|old| old.columns.get(column.name())?.added_at.clone());
        let family = column.value_type().family();
        (column.name().to_owned(), ColumnMapping { family, is_checksummed: column.is_checksummed, added_at })
    });
    let mode = match table.mode {
        Mode::Append(_) => "append",
        Mode::Replace { .. } => "replace",
        Mode::Upsert { .. } => "upsert",
        Mode::Scd2(_) => "scd2",
        Mode::Dimension => "dimension",
        Mode::Child { .. } => "child",
    };
    Mapping {
        mode: mode.to_owned(),
        parent: table.parent().map(|parent| plan.tables[parent].name.to_string()),
        key: names(table.key()),
        scope: names(table.scope()),
        watermark: names(table.watermark().map_or(&[], |watermark| &watermark.columns)),
        history: table.history.is_some(),
        columns: columns.collect(),
        validity: table.scd2().map(|scd2| scd2.validity.clone()),
        followers: table.followers.clone(),
    }
}

impl TableReview<'_> {
    fn revise(&self, db: &mut Db, old: Option<&Mapping>, new: &mut Mapping) -> Result<Revision> {
        let has_checksums =
            self.table.user_table().is_none() && (self.table.is_keyed() || self.table.parent().is_some());
        let (covers_others, was_unrecorded) = match old {
            Some(old) => {
                refusals::check_edit(db, self, old, new)?;
                (self.covers_other_columns(old, new), !old.history)
            }
            None => {
                let past = self.settings_history(db)?;
                if past.is_edited_now {
                    refusals::check_all(db, self, &past.default_plans)?;
                }
                if !past.was_edited {
                    return Ok(Revision::default());
                }
                (true, true)
            }
        };
        overlap::note_added_columns(db, self, old, new)?;
        Ok(Revision {
            needs_checksums: has_checksums && covers_others,
            needs_history: new.history && was_unrecorded,
            ..Revision::default()
        })
    }

    /// A column that is new to the table is NULL in every row, and so changes no checksum.
    fn covers_other_columns(&self, old: &Mapping, new: &Mapping) -> bool {
        let coverage = |mapping: &Mapping, name: &str| {
            mapping.columns.get(name).filter(|column| column.is_checksummed).map(|column| column.family)
        };
        old.mode != new.mode
            || self.stored.columns().any(|column| coverage(old, &column.name) != coverage(new, &column.name))
    }
}
