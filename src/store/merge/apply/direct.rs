//! Writes work rows straight to a main table that cannot hold any of them yet, bypassing the work table.

use crate::error::Result;
use crate::rows::{STATE_WIDTH, State, StateCounts};
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::store::merge::strategy::Matching;
use crate::store::merge::target::Target;
use crate::store::merge::workspace::{WORK_COLUMNS, work};
use crate::value::{Rows, Spool, Value};

pub struct DirectWriter<'a> {
    target: &'a Target<'a>,
    /// The main table's name for each value of a work row.
    names: Vec<&'a str>,
    pub counts: StateCounts,
    /// How many rows the table silently ignored.
    pub ignored: u64,
    /// What a state table would hold, kept only if a later table refers to this one.
    pub states: Spool,
}

impl<'a> DirectWriter<'a> {
    pub fn new(target: &'a Target<'a>) -> Self {
        let system = WORK_COLUMNS.into_iter().map(|name| match name {
            "_id" | "_pos" => name,
            "_load" => "_load_id",
            "_parent" => "_parent_id",
            "_hash" if target.strategy.stores_checksums => name,
            _ => "",
        });
        let names = system.chain(target.columns.iter().map(|column| column.name.as_str())).collect();
        Self { target, names, counts: StateCounts::default(), ignored: 0, states: Spool::new(STATE_WIDTH) }
    }

    /// `on_row` receives each row's load and state.
    pub fn write(&mut self, db: &mut Db, mut rows: Rows, on_row: &mut impl FnMut(i64, State)) -> Result<()> {
        for index in 0..rows.len() {
            let number = rows.row(index).integer(work::NUMBER)?;
            let (id, state) = match rows.row(index).integer(work::SKIP)? {
                0 => (Value::Integer(self.target.id_base + number), State::Insert),
                skip => (Value::Null, State::from_number(skip)?),
            };
            rows.set(index, work::NUMBER, id);
            self.counts.add(state, 1);
            on_row(rows.row(index).integer(work::LOAD)?, state);
            if self.target.plan.is_referred_to {
                self.states.push_row(&[number.into(), id, (state as i64).into(), Value::Null])?;
            }
        }
        if self.counts.of(State::Insert) < self.counts.total() {
            rows.retain(|row| row.get(work::SKIP).as_integer() == Some(0));
        }
        self.ignored += rows.len() as u64 - db.insert_counted(&self.target.table, &self.names, &rows)?;
        Ok(())
    }

    /// Whether no two of the rows share a key.
    pub fn are_distinct(&self, db: &mut Db) -> Result<bool> {
        let target = self.target;
        let key = target.plan.key().iter().map(|&column| target.columns[column].name.as_str());
        let identity: Vec<&str> = match target.strategy.matching {
            Matching::Checksum => vec!["_hash"],
            Matching::Key => target.link.iter().map(|link| link.name.as_str()).chain(key).collect(),
            _ => return Ok(true),
        };
        if self.counts.of(State::Insert) < self.counts.total() {
            return Ok(false);
        }
        let has_duplicates = db.exists(&sql!(
            "SELECT 1 FROM {stored} WHERE m._id >= {first_id} GROUP BY {identity} HAVING count(*) > 1",
            stored = target.stored_rows(),
            first_id = target.id_base + 1,
            identity = Sql::list(identity.into_iter().map(|name| target.stored_value(name))),
        ))?;
        Ok(!has_duplicates)
    }
}
