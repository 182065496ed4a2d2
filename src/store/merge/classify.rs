//! Compares the work table with the stored rows, and gives each delivered row its state.

use super::fill::Filled;
use super::pass::Job;
use super::scratch::work_column;
use super::target::{State, Target};
use super::{Counts, mirror};
use crate::error::Result;
use crate::shape::plan::Mode;
use crate::store::db::Db;
use crate::store::ledger::appended;
use crate::store::sql::quote;
use crate::value::ColumnType;

/// How many rows are in each state.
#[derive(Debug, Clone, Copy, Default)]
pub struct Tallied([u64; State::Superseded as usize + 1]);

impl Tallied {
    pub fn of(self, state: State) -> u64 {
        self.0[state as usize]
    }

    pub fn add(&mut self, state: i64, rows: u64) {
        self.0.get_mut(state as usize).into_iter().for_each(|count| *count += rows);
    }

    pub fn total(self) -> u64 {
        self.0.iter().sum()
    }

    /// The live rows that were stored before.
    pub fn matched(self) -> u64 {
        self.of(State::Update) + self.of(State::Unchanged) + self.of(State::Moved)
    }

    pub fn counts(self) -> Counts {
        Counts {
            inserted: self.of(State::Insert),
            updated: self.of(State::Update),
            deleted: 0,
            unchanged: self.of(State::Unchanged) + self.of(State::Moved) + self.of(State::Repeated),
            stale: self.of(State::Older) + self.of(State::Stale),
        }
    }
}

/// `is_overtaken` says that the load is a retry, and that a file has been loaded since its own.
pub fn classify(
    db: &mut Db,
    job: &Job<'_>,
    target: &Target<'_>,
    filled: &Filled,
    is_overtaken: bool,
) -> Result<Tallied> {
    let (Some(work), Some(state)) = (target.work.parts.first(), target.state.parts.first()) else {
        return Ok(Tallied::default());
    };
    if filled.rows > 0 {
        if target.needs_mirror(job.load) {
            mirror::reflect(db, job, target, filled)?;
        }
        let compared: Vec<String> = target
            .plan
            .key()
            .iter()
            .map(|&index| work_column(index))
            .chain(["_id", "_parent", "_hash"].map(str::to_owned))
            .collect();
        db.analyze(
            &work.name,
            &compared.iter().map(String::as_str).filter(|name| work.column(name).is_some()).collect::<Vec<_>>(),
        )?;
        let stored = Stored::of(job, target, is_overtaken);
        let position = match target.appends_retried_rows(job.load) && !target.is_users() {
            true => format!(
                "w._pos + coalesce((SELECT max(m._pos) FROM {} WHERE m._parent_id = w._parent), 0)",
                target.table.joined("m")
            ),
            false => "w._pos".to_owned(),
        };
        let values = [
            ("_id", "w._id"),
            ("_src", "w._src"),
            ("_leaf", "w._leaf"),
            ("_pos", &position),
            ("_state", &stored.state()),
            ("_target", &stored.target(target)),
            ("_chunk", "w._chunk"),
        ];
        let from = format!("FROM {}{}", delivered(job, target, filled), stored.join);
        db.execute(&state.insert_select(&values.map(|(name, sql)| (name.to_owned(), sql.to_owned())), &from))?;
    }
    tally(db, target)
}

/// Counts the states of a change set, and readies it for the statements that apply it.
pub fn tally(db: &mut Db, target: &Target<'_>) -> Result<Tallied> {
    let mut tallied = Tallied::default();
    let Some(state) = target.state.parts.first() else { return Ok(tallied) };
    db.analyze(&state.name, &["_id", "_state", "_target"])?;
    for row in db
        .fetch(&format!("SELECT _state, count(*) FROM {} GROUP BY _state", state.name.sql()), &[ColumnType::BigInt; 2])?
        .iter()
    {
        tallied.add(row.integer(0), row.count(1));
    }
    Ok(tallied)
}

