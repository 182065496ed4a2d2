//! The `export` command: writes a database's main tables as Parquet, all from one snapshot.

mod hints;
mod table;

use std::collections::BTreeSet;

use self::hints::Hints;
use crate::changes::Counts;
use crate::columnar::{OutputFolder, ParquetPart, ParquetWriter, check_table_name};
use crate::destination::parquet::{file_row, files_schema, rejects_schema};
use crate::error::{Error, Result};
use crate::ingest::Report;
use crate::location::Location;
use crate::problem::Quoted;
use crate::sql::db::Db;
use crate::sql::engine::DbUrl;
use crate::store::dump;
use crate::store::ledger::{self, Feed, loads, mappings, rejects};
use crate::table::TableName;
use crate::workers::Threads;

/// With `name`, exports only the tables of that feed.
pub fn export(url: &DbUrl, name: Option<&str>, out: &Location, force: bool, report: &mut Report) -> Result<()> {
    let mut db =
        super::status::open_existing(url)?.ok_or_else(|| Error::Usage("there is nothing to export".to_owned()))?;
    selected_feeds(&mut db, name)?;
    let output = OutputFolder::claim(out, force)?;
    let (parts, mut schemas) = dump::locked_snapshot(
        &mut db,
        |db| stored_tables(db, name),
        |db| {
            let feeds = selected_feeds(db, name)?;
            let hints = Hints::of(db, &feeds)?;
            let mut schemas = Vec::new();
            let mut parts = write_ledger(db, &feeds, &output)?;
            for name in table_names(db, &feeds)? {
                check_table_name(&name)?;
                for written in table::write(db, &TableName::parse(&name), &hints, &output)? {
                    let counts = Counts { inserted: written.rows, ..Counts::default() };
                    report.tables.insert(written.schema.name.clone(), counts);
                    schemas.push(written.schema);
                    parts.extend(written.parts);
                }
            }
            Ok((parts, schemas))
        },
    )?;
    schemas.push(files_schema());
    let parts = output.workspace.share_parts(parts)?;
    output.publish(parts, &schemas, true)
}

/// All feeds, or the one that is named.
fn selected_feeds(db: &mut Db, name: Option<&str>) -> Result<Vec<Feed>> {
    let names = Feed::names(db)?.into_values().filter(|known| name.is_none_or(|name| name == known));
    let mut feeds: Vec<Feed> = names.map(|known| Feed::named(&known)).collect();
    if let Some(name) = name
        && feeds.is_empty()
    {
        let message = format!("there is no feed {}; xmlstage status shows the feed of each load", Quoted(name));
        return Err(Error::Usage(message));
    }
    feeds.iter_mut().try_for_each(|feed| feed.refresh(db))?;
    Ok(feeds)
}

/// Every table that the export reads, with each part of a wide one.
fn stored_tables(db: &mut Db, name: Option<&str>) -> Result<Vec<TableName>> {
    let feeds = selected_feeds(db, name)?;
    let mut stored = Vec::new();
    for table in table_names(db, &feeds)? {
        stored.extend(db.table(&TableName::parse(&table))?.parts.into_iter().map(|part| part.name));
    }
    Ok(stored)
}

/// The feeds' managed main tables, without their further parts, and the user tables that the feeds fill.
fn table_names(db: &mut Db, feeds: &[Feed]) -> Result<BTreeSet<String>> {
    let owners = ledger::owners(db)?;
    let mut names = dump::main_tables(db)?;
    names.retain(|name| feeds.iter().any(|feed| owners.get(name) == Some(&feed.name)));
    for whole in names.clone().iter().map(|name| TableName::parse(name)) {
        let mut part = 1;
        while names.remove(&whole.part(part).to_string()) {
            part += 1;
        }
    }
    for feed in feeds {
        names.extend(mappings::of_feed(db, feed.id)?.into_keys());
    }
    Ok(names)
}

/// Writes `_files`, and `_rejects` with the records that are still rejected.
fn write_ledger(db: &mut Db, feeds: &[Feed], output: &OutputFolder) -> Result<Vec<ParquetPart>> {
    let folder = output.workspace.new_folder()?;
    let mut writer = ParquetWriter::new(&[files_schema(), rejects_schema()], Some(folder), Threads::default());
    for feed in feeds {
        let mut last = 0;
        while let loads @ [.., end] = loads::after(db, feed.id, last, 5000)?.as_slice() {
            loads.iter().try_for_each(|load| writer.write(0, &file_row(load, true)))?;
            last = end.id;
        }
        rejects::for_each_open(db, feed.id, &mut |rows| writer.write(1, &rows))?;
    }
    writer.commit()?;
    writer.into_parts()
}
