//! Finds the stored rows that a load replaces or no longer has.

use super::OutdatedPages;
use crate::error::Result;
use crate::rows::{State, StateCounts};
use crate::shape::feed::DeleteMissing;
use crate::sql::db::Db;
use crate::store::merge::change_set::{Deletion, DeletionKind, Extent};
use crate::store::merge::conditions::{
    has_logged_key, ids_where, ids_with_loads, is_in_scope, is_live, is_logged, is_undelivered, own,
};
use crate::store::merge::job::Job;
use crate::store::merge::strategy::{Reach, Removal};
use crate::store::merge::target::Target;

/// Only those that some row meets. `states` are those of the plan's tables up to this one.
pub fn deletions(
    db: &mut Db,
    job: &Job<'_>,
    target: &Target<'_>,
    extent: &Extent,
    states: &[StateCounts],
) -> Result<Vec<Deletion>> {
    let in_scopes = || extent.null_patterns.iter().map(|nulls| is_in_scope(target, nulls)).collect::<Vec<String>>();
    let mut kind = DeletionKind::Remove;
    let conditions = match target.strategy.removal {
        Removal::Nothing => Vec::new(),
        Removal::Scopes => keep_met(db, target, in_scopes())?,
        Removal::Missing(how, reach) => {
            let mut is_missing = is_undelivered(target, states[target.index])?;
            if how == DeleteMissing::Soft {
                kind = DeletionKind::Mark;
                is_missing += &format!("\n  AND {}", is_live(target));
            }
            let reaches = if reach == Reach::LoggedKeys { vec![is_logged(target)] } else { in_scopes() };
            keep_met(db, target, reaches.into_iter().map(|reach| format!("{reach}\n  AND {is_missing}")).collect())?
        }
        Removal::Children { parent, last_state } if states[parent].between(State::Update, last_state) > 0 => {
            undelivered_children(db, target, &job.targets[parent], last_state, states)?.into_iter().collect()
        }
        Removal::Children { .. } => Vec::new(),
    };
    let by_load = match target.strategy.removal {
        Removal::Children { parent, .. } if job.delivery.is_group() => {
            Some(load_of_parent(target, &job.targets[parent])?)
        }
        _ => None,
    };
    let mut deletions = Vec::new();
    for condition in conditions {
        let deletion = Deletion { table: target.index, condition, kind, by_load: by_load.clone() };
        add_with_descendants(job, deletion, &mut deletions)?;
    }
    Ok(deletions)
}

/// Of the rows whose keys are in the workspace, since the file announces that they are deleted.
pub fn announced_deletions(db: &mut Db, job: &Job<'_>, target: &Target<'_>) -> Result<Vec<Deletion>> {
    target.scratch.logged.parts.iter().try_for_each(|part| db.analyze(&part.name, &["_id"]))?;
    let (mut condition, mut kind) = (is_deleted_by_file(target), DeletionKind::Remove);
    if target.plan.announced_deletes == Some(DeleteMissing::Soft) {
        kind = DeletionKind::Mark;
        condition += &format!("\n  AND {}", is_live(target));
    }
    let mut deletions = Vec::new();
    for condition in keep_met(db, target, vec![condition])? {
        add_with_descendants(job, Deletion { table: target.index, condition, kind, by_load: None }, &mut deletions)?;
    }
    Ok(deletions)
}

pub fn page_deletions(job: &Job<'_>, target: &Target<'_>, outdated: &OutdatedPages) -> Result<Vec<Deletion>> {
    let mut deletions = Vec::new();
    for condition in outdated.conditions(target)? {
        let deletion = Deletion { table: target.index, condition, kind: DeletionKind::Remove, by_load: None };
        add_with_descendants(job, deletion, &mut deletions)?;
    }
    Ok(deletions)
}

/// That the file announces a delete of the row which is not older than the row. One with no version always counts, but in
/// a retry, where it must not undo a later load.
fn is_deleted_by_file(target: &Target<'_>) -> String {
    let is_later = target.written_after_retried(|| own(target, "_load_id"));
    let is_not_later = is_later.map(|is_later| format!(" AND NOT {is_later}")).unwrap_or_default();
    if target.plan.version().is_empty() {
        return is_logged(target) + &is_not_later;
    }
    let stored = target.first_of(target.plan.version(), |name| own(target, name));
    let is_newer = target.version_precedes(&stored, "_l._version");
    let is_older = target.version_precedes("_l._version", &stored);
    let wins_on_arrival = format!("_l._wins_ties = 1 AND (_l._version IS NULL OR NOT ({is_older})){is_not_later}");
    let (deletes, has_key) = (target.scratch.logged.joined("_l"), has_logged_key(target));
    format!("EXISTS (SELECT 1 FROM {deletes} WHERE {has_key}\n  AND ({is_newer} OR {wins_on_arrival}))")
}

