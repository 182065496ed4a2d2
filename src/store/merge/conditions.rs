//! SQL conditions on the stored rows of a main table, among them the condition for each kind of deletion.
//!
//! Not every engine lets a DELETE have an alias, so these conditions name the main table in full. The aliases in their
//! subqueries start with an underscore, to keep clear of that name.

use super::change_set::{DeletedRows, Deletion, DeletionKind};
use super::job::Job;
use super::target::Target;
use crate::error::Result;
use crate::rows::State;
use crate::shape::plan::{ColumnId, Scd2};
use crate::sql::{Ident, Sql};
use crate::store::placeholders;
use crate::value::Rows;

/// The SQL that selects the rows of a [`Deletion`].
pub struct DeletionSql<'a> {
    pub target: &'a Target<'a>,
    pub condition: Sql,
    /// In a group, a JOIN that gives each row the load that deletes it, as `_o._load`.
    pub load_join: Option<Sql>,
}

pub fn deletion_sql<'a>(job: &Job<'a>, deletion: &Deletion) -> Result<DeletionSql<'a>> {
    let target = &job.targets[deletion.table];
    let mut parents_with_loads = None;
    let mut conditions = match &deletion.rows {
        DeletedRows::InScopes { nulls } => vec![is_in_scope(target, nulls)],
        DeletedRows::MissingFromScopes { nulls, has_omitted } => {
            let conditions = [is_in_scope(target, nulls), is_undelivered(target, *has_omitted)?];
            conditions.into_iter().chain(is_no_placeholder(target)).collect()
        }
        DeletedRows::MissingWithLoggedKey { has_omitted } => {
            vec![is_logged(target), is_undelivered(target, *has_omitted)?]
        }
        DeletedRows::Announced => vec![is_announced(target)],
        &DeletedRows::UndeliveredChildren { parent, last_state, has_omitted, parent_has_omitted } => {
            let parent = &job.targets[parent];
            parents_with_loads = job.delivery.is_group().then(|| delivered_ids_with_loads(parent));
            let has_parent = has_delivered_parent(job, target, parent, last_state, parent_has_omitted)?;
            vec![has_parent, sql!("{}{}", is_undelivered(target, has_omitted)?, and_not_written_later(target))]
        }
        DeletedRows::WithIds(ids) => vec![is_among(target, &row_id(target)?, ids)],
        DeletedRows::ChildrenOf(parents) => match &parents.rows {
            DeletedRows::WithIds(ids) if target.strategy.is_managed => vec![is_among(target, &parent_id(target)?, ids)],
            _ => {
                let parents = deletion_sql(job, parents)?;
                parents_with_loads = parents.ids_with_loads()?;
                vec![sql!("{} IN ({})", parent_id(target)?, parents.ids()?)]
            }
        },
    };
    if deletion.kind == DeletionKind::Mark {
        conditions.push(is_live(target));
    }
    let load_join = parents_with_loads.map(|parents| join_parents(target, &parents)).transpose()?;
    Ok(DeletionSql { target, condition: Sql::all(conditions), load_join })
}

impl DeletionSql<'_> {
    /// A query for `outputs` over the deleted rows.
    pub fn select(&self, outputs: &Sql) -> Sql {
        sql!("SELECT {outputs} FROM {} WHERE {}", self.target.name(), self.condition, outputs)
    }

    pub fn ids(&self) -> Result<Sql> {
        Ok(self.select(&row_id(self.target)?))
    }

    /// In a group, a query for the ids of the deleted rows, as `_owner`, each with its `_load`.
    pub fn ids_with_loads(&self) -> Result<Option<Sql>> {
        let Self { target, condition, load_join: Some(join) } = self else { return Ok(None) };
        let id = row_id(target)?;
        Ok(Some(sql!(
            "SELECT {id} AS _owner, _o._load FROM {} {join} WHERE {condition}",
            target.name(),
            id,
            join,
            condition
        )))
    }
}

/// A column of the row that a condition tests.
pub fn row_column(target: &Target<'_>, column: &str) -> Sql {
    let table = target.name();
    let name = Ident(column);
    match target.table.find(column) {
        Some((part @ 1.., _)) => {
            sql!("(SELECT {name} FROM {} AS _x WHERE _x._id = {table}._id)", target.table.parts[part].name, name, table)
        }
        _ => sql!("{table}.{name}", table, name),
    }
}

