//! `scd2` in tables that the user made, with the rows and constraints that those have.

use super::{DELETES, catalog, load_catalog, months};
use crate::harness::{Engine, Sandbox, on_each_engine, on_engine};
use crate::plans::generated_id;

const A10: &str = "<p sku='A' price='10'/>";
const A12: &str = "<p sku='A' price='12'/>";

/// `columns` follow the id, the SKU and the price.
fn dimension(s: &Sandbox, columns: &str, keys: &str) {
    s.sql(&format!(
        "create table dim (sk {}, sku varchar(5) not null, price decimal(6,2), {columns})",
        generated_id(s)
    ));
    let feed = "loose_paths = true\n[tables.dim]\nfrom = '/catalog/p'\nmode = 'scd2'\nkey = 'sku'\nvalid_from = 'starts'\n\
        valid_to = 'ends'\ncolumns = { sku = '@sku', price = '@price', starts = '../@day' }\n";
    s.write("catalog.toml", format!("{feed}{keys}"));
}

fn versions(s: &Sandbox) -> Vec<String> {
    months(s.rows("select sku, price, starts, ends from dim order by sku, starts"))
}

#[test]
fn versions_that_the_table_has_already_are_continued() {
    on_each_engine(|s| {
        dimension(
            s,
            "starts date, ends date, live smallint, remark varchar(9)",
            "is_current = 'live'\nopen_end = 9999-12-31",
        );
        s.sql(
            "insert into dim (sku, price, starts, ends, live, remark) values ('A', 9, '2026-01-01', '2026-03-01', 0, 'old'),
             ('A', 10, '2026-03-01', '9999-12-31', 1, 'new'), ('B', 5, '2026-01-01', null, 1, null)",
        );
        let before = s.contents();
        load_catalog(s, 4, &format!("{A10}<p sku='B' price='5.0'/>")).succeeds().reports("tables.dim.unchanged", 2);
        load_catalog(s, 2, A12).succeeds();
        load_catalog(s, 5, "<p sku='B' price='6'/>").succeeds();
        assert_eq!(versions(s), ["A|9|1|2", "A|12|2|3", "A|10|3|9999-12-31", "B|5|1|5", "B|6|5|9999-12-31"]);
        assert_eq!(
            s.rows("select live, remark from dim where sku = 'A' order by starts"),
            ["0|old", "0|NULL", "1|new"]
        );
        s.run("undo 1 --and-later").succeeds();
        s.assert_contents(&before);
    });
}

#[test]
fn unique_indexes_on_the_bounds_hold_throughout() {
    on_each_engine(|s| {
        let columns =
            "starts date not null, ends date not null, live boolean, unique (sku, starts), unique (sku, ends)";
        dimension(s, columns, &format!("is_current = 'live'\nopen_end = 9999-12-31\n{DELETES}"));
        if s.engine != Engine::Mysql {
            s.sql("create unique index one_current on dim (sku) where live");
        }
        let mut before = Vec::new();
        for (month, row) in
            [(2, A10), (4, A10), (6, A12), (3, A12), (5, A12), (1, A10), (7, "<gone sku='A'/>"), (8, A10)]
        {
            before.push(s.contents());
            load_catalog(s, month, row).succeeds();
        }
        assert_eq!(versions(s), ["A|10|1|3", "A|12|3|4", "A|10|4|5", "A|12|5|7", "A|10|8|9999-12-31"]);
        while let Some(contents) = before.pop() {
            s.run(&format!("undo {}", before.len() + 1)).succeeds();
            s.assert_contents(&contents);
        }
    });
}

#[test]
fn exclusion_constraint_on_the_range_holds_throughout() {
    on_engine(Engine::Postgres, |s| {
        dimension(s, "starts date not null, ends date, exclude using gist (daterange(starts, ends) with &&)", "");
        let mut before = Vec::new();
        for (month, row) in [(2, A10), (4, A10), (6, A12), (3, A12), (5, A12), (1, A10), (4, A12)] {
            before.push(s.contents());
            load_catalog(s, month, row).succeeds();
        }
        assert_eq!(versions(s), ["A|10|1|3", "A|12|3|NULL"]);
        while let Some(contents) = before.pop() {
            s.run(&format!("undo {}", before.len() + 1)).succeeds();
            s.assert_contents(&contents);
        }
    });
}

#[test]
fn load_time_is_cut_to_what_the_column_holds() {
    on_each_engine(|first| {
        let seconds = if first.engine == Engine::Postgres { "timestamp(0)" } else { "datetime" };
        for time_type in [seconds, "date"] {
            let s = &Sandbox::new(first.engine);
            dimension(s, &format!("starts {time_type} not null, ends {time_type}"), "");
            let feed = std::fs::read_to_string(s.path("catalog.toml")).unwrap();
            s.write("catalog.toml", feed.replace("'../@day'", "{ meta = 'loaded_at' }"));
            s.write("1.xml", catalog(1, A10)).write("2.xml", catalog(2, A12));
            s.run("load 1.xml 2.xml --feed catalog.toml").succeeds();
            assert_eq!(s.rows("select price from dim where ends is null"), ["12"]);
            assert_eq!(s.rows("select count(*) from dim where ends <= starts"), ["0"]);
        }
    });
}

