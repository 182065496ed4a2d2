//! Keeps a load from removing a version that a foreign key of the user's still points at.

use crate::error::Result;
use crate::problem::Violation;
use crate::sql::db::Db;
use crate::sql::{Ident, Sql};
use crate::store::merge::job::Job;
use crate::store::merge::target::Target;
use crate::table::TableName;
use crate::value::Rows;

/// Call after the facts have been pointed away from the versions with these ids.
pub fn refusal_to_remove(db: &mut Db, job: &Job<'_>, target: &Target<'_>, ids: &Rows) -> Result<Option<Violation>> {
    let name = &target.plan.name;
    let id = target.required_id()?;
    let literals = Sql::list(ids.iter().map(|row| db.literal(row.get(0))));
    for referrer in db.referrers(name)? {
        let table = TableName::parse(&referrer.table);
        if job.plan.children(target.index).any(|child| job.plan.tables[child].name.may_be(&table)) {
            continue;
        }
        for key in db.single_column_foreign_keys(&table)? {
            let query = sql!("SELECT 1 FROM {table} WHERE {} IN ({literals})", Ident(&key.column), table, literals);
            if key.table.may_be(name) && key.key == id.name && db.exists(&query)? {
                let message =
                    format!("the file makes a version of {name} needless, but rows of {table} still refer to it");
                let hint =
                    format!("point {table}.{} at the version before, or fill it by a lookup with as_of", key.column);
                return Ok(Some(Violation::new("foreignKey", message).hint(hint)));
            }
        }
    }
    Ok(None)
}
