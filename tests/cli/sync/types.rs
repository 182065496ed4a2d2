//! Values arrive exactly, or are named with their table and key.

use super::{Link, UPSERT, on_all_pairs};
use crate::harness::{Engine, Sandbox, on_each_engine};

const COLUMNS: &str = r#"id, "Full Name", amount, ratio, seen, born, paid, photo"#;

fn create_typed(s: &Sandbox) {
    let (amount, time, binary) = match s.engine {
        Engine::Sqlite => ("", "timestamp", "blob"),
        Engine::Postgres => ("numeric(40,10)", "timestamptz", "bytea"),
        Engine::Mysql => ("decimal(40,10)", "datetime(6)", "blob"),
    };
    let options = if s.engine == Engine::Mysql { "character set utf8mb4" } else { "" };
    s.sql("drop table if exists item").sql(&format!(
        r#"create table item (id bigint primary key, "Full Name" varchar(20), amount {amount}, ratio double precision,
           seen {time}, born date, paid boolean, photo {binary}) {options}"#
    ));
}

fn fill_typed(s: &Sandbox) -> [&'static str; 3] {
    let bytes = if s.engine == Engine::Postgres { r"'\x00ff80'" } else { "x'00ff80'" };
    s.sql(&format!(
        r"insert into item values (9223372036854775807, 'Zoë ''\ 😀 ', '123456789012345678901234.0000000001', 0.1,
          '2026-03-29 01:30:00.000001', '1000-01-01', true, {bytes}), (-1, '', 0.5, 1.7976931348623157e308, null, null, false, null),
          (0, null, null, null, null, null, null, null)"
    ));
    [
        "-1||0.5|max|NULL|NULL|0|NULL",
        "0|NULL|NULL|NULL|NULL|NULL|NULL|NULL",
        r"9223372036854775807|Zoë '\ 😀 |123456789012345678901234.0000000001|0.1|2026-03-29 01:30:00.000001|1000-01-01|1|00ff80",
    ]
}

fn typed_rows(s: &Sandbox, table: &str) -> Vec<String> {
    let rows = s.rows(&format!("select {COLUMNS} from {table} order by id"));
    rows.iter().map(|row| row.replace(&f64::MAX.to_string(), "max")).collect()
}

#[test]
fn every_type_is_carried_between_any_two_engines_by_table_and_by_query() {
    on_all_pairs(|link| {
        create_typed(link.source);
        let expected = fill_typed(link.source);
        link.feed(&format!("{UPSERT}[tables.queried]\nsource_query = 'select * from item; '\n{UPSERT}"));
        link.sync("").succeeds().reports("tables.item.inserted", 3);
        assert_eq!(typed_rows(link.target, "item"), expected);
        assert_eq!(typed_rows(link.target, "queried"), expected);
        link.sync("").succeeds().reports("tables.item.unchanged", 3).reports("tables.queried.unchanged", 3);
    });
}

#[test]
fn every_type_is_carried_both_ways_and_makes_no_echo() {
    on_all_pairs(|link| {
        create_typed(link.source);
        let expected = fill_typed(link.source);
        link.feed(UPSERT).sync("--two-way").succeeds().reports("tables.item.inserted", 3);
        assert_eq!(typed_rows(link.target, "item"), expected);
        assert_eq!(link.target.declared("item").len(), 8);
        link.target.sql("update item set id = 7 where id > 7").sql("update item set ratio = 0.5 where id = 0");
        link.sync("--two-way")
            .succeeds()
            .reports("source_tables.item.inserted", 1)
            .reports("source_tables.item.deleted", 1);
        assert_eq!(typed_rows(link.source, "item"), typed_rows(link.target, "item"));
        link.sync("--two-way")
            .succeeds()
            .reports("tables.item.unchanged", 3)
            .reports("source_tables.item.unchanged", 3);
    });
}

#[test]
fn types_of_one_engine_arrive_as_numbers_or_text() {
    on_each_engine(|source| {
        let (columns, values, expected) = match source.engine {
            Engine::Sqlite => ("a, b, c varchar(2), d string", "1.5, 'x', 'longer', 7", "1.5|x|longer|7"),
            Engine::Postgres => (
                "a uuid, b jsonb, c int[], d real",
                "'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11', '[1]', '{1,2}', 1.2345678",
                "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11|[1]|{1,2}|1.2345678",
            ),
            Engine::Mysql => (
                "a bigint unsigned, b bit(3), c time(3), d float",
                "18446744073709551615, 5, '-100:00:00.5', 1.2345678",
                "18446744073709551615|5|-100:00:00.500|1.2345678",
            ),
        };
        source.sql(&format!("create table item (id integer, _id integer, {columns})"));
        source.sql(&format!("insert into item values (1, 2, {values})"));
        let link = Link { source, target: &Sandbox::sqlite() };
        link.feed(UPSERT).sync("").succeeds();
        assert_eq!(link.target.rows("select source_id, a, b, c, d from item"), [format!("2|{expected}")]);
    });
}

#[test]
fn value_that_no_target_holds_is_named_with_its_table_and_key() {
    on_each_engine(|source| {
        let bad = match source.engine {
            Engine::Sqlite => "soon",
            Engine::Postgres => "infinity",
            Engine::Mysql => "0000-00-00",
        };
        source.sql("create table item (id integer primary key, born date)");
        source.sql(&format!("insert into item values (1, '2020-01-01'), (42, '{bad}')"));
        let link = Link { source, target: &Sandbox::sqlite() };
        link.feed(UPSERT).sync("").exits(1).says("item.born").says("in the row where id = 42");
        assert_eq!(link.target.count("item"), 0);

        link.sync("--on-error reject-record").exits(3).reports("tables.item.inserted", 1);
        link.target.run("rejects").succeeds().says("id = 42");
        source.sql("update item set born = null");
        link.sync("").succeeds();
        link.target.run("rejects --json").succeeds().reports("count", 0);
    });
}

#[test]
fn spatial_column_is_refused_by_name_unless_it_is_left_out() {
    if Engine::available().contains(&Engine::Mysql) {
        let link = Link { source: &Sandbox::new(Engine::Mysql), target: &Sandbox::sqlite() };
        link.source.sql("create table item (id integer, place point)");
        link.feed(UPSERT).sync("").exits(2).says("item.place has the type point");
        assert!(link.target.tables().is_empty());
        link.feed("mode = 'replace'\ncolumns = { id = 'id' }").sync("").succeeds();
    }
}

#[test]
fn times_with_no_zone_are_in_that_of_the_feed() {
    on_each_engine(|source| {
        let time = if source.engine == Engine::Mysql { "datetime" } else { "timestamp" };
        source
            .sql(&format!("create table item (id integer, seen {time})"))
            .sql("insert into item values (1, '2026-01-05 12:00:00')");
        let link = Link { source, target: &Sandbox::sqlite() };
        link.feed("watermark = 'seen'").sync("--timezone -05:00").succeeds();
        source.sql("insert into item values (2, '2026-01-05 12:30:00')");
        link.sync("--timezone -05:00").succeeds();
        assert_eq!(
            link.target.rows("select seen from item order by id"),
            ["2026-01-05 17:00:00", "2026-01-05 17:30:00"]
        );
    });
}
