//! Catalogues and sales leave the same star in every order, and each load can be undone.

use proptest::prelude::any;

use super::model::{File, Star, files};
use crate::harness::{Sandbox, for_seeded_cases, on_each_engine};
use crate::plans::{generated_id, sorted};

const CATALOG: &str = r#"
loose_paths = true

[tables.product]
from = "/catalog/p"
mode = "scd2"
key = ["vendor", "sku"]
scope = "vendor"
valid_from = "starts"
valid_to = "ends"
is_current = "live"
overwrite = "name"
delete_missing = "hard"
snapshot = "/catalog/@kind = 'Full'"
partial = "../@kind = 'Prices'"
deletes = { from = "/catalog/gone", key = { vendor = "../@vendor", sku = "@sku" } }

[tables.product.columns]
vendor = "../@vendor"
sku = "@sku"
name = "name"
colour = "colour"
price = { path = "price", type = "integer" }
starts = { path = "../@day", type = "date" }

[tables.tag]
from = "/catalog/p/tag"
parent = "product"
columns = { product_id = { ref = "product", at = ".." }, label = "@label" }

[tables.note]
from = "/catalog/p/tag/note"
parent = "tag"
columns = { tag_id = { ref = "tag", at = ".." }, words = "." }

[tables.size]
from = "/catalog/p/size"
parent = "product"
columns = { product_id = { ref = "product", at = ".." }, amount = "." }
"#;

const SALES: &str = r#"
[tables.sale]
from = "/sales/s"
mode = "upsert"
key = "number"

[tables.sale.columns]
number = "@id"
sold_on = { path = "@day", type = "date" }
product_id = { lookup = "product", match = { vendor = "@vendor", sku = "@sku" }, as_of = "@day", value = "ID", missing = "insert" }
"#;

fn create_user_tables(s: &Sandbox) {
    let id = generated_id(s);
    s.script(&format!(
        "create table product (id {id}, vendor varchar(5) not null, sku varchar(5) not null, name varchar(5),
           colour char(3), price integer, starts date not null, ends date, live boolean not null, unique (vendor, sku, starts));
         create table tag (id {id}, product_id integer not null, label varchar(5), foreign key (product_id) references product (id));
         create table note (id {id}, tag_id integer not null, words varchar(5), foreign key (tag_id) references tag (id));
         create table size (id {id}, product_id integer not null, amount integer, foreign key (product_id) references product (id));
         create table sale (number integer primary key, sold_on date, product_id integer not null,
           foreign key (product_id) references product (id));\n"
    ));
}

/// The outer joins show a row that has lost its parent.
fn stored_star(s: &Sandbox, id: &str) -> Star {
    let rows = |table: &str, query: String| if s.count(table) == 0 { Vec::new() } else { sorted(s, &query) };
    let version = format!("left join product p on p.{id} = product_id");
    Star {
        products: rows(
            "product",
            "select vendor, sku, starts, ends, live, name, trim(colour), price from product".to_owned(),
        ),
        tags: rows(
            "tag",
            format!("select vendor, sku, starts, label, words from tag t {version} left join note on tag_id = t.{id}"),
        ),
        sizes: rows("size", format!("select vendor, sku, starts, amount from size {version}")),
        sales: rows("sale", format!("select number, vendor, sku, starts from sale {version}")),
    }
}

fn load_and_undo(s: &Sandbox, id: &str, files: &[File], has_shortcuts: bool) {
    s.write("catalog.toml", CATALOG).write("sales.toml", SALES.replace("ID", id));
    // The first load of the dimension tells the ledger of its bounds.
    s.write("0.xml", "<catalog vendor='v9' day='2026-01-01' kind='Delta'><gone sku='none'/></catalog>");
    s.run("load 0.xml --feed catalog.toml").succeeds();
    let mut before = Vec::new();
    for (index, file) in files.iter().enumerate() {
        before.push(s.contents());
        let feed = if matches!(file, File::Sales(_)) { "sales.toml" } else { "catalog.toml --allow-mass-delete" };
        let without = if has_shortcuts { "" } else { "unchanged" };
        s.write("a.xml", file.xml());
        s.run_with(&format!("load a.xml --feed {feed}"), |command| command.env("XMLSTAGE_SHORTCUTS_OFF", without))
            .succeeds();
        let loaded: Vec<String> = files[..=index].iter().map(File::xml).collect();
        assert_eq!(stored_star(s, id), Star::of(&files[..=index]), "after {loaded:#?}");
        assert_eq!(s.count("note"), s.count("tag"));
    }
    while let Some(contents) = before.pop() {
        s.run(&format!("undo {}", before.len() + 2)).succeeds();
        s.assert_contents(&contents);
    }
}

#[test]
fn managed_star_is_the_same_in_any_order() {
    on_each_engine(|first| {
        for_seeded_cases(5, (files(), any::<bool>()), |(files, has_shortcuts)| {
            load_and_undo(&Sandbox::new(first.engine), "_id", &files, has_shortcuts);
        });
    });
}

#[test]
fn star_of_user_tables_is_the_same_in_any_order() {
    on_each_engine(|first| {
        for_seeded_cases(5, (files(), any::<bool>()), |(files, has_shortcuts)| {
            let s = &Sandbox::new(first.engine);
            create_user_tables(s);
            load_and_undo(s, "id", &files, has_shortcuts);
        });
    });
}
