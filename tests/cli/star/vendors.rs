//! Two vendors with different XML formats in one feed.

use super::catalog;
use crate::harness::{Sandbox, on_each_engine};

const FEED: &str = r#"name = "shop"
on_error = "reject-record"
record = ["/orders/order", "/auftraege/auftrag"]

[tables.product]
from = "/catalog/p"
mode = "scd2"
key = "sku"
valid_from = "since"
columns = { sku = "@sku", price = "@price", since = { path = "../@day", type = "date" } }

[tables.sale]
mode = "upsert"
key = "number"

[[tables.sale.sources]]
from = "/orders/order"
columns.number = "@no"
columns.day = { path = "@day", type = "date" }
columns.product_id = { lookup = "product", match = { sku = "@sku" }, value = "_id", as_of = { path = "@day", type = "date" } }

[[tables.sale.sources]]
from = "/auftraege/auftrag"
columns.number = "@nr"
columns.day = { path = "@tag", type = "date", format = "%d.%m.%Y" }
columns.product_id = { lookup = "product", match = { sku = "@art" }, value = "_id", as_of = { path = "@tag", type = "date", format = "%d.%m.%Y" } }
"#;

fn write_files(s: &Sandbox) {
    s.write("feed.toml", FEED).write("1.xml", catalog(1, "<p sku='A' price='1'/>"));
    s.write(
        "2.xml",
        "<orders><order no='1' sku='A' day='2026-03-02'/><order no='2' sku='B' day='2026-03-02'/></orders>",
    );
    s.write(
        "3.xml",
        "<auftraege><auftrag nr='3' art='B' tag='02.03.2026'/><auftrag nr='4' art='A' tag='02.03.2026'/></auftraege>",
    );
    s.write("4.xml", catalog(3, "<p sku='A' price='2'/><p sku='B' price='7'/>"));
}

fn prices(s: &Sandbox) -> Vec<String> {
    s.rows("select number, price from sale join product on product._id = product_id order by 1")
}

#[test]
fn each_vendor_has_its_own_record_and_date_format() {
    on_each_engine(|s| {
        write_files(s);
        s.run("load 1.xml 2.xml 3.xml --feed feed.toml").exits(3).never_says("warning");
        assert_eq!(prices(s), ["1|1", "4|1"]);
        s.run("load 4.xml --feed feed.toml").succeeds();
        s.run("load 2.xml --feed feed.toml --retry-rejects --record /orders").exits(2).says("--record /orders/order");
        let with_third_vendor = ["--record", "/auftraege/auftrag | /orders/order | /ventes/vente"];
        s.run_with("load 2.xml 3.xml --feed feed.toml --retry-rejects", |command| command.args(with_third_vendor))
            .succeeds();
        assert_eq!(prices(s), ["1|2", "2|7", "3|7", "4|2"]);
        s.run("status --check").succeeds();
    });
}

#[test]
fn check_convert_and_load_reject_the_same_records_of_a_mixed_file() {
    let s = Sandbox::sqlite();
    write_files(&s);
    let orders = "<orders><order no='1' sku='A' day='soon'/><order no='2' sku='A' day='2026-03-02'/></orders>";
    let auftraege = "<auftraege><auftrag nr='3' art='A' tag='bald'/></auftraege>";
    s.write("all.xml", format!("{}{orders}{auftraege}", catalog(1, "<p sku='A' price='1'/>")));
    for command in ["check", "convert --out lake", "load"] {
        let outcome = s.run(&format!("{command} all.xml --feed feed.toml --multi-document --json"));
        outcome.exits(3).reports("files.0.rejected_records", 2);
    }
    assert_eq!(prices(&s), ["2|1"]);
}

#[test]
fn two_record_paths_under_one_root_are_refused() {
    let s = Sandbox::sqlite();
    write_files(&s);
    s.run("check 2.xml --feed feed.toml --record /orders/order|/orders/order/line").exits(2).says("each root element");
}

#[test]
fn deletes_for_each_vendor_are_refused_with_the_form_that_works() {
    let s = Sandbox::sqlite();
    write_files(&s);
    let deletes = "key = \"number\"\ndeletes = [{ from = '/orders/cancel', key = { number = '@no' } }]";
    s.write("feed.toml", FEED.replace("key = \"number\"", deletes));
    s.run("check 2.xml --feed feed.toml").exits(2).says("feed.toml:15").says("one table (whose from may be a list)");
}