/// The work table as `w`, with each row's `_rank` among those of its identity, and the number and `_skip` of the first of them.
fn delivered(job: &Job<'_>, target: &Target<'_>, filled: &Filled) -> String {
    let plan = target.plan;
    let mut outputs: Vec<String> =
        ["_id", "_src", "_leaf", "_skip", "_chunk", "_parent", "_hash", "_version", "_tracked"]
            .into_iter()
            .filter(|name| target.work.column(name).is_some())
            .map(|name| format!("w.{name}"))
            .collect();
    let is_compared = |index: &usize| target.is_users() || plan.key().contains(index);
    outputs.extend((0..plan.columns.len()).filter(is_compared).map(|index| target.delivered(index)));
    let document_order = |direction: &str| match target.work.column("_src") {
        Some(_) => format!("w._src {direction}, w._leaf {direction}"),
        None => format!("w._id {direction}"),
    };
    if target.link.is_some() {
        outputs.push(if target.has_staged_positions() {
            "w._pos".to_owned()
        } else {
            format!("row_number() OVER (PARTITION BY w._parent_src ORDER BY {}) AS _pos", document_order("ASC"))
        });
    }
    let newest_first = if plan.version().is_empty() {
        String::new()
    } else {
        format!("CASE WHEN w._version IS NULL THEN 1 ELSE 0 END, {} DESC, ", target.version_key("w._version"))
    };
    let window = match plan.mode {
        _ if !filled.may_have_duplicates => None,
        Mode::Dimension => Some("PARTITION BY w._hash ORDER BY w._id".to_owned()),
        _ if !plan.key().is_empty() => {
            Some(format!("PARTITION BY w._key ORDER BY w._skip, {newest_first}{}", document_order("DESC")))
        }
        _ => None,
    };
    outputs.push(match &window {
        Some(_) => "row_number() OVER same AS _rank, first_value(w._id) OVER same AS _first, first_value(w._skip) OVER same AS _first_skip",
        None => "1 AS _rank, w._id AS _first, w._skip AS _first_skip",
    }.to_owned());
    // An append table may rightly hold equal rows, so the n-th delivered is matched with the n-th stored.
    if matches!(plan.mode, Mode::Append(_)) && target.needs_mirror(job.load) {
        let numbered = format!(
            "row_number() OVER (PARTITION BY w._hash ORDER BY w._skip, w._id {})",
            mirror::direction(job, target)
        );
        let twins = if job.load.retry_of.is_some() { " + w._twins" } else { "" };
        outputs.push(format!("{}{twins} AS _occurrence", if filled.may_have_duplicates { &numbered } else { "1" }));
    }
    let window = window.map(|window| format!("\n  WINDOW same AS ({window})")).unwrap_or_default();
    format!("(SELECT {}\n  FROM {}{window}) AS w", outputs.join(", "), target.work.joined("w"))
}

/// The stored side of the comparison, with the alias `m`. Each condition is SQL.
#[derive(Default)]
struct Stored {
    /// Empty where no stored row can match.
    join: String,
    id: Option<String>,
    is_absent: String,
    /// Conditions and the states that they give, first come first served.
    cases: Vec<(String, State)>,
}

impl Stored {
    fn of(job: &Job<'_>, target: &Target<'_>, is_overtaken: bool) -> Self {
        let (plan, column) = (target.plan, |name: &str| target.table.at("m", name));
        let equal = vec![("1 = 1".to_owned(), State::Unchanged)];
        if target.needs_mirror(job.load) {
            let rank = if matches!(plan.mode, Mode::Dimension) { "1" } else { "w._occurrence" };
            let mut join =
                format!("\nLEFT JOIN {} ON m._hash = w._hash AND m._rank = {rank}", mirror::ranked(job, target));
            if !target.earlier_tries.is_empty() {
                // Other equal rows are other files'.
                let copies = appended::copies(&target.earlier_tries, &plan.name);
                join = format!(
                    "\nLEFT JOIN ({copies}) AS a ON a.row_hash = w._hash{join} AND (w._skip > 0 OR m._rank <= a.copies)"
                );
            }
            return Self {
                join,
                id: Some("m._target".to_owned()),
                is_absent: "m._id IS NULL".to_owned(),
                cases: equal,
            };
        }
        let id = target.id.as_ref().map(|id| target.engine.read(&column(&id.name), id));
        let join = |condition: String| format!("\nLEFT JOIN {} ON {condition}", target.stored());
        let (join, marker) = match (&plan.mode, &target.link, &target.id) {
            (Mode::Dimension, ..) => {
                return Self {
                    join: join("m._hash = w._hash".to_owned()),
                    id,
                    is_absent: "m._id IS NULL".to_owned(),
                    cases: equal,
                };
            }
            _ if !plan.key().is_empty() => (
                join(target.has_key(column, |index| format!("w.{}", work_column(index)))),
                &target.columns[plan.key()[0]].name,
            ),
            _ if target.appends_retried_rows(job.load) => {
                return Self { is_absent: "1 = 1".to_owned(), ..Self::default() };
            }
            (_, Some(link), _) if !target.is_users() => {
                (join(format!("{} = w._parent AND {} = w._pos", column(&link.name), column("_pos"))), &link.name)
            }
            // A user's table has no positions, so the order of its ids stands in for them.
            (_, Some(link), Some(own)) => {
                let (parent, own) = (quote(&link.name), quote(&own.name));
                let parents =
                    format!("SELECT {} FROM {}", target.engine.collated("w._parent", link), target.work.joined("w"));
                let numbered = format!(
                    "SELECT {own} AS _own, {parent} AS _parent, row_number() OVER (PARTITION BY {parent} ORDER BY {own}) AS _pos FROM {} WHERE {parent} IN ({parents})",
                    target.name()
                );
                (
                    format!(
                        "\nLEFT JOIN ({numbered}) AS p ON {} AND p._pos = w._pos{}",
                        target.equals("p._parent", "w._parent", link),
                        join(format!("m.{own} = p._own"))
                    ),
                    &link.name,
                )
            }
            _ => return Self { is_absent: "1 = 1".to_owned(), ..Self::default() },
        };
        Self {
            join,
            id,
            is_absent: format!("{} IS NULL", column(marker)),
            cases: Self::comparisons(job, target, is_overtaken),
        }
    }

