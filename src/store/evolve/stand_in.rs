//! In a dry run on an engine whose DDL commits: a copy of a table, in the shape that the real one would be given.

use crate::error::Result;
use crate::shape::table::{Table, TableSpec};
use crate::store::db::Db;
use crate::store::engine::Lifetime;
use crate::store::ledger::Feed;
use crate::store::sql::Assignment;

/// Has a stand-in take the place of `stored`, which may be an earlier one, or have no parts. Nothing can alter a table
/// that the dry run's transaction has read, so each change of shape takes a new one.
pub(super) fn replace(db: &mut Db, feed: &Feed, stored: &Table, spec: &TableSpec) -> Result<Table> {
    let (wanted, _) = db.engine.evolve(stored, spec, Lifetime::Lasting);
    let columns: indexmap::IndexMap<String, _> =
        wanted.columns().map(|column| (column.name.clone(), column.column_type)).collect();
    let name = Db::stand_in_name(&format!("{} {columns:?}", spec.name));
    let own = TableSpec { name, columns: columns.into_iter().collect(), ..spec.clone() };
    let (table, mut statements) = db.engine.evolve(&Table::default(), &own, Lifetime::Lasting);
    statements.extend(table.parts.iter().flat_map(|part| db.engine.missing_indexes(part, &own, &[])));
    if db.describe(&own.name)?.is_none() {
        db.create_stand_in(&statements)?;
    }
    let values: indexmap::IndexMap<String, String> =
        stored.columns().map(|column| (column.name.clone(), stored.at("s", &column.name))).collect();
    let values: Vec<Assignment> = values.into_iter().collect();
    for (index, part) in table.parts.iter().enumerate() {
        if !stored.parts.is_empty() {
            db.execute(&part.insert_select(&values, &format!("FROM {}", stored.joined("s"))))?;
        }
        feed.claim(db, &spec.name.part(index))?;
        db.use_stand_in(spec.name.part(index), part.name.clone());
    }
    Ok(table)
}

/// For tables with foreign keys among them, which must all be real or all be stand-ins.
pub fn replace_together(db: &mut Db, feed: &Feed, specs: &[&TableSpec]) -> Result<()> {
    let (mut tables, mut is_any_changed) = (Vec::new(), false);
    for spec in specs {
        let stored = super::own_table(db, feed, &spec.name)?;
        is_any_changed |= !db.engine.evolve(&stored, spec, Lifetime::Lasting).1.is_empty();
        tables.push(stored);
    }
    for (stored, spec) in tables.iter().zip(specs).filter(|_| is_any_changed) {
        if db.actual_name(&spec.name) == spec.name {
            replace(db, feed, stored, spec)?;
        }
    }
    Ok(())
}
