//! Renders tables as the `sources.yml` of a dbt project.

use indexmap::IndexMap;

use crate::shape::described::DescribedTable;
use crate::sql::engine::{Engine, Lifetime};
use crate::sql::{Literal, Sql};
use crate::table::{StoredTable, TablePart};

pub struct DbtSource<'a> {
    /// The feeds that fill the tables. The first gives the source its name.
    pub feeds: &'a [String],
    pub engine: &'static dyn Engine,
    /// The usual schema of the ledger and of unqualified tables, if the engine has one.
    pub default_schema: Option<&'a str>,
}

/// A YAML string, in which dbt finds no template. A JSON string is a YAML string too.
fn quoted(text: &str) -> String {
    let mut inert = String::new();
    let mut characters = text.chars().peekable();
    while let Some(c) = characters.next() {
        match c {
            '{' if matches!(characters.peek(), Some('{' | '%' | '#')) => inert.push_str("{{ '{' }}"),
            _ => inert.push(if c.is_control() { ' ' } else { c }),
        }
    }
    serde_json::Value::String(inert).to_string()
}

/// A source's name must be an identifier.
fn identifier(text: &str) -> String {
    text.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

pub fn dbt_sources(tables: &[DescribedTable], source: &DbtSource<'_>) -> String {
    let mut by_schema = IndexMap::<Option<&str>, Vec<&DescribedTable>>::new();
    tables.iter().for_each(|table| by_schema.entry(table.spec.name.schema.as_deref()).or_default().push(table));
    let feed = identifier(source.feeds.first().map_or("xmlstage", String::as_str));
    let mut lines = vec!["version: 2".to_owned(), String::new(), "sources:".to_owned()];
    for (index, (schema, tables)) in by_schema.into_iter().enumerate() {
        let name =
            if index == 0 { feed.clone() } else { format!("{feed}_{}", identifier(schema.unwrap_or("default"))) };
        let schema = schema.map_or_else(|| format!("\"{}\"", ledger_schema(source)), quoted);
        lines.extend([
            format!("  - name: {}", quoted(&name)),
            format!("    schema: {schema}"),
            "    quoting: { schema: true, identifier: true }".to_owned(),
            "    config:".to_owned(),
            format!("      loaded_at_query: {}", quoted(last_load_query(source.feeds).as_str())),
            "      freshness:".to_owned(),
            "        warn_after: { count: 1, period: day }".to_owned(),
            "    tables:".to_owned(),
        ]);
        for table in tables {
            let (stored, _) = source.engine.evolve(&StoredTable::default(), &table.spec, Lifetime::Permanent);
            lines.extend(stored.parts.iter().flat_map(|part| table_lines(part, table)));
        }
    }
    lines.join("\n") + "\n"
}

/// A template, since only the login's search path decides where the ledger is.
fn ledger_schema(source: &DbtSource<'_>) -> String {
    let usual = source.default_schema.map_or("target.schema".to_owned(), |schema| format!("'{schema}'"));
    format!("{{{{ var('xmlstage_schema', {usual}) }}}}")
}

fn last_load_query(feeds: &[String]) -> Sql {
    let names = Sql::list(feeds.iter().map(|name| Literal(name)));
    sql!(
        "SELECT max(l.finished_at) FROM xmlstage_loads l JOIN xmlstage_feeds f ON f.id = l.feed_id \
         WHERE l.status = 'loaded' AND f.name IN ({names})",
        names
    )
}

/// A table that is too wide for one row has several parts.
fn table_lines(part: &TablePart, table: &DescribedTable) -> Vec<String> {
    let mut lines = vec![format!("      - name: {}", quoted(&part.name.name)), "        columns:".to_owned()];
    for column in &part.columns {
        lines.extend([format!("          - name: {}", quoted(&column.name)), "            quote: true".to_owned()]);
        let referenced = table.links.iter().filter(|(name, _)| *name == column.name).map(|(_, table)| table.as_str());
        let referenced = referenced.collect::<Vec<&str>>().join(" or ");
        let description = match table.origins.get(&column.name).filter(|origin| !origin.is_empty()) {
            Some(origin) => Some(origin.clone()),
            None => (!referenced.is_empty()).then(|| format!("The row of {referenced} that this row belongs to")),
        };
        lines.extend(description.map(|text| format!("            description: {}", quoted(&text))));
    }
    lines
}
