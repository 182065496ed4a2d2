//! The tables that each feed writes and refers to, read from the feed files that its loads have stored.

use indexmap::{IndexMap, IndexSet};
use serde::Deserialize;

use crate::error::{Error, Result};
use crate::shape::feed::{Missing, StoredSettings, TableSection};
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::store::ledger::Feed;
use crate::table::TableName;
use crate::value::ColumnType::Text;

#[derive(Debug, Default)]
pub struct Footprint {
    /// The tables in the feed's `[tables]`, and those that its lookups insert into.
    pub written: IndexSet<TableName>,
    pub references: IndexSet<ColumnReference>,
}

/// A column that a `ref`, a `parent` or a lookup fills with the values of another table's column.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct ColumnReference {
    pub table: TableName,
    pub column: String,
    pub target: TableName,
    /// `None` means the target's primary key.
    pub key: Option<String>,
}

/// Only `[tables]` is parsed, since this release may refuse other settings that an earlier one stored.
#[derive(Deserialize)]
struct StoredFeedFile {
    #[serde(default)]
    tables: IndexMap<String, TableSection>,
}

/// Returns the footprints by feed name. `condition` filters `xmlstage_settings`, which has the alias `s`.
pub fn of_feeds(db: &mut Db, condition: &Sql) -> Result<IndexMap<String, Footprint>> {
    let query = sql!(
        "SELECT f.name, s.content FROM xmlstage_settings AS s JOIN xmlstage_feeds AS f ON f.id = s.feed_id
         WHERE {condition} ORDER BY f.id",
        condition
    );
    let mut footprints: IndexMap<String, Footprint> = IndexMap::new();
    let mut stored = Feed::default();
    for row in db.fetch(&query, &[Text, Text])?.iter() {
        let feed = row.text(0)?;
        let damaged = |cause: String| Error::damaged_ledger(format_args!("the stored feed {feed}: {cause}"));
        let settings: StoredSettings =
            serde_json::from_str(row.text(1)?).map_err(|cause| damaged(cause.to_string()))?;
        let file: StoredFeedFile = toml::from_str(&settings.feed_text).map_err(|cause| damaged(cause.to_string()))?;
        if stored.name != feed {
            stored = Feed::named(feed);
            stored.refresh(db)?;
        }
        let layout = &stored.catalog.layout;
        let mut resolve = |name: &str| {
            let in_schema = layout.qualified(name);
            let is_there =
                layout.schema.is_none() || file.tables.contains_key(name) || db.describe(&in_schema)?.is_some();
            Ok(if is_there { in_schema } else { TableName::parse(name) })
        };
        let footprint = footprints.entry(feed.to_owned()).or_default();
        for (name, section) in &file.tables {
            footprint.add(&layout.qualified(name), section, &mut resolve)?;
        }
    }
    Ok(footprints)
}

impl Footprint {
    /// `resolve` finds the table that a name in the section stands for.
    fn add(
        &mut self,
        table: &TableName,
        section: &TableSection,
        resolve: &mut dyn FnMut(&str) -> Result<TableName>,
    ) -> Result<()> {
        self.written.insert(table.clone());
        let reference = |column: &str, target: TableName, key: Option<String>| ColumnReference {
            table: table.clone(),
            column: column.to_owned(),
            target,
            key,
        };
        if let Some(parent) = &section.parent {
            self.references.insert(reference("_parent_id", resolve(parent.get_ref())?, None));
        }
        for (column, spec) in section.listed_columns() {
            let options = &spec.get_ref().0;
            if let Some(target) = &options.reference {
                self.references.insert(reference(column.get_ref(), resolve(target)?, None));
            }
            if let Some(target) = &options.lookup {
                let target = resolve(target)?;
                self.references.insert(reference(column.get_ref(), target.clone(), options.value.clone()));
                if options.missing == Some(Missing::Insert) {
                    self.written.insert(target);
                }
            }
        }
        Ok(())
    }
}
