//! Creates, widens and indexes a feed's managed tables.

use crate::error::{Error, Result};
use crate::sql::db::{Db, ddl_refusal};
use crate::sql::engine::{Lifetime, SchemaPosition};
use crate::sql::{Ident, Literal, Sql};
use crate::store::ledger::{self, Feed};
use crate::table::{StoredTable, TableName, TablePart, TableSpec};
use crate::value::ColumnType;

/// Creates a managed table, or adds and widens its columns. [`ensure_indexes`] adds the indexes.
pub fn ensure_table(db: &mut Db, feed: &Feed, spec: &TableSpec) -> Result<StoredTable> {
    let stored = managed_table(db, feed, &spec.name)?;
    let spec = with_text_for_overflows(db, &stored, spec)?;
    let (table, statements) = db.engine.evolve(&stored, &spec, Lifetime::Permanent);
    if db.refuses_ddl() && !statements.is_empty() {
        let verb = if stored.parts.is_empty() { "create" } else { "alter" };
        return Err(ddl_refusal(&format!("{verb} the table {}", spec.name)));
    }
    for part in &table.parts[stored.parts.len()..] {
        let is_taken = db.describe(&part.name)?.is_some() && db.schema_position(&part.name)? == SchemaPosition::Current;
        if is_taken || !feed.claim(db, &part.name)? {
            let name = part.name.to_string();
            let remedy = "--name and --prefix start a feed whose tables have other names";
            return Err(name_clash(&name, ledger::owners(db)?.get(&name), remedy));
        }
    }
    if stored.parts.is_empty()
        && let Some(schema) = spec.name.schema.as_ref().filter(|_| spec.name.schema == feed.catalog.layout.schema)
    {
        db.engine.ensure_schema(db, schema)?;
    }
    for (old, new) in stored.parts.iter().zip(&table.parts) {
        drop_outgrown_indexes(db, old, new)?;
    }
    db.change_schema(&statements)?;
    if db.replicates_tables()? {
        if spec.has_primary_key {
            ensure_indexes(db, &table, &TableSpec::new(spec.name.clone(), Vec::new()))?;
        }
        table.parts.iter().try_for_each(|part| db.ensure_replica_identity(&part.name))?;
    }
    let is_staging = feed.catalog.layout.staging_names().any(|name| name == spec.name.to_string());
    for old in stored.columns().filter(|old| !old.column_type.is_text()) {
        if !is_staging && table.column(&old.name).is_some_and(|new| new.column_type.is_text()) {
            let verb = if db.is_dry_run() { "would become" } else { "has become" };
            let column = &old.name;
            tracing::warn!("{}.{column} {verb} text, since its type has changed from {}", spec.name, old.column_type);
        }
    }
    Ok(table)
}

pub fn ensure_indexed(db: &mut Db, feed: &Feed, spec: &TableSpec) -> Result<StoredTable> {
    let table = ensure_table(db, feed, spec)?;
    ensure_indexes(db, &table, spec)?;
    Ok(table)
}

/// [`ensure_indexes`] recreates the dropped indexes to suit the wider columns.
fn drop_outgrown_indexes(db: &mut Db, old: &TablePart, new: &TablePart) -> Result<()> {
    let widened: Vec<&String> = (old.columns.iter().zip(&new.columns))
        .filter(|(old, new)| new.column_type.is_text() && new.column_type != old.column_type)
        .map(|(old, _)| &old.name)
        .collect();
    if widened.is_empty() {
        return Ok(());
    }
    let existing = db.indexes(&old.name)?;
    db.change_schema(&db.engine.drop_indexes_before_widening(&old.name, &widened, &existing))
}

