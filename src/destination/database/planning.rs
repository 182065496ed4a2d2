//! Compiles a feed's plan against the database, and refuses an unworkable plan before anything is written.

use indexmap::IndexSet;

use crate::error::{Error, Result};
use crate::shape::feed::Settings;
use crate::shape::layout::{Layout, Tally};
use crate::shape::plan::{self, CopyOptions, CopyPlan, Database, ExistingTable, KeyedTable, Plan, UserTable};
use crate::sql::db::Db;
use crate::store::evolve;
use crate::store::ledger::{self, Feed};
use crate::table::TableName;

/// Answers a planner's questions from the database.
struct Introspection<'a> {
    db: &'a mut Db,
    feed: &'a Feed,
}

impl Database for Introspection<'_> {
    fn table(&mut self, name: &TableName) -> Result<ExistingTable> {
        let db = &mut *self.db;
        let Some(part) = db.describe(name)? else {
            return Ok(ExistingTable::Absent(db.table_names()?.into_iter().collect()));
        };
        // A managed table may have been dropped, and its name reused for a user table.
        let is_managed = part.column("_load_id").is_some();
        Ok(match ledger::owners(db)?.remove(&name.to_string()) {
            Some(owner) if is_managed && owner == self.feed.name => {
                ExistingTable::Managed { table: db.table(name)?, has_rows: db.has_rows(name)? }
            }
            Some(owner) if is_managed => ExistingTable::OtherFeed(owner, db.table(name)?),
            _ => {
                let keys = db.indexes(name)?.into_iter().filter(|index| index.is_unique).collect();
                ExistingTable::User(UserTable {
                    part,
                    keys,
                    foreign_keys: db.single_column_foreign_keys(name)?,
                    counts_writes: db.counts_writes_to(name)?,
                })
            }
        })
    }

    fn keyed_table(&mut self, name: &TableName) -> Result<Option<KeyedTable>> {
        ledger::mappings::keyed_table(self.db, name)
    }
}

/// Compiles the written plan without storing anything.
pub fn trial_plan(db: &mut Db, feed: &Feed, layout: &Layout, settings: &Settings) -> Result<Plan> {
    plan_for_database(db, feed, &mut layout.clone(), settings)
}

fn plan_for_database(db: &mut Db, feed: &Feed, layout: &mut Layout, settings: &Settings) -> Result<Plan> {
    let plan = plan::written_plan(layout, settings, &mut Introspection { db, feed }, false)?;
    let main_tables = plan.tables.iter().map(|table| &table.name);
    let histories = plan.tables.iter().flat_map(|table| &table.history).map(|history| &history.name);
    let written: IndexSet<&TableName> = main_tables.chain(histories).chain(plan.shared_written_tables()).collect();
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

/// Compiles the written plan, and stores the names that it assigns in the catalog.
pub fn written_plan(db: &mut Db, feed: &mut Feed, settings: &Settings) -> Result<Plan> {
    let mut catalog = feed.catalog.clone();
    let plan = plan_for_database(db, feed, &mut catalog.layout, settings)?;
    feed.save(db, catalog, |_| Ok(()))?;
    Ok(plan)
}

/// Compiles the default plan for the staged rows that `tally` counts, and stores the names that it assigns.
pub fn copy_plan(db: &mut Db, feed: &mut Feed, settings: &Settings, tally: &Tally) -> Result<CopyPlan> {
    let mut catalog = feed.catalog.clone();
    let plan = CopyPlan::new(&mut catalog.layout, tally, CopyOptions::of(settings));
    plan.tables.iter().try_for_each(|table| require_rollback(db, &table.spec.name))?;
    for table in &plan.tables {
        let stored = catalog.layout.main_tables.entry(table.spec.name.to_string()).or_default();
        if table.parents.len() > 1 && !std::mem::replace(&mut stored.names_parents, true) {
            let main_table = evolve::ensure_table(db, feed, &table.spec)?;
            evolve::allow_several_parents(db, &main_table, &table.parents)?;
        }
    }
    feed.save(db, catalog, |_| Ok(()))?;
    Ok(plan)
}
