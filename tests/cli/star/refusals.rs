//! Combinations that make no sense are refused with their reasons, before any row is written.

use super::{BY_ID, INSERT, TAGS, catalog_feed, load_catalog, load_sales, sales_feed};
use crate::harness::Sandbox;

const ROW: &str = "<p sku='A' price='10'/>";

fn edit(s: &Sandbox, file: &str, old: &str, new: &str) {
    let feed = std::fs::read_to_string(s.path(file)).unwrap();
    assert!(feed.contains(old), "{old}");
    s.write(file, feed.replace(old, new));
}

#[test]
fn keys_that_do_not_go_with_versions_are_refused() {
    let s = &Sandbox::sqlite();
    for (more, reason) in [
        ("history = true", "history would only repeat them"),
        ("version = 'since'", "version"),
        ("chunk_rows = 10", "one transaction"),
        ("overwrite = 'sku'", "overwrite cannot name sku"),
        ("valid_to = 'name'", "nothing can be mapped to it"),
        ("open_end = 'never'", "is no date or timestamp"),
        ("snapshot = 'true()'", "delete_missing"),
        ("delete_missing = 'hard'\nsnapshot = '../x'", "starts at the root"),
        ("delete_missing = 'hard'\nwatermark = 'since'", "does not go with watermark"),
        (&format!("{TAGS}history = true"), "belongs to the versions"),
    ] {
        catalog_feed(s, more);
        load_catalog(s, 1, ROW).exits(2).says(reason);
    }
    for (old, new, reason) in [
        ("valid_from = \"since\"\n", "", "valid_from"),
        ("valid_from = \"since\"", "valid_from = \"price\"", "must be a date or a timestamp"),
        ("\"scd2\"", "\"upsert\"", "scd2"),
        (
            "../@day\", type = \"date\" } }",
            "@day\", type = \"date\" } }\ndelete_missing = 'hard'",
            "has no time of its own",
        ),
    ] {
        catalog_feed(s, "");
        edit(s, "catalog.toml", old, new);
        load_catalog(s, 1, ROW).exits(2).says(reason);
    }
    assert_eq!(s.count("product"), 0);
}

#[test]
fn lookups_that_could_not_follow_are_refused() {
    let s = &Sandbox::sqlite();
    catalog_feed(s, "");
    load_catalog(s, 1, ROW).succeeds();
    for (old, new, reason) in [
        ("sold_on = { path = '@day', type = 'date' }\n", "", "add a column such as as_of_date"),
        (" as_of = '@day',", "", "needs as_of"),
        ("key = 'id'", "key = ['id', 'product_id']", "cannot identify a row"),
        ("key = 'id'", "key = 'id'\nhistory = true", "history would miss"),
        ("key = 'id'", "key = 'id'\nignore_changes = 'sold_on'", "outside ignore_changes"),
        ("match = { sku = '@sku' }", "match = { name = '@sku' }", "match must have just that: sku"),
        ("value = '_id'", "value = '_id', between = ['since', 'name']", "leave between out"),
    ] {
        sales_feed(s, BY_ID, INSERT);
        edit(s, "sales.toml", old, new);
        load_sales(s, &[(1, "A", 1)]).exits(2).says(reason);
    }
    assert_eq!(s.count("sale"), 0);
}

#[test]
fn stored_versions_cannot_change_their_mode_or_key() {
    let s = &Sandbox::sqlite();
    catalog_feed(s, "");
    load_catalog(s, 1, ROW).succeeds();
    let before = s.contents();
    for (old, new) in [
        ("\"scd2\"\nkey = \"sku\"\nvalid_from = \"since\"", "\"upsert\"\nkey = \"sku\""),
        ("key = \"sku\"", "key = \"price\""),
    ] {
        catalog_feed(s, "");
        edit(s, "catalog.toml", old, new);
        load_catalog(s, 2, ROW).exits(2).says("product");
        s.assert_contents(&before);
    }
}
