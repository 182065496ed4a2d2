//! Lookups with `as_of`, placeholders, and facts that follow late versions.

use super::{BY_ID, DELETES, INSERT, catalog, catalog_feed, load_catalog, load_sales, prices, sales_feed, versions};
use crate::harness::{Sandbox, for_seeded_cases, on_each_engine, sample};
use crate::plans::sorted;
use crate::service::process::{kill_at_step, opens_step};

const A10: &str = "<p sku='A' price='10'/>";
const A12: &str = "<p sku='A' price='12'/>";

/// January's catalogue is load 1, and a sale of January and one of March are load 2.
fn january_and_its_sales(s: &Sandbox, keys: &str, options: &str) {
    catalog_feed(s, DELETES);
    sales_feed(s, keys, options);
    load_catalog(s, 1, A10).succeeds();
    load_sales(s, &[(1, "A", 1), (2, "A", 3)]).succeeds();
}

#[test]
fn fact_before_the_first_version_follows_missing() {
    on_each_engine(|s| {
        catalog_feed(s, "");
        load_catalog(s, 2, A10).succeeds();
        let sales = [(1, "A", 2), (2, "A", 1)];
        sales_feed(s, BY_ID, "");
        load_sales(s, &sales).exits(1).reports("files.0.problems.0.line", 2).says("2026-01-15");
        sales_feed(s, BY_ID, ", missing = 'null'");
        load_sales(s, &sales).succeeds();
        assert_eq!(prices(s), ["1|10", "2|NULL"]);
        load_catalog(s, 1, A12).succeeds();
        assert_eq!(prices(s), ["1|10", "2|12"]);
        s.run("undo 4").succeeds();
        assert_eq!(prices(s), ["1|10", "2|NULL"]);
    });
}

#[test]
fn moved_fact_is_unchanged_when_it_is_sent_again() {
    on_each_engine(|s| {
        january_and_its_sales(s, BY_ID, "");
        load_catalog(s, 2, A12).succeeds().reports("tables.sale.updated", 1);
        assert_eq!(prices(s), ["1|10", "2|12"]);
        load_sales(s, &[(2, "A", 3), (1, "A", 1)]).succeeds().reports("tables.sale.unchanged", 2);
    });
}

#[test]
fn appended_facts_follow_and_their_overlap_is_not_doubled() {
    on_each_engine(|s| {
        january_and_its_sales(s, "watermark = 'sold_on'\nlookback = '400d'", "");
        load_catalog(s, 2, A12).succeeds();
        load_sales(s, &[(2, "A", 3), (3, "A", 4)]).succeeds();
        assert_eq!(prices(s), ["1|10", "2|12", "3|12"]);
    });
}

#[test]
fn diff_and_dry_run_show_moved_facts() {
    on_each_engine(|s| {
        january_and_its_sales(s, BY_ID, "");
        let before = s.contents();
        s.write("c.xml", catalog(2, A12));
        s.run("load c.xml --feed catalog.toml --dry-run --json").succeeds().reports("tables.sale.updated", 1);
        s.assert_contents(&before);
        load_catalog(s, 2, A12).succeeds();
        s.run("diff 3").succeeds().says("sale").says("product_id").says("_valid_to");
    });
}

#[test]
fn undo_of_a_version_takes_later_facts_back_too() {
    on_each_engine(|s| {
        january_and_its_sales(s, BY_ID, "");
        load_catalog(s, 2, A12).succeeds();
        load_sales(s, &[(3, "A", 4)]).succeeds();
        s.run("undo 3").succeeds();
        assert_eq!(prices(s), ["1|10", "2|10", "3|10"]);
        s.run("undo 1").exits(2).says("sale");
        assert_eq!(prices(s), ["1|10", "2|10", "3|10"]);
    });
}

#[test]
fn undo_of_facts_keeps_up_with_a_later_version() {
    on_each_engine(|s| {
        january_and_its_sales(s, BY_ID, INSERT);
        load_sales(s, &[(2, "A", 4), (3, "B", 4)]).succeeds();
        load_catalog(s, 2, &format!("{A12}<p sku='B' price='5'/>")).succeeds();
        s.run("undo 3").succeeds();
        assert_eq!(prices(s), ["1|10", "2|12"]);
        assert_eq!(versions(s), ["A|10|1|2", "A|12|2|NULL", "B|5|2|NULL"]);
    });
}

