//! Checksums for stored rows that have none, so that delivered rows can be matched with them by all their values.

use super::change_set::Extent;
use super::job::Job;
use super::older_rows::OlderRows;
use super::strategy::{Candidates, PairOrder, Pairing};
use super::target::Target;
use crate::error::{Error, Result};
use crate::sql::db::Db;
use crate::sql::id_list;
use crate::value::{Checksum, ColumnType, OpenRow, Rows, Spool, Value};

/// Fills the mirror with the stored rows that a delivered one could equal.
pub fn reflect(db: &mut Db, job: &Job<'_>, target: &Target<'_>, extent: &Extent) -> Result<()> {
    db.clear_scratch(&target.scratch.mirror)?;
    let Some(condition) = candidates(job, target, extent)? else { return Ok(()) };
    let checksummed = target.plan.checksummed();
    let columns = || checksummed.iter().map(|&index| &target.columns[index]).chain(&target.id);
    let read = |column| db.engine.read(&target.stored_column(column), column);
    let outputs: Vec<String> = columns().map(read).chain(["1".to_owned()]).collect();
    let types: Vec<ColumnType> = columns().map(|column| column.column_type).chain([ColumnType::BigInt]).collect();
    let sql = format!("SELECT {}\nFROM {} WHERE {condition}", outputs.join(", "), target.table.joined("m"));
    let (mut spool, mut checksum, mut count) = (Spool::new(3), Checksum::default(), 0_i64);
    let (mut caster, mut values) = (job.caster(), OpenRow::default());
    let mut older = OlderRows::new(target);
    db.query(&sql, &types, &mut |page| {
        let mut rows = Rows::new(3);
        for row in page.iter() {
            values.reset(target.columns.len());
            for (place, &index) in checksummed.iter().enumerate() {
                values.set(index, caster.respell(row.get(place), &target.plan.columns[index]));
            }
            let named =
                checksummed.iter().map(|&index| (target.columns[index].name.as_str(), values.view().get(index)));
            let hash = checksum.of(named);
            count += 1;
            older.note(count, hash, values.view());
            rows.push_row(&[count.into(), row.get(checksummed.len()), Value::Bytes(&hash)]);
        }
        spool.push(rows)
    })?;
    let paired = older.pair(db, &spool)?;
    spool.drain(|mut rows| {
        for index in 0..rows.len() {
            if let Some(hash) = paired.get(&rows.row(index).integer(0)) {
                rows.set(index, 2, Value::Bytes(hash));
            }
        }
        db.insert(&target.scratch.mirror, &["_id", "_target", "_hash"], &rows)
    })?;
    target.scratch.mirror.parts.iter().try_for_each(|part| db.analyze(&part.name, &["_hash"]))
}

/// The condition on the stored rows `m`. `None` if no row can match.
fn candidates(job: &Job<'_>, target: &Target<'_>, extent: &Extent) -> Result<Option<String>> {
    let stored = |name: &str| target.table.at("m", name);
    let unpaired = || Error::internal(format_args!("the rows of {} are not matched by their values", target.plan.name));
    let condition = match &target.strategy.pairing().ok_or_else(unpaired)?.candidates {
        Candidates::All => "1 = 1".to_owned(),
        Candidates::OfLoads(loads) => format!("m._load_id IN ({})", id_list(loads.iter().copied())),
        Candidates::Window => {
            let Some((watermark, lowest)) = target.plan.watermark().zip(extent.lowest) else { return Ok(None) };
            let text = watermark.text(lowest);
            let lowest = job.converter.convert(&text, watermark.floor_type(), &mut None);
            let lowest = lowest.map_err(|violation| Error::Data(violation.message))?;
            target.is_at_least(&watermark.columns, stored, &target.engine.literal(lowest))
        }
    };
    Ok(Some(if target.marks_deletion {
        format!("{condition} AND {} IS NULL", stored("_deleted_at"))
    } else {
        condition
    }))
}

/// The mirror for a FROM clause, with the alias `m` and equal rows ranked.
pub fn ranked(target: &Target<'_>, pairing: &Pairing) -> String {
    let rank = format!("row_number() OVER (PARTITION BY _hash ORDER BY _target {})", direction(pairing));
    format!("(SELECT _id, _target, _hash, {rank} AS _rank FROM {}) AS m", target.scratch.mirror.joined("i"))
}

pub fn direction(pairing: &Pairing) -> &'static str {
    if pairing.order == PairOrder::FromLast { "DESC" } else { "ASC" }
}
