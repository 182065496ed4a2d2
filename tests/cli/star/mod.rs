//! Star schemas: type-2 dimensions, the facts that follow them, snapshots and partial rows.

mod any_order;
mod deltas;
mod destinations;
mod facts;
mod model;
mod refusals;
mod user_tables;
mod vendors;
mod versions;

use crate::harness::{Outcome, Sandbox};

/// Writes `catalog.toml`, with a managed `scd2` table `product`. `more` adds keys to it, and tables after it.
fn catalog_feed(s: &Sandbox, more: &str) {
    let feed = r#"loose_paths = true
[tables.product]
from = "/catalog/p"
mode = "scd2"
key = "sku"
valid_from = "since"
columns = { sku = "@sku", name = "@name", price = { path = "@price", type = "integer" }, since = { path = "../@day", type = "date" } }
"#;
    s.write("catalog.toml", format!("{feed}{more}"));
}

const DELETES: &str = "deletes = { from = '/catalog/gone', key = { sku = '@sku' } }\n";

const TAGS: &str = "[tables.tag]\nfrom = '/catalog/p/tag'\nparent = 'product'\ncolumns = { label = '.' }\n";

/// A catalogue of the first day of a month in 2026.
fn catalog(month: u32, rows: &str) -> String {
    format!("<catalog day='2026-{month:02}-01'>{rows}</catalog>")
}

fn load_catalog(s: &Sandbox, month: u32, rows: &str) -> Outcome {
    load_catalog_with(s, month, rows, "")
}

fn load_catalog_with(s: &Sandbox, month: u32, rows: &str, flags: &str) -> Outcome {
    s.write("c.xml", catalog(month, rows)).run(&format!("load c.xml --feed catalog.toml --json {flags}"))
}

/// Each version as `sku|price|first month|month of its end`.
#[track_caller]
fn versions(s: &Sandbox) -> Vec<String> {
    months(s.rows("select sku, price, since, _valid_to from product order by sku, since"))
}

/// Shortens the first days of the months of 2026 to the months' numbers.
fn months(rows: Vec<String>) -> Vec<String> {
    let shorten =
        |row: String| (1..=12).fold(row, |row, month| row.replace(&format!("2026-{month:02}-01"), &month.to_string()));
    rows.into_iter().map(shorten).collect()
}

/// Writes `sales.toml`, with a managed table `sale` that looks into `product`. `options` ends the lookup.
fn sales_feed(s: &Sandbox, keys: &str, options: &str) {
    s.write(
        "sales.toml",
        format!(
            "[tables.sale]\nfrom = '/sales/s'\n{keys}\n[tables.sale.columns]\nid = '@id'\nsku = '@sku'\n\
             sold_on = {{ path = '@day', type = 'date' }}\n\
             product_id = {{ lookup = 'product', match = {{ sku = '@sku' }}, as_of = '@day', value = '_id'{options} }}\n"
        ),
    );
}

const BY_ID: &str = "mode = 'upsert'\nkey = 'id'";
const INSERT: &str = ", missing = 'insert'";

/// Each sale is its id, its SKU and the month on whose 15th it was made. The nth stands on line n.
fn load_sales(s: &Sandbox, sales: &[(u32, &str, u32)]) -> Outcome {
    let sales = sales.iter().map(|(id, sku, month)| format!("<s id='{id}' sku='{sku}' day='2026-{month:02}-15'/>"));
    s.write("s.xml", format!("<sales>{}</sales>", sales.collect::<Vec<String>>().join("\n")));
    s.run("load s.xml --feed sales.toml --json")
}

/// Each sale as `id|price of its version`.
#[track_caller]
fn prices(s: &Sandbox) -> Vec<String> {
    s.rows("select id, price from sale left join product p on p._id = product_id order by id")
}