#[test]
fn late_delete_leaves_facts_at_the_last_version_with_a_warning() {
    on_each_engine(|s| {
        january_and_its_sales(s, BY_ID, "");
        load_catalog(s, 2, "<gone sku='A'/>").succeeds().says("asOf");
        assert_eq!(prices(s), ["1|10", "2|10"]);
    });
}

#[test]
fn late_delete_clears_facts_that_may_be_null() {
    on_each_engine(|s| {
        january_and_its_sales(s, BY_ID, ", missing = 'null'");
        let before = s.contents();
        load_catalog(s, 2, "<gone sku='A'/>").succeeds();
        assert_eq!(prices(s), ["1|10", "2|NULL"]);
        s.run("undo 3").succeeds();
        s.assert_contents(&before);
    });
}

#[test]
fn copied_value_follows_like_an_id() {
    on_each_engine(|s| {
        let price = "' }\nlist_price = { lookup = 'product', match = { sku = '@sku' }, as_of = '@day', value = 'price'";
        january_and_its_sales(s, BY_ID, &format!(", missing = 'error{price}"));
        load_catalog(s, 2, A12).succeeds();
        assert_eq!(s.rows("select list_price from sale order by id"), ["10", "12"]);
        load_sales(s, &[(2, "A", 3)]).succeeds().reports("tables.sale.unchanged", 1);
    });
}

#[test]
fn dimension_and_facts_of_one_feed_come_in_any_order() {
    on_each_engine(|s| {
        let sale = "[tables.sale]\nfrom = '/catalog/s'\nmode = 'upsert'\nkey = 'id'\n[tables.sale.columns]\nid = '@id'\n\
            sold_on = { path = '@day', type = 'date' }\n\
            product_id = { lookup = 'product', match = { sku = '@sku' }, as_of = '@day', value = '_id', missing = 'insert' }";
        catalog_feed(s, sale);
        load_catalog(s, 3, "<s id='1' sku='A' day='2026-01-15'/><s id='2' sku='A' day='2026-02-15'/>").succeeds();
        let before = s.contents();
        load_catalog(s, 1, A10).succeeds();
        load_catalog(s, 2, &format!("<s id='3' sku='A' day='2026-02-01'/><s id='2' sku='A' day='2026-02-16'/>{A12}"))
            .succeeds();
        assert_eq!(prices(s), ["1|10", "2|12", "3|12"]);
        s.run("undo 2 --and-later").succeeds();
        s.assert_contents(&before);
    });
}

#[test]
fn placeholder_in_an_upsert_table_keeps_its_id_and_outlives_snapshots() {
    on_each_engine(|s| {
        let product = "[tables.product]\nfrom = '/catalog/p'\nmode = 'upsert'\nkey = 'sku'\ndelete_missing = 'soft'\n\
            columns = { sku = '@sku', price = '@price' }";
        s.write("catalog.toml", product);
        sales_feed(s, BY_ID, INSERT);
        s.write("sales.toml", std::fs::read_to_string(s.path("sales.toml")).unwrap().replace(" as_of = '@day',", ""));
        load_catalog(s, 1, A10).succeeds();
        load_sales(s, &[(1, "A", 1), (2, "B", 1), (3, "B", 1)]).succeeds();
        s.write("copy.toml", std::fs::read_to_string(s.path("sales.toml")).unwrap().replace("'_id'", "'price'"));
        s.run("load s.xml --feed copy.toml --force").exits(2).says("has no price yet");
        load_catalog(s, 2, A12).succeeds().reports("tables.product.deleted", 0);
        let before = s.contents();
        load_catalog(s, 3, &format!("{A12}<p sku='B' price='5'/>")).succeeds();
        assert_eq!((prices(s), s.count("product")), (["1|12", "2|5", "3|5"].map(str::to_owned).to_vec(), 2));
        s.run("undo 4").succeeds();
        s.assert_contents(&before);
    });
}

