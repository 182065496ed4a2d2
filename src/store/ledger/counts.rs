//! `xmlstage_counts`: how many rows each merged load changed in each table.

use std::collections::HashMap;

use crate::changes::TableCounts;
use crate::error::{Error, Result};
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::value::ColumnType::{BigInt, Text};
use crate::value::Rows;

pub struct LoadCounts {
    pub tables: TableCounts,
    /// Why the load never had a journal entry. The text completes "cannot be undone, since …".
    pub no_undo: Option<String>,
}

/// Stores the counts of loads, each given with its load id.
pub fn save<'a>(db: &mut Db, loads: impl Iterator<Item = (i64, &'a TableCounts)>, no_undo: Option<&str>) -> Result<()> {
    let mut rows = Rows::new(3);
    for (load_id, tables) in loads {
        let json = serde_json::to_string(tables).map_err(|cause| Error::internal(cause))?;
        rows.push_row(&[load_id.into(), json.as_str().into(), no_undo.into()]);
    }
    db.insert_into_ledger("xmlstage_counts", &[("load_id", BigInt), ("content", Text), ("no_undo", Text)], &rows)
}

/// Returns the counts by load id. Loads of the first release have none.
pub fn of_loads(db: &mut Db, load_ids: &[i64]) -> Result<HashMap<i64, LoadCounts>> {
    let mut counts = HashMap::new();
    for batch in load_ids.chunks(5000) {
        let query =
            sql!("SELECT load_id, content, no_undo FROM xmlstage_counts WHERE load_id IN ({})", Sql::list(batch));
        for row in db.fetch(&query, &[BigInt, Text, Text])?.iter() {
            let load_id = row.integer(0)?;
            let tables = serde_json::from_str(row.text(1)?)
                .map_err(|cause| Error::damaged_ledger(format_args!("the counts of load {load_id}: {cause}")))?;
            counts.insert(load_id, LoadCounts { tables, no_undo: row.get(2).as_text().map(str::to_owned) });
        }
    }
    Ok(counts)
}
