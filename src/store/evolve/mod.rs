//! Makes the database's tables what the layout and the plan want. The caller holds the feed's lock.
//! Every step can be repeated, so a crash between two of them does no harm.

mod promote;
mod unfold;

pub use promote::Backfill;
pub use unfold::Unfolding;

use crate::error::{Error, Result};
use crate::shape::layout::{self, SYSTEM_COLUMNS, SourceTable};
use crate::shape::table::{Part, Table, TableName, TableSpec};
use crate::sql::db::{Db, ddl_refusal};
use crate::sql::engine::{Engine, Lifetime, Placement};
use crate::sql::quote;
use crate::store::ledger::{self, Feed};
use crate::value::ColumnType;

/// Creates a table of the feed's, or adds to it and widens it. Its indexes come apart.
pub fn ensure_table(db: &mut Db, feed: &Feed, spec: &TableSpec) -> Result<Table> {
    let stored = own_table(db, feed, &spec.name)?;
    let spec = make_room(db, &stored, spec)?;
    let (table, statements) = db.engine.evolve(&stored, &spec, Lifetime::Lasting);
    if db.refuses_ddl() && !statements.is_empty() {
        let verb = if stored.parts.is_empty() { "create" } else { "alter" };
        return Err(ddl_refusal(&format!("{verb} the table {}", spec.name)));
    }
    for part in &table.parts[stored.parts.len()..] {
        let is_taken = db.describe(&part.name)?.is_some() && db.placement(&part.name)? == Placement::Here;
        if is_taken || !feed.claim(db, &part.name)? {
            return Err(clash(
                db,
                &part.name.to_string(),
                "--name and --prefix start a feed whose tables have other names",
            ));
        }
    }
    for (old, new) in stored.parts.iter().zip(&table.parts) {
        drop_outgrown_indexes(db, old, new)?;
    }
    db.change_schema(&statements)?;
    if db.replicates_tables()? {
        if spec.has_primary_key {
            ensure_indexes(db, &table, &TableSpec::new(spec.name.clone(), Vec::new()))?;
        }
        table.parts.iter().try_for_each(|part| db.identify_rows(&part.name))?;
    }
    let is_staging = feed.catalog.layout.staging_names().any(|name| name == spec.name.name);
    for column in stored.columns().filter(|own| !own.column_type.is_text() && !is_staging) {
        if table.column(&column.name).is_some_and(|now| now.column_type.is_text()) {
            tracing::warn!(
                "{}.{} {} text, since its type has changed from {}",
                spec.name,
                column.name,
                if db.is_dry_run() { "would become" } else { "has become" },
                column.column_type
            );
        }
    }
    Ok(table)
}

/// [`ensure_indexes`] makes them anew, to suit the wider columns.
fn drop_outgrown_indexes(db: &mut Db, old: &Part, new: &Part) -> Result<()> {
    let widened: Vec<&String> = (old.columns.iter().zip(&new.columns))
        .filter(|(old, new)| new.column_type.is_text() && new.column_type != old.column_type)
        .map(|(old, _)| &old.name)
        .collect();
    if widened.is_empty() {
        return Ok(());
    }
    let existing = db.indexes(&old.name)?;
    db.change_schema(&db.engine.outgrown_indexes(&old.name, &widened, &existing))
}

/// An engine with few digits may leave a widened number less room before the point. A column with a value that needs
/// that room becomes text.
fn make_room(db: &mut Db, stored: &Table, spec: &TableSpec) -> Result<TableSpec> {
    let mut spec = spec.clone();
    for (name, wanted) in spec.columns.iter_mut().filter(|(_, wanted)| wanted.is_exact_number()) {
        let Some((part, old)) = stored.find(name) else { continue };
        if !old.column_type.holds(db.engine.physical(*wanted))
            && let wide @ ColumnType::Decimal(precision, scale) = db.engine.physical(old.column_type.widen(*wanted))
            && !wide.holds(old.column_type)
        {
            let (table, bound) =
                (stored.parts[part].name.sql(), format!("1{}", "0".repeat((precision - scale) as usize)));
            if db.integer(&format!("SELECT 1 FROM {table} WHERE abs({}) >= {bound} LIMIT 1", quote(name)))?.is_some() {
                *wanted = ColumnType::Text;
            }
        }
    }
    Ok(spec)
}

/// The parts of a table that the feed has made. Another table of that name may stand later in the search path.
pub fn own_table(db: &mut Db, feed: &Feed, name: &TableName) -> Result<Table> {
    let mut table = Table::default();
    while let Some(part) = db.describe(&name.part(table.parts.len()))? {
        let is_own = feed.owns(db, &name.part(table.parts.len()))?
            && part.column("_id").is_some()
            && db.placement(&part.name)? != Placement::LaterWithOtherLedger;
        if !is_own {
            break;
        }
        table.parts.push(part);
    }
    Ok(table)
}

/// Adds the indexes and foreign keys that a table lacks.
pub fn ensure_indexes(db: &mut Db, table: &Table, spec: &TableSpec) -> Result<()> {
    if (!spec.has_primary_key && spec.indexes.is_empty()) || db.refuses_ddl() {
        return Ok(());
    }
    for part in &table.parts {
        let existing = db.indexes(&part.name)?;
        db.change_schema(&db.engine.missing_indexes(part, spec, &existing))?;
    }
    for key in &spec.foreign_keys {
        let Some((part, column)) = table.find(&key.column) else { continue };
        let part = &table.parts[part].name;
        if !db.foreign_keys(part)?.iter().any(|declared| declared.column == key.column) {
            db.change_schema(&db.engine.add_foreign_key(part, column, key))?;
        }
    }
    Ok(())
}

