//! Writes work rows straight to a main table that cannot hold any of them yet, with no work table between.

use crate::error::Result;
use crate::rows::{STATE_WIDTH, State, StateCounts};
use crate::sql::db::Db;
use crate::store::merge::strategy::Matching;
use crate::store::merge::target::Target;
use crate::store::merge::workspace::{WORK, work};
use crate::value::{Rows, Spool, Value};

pub struct DirectWriter<'a> {
    target: &'a Target<'a>,
    /// The main table's name for each value of a work row.
    names: Vec<&'a str>,
    pub counts: StateCounts,
    /// The rows that the table did not take.
    pub ignored: u64,
    /// What a state table would hold, if a later table needs to know.
    pub states: Spool,
}

impl<'a> DirectWriter<'a> {
    pub fn new(target: &'a Target<'a>) -> Self {
        let own = WORK.into_iter().map(|name| match name {
            "_id" | "_pos" => name,
            "_load" => "_load_id",
            "_parent" => "_parent_id",
            "_hash" if target.strategy.stores_checksums => name,
            _ => "",
        });
        let names = own.chain(target.columns.iter().map(|column| column.name.as_str())).collect();
        Self { target, names, counts: StateCounts::default(), ignored: 0, states: Spool::new(STATE_WIDTH) }
    }

    /// `settled` hears of each row's load and state.
    pub fn write(&mut self, db: &mut Db, mut rows: Rows, settled: &mut impl FnMut(i64, State)) -> Result<()> {
        for index in 0..rows.len() {
            let number = rows.row(index).integer(work::NUMBER);
            let (id, state) = match rows.row(index).integer(work::SKIP) {
                0 => (Value::Integer(self.target.id_base + number), State::Insert),
                skip => (Value::Null, State::from_number(skip)?),
            };
            rows.set(index, work::NUMBER, id);
            self.counts.add(state, 1);
            settled(rows.row(index).integer(work::LOAD), state);
            if self.target.plan.is_referred_to {
                self.states.push_row(&[number.into(), id, (state as i64).into(), Value::Null])?;
            }
        }
        if self.counts.of(State::Insert) < self.counts.total() {
            rows.retain(|row| row.integer(work::SKIP) == 0);
        }
        self.ignored += rows.len() as u64 - db.insert_counted(&self.target.table, &self.names, &rows)?;
        Ok(())
    }

    /// Whether no two of the rows share a key.
    pub fn are_distinct(&self, db: &mut Db) -> Result<bool> {
        let target = self.target;
        let key = target.plan.key().iter().map(|&index| target.columns[index].name.as_str());
        let identity: Vec<&str> = match target.strategy.matching {
            Matching::Checksum => vec!["_hash"],
            Matching::Key => target.link.iter().map(|link| link.name.as_str()).chain(key).collect(),
            _ => return Ok(true),
        };
        if self.counts.of(State::Insert) < self.counts.total() {
            return Ok(false);
        }
        let identity: Vec<String> = identity.into_iter().map(|name| target.table.at("m", name)).collect();
        let (stored, first, identity) = (target.table.joined("m"), target.id_base + 1, identity.join(", "));
        let sql =
            format!("SELECT 1 FROM {stored} WHERE m._id >= {first} GROUP BY {identity} HAVING count(*) > 1 LIMIT 1");
        Ok(db.integer(&sql)?.is_none())
    }
}
