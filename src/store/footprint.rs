//! The tables that each feed writes and refers to, read from the feed files that its loads have stored.

use indexmap::{IndexMap, IndexSet};
use serde::Deserialize;

use crate::error::{Error, Result};
use crate::shape::feed::{Missing, StoredSettings, TableSection};
use crate::shape::table::TableName;
use crate::sql::db::Db;
use crate::value::ColumnType::Text;

#[derive(Debug, Default)]
pub struct Footprint {
    /// The tables of its `[tables]`, and the tables that its lookups add rows to.
    pub written: IndexSet<TableName>,
    pub references: IndexSet<Reference>,
}

/// A column that a `ref`, a `parent` or a lookup fills with the values of another table's column.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Reference {
    pub table: TableName,
    pub column: String,
    pub target: TableName,
    /// `None` stands for the target's primary key.
    pub key: Option<String>,
}

/// The rest of a feed file is not checked, since this release may refuse what an earlier one has stored.
#[derive(Deserialize)]
struct StoredTables {
    #[serde(default)]
    tables: IndexMap<String, TableSection>,
}

/// By the feeds' names. `condition` selects among the rows `s` of `xmlstage_settings`.
pub fn of_feeds(db: &mut Db, condition: &str) -> Result<IndexMap<String, Footprint>> {
    let sql = format!(
        "SELECT f.name, s.content FROM xmlstage_settings AS s JOIN xmlstage_feeds AS f ON f.id = s.feed_id\n\
         WHERE {condition} ORDER BY f.id"
    );
    let mut footprints: IndexMap<String, Footprint> = IndexMap::new();
    for row in db.fetch(&sql, &[Text, Text])?.iter() {
        let feed = row.text(0);
        let damaged = |cause: String| Error::damaged_ledger(format_args!("the stored feed {feed}: {cause}"));
        let settings: StoredSettings = serde_json::from_str(row.text(1)).map_err(|cause| damaged(cause.to_string()))?;
        let file: StoredTables = toml::from_str(&settings.feed_text).map_err(|cause| damaged(cause.to_string()))?;
        let footprint = footprints.entry(feed.to_owned()).or_default();
        for (name, section) in &file.tables {
            footprint.add(&TableName::parse(name), section);
        }
    }
    Ok(footprints)
}

impl Footprint {
    fn add(&mut self, table: &TableName, section: &TableSection) {
        self.written.insert(table.clone());
        let reference = |column: &str, target: &str, key: Option<String>| Reference {
            table: table.clone(),
            column: column.to_owned(),
            target: TableName::parse(target),
            key,
        };
        if let Some(parent) = &section.parent {
            self.references.insert(reference("_parent_id", parent.get_ref(), None));
        }
        for (column, spec) in section.listed_columns() {
            let options = &spec.get_ref().0;
            if let Some(target) = &options.reference {
                self.references.insert(reference(column.get_ref(), target, None));
            }
            if let Some(target) = &options.lookup {
                self.references.insert(reference(column.get_ref(), target, options.value.clone()));
                if options.missing == Some(Missing::Insert) {
                    self.written.insert(TableName::parse(target));
                }
            }
        }
    }
}
