//! Compares the work table with the stored rows, and gives each delivered row its state.

use crate::error::{Error, Result};
use crate::rows::{STATE_WIDTH, State, StateCounts};
use crate::shape::plan::ColumnId;
use crate::sql::db::Db;
use crate::sql::{Ident, Sql};
use crate::store::ledger::appended;
use crate::store::merge::change_set::DeliveredExtent;
use crate::store::merge::counts::MergeResult;
use crate::store::merge::job::Job;
use crate::store::merge::stored_hashes;
use crate::store::merge::strategy::{
    Matching, NewIds, PairOrder, Pairing, Positions, RetryRule, RowComparison, is_plain_append,
};
use crate::store::merge::target::Target;
use crate::store::merge::workspace::work_column;
use crate::value::ColumnType::BigInt;
use crate::value::Spool;

pub fn classify(
    db: &mut Db,
    job: &Job<'_>,
    target: &Target<'_>,
    extent: &DeliveredExtent,
    may_have_duplicates: bool,
) -> Result<StateCounts> {
    if extent.rows == 0 {
        return Ok(StateCounts::default());
    }
    if target.strategy.pairing().is_some() {
        stored_hashes::compute(db, job, target, extent)?;
    }
    let work = target.workspace.work.first()?;
    let key: Vec<String> = target.plan.key().iter().copied().map(work_column).collect();
    let compared = key.iter().map(String::as_str).chain(["_id", "_parent", "_hash"]);
    db.analyze(&work.name, &compared.filter(|name| work.column(name).is_some()).collect::<Vec<&str>>())?;
    db.execute(&insert_states(target, may_have_duplicates)?)?;
    count_states(db, target)
}

/// Counts the states of a change set, and refreshes its statistics for the statements that apply it.
pub fn count_states(db: &mut Db, target: &Target<'_>) -> Result<StateCounts> {
    let states = &target.workspace.state.first()?.name;
    db.analyze(states, &["_id", "_state", "_target"])?;
    let query = sql!("SELECT _state, count(*) FROM {states} GROUP BY _state", states);
    let mut counts = StateCounts::default();
    for row in db.fetch(&query, &[BigInt; 2])?.iter() {
        counts.add(State::from_number(row.integer(0)?)?, row.count(1)?);
    }
    Ok(counts)
}

/// Reads the states of a change set in the order of the rows' numbers. `unlisted` has the rows that its table omits.
pub fn read_states(db: &mut Db, target: &Target<'_>, unlisted: Option<&Spool>) -> Result<Spool> {
    let chunk = target.workspace.state_value_or_null("_chunk");
    let query = sql!("SELECT _id, _target, _state, {chunk} FROM {} ORDER BY 1", target.workspace.state_rows(), chunk);
    let listed = db.spool(&query, &[BigInt, target.required_id()?.column_type, BigInt, BigInt])?;
    let Some(unlisted) = unlisted else { return Ok(listed) };
    let count = listed.row_count() + unlisted.row_count();
    let mut listed = listed.cursor();
    let mut unlisted = unlisted.cursor();
    let mut all = Spool::new(STATE_WIDTH);
    for number in 1..=count.cast_signed() {
        let state = match unlisted.seek(number)? {
            Some(state) => state,
            None => listed.seek(number)?.ok_or_else(|| Error::internal("a row of a change set has no state"))?,
        };
        all.push_row(&[state.get(0), state.get(1), state.get(2), state.get(3)])?;
    }
    Ok(all)
}

/// Adds the rows of a group's work table to the counts of their loads.
pub fn count_by_load(db: &mut Db, target: &Target<'_>, merged: &mut MergeResult) -> Result<()> {
    let query = sql!("SELECT w._load, s._state, count(*) FROM {} GROUP BY w._load, s._state", target.change_set());
    for row in db.fetch(&query, &[BigInt; 3])?.iter() {
        let counts = State::from_number(row.integer(1)?)?.counts(row.count(2)?);
        *merged.counts_of_load(row.integer(0)?, &target.plan.name) += counts;
    }
    Ok(())
}

