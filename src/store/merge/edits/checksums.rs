//! Recomputes the checksums of a table's stored rows, over the columns that the plan now compares.

use crate::error::{Error, Result};
use crate::shape::plan::PLACEHOLDER_HASH;
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::store::merge::apply::journal;
use crate::store::merge::job::Job;
use crate::store::merge::target::Target;
use crate::value::{Checksum, ColumnType, Rows, Spool, Value};

pub fn recompute(db: &mut Db, job: &Job<'_>, target: &Target<'_>) -> Result<()> {
    let (part, _) =
        target.table.find("_hash").ok_or_else(|| Error::Usage(format!("{} has no _hash", target.plan.name)))?;
    let columns: Vec<_> = target.plan.checksummed_columns().into_iter().map(|column| &target.columns[column]).collect();
    let mut outputs = vec![sql!("m._id"), target.stored_value("_hash")];
    outputs.extend(columns.iter().map(|column| target.stored_column(column)));
    let mut types = vec![ColumnType::BigInt, ColumnType::Checksum];
    types.extend(columns.iter().map(|column| column.column_type));
    let query = sql!("SELECT {}\nFROM {}", Sql::list(outputs), target.stored_rows());
    let mut changed = Spool::new(2);
    let mut checksum = Checksum::default();
    db.query(&query, &types, &mut |page| {
        let mut rows = Rows::new(2);
        for row in page.iter() {
            let hash = checksum
                .of(columns.iter().zip(2_usize..).map(|(column, place)| (column.name.as_str(), row.get(place))));
            if ![hash, PLACEHOLDER_HASH].iter().any(|known| row.get(1) == Value::Bytes(known)) {
                rows.push_row(&[row.get(0), Value::Bytes(&hash)]);
            }
        }
        changed.push(rows)
    })?;
    changed.drain(|rows| db.insert(&target.workspace.stored_hashes, &["_id", "_hash"], &rows))?;
    journal::before_rehash(db, job, target)?;
    let assignment = [("_hash".to_owned(), sql!("i._hash"))];
    let name = &target.table.parts[part].name;
    db.execute(&db.engine.update(
        name,
        &assignment,
        &target.workspace.stored_hashes.joined("i"),
        &sql!("m._id = i._id"),
    ))?;
    db.clear_scratch(&target.workspace.stored_hashes)
}
