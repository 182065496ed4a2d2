//! Each way of following a source, and what is refused.

use super::{Link, UPSERT, on_mixed_engines};
use crate::harness::{Engine, Sandbox, on_each_engine};

const ROWS: &str = "select id, name from item order by id";
const AUDITED: &str = "delete_missing = 'hard'\nchanges = { table = 'audit', key = 'item_id', watermark = 'seq' }\n";

fn three_items(link: &Link<'_>) {
    link.source.sql("create table item (id integer primary key, name varchar(20), visits integer)");
    link.source.sql("insert into item values (1, 'a', 0), (2, 'b', 0), (3, 'c', 0)");
}

#[test]
fn only_mapped_columns_are_compared_and_missing_rows_are_deleted() {
    on_mixed_engines(|link| {
        three_items(link);
        link.feed(&format!("{UPSERT}delete_missing = 'hard'\ncolumns = {{ id = 'ID', name = 'name' }}"))
            .sync("")
            .succeeds();
        link.source
            .sql("update item set visits = 5")
            .sql("update item set name = 'B' where id = 2")
            .sql("delete from item where id = 3");
        link.sync("").succeeds().reports("tables.item.unchanged", 1).reports("tables.item.updated", 1);
        assert_eq!(link.target.rows(ROWS), ["1|a", "2|B"]);
    });
}

#[test]
fn watermark_on_updated_else_created_is_applied_in_the_source() {
    on_mixed_engines(|link| {
        link.source.sql(
            "create table item (id integer primary key, name text, created timestamp null, updated timestamp null)",
        );
        link.source.sql(
            "insert into item values (1, 'early', '2026-01-01 00:00:00', null), (2, 'b', '2026-02-01 00:00:00', null),
             (3, 'c', '2026-01-01 00:00:00', '2026-03-01 00:00:00')",
        );
        link.feed(&format!("{UPSERT}watermark = ['updated', 'created']\nstart = 2026-01-15\nlookback = '1h'"));
        link.sync("").succeeds().reports("files.0.staged_rows", 2);
        link.source.sql("update item set name = 'unseen' where id = 2");
        link.source.sql("insert into item values (4, 'late', '2026-02-28 23:00:00', null)");
        link.sync("").succeeds().reports("files.0.staged_rows", 2).reports("tables.item.inserted", 1);
        assert_eq!(link.target.rows(ROWS), ["2|b", "3|c", "4|late"]);
        link.sync("--since 2026-01-20").succeeds().reports("tables.item.updated", 1);

        link.source.sql("insert into item values (5, 'timeless', null, null)");
        link.sync("").exits(1).says("has no value, in the row where id = 5");
    });
}

#[test]
fn mark_on_a_rising_id_moves_only_when_the_load_commits() {
    on_mixed_engines(|link| {
        three_items(link);
        link.target.sql("create table item (id integer primary key, name varchar(3))");
        link.feed("watermark = 'id'").sync("").succeeds().says("item.visits is not copied");
        link.source.sql("insert into item values (4, 'd', 0), (5, 'too long', 0)");
        link.sync("").exits(1).says("item.name").says("in the row where id = 5");
        link.target.run("status --json").succeeds().reports("watermarks.0.mark", "3");
        link.source.sql("update item set name = 'e' where id = 5");
        link.sync("").succeeds().reports("files.0.staged_rows", 3).reports("tables.item.inserted", 2);
    });
}

#[test]
fn audit_table_is_followed_from_empty_with_entries_out_of_order() {
    on_mixed_engines(|link| {
        three_items(link);
        link.source.sql("create table audit (seq integer, item_id integer)");
        link.feed(&format!("{UPSERT}{AUDITED}lookback = 2")).sync("").succeeds().reports("tables.item.inserted", 3);
        link.source.sql("update item set name = 'new'").sql("insert into audit values (10, 1)");
        link.sync("").succeeds().reports("files.0.staged_rows", 1);
        link.source.sql("delete from item where id = 2").sql("insert into audit values (7, 3), (9, 2), (11, 99)");
        link.sync("").succeeds().reports("tables.item.deleted", 1);
        assert_eq!(link.target.rows(ROWS), ["1|new", "3|c"]);

        link.source.sql("delete from audit").sql("insert into audit values (1, 1)");
        link.sync("").succeeds().says("ends before its stored mark");
        assert_eq!(link.target.rows(ROWS), ["1|new", "3|new"]);
    });
}

