//! `xmlstage_members`: which archive member each staged row is from, for a feed that asks.

use crate::error::Result;
use crate::shape::members::Members;
use crate::sql::db::Db;
use crate::sql::id_list;
use crate::value::ColumnType::{BigInt, Text};
use crate::value::Rows;

/// Each row has a load's id, the lowest key or id of a member's rows, and its name.
pub fn save(db: &mut Db, members: &Rows) -> Result<()> {
    db.insert_into("xmlstage_members", &[("load_id", BigInt), ("first_row", BigInt), ("name", Text)], members)
}

pub fn of_loads(db: &mut Db, load_ids: impl IntoIterator<Item = i64>) -> Result<Members> {
    let ids = id_list(load_ids);
    let sql = format!("SELECT load_id, first_row, name FROM xmlstage_members WHERE load_id IN ({ids}) ORDER BY 1, 2");
    db.fetch(&sql, &[BigInt, BigInt, Text]).map(Members)
}

/// SQL for the member of a staged row under the default plan, given SQL for its load and its id.
pub fn name_of_row(load_id: &str, id: &str) -> String {
    format!(
        "(SELECT _m.name FROM xmlstage_members AS _m WHERE _m.load_id = {load_id} AND _m.first_row <= {id} \
         ORDER BY _m.first_row DESC LIMIT 1)"
    )
}

pub fn forget(db: &mut Db, load_ids: &[i64]) -> Result<()> {
    db.execute(&format!("DELETE FROM xmlstage_members WHERE load_id IN ({})", id_list(load_ids.iter().copied())))
        .map(drop)
}
