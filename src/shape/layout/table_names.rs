//! Keeps generated table names unique, both within a feed and across feeds.

use std::collections::HashMap;

use super::Layout;
use super::names::{MAX_NAME_BYTES, Namer, is_reserved_table, snake};

/// Room for `stg_` before a table's name and `__99` after it.
const MARGIN: usize = 8;

impl Layout {
    /// Creates a namer for table stems, without the prefix or `stg_`, that avoids this layout's names and `others`.
    pub(super) fn table_namer<'a>(&'a self, others: impl Iterator<Item = &'a str>) -> Namer {
        let names = self.tables.iter().flat_map(|table| [table.main_name.as_str(), table.staging_name.as_str()]);
        let unprefixed = names.chain(others).filter_map(|name| name.strip_prefix(&self.prefix));
        let stems = unprefixed.map(|name| name.strip_prefix("stg_").unwrap_or(name));
        Namer::new(stems, MAX_NAME_BYTES - MARGIN - self.prefix.len())
    }

    /// Prepends the feed's name to each table name that another feed has taken. `owners` maps each existing table to
    /// its feed. This feed's existing tables keep their names.
    pub fn avoid_name_clashes(&mut self, feed: &str, owners: &HashMap<String, String>, has_main_tables: bool) {
        let is_other_feeds = |name: &String| owners.get(name).is_some_and(|owner| owner != feed);
        let is_this_feeds = |name: &String| owners.get(name).is_some_and(|owner| owner == feed);
        let mut namer = self.table_namer(owners.keys().map(String::as_str));
        for table in &mut self.tables {
            if !(is_other_feeds(&table.staging_name) || (has_main_tables && is_other_feeds(&table.main_name))) {
                continue;
            }
            let stem = table.main_name.strip_prefix(&self.prefix).unwrap_or(&table.main_name);
            let candidate = format!("{}_{stem}", snake(feed));
            let name =
                namer.pick(&[if is_reserved_table(&candidate) { format!("xml_{candidate}") } else { candidate }]);
            if !is_this_feeds(&table.staging_name) {
                table.staging_name = format!("{}stg_{name}", self.prefix);
            }
            if !is_this_feeds(&table.main_name) {
                table.main_name = format!("{}{name}", self.prefix);
            }
        }
    }
}
