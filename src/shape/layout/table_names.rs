//! Keeps generated table names unique, both within a feed and across feeds.

use std::collections::HashMap;

use super::names::{MAX_NAME_BYTES, Namer, is_reserved_table, snake};
use super::{ElementTable, Layout};
use crate::table::TableName;

/// Room for `stg_` before a table's name and `__99` after it.
const MARGIN: usize = 8;

impl Layout {
    /// The table that a feed file names, in the feed's schema unless the name has one.
    pub fn qualified(&self, name: &str) -> TableName {
        let name = TableName::parse(name);
        TableName { schema: name.schema.or_else(|| self.schema.clone()), ..name }
    }

    /// Puts the main tables of a layout that no database has yet into a schema.
    pub fn set_schema(&mut self, schema: Option<String>) {
        self.schema = schema;
        for index in 0..self.tables.len() {
            self.tables[index].main_name = self.qualified(&self.tables[index].main_name).to_string();
        }
    }

    /// The name of a new default table.
    pub(super) fn main_name(&self, stem: &str) -> String {
        self.qualified(&format!("{}{stem}", self.prefix)).to_string()
    }

    /// Creates a namer for table stems, without the prefix or `stg_`, that avoids this layout's names and `others`.
    pub(super) fn table_namer<'a>(&'a self, others: impl Iterator<Item = &'a str>) -> Namer {
        let names = self.tables.iter().flat_map(|table| [table.main_name.as_str(), table.staging_name.as_str()]);
        let unprefixed = names.chain(others).filter_map(|name| self.without_schema(name).strip_prefix(&self.prefix));
        let stems = unprefixed.map(|name| name.strip_prefix("stg_").unwrap_or(name));
        Namer::new(stems, MAX_NAME_BYTES - MARGIN - self.prefix.len())
    }

    fn without_schema<'a>(&self, name: &'a str) -> &'a str {
        self.schema.as_ref().and_then(|schema| name.strip_prefix(schema)?.strip_prefix('.')).unwrap_or(name)
    }

    /// Prepends the feed's name to each table name that another feed has taken. `owners` maps each existing table to
    /// its feed. This feed's existing tables keep their names.
    pub fn avoid_name_clashes(&mut self, feed: &str, owners: &HashMap<String, String>, has_main_tables: bool) {
        let is_other_feeds = |name: &String| owners.get(name).is_some_and(|owner| owner != feed);
        let is_this_feeds = |name: &String| owners.get(name).is_some_and(|owner| owner == feed);
        let mut namer = self.table_namer(owners.keys().map(String::as_str));
        for index in 0..self.tables.len() {
            let ElementTable { main_name, staging_name, .. } = &self.tables[index];
            let has_main_clash = has_main_tables && is_other_feeds(main_name);
            if !has_main_clash && !is_other_feeds(staging_name) {
                continue;
            }
            let stem = self.without_schema(main_name);
            let candidate = format!("{}_{}", snake(feed), stem.strip_prefix(&self.prefix).unwrap_or(stem));
            let name =
                namer.pick(&[if is_reserved_table(&candidate) { format!("xml_{candidate}") } else { candidate }]);
            // Feeds share the schema of their staging tables, but may each have their own for the main tables.
            let keeps_main_name = is_this_feeds(main_name) || (self.schema.is_some() && !has_main_clash);
            if !is_this_feeds(staging_name) {
                self.tables[index].staging_name = format!("{}stg_{name}", self.prefix);
            }
            if !keeps_main_name {
                self.tables[index].main_name = self.main_name(&name);
            }
        }
    }
}
