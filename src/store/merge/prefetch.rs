//! Reads the staged rows of a large load on a second connection, while the first works on earlier tables.

use std::sync::mpsc::{self, Receiver};
use std::thread;

use super::pass::Job;
use super::read::Query;
use crate::error::Result;
use crate::shape::plan::Mode;
use crate::store::db::Db;
use crate::value::{ColumnType, Spool};

/// With fewer staged rows, a connection costs more than it saves.
const MANY_ROWS: u64 = 20_000;
const QUERIES_AHEAD: usize = 4;

/// The results, in the order of the plan's inputs.
#[derive(Default)]
pub struct Prefetcher(Option<Receiver<Spool>>);

impl Prefetcher {
    pub fn start(db: &mut Db, job: &Job<'_>) -> Result<Self> {
        let tables = job.plan.tables.iter().filter(|table| !matches!(table.mode, Mode::Copy { .. }));
        let queries = tables.flat_map(|table| &table.inputs).filter_map(|input| Query::new(job, input));
        if job.staged.tally.rows() < MANY_ROWS {
            return Ok(Self(None));
        }
        let queries: Vec<(String, Vec<ColumnType>)> = queries.map(|query| (query.sql, query.types)).collect();
        let Some(url) = db.for_other_readers()?.filter(|_| queries.len() > 1) else { return Ok(Self(None)) };
        let ((sender, results), is_indexed) = (mpsc::sync_channel(QUERIES_AHEAD), job.staged.is_indexed);
        let reader = thread::Builder::new().spawn(move || -> Result<()> {
            let mut db = Db::connect(&url)?;
            db.expect_indexes(is_indexed)?;
            for (sql, types) in queries {
                if sender.send(db.spool(&sql, &types)?).is_err() {
                    break;
                }
            }
            Ok(())
        });
        Ok(Self(reader.ok().map(|_| results)))
    }

    /// The rows of the plan's next input. If the second connection has failed, `db` reads them.
    pub fn next(&self, db: &mut Db, query: &Query<'_>) -> Result<Spool> {
        self.0.as_ref().and_then(|results| results.recv().ok()).map_or_else(|| db.spool(&query.sql, &query.types), Ok)
    }
}
