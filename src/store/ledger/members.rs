//! `xmlstage_members`: the archive member that each staged row came from, for its problems and its lineage.

use crate::error::Result;
use crate::shape::members::Members;
use crate::sql::db::Db;
use crate::sql::engine::Engine;
use crate::sql::{Fragment, Sql};
use crate::value::ColumnType::{BigInt, Text};
use crate::value::Rows;

/// Stores rows that hold a load id, the lowest key or id of a member's rows, and the member's name.
pub fn save(db: &mut Db, members: &Rows) -> Result<()> {
    db.insert_into_ledger("xmlstage_members", &[("load_id", BigInt), ("first_row", BigInt), ("name", Text)], members)
}

pub fn of_loads(db: &mut Db, load_ids: impl IntoIterator<Item = i64>) -> Result<Members> {
    let ids = Sql::list(load_ids);
    let query =
        sql!("SELECT load_id, first_row, name FROM xmlstage_members WHERE load_id IN ({ids}) ORDER BY 1, 2", ids);
    db.fetch(&query, &[BigInt, BigInt, Text]).map(Members)
}

/// Builds an expression for the member name of a row staged under the default plan, from the row's load id and id.
pub fn name_of_row(engine: &dyn Engine, load_id: impl Fragment, id: impl Fragment) -> Sql {
    let is_candidate = sql!("_m.load_id = {load_id} AND _m.first_row <= {id}", load_id, id);
    let query = sql!(
        "SELECT _m.name FROM xmlstage_members AS _m WHERE {is_candidate} ORDER BY _m.first_row DESC",
        is_candidate
    );
    sql!("({})", engine.limited(&query, 1))
}

pub fn delete(db: &mut Db, load_ids: &[i64]) -> Result<()> {
    db.execute(&sql!("DELETE FROM xmlstage_members WHERE load_id IN ({})", Sql::list(load_ids))).map(drop)
}
