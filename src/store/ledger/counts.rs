//! `xmlstage_counts`: what each merged load did to each table.

use std::collections::HashMap;

use crate::changes::TableCounts;
use crate::error::{Error, Result};
use crate::sql::db::Db;
use crate::sql::id_list;
use crate::value::ColumnType::{BigInt, Text};
use crate::value::Rows;

pub struct LoadCounts {
    pub tables: TableCounts,
    /// Why the load has never had an entry in the journal, to follow "cannot be undone, since".
    pub no_undo: Option<String>,
}

/// Each load is given by its id.
pub fn save<'a>(db: &mut Db, loads: impl Iterator<Item = (i64, &'a TableCounts)>, no_undo: Option<&str>) -> Result<()> {
    let mut rows = Rows::new(3);
    for (load_id, tables) in loads {
        let json = serde_json::to_string(tables).map_err(|cause| Error::internal(cause))?;
        rows.push_row(&[load_id.into(), json.as_str().into(), no_undo.into()]);
    }
    db.insert_into("xmlstage_counts", &[("load_id", BigInt), ("content", Text), ("no_undo", Text)], &rows)
}

/// By the ids of those loads that have any. The first release kept none.
pub fn of_loads(db: &mut Db, load_ids: &[i64]) -> Result<HashMap<i64, LoadCounts>> {
    let mut all = HashMap::new();
    for some in load_ids.chunks(5000) {
        let ids = id_list(some.iter().copied());
        let sql = format!("SELECT load_id, content, no_undo FROM xmlstage_counts WHERE load_id IN ({ids})");
        for row in db.fetch(&sql, &[BigInt, Text, Text])?.iter() {
            let load_id = row.integer(0);
            let tables = serde_json::from_str(row.text(1))
                .map_err(|cause| Error::damaged_ledger(format_args!("the counts of load {load_id}: {cause}")))?;
            all.insert(load_id, LoadCounts { tables, no_undo: row.get(2).as_text().map(str::to_owned) });
        }
    }
    Ok(all)
}
