//! Finds the rows that must be rejected because another row is: a row that needs the unique value which the rejected
//! row would have released, or a row that refers to it. Chains are followed in memory: a pass per link is too slow.

use roaring::RoaringTreemap;

use super::row_check::RowCheck;
use crate::error::Result;
use crate::rows::Faults;
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::store::merge::job::Job;
use crate::store::merge::target::Target;
use crate::value::ColumnType::BigInt;

/// A rule that some rows satisfy only if other rows are written.
pub struct Dependency {
    /// A query for each dependent row's number and record, and the record of the row that it needs.
    pub edges: Sql,
    /// Reports the dependent rows if the rows that they need are rejected.
    pub check: RowCheck,
}

#[derive(Clone, Copy)]
struct DependentRow {
    /// The index of the [`Dependency`].
    dependency: usize,
    number: u64,
    record: u64,
    needed_record: u64,
}

/// Reports the rows that the next passes would find, one after another, once the rejected records are left out.
pub fn report_dependents(
    db: &mut Db,
    job: &Job<'_>,
    target: &Target<'_>,
    dependencies: &[Dependency],
    faults: &mut Faults,
) -> Result<()> {
    let rows = read_dependent_rows(db, dependencies)?;
    let mut failed_rows = vec![RoaringTreemap::new(); dependencies.len()];
    let mut rejected = faults.rejected.clone();
    let mut newly_rejected = rejected.clone();
    while !newly_rejected.is_empty() {
        let mut next = RoaringTreemap::new();
        for record in &newly_rejected {
            let first = rows.partition_point(|row| row.needed_record < record);
            let dependents = rows[first..].iter().take_while(|row| row.needed_record == record);
            for row in dependents.filter(|row| !rejected.contains(row.record)) {
                failed_rows[row.dependency].insert(row.number);
                next.insert(row.record);
            }
        }
        rejected.extend(&next);
        newly_rejected = next;
    }
    for (dependency, numbers) in dependencies.iter().zip(failed_rows).filter(|(_, numbers)| !numbers.is_empty()) {
        dependency.check.report_among(db, job, target, faults, |number| numbers.contains(number))?;
    }
    Ok(())
}

/// Sorts by the needed record. A row that could use either of two other rows is left to the next pass.
fn read_dependent_rows(db: &mut Db, dependencies: &[Dependency]) -> Result<Vec<DependentRow>> {
    let mut rows = Vec::new();
    for (dependency, Dependency { edges, .. }) in dependencies.iter().enumerate() {
        db.query(edges, &[BigInt; 3], &mut |page| {
            for row in page.iter() {
                // A row outside any record has NULL, and gets the ordinal 0, which no record has.
                let [record, needed_record] = [1, 2].map(|at| row.get(at).as_integer().map_or(0, i64::unsigned_abs));
                rows.push(DependentRow { dependency, number: row.count(0)?, record, needed_record });
            }
            Ok(())
        })?;
    }
    rows.sort_unstable_by_key(|row| (row.dependency, row.number));
    let by_row = rows.chunk_by(|left, right| (left.dependency, left.number) == (right.dependency, right.number));
    let mut rows: Vec<_> =
        by_row.filter(|edges| edges.len() == 1 && edges[0].record > 0).map(|edges| edges[0]).collect();
    rows.sort_unstable_by_key(|row| row.needed_record);
    Ok(rows)
}
