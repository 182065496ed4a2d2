//! Removes the stored rows that a load replaces or no longer has, and guards against a file that would wipe a table.
//!
//! A DELETE takes no alias on every engine, so the conditions here name the table in full,
//! and their own aliases start with an underscore.

use std::collections::HashMap;

use super::fill::Filled;
use super::history;
use super::pass::{Job, Pass, PassKind};
use super::scratch::work_column;
use super::target::{State, Target};
use crate::error::Result;
use crate::problem::{Quoted, Violation};
use crate::shape::feed::DeleteMissing;
use crate::shape::plan::Mode;
use crate::shape::table::Table;
use crate::store::db::Db;
use crate::store::sql::quote;
use crate::value::{ColumnType, Value};

/// From this size on, losing over half of the rows needs `--allow-mass-delete`.
const LARGE: u64 = 1000;

/// How many live rows each scope has, by the scope's number.
pub type Sizes = HashMap<i64, u64>;

/// A feed may take several roots, and a file speaks only for the tables under its own. A repeat adds nothing to an
/// `append` table, and takes nothing from it.
pub fn speaks_for(job: &Job<'_>, target: &Target<'_>) -> bool {
    let has_own_root = job.staged.roots().any(|root| target.plan.roots.iter().any(|own| own == root));
    let is_repeated = matches!(target.plan.mode, Mode::Append(_)) && job.load.repeat_of.is_some();
    (has_own_root || !job.extracts.is_empty()) && !is_repeated
}

/// Returns the sizes of the scopes from before, if there is to be a check on them.
pub fn delete_undelivered(db: &mut Db, pass: &mut Pass<'_>, index: usize, filled: &Filled) -> Result<Option<Sizes>> {
    let (job, target) = (pass.job, &pass.job.targets[index]);
    let is_audited = job.extracts.get(index).is_some_and(|extract| extract.mark.is_some());
    let conditions = match (&target.plan.mode, target.plan.delete_missing()) {
        _ if !speaks_for(job, target) => return Ok(None),
        (Mode::Replace { .. }, _) => vec![in_scope(target, filled)],
        (Mode::Child { parent, .. }, _) => return delete_children(db, pass, index, *parent).map(|()| None),
        // An audit table tells of a delete only once, so a stale row elsewhere must not put it off.
        (_, Some(how)) if pass.approach.deletes_missing || (is_audited && !pass.is_partial) => {
            let live = (how == DeleteMissing::Soft).then(|| format!("{} IS NULL", own(target, "_deleted_at")));
            let reach = if target.logged.parts.is_empty() { in_scope(target, filled) } else { is_logged(target) };
            [reach, is_undelivered(target)].into_iter().chain(live).collect()
        }
        _ => return Ok(None),
    };
    let condition = conditions.join("\n  AND ");
    if db.integer(&format!("SELECT 1 FROM {} WHERE {condition} LIMIT 1", target.name()))?.is_none() {
        return Ok(None);
    }
    let sizes = (!job.settings.stored.allow_mass_delete).then(|| sizes(db, target, filled, Vec::new())).transpose()?;
    pass.has_deleted_missing |= target.plan.delete_missing().is_some() && !is_audited;
    if target.plan.delete_missing() == Some(DeleteMissing::Soft) && job.kind == PassKind::Rehearsal {
        pass.withheld_marks.push((index, condition));
    } else if target.plan.delete_missing() == Some(DeleteMissing::Soft) {
        history::close(db, job, target, &ids_where(target, &condition))?;
        let load = if target.is_users() { String::new() } else { format!(", _load_id = {}", job.load.id) };
        let now = target.table.column("_deleted_at").map_or(job.now, |column| column.floor(job.now));
        let sql = format!(
            "UPDATE {} SET _deleted_at = {}{load}\nWHERE {condition}",
            target.name(),
            db.literal(Value::Timestamp(now))
        );
        pass.counts(&target.plan.name).deleted += db.execute(&sql)?;
        pass.ignored[index].deletes += count_survivors(db, target, &condition)?;
    } else {
        delete(db, pass, index, &condition)?;
    }
    Ok(sizes)
}

/// Under each delivered parent, a child table's rows become exactly those delivered.
fn delete_children(db: &mut Db, pass: &mut Pass<'_>, index: usize, parent: usize) -> Result<()> {
    let (target, parents) = (&pass.job.targets[index], &pass.job.targets[parent]);
    // A record that is set aside, or not part of a retry, must not be taken for a missing child.
    let is_incomplete = pass.is_partial
        && target.has_own_records()
        && (pass.job.load.retry_of.is_some() || !target.renumbers_children());
    let Some(link) = target.link.as_ref().filter(|_| pass.tallies[parent].matched() > 0 && !is_incomplete) else {
        return Ok(());
    };
    let matched = pass.tallies[index].matched();
    if matched > 0 && !target.is_users() && db.count_up_to(&target.plan.name, matched + 1)? == matched {
        return Ok(());
    }
    let spared = target
        .written_after(pass.job.load, &own(target, "_load_id"))
        .map(|later| format!(" AND NOT {later}"))
        .unwrap_or_default();
    let delivered = format!(
        "SELECT {} FROM {} WHERE _state BETWEEN {} AND {}",
        target.engine.collated("_target", link),
        parents.state.joined("p"),
        State::Update,
        State::Moved
    );
    let condition = format!("{} IN ({delivered})\n  AND {}{spared}", own(target, &link.name), is_undelivered(target));
    // With a LIMIT the planner would count on an early find, and mostly there is none.
    if db.integer(&format!("SELECT count(*) FROM {} WHERE {condition}", target.name()))? > Some(0) {
        delete(db, pass, index, &condition)
    } else {
        Ok(())
    }
}