/// The statement that fills the state table.
fn insert_states(target: &Target<'_>, may_have_duplicates: bool) -> Result<Sql> {
    let stored = StoredMatch::of(target)?;
    let mut position = sql!("w._pos");
    if target.strategy.positions == Positions::AfterStored {
        let last = sql!("SELECT max(m._pos) FROM {} WHERE m._parent_id = w._parent", target.stored_rows());
        position = sql!("w._pos + coalesce(({last}), 0)", last);
    }
    let values = [
        ("_id", sql!("w._id")),
        ("_src", sql!("w._src")),
        ("_pos", position),
        ("_state", stored.state()),
        ("_target", stored.target_id(target)),
        ("_chunk", sql!("w._chunk")),
        ("_load", sql!("w._load")),
    ];
    let from = sql!("FROM {} {}", ranked_work_rows(target, may_have_duplicates), stored.join);
    Ok(target.workspace.state.first()?.insert_select(&values.map(|(name, value)| (name.to_owned(), value)), &from))
}

/// A subquery that takes the work table's place and alias. It adds each row's `_rank` among the rows with its identity,
/// and the number and `_skip` of the first of those.
fn ranked_work_rows(target: &Target<'_>, may_have_duplicates: bool) -> Sql {
    let Target { plan, strategy, .. } = target;
    let system = ["_id", "_src", "_skip", "_chunk", "_parent", "_hash", "_version", "_tracked", "_load", "_new_id"];
    let system = system.into_iter().filter(|name| target.workspace.work.column(name).is_some());
    let mut outputs: Vec<Sql> = system.map(|name| sql!("w.{name}", name)).collect();
    let is_compared = |column: &ColumnId| strategy.comparison == RowComparison::Columns || plan.key().contains(column);
    outputs.extend(plan.columns.keys().filter(is_compared).map(|column| target.delivered(column)));
    outputs.extend(match strategy.positions {
        Positions::None => None,
        Positions::Given => Some(sql!("w._pos")),
        Positions::Counted | Positions::AfterStored => {
            Some(sql!("row_number() OVER (PARTITION BY w._parent_src ORDER BY {}) AS _pos", document_order(target)))
        }
    });
    let window = if may_have_duplicates { identity_window(target) } else { None };
    outputs.push(match window {
        Some(_) => sql!(
            "row_number() OVER same AS _rank, first_value(w._id) OVER same AS _first,
             first_value(w._skip) OVER same AS _first_skip"
        ),
        None => sql!("1 AS _rank, w._id AS _first, w._skip AS _first_skip"),
    });
    // An append table may rightly hold equal rows, so the n-th delivered is matched with the n-th stored.
    if let Some(pairing) = strategy.pairing().filter(|pairing| pairing.order != PairOrder::Shared) {
        // The rows that are loaded already are matched first. If they are not delivered, `_twins` counts them.
        let (precedence, twins) = match strategy.retry {
            _ if strategy.takes_loaded_records => ("w._skip DESC", ""),
            RetryRule::NoRetry => ("w._skip", ""),
            _ => ("w._skip", " + w._twins"),
        };
        let number = if may_have_duplicates {
            sql!(
                "row_number() OVER (PARTITION BY w._hash ORDER BY {precedence}, w._id {})",
                direction(pairing),
                precedence
            )
        } else {
            sql!("1")
        };
        outputs.push(sql!("{number}{twins} AS _occurrence", number, twins));
    }
    let window = window.map(|window| sql!(" WINDOW same AS ({window})", window));
    sql!("(SELECT {} FROM {}{window}) AS w", Sql::list(outputs), target.workspace.work_rows(), window)
}

/// A mapped column of [`ranked_work_rows`], where the parts of a split work table are one row again.
fn ranked_value(column: ColumnId) -> Sql {
    sql!("w.c{}", usize::from(column))
}

fn document_order(target: &Target<'_>) -> &'static str {
    if target.workspace.work.column("_src").is_some() { "w._src" } else { "w._id" }
}

fn direction(pairing: &Pairing) -> &'static str {
    if pairing.order == PairOrder::FromLast { "DESC" } else { "ASC" }
}

/// A window over the work rows with one identity, with the winning row first.
fn identity_window(target: &Target<'_>) -> Option<Sql> {
    match &target.strategy.matching {
        Matching::Checksum | Matching::Values(Pairing { order: PairOrder::Shared, .. }) => {
            Some(sql!("PARTITION BY w._hash ORDER BY w._id"))
        }
        Matching::Key => Some(key_window(target)),
        _ => None,
    }
}

