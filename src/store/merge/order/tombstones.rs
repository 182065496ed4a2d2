//! Compares delivered rows with the versions at which their keys were deleted.

use std::cmp::Ordering;

use super::KeyVerdicts;
use super::history::{Subjects, VersionHistory};
use super::scan::{Projection, Scan};
use crate::error::Result;
use crate::rows::Version;
use crate::sql::db::Db;
use crate::value::Digest;

/// Gives the verdicts for each input that has rows, or none if no key has been deleted with a version.
pub(super) fn survey(db: &mut Db, scan: &mut Scan<'_, '_>) -> Result<Vec<KeyVerdicts>> {
    let table = scan.target.plan;
    let history = VersionHistory { job: scan.job, table };
    if table.version().is_empty() || history.is_empty(db)? {
        return Ok(Vec::new());
    }
    let columns = [table.key(), table.version()].concat();
    let mut subjects = Subjects::new(table);
    let mut all = Vec::new();
    for (index, input) in table.inputs.iter().enumerate().take_while(|(_, input)| !input.deletes) {
        let mut verdicts = KeyVerdicts::default();
        scan.run(db, Projection { input: index, stream: &input.rows, columns: &columns }, |db, rows| {
            let keys: Vec<Digest> = rows.iter().map(|row| subjects.key(row.values)).collect();
            let deletes = history.find(db, &keys)?;
            for (row, key) in rows.iter().zip(&keys) {
                let serials =
                    match deletes.get(key).map(|deleted| Version::of_row(table.version(), row.values).cmp(deleted)) {
                        Some(Ordering::Less) => &mut verdicts.older,
                        Some(Ordering::Greater) => &mut verdicts.newer,
                        // As between two rows, the later of two equal versions wins.
                        Some(Ordering::Equal) | None => continue,
                    };
                serials.insert(row.serial);
            }
            Ok(())
        })?;
        all.push(verdicts);
    }
    Ok(all)
}