/// Deletes rows, their descendants first.
fn delete(db: &mut Db, pass: &mut Pass<'_>, index: usize, condition: &str) -> Result<()> {
    let (job, target) = (pass.job, &pass.job.targets[index]);
    let ids = ids_where(target, condition);
    for (child, children) in job.targets.iter().enumerate().filter(|(_, other)| other.plan.parent() == Some(index)) {
        let Some(link) = &children.link else { continue };
        delete(db, pass, child, &format!("{} IN ({ids})", target.engine.read(&own(children, &link.name), link)))?;
    }
    if job.kind == PassKind::Rehearsal {
        pass.withheld.push((index, condition.to_owned()));
        return Ok(());
    }
    history::close(db, job, target, &ids)?;
    pass.counts(&target.plan.name).deleted += db.execute(&db.engine.delete(&target.plan.name, condition))?;
    pass.ignored[index].deletes += count_survivors(db, target, condition)?;
    for part in &target.table.parts[1..] {
        let name = part.name.sql();
        db.execute(&format!(
            "DELETE FROM {name} WHERE NOT EXISTS (SELECT 1 FROM {} AS m WHERE m._id = {name}._id)",
            target.name()
        ))?;
    }
    Ok(())
}

/// The rows of a user's table that a trigger or a policy has kept from being deleted.
fn count_survivors(db: &mut Db, target: &Target<'_>, condition: &str) -> Result<u64> {
    if !target.is_users() {
        return Ok(0);
    }
    Ok(db.integer(&format!("SELECT count(*) FROM {} WHERE {condition}", target.name()))?.unwrap_or(0).unsigned_abs())
}

fn ids_where(target: &Target<'_>, condition: &str) -> String {
    let id = target.id.as_ref().map_or("NULL".to_owned(), |id| target.engine.read(&own(target, &id.name), id));
    format!("SELECT {id} FROM {} WHERE {condition}", target.name())
}

/// A column of the row that a condition is about.
fn own(target: &Target<'_>, column: &str) -> String {
    match target.table.find(column) {
        Some((part @ 1.., _)) => format!(
            "(SELECT {} FROM {} AS _x WHERE _x._id = {}._id)",
            quote(column),
            target.table.parts[part].name.sql(),
            target.name()
        ),
        _ => format!("{}.{}", target.name(), quote(column)),
    }
}

fn is_undelivered(target: &Target<'_>) -> String {
    let (state, work, superseded) = (target.state.joined("_s"), target.work.joined("w"), State::Superseded);
    match &target.id {
        // A new row that brings its own id, as a child does that moves to another parent, stands for no stored one.
        Some(id) => format!(
            "NOT EXISTS (SELECT 1 FROM {state} WHERE _s._target = {} AND _s._state NOT IN ({}, {superseded}))",
            target.engine.read(&own(target, &id.name), id),
            State::Insert
        ),
        None if target.plan.key().is_empty() => "1 = 1".to_owned(),
        None => format!(
            "NOT EXISTS (SELECT 1 FROM {work} WHERE {} AND w._skip <> {superseded})",
            target.has_key(|name| own(target, name), |index| target.delivered(index))
        ),
    }
}

fn is_logged(target: &Target<'_>) -> String {
    let has_key = target.has_key(|name| own(target, name), |index| target.logged.at("_l", &work_column(index)));
    format!("EXISTS (SELECT 1 FROM {} WHERE {has_key})", target.logged.joined("_l"))
}

/// That a row, whose columns `value` gives, has the values of the delivered scope `d`.
fn has_scope(target: &Target<'_>, filled: &Filled, value: impl Fn(usize) -> String) -> Vec<String> {
    let matches = target.plan.scope().iter().map(|&index| {
        let (stored, ours) = (value(index), target.scopes.at("_d", &work_column(index)));
        let equal = target.equals(&stored, &ours, &target.columns[index]);
        // A plain equality joins much faster, so NULL is allowed for only where it occurs.
        if filled.scopes_with_null.contains(&index) {
            format!("({equal} OR {stored} IS NULL AND {ours} IS NULL)")
        } else {
            equal
        }
    });
    matches.chain(["1 = 1".to_owned()]).collect()
}