/// The row's id, in the type that the state table has for it.
pub fn row_id(target: &Target<'_>) -> Result<Sql> {
    let id = target.required_id()?;
    Ok(target.engine.read(&row_column(target, &id.name), id))
}

fn parent_id(target: &Target<'_>) -> Result<Sql> {
    let link = target.required_link()?;
    Ok(target.engine.read(&row_column(target, &link.name), link))
}

fn is_among(target: &Target<'_>, id: &Sql, ids: &Rows) -> Sql {
    sql!("{id} IN ({})", Sql::list(ids.iter().map(|row| target.engine.literal(row.get(0)))), id)
}

pub fn row_version(target: &Target<'_>) -> Sql {
    target.first_of(target.plan.version(), |name| row_column(target, name))
}

pub fn is_live(target: &Target<'_>) -> Sql {
    sql!("{} IS NULL", row_column(target, "_deleted_at"))
}

/// A snapshot that lacks a placeholder's key has not deleted it, and facts point at it.
fn is_no_placeholder(target: &Target<'_>) -> Option<Sql> {
    let may_have_placeholders = target.strategy.is_managed && target.plan.is_keyed();
    may_have_placeholders.then(|| {
        sql!("({}) IS NOT TRUE", placeholders::is_managed_placeholder(target.engine, &row_column(target, "_hash")))
    })
}

/// The condition that a version of an `scd2` table is open, or ends at a time or later.
pub fn lasts_until(target: &Target<'_>, scd2: &Scd2, time: i64) -> Sql {
    let column = &target.columns[scd2.valid_to];
    let end = row_column(target, &column.name);
    let time = scd2.validity.with_value(Some(time), column, |time| target.engine.literal(time));
    sql!("({end} IS NULL OR {} >= {time})", target.engine.ordered(&end, column), end, time)
}

/// In a retry, excludes the rows that a later load has written.
fn and_not_written_later(target: &Target<'_>) -> Option<Sql> {
    let is_later = target.written_after_retried(|| row_column(target, "_load_id"))?;
    Some(sql!(" AND NOT {is_later}", is_later))
}

fn is_undelivered(target: &Target<'_>, has_omitted: bool) -> Result<Sql> {
    let has_no_state = has_no_state(target)?;
    if !has_omitted {
        return Ok(has_no_state);
    }
    let unmatched = target.workspace.unmatched.joined("_t");
    Ok(sql!("{} IN (SELECT _id FROM {unmatched}) AND {has_no_state}", row_id(target)?, unmatched, has_no_state))
}

/// A test on a delivered row's state. A new row that brings its own id, such as a child that moves to another parent,
/// matches no stored row.
pub fn matches_stored_row() -> Sql {
    sql!("NOT IN ({}, {})", State::Insert, State::Superseded)
}

fn has_no_state(target: &Target<'_>) -> Result<Sql> {
    if target.id.is_some() {
        return Ok(target.workspace.has_no_match(&row_id(target)?, &matches_stored_row()));
    }
    if target.plan.key().is_empty() {
        return Ok(sql!("1 = 1"));
    }
    let has_key = target.has_key(|name| row_column(target, name), |column| target.delivered(column));
    let work = target.workspace.work_rows();
    Ok(sql!("NOT EXISTS (SELECT 1 FROM {work} WHERE {has_key} AND w._skip <> {})", State::Superseded, work, has_key))
}

fn is_logged(target: &Target<'_>) -> Sql {
    sql!("EXISTS (SELECT 1 FROM {} WHERE {})", target.workspace.logged_rows(), has_logged_key(target))
}

/// The condition that the row has the key of a row of the workspace's `logged_rows`.
pub fn has_logged_key(target: &Target<'_>) -> Sql {
    target.has_key(|name| row_column(target, name), |column| target.workspace.logged_value(column))
}

/// The condition that the file announces a delete of the row, and that the delete is not older than the row. A delete
/// with no version always counts, except in a retry, where it must not undo a later load.
fn is_announced(target: &Target<'_>) -> Sql {
    let and_not_later = and_not_written_later(target);
    if target.plan.version().is_empty() {
        return sql!("{}{and_not_later}", is_logged(target), and_not_later);
    }
    let stored_version = row_version(target);
    let delete_version = sql!("_l._version");
    sql!(
        "EXISTS (SELECT 1 FROM {deletes} WHERE {has_key}
           AND ({is_newer} OR _l._wins_ties = 1 AND (_l._version IS NULL OR NOT ({is_older})){and_not_later}))",
        deletes = target.workspace.logged_rows(),
        has_key = has_logged_key(target),
        is_newer = target.version_precedes(&stored_version, &delete_version),
        is_older = target.version_precedes(&delete_version, &stored_version),
        and_not_later,
    )
}

