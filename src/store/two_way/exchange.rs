//! Locks the rows of a batch of keys, decides in which direction each row is copied, and writes it.

use std::cmp::Ordering;
use std::collections::HashMap;

use super::databases::{Databases, RowProblems};
use super::pair::{SIDE_NAMES, SOURCE, SyncSide, TARGET, TablePair};
use super::survey::{KeyQueue, KeyState};
use crate::changes::Counts;
use crate::error::{Error, Result};
use crate::problem::{Problem, Violation};
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::sql::engine::ReadableColumn;
use crate::store::ledger::pairs::{PairHash, PairState, Pairs};
use crate::value::{Row, Rows};

/// An INSERT takes no further row once it has this size.
const STATEMENT_BYTES: usize = 256 << 10;

pub struct Exchange<'a> {
    pub pair: &'a TablePair,
    pub pairs: Pairs<'a>,
    pub load_id: i64,
    pub counts: [Counts; 2],
    /// The number of keys whose rows were edited while the sync ran.
    pub skipped: u64,
    /// The number of rows that a side did not store as they were written.
    pub altered: u64,
    /// Keys that a database refused, perhaps only because another row had to be written first.
    pub refused: KeyQueue,
}

/// One insert, update or delete on one side.
struct RowWrite<'a> {
    state: &'a KeyState,
    side: usize,
    /// The row that a problem names, and its side.
    shown_row: Row<'a>,
    shown_side: usize,
    /// The row on both sides, if both have it.
    rows: Option<[Row<'a>; 2]>,
    /// `None` for a delete.
    values: Option<Rows>,
    condition: Sql,
}

impl RowWrite<'_> {
    fn problem(&self, pair: &TablePair, violation: Violation) -> Problem {
        pair.problem(self.shown_side, self.shown_row, violation)
    }
}

/// A side's rows, indexed by the checksums of their keys.
struct LockedRows {
    rows: Rows,
    indexes: HashMap<PairHash, usize>,
}

impl LockedRows {
    fn get(&self, key: &PairHash) -> Option<Row<'_>> {
        self.indexes.get(key).map(|&index| self.rows.row(index))
    }
}

fn conflict(reason: &str) -> Violation {
    Violation::new("conflict", format!("conflict: {reason}"))
}

