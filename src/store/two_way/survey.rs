//! Finds the keys whose rows are not as the last sync left them, with no lock taken on either table.

use super::databases::{Databases, RowProblems};
use super::pair::{PLACES, Pair, SOURCE, TARGET};
use crate::error::{Error, Result};
use crate::problem::Violation;
use crate::shape::table::{Table, TableName, TableSpec};
use crate::sql::db::Scratch;
use crate::store::ledger::pairs::{Hash, Hashes, Pairs, hash_value};
use crate::value::ColumnType::{BigInt, Binary, Checksum};
use crate::value::{Row, Rows, Spool, Value};

/// The kinds of row in the survey's query, after the two sides.
const SETTLED: i64 = 2;
const SENT: i64 = 3;
const BATCH_ROWS: usize = 200;

/// A key to look into.
#[derive(Default)]
pub struct Candidate {
    pub key: Hash,
    /// As the last sync left its rows, and as they were seen now.
    pub base: Hashes,
    pub seen: Hashes,
    /// The SQL that finds its row on each side that has one.
    pub conditions: [String; 2],
}

fn hash(value: Value<'_>) -> Option<Hash> {
    if let Value::Bytes(bytes) = value { bytes.try_into().ok() } else { None }
}

fn key_hash(row: Row<'_>) -> Result<Hash> {
    hash(row.get(0)).ok_or_else(|| Error::damaged_ledger("a key of a two-way sync has no checksum"))
}

impl Candidate {
    pub fn has_changed(&self, side: usize) -> bool {
        self.seen[side] != self.base[side]
    }

    /// The side that should lose its row, or gain one, since the other has.
    fn follower(&self, has_row: bool) -> Option<usize> {
        [TARGET, SOURCE].into_iter().find(|&side| {
            self.seen[side].is_some() == has_row && self.seen[1 - side].is_some() != has_row && !self.has_changed(side)
        })
    }

    fn read(row: Row<'_>) -> Result<Self> {
        let pair = |first: usize| [hash(row.get(first)), hash(row.get(first + 1))];
        let conditions = [row.text(5).to_owned(), row.text(6).to_owned()];
        Ok(Self { key: key_hash(row)?, base: pair(1), seen: pair(3), conditions })
    }
}

/// Candidates put aside, to be read back in batches.
pub struct Queue {
    spool: Spool,
    latest: Rows,
    pub count: u64,
}

impl Default for Queue {
    fn default() -> Self {
        Self { spool: Spool::new(7), latest: Rows::new(7), count: 0 }
    }
}

impl Queue {
    pub fn push(&mut self, candidate: &Candidate) -> Result<()> {
        self.count += 1;
        self.latest.push(Value::Bytes(&candidate.key));
        candidate.base.iter().chain(&candidate.seen).for_each(|hash| self.latest.push(hash_value(hash)));
        candidate.conditions.iter().for_each(|sql| self.latest.push(sql.as_str().into()));
        if self.latest.len() >= BATCH_ROWS { self.spool.push(self.latest.take()) } else { Ok(()) }
    }

    pub fn drain(mut self, mut each: impl FnMut(Vec<Candidate>) -> Result<()>) -> Result<()> {
        self.spool.push(self.latest)?;
        self.spool.drain(|page| each(page.iter().map(Candidate::read).collect::<Result<_>>()?))
    }
}

#[derive(Default)]
pub struct Survey {
    pub writes: Queue,
    pub deletes: Queue,
    pub unchanged: u64,
    /// Each side's rows now, and once it has followed the other.
    pub before: [u64; 2],
    pub after: [u64; 2],
    /// Those that it would have both times.
    pub kept: [u64; 2],
}

pub fn survey(dbs: &mut Databases<'_>, pair: &Pair, pairs: &Pairs<'_>, findings: &mut RowProblems) -> Result<Survey> {
    let columns = [("_id", BigInt), ("key_hash", Checksum), ("side", BigInt), ("row_hash", Checksum), ("sql", Binary)];
    let name = TableName::plain(&format!("xmlstage_work_{}_sides", pairs.feed_id));
    let spec = TableSpec::new(name, columns.iter().map(|&(name, own)| (name.to_owned(), own)).collect());
    let scratch = dbs.target.create_scratch(&spec, Scratch::Joined)?;
    let mut count = 0_i64;
    let mut survey = || {
        for side in [TARGET, SOURCE] {
            let ((sql, types), mut spool) = (pair.select(side), Spool::new(columns.len()));
            let each = &mut |page: Rows| {
                let mut rows = Rows::new(columns.len());
                for row in page.iter() {
                    if !pair.has_whole_key(row) {
                        findings.problem(pair.problem(side, row, Violation::new("key", "the key has no value")));
                        continue;
                    }
                    count += 1;
                    let (key, hash, condition) =
                        (pair.key_hash(side, row), pair.row_hash(side, row), pair.has_key(side, row));
                    let [key, hash, condition] = [&key, &hash, condition.as_bytes()].map(Value::Bytes);
                    rows.push_row(&[count.into(), key, (side as i64).into(), hash, condition]);
                }
                spool.push(rows)
            };
            dbs.on(side, |db| db.query(&sql, &types, each))?;
            spool.drain(|rows| {
                dbs.target.async_commit_transaction(|db| db.insert(&scratch, &columns.map(|(name, _)| name), &rows))
            })?;
        }
        compare(dbs, &scratch, pair, pairs, findings)
    };
    let survey = survey();
    dbs.target.drop_scratch(&scratch).and(survey)
}

