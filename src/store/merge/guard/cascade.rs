//! A row that is set aside may take others with it: one that wanted the unique value which it would have given up, or
//! one that refers to it. They are followed here in memory, since a pass for each link of a chain would take for ever.

use roaring::RoaringTreemap;

use super::breach::Breach;
use crate::error::Result;
use crate::rows::Faults;
use crate::sql::db::Db;
use crate::store::merge::job::Job;
use crate::store::merge::target::Target;
use crate::value::ColumnType::BigInt;
use crate::value::Row;

/// A rule that some rows keep only if others are written.
pub struct Dependency {
    /// A query for each such row's number and record, and the record of the row that it needs.
    pub edges: String,
    /// What it breaks otherwise.
    pub breach: Breach,
}

#[derive(Clone, Copy)]
struct Edge {
    needed_record: u64,
    dependency: usize,
    number: u64,
    record: u64,
}

/// Reports the rows that the next passes would find, one after another, once the rejected records are left out.
pub fn follow(
    db: &mut Db,
    job: &Job<'_>,
    target: &Target<'_>,
    dependencies: &[Dependency],
    faults: &mut Faults,
) -> Result<()> {
    let edges = read_edges(db, dependencies)?;
    let (mut rejected, mut fallen) = (faults.rejected.clone(), vec![RoaringTreemap::new(); dependencies.len()]);
    let mut latest = rejected.clone();
    while !latest.is_empty() {
        let mut next = RoaringTreemap::new();
        for record in &latest {
            let first = edges.partition_point(|edge| edge.needed_record < record);
            let dependents = edges[first..].iter().take_while(|edge| edge.needed_record == record);
            for edge in dependents.filter(|edge| !rejected.contains(edge.record)) {
                fallen[edge.dependency].insert(edge.number);
                next.insert(edge.record);
            }
        }
        rejected.extend(&next);
        latest = next;
    }
    for (dependency, numbers) in dependencies.iter().zip(fallen).filter(|(_, numbers)| !numbers.is_empty()) {
        dependency.breach.report_among(db, job, target, faults, |number| numbers.contains(number))?;
    }
    Ok(())
}

/// By the record that is needed. A row that either of two others would do for is left to the next pass.
fn read_edges(db: &mut Db, dependencies: &[Dependency]) -> Result<Vec<Edge>> {
    let mut edges = Vec::new();
    for (dependency, own) in dependencies.iter().enumerate() {
        db.query(&own.edges, &[BigInt; 3], &mut |page| {
            let edge = |row: Row<'_>| Edge {
                needed_record: row.count(2),
                dependency,
                number: row.count(0),
                record: row.count(1),
            };
            edges.extend(page.iter().map(edge));
            Ok(())
        })?;
    }
    edges.sort_unstable_by_key(|edge| (edge.dependency, edge.number));
    let of_rows = edges.chunk_by(|own, other| (own.dependency, own.number) == (other.dependency, other.number));
    let mut sole: Vec<Edge> = of_rows.filter(|own| own.len() == 1 && own[0].record > 0).map(|own| own[0]).collect();
    sole.sort_unstable_by_key(|edge| edge.needed_record);
    Ok(sole)
}
