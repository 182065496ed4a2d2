//! What an operator uses around the loads: replays, checks, lists of problems, hooks, schemas and dbt.

mod db_schema;
mod dbt;
mod dismissals;
mod health;
#[cfg(unix)]
mod hooks;
mod problems;
mod replays;

use crate::harness::Sandbox;

const ITEMS: &str = "name = 'items'
tables.item = { from = '/r/i', mode = 'upsert', key = 'k', columns = { k = '@k', n = { path = '@n', type = 'integer' } } }";

/// A document with an item for each `KEY=N`.
fn items(pairs: &str) -> String {
    let item = |pair: &str| pair.split_once('=').map(|(k, n)| format!("<i k='{k}' n='{n}'/>\n")).unwrap();
    format!("<r>\n{}</r>", pairs.split_whitespace().map(item).collect::<String>())
}

fn stored_items(s: &Sandbox) -> String {
    s.rows("select k, n from item order by 1").join(" ").replace('|', "=")
}
