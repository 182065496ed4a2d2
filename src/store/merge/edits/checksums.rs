//! Works out the checksums of a table's stored rows again, over the columns that its plan now compares.

use crate::error::{Error, Result};
use crate::sql::db::Db;
use crate::store::merge::apply::journal;
use crate::store::merge::job::Job;
use crate::store::merge::target::Target;
use crate::value::{Checksum, ColumnType, Rows, Spool, Value};

pub fn recompute(db: &mut Db, job: &Job<'_>, target: &Target<'_>) -> Result<()> {
    let (part, _) =
        target.table.find("_hash").ok_or_else(|| Error::Usage(format!("{} has no _hash", target.plan.name)))?;
    let columns: Vec<_> = target.plan.checksummed().into_iter().map(|index| &target.columns[index]).collect();
    let outputs: String = columns.iter().map(|column| format!(", {}", target.stored_column(column))).collect();
    let types: Vec<ColumnType> = [ColumnType::BigInt, ColumnType::Checksum]
        .into_iter()
        .chain(columns.iter().map(|own| own.column_type))
        .collect();
    let sql = format!("SELECT m._id, {}{outputs}\nFROM {}", target.table.at("m", "_hash"), target.table.joined("m"));
    let (mut changed, mut checksum) = (Spool::new(2), Checksum::default());
    db.query(&sql, &types, &mut |page| {
        let mut rows = Rows::new(2);
        for row in page.iter() {
            let hash =
                checksum.of(columns.iter().zip(2..).map(|(column, place)| (column.name.as_str(), row.get(place))));
            if row.get(1) != Value::Bytes(&hash) {
                rows.push_row(&[row.get(0), Value::Bytes(&hash)]);
            }
        }
        changed.push(rows)
    })?;
    changed.drain(|rows| db.insert(&target.scratch.mirror, &["_id", "_hash"], &rows))?;
    journal::before_rehash(db, job, target)?;
    let assignment = [("_hash".to_owned(), "i._hash".to_owned())];
    let name = &target.table.parts[part].name;
    db.execute(&db.engine.update(name, &assignment, &target.scratch.mirror.joined("i"), "m._id = i._id"))?;
    db.clear_scratch(&target.scratch.mirror)
}
