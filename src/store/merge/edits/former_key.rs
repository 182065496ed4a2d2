//! Recognises the rows that were stored before their table's key gained a column. Such a row has NULL there, so no
//! delivered key equals its own. A delivered row that matches it by `former_key` updates it, key and all.

use std::collections::{BTreeMap, BTreeSet};

use crate::error::Result;
use crate::rows::State;
use crate::shape::plan::{FormerCase, FormerKey, ValueTest};
use crate::sql::db::Db;
use crate::store::merge::target::Target;
use crate::value::{Checksum, ColumnType, Row, Rows, Value};

/// The checksum of a key, or of a key less its page number.
pub type Digest = [u8; 32];

/// The stored rows with an incomplete key that the work table's rows have matched.
#[derive(Default)]
pub struct FormerRows {
    /// By a stored row's id, the delivered document that it belongs to.
    pub documents: BTreeMap<i64, Digest>,
    /// By the `_key` of a delivered row, the id of the stored row that it updates.
    ids: BTreeMap<Vec<u8>, i64>,
}

/// A delivered row and a stored row of one document. The preferred match sorts first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Match {
    case: usize,
    work_id: i64,
    stored_id: i64,
    key: Vec<u8>,
    document: Digest,
    is_same_page: bool,
}

impl FormerRows {
    pub fn find(db: &mut Db, target: &Target<'_>) -> Result<Self> {
        let mut found = Self::default();
        let Some(former) = &target.plan.former_key else { return Ok(found) };
        for candidate in matches(db, target, former)? {
            let document = found.documents.entry(candidate.stored_id).or_insert(candidate.document);
            if *document == candidate.document && candidate.is_same_page {
                found.ids.entry(candidate.key).or_insert(candidate.stored_id);
            }
        }
        Ok(found)
    }

    pub fn is_empty(&self) -> bool {
        self.documents.is_empty()
    }

    /// Points the classified rows that have found no stored row at the former ones. Their states must be counted again.
    pub fn adopt(&self, db: &mut Db, target: &Target<'_>) -> Result<()> {
        let mirror = &target.scratch.mirror;
        let mut rows = Rows::new(2);
        for (key, &id) in &self.ids {
            rows.push_row(&[id.into(), Value::Bytes(key)]);
        }
        db.insert(mirror, &["_id", "_hash"], &rows)?;
        let insert = State::Insert;
        let from = format!(
            "{} JOIN {} ON f._id = o._id JOIN {} ON w._key = f._hash",
            target.table.joined("o"),
            mirror.joined("f"),
            target.scratch.work.first()?.name.sql() + " AS w"
        );
        let assignments = [
            (
                "_state".to_owned(),
                format!("CASE WHEN m._state <> {insert} THEN m._state {} END", adopted_state(target)),
            ),
            ("_target".to_owned(), "f._id".to_owned()),
        ];
        // The ids of new rows lie above the base.
        let condition = format!("m._id = w._id AND (m._target IS NULL OR m._target > {})", target.id_base);
        db.execute(&db.engine.update(&target.scratch.state.first()?.name, &assignments, &from, &condition))?;
        db.clear_scratch(mirror)
    }
}

/// The branches of a CASE for the delivered row `w` and the stored row `o`.
fn adopted_state(target: &Target<'_>) -> String {
    let stored = |name: &str| target.table.at("o", name);
    let mut branches = Vec::new();
    if let Some(is_later) = target.written_after_retried(|| "o._load_id".to_owned()) {
        branches.push(format!("WHEN {is_later} THEN {}", State::Stale));
    }
    if !target.plan.version().is_empty() {
        let version = target.first_of(target.plan.version(), stored);
        branches.push(format!("WHEN {} THEN {}", target.version_precedes("w._version", &version), State::Older));
    }
    format!("{} ELSE {}", branches.join(" "), State::Update)
}