/// Gives some columns of a table the types of those that they are about to be copied to, so that no copy converts.
fn widen_for_copy(db: &mut Db, feed: &Feed, name: &TableName, columns: Vec<(String, ColumnType)>) -> Result<Table> {
    ensure_table(db, feed, &TableSpec::new(name.clone(), columns))
}

/// SQL for a column of the source `s`, as a column of the target takes it.
fn copied_column(engine: &'static dyn Engine, source: &Table, from: &str, target: &Table, to: &str) -> String {
    let value = source.at_or_null("s", from);
    match source.column(from).zip(target.column(to)) {
        Some((from, to)) => engine.copied_value(&value, from.column_type, to.column_type),
        None => value,
    }
}

/// Readies a table whose rows can now have parents in several: says which the older rows' are in.
pub fn name_parents(db: &mut Db, table: &Table, parents: &[String]) -> Result<()> {
    let (Some(first), Some(parent_id)) = (table.parts.first(), table.column("_parent_id")) else { return Ok(()) };
    for key in db.foreign_keys(&first.name)?.into_iter().filter(|key| key.column == "_parent_id") {
        db.change_schema(&db.engine.drop_foreign_key(&first.name, parent_id, &key))?;
    }
    fill_parent_tables(db, table, parents)
}

/// Sets `_parent_table` where it is not yet known.
pub fn fill_parent_tables(db: &mut Db, table: &Table, parents: &[String]) -> Result<()> {
    let (Some(first), Some((part, _))) = (table.parts.first(), table.find("_parent_table")) else { return Ok(()) };
    if db.integer(&format!("SELECT 1 FROM {} LIMIT 1", first.name.sql()))?.is_none() {
        return Ok(());
    }
    for parent in parents.iter().map(|parent| TableName::plain(parent)) {
        if db.describe(&parent)?.is_some_and(|parent| parent.column("_id").is_some()) {
            let assignment = [("_parent_table".to_owned(), crate::sql::text_literal(&parent.name))];
            let from = format!("{} AS c JOIN {} AS p ON p._id = c._parent_id", first.name.sql(), parent.sql());
            db.execute(&db.engine.update(
                &table.parts[part].name,
                &assignment,
                &from,
                "m._id = c._id AND m._parent_table IS NULL",
            ))?;
        }
    }
    Ok(())
}

/// The staging table of an element type, with those of its on-demand columns that `is_needed`.
pub fn staging_spec(engine: &dyn Engine, table: &layout::Table, is_needed: impl Fn(usize) -> bool) -> TableSpec {
    let own = table.columns.iter().enumerate().filter(|&(index, column)| !column.on_demand || is_needed(index));
    spec_with_system_columns(engine, &table.staging_name, own.map(|(_, own)| (own.name.clone(), own.column_type)))
}

fn spec_with_system_columns(
    engine: &dyn Engine,
    name: &str,
    own: impl Iterator<Item = (String, ColumnType)>,
) -> TableSpec {
    let system = SYSTEM_COLUMNS.into_iter().map(|(name, column_type)| (name.to_owned(), column_type));
    let mut spec = TableSpec::new(TableName::plain(name), system.chain(own).collect());
    spec.has_primary_key = !engine.abilities().joins_by_hashing;
    spec.indexes.extend(spec.has_primary_key.then(|| vec!["_parent_id".to_owned()]));
    spec
}

pub fn ensure_staging(
    db: &mut Db,
    feed: &Feed,
    table: &layout::Table,
    is_needed: impl Fn(usize) -> bool,
) -> Result<Table> {
    ensure_indexed(db, feed, &staging_spec(db.engine, table, is_needed))
}

pub fn ensure_source_staging(db: &mut Db, feed: &Feed, source: &SourceTable) -> Result<Table> {
    let own = source.present_columns().map(|column| (column.staging_name.clone(), column.column_type));
    ensure_indexed(db, feed, &spec_with_system_columns(db.engine, &source.staging_name, own))
}

fn ensure_indexed(db: &mut Db, feed: &Feed, spec: &TableSpec) -> Result<Table> {
    let table = ensure_table(db, feed, spec)?;
    ensure_indexes(db, &table, spec)?;
    Ok(table)
}

/// Refuses generated names that belong to the user, or that another feed has taken just now.
pub fn check_names(db: &mut Db, feed: &Feed, new_names: &[&str]) -> Result<()> {
    if new_names.is_empty() {
        return Ok(());
    }
    let (existing, owners) = (db.table_names()?, ledger::owners(db)?);
    for &name in new_names {
        if owners.get(name).map_or(existing.contains(name), |owner| *owner != feed.name) {
            return Err(clash(db, name, "--prefix puts a word before the names of this feed's new tables"));
        }
    }
    Ok(())
}

fn clash(db: &mut Db, table: &str, way_out: &str) -> Error {
    match ledger::owners(db).map(|mut owners| owners.remove(table)) {
        Ok(Some(owner)) => Error::Usage(format!("the table {table} belongs to the feed {owner}; {way_out}")),
        Ok(None) => {
            Error::Usage(format!("the database already has a table {table} that xmlstage did not make; {way_out}"))
        }
        Err(error) => error,
    }
}