#[test]
fn audited_key_that_changes_its_case_is_a_new_row() {
    on_mixed_engines(|link| {
        link.source
            .sql("create table item (shop integer, code varchar(5))")
            .sql("insert into item values (1, 'a'), (2, 'a')");
        link.source.sql("create table audit (seq integer, s integer, c varchar(5))");
        link.feed("mode = 'upsert'\nkey = ['shop', 'code']\ndelete_missing = 'soft'\nchanges = { table = 'audit', key = ['s', 'c'], watermark = 'seq' }");
        link.sync("").succeeds();
        link.source
            .sql("update item set code = 'A' where shop = 1")
            .sql("insert into audit values (1, 1, 'a'), (2, 1, 'A')");
        link.sync("").succeeds();
        assert_eq!(
            link.target.rows("select shop, code from item where _deleted_at is null order by 1"),
            ["1|A", "2|a"]
        );
    });
}

#[test]
fn source_that_is_suddenly_empty_is_refused_in_every_way() {
    on_each_engine(|source| {
        source.sql("create table audit (seq integer, item_id integer)");
        let ways = [
            "mode = 'replace'".to_owned(),
            format!("{UPSERT}delete_missing = 'hard'"),
            "watermark = 'id'\ndelete_missing = 'hard'".to_owned(),
            format!("{UPSERT}{AUDITED}"),
        ];
        for keys in ways {
            let link = Link { source, target: &Sandbox::sqlite() };
            three_items(&link);
            link.feed(&keys).sync("").succeeds();
            source.sql("delete from item");
            link.sync("").exits(1).says("--allow-mass-delete");
            assert_eq!(link.target.count("item"), 3, "{keys}");
            link.sync("--allow-mass-delete").succeeds();
            assert!(link.target.count("item") < 3, "{keys}");
            source.sql("drop table item");
        }
    });
}

#[test]
fn source_that_fails_half_way_changes_nothing() {
    on_mixed_engines(|link| {
        three_items(link);
        let query = "select id, name, abs(-9223372036854775807 - visits) as size from item";
        let feed = format!(
            "[tables.first]\nsource_table = 'item'\n{UPSERT}[tables.second]\nsource_query = '{query}'\n{UPSERT}"
        );
        link.target.write("feed.toml", feed);
        link.sync("").succeeds();
        link.source.sql("update item set name = 'new'").sql("update item set visits = 1 where id = 3");
        link.sync("").exits(4).says("the source");
        assert_eq!(link.target.rows("select count(*) from \"first\" where name = 'new'"), ["0"]);
        link.source.sql("update item set visits = 0");
        link.sync("").succeeds().reports("tables.first.updated", 3);
    });
}

#[test]
fn new_column_is_followed_and_lookups_link_the_tables() {
    on_mixed_engines(|link| {
        three_items(link);
        link.source.sql("create table sale (no integer, item_id integer)").sql("insert into sale values (1, 2)");
        let lookup = "{ lookup = 'item', match = { id = 'item_id' }, value = 'name' }";
        link.feed(&format!(
            "{UPSERT}[tables.sale]\nsource_table = 'sale'\nmode = 'replace'\nchunk_rows = 1\ncolumns = {{ no = 'no', item = {lookup} }}"
        ));
        link.sync("").succeeds();
        link.source.sql("alter table item add colour text").sql("update item set colour = 'red' where id = 1");
        link.sync("").succeeds().reports("tables.item.updated", 1);
        assert_eq!(link.target.rows("select no, item from sale"), ["1|b"]);
    });
}

#[test]
fn tables_of_one_sqlite_file_follow_each_other() {
    let s = Sandbox::sqlite();
    s.sql("create table item (id integer primary key, name text)")
        .sql("create table twin (id integer primary key, name text)");
    s.sql("with recursive n (i) as (select 1 union all select i + 1 from n where i < 3000) insert into item select i, printf('%2000d', i) from n");
    let link = Link { source: &s, target: &s };
    s.write("feed.toml", format!("[tables.twin]\nsource_table = 'item'\n{UPSERT}"));
    link.sync("").succeeds().reports("tables.twin.inserted", 3000);
    s.sql("insert into twin values (0, 'back')");
    link.sync("--two-way").succeeds().reports("source_tables.item.inserted", 1);
}

#[test]
fn wrong_feed_is_refused_by_name_before_any_write() {
    on_mixed_engines(|link| {
        three_items(link);
        let cases = [
            ("source_table = 'itme'", "feed.toml:2: the source has no table \"itme\"; did you mean \"item\"?"),
            (
                "source_table = 'item'\ncolumns = { name = 'nmae' }",
                "feed.toml:3: the source has no column \"nmae\"; did you mean",
            ),
            ("source_query = 'select nope from item'", "nope"),
            ("source_table = 'item'\nfrom = '/a'", "exactly one of"),
            (
                "source_table = 'item'\nmode = 'upsert'\nkey = 'id'\nchanges = { table = 'item', key = 'no', watermark = 'id' }",
                "item has no column \"no\"",
            ),
            ("from = '/list/item'", "no table with source_table"),
        ];
        for (keys, message) in cases {
            link.target.write("feed.toml", format!("[tables.item]\n{keys}"));
            link.sync("").exits(2).says(&message.replace('"', "\\\""));
        }
        link.feed("").target.write("a.xml", "<a/>").run("load a.xml --feed feed.toml").exits(2).says("xmlstage sync");
        link.target.run("sync --feed feed.toml --source absent.db").exits(2).says("absent.db does not exist");
        assert!(link.target.tables().is_empty() && !link.target.path("absent.db").exists());
        assert_eq!(link.source.tables(), ["item"]);
    });
}

