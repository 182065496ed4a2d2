//! Names the tables that a feed has besides its main tables.

use super::journal::shadow;
use super::ledger::Feed;
use crate::table::TableName;

/// The table that holds the feed's staged mapped rows.
pub fn log_name(feed: &Feed) -> TableName {
    TableName::plain(&format!("xmlstage_mapped_{}", feed.id))
}

/// Every part of the feed's staging tables and log. A table's parts end at the first for which `exists` is false.
pub fn staging_parts(feed: &Feed, exists: impl Fn(&TableName) -> bool) -> Vec<TableName> {
    let tables = feed.catalog.layout.staging_names().map(TableName::plain).chain([log_name(feed)]);
    tables.flat_map(|table| (0..).map(move |index| table.part(index)).take_while(&exists)).collect()
}

/// The name prefixes of the feed's shadow tables and work tables.
pub fn internal_prefixes(feed: &Feed) -> [String; 2] {
    [shadow::prefix(feed.id), format!("xmlstage_work_{}_", feed.id)]
}
