//! The folder or the bucket prefix that Parquet files are written to.
//!
//! Parts are written to `_temporary`, under names that readers ignore, and published once all are complete. The
//! manifest `_xmlstage` lists them, so that `--force` knows which files it may remove.

mod bucket;
mod local;
mod switch;
mod views;
mod workspace;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Component, Path};

use self::bucket::BucketOutput;
use self::local::LocalOutput;
pub use self::views::VIEWS;
use self::views::views_script;
pub use self::workspace::{SharedPart, Workspace};
use super::part::{ParquetPart, PartWriter};
use super::scales::unify_scales;
use super::schema::TableSchema;
use crate::error::{Error, Result};
use crate::location::Location;
use crate::problem::abbreviated_list;
use crate::workers::map_concurrently;

const MANIFEST: &str = "_xmlstage";
const TEMPORARY: &str = "_temporary";
const SUCCESS: &str = "_SUCCESS";

/// Escapes a table name for use as a file name, so that it is neither a path nor a hidden file.
pub fn file_name(table: &str) -> String {
    let escape = |(index, c): (usize, char)| {
        let is_special = c.is_control() || "/\\:*?\"<>|%".contains(c) || (index == 0 && c == '.');
        if is_special { format!("%{:02X}", u32::from(c)) } else { c.to_string() }
    };
    table.chars().enumerate().map(escape).collect()
}

/// What differs between a local folder and a bucket. Dropping a target removes its temporary files.
trait OutputTarget: Send + Sync {
    /// The parts of an earlier run, as `TABLE/part-….parquet`. They are kept until new parts replace them.
    fn old_parts(&self) -> &HashSet<String>;

    /// The names in a table's folder.
    fn names_in(&self, table_folder: &str) -> Result<Vec<String>>;

    /// Replaces the old parts by the new ones, each of which has its name in the output.
    fn switch(&mut self, parts: &[(Location, String)]) -> Result<()>;

    /// The output's location as a reader in any folder would name it.
    fn absolute_location(&self) -> Result<Location>;

    /// Writes a small file at the top of the output, whole or not at all.
    fn write(&self, name: &str, content: &str) -> Result<()>;
}

/// An output that this run has claimed.
pub struct OutputFolder {
    location: Location,
    pub workspace: Workspace,
    target: Box<dyn OutputTarget>,
}

impl OutputFolder {
    /// With `force`, the output may hold that of an earlier run, whose `_SUCCESS` marker is removed immediately.
    pub fn claim(location: &Location, force: bool) -> Result<Self> {
        let target: Box<dyn OutputTarget> = match location {
            Location::Local(folder) => Box::new(LocalOutput::claim(folder, force)?),
            Location::Remote(url) if url.protocol().is_bucket() => Box::new(BucketOutput::claim(url, force)?),
            Location::Remote(_) => {
                return Err(Error::Usage(format!("cannot write to {location}: the output is a folder or a bucket")));
            }
        };
        Ok(Self { location: location.clone(), workspace: Workspace::open(location.join(TEMPORARY))?, target })
    }

    pub fn has_earlier_output(&self) -> bool {
        !self.target.old_parts().is_empty()
    }

    /// Replaces the old parts with `parts`. A table that has no part gets an empty one.
    pub fn publish(mut self, mut parts: Vec<SharedPart>, tables: &[TableSchema], is_success: bool) -> Result<()> {
        parts.extend(self.empty_parts(&parts, tables)?);
        let names = part_names(&parts);
        self.check_foreign_files(&names)?;
        unify_scales(&mut parts, &self.workspace)?;
        let script = views_script(&self.target.absolute_location()?, parts.iter().map(|part| part.table.as_str()));
        self.target.switch(&parts.into_iter().map(|part| part.location).zip(names).collect::<Vec<_>>())?;
        self.target.write(VIEWS, &script)?;
        if is_success { self.target.write(SUCCESS, "") } else { Ok(()) }
    }