#[test]
fn rejected_fact_is_retried_once_its_product_has_come() {
    on_each_engine(|s| {
        january_and_its_sales(s, BY_ID, "");
        let feed = std::fs::read_to_string(s.path("sales.toml")).unwrap();
        s.write("sales.toml", format!("on_error = 'reject-record'\nrecord = '/sales/s'\n{feed}"));
        load_sales(s, &[(3, "B", 2), (4, "A", 2)]).exits(3);
        load_catalog(s, 3, "<p sku='B' price='6'/>").succeeds();
        load_catalog(s, 2, "<p sku='B' price='5'/>").succeeds();
        s.run("load s.xml --feed sales.toml --retry-rejects").succeeds();
        assert_eq!(prices(s), ["1|10", "2|10", "3|5", "4|10"]);
    });
}

#[test]
fn between_reads_a_table_that_no_feed_fills() {
    on_each_engine(|s| {
        s.script(
            "create table product (_id integer, sku varchar(5), price integer, starts date, ends date);
             insert into product values (1, 'A', 10, '2026-01-01', '2026-02-15'), (2, 'A', 12, '2026-02-15', null),
               (3, 'B', 1, '2026-01-01', null), (4, 'B', 2, '2026-02-01', '9999-12-31');\n",
        );
        sales_feed(s, BY_ID, ", between = ['starts', 'ends']");
        load_sales(s, &[(1, "A", 1), (2, "A", 2), (3, "B", 1)]).succeeds();
        assert_eq!(prices(s), ["1|10", "2|12", "3|1"]);
        load_sales(s, &[(4, "A", 1), (5, "B", 2)]).exits(1).reports("files.0.problems.0.line", 2);
    });
}

#[test]
fn timestamp_of_a_fact_counts_on_its_local_day() {
    on_each_engine(|s| {
        catalog_feed(s, "");
        sales_feed(s, BY_ID, "");
        let feed = std::fs::read_to_string(s.path("sales.toml")).unwrap().replace("'date'", "'timestamp'");
        s.write("sales.toml", format!("timezone = 'Europe/Berlin'\n{feed}"));
        load_catalog(s, 1, A10).succeeds();
        let sales = |first: u32| {
            let second = first + 1;
            format!(
                "<sales><s id='{first}' sku='A' day='2026-01-31T23:59:00'/><s id='{second}' sku='A' day='2026-02-01T00:01:00'/></sales>"
            )
        };
        s.write("s.xml", sales(1)).run("load s.xml --feed sales.toml").succeeds();
        load_catalog(s, 2, A12).succeeds();
        s.write("s.xml", sales(3)).run("load s.xml --feed sales.toml").succeeds();
        assert_eq!(prices(s), ["1|10", "2|12", "3|10", "4|12"]);
    });
}

