//! Refuses an undo that would overwrite what someone else has done since the load.

use super::copied::{CopiedTable, Pair};
use super::statements;
use crate::error::{Error, Result};
use crate::problem::Quoted;
use crate::shape::table::StoredColumn;
use crate::sql::db::Db;
use crate::sql::quote;
use crate::store::journal::shadow::{Kind, TAG};
use crate::value::{ColumnType, Value};

/// The rows that the load has updated, or added to a user's table, must be as it left them.
pub fn check_written(db: &mut Db, table: &CopiedTable<'_>) -> Result<()> {
    if table.has(Kind::Written) {
        for pair in table.pairs() {
            check_unchanged(db, table, pair, Kind::Written, |column| table.is_content(column))?;
        }
        if !table.entry.is_ours() {
            let is_copy = table.is_copy(Kind::Written);
            check_no_lookalikes(db, table.first_pair()?, &table.entry.identity, &is_copy, *table.loads.start())?;
        }
    }
    if !table.has(Kind::Inserted) {
        return Ok(());
    }
    // The whole row goes. What the database fills by itself, such as the time of an update, is no one's edit.
    let pair = table.first_pair()?;
    check_unchanged(db, table, pair, Kind::Inserted, |column| table.is_content(column) || !column.has_default)?;
    check_no_lookalikes(db, pair, &table.entry.identity, &table.is_copy(Kind::Inserted), *table.loads.start())
}

/// Comes once the updates are taken back, since one of them may have revived a row.
pub fn check_marked(db: &mut Db, table: &CopiedTable<'_>) -> Result<()> {
    let counts = |column: &StoredColumn| table.is_content(column) && column.name != "_deleted_at";
    table.pairs().try_for_each(|pair| check_unchanged(db, table, pair, Kind::Marked, counts))
}

/// The rows that the load has removed must have a column for each of their values.
pub fn check_columns(table: &CopiedTable<'_>) -> Result<()> {
    let pair = table.first_pair()?;
    match pair.shadow.columns.iter().skip(TAG.len()).find(|own| pair.part.column(&own.name).is_none()) {
        Some(column) => Err(Error::Usage(format!(
            "{} no longer has the column {}; --force restores its rows without that",
            table.entry.name, column.name
        ))),
        None => Ok(()),
    }
}

/// No other row may have taken the place of one that the load has removed, which `names` tell.
pub fn check_deleted(db: &mut Db, table: &CopiedTable<'_>, names: &[String]) -> Result<()> {
    let pair = table.first_pair()?;
    let is_same = pair.is_same(|column| table.is_content(column) || table.entry.identity.contains(&column.name));
    let rows = format!(
        "FROM {} JOIN {} AS m ON {}\nWHERE {} AND ({is_same}) IS NOT TRUE",
        pair.copies(),
        pair.part.name.sql(),
        pair.matches("j", names)?,
        table.is_copy(Kind::Deleted)
    );
    refuse_any(db, table, pair, &rows, "added again", names)
}

fn check_unchanged(
    db: &mut Db,
    table: &CopiedTable<'_>,
    pair: Pair<'_>,
    kind: Kind,
    counts: impl Fn(&StoredColumn) -> bool,
) -> Result<()> {
    let identity = &table.entry.identity;
    let Some(marker) = identity.first() else { return Ok(()) };
    let rows = format!(
        "FROM {} LEFT JOIN {} AS m ON {} AND {}\nWHERE {} AND m.{} IS NULL",
        pair.copies(),
        pair.part.name.sql(),
        pair.matches("j", identity)?,
        pair.is_same(counts),
        table.is_copy(kind),
        quote(marker)
    );
    let key = &table.entry.key;
    let has_key = key.first().is_some_and(|name| pair.shadow.column(name).is_some());
    refuse_any(db, table, pair, &rows, "changed or deleted", if has_key { key } else { identity })
}

/// No row may have been added with the identity of a copy, since it would be deleted or overwritten along with the
/// load's. That can happen to a key that has no unique index, and to children that are known only by their parents.
pub fn check_no_lookalikes(
    db: &mut Db,
    pair: Pair<'_>,
    identity: &[String],
    is_copy: &str,
    load_id: i64,
) -> Result<()> {
    let indexes = db.indexes(&pair.part.name)?;
    if indexes.iter().any(|index| index.is_unique && index.columns.iter().all(|column| identity.contains(column))) {
        return Ok(());
    }
    let copies = format!("FROM {} WHERE {is_copy}", pair.copies());
    let identities = identity.iter().map(|name| format!("j.{}", quote(name))).collect::<Vec<String>>().join(", ");
    let stored = format!(
        "FROM (SELECT DISTINCT {identities} {copies}) AS j JOIN {} AS m ON {}",
        pair.part.name.sql(),
        pair.matches("j", identity)?
    );
    match statements::count(db, &stored)?.saturating_sub(statements::count(db, &copies)?) {
        0 => Ok(()),
        more => Err(conflict(&pair.part.name.to_string(), load_id, more, "added among the load's", "")),
    }
}

/// `rows` is `FROM … WHERE …` for the copies of the rows that someone has done something to. The columns
/// `names` tell which.
fn refuse_any(
    db: &mut Db,
    table: &CopiedTable<'_>,
    pair: Pair<'_>,
    rows: &str,
    done: &str,
    names: &[String],
) -> Result<()> {
    let count @ 1.. = statements::count(db, rows)? else { return Ok(()) };
    let columns: Vec<&StoredColumn> = names.iter().filter_map(|name| pair.shadow.column(name)).collect();
    let outputs: Vec<String> =
        columns.iter().map(|own| db.engine.read(&format!("j.{}", quote(&own.name)), own)).collect();
    let types: Vec<ColumnType> = columns.iter().map(|own| own.column_type).collect();
    let first = db.fetch(&format!("SELECT {} {rows} ORDER BY 1 LIMIT 1", outputs.join(", ")), &types)?;
    let spell = |(index, column): (usize, &&StoredColumn)| match first.first().map(|row| row.get(index)) {
        Some(Value::Text(text)) => format!("{} = {}", column.name, Quoted(text)),
        other => format!("{} = {}", column.name, Value::from(other)),
    };
    let example = columns.iter().enumerate().map(spell).collect::<Vec<String>>().join(" and ");
    let example = format!(", {} {example}", if count == 1 { "where" } else { "such as where" });
    Err(conflict(&table.entry.name, *table.loads.start(), count, done, &example))
}

fn conflict(table: &str, load_id: i64, count: u64, done: &str, example: &str) -> Error {
    let (rows, has) = if count == 1 { ("row", "has") } else { ("rows", "have") };
    Error::Usage(format!(
        "{count} {rows} of {table} {has} been {done} by someone else after load {load_id}{example}; \
         --force undoes it all the same"
    ))
}