/// A window over the work rows with one key, with the winning row first.
pub(super) fn key_window(target: &Target<'_>) -> Sql {
    // The rows that are loaded already compete with the retried rows, as they would in a single load.
    let mut order = vec![match target.strategy.takes_loaded_records {
        true => sql!("CASE WHEN w._skip = {} THEN 0 ELSE w._skip END", State::Context),
        false => sql!("w._skip"),
    }];
    if !target.plan.version().is_empty() {
        order.push(sql!("CASE WHEN w._version IS NULL THEN 1 ELSE 0 END"));
        order.push(sql!("{} DESC", target.version_key(&sql!("w._version"))));
    }
    sql!("PARTITION BY w._key ORDER BY {}, {} DESC", Sql::list(order), document_order(target))
}

/// The SQL that finds each delivered row's stored row, under [`Target::STORED_ALIAS`], and compares the two.
#[derive(Default)]
struct StoredMatch {
    /// Empty if no stored row can match.
    join: Sql,
    id: Option<Sql>,
    is_absent: Sql,
    /// The WHEN clauses for a row that has a stored row. The first that holds decides.
    cases: Vec<Sql>,
    /// In a retry, the condition that the stored row is newer than a row which is delivered only as context.
    is_outdated_context: Option<Sql>,
}

impl StoredMatch {
    fn of(target: &Target<'_>) -> Result<Self> {
        let stored = |name: &str| target.stored_value(name);
        let join = |condition: Sql| sql!("LEFT JOIN {} ON {condition}", target.stored(), condition);
        // `never_null` is NULL only where the join finds no stored row.
        let (join, never_null) = match &target.strategy.matching {
            Matching::Never => return Ok(Self { is_absent: sql!("1 = 1"), ..Self::default() }),
            Matching::Values(pairing) => return Ok(Self::by_checksum(join_hashes(target, pairing), sql!("m._target"))),
            Matching::Checksum => return Ok(Self::by_checksum(join(sql!("m._hash = w._hash")), stored("_id"))),
            Matching::Key => (join(target.has_key(stored, ranked_value)), &target.columns[target.plan.key()[0]]),
            Matching::Position => {
                let link = target.required_link()?;
                (join(sql!("{} = w._parent AND {} = w._pos", stored(&link.name), stored("_pos"))), link)
            }
            Matching::IdOrder => {
                let by_id = join(sql!("{} = p._own", target.stored_column(target.required_id()?)));
                (sql!("{} {by_id}", join_numbered_children(target)?, by_id), target.required_link()?)
            }
        };
        let is_versioned_retry = target.strategy.retry != RetryRule::NoRetry && !target.plan.version().is_empty();
        Ok(Self {
            join,
            id: target.id.as_ref().map(|id| target.read_stored(id)),
            is_absent: sql!("{} IS NULL", target.stored_column(never_null)),
            cases: comparison_cases(target),
            is_outdated_context: is_versioned_retry
                .then(|| sql!("w._skip = {} AND {}", State::Context, target.is_older())),
        })
    }

    fn by_checksum(join: Sql, id: Sql) -> Self {
        let cases = vec![when(sql!("1 = 1"), State::Unchanged)];
        Self { join, id: Some(id), is_absent: sql!("m._id IS NULL"), cases, is_outdated_context: None }
    }

    fn state(&self) -> Sql {
        let mut cases = vec![when(sql!("w._rank > 1"), State::Superseded)];
        cases.extend(self.is_outdated_context.clone().map(|condition| when(condition, State::Repeated)));
        cases.push(sql!("WHEN w._skip > 0 THEN w._skip"));
        cases.push(when(self.is_absent.clone(), State::Insert));
        sql!("CASE {} ELSE {} END", Sql::join(cases.iter().chain(&self.cases), "\n  "), State::Update)
    }

    /// The id of the stored row, or of the new row if that is known before the insert.
    fn target_id(&self, target: &Target<'_>) -> Sql {
        let new = match target.strategy.new_ids {
            NewIds::Allocated => sql!("CASE WHEN w._first_skip = 0 THEN w._first + {} END", target.id_base),
            NewIds::FromChecksum => sql!("w._new_id"),
            NewIds::Mapped(column) => sql!("CASE WHEN w._rank = 1 AND w._skip = 0 THEN {} END", ranked_value(column)),
            NewIds::Generated => return self.id.clone().unwrap_or(sql!("NULL")),
        };
        match &self.id {
            Some(stored) => sql!("coalesce({stored}, {new})", stored, new),
            None => new,
        }
    }
}

