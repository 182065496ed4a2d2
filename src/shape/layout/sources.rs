//! The tables and queries that a sync reads, with the names and types that their columns have in staging.

use serde::{Deserialize, Serialize};

use super::Layout;
use super::names::{MAX_NAME_BYTES, Namer, snake};
use crate::value::ColumnType;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SourceTable {
    /// The name of the feed's table that the source fills.
    pub title: String,
    pub staging_name: String,
    pub columns: Vec<SourceColumn>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SourceColumn {
    /// The name as the source spells it.
    pub name: String,
    pub staging_name: String,
    /// Wide enough for every type that the column has had.
    #[serde(rename = "type")]
    pub column_type: ColumnType,
    /// The source no longer has the column.
    pub is_gone: bool,
}

/// The first release stored each source as a root element in this namespace, with a simple child for each column.
const FORMER_NAMESPACE: &str = "urn:xmlstage:source";

impl Layout {
    /// Converts the layout of a sync that the first release stored to the current format.
    pub fn upgrade_legacy_sources(&mut self) {
        if !self.tables.iter().all(|table| *table.element.namespace == *FORMER_NAMESPACE) {
            return;
        }
        self.roots.clear();
        for table in self.tables.drain(..) {
            let columns = table.columns.into_iter().filter_map(|column| {
                let name = column.child?.local.to_string();
                Some(SourceColumn {
                    name,
                    staging_name: column.name,
                    column_type: column.column_type,
                    is_gone: column.on_demand,
                })
            });
            let title = table.element.local.to_string();
            self.sources.push(SourceTable { title, staging_name: table.staging_name, columns: columns.collect() });
        }
    }

    /// The index of the source of the feed's table `title`.
    pub fn source(&self, title: &str) -> Option<usize> {
        self.sources.iter().position(|source| source.title == title)
    }

    /// Adds or updates the source of the feed's table `title`, given the source's current columns.
    pub fn add_source(&mut self, title: &str, columns: &[(&str, ColumnType)]) -> Result<(), String> {
        let index = self.source(title).unwrap_or_else(|| {
            let candidate = format!("{}stg_{}", self.prefix, snake(title));
            let staging_name = Namer::new(self.staging_names(), MAX_NAME_BYTES - "__99".len()).pick(&[candidate]);
            self.sources.push(SourceTable { title: title.to_owned(), staging_name, columns: Vec::new() });
            self.sources.len() - 1
        });
        let table = &mut self.sources[index];
        table.columns.iter_mut().for_each(|column| column.is_gone = true);
        let mut namer = Namer::for_columns(table.columns.iter().map(|column| column.staging_name.as_str()));
        for &(name, column_type) in columns {
            let Some(known) = table.columns.iter_mut().find(|column| column.name == name) else {
                let staging_name = namer.pick(&[snake(name)]);
                table.columns.push(SourceColumn { name: name.to_owned(), staging_name, column_type, is_gone: false });
                continue;
            };
            if (known.column_type == ColumnType::Binary) != (column_type == ColumnType::Binary) {
                return Err(format!(
                    "the source's column {name} was {} and is now {column_type}; give it a new name in a source_query",
                    known.column_type
                ));
            }
            known.column_type = known.column_type.widen(column_type);
            known.is_gone = false;
        }
        Ok(())
    }
}

impl SourceTable {
    /// The columns that the source has now.
    pub fn present_columns(&self) -> impl Iterator<Item = &SourceColumn> + Clone {
        self.columns.iter().filter(|column| !column.is_gone)
    }
}