/// `value` gives a delivered row's value for a column of the plan.
pub fn document_digest<'v>(target: &Target<'_>, value: impl Fn(usize) -> Value<'v>) -> Digest {
    Checksum::default().of(target.plan.document_key().into_iter().map(|column| ("", value(column))))
}

/// Two ids and a key, and then a delivered and a stored value for each compared column.
struct PairRow<'r> {
    row: Row<'r>,
    columns: &'r BTreeSet<usize>,
}

impl<'r> PairRow<'r> {
    const FIRST_VALUE: usize = 3;

    fn sent(&self, column: usize) -> Value<'r> {
        self.row.get(Self::FIRST_VALUE + 2 * self.columns.range(..column).count())
    }

    fn stored(&self, column: usize) -> Value<'r> {
        self.row.get(Self::FIRST_VALUE + 2 * self.columns.range(..column).count() + 1)
    }

    fn meets(&self, case: &FormerCase) -> bool {
        let passes = |test: &ValueTest, value: Value<'_>| test.values.contains(&spelling(value));
        case.same.iter().all(|&column| spelling(self.sent(column)) == spelling(self.stored(column)))
            && case.sent.iter().all(|test| passes(test, self.sent(test.column)))
            && case.stored.iter().all(|test| passes(test, self.stored(test.column)))
            && !case.not_stored.iter().any(|test| passes(test, self.stored(test.column)))
    }
}

fn spelling(value: Value<'_>) -> String {
    if value.is_null() { String::new() } else { value.to_string().trim().to_owned() }
}

fn matches(db: &mut Db, target: &Target<'_>, former: &FormerKey) -> Result<BTreeSet<Match>> {
    let mut columns: BTreeSet<usize> = target.plan.key().iter().copied().collect();
    for case in &former.cases {
        columns.extend(&case.same);
        columns.extend(case.sent.iter().chain(&case.stored).chain(&case.not_stored).map(|test| test.column));
    }
    let mut types = vec![ColumnType::BigInt, ColumnType::BigInt, ColumnType::Checksum];
    types.extend(columns.iter().flat_map(|&column| [target.columns[column].column_type; 2]));
    let mut matches = BTreeSet::new();
    db.query(&pairs_query(target, former, &columns), &types, &mut |page| {
        for row in page.iter() {
            let pair = PairRow { row, columns: &columns };
            let case = former.cases.iter().position(|case| pair.meets(case));
            let (Some(case), Value::Bytes(key)) = (case, row.get(2)) else { continue };
            let number = target.plan.pages.as_ref().map(|pages| pages.number);
            matches.insert(Match {
                case,
                work_id: row.integer(0),
                stored_id: row.integer(1),
                key: key.to_vec(),
                document: document_digest(target, |column| pair.sent(column)),
                is_same_page: number.is_none_or(|column| pair.sent(column) == pair.stored(column)),
            });
        }
        Ok(())
    })?;
    Ok(matches)
}

/// Gives a [`PairRow`] for each delivered and stored row that agree in the former key, whatever their pages.
fn pairs_query(target: &Target<'_>, former: &FormerKey, columns: &BTreeSet<usize>) -> String {
    let stored = |column: usize| target.stored_column(&target.columns[column]);
    let values: String =
        columns.iter().map(|&column| format!(", {}, {}", target.delivered(column), stored(column))).collect();
    let joined = former.columns.iter().copied().filter(|&column| !target.plan.is_page_number(column));
    let is_equal: Vec<String> =
        joined.map(|column| format!("{} = {}", stored(column), target.delivered(column))).collect();
    let is_null: Vec<String> = target.plan.key().iter().map(|&column| format!("{} IS NULL", stored(column))).collect();
    format!(
        "SELECT w._id, m._id, w._key{values}\nFROM {}\nJOIN {} ON {}\nWHERE {}",
        target.scratch.work.joined("w"),
        target.stored(),
        is_equal.join(" AND "),
        is_null.join(" OR ")
    )
}
