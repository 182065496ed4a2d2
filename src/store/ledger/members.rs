//! `xmlstage_members`: which archive member each staged row is from, for a feed that asks.

use crate::error::Result;
use crate::store::db::Db;
use crate::store::sql::id_list;
use crate::value::ColumnType::{BigInt, Text};
use crate::value::{Rows, Value};

/// Each row has a load's id, the lowest key or id of a member's rows, and its name.
pub fn save(db: &mut Db, members: &Rows) -> Result<()> {
    db.insert_into("xmlstage_members", &[("load_id", BigInt), ("first_row", BigInt), ("name", Text)], members)
}

/// The members of some loads under a written plan.
pub struct Members(Rows);

impl Members {
    pub fn none() -> Self {
        Self(Rows::new(3))
    }

    pub fn of_loads(db: &mut Db, load_ids: impl IntoIterator<Item = i64>) -> Result<Self> {
        let ids = id_list(load_ids);
        let sql =
            format!("SELECT load_id, first_row, name FROM xmlstage_members WHERE load_id IN ({ids}) ORDER BY 1, 2");
        db.fetch(&sql, &[BigInt, BigInt, Text]).map(Self)
    }

    /// That of the element with a key. NULL if its file is no archive.
    pub fn name(&self, load_id: i64, key: i64) -> Value<'_> {
        let (mut low, mut high) = (0, self.0.len());
        while low < high {
            let middle = low.midpoint(high);
            let member = self.0.row(middle);
            if (member.integer(0), member.integer(1)) <= (load_id, key) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        let last = low.checked_sub(1).map(|index| self.0.row(index));
        last.filter(|member| member.integer(0) == load_id).map(|member| member.get(2)).into()
    }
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
