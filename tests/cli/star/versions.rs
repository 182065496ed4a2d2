//! The versions of a managed `scd2` table.

use super::{DELETES, TAGS, catalog, catalog_feed, load_catalog, load_catalog_with, months, versions};
use crate::harness::{Sandbox, on_each_engine};
use crate::plans::sorted;

const A10: &str = "<p sku='A' price='10'/>";
const A12: &str = "<p sku='A' price='12'/>";
const B5: &str = "<p sku='B' price='5'/>";

#[test]
fn equal_delivery_adds_no_version_and_a_changed_one_ends_the_last() {
    on_each_engine(|s| {
        catalog_feed(s, "");
        load_catalog(s, 1, &format!("{A10}{B5}")).succeeds().reports("tables.product.inserted", 2);
        let second = load_catalog(s, 2, &format!("{A12}{B5}"));
        for count in ["inserted", "updated", "unchanged"] {
            second.succeeds().reports(&format!("tables.product.{count}"), 1);
        }
        assert_eq!(versions(s), ["A|10|1|2", "A|12|2|NULL", "B|5|1|NULL"]);
        assert_eq!(s.rows("select _load_id, _is_current from product order by sku, since"), ["1|0", "2|1", "1|1"]);
        let before = s.rows("select * from product order by _id");
        load_catalog_with(s, 1, &format!("{A10}{B5}"), "--force").succeeds().reports("tables.product.unchanged", 2);
        assert_eq!(s.rows("select * from product order by _id"), before);
    });
}

#[test]
fn small_files_of_one_run_are_placed_by_their_dates() {
    on_each_engine(|s| {
        catalog_feed(s, "");
        s.write("in/1.xml", catalog(4, A10)).write("in/2.xml", catalog(1, A10)).write("in/3.xml", catalog(3, A10));
        s.write("in/4.xml", catalog(2, A12)).run("load in --feed catalog.toml").succeeds();
        assert_eq!(versions(s), ["A|10|1|2", "A|12|2|3", "A|10|3|NULL"]);
        s.run("undo 4").succeeds();
        assert_eq!(versions(s), ["A|10|1|NULL"]);
    });
}

#[test]
fn correction_of_a_day_keeps_the_id_or_joins_the_neighbours() {
    on_each_engine(|s| {
        catalog_feed(s, TAGS);
        for (month, price) in [(1, 10), (2, 11), (3, 10)] {
            load_catalog(s, month, &format!("<p sku='A' price='{price}'><tag>t{price}</tag></p>")).succeeds();
        }
        let ids = s.rows("select _id from product order by since");
        let before = s.contents();
        load_catalog(s, 2, "<p sku='A' price='12'><tag>t12</tag></p>").succeeds().reports("tables.product.updated", 1);
        assert_eq!(s.rows("select _id from product order by since"), ids);
        assert_eq!(
            sorted(s, "select price, label from tag join product p on p._id = _parent_id"),
            ["10|t10", "10|t10", "12|t12"]
        );
        load_catalog(s, 2, "<p sku='A' price='10'><tag>t10</tag></p>").succeeds();
        assert_eq!((versions(s), s.count("tag")), (vec!["A|10|1|NULL".to_owned()], 1));
        load_catalog(s, 2, "<p sku='A' price='13'/>").succeeds();
        assert_eq!(versions(s), ["A|10|1|2", "A|13|2|3", "A|10|3|NULL"]);
        s.run("undo 4 --and-later").succeeds();
        s.assert_contents(&before);
    });
}

#[test]
fn last_of_two_versions_for_one_moment_wins_with_a_warning() {
    on_each_engine(|s| {
        catalog_feed(s, "");
        load_catalog(s, 1, &format!("{A10}\n{A12}\n{B5}{B5}")).succeeds().says("duplicateKey").never_says("\\\"B\\\"");
        assert_eq!(versions(s), ["A|12|1|NULL", "B|5|1|NULL"]);
        load_catalog(s, 2, &format!("{A10}\n{A12}")).succeeds().says("duplicateKey");
        assert_eq!(versions(s), ["A|12|1|NULL", "B|5|1|NULL"]);
    });
}

