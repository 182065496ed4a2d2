//! Makes the plan that a feed's settings call for, and refuses one that cannot work before anything is written.

use indexmap::IndexSet;

use crate::error::{Error, Result};
use crate::shape::feed::Settings;
use crate::shape::layout::{Layout, Tally};
use crate::shape::plan::{self, CopyOptions, CopyPlan, Database, Existing, Plan, UserTable};
use crate::shape::table::TableName;
use crate::sql::db::Db;
use crate::store::evolve;
use crate::store::ledger::{self, Feed};

/// Answers a planner's questions from the database.
struct Introspection<'a> {
    db: &'a mut Db,
    feed: &'a Feed,
}

impl Database for Introspection<'_> {
    fn table(&mut self, name: &TableName) -> Result<Existing> {
        let db = &mut *self.db;
        let Some(part) = db.describe(name)? else {
            return Ok(Existing::Absent(db.table_names()?.into_iter().collect()));
        };
        // A table of ours may have been dropped, and its name taken by one of the user's.
        Ok(match ledger::owners(db)?.remove(&name.to_string()).filter(|_| part.column("_load_id").is_some()) {
            Some(owner) if owner == self.feed.name => {
                Existing::Ours { table: db.table(name)?, has_rows: db.has_rows(name)? }
            }
            Some(owner) => Existing::OtherFeeds(owner, db.table(name)?),
            None => {
                let keys = db.indexes(name)?.into_iter().filter(|index| index.is_unique).collect();
                Existing::Users(UserTable {
                    part,
                    keys,
                    foreign_keys: db.foreign_keys(name)?,
                    counts_writes: db.counts_writes_to(name)?,
                })
            }
        })
    }
}

/// The written plan as it would be, with nothing stored.
pub fn trial_plan(db: &mut Db, feed: &Feed, layout: &Layout, settings: &Settings) -> Result<Plan> {
    plan_for_database(db, feed, &mut layout.clone(), settings)
}

fn plan_for_database(db: &mut Db, feed: &Feed, layout: &mut Layout, settings: &Settings) -> Result<Plan> {
    let plan = plan::written_plan(layout, settings, &mut Introspection { db, feed }, false)?;
    let main_tables = plan.tables.iter().map(|table| &table.name);
    let histories = plan.tables.iter().flat_map(|table| &table.history).map(|history| &history.name);
    let written: IndexSet<&TableName> = main_tables.chain(histories).chain(plan.written_user_tables()).collect();
    written.into_iter().try_for_each(|table| require_rollback(db, table))?;
    Ok(plan)
}

/// Refuses a table that a failed load would leave half written.
pub fn require_rollback(db: &mut Db, table: &TableName) -> Result<()> {
    let Some(engine) = db.non_transactional_engine(table)? else { return Ok(()) };
    Err(Error::SetUp(format!(
        "{table} is stored by {engine}, which cannot roll back, so a failed load would leave it half written; \
         ALTER TABLE {table} ENGINE = InnoDB converts it (for a view, alter the tables that it reads)"
    )))
}

/// The names that it gives are stored.
pub fn written_plan(db: &mut Db, feed: &mut Feed, settings: &Settings) -> Result<Plan> {
    let mut catalog = feed.catalog.clone();
    let plan = plan_for_database(db, feed, &mut catalog.layout, settings)?;
    feed.save(db, catalog, |_| Ok(()))?;
    Ok(plan)
}

/// The default plan for the staged rows that `tally` counts. The names that it gives are stored.
pub fn copy_plan(db: &mut Db, feed: &mut Feed, settings: &Settings, tally: &Tally) -> Result<CopyPlan> {
    let mut catalog = feed.catalog.clone();
    let plan = CopyPlan::new(&mut catalog.layout, tally, CopyOptions::of(settings));
    plan.tables.iter().try_for_each(|table| require_rollback(db, &table.spec.name))?;
    for own in &plan.tables {
        let stored = catalog.layout.main_tables.entry(own.spec.name.to_string()).or_default();
        if own.parents.len() > 1 && !std::mem::replace(&mut stored.names_parents, true) {
            let table = evolve::ensure_table(db, feed, &own.spec)?;
            evolve::name_parents(db, &table, &own.parents)?;
        }
    }
    feed.save(db, catalog, |_| Ok(()))?;
    Ok(plan)
}
