//! Finds the keys whose rows have changed since the last sync, without locking either table.

use super::databases::{Databases, RowProblems};
use super::pair::{SIDE_NAMES, SOURCE, TARGET, TablePair};
use crate::error::{Error, Result};
use crate::problem::Violation;
use crate::sql::Sql;
use crate::sql::db::ScratchUsage;
use crate::store::ledger::pairs::{PairHash, PairHashes, Pairs, hash_value};
use crate::table::{StoredTable, TableName, TableSpec};
use crate::value::ColumnType::{self, BigInt, Binary, Checksum};
use crate::value::{Row, Rows, Spool, Value};

/// The `side` values of ledger rows in the survey's query. They follow [`TARGET`] and [`SOURCE`].
const SETTLED: i64 = 2;
const SENT: i64 = 3;
const BATCH_ROWS: usize = 200;
const WORK_COLUMNS: [(&str, ColumnType); 5] =
    [("_id", BigInt), ("key_hash", Checksum), ("side", BigInt), ("row_hash", Checksum), ("sql", Binary)];

/// The state of one key on both sides.
#[derive(Default)]
pub struct KeyState {
    pub key: PairHash,
    /// The row checksums as of the last sync.
    pub base: PairHashes,
    /// The row checksums that the survey found.
    pub seen: PairHashes,
    /// The condition that finds the row on each side. Empty for a side that has no row.
    pub conditions: [Sql; 2],
}

fn hash(value: Value<'_>) -> Option<PairHash> {
    if let Value::Bytes(bytes) = value { bytes.try_into().ok() } else { None }
}

/// Restores a [`TablePair::key_condition`] that this run has written to its work table or to a spool.
fn restore_condition(text: &str) -> Sql {
    Sql::unchecked(text)
}

fn key_hash(row: Row<'_>) -> Result<PairHash> {
    hash(row.get(0)).ok_or_else(|| Error::damaged_ledger("a key of a two-way sync has no checksum"))
}

impl KeyState {
    pub fn has_changed(&self, side: usize) -> bool {
        self.seen[side] != self.base[side]
    }

    /// The unchanged side that must lose its row (`has_row`) or gain one, to match the other side.
    fn lagging_side(&self, has_row: bool) -> Option<usize> {
        [TARGET, SOURCE].into_iter().find(|&side| {
            self.seen[side].is_some() == has_row && self.seen[1 - side].is_some() != has_row && !self.has_changed(side)
        })
    }

    fn read(row: Row<'_>) -> Result<Self> {
        let pair = |first: usize| [hash(row.get(first)), hash(row.get(first + 1))];
        let conditions = [row.text(5)?, row.text(6)?].map(restore_condition);
        Ok(Self { key: key_hash(row)?, base: pair(1), seen: pair(3), conditions })
    }
}

/// Spools keys, to be read back in batches.
pub struct KeyQueue {
    spool: Spool,
    latest: Rows,
    pub count: u64,
}

impl Default for KeyQueue {
    fn default() -> Self {
        Self { spool: Spool::new(7), latest: Rows::new(7), count: 0 }
    }
}

impl KeyQueue {
    pub fn push(&mut self, state: &KeyState) -> Result<()> {
        self.count += 1;
        self.latest.push(Value::Bytes(&state.key));
        state.base.iter().chain(&state.seen).for_each(|hash| self.latest.push(hash_value(hash)));
        state.conditions.iter().for_each(|condition| self.latest.push(condition.as_str().into()));
        if self.latest.len() >= BATCH_ROWS { self.spool.push(self.latest.take()) } else { Ok(()) }
    }

    pub fn drain(mut self, mut on_batch: impl FnMut(Vec<KeyState>) -> Result<()>) -> Result<()> {
        self.spool.push(self.latest)?;
        self.spool.drain(|page| on_batch(page.iter().map(KeyState::read).collect::<Result<_>>()?))
    }
}

#[derive(Default)]
pub struct TableSurvey {
    pub writes: KeyQueue,
    pub deletes: KeyQueue,
    pub unchanged: u64,
    /// Each side's row count before the sync.
    pub before: [u64; 2],
    /// Each side's row count after the sync.
    pub after: [u64; 2],
    /// Each side's count of rows that exist both before and after.
    pub kept: [u64; 2],
}

pub fn survey(
    dbs: &mut Databases<'_>,
    pair: &TablePair,
    pairs: &Pairs<'_>,
    problems: &mut RowProblems,
) -> Result<TableSurvey> {
    let name = TableName::plain(&format!("xmlstage_work_{}_sides", pairs.feed_id));
    let spec = TableSpec::new(name, WORK_COLUMNS.map(|(name, column_type)| (name.to_owned(), column_type)).into());
    let scratch = dbs.target.create_scratch(&spec, ScratchUsage::Joined)?;
    let survey = hash_rows(dbs, &scratch, pair, problems).and_then(|()| compare(dbs, &scratch, pair, pairs, problems));
    dbs.target.drop_scratch(&scratch).and(survey)
}