/// On an engine with limited precision, widening a decimal's scale can leave fewer digits before the point. A column
/// becomes text if a stored value needs those digits.
fn with_text_for_overflows(db: &mut Db, stored: &StoredTable, spec: &TableSpec) -> Result<TableSpec> {
    let mut spec = spec.clone();
    for (name, wanted) in spec.columns.iter_mut().filter(|(_, wanted)| wanted.is_exact_number()) {
        if let Some((part, old)) = stored.find(name)
            && !old.column_type.holds(db.engine.physical(*wanted))
            && let wide @ ColumnType::Decimal(precision, scale) = db.engine.physical(old.column_type.widen(*wanted))
            && !wide.holds(old.column_type)
        {
            let table = &stored.parts[part].name;
            let zeros = Sql::join((scale..precision).map(|_| "0"), "");
            if db.exists(&sql!("SELECT 1 FROM {table} WHERE abs({}) >= 1{zeros}", Ident(name), table, zeros))? {
                *wanted = ColumnType::Text;
            }
        }
    }
    Ok(spec)
}

/// Describes a table that the feed has created. An unrelated table of that name, later in the search path, is ignored.
pub fn managed_table(db: &mut Db, feed: &Feed, name: &TableName) -> Result<StoredTable> {
    let mut table = StoredTable::default();
    while let Some(part) = db.describe(&name.part(table.parts.len()))?
        && feed.owns(db, &part.name)?
        && part.column("_id").is_some()
        && db.schema_position(&part.name)? != SchemaPosition::LaterWithOtherLedger
    {
        table.parts.push(part);
    }
    Ok(table)
}

/// Adds the indexes and foreign keys that a table lacks.
pub fn ensure_indexes(db: &mut Db, table: &StoredTable, spec: &TableSpec) -> Result<()> {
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
        if !db.single_column_foreign_keys(part)?.iter().any(|declared| declared.column == key.column) {
            db.change_schema(&db.engine.add_foreign_key(part, column, key))?;
        }
    }
    Ok(())
}

/// Prepares a table whose rows can now have parents in several tables: drops the foreign key on `_parent_id`, and
/// records the parent table of each existing row.
pub fn allow_several_parents(db: &mut Db, table: &StoredTable, parents: &[String]) -> Result<()> {
    let Some(parent_id) = table.column("_parent_id") else { return Ok(()) };
    let name = &table.first()?.name;
    for key in db.single_column_foreign_keys(name)?.into_iter().filter(|key| key.column == "_parent_id") {
        db.change_schema(&db.engine.drop_foreign_key(name, parent_id, &key))?;
    }
    fill_parent_tables(db, table, parents)
}

/// Sets `_parent_table` in the rows where it is NULL.
pub fn fill_parent_tables(db: &mut Db, table: &StoredTable, parents: &[String]) -> Result<()> {
    let Some((part, _)) = table.find("_parent_table") else { return Ok(()) };
    let child = &table.first()?.name;
    if !db.exists(&sql!("SELECT 1 FROM {child}", child))? {
        return Ok(());
    }
    for parent in parents.iter().map(|parent| TableName::parse(parent)) {
        if db.describe(&parent)?.is_some_and(|parent| parent.column("_id").is_some()) {
            let assignment = [("_parent_table".to_owned(), Sql::of(Literal(&parent.name)))];
            let from = sql!("{child} AS c JOIN {parent} AS p ON p._id = c._parent_id", child, parent);
            let condition = sql!("m._id = c._id AND m._parent_table IS NULL");
            db.execute(&db.engine.update(&table.parts[part].name, &assignment, &from, &condition))?;
        }
    }
    Ok(())
}

/// Refuses a generated name that belongs to a user table, or that another feed has just claimed.
pub fn check_names(db: &mut Db, feed: &Feed, new_names: &[&str]) -> Result<()> {
    if new_names.is_empty() {
        return Ok(());
    }
    let existing = db.table_names()?;
    let owners = ledger::owners(db)?;
    for &name in new_names {
        let owner = owners.get(name);
        let table = TableName::parse(name);
        let exists = if table.schema.is_some() { db.describe(&table)?.is_some() } else { existing.contains(name) };
        if owner.map_or(exists, |owner| *owner != feed.name) {
            return Err(name_clash(name, owner, "--prefix puts a word before the names of this feed's new tables"));
        }
    }
    Ok(())
}

fn name_clash(table: &str, owner: Option<&String>, remedy: &str) -> Error {
    Error::Usage(match owner {
        Some(owner) => format!("the table {table} belongs to the feed {owner}; {remedy}"),
        None => format!("the database already has a table {table} that xmlstage did not make; {remedy}"),
    })
}
