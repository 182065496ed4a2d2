//! Mappings in XPath, the keys that go with them, the count of values, and the presets.

mod deletes;
mod expressions;
mod invoices;
mod late_tables;
mod named_files;
mod presets;
mod selections;
mod sources;
mod statements;
mod unsaid;
mod values;

use crate::harness::{Outcome, Sandbox, sample};

/// Loads `xml`, as `a.xml`, by `feed.toml`.
fn load(s: &Sandbox, xml: &str) -> Outcome {
    s.write("a.xml", xml).run("load a.xml --feed feed.toml --json")
}

/// A preset as release 0.2 had it, as far as keys go: without one column of a table's key.
fn feed_of_release(preset: &str, table: &str, column: &str) -> String {
    let mut feed: toml::Table = sample(&format!("presets/{preset}.toml")).parse().unwrap();
    let table = feed["tables"][table].as_table_mut().unwrap();
    table.retain(|key, _| !matches!(key, "former_key" | "pages" | "version"));
    table["key"].as_array_mut().unwrap().retain(|name| name.as_str() != Some(column));
    table["columns"].as_table_mut().unwrap().remove(column);
    for source in table["sources"].as_array_mut().unwrap() {
        source["columns"].as_table_mut().unwrap().remove(column);
    }
    feed.to_string()
}
