//! Checksums for stored rows that have none, so that delivered rows can be matched with them by all their values.

use super::edits::OlderRows;
use super::fill::Filled;
use super::pass::Job;
use super::read::Caster;
use super::target::Target;
use crate::error::Result;
use crate::shape::plan::Mode;
use crate::store::db::Db;
use crate::store::sql::id_list;
use crate::value::{Checksum, ColumnType, OpenRow, Rows, Spool, Value};

/// Fills the mirror with the stored rows that a delivered one could equal.
pub fn reflect(db: &mut Db, job: &Job<'_>, target: &Target<'_>, filled: &Filled) -> Result<()> {
    db.clear_scratch(&target.mirror)?;
    let Some(condition) = candidates(job, target, filled) else { return Ok(()) };
    let checksummed = target.checksummed();
    let columns = || checksummed.iter().map(|&index| &target.columns[index]).chain(&target.id);
    let read = |column| db.engine.read(&target.stored_column(column), column);
    let outputs: Vec<String> = columns().map(read).chain(["1".to_owned()]).collect();
    let types: Vec<ColumnType> = columns().map(|column| column.column_type).chain([ColumnType::BigInt]).collect();
    let sql = format!("SELECT {}\nFROM {} WHERE {condition}", outputs.join(", "), target.table.joined("m"));
    let (mut spool, mut checksum, mut count) = (Spool::new(3), Checksum::default(), 0_i64);
    let (mut caster, mut values) = (Caster::new(job.staged.converter, job.settings), OpenRow::default());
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
        db.insert(&target.mirror, &["_id", "_target", "_hash"], &rows)
    })?;
    target.mirror.parts.iter().try_for_each(|part| db.analyze(&part.name, &["_hash"]))
}

/// The condition on the stored rows `m`. `None` if no row can match.
fn candidates(job: &Job<'_>, target: &Target<'_>, filled: &Filled) -> Option<String> {
    let stored = |name: &str| target.table.at("m", name);
    let earlier_loads: Vec<i64> = job.load.repeat_of.iter().chain(&target.earlier_tries).copied().collect();
    let condition = match target.plan.watermark() {
        Some(watermark) => {
            let lowest = watermark.text(filled.lowest?);
            let lowest =
                job.staged.converter.convert(&lowest, watermark.floor_type(), &mut None).unwrap_or(Value::Null);
            target.is_at_least(&watermark.columns, stored, &target.engine.literal(lowest))
        }
        None if filled.rows == 0 => return None,
        None if !earlier_loads.is_empty() && !target.is_users() && !matches!(target.plan.mode, Mode::Dimension) => {
            format!("m._load_id IN ({})", id_list(earlier_loads))
        }
        None => "1 = 1".to_owned(),
    };
    Some(if target.marks_deletion() { format!("{condition} AND {} IS NULL", stored("_deleted_at")) } else { condition })
}

/// The mirror for a FROM clause, with the alias `m` and equal rows ranked.
pub fn ranked(job: &Job<'_>, target: &Target<'_>) -> String {
    let (order, mirror) = (direction(job, target), target.mirror.joined("i"));
    format!(
        "(SELECT _id, _target, _hash, row_number() OVER (PARTITION BY _hash ORDER BY _target {order}) AS _rank FROM {mirror}) AS m"
    )
}

/// Equal rows are paired from the first on; but from the last where they are sought among those that an earlier load appended.
pub fn direction(job: &Job<'_>, target: &Target<'_>) -> &'static str {
    let was_appended = job.load.repeat_of.is_some() || !target.earlier_tries.is_empty();
    if was_appended && !matches!(target.plan.mode, Mode::Dimension) { "DESC" } else { "ASC" }
}