    fn comparisons(job: &Job<'_>, target: &Target<'_>, is_overtaken: bool) -> Vec<(String, State)> {
        let (plan, column) = (target.plan, |name: &str| target.table.at("m", name));
        let later = target.written_after(job.load, "m._load_id");
        let mut cases: Vec<(String, State)> = later.map(|later| (later, State::Stale)).into_iter().collect();
        if !plan.version().is_empty() {
            let stored = target.first_of(plan.version(), column);
            let is_older = format!("{} < {}", target.version_key("w._version"), target.version_key(&stored));
            cases.push((format!("{stored} IS NOT NULL AND (w._version IS NULL OR {is_older})"), State::Older));
        }
        let mut same =
            vec![if target.is_users() { "1 = 1".to_owned() } else { format!("{} = w._hash", column("_hash")) }];
        for index in target.checksummed().into_iter().filter(|_| target.is_users()) {
            let (stored, ours) = (column(&target.columns[index].name), format!("w.{}", work_column(index)));
            same.push(target.is_same(&stored, &ours, &target.columns[index]));
        }
        same.extend(target.marks_deletion().then(|| format!("{} IS NULL", column("_deleted_at"))));
        let same = same.join(" AND ");
        cases.extend(
            (target.link.is_some() && !target.is_users())
                .then(|| (format!("{same} AND {} <> w._pos", column("_pos")), State::Moved)),
        );
        cases.push((same, State::Unchanged));
        // A user's table does not say which load wrote a row, so unless the ledger does, one that differs is left alone.
        cases.extend((is_overtaken && target.is_users()).then(|| ("w._tracked = 0".to_owned(), State::Stale)));
        cases
    }

    fn state(&self) -> String {
        let cases: String =
            self.cases.iter().map(|(condition, state)| format!("\n  WHEN {condition} THEN {state}")).collect();
        let (superseded, insert, update) = (State::Superseded, State::Insert, State::Update);
        format!(
            "CASE WHEN w._rank > 1 THEN {superseded} WHEN w._skip > 0 THEN w._skip\n  WHEN {} THEN {insert}{cases} ELSE {update} END",
            self.is_absent
        )
    }

    /// The id of the stored row, or of the new one where that is known beforehand.
    fn target(&self, target: &Target<'_>) -> String {
        let new = match target.plan.mapped_id() {
            Some(index) => Some(format!("CASE WHEN w._rank = 1 AND w._skip = 0 THEN w.{} END", work_column(index))),
            None => (!target.is_users())
                .then(|| format!("CASE WHEN w._first_skip = 0 THEN w._first + {} END", target.id_base)),
        };
        match (&self.id, new) {
            (Some(stored), Some(new)) => format!("coalesce({stored}, {new})"),
            (stored, new) => stored.clone().or(new).unwrap_or("NULL".to_owned()),
        }
    }
}
