//! `xmlstage_runs`: how the files of each group of loads were read, beyond their feed's settings.

use std::path::PathBuf;

use crate::error::{Error, Result};
use crate::limits::Limits;
use crate::sql::db::Db;
use crate::value::ColumnType::{BigInt, Text};
use crate::value::Rows;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct RunContext {
    /// The folder that the run's relative paths start from.
    pub folder: PathBuf,
    pub limits: Limits,
}

pub fn save(db: &mut Db, stager: i64, context: &RunContext) -> Result<()> {
    let limits = serde_json::to_string(&context.limits).map_err(|cause| Error::internal(cause))?;
    let folder = context.folder.to_string_lossy();
    let mut row = Rows::new(3);
    row.push_row(&[stager.into(), folder.as_ref().into(), limits.as_str().into()]);
    db.insert_into_ledger("xmlstage_runs", &[("load_id", BigInt), ("folder", Text), ("limits", Text)], &row)
}

/// Returns `None` for the loads of release 0.2, which recorded neither.
pub fn of_stager(db: &mut Db, stager: i64) -> Result<Option<RunContext>> {
    let rows =
        db.fetch(&sql!("SELECT folder, limits FROM xmlstage_runs WHERE load_id = {stager}", stager), &[Text, Text])?;
    let Some(row) = rows.first() else { return Ok(None) };
    let limits = serde_json::from_str(row.text(1)?)
        .map_err(|cause| Error::damaged_ledger(format_args!("the limits of load {stager}: {cause}")))?;
    Ok(Some(RunContext { folder: row.text(0)?.into(), limits }))
}