fn when(condition: Sql, state: State) -> Sql {
    sql!("WHEN {condition} THEN {state}", condition, state)
}

/// Joins the stored hashes in place of the stored rows, with equal rows ranked.
fn join_hashes(target: &Target<'_>, pairing: &Pairing) -> Sql {
    let join = sql!(
        "LEFT JOIN (
           SELECT _id, _target, _hash, row_number() OVER (PARTITION BY _hash ORDER BY _target {direction}) AS _rank
           FROM {hashes}
         ) AS m ON m._hash = w._hash AND m._rank = {rank}",
        direction = direction(pairing),
        hashes = target.workspace.stored_hashes.joined("i"),
        rank = if pairing.order == PairOrder::Shared { "1" } else { "w._occurrence" },
    );
    if pairing.failed_attempts.is_empty() {
        // The pairing only finds the ids of the rows that are loaded already. A retried row is new whatever it equals.
        let is_for_ids = target.strategy.takes_loaded_records && is_plain_append(target.plan);
        return if is_for_ids { sql!("{join} AND w._skip > 0", join) } else { join };
    }
    let copies = appended::copies(&pairing.failed_attempts, &target.plan.name);
    sql!(
        "LEFT JOIN ({copies}) AS a ON a.row_hash = w._hash {join} AND (w._skip > 0 OR m._rank <= a.copies)",
        copies,
        join
    )
}

/// Joins `p`, whose `_own` is the id of the stored child at each delivered child's position.
fn join_numbered_children(target: &Target<'_>) -> Result<Sql> {
    let link = target.required_link()?;
    Ok(sql!(
        "LEFT JOIN (
           SELECT {id} AS _own, {parent} AS _parent, row_number() OVER (PARTITION BY {parent} ORDER BY {id}) AS _pos
           FROM {table} WHERE {parent} IN (SELECT {delivered_parent} FROM {work})
         ) AS p ON {is_same_parent} AND p._pos = w._pos",
        id = Ident(&target.required_id()?.name),
        parent = Ident(&link.name),
        table = target.name(),
        delivered_parent = target.engine.collated(&sql!("w._parent"), link),
        work = target.workspace.work_rows(),
        is_same_parent = target.equals(&sql!("p._parent"), &sql!("w._parent"), link),
    ))
}

/// The WHEN clauses that give a delivered row its state if it has a stored row.
fn comparison_cases(target: &Target<'_>) -> Vec<Sql> {
    let Target { plan, strategy, .. } = target;
    // A retried row yields to a later file, unless the retried row has the higher version.
    let stale_if = |condition: Sql| match plan.version() {
        [] => when(condition, State::Stale),
        _ => when(sql!("{condition} AND NOT ({})", target.is_newer(), condition), State::Stale),
    };
    let mut cases = Vec::from_iter(target.written_after_retried(|| sql!("m._load_id")).map(stale_if));
    if !plan.version().is_empty() {
        cases.push(when(target.is_older(), State::OlderVersion));
    }
    let has_value = |id: ColumnId| {
        let column = &target.columns[id];
        target.is_same(&target.stored_column(column), &ranked_value(id), column)
    };
    let has_values: Vec<Sql> = match strategy.comparison {
        RowComparison::Checksums => vec![sql!("{} = w._hash", target.stored_value("_hash"))],
        RowComparison::Columns => {
            [sql!("1 = 1")].into_iter().chain(plan.checksummed_columns().into_iter().map(has_value)).collect()
        }
    };
    let is_same = Sql::all(has_values.into_iter().chain(target.stored_is_live()));
    if strategy.is_managed && strategy.positions != Positions::None {
        cases.push(when(sql!("{is_same} AND {} <> w._pos", target.stored_value("_pos"), is_same), State::Moved));
    }
    cases.push(when(is_same, State::Unchanged));
    if strategy.retry == RetryRule::YieldsUnlessTracked {
        cases.push(stale_if(sql!("w._tracked = 0")));
    }
    cases
}
