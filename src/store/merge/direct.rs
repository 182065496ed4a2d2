//! Writes mapped rows straight to a main table that cannot hold any of them yet, with no work table between.

use super::classify::Tallied;
use super::outcomes;
use super::pass::Pass;
use super::scratch::WORK;
use super::scratch::place::{LINE, NUMBER, SKIP};
use super::target::{State, Target};
use crate::error::Result;
use crate::shape::plan::{Mode, Source};
use crate::store::db::Db;
use crate::value::{Rows, Spool, Value};

pub struct Direct<'a> {
    target: &'a Target<'a>,
    load_id: i64,
    /// The main table's name for each value of a work row, with the load's id in the place of the line.
    names: Vec<&'a str>,
    pub tallied: Tallied,
    /// The rows that the table did not take.
    pub ignored: u64,
    /// What a state table would hold, if a later table needs to know.
    pub states: Spool,
}

impl<'a> Direct<'a> {
    /// `None` if the rows must be compared with stored ones.
    pub fn open(db: &mut Db, pass: &Pass<'a>, target: &'a Target<'a>) -> Result<Option<Self>> {
        let (job, plan) = (pass.job, target.plan);
        let mut lookups = plan.inputs.iter().flat_map(|input| &input.sources).filter_map(Source::lookup);
        if target.history.is_some() || lookups.any(|lookup| lookup.table == plan.name) {
            return Ok(None);
        }
        let are_all_new = match plan.mode {
            Mode::Append(_) => !target.needs_mirror(job.load) && plan.delete_missing().is_none(),
            Mode::Child { parent, .. } => {
                !job.targets[parent].is_users()
                    && pass.tallies[parent].of(State::Insert) == pass.tallies[parent].total()
            }
            _ => false,
        };
        if !are_all_new && db.count_up_to(&plan.name, 1)? > 0 {
            return Ok(None);
        }
        let own = WORK.into_iter().map(|name| match name {
            "_id" | "_pos" => name,
            "_line" => "_load_id",
            "_parent" => "_parent_id",
            "_hash" if target.has_checksums() => name,
            _ => "",
        });
        let names = own.chain(target.columns.iter().map(|column| column.name.as_str())).collect();
        let (tallied, states) = (Tallied::default(), Spool::new(outcomes::WIDTH));
        Ok(Some(Self { target, load_id: job.load.id, names, tallied, ignored: 0, states }))
    }

    pub fn write(&mut self, db: &mut Db, mut work: Rows) -> Result<()> {
        let mut states = Rows::new(outcomes::WIDTH);
        for index in 0..work.len() {
            let (number, skip) = (work.row(index).integer(NUMBER), work.row(index).integer(SKIP));
            let (id, state) = match skip {
                0 => (Value::Integer(self.target.id_base + number), State::Insert as i64),
                _ => (Value::Null, skip),
            };
            work.set(index, NUMBER, id);
            work.set(index, LINE, self.load_id.into());
            self.tallied.add(state, 1);
            if self.target.plan.is_referred_to {
                states.push_row(&[number.into(), id, state.into(), Value::Null]);
            }
        }
        work.retain(|row| row.integer(SKIP) == 0);
        self.states.push(states)?;
        self.ignored += work.len() as u64 - db.insert_counted(&self.target.table, &self.names, &work)?;
        Ok(())
    }

    /// Whether no two of the rows share a key.
    pub fn are_distinct(&self, db: &mut Db) -> Result<bool> {
        let (target, plan) = (self.target, self.target.plan);
        let key = plan.key().iter().map(|&index| target.columns[index].name.as_str());
        let identity: Vec<&str> = match plan.mode {
            Mode::Dimension => vec!["_hash"],
            _ if plan.key().is_empty() => return Ok(true),
            _ => target.link.iter().map(|link| link.name.as_str()).chain(key).collect(),
        };
        if self.tallied.of(State::Insert) < self.tallied.total() {
            return Ok(false);
        }
        let identity: Vec<String> = identity.into_iter().map(|name| target.table.at("m", name)).collect();
        let sql = format!(
            "SELECT 1 FROM {} WHERE m._load_id = {} GROUP BY {} HAVING count(*) > 1 LIMIT 1",
            target.table.joined("m"),
            self.load_id,
            identity.join(", ")
        );
        Ok(db.integer(&sql)?.is_none())
    }
}