fn in_scope(target: &Target<'_>, filled: &Filled) -> String {
    let mut conditions = has_scope(target, filled, |index| own(target, &target.columns[index].name));
    if let Some(watermark) = target.plan.watermark() {
        let in_window = target.is_at_least(&watermark.columns, |name| own(target, name), "_d._floor");
        conditions.push(format!("(_d._floor IS NULL OR {in_window})"));
    }
    match conditions.as_slice() {
        [always] => always.clone(),
        _ => format!("EXISTS (SELECT 1 FROM {} WHERE {})", target.scopes.joined("_d"), conditions.join(" AND ")),
    }
}

/// Counts the stored rows that meet the `further` conditions.
fn sizes(db: &mut Db, target: &Target<'_>, filled: &Filled, further: Vec<String>) -> Result<Sizes> {
    let mut conditions = has_scope(target, filled, |index| own(target, &target.columns[index].name));
    conditions.extend(further);
    conditions.extend(target.marks_deletion().then(|| format!("{} IS NULL", own(target, "_deleted_at"))));
    count_by_scope(db, target, &target.name(), &conditions)
}

/// The sizes once the change set is applied, which it is not yet in a rehearsal or for a table that is written in chunks.
fn sizes_after(db: &mut Db, pass: &Pass<'_>, index: usize, filled: &Filled) -> Result<Sizes> {
    let target = &pass.job.targets[index];
    if target.plan.chunking.is_none() && pass.job.kind != PassKind::Rehearsal {
        return sizes(db, target, filled, Vec::new());
    }
    let withheld = pass.withheld.iter().chain(&pass.withheld_marks).filter(|(table, _)| *table == index);
    let survives = withheld.map(|(_, condition)| format!("({condition}) IS NOT TRUE"));
    // An update may move a row to another scope, or bring it back.
    let not_updated = target.id.as_ref().map(|id| {
        let (state, id) = (target.state.joined("_s"), target.engine.read(&own(target, &id.name), id));
        format!("NOT EXISTS (SELECT 1 FROM {state} WHERE _s._target = {id} AND _s._state = {})", State::Update)
    });
    let mut written = has_scope(target, filled, |index| target.delivered(index));
    written.push(format!("s._state <= {}", if not_updated.is_some() { State::Update } else { State::Insert }));
    let mut sizes = sizes(db, target, filled, survives.chain(not_updated).collect())?;
    for (scope, more) in count_by_scope(db, target, &format!("({})", target.change_set()), &written)? {
        *sizes.entry(scope).or_default() += more;
    }
    Ok(sizes)
}

fn count_by_scope(db: &mut Db, target: &Target<'_>, rows: &str, conditions: &[String]) -> Result<Sizes> {
    let (scopes, conditions) = (target.scopes.joined("_d"), conditions.join(" AND "));
    let sql = format!("SELECT _d._id, count(*) FROM {scopes} JOIN {rows} ON {conditions} GROUP BY _d._id");
    let mut sizes = Sizes::new();
    db.query(&sql, &[ColumnType::BigInt; 2], &mut |page| {
        sizes.extend(page.iter().map(|row| (row.integer(0), row.count(1))));
        Ok(())
    })?;
    Ok(sizes)
}

pub fn is_mass_delete(before: u64, after: u64) -> bool {
    (before > 0 && after == 0) || (before >= LARGE && after * 2 < before)
}

pub fn mass_delete(message: String) -> Violation {
    Violation::new("massDelete", message).hint("--allow-mass-delete loads it all the same")
}

pub fn check_mass_delete(db: &mut Db, pass: &mut Pass<'_>, index: usize, filled: &Filled, before: Sizes) -> Result<()> {
    let (target, emptied) = (&pass.job.targets[index], pass.job.extracts.get(index).filter(|own| own.is_empty));
    let after = if emptied.is_some() { Sizes::new() } else { sizes_after(db, pass, index, filled)? };
    let changes = before.into_iter().map(|(scope, before)| (scope, before, after.get(&scope).copied().unwrap_or(0)));
    let Some((scope, before, after)) = changes.filter(|&(_, before, after)| is_mass_delete(before, after)).min() else {
        return Ok(());
    };
    let (name, scope) = (&target.plan.name, describe(db, target, &target.scopes, scope)?);
    let message = match emptied {
        Some(extract) => format!(
            "{} is empty, so the load would delete all the rows of {name}{scope} that it reaches",
            extract.label
        ),
        None => format!("the load would leave {after} of the {before} rows in {name}{scope}"),
    };
    pass.mass_delete.get_or_insert(mass_delete(message));
    Ok(())
}

/// ` where vendor = "A"`, or nothing for a table with no scope.
fn describe(db: &mut Db, target: &Target<'_>, scopes: &Table, scope: i64) -> Result<String> {
    let mut parts = Vec::new();
    for &index in target.plan.scope() {
        let sql = format!(
            "SELECT {} FROM {} WHERE _d._id = {scope}",
            scopes.at("_d", &work_column(index)),
            scopes.joined("_d")
        );
        let value = db
            .fetch(&sql, &[target.columns[index].column_type])?
            .first()
            .map(|row| row.get(0).to_string())
            .unwrap_or_default();
        parts.push(format!("{} = {}", target.columns[index].name, Quoted(&value)));
    }
    Ok(if parts.is_empty() { String::new() } else { format!(" where {}", parts.join(" and ")) })
}
