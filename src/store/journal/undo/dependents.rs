//! Refuses an undo that would remove a row which someone else's rows rest on, where the database would not object:
//! under a foreign key that cascades, or after another feed's lookup.

use std::collections::BTreeSet;

use crate::error::{Error, Result};
use crate::shape::table::TableName;
use crate::store::db::Db;
use crate::store::journal::entry::{self, LookedUp};
use crate::store::ledger;
use crate::store::sql::quote;

pub struct Dependents {
    is_forced: bool,
    /// What other feeds have looked up since, each with the table that they filled.
    lookups: BTreeSet<(String, LookedUp)>,
}

/// The rows of `table` that have in some columns the values of another table's row.
struct Reference {
    table: TableName,
    /// Each of its columns, with the other table's.
    columns: Vec<(String, String)>,
}

impl Dependents {
    pub fn since(db: &mut Db, feed_id: i64, time: i64, is_forced: bool) -> Result<Self> {
        let mut lookups = BTreeSet::new();
        entry::each_of_others(db, feed_id, time, |entry| {
            for table in entry.tables() {
                lookups.extend(table.looked_up.iter().map(|own| (table.name.clone(), own.clone())));
            }
        })?;
        Ok(Self { is_forced, lookups })
    }

    /// `rows` is what follows FROM for rows `m` of the table, and `condition` selects those that go.
    pub fn check(&self, db: &mut Db, name: &TableName, rows: &str, condition: &str) -> Result<()> {
        if self.is_forced {
            return Ok(());
        }
        let Some(part) = db.describe(name)? else { return Ok(()) };
        for Reference { table, columns } in self.references_to(db, name)? {
            let Some(referring) = db.describe(&table)? else { continue };
            let equals = |(own, key): &(String, String)| {
                let (own, key) = (referring.column(own)?, part.column(key)?);
                Some(db.engine.equals_exactly(
                    &format!("m.{}", quote(&key.name)),
                    &format!("r.{}", quote(&own.name)),
                    key,
                ))
            };
            let Some(equals) = columns.iter().map(equals).collect::<Option<Vec<String>>>() else { continue };
            let sql = format!(
                "SELECT count(*) FROM {rows} JOIN {} AS r ON {} WHERE {condition}",
                table.sql(),
                equals.join(" AND ")
            );
            if let Some(count @ 1..) = db.integer(&sql)? {
                let refer = if count == 1 {
                    format!("1 row of {table} refers")
                } else {
                    format!("{count} rows of {table} refer")
                };
                return Err(Error::Usage(format!(
                    "{refer} to what it added to {name}; --force removes that all the same"
                )));
            }
        }
        Ok(())
    }

    fn references_to(&self, db: &mut Db, name: &TableName) -> Result<Vec<Reference>> {
        let is_meant = |other: &TableName| other.name.eq_ignore_ascii_case(&name.name);
        let mut references = Vec::new();
        for (table, lookup) in self.lookups.iter().filter(|(_, own)| is_meant(&TableName::parse(&own.table))) {
            let columns = vec![(lookup.column.clone(), lookup.value.clone())];
            references.push(Reference { table: TableName::parse(table), columns });
        }
        let owners = ledger::owners(db)?;
        for referrer in db.referrers(name)? {
            let table = TableName::parse(&referrer.table);
            if !referrer.cascades || is_meant(&table) || owners.contains_key(&referrer.table) {
                continue;
            }
            for key in db.references(&table)?.into_iter().filter(|key| key.iter().all(|own| is_meant(&own.table))) {
                let columns = key.into_iter().map(|own| (own.column, own.key)).collect();
                references.push(Reference { table: table.clone(), columns });
            }
        }
        Ok(references)
    }
}
