//! Keeps the generated names of tables apart, within a feed and from those of other feeds.

use std::collections::HashMap;

use super::Layout;
use super::names::{MAX_NAME_BYTES, Namer, is_reserved_table, snake};

/// Room for `stg_` in front of a table's name and `__99` behind it.
const MARGIN: usize = 8;

impl Layout {
    /// Hands out names for tables, with no prefix and no `stg_`, that clash with none of its own and none of `others`.
    pub(super) fn table_namer<'a>(&'a self, others: impl Iterator<Item = &'a str>) -> Namer {
        let own = self.tables.iter().flat_map(|table| [table.main_name.as_str(), table.staging_name.as_str()]);
        let unprefixed = own.chain(others).filter_map(|name| name.strip_prefix(&self.prefix));
        let stems = unprefixed.map(|name| name.strip_prefix("stg_").unwrap_or(name));
        Namer::new(stems, MAX_NAME_BYTES - MARGIN - self.prefix.len())
    }

    /// Puts the feed's name before each name that another feed has taken. `owners` has the feed of each table that
    /// exists, and those of this feed keep their names.
    pub fn yield_names(&mut self, feed: &str, owners: &HashMap<String, String>, has_main_tables: bool) {
        let is_others = |name: &String| owners.get(name).is_some_and(|owner| owner != feed);
        let is_own = |name: &String| owners.get(name).is_some_and(|owner| owner == feed);
        let mut namer = self.table_namer(owners.keys().map(String::as_str));
        for table in &mut self.tables {
            if !(is_others(&table.staging_name) || (has_main_tables && is_others(&table.main_name))) {
                continue;
            }
            let stem = table.main_name.strip_prefix(&self.prefix).unwrap_or(&table.main_name);
            let wish = format!("{}_{stem}", snake(feed));
            let name = namer.pick(&[if is_reserved_table(&wish) { format!("xml_{wish}") } else { wish }]);
            if !is_own(&table.staging_name) {
                table.staging_name = format!("{}stg_{name}", self.prefix);
            }
            if !is_own(&table.main_name) {
                table.main_name = format!("{}{name}", self.prefix);
            }
        }
    }
}
