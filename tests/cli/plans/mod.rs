//! Main tables that a feed's `[tables]` describe.

mod any_order;
mod columns;
mod completed_retries;
mod duplicate_keys;
mod groups;
mod increments;
mod large;
mod late_files;
mod lineage_keys;
mod lookups;
mod mapped_rows;
mod model;
mod random_feed;
mod sample;
mod sequences;
mod shared_tables;
mod structure;
mod unchanged_days;
mod user_tables;
mod wrong_feeds;

use crate::harness::{Engine, Outcome, Sandbox};

/// Loads `xml`, as `a.xml`, by `feed.toml`.
pub fn load(s: &Sandbox, xml: &str) -> Outcome {
    load_with(s, xml, "")
}

pub fn load_with(s: &Sandbox, xml: &str, flags: &str) -> Outcome {
    s.write("a.xml", xml).run(&format!("load a.xml --feed feed.toml --json {flags}"))
}

/// A feed with one table, `item`, of the elements `/list/item`. Its `keys` start on line 3.
pub fn item_feed(s: &Sandbox, keys: &str) {
    s.write("feed.toml", format!("[tables.item]\nfrom = '/list/item'\n{keys}"));
}

/// A list whose nth item stands on line n and has these attributes.
pub fn list(attributes: &[&str]) -> String {
    let items: Vec<String> = attributes.iter().map(|attributes| format!("<item {attributes}/>")).collect();
    format!("<list>{}</list>", items.join("\n"))
}

/// The rows of a query in the order of their bytes, which no engine's collation has a say in.
#[track_caller]
pub fn sorted(s: &Sandbox, query: &str) -> Vec<String> {
    let mut rows = s.rows(query);
    rows.sort();
    rows
}

/// The type of a primary key whose values the database makes.
pub fn generated_id(s: &Sandbox) -> &'static str {
    match s.engine {
        Engine::Sqlite => "integer primary key",
        Engine::Postgres => "integer generated always as identity primary key",
        Engine::Mysql => "integer auto_increment primary key",
    }
}
