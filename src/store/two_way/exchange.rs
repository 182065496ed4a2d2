//! Locks the rows of a batch of keys, decides which way each goes, and writes it there.

use std::collections::HashMap;

use super::databases::{Databases, RowProblems};
use super::pair::{PLACES, Pair, SOURCE, Side, TARGET};
use super::survey::{Candidate, Queue};
use crate::changes::Counts;
use crate::error::{Error, Result};
use crate::problem::{Problem, Violation};
use crate::sql::db::Db;
use crate::sql::engine::Readable;
use crate::store::ledger::pairs::{Entry, Hash, Pairs};
use crate::value::{Row, Rows};

/// An INSERT takes no further row once it has this size.
const STATEMENT_BYTES: usize = 256 << 10;

pub struct Exchange<'a> {
    pub pair: &'a Pair,
    pub pairs: Pairs<'a>,
    pub load_id: i64,
    pub counts: [Counts; 2],
    /// Keys whose rows were edited while the sync ran.
    pub passed_over: u64,
    /// Rows that a side did not store as they were written.
    pub altered: u64,
    /// Keys that a database refused, perhaps only because another row had to be written first.
    pub refused: Queue,
}

/// One row for one side to take.
struct Write<'a> {
    candidate: &'a Candidate,
    side: usize,
    /// The side and the row that name it in a problem.
    named: (usize, Row<'a>),
    /// The row on both sides, if both have it.
    rows: Option<[Row<'a>; 2]>,
    /// `None` deletes it.
    values: Option<Rows>,
    condition: String,
}

/// A side's rows by the checksums of their keys.
struct Found(Rows, HashMap<Hash, usize>);

impl Found {
    fn get(&self, key: &Hash) -> Option<Row<'_>> {
        self.1.get(key).map(|&index| self.0.row(index))
    }
}

fn conflict(reason: &str) -> Violation {
    Violation::new("conflict", format!("conflict: {reason}"))
}