#[test]
fn kill_leaves_dimension_and_facts_as_before_or_as_after() {
    const LOAD: &str = "load c.xml --feed catalog.toml";
    let prepare = |s: &Sandbox| {
        january_and_its_sales(s, BY_ID, "");
        s.write("c.xml", catalog(2, A12));
    };
    // One query, so that a COMMIT which outlives the process cannot fall between two.
    let state =
        |s: &Sandbox| sorted(s, "select price, _valid_to, id from product p left join sale on p._id = product_id");
    on_each_engine(|undisturbed| {
        prepare(undisturbed);
        let before = state(undisturbed);
        let outcome = undisturbed.run(&format!("{LOAD} --verbose"));
        let steps: Vec<&str> = outcome.succeeds().stderr.lines().filter(|line| opens_step(line)).collect();
        let first_write = steps.iter().position(|step| step.contains(r#"INSERT INTO "product""#)).unwrap();
        let after = state(undisturbed);
        for_seeded_cases(4, first_write..steps.len(), |step| {
            let s = &Sandbox::new(undisturbed.engine);
            prepare(s);
            kill_at_step(s, LOAD, step);
            assert!([&before, &after].contains(&&state(s)), "killed at {}", steps[step]);
            s.run(LOAD).succeeds();
            assert_eq!(state(s), after);
        });
    });
}

#[test]
fn copy_of_an_overwritten_column_follows() {
    on_each_engine(|s| {
        catalog_feed(s, "overwrite = 'name'");
        sales_feed(
            s,
            BY_ID,
            " }\nlabel = { lookup = 'product', match = { sku = '@sku' }, as_of = '@day', value = 'name'",
        );
        load_catalog(s, 1, "<p sku='A' name='old'/>").succeeds();
        load_sales(s, &[(1, "A", 3)]).succeeds();
        load_catalog(s, 2, "<p sku='A' name='new'/>").succeeds();
        assert_eq!(s.rows("select label from sale"), ["new"]);
    });
}

#[test]
fn fact_that_keeps_a_numeric_key_as_text_is_filled_in() {
    on_each_engine(|s| {
        catalog_feed(s, "");
        let feed = std::fs::read_to_string(s.path("catalog.toml")).unwrap();
        s.write("catalog.toml", feed.replace("\"@sku\"", "{ path = '@sku', type = 'integer' }"));
        sales_feed(s, BY_ID, ", missing = 'null'");
        load_catalog(s, 1, "<p sku='1' price='1'/>").succeeds();
        load_sales(s, &[(1, "007", 2), (2, "x", 2)]).succeeds();
        load_catalog(s, 2, "<p sku='7' price='10'/>").succeeds();
        assert_eq!(prices(s), ["1|10", "2|NULL"]);
    });
}

#[test]
fn diff_lists_a_placeholder_once_and_schema_types_the_lookup() {
    let s = &Sandbox::sqlite();
    s.write("feed.toml", sample("samples/star/feed.toml")).write("s.xml", sample("samples/star/3-south-orders.xml"));
    s.run("schema s.xml --feed feed.toml").succeeds().says("\"product_id\" bigint");
    s.run("load s.xml --feed feed.toml").succeeds();
    assert_eq!(s.run("diff").succeeds().stdout.matches("HOOK").count(), 1);
}

#[test]
fn dimension_is_neither_dropped_nor_changed_while_its_facts_cannot_follow() {
    on_each_engine(|s| {
        january_and_its_sales(s, BY_ID, "");
        s.run("drop catalog --yes").exits(2).says("rows of sale");
        s.sql("alter table sale rename column sold_on to sold");
        load_catalog(s, 2, A12).exits(2).says("sold_on");
        s.run("drop sales --yes").succeeds();
        s.run("drop catalog --yes").succeeds();
    });
}

#[test]
fn time_of_day_decides_where_the_fact_has_a_date_too() {
    let s = &Sandbox::sqlite();
    catalog_feed(s, "");
    s.write(
        "catalog.toml",
        std::fs::read_to_string(s.path("catalog.toml")).unwrap().replace("\"date\"", "\"timestamp\""),
    );
    sales_feed(s, BY_ID, " }\nsold_at = { path = '@day', type = 'timestamp'");
    load_catalog(s, 1, A10).succeeds();
    s.write(
        "s.xml",
        "<sales><s id='1' sku='A' day='2026-02-01T11:00:00'/><s id='2' sku='A' day='2026-02-01T15:00:00'/></sales>",
    );
    s.run("load s.xml --feed sales.toml").succeeds();
    s.write(
        "days.toml",
        std::fs::read_to_string(s.path("sales.toml"))
            .unwrap()
            .replace("sale]", "day]")
            .replace("sale.", "day.")
            .replace("'timestamp'", "'date'"),
    );
    s.run("load s.xml --feed days.toml --name days").exits(1).says("has a time of day");
    s.write("d.xml", "<sales><s id='1' sku='A' day='2026-02-01'/></sales>")
        .run("load d.xml --feed days.toml --name days")
        .succeeds();
    s.write("c.xml", format!("<catalog day='2026-02-01T12:00:00'>{A12}</catalog>"))
        .run("load c.xml --feed catalog.toml")
        .succeeds();
    assert_eq!(prices(s), ["1|10", "2|12"]);
}