    fn empty_parts(&self, parts: &[SharedPart], tables: &[TableSchema]) -> Result<Vec<SharedPart>> {
        let folder = self.workspace.new_folder()?;
        let filled: HashSet<&String> = parts.iter().map(|part| &part.table).collect();
        let mut empty = Vec::new();
        for table in tables.iter().filter(|table| !filled.contains(&table.name)) {
            let path = PartWriter::create(ParquetPart::path_in(&folder, &table.name, 0), &table.arrow)?.close()?;
            empty.push(ParquetPart { table: table.name.clone(), path });
        }
        self.workspace.share_parts(empty)
    }

    /// Fails if a file that xmlstage did not write has the name of a new part, and warns of other such files.
    fn check_foreign_files(&self, names: &[String]) -> Result<()> {
        let folders: BTreeSet<&str> = names.iter().filter_map(|name| Some(name.split_once('/')?.0)).collect();
        let folders: Vec<&str> = folders.into_iter().collect();
        let listings = map_concurrently(&folders, self.location.concurrency(), |folder| self.target.names_in(folder))?;
        let mut shared = BTreeSet::new();
        for (folder, listing) in folders.into_iter().zip(listings) {
            let present = listing.iter().map(|name| format!("{folder}/{name}"));
            for foreign in present.filter(|name| !self.target.old_parts().contains(name)) {
                if names.contains(&foreign) {
                    return Err(in_the_way(&self.location.join(foreign)));
                }
                shared.insert(folder);
            }
        }
        if !shared.is_empty() {
            tracing::warn!(
                "files that xmlstage did not write stay in these folders, where a reader may take them too: {}",
                abbreviated_list(shared)
            );
        }
        Ok(())
    }
}

/// Returns each part's final name, relative to the output.
fn part_names(parts: &[SharedPart]) -> Vec<String> {
    let mut counts = HashMap::<&str, usize>::new();
    let mut names = Vec::new();
    for SharedPart { table, .. } in parts {
        let number = counts.entry(table).or_default();
        names.push(format!("{}/part-{number:05}.parquet", file_name(table)));
        *number += 1;
    }
    names
}

fn in_the_way(location: &Location) -> Error {
    Error::Usage(format!("{location} is in the way, and xmlstage did not write it"))
}

/// Refuses an output that has these entries already, unless `force` allows what xmlstage has written there.
fn check_entries(location: &Location, names: &[String], force: bool) -> Result<()> {
    let has = |name: &str| names.iter().any(|present| present == name);
    let reason = match [TEMPORARY, SUCCESS, VIEWS].into_iter().find(|name| has(name) && !has(MANIFEST)) {
        _ if !names.is_empty() && !force => {
            "is not empty; --force replaces what xmlstage wrote there, and leaves all else".to_owned()
        }
        Some(name) => format!("holds the output of another program, with its {name}; name another folder"),
        None => return Ok(()),
    };
    Err(Error::Usage(format!("{location} {reason}")))
}

/// Refuses a name that starts with `_`: readers skip such folders, and xmlstage's metadata tables use such names.
pub fn check_table_name(name: &str) -> Result<()> {
    if !name.starts_with('_') {
        return Ok(());
    }
    Err(Error::Usage(format!(
        "the table {name} needs another name, since those that start with _ are kept for _files and the like"
    )))
}

/// The lines of a manifest that have the form `TABLE/part-….parquet`. The manifest may have been edited by hand.
fn listed_parts(manifest: &str) -> HashSet<String> {
    let is_part = |name: &str| name.starts_with("part-") && name.ends_with(".parquet");
    let is_part_name = |line: &&str| {
        let steps: Vec<Component<'_>> = Path::new(line).components().collect();
        matches!(steps.as_slice(), [Component::Normal(_), Component::Normal(name)] if name.to_str().is_some_and(is_part))
    };
    manifest.lines().filter(is_part_name).map(str::to_owned).collect()
}
