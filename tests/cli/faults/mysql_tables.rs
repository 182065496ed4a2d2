//! MySQL's own types and storage engines change and lose no value.

use super::{REJECT, feed, load, load_with};
use crate::harness::{Engine, on_engine};

#[test]
fn id_zero_and_bits_are_stored_as_the_numbers_that_they_are() {
    on_engine(Engine::Mysql, |s| {
        s.sql("create table t (id int auto_increment primary key, flags bit(8), active bit(1), wide bit(64))");
        let rows =
            ["id='5' flags='10' active='true' wide='18446744073709551615'", "id='0' flags='1' active='0' wide='1'"];
        load(feed(s, "mode = 'upsert'\nkey = 'id'"), &rows).succeeds();
        assert_eq!(
            s.rows("select id, flags + 0, active + 0, wide + 0 from t order by id"),
            ["0|1|0|1", "5|10|1|18446744073709551615"]
        );
        load_with(s, &rows, "--force").succeeds().reports("tables.t.unchanged", 2);
    });
}

#[test]
fn value_that_a_type_would_change_is_set_aside() {
    let cases = [
        ("year", "2026", "26"),
        ("year", "1901", "2026.4"),
        ("time", "10:30:00", "1030"),
        ("time", "-100:30:00", "2026-01-01 10:30:00"),
        ("time", "10:30:00", "10:30:00+02:00"),
        ("set('a','b')", "a,b", "b,a"),
        ("set('a','b')", "a", "a,a"),
        ("set('a','b')", "b", "B"),
        ("set('a','b')", "", "3"),
    ];
    on_engine(Engine::Mysql, |s| {
        feed(s, "mode = 'upsert'\nkey = 'k'");
        for (declared, exact, lossy) in cases {
            s.sql("drop table if exists t").sql(&format!("create table t (k integer, v {declared})"));
            let (exact_row, lossy_row) = (format!("k='1' v='{exact}'"), format!("k='2' v='{lossy}'"));
            load_with(s, &[&exact_row, &lossy_row], &format!("{REJECT} --force")).exits(3).finds(&["2 /r/i/@v fit"]);
            assert_eq!(s.rows("select v from t"), [exact], "{declared}");
            load_with(s, &[&exact_row], "--force").succeeds().reports("tables.t.unchanged", 1);
        }
    });
}

#[test]
fn json_column_takes_an_upsert() {
    on_engine(Engine::Mysql, |s| {
        s.sql("create table t (k integer primary key, v json)");
        load(feed(s, "mode = 'upsert'\nkey = 'k'"), &[r#"k='1' v='{"b":1,"a":"x"}'"#, "k='2' v='[1]'"]).succeeds();
        let second = load(s, &[r#"k='1' v='{"b":1,"a":"x"}'"#, "k='2' v='[2]'"]);
        second.succeeds().reports("tables.t.unchanged", 1).reports("tables.t.updated", 1);
        load(s, &["k='3' v='[]'", "k='4' v='{'"]).exits(1).reports("files.0.problems.0.line", 2);
        // MariaDB keeps the text, and MySQL a double.
        load(s, &["k='5' v='0.12345678901234567890123'"]).exits(if s.is_mariadb() { 0 } else { 1 });
    });
}

#[test]
fn long_unique_values_that_start_alike_are_not_taken_for_equal() {
    on_engine(Engine::Mysql, |s| {
        let declared = if s.is_mariadb() { "text" } else { "varchar(3000) character set latin1" };
        s.sql(&format!("create table t (v {declared}, unique (v))"));
        let row = |end: &str| format!("v='{}{end}'", "x".repeat(2500));
        load(feed(s, ""), &[&row("a"), &row("b")]).succeeds();
        load(s, &[&row("c"), &row("d"), &row("C")]).exits(1).finds(&["3 /r/i key"]);
    });
}

#[test]
fn table_that_cannot_roll_back_is_refused_before_any_write() {
    on_engine(Engine::Mysql, |s| {
        s.sql("create table t (k integer primary key) engine = MyISAM").sql("insert into t values (9)");
        load(feed(s, "mode = 'replace'"), &["k='1'"]).exits(2).says("ALTER TABLE t ENGINE = InnoDB");
        assert_eq!(s.rows("select k from t"), ["9"]);
        s.sql("alter table t engine = InnoDB");
        load(s, &["k='1'"]).succeeds();
        assert_eq!(s.rows("select k from t"), ["1"]);
    });
}

#[test]
fn table_of_ours_is_refused_once_it_cannot_roll_back() {
    on_engine(Engine::Mysql, |s| {
        load(feed(s, "columns.k = { path = '@k', type = 'integer' }"), &["k='1'"]).succeeds();
        s.sql("alter table t engine = MyISAM");
        load(s, &["k='2'"]).exits(2).says("ALTER TABLE t ENGINE = InnoDB");
        assert_eq!(s.count("t"), 1);

        s.write("b.xml", "<b n='1'/>").run("load b.xml").succeeds();
        s.sql("alter table b engine = MyISAM");
        s.write("b.xml", "<b n='2'/>").run("load b.xml").exits(2).says("ALTER TABLE b ENGINE = InnoDB");
        assert_eq!(s.count("b"), 1);
    });
}

#[test]
fn lookup_reads_a_table_that_cannot_roll_back_but_adds_no_row_to_it() {
    on_engine(Engine::Mysql, |s| {
        s.sql("create table unit (id integer auto_increment primary key, code varchar(5)) engine = MyISAM");
        s.sql("insert into unit values (7, 'kg')");
        let unit = |missing: &str| {
            format!("columns.unit_id = {{ lookup = 'unit', match = {{ code = '@unit' }}, value = 'id'{missing} }}")
        };
        load(feed(s, &unit(", missing = 'insert'")), &["unit='m'"]).exits(2).says("ALTER TABLE unit ENGINE = InnoDB");
        load(feed(s, &unit("")), &["unit='kg'"]).succeeds();
        assert_eq!(s.rows("select unit_id from t"), ["7"]);
    });
}