/// The conditions that a row, whose columns `value` names, is in a scope of the workspace's `scope_rows` that has NULL
/// in exactly the columns `nulls`. One condition for all scopes would need an OR, and no engine joins well on that.
pub fn has_scope(target: &Target<'_>, nulls: &[ColumnId], value: impl Fn(ColumnId) -> Sql) -> Vec<Sql> {
    let matches = target.plan.scope().iter().map(|&column| {
        let delivered = target.workspace.scope_value(column);
        if nulls.contains(&column) {
            sql!("{} IS NULL AND {delivered} IS NULL", value(column), delivered)
        } else {
            target.equals(&value(column), &delivered, &target.columns[column])
        }
    });
    matches.chain([sql!("1 = 1")]).collect()
}

/// The condition that the row is in a delivered scope with NULL in exactly the columns `nulls`, and within its window.
fn is_in_scope(target: &Target<'_>, nulls: &[ColumnId]) -> Sql {
    let mut conditions = has_scope(target, nulls, |column| row_column(target, &target.columns[column].name));
    if let Some(watermark) = target.plan.watermark() {
        let in_window = target.is_at_least(&watermark.columns, |name| row_column(target, name), &sql!("_d._floor"));
        conditions.push(sql!("(_d._floor IS NULL OR {in_window})", in_window));
    }
    if target.plan.has_dated_deltas() {
        // A newer delta may have delivered the row since the snapshot was taken.
        let is_newer = target.version_precedes(&sql!("_d._version"), &row_version(target));
        conditions.push(sql!("(_d._version IS NULL OR NOT ({is_newer}))", is_newer));
    }
    match conditions.as_slice() {
        [always] => always.clone(),
        _ => sql!("EXISTS (SELECT 1 FROM {} WHERE {})", target.workspace.scope_rows(), Sql::all(&conditions)),
    }
}

/// The condition that the row's parent is delivered, in a state from `Update` to `last_state`, and does not keep its
/// stored rows in the child's table.
fn has_delivered_parent(
    job: &Job<'_>,
    child: &Target<'_>,
    parent: &Target<'_>,
    last_state: State,
    has_omitted: bool,
) -> Result<Sql> {
    let link = child.required_link()?;
    let mut delivered = sql!(
        "SELECT {} FROM {} WHERE _state BETWEEN {} AND {last_state}",
        child.engine.collated(&sql!("_target"), link),
        parent.workspace.state.joined("p"),
        State::Update,
        last_state,
    );
    let work = &parent.workspace.work;
    if work.column("_kept").is_some() {
        let keeps_children = sql!("_k._id = p._id AND (_k._kept & {}) <> 0", job.plan.child_bit(child.index));
        delivered.push(sql!(
            " AND NOT EXISTS (SELECT 1 FROM {} AS _k WHERE {keeps_children})",
            work.first()?.name,
            keeps_children
        ));
    }
    if has_omitted {
        // MariaDB would run a bare union again for each row.
        delivered = sql!(
            "SELECT * FROM ({delivered}
               UNION ALL SELECT {id} FROM {parents} AS p
               WHERE NOT EXISTS (SELECT 1 FROM {unmatched} WHERE _t._id = p._id)) AS _delivered",
            delivered,
            id = child.engine.collated(&sql!("p._id"), link),
            parents = parent.name(),
            unmatched = parent.workspace.unmatched.joined("_t"),
        );
    }
    Ok(sql!("{} IN ({delivered})", row_column(child, &link.name), delivered))
}

/// A query for the ids of the stored rows that are delivered again, as `_owner`, each with its `_load`.
fn delivered_ids_with_loads(target: &Target<'_>) -> Sql {
    let is_matched = sql!("s._state BETWEEN {} AND {}", State::Update, State::Moved);
    sql!("SELECT s._target AS _owner, s._load FROM {} WHERE {is_matched}", target.workspace.state_rows(), is_matched)
}

/// Joins `_o`, a query for parents' ids as `_owner`, each with a `_load`.
fn join_parents(child: &Target<'_>, parents: &Sql) -> Result<Sql> {
    let is_child = child.equals(&parent_id(child)?, &sql!("_o._owner"), child.required_link()?);
    Ok(sql!("JOIN ({parents}) AS _o ON {is_child}", parents, is_child))
}
