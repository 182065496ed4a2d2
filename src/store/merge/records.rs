//! The ordinals of a load's staged records, by which the ledger knows those that are set aside.

use super::pass::Job;
use super::select::Select;
use crate::error::Result;
use crate::store::db::Db;
use crate::store::ledger::rejects;
use crate::value::ColumnType::BigInt;

#[derive(Debug, Clone, Copy)]
pub struct Record {
    /// The staged id of its row.
    pub id: i64,
    /// Its place among the file's records, from 1.
    pub ordinal: u64,
    /// Staging has set it aside.
    pub is_set_aside: bool,
}

/// Visits the records in the order of the file. A retry has only those that were outstanding.
pub fn each(db: &mut Db, job: &Job<'_>, mut visit: impl FnMut(Record)) -> Result<()> {
    let set_aside = rejects::ordinals(db, job.load.id)?;
    let candidates: Box<dyn Iterator<Item = u64>> = match job.load.retry_of {
        Some(_) => Box::new(rejects::outstanding(db, job.load)?.into_keys()),
        None => Box::new(1_u64..),
    };
    let mut loaded_ordinals = candidates.filter(|ordinal| set_aside.binary_search(ordinal).is_err());
    let mut set_aside_ordinals = set_aside.iter().copied();
    let staged = job.staged.with_set_aside();
    let queries = job.plan.records.iter().filter_map(|route| {
        let (depth, select) = (route.depth(), Select::new(&staged, route)?);
        Some(format!("SELECT r{depth}._id, r{depth}._load_id {}", select.source()))
    });
    let queries: Vec<String> = queries.collect();
    if queries.is_empty() {
        return Ok(());
    }
    db.expect_indexes(job.staged.is_indexed)?;
    db.query(&format!("{}\nORDER BY 1", queries.join("\nUNION ALL ")), &[BigInt, BigInt], &mut |page| {
        for row in page.iter() {
            let is_set_aside = row.integer(1) < 0;
            if let Some(ordinal) = if is_set_aside { set_aside_ordinals.next() } else { loaded_ordinals.next() } {
                visit(Record { id: row.integer(0), ordinal, is_set_aside });
            }
        }
        Ok(())
    })
}