#[test]
fn source_is_only_read() {
    if Engine::available().contains(&Engine::Postgres) {
        let link = Link { source: &Sandbox::new(Engine::Postgres), target: &Sandbox::sqlite() };
        three_items(&link);
        link.source.sql("create sequence counter");
        link.target
            .write("feed.toml", "[tables.item]\nmode = 'append'\nsource_query = \"select nextval('counter') as n\"");
        link.sync("").exits(4).says("read-only transaction");
    }
}

#[test]
fn audit_table_may_log_keys_as_text_and_a_new_mapping_reads_all_again() {
    on_mixed_engines(|link| {
        three_items(link);
        link.source.sql("create table audit (seq integer, item_id varchar(9))");
        let feed = |name: &str| format!("{UPSERT}{AUDITED}columns = {{ id = 'id', name = {name} }}");
        link.feed(&feed("'name'")).sync("").succeeds();
        link.source.sql("delete from item where id = 3").sql("update item set name = 'A' where id = 1");
        link.source.sql("insert into audit values (1, '1'), (2, '3')");
        link.sync("").succeeds();
        assert_eq!(link.target.rows(ROWS), ["1|A", "2|b"]);
        link.feed(&feed("{ const = 'x' }")).sync("").succeeds();
        assert_eq!(link.target.rows(ROWS), ["1|x", "2|x"]);
    });
}

#[test]
fn table_is_refused_as_its_own_source() {
    on_each_engine(|s| {
        let link = Link { source: s, target: s };
        three_items(&link);
        link.feed("mode = 'replace'\ncolumns = { id = 'id' }").sync("").exits(2).says("its own source");
        assert_eq!(s.rows(ROWS), ["1|a", "2|b", "3|c"]);
    });
}

#[test]
fn mysql_zero_date_in_a_watermark_and_a_tinyint_that_is_no_boolean_are_reported() {
    for &engine in Engine::available().iter().filter(|&&engine| engine == Engine::Mysql) {
        let link = Link { source: &Sandbox::new(engine), target: &Sandbox::sqlite() };
        link.source.sql("create table item (id integer primary key, state tinyint(1), seen datetime)");
        link.source.sql("insert into item values (1, 2, '2026-01-01')");
        link.feed("watermark = 'seen'").sync("").exits(1).says("type = \"integer\"");
        link.feed(
            "watermark = 'seen'\ncolumns = { id = 'id', seen = 'seen', state = { path = 'state', type = 'integer' } }",
        );
        link.sync("").succeeds();
        assert_eq!(link.target.rows("select state from item"), ["2"]);
        link.source.sql("insert ignore into item values (2, 0, '0000-00-00')");
        link.sync("").exits(1).says("in the row where id = 2");
    }
}

#[test]
fn numeric_with_a_negative_scale_is_read_whole_and_never_rounded_into() {
    for &engine in Engine::available().iter().filter(|&&engine| engine == Engine::Postgres) {
        let link = Link { source: &Sandbox::new(engine), target: &Sandbox::new(engine) };
        link.source.sql("create table item (id integer primary key, name numeric(4,-1))");
        link.target.sql("create table item (id integer primary key, name numeric(3,-2))");
        link.source.sql("insert into item values (1, 12300), (2, 0), (3, 12340)");
        link.feed(UPSERT).sync("--on-error reject-record").exits(3).says("in the row where id = 3");
        assert_eq!(link.target.rows(ROWS), ["1|12300", "2|0"]);
    }
}

#[test]
fn emptied_target_is_filled_again_from_before_its_watermark() {
    on_mixed_engines(|link| {
        three_items(link);
        link.feed(&format!("{UPSERT}watermark = 'id'")).sync("").succeeds();
        for emptying in ["delete from item", "drop table item"] {
            link.target.sql(emptying);
            link.sync("").succeeds().never_says("warning:");
            assert_eq!(link.target.rows(ROWS), ["1|a", "2|b", "3|c"]);
        }
    });
}

#[test]
fn table_with_no_mode_and_no_watermark_is_refused_with_the_modes() {
    let link = Link { source: &Sandbox::sqlite(), target: &Sandbox::sqlite() };
    three_items(&link);
    link.feed("").sync("").exits(2).says("feed.toml:1").says("upsert").says("replace").says("append");
    link.feed("mode = 'append'").sync("").succeeds().reports("tables.item.inserted", 3);
}