#[test]
fn facts_with_no_primary_key_follow() {
    on_each_engine(|s| {
        dimension(s, "starts date, ends date", "");
        s.sql("create table fact (day date, product_sk integer, foreign key (product_sk) references dim (sk))");
        let lookup = "{ lookup = 'dim', match = { sku = '@sku' }, as_of = '@day', value = 'sk' }";
        s.write(
            "sales.toml",
            format!("[tables.fact]\nfrom = '/sales/s'\ncolumns = {{ day = '@day', product_sk = {lookup} }}"),
        );
        load_catalog(s, 1, A10).succeeds();
        s.write(
            "s.xml",
            "<sales><s sku='A' day='2026-01-05'/><s sku='A' day='2026-02-05'/><s sku='A' day='2026-02-05'/></sales>",
        );
        s.run("load s.xml --feed sales.toml").succeeds();
        let before = s.contents();
        load_catalog(s, 2, A12).succeeds().reports("tables.fact.updated", 2);
        assert_eq!(s.rows("select price from fact join dim on sk = product_sk order by day"), ["10", "12", "12"]);
        s.run("undo 3").succeeds();
        s.assert_contents(&before);
    });
}

#[test]
fn facts_from_before_the_first_catalogue_follow() {
    on_each_engine(|s| {
        dimension(s, "starts date, ends date", "");
        s.sql("insert into dim (sku, price, starts) values ('A', 10, '2026-01-01')");
        let lookup = "{ lookup = 'dim', match = { sku = '@sku' }, as_of = '@day', between = ['starts', 'ends'], value = 'sk', \
            missing = 'insert' }";
        let day = "{ path = '@day', type = 'date' }";
        s.write(
            "sales.toml",
            format!("[tables.fact]\nfrom = '/sales/s'\ncolumns = {{ day = {day}, product_sk = {lookup} }}"),
        );
        s.write("s.xml", "<sales><s sku='A' day='2026-02-05'/><s sku='B' day='2026-02-06'/></sales>");
        s.run("load s.xml --feed sales.toml").succeeds();
        load_catalog(s, 2, &format!("{A12}<p sku='B' price='5'/>")).succeeds();
        assert_eq!(s.rows("select price from fact join dim on sk = product_sk order by day"), ["12", "5"]);
        assert_eq!(versions(s), ["A|10|1|2", "A|12|2|NULL", "B|5|2|NULL"]);
    });
}

#[test]
fn two_feeds_share_the_times_of_one_dimension() {
    on_each_engine(|s| {
        dimension(s, "starts date, ends date", "");
        load_catalog(s, 1, A10).succeeds();
        load_catalog(s, 3, A10).succeeds();
        s.write("c.xml", catalog(2, A12)).run("load c.xml --feed catalog.toml --name other").succeeds();
        s.run("undo 2").exits(2).says("load 3 of another feed");
        assert_eq!(versions(s), ["A|10|1|2", "A|12|2|3", "A|10|3|NULL"]);
        s.run("undo 3").succeeds();
        s.write("c.xml", catalog(4, "<p sku='B' price='5'/>"))
            .run("load c.xml --feed catalog.toml --name other")
            .succeeds();
        s.run("undo 2").succeeds();
        s.write("c.xml", catalog(5, A10)).run("load c.xml --feed catalog.toml --name other").succeeds();
        s.run("undo 1").exits(2).says("load 5 of another feed");
    });
}

#[test]
fn version_that_a_foreign_key_of_the_users_points_at_is_not_removed() {
    on_each_engine(|s| {
        dimension(s, "starts date, ends date", "");
        s.sql("create table remark (sk integer, foreign key (sk) references dim (sk) on delete cascade)");
        load_catalog(s, 1, A10).succeeds();
        load_catalog(s, 2, A12).succeeds();
        s.sql("insert into remark select sk from dim where ends is null");
        load_catalog(s, 2, A10).exits(1).says("rows of remark still refer to it");
        assert_eq!((s.count("remark"), s.count("dim")), (1, 2));
        s.sql("delete from remark");
        load_catalog(s, 2, A10).succeeds();
        assert_eq!(versions(s), ["A|10|1|NULL"]);
    });
}

#[test]
fn flag_of_text_is_y_or_n_and_other_conventions_are_problems() {
    on_each_engine(|s| {
        dimension(s, "starts date, ends date, live char(1) not null", "is_current = 'live'");
        load_catalog(s, 1, A10).succeeds();
        load_catalog(s, 2, A12).succeeds();
        assert_eq!(s.rows("select live from dim order by starts"), ["N", "Y"]);
        s.sql("update dim set live = 'T' where ends is null");
        load_catalog(s, 3, A10).exits(1).finds(&["1 /catalog/p isCurrent"]);
        s.sql("update dim set live = 'Y', ends = '2999-12-31' where ends is null");
        load_catalog(s, 3, A10).exits(1).finds(&["1 /catalog/p openEnd"]);
    });
}

#[test]
fn version_that_starts_earlier_never_overlaps_the_one_that_it_shortens() {
    on_engine(Engine::Postgres, |s| {
        dimension(s, "starts date not null, ends date, exclude using gist (daterange(starts, ends) with &&)", "");
        // The later version comes first in the table, and so in a single UPDATE.
        s.sql("insert into dim (sku, price, starts, ends) values ('A', 12, '2026-03-01', null), ('A', 10, '2026-01-01', '2026-03-01')");
        load_catalog(s, 2, A12).succeeds().reports("tables.dim.updated", 2);
        assert_eq!(versions(s), ["A|10|1|2", "A|12|2|NULL"]);
    });
}