impl Exchange<'_> {
    /// Call within a transaction on both databases. A refused row is queued again, or on the last try reported.
    pub fn run(
        &mut self,
        dbs: &mut Databases<'_>,
        batch: &[KeyState],
        is_last_try: bool,
        problems: &mut RowProblems,
    ) -> Result<()> {
        let pair = self.pair;
        let mut lock = |side: usize| self.lock(dbs, side, batch.iter().map(|state| &state.conditions[side]));
        let locked = [lock(TARGET)?, lock(SOURCE)?];
        let mut entries = Vec::new();
        let mut writes = Vec::new();
        for state in batch {
            let rows = locked.each_ref().map(|locked| locked.get(&state.key));
            if [TARGET, SOURCE].map(|side| rows[side].map(|row| pair.row_hash(side, row))) != state.seen {
                self.skipped += 1;
                continue;
            }
            let Some((shown_side, shown_row)) = [SOURCE, TARGET].into_iter().find_map(|side| Some((side, rows[side]?)))
            else {
                entries.push(PairState { key: state.key, settled: state.seen, sent: None });
                continue;
            };
            match self.side_to_write(state, rows) {
                Err(reason) => problems.reject(pair.problem(shown_side, shown_row, conflict(reason))),
                Ok(None) => {
                    self.counts.iter_mut().for_each(|counts| counts.unchanged += 1);
                    entries.push(PairState { key: state.key, settled: state.seen, sent: None });
                }
                Ok(Some(side)) => match self.convert(dbs, side, rows[1 - side])? {
                    Err(problem) => problems.add(*problem),
                    Ok(values) => {
                        let condition = match &values {
                            Some(new) if rows[side].is_none() => pair.key_condition(side, new.row(0)),
                            _ => state.conditions[side].clone(),
                        };
                        let rows = rows[TARGET].zip(rows[SOURCE]).map(<[Row<'_>; 2]>::from);
                        writes.push(RowWrite { state, side, shown_row, shown_side, rows, values, condition });
                    }
                },
            }
        }
        for side in [TARGET, SOURCE] {
            let writes = writes.iter().filter(|write| write.side == side).collect();
            entries.extend(self.write(dbs, side, writes, is_last_try, problems)?);
        }
        self.pairs.save(dbs.target, self.load_id, &entries)
    }

    /// Converts the other side's row, if there is one, for `side`. The inner error is an inexact conversion.
    fn convert(
        &self,
        dbs: &mut Databases<'_>,
        side: usize,
        row: Option<Row<'_>>,
    ) -> Result<Result<Option<Rows>, Box<Problem>>> {
        let Some(row) = row else { return Ok(Ok(None)) };
        let values = match self.pair.convert(side, row) {
            Ok(values) => values,
            Err(problem) => return Ok(Err(problem)),
        };
        let SyncSide { engine, columns, .. } = &self.pair.sides[side];
        for (id, ReadableColumn { column, .. }) in
            columns.iter_enumerated().filter(|(_, readable)| readable.column.is_foreign)
        {
            let value = values.row(0).get(id);
            let text = sql!("CAST({} AS text)", engine.literal(value));
            let Some(would_change) = engine.would_change(&text, column) else { continue };
            // A value that cannot be cast at all is refused when it is written.
            let probe =
                |db: &mut Db| db.try_writing(|db| db.integer(&sql!("SELECT 1 WHERE {would_change}", would_change)));
            if dbs.on(side, probe)?.is_ok_and(|changed| changed.is_some()) {
                return Ok(Err(self.pair.problem(1 - side, row, column.fit_violation(value)).into()));
            }
        }
        Ok(Ok(Some(values)))
    }

    /// The side that must receive the other side's row, or `None` if they agree. The error describes a conflict.
    fn side_to_write(&self, state: &KeyState, rows: [Option<Row<'_>>; 2]) -> Result<Option<usize>, &'static str> {
        match ([TARGET, SOURCE].map(|side| state.has_changed(side)), rows) {
            _ if state.seen[TARGET] == state.seen[SOURCE] => Ok(None),
            ([false, false], _) => Ok(None),
            ([false, true], _) => Ok(Some(TARGET)),
            ([true, false], _) => Ok(Some(SOURCE)),
            (_, [None, _]) => Err("the row was deleted in the target and changed in the source"),
            (_, [_, None]) => Err("the row was deleted in the source and changed in the target"),
            (_, [Some(target), Some(source)]) => match self.pair.compare_versions([target, source]) {
                Ordering::Less => Ok(Some(TARGET)),
                Ordering::Greater => Ok(Some(SOURCE)),
                Ordering::Equal => Err("the row was changed on both sides, and neither has a newer version"),
            },
        }
    }

    /// Reads and locks the rows that meet any of `conditions`. An empty condition matches no row.
    fn lock<'c>(
        &self,
        dbs: &mut Databases<'_>,
        side: usize,
        conditions: impl Iterator<Item = &'c Sql>,
    ) -> Result<LockedRows> {
        let conditions = any_of(conditions.filter(|condition| !condition.is_empty()));
        let mut rows = Rows::new(1);
        if !conditions.is_empty() {
            let (select, types) = self.pair.select(side);
            let query =
                sql!("{select}\nWHERE {conditions}{}", self.pair.sides[side].engine.for_update(), select, conditions);
            rows = dbs.on(side, |db| db.fetch(&query, &types))?;
        }
        let indexes = rows.iter().map(|row| self.pair.key_hash(side, row)).zip(0_usize..).collect();
        Ok(LockedRows { rows, indexes })
    }

    /// Locks the rows to delete that are still referenced, since a foreign key might cascade to rows that must stay.
    fn referenced_deletes(&self, dbs: &mut Databases<'_>, side: usize, writes: &[&RowWrite<'_>]) -> Result<LockedRows> {
        let referrers = Sql::join(&self.pair.sides[side].referrers, " OR ");
        let deletes = any_of(writes.iter().filter(|write| write.values.is_none()).map(|write| &write.condition));
        let needs_check = !referrers.is_empty() && !deletes.is_empty();
        let condition = needs_check.then(|| sql!("({deletes}) AND ({referrers})", deletes, referrers));
        self.lock(dbs, side, condition.iter())
    }

    /// Applies the writes of one side, and returns their ledger entries.
    fn write(
        &mut self,
        dbs: &mut Databases<'_>,
        side: usize,
        mut writes: Vec<&RowWrite<'_>>,
        is_last_try: bool,
        problems: &mut RowProblems,
    ) -> Result<Vec<PairState>> {
        let pair = self.pair;
        let count = writes.len();
        let new = writes.iter().filter(|write| write.state.seen[side].is_none());
        let inserted_meanwhile = self.lock(dbs, side, new.map(|write| &write.condition))?;
        writes.retain(|write| inserted_meanwhile.get(&write.state.key).is_none());
        self.skipped += (count - writes.len()) as u64;
        let referenced = self.referenced_deletes(dbs, side, &writes)?;
        for write in writes.extract_if(.., |write| referenced.get(&write.state.key).is_some()) {
            if is_last_try {
                let reason = format!(
                    "the row was deleted in the {}, but rows in the {} refer to it",
                    SIDE_NAMES[1 - side],
                    SIDE_NAMES[side]
                );
                problems.reject(write.problem(pair, conflict(&reason)));
            } else {
                self.refused.push(write.state)?;
            }
        }
        if !writes.is_empty() && dbs.on(side, |db| db.try_execute_all(&statements(pair, &writes)))?.is_some() {
            for write in std::mem::take(&mut writes) {
                match dbs.on(side, |db| db.try_execute_all(&statements(pair, &[write])))? {
                    None => writes.push(write),
                    Some(reason) if is_last_try => {
                        problems.add(write.problem(pair, Violation::new("database", reason)))
                    }
                    Some(_) => self.refused.push(write.state)?,
                }
            }
        }
        // A trigger may have changed what was written, which the next sync must not take for an edit.
        let stored = writes.iter().filter(|write| write.values.is_some());
        let written = self.lock(dbs, side, stored.map(|write| &write.condition))?;
        writes.iter().map(|write| self.record(write, written.get(&write.state.key))).collect()
    }

    /// Counts a finished write, and returns its ledger entry. `stored` is the row as it was read back.
    fn record(&mut self, write: &RowWrite<'_>, stored: Option<Row<'_>>) -> Result<PairState> {
        let RowWrite { state, side, .. } = *write;
        let mut hashes = state.seen;
        hashes[side] = stored.map(|row| self.pair.row_hash(side, row));
        match (state.seen[side], hashes[side]) {
            (_, None) if write.values.is_some() => {
                let lost = Violation::new("key", "the row cannot be found again once it is written");
                return Err(Error::Data(write.problem(self.pair, lost).describe("--two-way")));
            }
            (_, None) => self.counts[side].deleted += 1,
            (None, _) => self.counts[side].inserted += 1,
            _ => self.counts[side].updated += 1,
        }
        self.altered += u64::from(hashes[TARGET] != hashes[SOURCE]);
        let (settled, sent) = if side == SOURCE { (state.base, Some(hashes)) } else { (hashes, None) };
        Ok(PairState { key: state.key, settled, sent })
    }
}

/// `(a) OR (b)`, or no text if there are no conditions.
fn any_of<'a>(conditions: impl Iterator<Item = &'a Sql>) -> Sql {
    Sql::join(conditions.map(|condition| sql!("({condition})", condition)), " OR ")
}

/// Deletes and updates come first, followed by multi-row inserts.
fn statements(pair: &TablePair, writes: &[&RowWrite<'_>]) -> Vec<Sql> {
    let mut statements = Vec::new();
    let mut inserts: Vec<Sql> = Vec::new();
    for RowWrite { side, rows, values, condition, .. } in writes {
        let table = &pair.sides[*side];
        match (values, rows) {
            (None, _) => statements.push(sql!("DELETE FROM {} WHERE {condition}", table.name, condition)),
            (Some(values), Some(rows)) => statements.push(pair.update(*side, values.row(0), *rows, condition)),
            (Some(values), None) => {
                let tuple = table.tuple(values.row(0));
                match inserts.last_mut() {
                    Some(insert) if insert.as_str().len() + tuple.as_str().len() < STATEMENT_BYTES => {
                        insert.push(sql!(",\n{tuple}", tuple));
                    }
                    _ => inserts.push(table.insert(&tuple)),
                }
            }
        }
    }
    [statements, inserts].concat()
}
