//! Compares delivered rows with the versions at which their keys were deleted.

use std::cmp::Ordering;

use super::KeyVerdicts;
use super::history::{Subjects, VersionHistory};
use super::scan::{ColumnScan, ScannedColumns};
use crate::error::Result;
use crate::rows::Version;
use crate::sql::db::Db;
use crate::value::Digest;

/// Returns the verdicts for each input of rows, or none if no key has been deleted with a version.
pub(super) fn survey(db: &mut Db, scan: &mut ColumnScan<'_, '_>) -> Result<Vec<KeyVerdicts>> {
    let table = scan.target.plan;
    let history = VersionHistory { job: scan.job, table };
    if table.version().is_empty() || history.is_empty(db)? {
        return Ok(Vec::new());
    }
    let columns = [table.key(), table.version()].concat();
    let mut subjects = Subjects::new(table);
    let mut by_input = Vec::new();
    for (index, input) in table.inputs.iter().enumerate().take_while(|(_, input)| !input.is_delete) {
        let mut verdicts = KeyVerdicts::default();
        scan.run(db, ScannedColumns { input: index, stream: &input.rows, columns: &columns }, |db, rows| {
            let keys: Vec<Digest> = rows.iter().map(|row| subjects.key(row.values)).collect();
            let deletes = history.find(db, &keys)?;
            for (row, key) in rows.iter().zip(&keys) {
                let Some(deleted) = deletes.get(key) else { continue };
                match Version::of_row(table.version(), row.values).cmp(deleted) {
                    Ordering::Less => verdicts.older.insert(row.serial),
                    Ordering::Greater => verdicts.newer.insert(row.serial),
                    // As between two rows, the later of two equal versions wins.
                    Ordering::Equal => continue,
                };
            }
            Ok(())
        })?;
        by_input.push(verdicts);
    }
    Ok(by_input)
}
