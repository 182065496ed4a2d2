//! Checksums for stored rows that have none, so that delivered rows can be matched with them by all their values.

use super::fill::Filled;
use super::pass::Job;
use super::target::Target;
use crate::db::Db;
use crate::error::Result;
use crate::plan::Mode;
use crate::value::{Checksum, ColumnType, Rows, Spool, Value};

/// Fills the mirror with the stored rows that a delivered one could equal.
pub fn reflect(db: &mut Db, job: &Job<'_>, target: &Target<'_>, filled: &Filled) -> Result<()> {
    db.clear_scratch(&target.mirror)?;
    let stored = |name: &str| target.table.at("m", name);
    let lowest = target.plan.watermark().and_then(|watermark| Some((watermark, watermark.text(filled.lowest?))));
    let condition = match (&lowest, job.load.repeat_of) {
        (Some((watermark, text)), _) => {
            let lowest = job.staged.converter.convert(text, watermark.floor_type(), &mut None).unwrap_or(Value::Null);
            format!("{} >= {}", target.first_of(&watermark.columns, stored), db.literal(lowest))
        }
        _ if target.plan.watermark().is_some() || filled.rows == 0 => return Ok(()),
        (None, Some(earlier)) if !target.is_users() && !matches!(target.plan.mode, Mode::Dimension) => {
            format!("m._load_id = {earlier}")
        }
        (None, _) => "1 = 1".to_owned(),
    };
    let live = if target.marks_deletion() { format!(" AND {} IS NULL", stored("_deleted_at")) } else { String::new() };
    let checksummed = target.checksummed();
    let columns = || checksummed.iter().map(|&index| &target.columns[index]).chain(&target.id);
    let outputs: Vec<String> =
        columns().map(|column| db.dialect.read(&stored(&column.name), column)).chain(["1".to_owned()]).collect();
    let types: Vec<ColumnType> = columns().map(|column| column.column_type).chain([ColumnType::BigInt]).collect();
    let (mut spool, mut checksum, mut count) = (Spool::new(3), Checksum::default(), 0_i64);
    db.query(
        &format!("SELECT {}\nFROM {} WHERE {condition}{live}", outputs.join(", "), target.table.joined("m")),
        &types,
        &mut |page| {
            let mut rows = Rows::new(3);
            for row in page.iter() {
                let hash = checksum.of(checksummed
                    .iter()
                    .enumerate()
                    .map(|(place, &index)| (target.columns[index].name.as_str(), row.get(place))));
                count += 1;
                rows.push_row(&[count.into(), row.get(checksummed.len()), Value::Bytes(&hash)]);
            }
            spool.push(rows)
        },
    )?;
    spool.drain(|rows| db.insert(&target.mirror, &["_id", "_target", "_hash"], &rows))?;
    target.mirror.parts.iter().try_for_each(|part| db.analyze(&part.name, &["_hash"]))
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
    if job.load.repeat_of.is_some() && !matches!(target.plan.mode, Mode::Dimension) { "DESC" } else { "ASC" }
}