#[test]
fn one_file_may_hold_several_versions_of_a_key() {
    on_each_engine(|s| {
        catalog_feed(s, TAGS);
        s.write("catalog.toml", std::fs::read_to_string(s.path("catalog.toml")).unwrap().replace("../@day", "@day"));
        let row = |month: u32, price: u32| {
            format!("<p sku='A' price='{price}' day='2026-0{month}-01'><tag>t{price}</tag></p>")
        };
        load_catalog(s, 1, &[row(3, 10), row(1, 10), row(4, 12), row(5, 10)].concat())
            .succeeds()
            .never_says("duplicateKey");
        assert_eq!(versions(s), ["A|10|1|4", "A|12|4|5", "A|10|5|NULL"]);
        load_catalog(s, 1, &row(2, 11)).succeeds();
        assert_eq!(versions(s), ["A|10|1|2", "A|11|2|3", "A|10|3|4", "A|12|4|5", "A|10|5|NULL"]);
        let tags = "select label from tag join product p on p._id = _parent_id order by since";
        assert_eq!(s.rows(tags), ["t10", "t11", "t10", "t12", "t10"]);
    });
}

#[test]
fn row_with_no_time_is_a_located_problem() {
    on_each_engine(|s| {
        catalog_feed(s, DELETES);
        load_catalog(s, 1, A10).succeeds();
        for row in [A12, "<gone sku='A'/>"] {
            s.write("c.xml", format!("<catalog>\n{row}</catalog>"));
            for command in ["load", "check"] {
                let outcome = s.run(&format!("{command} c.xml --feed catalog.toml --json"));
                outcome.exits(1).reports("files.0.problems.0.line", 2).says("since");
            }
        }
        assert_eq!(versions(s), ["A|10|1|NULL"]);
    });
}

#[test]
fn stored_versions_that_overlap_are_a_located_problem() {
    on_each_engine(|s| {
        catalog_feed(s, "");
        load_catalog(s, 1, A10).succeeds();
        load_catalog(s, 2, A12).succeeds();
        s.sql("update product set _valid_to = null");
        for row in [A12, "<p sku='A' price='13'/>"] {
            load_catalog(s, 3, &format!("{B5}\n{row}")).exits(1).finds(&["2 /catalog/p overlap"]);
        }
        load_catalog_with(s, 3, &format!("{B5}\n{A12}"), "--on-error reject-record --record /catalog/p").exits(3);
        assert_eq!(versions(s), ["A|10|1|NULL", "A|12|2|NULL", "B|5|3|NULL"]);
    });
}

#[test]
fn delete_closes_a_version_also_if_it_comes_first() {
    on_each_engine(|s| {
        catalog_feed(s, DELETES);
        load_catalog(s, 3, "<gone sku='A'/>").succeeds();
        load_catalog(s, 1, &format!("{A10}{B5}")).succeeds();
        load_catalog(s, 5, &format!("{A10}<gone sku='B'/>")).succeeds().reports("tables.product.deleted", 1);
        assert_eq!(versions(s), ["A|10|1|3", "A|10|5|NULL", "B|5|1|5"]);
    });
}

#[test]
fn snapshot_that_would_close_everything_is_refused() {
    on_each_engine(|s| {
        catalog_feed(s, "delete_missing = 'hard'\n");
        load_catalog(s, 1, A10).succeeds();
        load_catalog(s, 2, "").exits(1).says("--allow-mass-delete");
        assert_eq!(versions(s), ["A|10|1|NULL"]);
        load_catalog_with(s, 2, "", "--allow-mass-delete").succeeds();
        assert_eq!(versions(s), ["A|10|1|2"]);
    });
}

#[test]
fn limit_on_deletes_counts_closed_versions() {
    let s = &Sandbox::sqlite();
    catalog_feed(s, "delete_missing = 'hard'\nmax_deleted = 1\n");
    load_catalog(s, 1, &format!("{A10}{B5}<p sku='C' price='1'/>")).succeeds();
    load_catalog(s, 2, A12).exits(1).says("max_deleted");
    load_catalog(s, 2, &format!("{A12}{B5}")).succeeds();
}

