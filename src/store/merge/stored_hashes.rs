//! Computes checksums for stored rows that have none, so that delivered rows can be matched by all their values.

use super::change_set::DeliveredExtent;
use super::job::Job;
use super::older_rows::OlderRows;
use super::strategy::Candidates;
use super::target::Target;
use crate::error::{Error, Result};
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::value::{Checksum, ColumnType, OpenRow, Rows, Spool, Value};

const COLUMNS: [&str; 3] = ["_id", "_target", "_hash"];

/// Fills the workspace's table of stored hashes with the stored rows that a delivered row could equal.
pub fn compute(db: &mut Db, job: &Job<'_>, target: &Target<'_>, extent: &DeliveredExtent) -> Result<()> {
    db.clear_scratch(&target.workspace.stored_hashes)?;
    let Some(is_candidate) = candidate_condition(job, target, extent)? else { return Ok(()) };
    let checksummed = target.plan.checksummed_columns();
    let columns = || checksummed.iter().map(|&column| &target.columns[column]).chain(&target.id);
    // The constant takes the place of the id in a table that has none.
    let outputs = Sql::list(columns().map(|column| target.read_stored(column)).chain([sql!("1")]));
    let types: Vec<ColumnType> = columns().map(|column| column.column_type).chain([ColumnType::BigInt]).collect();
    let query = sql!("SELECT {outputs} FROM {} WHERE {is_candidate}", target.stored_rows(), outputs, is_candidate);

    let mut hashes = Spool::new(COLUMNS.len());
    let mut checksum = Checksum::default();
    let mut number = 0_i64;
    let mut caster = job.caster();
    let mut values = OpenRow::default();
    let mut older = OlderRows::new(target);
    db.query(&query, &types, &mut |page| {
        let mut rows = Rows::new(COLUMNS.len());
        for row in page.iter() {
            values.reset(target.columns.len());
            for (offset, &column) in checksummed.iter().enumerate() {
                values.set(column, caster.normalize_stored(row.get(offset), &target.plan.columns[column]));
            }
            let values = values.view();
            let hash =
                checksum.of(checksummed.iter().map(|&column| (&*target.columns[column].name, values.get(column))));
            number += 1;
            older.note(number, hash, values);
            rows.push_row(&[number.into(), row.get(checksummed.len()), Value::Bytes(&hash)]);
        }
        hashes.push(rows)
    })?;
    let paired = older.pair(db, &hashes)?;
    hashes.drain(|mut rows| {
        for index in 0..rows.len() {
            if let Some(hash) = paired.get(&rows.row(index).integer(0)?) {
                rows.set(index, 2, Value::Bytes(hash));
            }
        }
        db.insert(&target.workspace.stored_hashes, &COLUMNS, &rows)
    })?;
    target.workspace.stored_hashes.parts.iter().try_for_each(|part| db.analyze(&part.name, &["_hash"]))
}

/// The condition on the target's `stored_rows`. `None` if no row can match.
fn candidate_condition(job: &Job<'_>, target: &Target<'_>, extent: &DeliveredExtent) -> Result<Option<Sql>> {
    let unpaired = || Error::internal(format_args!("the rows of {} are not matched by their values", target.plan.name));
    let condition = match &target.strategy.pairing().ok_or_else(unpaired)?.candidates {
        Candidates::All => sql!("1 = 1"),
        Candidates::OfLoads(loads) => sql!("m._load_id IN ({})", Sql::list(loads)),
        Candidates::Window => {
            let Some((watermark, lowest)) = target.plan.watermark().zip(extent.lowest) else { return Ok(None) };
            let text = watermark.text(lowest);
            let lowest = job.converter.convert(&text, watermark.floor_type(), &mut None);
            let lowest = lowest.map_err(|violation| Error::Data(violation.message))?;
            target.is_at_least(&watermark.columns, |name| target.stored_value(name), &target.engine.literal(lowest))
        }
    };
    Ok(Some(Sql::all([condition].into_iter().chain(target.stored_is_live()))))
}
