//! Compares the work table with the stored rows, and gives each delivered row its state.

use crate::error::{Error, Result};
use crate::rows::{STATE_WIDTH, State, StateCounts};
use crate::sql::db::Db;
use crate::sql::quote;
use crate::store::ledger::appended;
use crate::store::merge::change_set::Extent;
use crate::store::merge::counts::Merged;
use crate::store::merge::job::Job;
use crate::store::merge::mirror;
use crate::store::merge::strategy::{
    Comparison, Matching, NewIds, PairOrder, Pairing, Positions, RetryRule, is_plain_append,
};
use crate::store::merge::target::Target;
use crate::store::merge::workspace::work_column;
use crate::value::{ColumnType, Spool};

pub fn classify(
    db: &mut Db,
    job: &Job<'_>,
    target: &Target<'_>,
    extent: &Extent,
    may_have_duplicates: bool,
) -> Result<StateCounts> {
    if extent.rows == 0 {
        return Ok(StateCounts::default());
    }
    if target.strategy.pairing().is_some() {
        mirror::reflect(db, job, target, extent)?;
    }
    let (work, state) = (target.scratch.work.first()?, target.scratch.state.first()?);
    let key: Vec<String> = target.plan.key().iter().map(|&index| work_column(index)).collect();
    let compared = key.iter().map(String::as_str).chain(["_id", "_parent", "_hash"]);
    db.analyze(&work.name, &compared.filter(|name| work.column(name).is_some()).collect::<Vec<&str>>())?;

    let stored = Stored::of(target)?;
    let position = match target.strategy.positions {
        Positions::AfterStored => {
            let last = format!("SELECT max(m._pos) FROM {} WHERE m._parent_id = w._parent", target.table.joined("m"));
            format!("w._pos + coalesce(({last}), 0)")
        }
        _ => "w._pos".to_owned(),
    };
    let values = [
        ("_id", "w._id"),
        ("_src", "w._src"),
        ("_pos", &position),
        ("_state", &stored.state()),
        ("_target", &stored.target(target)),
        ("_chunk", "w._chunk"),
        ("_load", "w._load"),
    ];
    let from = format!("FROM {}{}", delivered(target, may_have_duplicates), stored.join);
    db.execute(&state.insert_select(&values.map(|(name, sql)| (name.to_owned(), sql.to_owned())), &from))?;
    count_states(db, target)
}

/// Counts the states of a change set, and readies it for the statements that apply it.
pub fn count_states(db: &mut Db, target: &Target<'_>) -> Result<StateCounts> {
    let (state, mut counts) = (target.scratch.state.first()?, StateCounts::default());
    db.analyze(&state.name, &["_id", "_state", "_target"])?;
    let sql = format!("SELECT _state, count(*) FROM {} GROUP BY _state", state.name.sql());
    for row in db.fetch(&sql, &[ColumnType::BigInt; 2])?.iter() {
        counts.add(State::from_number(row.integer(0))?, row.count(1));
    }
    Ok(counts)
}