/// How many of the announced deletes are older than the live row with their key. Comes once the others are carried out.
pub fn count_stale_deletes(db: &mut Db, target: &Target<'_>) -> Result<u64> {
    if target.plan.version().is_empty() {
        return Ok(0);
    }
    let stored = target.first_of(target.plan.version(), |name| own(target, name));
    let mut conditions = vec![has_logged_key(target), target.version_precedes("_l._version", &stored)];
    conditions.extend(target.marks_deletion.then(|| is_live(target)));
    let sql = format!(
        "SELECT count(*) FROM {} WHERE _l._version IS NOT NULL\n  AND EXISTS (SELECT 1 FROM {} WHERE {})",
        target.scratch.logged.joined("_l"),
        target.name(),
        conditions.join(" AND ")
    );
    Ok(db.integer(&sql)?.map_or(0, i64::unsigned_abs))
}

fn keep_met(db: &mut Db, target: &Target<'_>, conditions: Vec<String>) -> Result<Vec<String>> {
    let mut met = Vec::new();
    for condition in conditions {
        if db.integer(&format!("SELECT 1 FROM {} WHERE {condition} LIMIT 1", target.name()))?.is_some() {
            met.push(condition);
        }
    }
    Ok(met)
}

/// Under each delivered parent, a child table's rows become exactly those delivered.
fn undelivered_children(
    db: &mut Db,
    target: &Target<'_>,
    parents: &Target<'_>,
    last_state: State,
    all_states: &[StateCounts],
) -> Result<Option<String>> {
    let states = all_states[target.index];
    let matched = states.matched();
    if matched > 0 && target.strategy.has_bookkeeping && db.count_up_to(&target.plan.name, matched + 1)? == matched {
        return Ok(None);
    }
    let link = target.required_link()?;
    let mut delivered = format!(
        "SELECT {} FROM {} WHERE _state BETWEEN {} AND {last_state}",
        target.engine.collated("_target", link),
        parents.scratch.state.joined("p"),
        State::Update
    );
    if all_states[parents.index].has_unlisted {
        let (id, left) = (target.engine.collated("p._id", link), parents.scratch.left.joined("_t"));
        delivered += &format!(
            "\n  UNION ALL SELECT {id} FROM {} AS p WHERE NOT EXISTS (SELECT 1 FROM {left} WHERE _t._id = p._id)",
            parents.name()
        );
        // MariaDB would run a bare union again for each row.
        delivered = format!("SELECT * FROM ({delivered}) AS _delivered");
    }
    let mut condition =
        format!("{} IN ({delivered})\n  AND {}", own(target, &link.name), is_undelivered(target, states)?);
    if let Some(is_later) = target.written_after_retried(|| own(target, "_load_id")) {
        condition += &format!(" AND NOT {is_later}");
    }
    // With a LIMIT the planner would count on an early find, and mostly there is none.
    let count = db.integer(&format!("SELECT count(*) FROM {} WHERE {condition}", target.name()))?;
    Ok((count > Some(0)).then_some(condition))
}

/// A child goes with the load that delivers its parent.
fn load_of_parent(target: &Target<'_>, parents: &Target<'_>) -> Result<String> {
    let delivered = format!(
        "SELECT s._target AS _owner, s._load FROM {} WHERE s._state BETWEEN {} AND {}",
        parents.scratch.state.joined("s"),
        State::Update,
        State::Moved
    );
    join_parents(target, &delivered)
}

/// `parents` is a query for ids, as `_owner`, each with a `_load`.
fn join_parents(child: &Target<'_>, parents: &str) -> Result<String> {
    let link = child.required_link()?;
    let is_child = child.equals(&child.engine.read(&own(child, &link.name), link), "_o._owner", link);
    Ok(format!("JOIN ({parents}) AS _o ON {is_child}"))
}

/// A row that is only marked keeps its children.
fn add_with_descendants(job: &Job<'_>, deletion: Deletion, deletions: &mut Vec<Deletion>) -> Result<()> {
    let is_child = |other: &&Target<'_>| other.plan.parent() == Some(deletion.table);
    for child in job.targets.iter().filter(is_child).filter(|_| deletion.kind == DeletionKind::Remove) {
        let (link, ids) = (child.required_link()?, ids_where(&job.targets[deletion.table], &deletion.condition)?);
        let condition = format!("{} IN ({ids})", child.engine.read(&own(child, &link.name), link));
        let parents = ids_with_loads(&job.targets[deletion.table], &deletion)?;
        let by_load = parents.map(|parents| join_parents(child, &parents)).transpose()?;
        let own = Deletion { table: child.index, condition, kind: DeletionKind::Remove, by_load };
        add_with_descendants(job, own, deletions)?;
    }
    deletions.push(deletion);
    Ok(())
}