impl Exchange<'_> {
    /// Both databases are in a transaction. On the last try, a refusal is a problem.
    pub fn run(
        &mut self,
        dbs: &mut Databases<'_>,
        batch: &[Candidate],
        is_last_try: bool,
        findings: &mut RowProblems,
    ) -> Result<()> {
        let pair = self.pair;
        let mut lock = |side: usize| self.lock(dbs, side, batch.iter().map(|own| own.conditions[side].as_str()));
        let found = [lock(TARGET)?, lock(SOURCE)?];
        let (mut entries, mut writes) = (Vec::new(), Vec::new());
        for candidate in batch {
            let rows = found.each_ref().map(|found| found.get(&candidate.key));
            if [TARGET, SOURCE].map(|side| rows[side].map(|row| pair.row_hash(side, row))) != candidate.seen {
                self.passed_over += 1;
                continue;
            }
            let Some(named) = [SOURCE, TARGET].into_iter().find_map(|side| Some((side, rows[side]?))) else {
                entries.push(Entry { key: candidate.key, settled: candidate.seen, sent: None });
                continue;
            };
            match self.follower(candidate, rows) {
                Err(reason) => findings.set_aside(pair.problem(named.0, named.1, conflict(reason))),
                Ok(None) => {
                    self.counts.iter_mut().for_each(|counts| counts.unchanged += 1);
                    entries.push(Entry { key: candidate.key, settled: candidate.seen, sent: None });
                }
                Ok(Some(side)) => match self.convert(dbs, side, rows[1 - side])? {
                    Err(problem) => findings.problem(*problem),
                    Ok(values) => {
                        let new =
                            values.as_ref().filter(|_| rows[side].is_none()).map(|new| pair.has_key(side, new.row(0)));
                        let condition = new.unwrap_or_else(|| candidate.conditions[side].clone());
                        let rows = rows[TARGET].zip(rows[SOURCE]).map(<[Row<'_>; 2]>::from);
                        writes.push(Write { candidate, side, named, rows, values, condition });
                    }
                },
            }
        }
        for side in [TARGET, SOURCE] {
            let own = writes.iter().filter(|write| write.side == side).collect();
            entries.extend(self.write(dbs, side, own, is_last_try, findings)?);
        }
        self.pairs.save(dbs.target, self.load_id, &entries)
    }

    /// The other side's row, if it has one, as `side` takes it; or why `side` cannot take it exactly.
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
        let Side { engine, columns, .. } = &self.pair.sides[side];
        for (index, Readable { column, .. }) in columns.iter().enumerate() {
            let value = values.row(0).get(index);
            let text = || format!("CAST({} AS text)", engine.literal(value));
            let Some(would_change) = column.is_foreign.then(|| engine.would_change(&text(), column)).flatten() else {
                continue;
            };
            // A value that cannot be cast at all is refused when it is written.
            let probe = |db: &mut Db| db.try_writing(|db| db.integer(&format!("SELECT 1 WHERE {would_change}")));
            if dbs.on(side, probe)?.is_ok_and(|changed| changed.is_some()) {
                return Ok(Err(self.pair.problem(1 - side, row, column.unfit(value)).into()));
            }
        }
        Ok(Ok(Some(values)))
    }

    /// The side that is to take the other's row, if they differ; or why neither can.
    fn follower(&self, candidate: &Candidate, rows: [Option<Row<'_>>; 2]) -> Result<Option<usize>, &'static str> {
        match ([TARGET, SOURCE].map(|side| candidate.has_changed(side)), rows) {
            _ if candidate.seen[TARGET] == candidate.seen[SOURCE] => Ok(None),
            ([false, false], _) => Ok(None),
            ([false, true], _) => Ok(Some(TARGET)),
            ([true, false], _) => Ok(Some(SOURCE)),
            (_, [None, _]) => Err("the row was deleted in the target and changed in the source"),
            (_, [_, None]) => Err("the row was deleted in the source and changed in the target"),
            (_, [Some(target), Some(source)]) => match self.pair.compare_versions([target, source]) {
                std::cmp::Ordering::Less => Ok(Some(TARGET)),
                std::cmp::Ordering::Greater => Ok(Some(SOURCE)),
                std::cmp::Ordering::Equal => Err("the row was changed on both sides, and neither has a newer version"),
            },
        }
    }

    /// Reads rows as they are now, and keeps others from changing them.
    fn lock<'c>(
        &self,
        dbs: &mut Databases<'_>,
        side: usize,
        conditions: impl Iterator<Item = &'c str>,
    ) -> Result<Found> {
        let conditions: Vec<String> = conditions.filter(|sql| !sql.is_empty()).map(|sql| format!("({sql})")).collect();
        if conditions.is_empty() {
            return Ok(Found(Rows::new(1), HashMap::new()));
        }
        let (select, types) = self.pair.select(side);
        let sql = format!("{select}\nWHERE {}{}", conditions.join(" OR "), self.pair.sides[side].engine.for_update());
        let rows = dbs.on(side, |db| db.fetch(&sql, &types))?;
        let places = rows.iter().map(|row| self.pair.key_hash(side, row)).zip(0_usize..).collect();
        Ok(Found(rows, places))
    }

    /// The rows to be deleted whose foreign keys might cascade to rows that are to stay.
    fn still_referred_to(&self, dbs: &mut Databases<'_>, side: usize, writes: &[&Write<'_>]) -> Result<Found> {
        let referrers = self.pair.sides[side].referrers.join(" OR ");
        let deletes = writes.iter().filter(|write| write.values.is_none() && !referrers.is_empty());
        let deletes: Vec<String> = deletes.map(|write| format!("({})", write.condition)).collect();
        let condition = (!deletes.is_empty()).then(|| format!("({}) AND ({referrers})", deletes.join(" OR ")));
        self.lock(dbs, side, condition.as_deref().into_iter())
    }

    /// Returns what the ledger is to remember of the rows that were written.
    fn write(
        &mut self,
        dbs: &mut Databases<'_>,
        side: usize,
        mut writes: Vec<&Write<'_>>,
        is_last_try: bool,
        findings: &mut RowProblems,
    ) -> Result<Vec<Entry>> {
        let (pair, count) = (self.pair, writes.len());
        let new = writes.iter().filter(|write| write.candidate.seen[side].is_none());
        let arrived = self.lock(dbs, side, new.map(|write| write.condition.as_str()))?;
        writes.retain(|write| arrived.get(&write.candidate.key).is_none());
        self.passed_over += (count - writes.len()) as u64;
        let held = self.still_referred_to(dbs, side, &writes)?;
        for write in writes.extract_if(.., |write| held.get(&write.candidate.key).is_some()) {
            if is_last_try {
                let reason = format!(
                    "the row was deleted in the {}, but rows in the {} refer to it",
                    PLACES[1 - side],
                    PLACES[side]
                );
                findings.set_aside(pair.problem(write.named.0, write.named.1, conflict(&reason)));
            } else {
                self.refused.push(write.candidate)?;
            }
        }
        if !writes.is_empty() && dbs.on(side, |db| db.attempt(&self.statements(&writes)))?.is_some() {
            for write in std::mem::take(&mut writes) {
                match dbs.on(side, |db| db.attempt(&self.statements(&[write])))? {
                    None => writes.push(write),
                    Some(reason) if is_last_try => {
                        findings.problem(pair.problem(write.named.0, write.named.1, Violation::new("database", reason)))
                    }
                    Some(_) => self.refused.push(write.candidate)?,
                }
            }
        }
        // A trigger may have changed what was written, and that must not come back as an edit.
        let written = self.lock(
            dbs,
            side,
            writes.iter().filter(|write| write.values.is_some()).map(|write| write.condition.as_str()),
        )?;
        let entry = |&&Write { candidate, named, ref values, .. }: &&Write<'_>| {
            let (mut hashes, counts) = (candidate.seen, &mut self.counts[side]);
            hashes[side] = written.get(&candidate.key).map(|row| pair.row_hash(side, row));
            match (candidate.seen[side], hashes[side]) {
                (_, None) if values.is_some() => {
                    let lost = Violation::new("key", "the row cannot be found again once it is written");
                    return Err(Error::Data(pair.problem(named.0, named.1, lost).describe("--two-way")));
                }
                (_, None) => counts.deleted += 1,
                (None, _) => counts.inserted += 1,
                _ => counts.updated += 1,
            }
            self.altered += u64::from(hashes[TARGET] != hashes[SOURCE]);
            let (settled, sent) = if side == SOURCE { (candidate.base, Some(hashes)) } else { (hashes, None) };
            Ok(Entry { key: candidate.key, settled, sent })
        };
        writes.iter().map(entry).collect()
    }

    fn statements(&self, writes: &[&Write<'_>]) -> Vec<String> {
        let (pair, mut statements, mut inserts) = (self.pair, Vec::new(), Vec::<String>::new());
        for &&Write { side, rows, ref values, ref condition, .. } in writes {
            match (values.as_ref().map(|values| values.row(0)), rows) {
                (None, _) => statements.push(format!("DELETE FROM {} WHERE {condition}", pair.sides[side].name.sql())),
                (Some(values), Some(rows)) => statements.push(pair.update(side, values, rows, condition)),
                (Some(values), None) => match (pair.insert(side, values), inserts.last_mut()) {
                    ((_, row), Some(open)) if open.len() + row.len() < STATEMENT_BYTES => open.extend([",\n", &row]),
                    ((start, row), _) => inserts.push(start + &row),
                },
            }
        }
        [statements, inserts].concat()
    }
}