/// The rows of a change set, by their numbers. `unlisted` are those that its state table lacks.
pub fn read_states(db: &mut Db, target: &Target<'_>, unlisted: Option<&Spool>) -> Result<Spool> {
    let (id, states) = (target.required_id()?.column_type, &target.scratch.state);
    let sql = format!(
        "SELECT _id, _target, _state, {} FROM {} ORDER BY 1",
        states.at_or_null("s", "_chunk"),
        states.joined("s")
    );
    let listed = db.spool(&sql, &[ColumnType::BigInt, id, ColumnType::BigInt, ColumnType::BigInt])?;
    let Some(unlisted) = unlisted else { return Ok(listed) };
    let (mut all, count) = (Spool::new(STATE_WIDTH), listed.row_count() + unlisted.row_count());
    let (mut listed, mut unlisted) = (listed.cursor(), unlisted.cursor());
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
pub fn count_by_load(db: &mut Db, target: &Target<'_>, merged: &mut Merged) -> Result<()> {
    let sql = format!("SELECT w._load, s._state, count(*) FROM {} GROUP BY w._load, s._state", target.change_set());
    for row in db.fetch(&sql, &[ColumnType::BigInt; 3])?.iter() {
        *merged.counts_of_load(row.integer(0), &target.plan.name) +=
            State::from_number(row.integer(1))?.counts(row.count(2));
    }
    Ok(())
}

/// The work table as `w`, with each row's `_rank` among those of its identity, and the number and `_skip` of the first.
fn delivered(target: &Target<'_>, may_have_duplicates: bool) -> String {
    let (plan, strategy, work) = (target.plan, &target.strategy, &target.scratch.work);
    let own =
        ["_id", "_src", "_skip", "_chunk", "_parent", "_hash", "_version", "_tracked", "_load", "_new_id"].into_iter();
    let mut outputs: Vec<String> =
        own.filter(|name| work.column(name).is_some()).map(|name| format!("w.{name}")).collect();
    let is_compared = |index: &usize| strategy.comparison == Comparison::Columns || plan.key().contains(index);
    outputs.extend((0..plan.columns.len()).filter(is_compared).map(|index| target.delivered(index)));
    outputs.extend(match strategy.positions {
        Positions::None => None,
        Positions::Given => Some("w._pos".to_owned()),
        Positions::Counted | Positions::AfterStored => {
            Some(format!("row_number() OVER (PARTITION BY w._parent_src ORDER BY {}) AS _pos", document_order(target)))
        }
    });
    let window = identity_window(target).filter(|_| may_have_duplicates);
    outputs.push(match window {
        Some(_) => "row_number() OVER same AS _rank, first_value(w._id) OVER same AS _first, \
                    first_value(w._skip) OVER same AS _first_skip"
            .to_owned(),
        None => "1 AS _rank, w._id AS _first, w._skip AS _first_skip".to_owned(),
    });
    // An append table may rightly hold equal rows, so the n-th delivered is matched with the n-th stored.
    if let Some(pairing) = strategy.pairing().filter(|pairing| pairing.order != PairOrder::Shared) {
        let direction = mirror::direction(pairing);
        // The rows that are loaded already take their stored rows first, or else `_twins` counts those.
        let (precedence, twins) = match strategy.retry {
            _ if strategy.takes_loaded_records => ("w._skip DESC", ""),
            RetryRule::NoRetry => ("w._skip", ""),
            _ => ("w._skip", " + w._twins"),
        };
        let numbered = format!("row_number() OVER (PARTITION BY w._hash ORDER BY {precedence}, w._id {direction})");
        outputs.push(format!("{}{twins} AS _occurrence", if may_have_duplicates { &numbered } else { "1" }));
    }
    let window = window.map(|window| format!("\n  WINDOW same AS ({window})")).unwrap_or_default();
    format!("(SELECT {}\n  FROM {}{window}) AS w", outputs.join(", "), work.joined("w"))
}

fn document_order(target: &Target<'_>) -> &'static str {
    if target.scratch.work.column("_src").is_some() { "w._src" } else { "w._id" }
}

/// The rows of one identity, with the one that wins first.
pub(super) fn identity_window(target: &Target<'_>) -> Option<String> {
    // The rows that are loaded already compete with the retried ones, as they would in one load.
    let skip = match target.strategy.takes_loaded_records {
        true => format!("CASE WHEN w._skip = {} THEN 0 ELSE w._skip END", State::Context),
        false => "w._skip".to_owned(),
    };
    match &target.strategy.matching {
        Matching::Checksum | Matching::Values(Pairing { order: PairOrder::Shared, .. }) => {
            Some("PARTITION BY w._hash ORDER BY w._id".to_owned())
        }
        Matching::Key if target.plan.version().is_empty() => {
            Some(format!("PARTITION BY w._key ORDER BY {skip}, {} DESC", document_order(target)))
        }
        Matching::Key => Some(format!(
            "PARTITION BY w._key ORDER BY {skip}, CASE WHEN w._version IS NULL THEN 1 ELSE 0 END, {} DESC, {} DESC",
            target.version_key("w._version"),
            document_order(target)
        )),
        _ => None,
    }
}

/// The stored side of the comparison, with the alias `m`. Each condition is SQL.
struct Stored {
    /// Empty where no stored row can match.
    join: String,
    id: Option<String>,
    is_absent: String,
    /// Conditions and the states that they give, first come first served.
    cases: Vec<(String, State)>,
    /// In a retry, that the stored row is newer than a delivered one that only leads to it.
    is_outdated_context: Option<String>,
}

impl Stored {
    fn of(target: &Target<'_>) -> Result<Self> {
        let column = |name: &str| target.table.at("m", name);
        let join = |condition: String| format!("\nLEFT JOIN {} ON {condition}", target.stored());
        let (join, marker) = match &target.strategy.matching {
            Matching::Never => {
                return Ok(Self {
                    join: String::new(),
                    id: None,
                    is_absent: "1 = 1".to_owned(),
                    cases: Vec::new(),
                    is_outdated_context: None,
                });
            }
            Matching::Values(pairing) => {
                return Ok(Self::by_checksum(mirror_join(target, pairing), "m._target".to_owned()));
            }
            Matching::Checksum => return Ok(Self::by_checksum(join("m._hash = w._hash".to_owned()), column("_id"))),
            Matching::Key => {
                let has_key = target.has_key(column, |index| format!("w.{}", work_column(index)));
                (join(has_key), &target.columns[target.plan.key()[0]])
            }
            Matching::Position => {
                let link = target.required_link()?;
                (join(format!("{} = w._parent AND {} = w._pos", column(&link.name), column("_pos"))), link)
            }
            Matching::IdOrder => {
                let own_row = join(format!("m.{} = p._own", quote(&target.required_id()?.name)));
                (numbered_children(target)? + &own_row, target.required_link()?)
            }
        };
        let id = target.id.as_ref().map(|id| target.engine.read(&column(&id.name), id));
        let is_versioned_retry = target.strategy.retry != RetryRule::NoRetry && !target.plan.version().is_empty();
        Ok(Self {
            join,
            id,
            is_absent: format!("{} IS NULL", column(&marker.name)),
            cases: comparisons(target),
            is_outdated_context: is_versioned_retry
                .then(|| format!("w._skip = {} AND {}", State::Context, target.is_older())),
        })
    }

    fn by_checksum(join: String, id: String) -> Self {
        let cases = vec![("1 = 1".to_owned(), State::Unchanged)];
        Self { join, id: Some(id), is_absent: "m._id IS NULL".to_owned(), cases, is_outdated_context: None }
    }

    fn state(&self) -> String {
        let cases: String =
            self.cases.iter().map(|(condition, state)| format!("\n  WHEN {condition} THEN {state}")).collect();
        let (superseded, insert, update) = (State::Superseded, State::Insert, State::Update);
        let outdated =
            self.is_outdated_context.iter().map(|condition| format!(" WHEN {condition} THEN {}", State::Repeated));
        let outdated: String = outdated.collect();
        format!(
            "CASE WHEN w._rank > 1 THEN {superseded}{outdated} WHEN w._skip > 0 THEN w._skip\n  WHEN {} THEN {insert}{cases} ELSE {update} END",
            self.is_absent
        )
    }

    /// The id of the stored row, or of the new one where that is known beforehand.
    fn target(&self, target: &Target<'_>) -> String {
        let new = match target.strategy.new_ids {
            NewIds::Drawn => format!("CASE WHEN w._first_skip = 0 THEN w._first + {} END", target.id_base),
            NewIds::FromChecksum => "w._new_id".to_owned(),
            NewIds::Mapped(index) => format!("CASE WHEN w._rank = 1 AND w._skip = 0 THEN w.{} END", work_column(index)),
            NewIds::Generated => return self.id.clone().unwrap_or("NULL".to_owned()),
        };
        match &self.id {
            Some(stored) => format!("coalesce({stored}, {new})"),
            None => new,
        }
    }
}

fn mirror_join(target: &Target<'_>, pairing: &Pairing) -> String {
    let rank = if pairing.order == PairOrder::Shared { "1" } else { "w._occurrence" };
    let join = format!("\nLEFT JOIN {} ON m._hash = w._hash AND m._rank = {rank}", mirror::ranked(target, pairing));
    if pairing.earlier_tries.is_empty() {
        // The pairing only finds the ids of the rows that are loaded already. A retried row is new whatever it equals.
        let is_for_ids = target.strategy.takes_loaded_records && is_plain_append(target.plan);
        return if is_for_ids { format!("{join} AND w._skip > 0") } else { join };
    }
    let copies = appended::copies(&pairing.earlier_tries, &target.plan.name);
    format!("\nLEFT JOIN ({copies}) AS a ON a.row_hash = w._hash{join} AND (w._skip > 0 OR m._rank <= a.copies)")
}

/// Joins `p`, which has the id, `_own`, of the stored child at each delivered child's place.
fn numbered_children(target: &Target<'_>) -> Result<String> {
    let link = target.required_link()?;
    let (parent, own) = (quote(&link.name), quote(&target.required_id()?.name));
    let parents =
        format!("SELECT {} FROM {}", target.engine.collated("w._parent", link), target.scratch.work.joined("w"));
    let position = format!("row_number() OVER (PARTITION BY {parent} ORDER BY {own})");
    let numbered = format!(
        "SELECT {own} AS _own, {parent} AS _parent, {position} AS _pos FROM {} WHERE {parent} IN ({parents})",
        target.name()
    );
    Ok(format!(
        "\nLEFT JOIN ({numbered}) AS p ON {} AND p._pos = w._pos",
        target.equals("p._parent", "w._parent", link)
    ))
}

/// For a delivered row that has a stored one.
fn comparisons(target: &Target<'_>) -> Vec<(String, State)> {
    let (plan, strategy, column) = (target.plan, &target.strategy, |name: &str| target.table.at("m", name));
    let mut cases = Vec::new();
    // A retried row yields to a later file, unless its version is the higher.
    let yielding = |condition: String| match plan.version() {
        [] => (condition, State::Stale),
        _ => (format!("{condition} AND NOT ({})", target.is_newer()), State::Stale),
    };
    cases.extend(target.written_after_retried(|| "m._load_id".to_owned()).map(yielding));
    if !plan.version().is_empty() {
        cases.push((target.is_older(), State::Older));
    }
    let is_same = |index: usize| {
        let own = &target.columns[index];
        target.is_same(&column(&own.name), &format!("w.{}", work_column(index)), own)
    };
    let mut same: Vec<String> = match strategy.comparison {
        Comparison::Checksums => vec![format!("{} = w._hash", column("_hash"))],
        Comparison::Columns => {
            ["1 = 1".to_owned()].into_iter().chain(plan.checksummed().into_iter().map(is_same)).collect()
        }
    };
    same.extend(target.marks_deletion.then(|| format!("{} IS NULL", column("_deleted_at"))));
    let same = same.join(" AND ");
    if strategy.has_bookkeeping && strategy.positions != Positions::None {
        cases.push((format!("{same} AND {} <> w._pos", column("_pos")), State::Moved));
    }
    cases.push((same, State::Unchanged));
    if strategy.retry == RetryRule::YieldsUnlessTracked {
        cases.push(yielding("w._tracked = 0".to_owned()));
    }
    cases
}