/// Fills the work table with the checksums and the key condition of every row on both sides.
fn hash_rows(
    dbs: &mut Databases<'_>,
    scratch: &StoredTable,
    pair: &TablePair,
    problems: &mut RowProblems,
) -> Result<()> {
    let names = WORK_COLUMNS.map(|(name, _)| name);
    let mut id = 0_i64;
    for side in [TARGET, SOURCE] {
        let (query, types) = pair.select(side);
        let mut spool = Spool::new(names.len());
        let on_page = &mut |page: Rows| {
            let mut rows = Rows::new(names.len());
            for row in page.iter() {
                if !pair.has_whole_key(row) {
                    problems.add(pair.problem(side, row, Violation::new("key", "the key has no value")));
                    continue;
                }
                id += 1;
                rows.push_row(&[
                    id.into(),
                    Value::Bytes(&pair.key_hash(side, row)),
                    (side as i64).into(),
                    Value::Bytes(&pair.row_hash(side, row)),
                    Value::Bytes(pair.key_condition(side, row).as_str().as_bytes()),
                ]);
            }
            spool.push(rows)
        };
        dbs.on(side, |db| db.query(&query, &types, on_page))?;
        spool.drain(|rows| dbs.target.async_commit_transaction(|db| db.insert(scratch, &names, &rows)))?;
    }
    Ok(())
}

/// Merges both sides and the ledger, in the order of their key checksums.
fn compare(
    dbs: &mut Databases<'_>,
    scratch: &StoredTable,
    pair: &TablePair,
    pairs: &Pairs<'_>,
    problems: &mut RowProblems,
) -> Result<TableSurvey> {
    let [settled, sent] = pairs.queries([SETTLED, SENT]);
    let query = sql!(
        "SELECT key_hash, side, row_hash, \"sql\" FROM {work}
         UNION ALL {settled}
         UNION ALL {sent}
         ORDER BY 1",
        work = scratch.joined("s"),
        settled,
        sent,
    );
    let mut survey = TableSurvey::default();
    let mut duplicates: [KeyQueue; 2] = Default::default();
    let mut current: Option<KeyGroup> = None;
    let mut finish = |group: KeyGroup| match group.repeated {
        Some(side) => duplicates[side].push(&group.state),
        None => survey.add(group),
    };
    dbs.target.query(&query, &[Checksum, BigInt, Checksum, Binary], &mut |page| {
        page.iter().try_for_each(|row| {
            let key = key_hash(row)?;
            if let Some(group) = current.take_if(|group| group.state.key != key) {
                finish(group)?;
            }
            let group = current.get_or_insert_default();
            group.state.key = key;
            group.add(row)
        })
    })?;
    current.map_or(Ok(()), finish)?;
    for (side, keys) in duplicates.into_iter().enumerate() {
        let (select, types) = pair.select(side);
        let violation = Violation::new("key", format!("the {} has the key more than once", SIDE_NAMES[side]));
        keys.drain(|batch| {
            for state in batch {
                let query = sql!("{select} WHERE {}", state.conditions[side], select);
                if let Some(row) = dbs.on(side, |db| db.fetch(&db.engine.limited(&query, 1), &types))?.first() {
                    problems.add(pair.problem(side, row, violation.clone()));
                }
            }
            Ok(())
        })?;
    }
    Ok(survey)
}

/// Collects the rows of one key from both sides and the ledger.
#[derive(Default)]
struct KeyGroup {
    state: KeyState,
    sent: Option<PairHashes>,
    /// A side that has the key in several rows.
    repeated: Option<usize>,
}

impl KeyGroup {
    fn add(&mut self, row: Row<'_>) -> Result<()> {
        let hashes = [hash(row.get(2)), hash(row.get(3))];
        match (row.integer(1)?, row.get(3)) {
            (SETTLED, _) => self.state.base = hashes,
            (SENT, _) => self.sent = Some(hashes),
            (side, condition) => {
                let side = usize::from(side != 0);
                if std::mem::replace(&mut self.state.seen[side], hashes[0]).is_some() {
                    self.repeated = Some(side);
                }
                if let Value::Bytes(condition) = condition {
                    self.state.conditions[side] = restore_condition(&String::from_utf8_lossy(condition));
                }
            }
        }
        Ok(())
    }
}

impl TableSurvey {
    fn add(&mut self, group: KeyGroup) -> Result<()> {
        let KeyGroup { mut state, sent, .. } = group;
        // An earlier run ended between its two commits. The source's row shows whether the source committed.
        if let Some(sent) = sent.filter(|sent| sent[SOURCE] == state.seen[SOURCE]) {
            state.base = sent;
        }
        let loser = state.lagging_side(true);
        let gainer = state.lagging_side(false);
        for side in [TARGET, SOURCE] {
            let has_row = state.seen[side].is_some();
            self.before[side] += u64::from(has_row);
            self.kept[side] += u64::from(has_row && loser != Some(side));
            self.after[side] += u64::from((has_row && loser != Some(side)) || gainer == Some(side));
        }
        if state.seen == state.base && sent.is_none() {
            self.unchanged += 1;
            return Ok(());
        }
        if loser.is_some() { self.deletes.push(&state) } else { self.writes.push(&state) }
    }
}