/// Walks through both sides and the ledger together, in the order of their keys' checksums.
fn compare(
    dbs: &mut Databases<'_>,
    scratch: &Table,
    pair: &Pair,
    pairs: &Pairs<'_>,
    findings: &mut RowProblems,
) -> Result<Survey> {
    let [settled, sent] = pairs.queries([SETTLED, SENT]);
    let sql = format!(
        "SELECT key_hash, side, row_hash, \"sql\" FROM {}\nUNION ALL {settled}\nUNION ALL {sent}\nORDER BY 1",
        scratch.joined("s")
    );
    let (mut survey, mut open, mut repeated) = (Survey::default(), None::<Group>, [Queue::default(), Queue::default()]);
    let mut close = |group: Group| match group.repeated {
        Some(side) => repeated[side].push(&group.candidate),
        None => survey.take(group),
    };
    dbs.target.query(&sql, &[Checksum, BigInt, Checksum, Binary], &mut |page| {
        for row in page.iter() {
            let key = key_hash(row)?;
            open.take_if(|group| group.candidate.key != key).map(&mut close).transpose()?;
            open.get_or_insert_with(|| Group {
                candidate: Candidate { key, ..Candidate::default() },
                ..Group::default()
            })
            .add(row);
        }
        Ok(())
    })?;
    open.map(&mut close).transpose()?;
    for (side, keys) in repeated.into_iter().enumerate() {
        let (sql, types) = pair.select(side);
        let violation = Violation::new("key", format!("the {} has the key more than once", PLACES[side]));
        keys.drain(|batch| {
            batch.iter().try_for_each(|key| {
                let rows =
                    dbs.on(side, |db| db.fetch(&format!("{sql} WHERE {} LIMIT 1", key.conditions[side]), &types))?;
                rows.first().into_iter().for_each(|row| findings.problem(pair.problem(side, row, violation.clone())));
                Ok(())
            })
        })?;
    }
    Ok(survey)
}

/// All that is known of one key.
#[derive(Default)]
struct Group {
    candidate: Candidate,
    sent: Option<Hashes>,
    /// A side that has it in several rows.
    repeated: Option<usize>,
}

impl Group {
    fn add(&mut self, row: Row<'_>) {
        let hashes = [hash(row.get(2)), hash(row.get(3))];
        match (row.integer(1), row.get(3)) {
            (SETTLED, _) => self.candidate.base = hashes,
            (SENT, _) => self.sent = Some(hashes),
            (side, condition) => {
                let side = usize::from(side != 0);
                if std::mem::replace(&mut self.candidate.seen[side], hashes[0]).is_some() {
                    self.repeated = Some(side);
                }
                if let Value::Bytes(condition) = condition {
                    self.candidate.conditions[side] = String::from_utf8_lossy(condition).into_owned();
                }
            }
        }
    }
}

impl Survey {
    fn take(&mut self, Group { mut candidate, sent, .. }: Group) -> Result<()> {
        // A run ended between its two commits. The source shows whether its own went through.
        if let Some(sent) = sent.filter(|sent| sent[SOURCE] == candidate.seen[SOURCE]) {
            candidate.base = sent;
        }
        let (loser, gainer) = (candidate.follower(true), candidate.follower(false));
        for side in [TARGET, SOURCE] {
            let has_row = candidate.seen[side].is_some();
            self.before[side] += u64::from(has_row);
            self.kept[side] += u64::from(has_row && loser != Some(side));
            self.after[side] += u64::from((has_row && loser != Some(side)) || gainer == Some(side));
        }
        if candidate.seen == candidate.base && sent.is_none() {
            self.unchanged += 1;
            return Ok(());
        }
        if loser.is_some() { self.deletes.push(&candidate) } else { self.writes.push(&candidate) }
    }
}
