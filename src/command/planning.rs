//! Makes the plan that a feed's settings call for, and refuses one that cannot work before anything is written.

use indexmap::IndexSet;

use crate::error::{Error, Result};
use crate::limits::Limits;
use crate::problem::{Problem, Quoted, Violation, some_of, suggestion};
use crate::read::infer::Root;
use crate::read::model::{ElementId, Model, Name};
use crate::shape::feed::{OnUnknown, Settings};
use crate::shape::layout::{Growth, Layout, Tally};
use crate::shape::plan::CopyOptions;
use crate::shape::plan::{self, CopyPlan, Database, Existing, ExtraColumns, NoDatabase, Plan, RootNames, UserTable};
use crate::shape::table::TableName;
use crate::store::db::Db;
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

/// The XSD's roots that the feed's tables name.
pub fn mapped_roots(roots: &RootNames, model: &Model) -> Vec<ElementId> {
    let is_named = |name: &Name| roots.named.contains_key(&*name.local);
    model.global_elements.iter().filter(|(name, _)| is_named(name)).map(|(_, &root)| root).collect()
}

/// The problem of a file from whose roots no table takes rows, so that loading it would keep nothing.
pub fn foreign_root(settings: &Settings, mapped: &RootNames, roots: &[Root]) -> Option<Problem> {
    let names = &mapped.named;
    let is_foreign =
        !names.is_empty() && !mapped.takes_any && roots.iter().all(|root| !names.contains_key(&*root.name.local));
    let root = roots.first().filter(|_| is_foreign)?;
    let taken = some_of(names.keys().map(|name| format!("<{name}>")));
    let message =
        format!("the root is <{}>, but the tables of {} take rows from {taken}", root.name.local, settings.file.path);
    // With no XSD to check it against, a near miss is more likely the feed's fault than the file's.
    let is_misspelt = settings.keys().xsd.is_empty()
        && !settings.has_loose_paths
        && names.keys().any(|name| !suggestion(name, [&*root.name.local]).is_empty());
    Some(root.problem(Violation::new(if is_misspelt { "feed" } else { "root" }, message)))
}

/// Checks a feed's `[tables]` by themselves, and against the XSD if there is one.
/// Returns where they keep undeclared content, as far as that is known with no database.
pub fn check_feed(
    settings: &Settings,
    roots: &RootNames,
    model: Option<&Model>,
    limits: &Limits,
) -> Result<Option<ExtraColumns>> {
    let (mut layout, model) = (Layout::default(), model.filter(|_| !settings.has_loose_paths));
    if let Some(model) = model {
        let mut possible = mapped_roots(roots, model);
        if roots.takes_any {
            let tops = model.top_elements();
            possible.extend(if tops.is_empty() { model.global_elements.values().copied().collect() } else { tops });
        }
        // Each file is told of a limit by itself.
        if possible.into_iter().any(|root| layout.extend(model, root, limits, &mut Growth::default()).is_err()) {
            return Ok(None);
        }
        check_roots(settings, roots, model)?;
    }
    let plan = plan::written_plan(&mut layout, settings, &mut NoDatabase, model.is_some())?;
    Ok(extra_columns(&plan, &layout, settings))
}

/// `None` where the question does not arise.
pub fn extra_columns(plan: &Plan, layout: &Layout, settings: &Settings) -> Option<ExtraColumns> {
    (settings.has_tables() && settings.on_unknown == OnUnknown::Keep).then(|| ExtraColumns::of(plan, layout.clone()))
}

fn check_roots(settings: &Settings, roots: &RootNames, model: &Model) -> Result<()> {
    let declared = || model.global_elements.keys().map(|name| &*name.local);
    match roots.named.iter().find(|(name, _)| !declared().any(|known| known == *name)) {
        Some((name, span)) => Err(settings.file.error(
            span.clone(),
            format!("the XSD declares no root element {}{}", Quoted(name), suggestion(name, declared())),
        )),
        None => Ok(()),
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
