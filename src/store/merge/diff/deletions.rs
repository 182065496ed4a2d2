//! Finds the stored rows that a load replaces or no longer has.

use typed_index_collections::TiSlice;

use super::pages::OutdatedPages;
use crate::error::Result;
use crate::rows::{State, StateCounts};
use crate::shape::feed::DeleteMissing;
use crate::shape::plan::TableId;
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::store::merge::change_set::{DeletedRows, Deletion, DeletionKind, DeliveredExtent};
use crate::store::merge::conditions::{deletion_sql, has_logged_key, is_live, matches_stored_row, row_version};
use crate::store::merge::job::Job;
use crate::store::merge::strategy::{Coverage, DeleteRule};
use crate::store::merge::target::Target;
use crate::value::ColumnType;

/// A deletion of at most this many rows can list their ids.
const MAX_LISTED_IDS: u64 = 10_000;

/// Returns only the deletions that select some row. `states` covers the plan's tables up to this one.
pub fn deletions(
    db: &mut Db,
    job: &Job<'_>,
    target: &Target<'_>,
    extent: &DeliveredExtent,
    states: &TiSlice<TableId, StateCounts>,
) -> Result<Vec<Deletion>> {
    let has_omitted = states[target.index].has_omitted;
    let deletes_undelivered = matches!(target.strategy.removal, DeleteRule::Missing(..) | DeleteRule::Children { .. });
    if deletes_undelivered && has_omitted && !has_undelivered_rows(db, target)? {
        return Ok(Vec::new());
    }
    let null_patterns = extent.null_patterns.iter().cloned();
    match target.strategy.removal {
        DeleteRule::Scopes => {
            let selections = null_patterns.map(|nulls| DeletedRows::InScopes { nulls });
            non_empty(db, job, target, DeleteMissing::Hard, selections)
        }
        DeleteRule::Missing(mode, Coverage::LoggedKeys) => {
            non_empty(db, job, target, mode, [DeletedRows::MissingWithLoggedKey { has_omitted }])
        }
        DeleteRule::Missing(mode, _) => {
            let selections = null_patterns.map(|nulls| DeletedRows::MissingFromScopes { nulls, has_omitted });
            non_empty(db, job, target, mode, selections)
        }
        DeleteRule::Children { parent, last_state } if states[parent].between(State::Update, last_state) > 0 => {
            let parent_has_omitted = states[parent].has_omitted;
            let rows = DeletedRows::UndeliveredChildren { parent, last_state, has_omitted, parent_has_omitted };
            undelivered_children(db, job, target, rows, states[target.index].matched())
        }
        DeleteRule::Children { .. } | DeleteRule::Nothing => Ok(Vec::new()),
    }
}

/// For a change set that omits rows, whose scratch tables give the answer with no scan of the main table.
fn has_undelivered_rows(db: &mut Db, target: &Target<'_>) -> Result<bool> {
    let unmatched = target.workspace.unmatched.joined("_t");
    let has_no_match = target.workspace.has_no_match(&sql!("_t._id"), &matches_stored_row());
    db.exists(&sql!("SELECT 1 FROM {unmatched} WHERE {has_no_match}", unmatched, has_no_match))
}

/// The deletions that the file announces. Their keys must be in the workspace.
pub fn announced_deletions(db: &mut Db, job: &Job<'_>, target: &Target<'_>) -> Result<Vec<Deletion>> {
    target.workspace.logged.parts.iter().try_for_each(|part| db.analyze(&part.name, &["_id"]))?;
    let mode = target.plan.announced_deletes.unwrap_or(DeleteMissing::Hard);
    non_empty(db, job, target, mode, [DeletedRows::Announced])
}

pub fn page_deletions(job: &Job<'_>, target: &Target<'_>, outdated: &OutdatedPages) -> Vec<Deletion> {
    let deletion = |ids| Deletion { table: target.index, rows: DeletedRows::WithIds(ids), kind: DeletionKind::Remove };
    outdated.stored_id_batches().flat_map(|ids| with_descendants(job, deletion(ids))).collect()
}

