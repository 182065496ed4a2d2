//! Placeholders: the rows that `missing = "insert"` adds for unknown keys, and that a key's first delivery fills.

use super::ledger;
use crate::error::Result;
use crate::shape::plan::{AsOf, KeyedTable, Lookup, PLACEHOLDER_HASH};
use crate::sql::db::Db;
use crate::sql::engine::Engine;
use crate::sql::{Ident, Sql};
use crate::table::validity::{flag_value, placeholder_start};
use crate::table::{StoredColumn, TablePart};
use crate::value::Value;

/// Adds a row for each of `keys`, which have a literal for each key of the lookup.
pub fn insert(db: &mut Db, lookup: &Lookup, keys: &[Vec<Sql>], load_ids: &[i64]) -> Result<()> {
    let mut names: Vec<&str> = lookup.keys.iter().map(|(column, _)| column.name()).collect();
    let mut rows = keys.to_vec();
    if let Some(as_of) = &lookup.as_of {
        for (name, literal) in bounds(db, lookup, as_of)? {
            names.push(name);
            rows.iter_mut().for_each(|row| row.push(literal.clone()));
        }
    }
    if lookup.is_managed {
        names.extend(["_id", "_load_id", "_hash"]);
        let ids = ledger::allocate_ids_for_table(db, &lookup.table, keys.len() as i64)?;
        for ((row, id), load_id) in rows.iter_mut().zip(ids).zip(load_ids) {
            row.extend([Sql::of(id), Sql::of(load_id), db.literal(Value::Bytes(&PLACEHOLDER_HASH))]);
        }
    }
    let tuples = Sql::list(rows.iter().map(|row| sql!("({})", Sql::list(row))));
    db.execute(&sql!("INSERT INTO {} ({}) VALUES {tuples}", lookup.table, Sql::idents(names), tuples)).map(drop)
}

/// A placeholder is an open version.
fn bounds<'a>(db: &mut Db, lookup: &Lookup, as_of: &'a AsOf) -> Result<Vec<(&'a str, Sql)>> {
    let AsOf { validity, bounds: [from, to], .. } = as_of;
    let time =
        |time, column: &'a StoredColumn| (&*column.name, validity.with_value(time, column, |time| db.literal(time)));
    let mut literals = vec![time(Some(placeholder_start(from)), from), time(validity.open_end, to)];
    if let Some(name) = &validity.is_current {
        let part = db.describe(&lookup.table)?;
        let column = part.as_ref().and_then(|part| part.column(name));
        literals.extend(column.map(|column| (name.as_str(), db.literal(flag_value(true, column)))));
    }
    Ok(literals)
}

/// The condition that a row of a managed table is a placeholder, given its `_hash`.
pub fn is_managed_placeholder(engine: &dyn Engine, hash: &Sql) -> Sql {
    sql!("{hash} = {}", engine.literal(Value::Bytes(&PLACEHOLDER_HASH)), hash)
}

/// The condition that the row `m` of a user table is still a placeholder. Only its values can show that: it has
/// nothing in the mapped columns besides its key and their defaults, and in an `scd2` table a placeholder's start.
pub fn is_user_placeholder(engine: &dyn Engine, part: &TablePart, table: &KeyedTable) -> Sql {
    let is_bound = |name: &str| table.validity.as_ref().is_some_and(|validity| validity.has_column(name));
    let others = table.columns.iter().filter(|name| !table.key.contains(name) && !is_bound(name));
    let blank = others.filter_map(|name| part.column(name)).filter(|column| !column.has_default);
    let mut conditions: Vec<Sql> = blank.map(|column| sql!("m.{} IS NULL", Ident(&column.name))).collect();
    if let Some(validity) = &table.validity
        && let Some(from) = part.column(&validity.valid_from)
    {
        let start = validity.with_value(Some(placeholder_start(from)), from, |start| engine.literal(start));
        conditions.push(sql!("(m.{name} IS NULL OR m.{name} = {start})", name = Ident(&from.name), start));
    }
    Sql::all(conditions)
}
