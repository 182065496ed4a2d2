//! Recognises the rows that were stored before their table's key gained a column. Such a row has NULL in the new
//! column, so no delivered key equals its key. A delivered row that matches it by `former_key` updates it, including
//! the key.

use std::collections::{BTreeMap, BTreeSet};

use crate::error::Result;
use crate::rows::State;
use crate::shape::plan::{ColumnId, FormerCase, FormerKey, ValueTest};
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::store::merge::target::Target;
use crate::value::{Checksum, ColumnType, Row, Rows, Value};

/// The checksum of a key without its page number, if it has one.
pub type DocumentDigest = [u8; 32];

/// The stored rows with an incomplete key that the work table's rows have matched.
#[derive(Default)]
pub struct FormerRows {
    /// The delivered document that each stored row belongs to, by the stored row's id.
    pub documents: BTreeMap<i64, DocumentDigest>,
    /// The id of the stored row that a delivered row updates, by the delivered row's `_key`.
    ids: BTreeMap<Vec<u8>, i64>,
}

/// A delivered row and a stored row of one document. The preferred match sorts first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct FormerMatch {
    case: usize,
    work_id: i64,
    stored_id: i64,
    key: Vec<u8>,
    document: DocumentDigest,
    is_same_page: bool,
}

impl FormerRows {
    pub fn find(db: &mut Db, target: &Target<'_>) -> Result<Self> {
        let mut found = Self::default();
        let Some(former) = &target.plan.former_key else { return Ok(found) };
        for candidate in find_matches(db, target, former)? {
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

    /// Matches the classified rows that found no stored row with the former rows. States must be counted again
    /// afterwards.
    pub fn adopt(&self, db: &mut Db, target: &Target<'_>) -> Result<()> {
        let mirror = &target.workspace.stored_hashes;
        let mut rows = Rows::new(2);
        for (key, &id) in &self.ids {
            rows.push_row(&[id.into(), Value::Bytes(key)]);
        }
        db.insert(mirror, &["_id", "_hash"], &rows)?;
        let from = sql!(
            "{stored} JOIN {former} ON f._id = o._id JOIN {work} AS w ON w._key = f._hash",
            stored = target.table.joined("o"),
            former = mirror.joined("f"),
            work = target.workspace.work.first()?.name
        );
        let assignments = [("_state".to_owned(), adopted_state(target)), ("_target".to_owned(), sql!("f._id"))];
        // The ids of new rows lie above the base.
        let condition = sql!("m._id = w._id AND (m._target IS NULL OR m._target > {})", target.id_base);
        db.execute(&db.engine.update(&target.workspace.state.first()?.name, &assignments, &from, &condition))?;
        db.clear_scratch(mirror)
    }
}

/// The new state of the state row `m`, whose delivered row `w` matches the stored row `o`.
fn adopted_state(target: &Target<'_>) -> Sql {
    let mut branches = vec![sql!("WHEN m._state <> {} THEN m._state", State::Insert)];
    if let Some(is_later) = target.written_after_retried(|| sql!("o._load_id")) {
        branches.push(sql!("WHEN {is_later} THEN {}", State::Stale, is_later));
    }
    if !target.plan.version().is_empty() {
        let version = target.first_of(target.plan.version(), |name| target.table.at("o", name));
        branches.push(sql!(
            "WHEN {} THEN {}",
            target.version_precedes(&sql!("w._version"), &version),
            State::OlderVersion
        ));
    }
    sql!("CASE {} ELSE {} END", Sql::join(branches, " "), State::Update)
}

/// `value` gives a delivered row's value for a column of the plan.
pub fn document_digest<'v>(target: &Target<'_>, value: impl Fn(ColumnId) -> Value<'v>) -> DocumentDigest {
    Checksum::default().of(target.plan.document_key().into_iter().map(|column| ("", value(column))))
}

/// Two ids and a key, and then a delivered and a stored value for each compared column.
struct PairRow<'r> {
    row: Row<'r>,
    columns: &'r BTreeSet<ColumnId>,
}

impl<'r> PairRow<'r> {
    const FIRST_VALUE: usize = 3;

    fn sent(&self, column: ColumnId) -> Value<'r> {
        self.row.get(Self::FIRST_VALUE + 2 * self.columns.range(..column).count())
    }

    fn stored(&self, column: ColumnId) -> Value<'r> {
        self.row.get(Self::FIRST_VALUE + 2 * self.columns.range(..column).count() + 1)
    }

    fn meets(&self, case: &FormerCase) -> bool {
        let passes = |test: &ValueTest, value: Value<'_>| test.values.contains(&comparable_text(value));
        case.same.iter().all(|&column| comparable_text(self.sent(column)) == comparable_text(self.stored(column)))
            && case.sent.iter().all(|test| passes(test, self.sent(test.column)))
            && case.stored.iter().all(|test| passes(test, self.stored(test.column)))
            && !case.not_stored.iter().any(|test| passes(test, self.stored(test.column)))
    }
}

fn comparable_text(value: Value<'_>) -> String {
    if value.is_null() { String::new() } else { value.to_string().trim().to_owned() }
}

fn find_matches(db: &mut Db, target: &Target<'_>, former: &FormerKey) -> Result<BTreeSet<FormerMatch>> {
    let mut columns: BTreeSet<ColumnId> = target.plan.key().iter().copied().collect();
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
            matches.insert(FormerMatch {
                case,
                work_id: row.integer(0)?,
                stored_id: row.integer(1)?,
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
fn pairs_query(target: &Target<'_>, former: &FormerKey, columns: &BTreeSet<ColumnId>) -> Sql {
    let stored = |column: ColumnId| target.stored_column(&target.columns[column]);
    let joined = former.columns.iter().filter(|&&column| !target.plan.is_page_number(column));
    sql!(
        "SELECT w._id, m._id, w._key, {values}
         FROM {work}
         JOIN {table} ON {has_former_key}
         WHERE {has_incomplete_key}",
        values = Sql::list(columns.iter().flat_map(|&column| [target.delivered(column), stored(column)])),
        work = target.workspace.work_rows(),
        table = target.stored(),
        has_former_key = Sql::all(joined.map(|&column| sql!("{} = {}", stored(column), target.delivered(column)))),
        has_incomplete_key =
            Sql::join(target.plan.key().iter().map(|&column| sql!("{} IS NULL", stored(column))), " OR ")
    )
}