/// Counts the announced deletes that are older than the live row with their key. Call after applying the others.
pub fn count_stale_deletes(db: &mut Db, target: &Target<'_>) -> Result<u64> {
    if target.plan.version().is_empty() {
        return Ok(0);
    }
    let is_older = target.version_precedes(&sql!("_l._version"), &row_version(target));
    let mut conditions = vec![has_logged_key(target), is_older];
    conditions.extend(target.marks_deletion.then(|| is_live(target)));
    db.count(&sql!(
        "SELECT count(*) FROM {} WHERE _l._version IS NOT NULL AND EXISTS (SELECT 1 FROM {} WHERE {})",
        target.workspace.logged_rows(),
        target.name(),
        Sql::all(conditions),
    ))
}

/// The deletions for the selections that have any row, each after the deletions of its descendants.
fn non_empty(
    db: &mut Db,
    job: &Job<'_>,
    target: &Target<'_>,
    mode: DeleteMissing,
    selections: impl IntoIterator<Item = DeletedRows>,
) -> Result<Vec<Deletion>> {
    let kind = if mode == DeleteMissing::Soft { DeletionKind::Mark } else { DeletionKind::Remove };
    let mut deletions = Vec::new();
    for rows in selections {
        let deletion = Deletion { table: target.index, rows, kind };
        let found = if matches!(deletion.rows, DeletedRows::MissingFromScopes { has_omitted: true, .. }) {
            list_if_few(db, job, deletion)?
        } else {
            db.exists(&deletion_sql(job, &deletion)?.select(&sql!("1")))?.then_some(deletion)
        };
        deletions.extend(found.into_iter().flat_map(|deletion| with_descendants(job, deletion)));
    }
    Ok(deletions)
}

/// A list of ids saves each later statement its scan of a large table. `None` if the deletion selects no row.
fn list_if_few(db: &mut Db, job: &Job<'_>, deletion: Deletion) -> Result<Option<Deletion>> {
    let query = db.engine.limited(&deletion_sql(job, &deletion)?.ids()?, MAX_LISTED_IDS + 1);
    let ids = db.fetch(&query, &[ColumnType::BigInt])?;
    Ok(match ids.len() as u64 {
        0 => None,
        1..=MAX_LISTED_IDS => Some(Deletion { rows: DeletedRows::WithIds(ids), ..deletion }),
        _ => Some(deletion),
    })
}

/// Under each delivered parent, only the delivered children remain. `matched` counts those that were stored.
fn undelivered_children(
    db: &mut Db,
    job: &Job<'_>,
    target: &Target<'_>,
    rows: DeletedRows,
    matched: u64,
) -> Result<Vec<Deletion>> {
    if matched > 0 && target.strategy.is_managed && db.count_up_to(&target.plan.name, matched + 1)? == matched {
        return Ok(Vec::new());
    }
    let deletion = Deletion { table: target.index, rows, kind: DeletionKind::Remove };
    // With a LIMIT the planner would count on an early match, and usually there is none.
    let count = db.count(&deletion_sql(job, &deletion)?.select(&sql!("count(*)")))?;
    Ok(if count > 0 { with_descendants(job, deletion) } else { Vec::new() })
}

/// Lists descendants first. A soft-deleted row keeps its children.
pub fn with_descendants(job: &Job<'_>, deletion: Deletion) -> Vec<Deletion> {
    let mut deletions = Vec::new();
    if deletion.kind == DeletionKind::Remove {
        for child in job.targets.iter().filter(|target| target.plan.parent() == Some(deletion.table)) {
            let rows = DeletedRows::ChildrenOf(Box::new(deletion.clone()));
            deletions.extend(with_descendants(job, Deletion { table: child.index, rows, kind: DeletionKind::Remove }));
        }
    }
    deletions.push(deletion);
    deletions
}