#[test]
fn rejected_record_stays_open_and_its_retry_takes_its_own_day() {
    on_each_engine(|s| {
        s.sql("create table maker (code varchar(5), id integer)").sql("insert into maker values ('m', 1)");
        catalog_feed(s, "delete_missing = 'hard'\n");
        let feed = std::fs::read_to_string(s.path("catalog.toml")).unwrap();
        let lookup = "maker_id = { lookup = 'maker', match = { code = '@maker' }, value = 'id' }, name =";
        s.write(
            "catalog.toml",
            format!("on_error = 'reject-record'\nrecord = '/catalog/p'\n{}", feed.replace("name =", lookup)),
        );
        load_catalog(s, 1, &format!("{A10}{B5}<p sku='C' price='1'/>")).succeeds();
        load_catalog(s, 2, &format!("<p sku='A' price='11' maker='new'/>{B5}")).exits(3);
        assert_eq!(versions(s), ["A|10|1|NULL", "B|5|1|NULL", "C|1|1|NULL"]);
        load_catalog(s, 3, &format!("{A12}{B5}<p sku='C' price='1'/>")).succeeds();
        s.sql("insert into maker values ('new', 2)");
        s.write("retry.xml", catalog(2, &format!("<p sku='A' price='11' maker='new'/>{B5}")));
        s.run("load retry.xml --feed catalog.toml --retry-rejects").succeeds();
        assert_eq!(versions(s), ["A|10|1|2", "A|11|2|3", "A|12|3|NULL", "B|5|1|NULL", "C|1|1|2", "C|1|3|NULL"]);
    });
}

#[test]
fn versions_in_load_time_follow_each_other() {
    on_each_engine(|s| {
        catalog_feed(s, "delete_missing = 'hard'\n");
        let feed = std::fs::read_to_string(s.path("catalog.toml")).unwrap();
        s.write("catalog.toml", feed.replace(r#"{ path = "../@day", type = "date" }"#, "{ meta = 'loaded_at' }"));
        s.write("in/1.xml", catalog(1, &format!("{A10}{B5}"))).write("in/2.xml", catalog(2, &format!("{A12}{B5}")));
        s.write("in/3.xml", catalog(3, A10)).run("load in --feed catalog.toml").succeeds();
        assert_eq!(
            s.rows("select sku, price, _is_current from product order by sku, since"),
            ["A|10|0", "A|12|0", "A|10|1", "B|5|0"]
        );
        assert_eq!(
            s.rows("select count(*) from product a join product b on a._valid_to = b.since and a.sku = b.sku"),
            ["2"]
        );
    });
}

#[test]
fn open_end_and_bounds_take_the_given_names() {
    on_each_engine(|s| {
        catalog_feed(s, "valid_to = 'ends'\nis_current = 'live'\nopen_end = 9999-12-31\n");
        load_catalog(s, 2, A12).succeeds();
        load_catalog(s, 1, A10).succeeds();
        assert_eq!(months(s.rows("select since, ends, live from product order by 1")), ["1|2|0", "2|9999-12-31|1"]);
    });
}

#[test]
fn added_column_starts_no_version_while_it_is_null() {
    on_each_engine(|s| {
        catalog_feed(s, "");
        load_catalog(s, 1, &format!("{A10}{B5}")).succeeds();
        let feed = std::fs::read_to_string(s.path("catalog.toml")).unwrap();
        s.write("catalog.toml", feed.replace("name =", "colour = '@colour', name ="));
        load_catalog(s, 2, &format!("{A10}<p sku='B' price='5' colour='red'/>")).succeeds();
        assert_eq!(versions(s), ["A|10|1|NULL", "B|5|1|2", "B|5|2|NULL"]);
    });
}

#[test]
fn emptied_table_forgets_its_observations() {
    on_each_engine(|s| {
        catalog_feed(s, DELETES);
        load_catalog(s, 1, A10).succeeds();
        load_catalog(s, 3, "<gone sku='A'/>").succeeds();
        s.sql("delete from product");
        load_catalog(s, 2, A12).succeeds();
        assert_eq!(versions(s), ["A|12|2|NULL"]);
        s.run("drop catalog --yes").succeeds();
        assert_eq!(s.rows("select count(*) from xmlstage_observations"), ["0"]);
    });
}
