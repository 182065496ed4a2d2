//! MySQL's own types and storage engines change and lose no value.

use super::{REJECT, feed, load, load_with};
use crate::harness::{Engine, Outcome, Sandbox, on_engine};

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
fn myisam_table_is_not_written_before_every_guard_has_passed() {
    on_engine(Engine::Mysql, |s| {
        s.sql("create table t (k integer primary key, v integer) engine = MyISAM");
        feed(s, "mode = 'replace'");
        if s.enforces_gtid_consistency() {
            s.sql("insert into t values (9, 9)");
            load(s, &["k='1'", "k='2'"]).exits(2).says("ENGINE = InnoDB converts it");
            assert_eq!(s.rows("select k from t"), ["9"]);
            s.sql("alter table t engine = InnoDB");
            load(s, &["k='1'", "k='2'"]).succeeds();
        } else {
            load(s, &["k='1'", "k='2'"]).succeeds().says("MyISAM, which cannot roll back");
        }
        load(s, &[]).exits(1).says("0 of the 2 rows");
        load(s, &["k='3'", "k='3'"]).exits(1).finds(&["2 /r/i key"]);
        load(s, &["k='3'", "k='4' v='x'"]).exits(1);
        assert_eq!(s.rows("select k from t order by k"), ["1", "2"]);
        load(s, &["k='2' v='5'"]).succeeds().reports("tables.t.deleted", 2);
        assert_eq!(s.rows("select k, v from t"), ["2|5"]);
    });
}

fn load_family(s: &Sandbox, parts: &str, flags: &str) -> Outcome {
    let xml = format!("<r><i k='a' unit='kg'><c n='1'/></i><i k='b' unit='m'>{parts}</i></r>");
    s.write("a.xml", xml).run(&format!("load a.xml --feed feed.toml {flags}"))
}

#[test]
fn myisam_family_with_a_rejected_record_is_written_once() {
    on_engine(Engine::Mysql, |s| {
        s.sql("create table unit (id integer auto_increment primary key, code varchar(5)) engine = MyISAM");
        s.sql("create table t (id integer auto_increment primary key, k varchar(5), unit_id integer not null) engine = MyISAM");
        s.sql("create table part (t_id integer not null, n integer, unique (t_id, n)) engine = MyISAM");
        let unit = "{ lookup = 'unit', match = { code = '@unit' }, value = 'id', missing = 'insert' }";
        let part =
            "[tables.part]\nfrom = '/r/i/c'\nparent = 't'\ncolumns = { n = '@n', t_id = { ref = 't', at = '..' } }";
        feed(s, &format!("chunk_rows = 1\ncolumns = {{ k = '@k', unit_id = {unit} }}\n{part}"));
        load_family(s, "<c n='2'/><c n='2'/>", "").exits(1);
        assert_eq!([s.count("unit"), s.count("t"), s.count("part")], [0; 3]);
        if s.enforces_gtid_consistency() {
            load_family(s, "<c n='2'/><c n='2'/>", REJECT).exits(2).says("ENGINE = InnoDB converts it");
            assert_eq!([s.count("unit"), s.count("t"), s.count("part")], [0; 3]);
            return;
        }
        load_family(s, "<c n='2'/><c n='2'/>", REJECT).exits(3);
        assert_eq!([s.count("unit"), s.count("t"), s.count("part")], [1; 3]);
        assert_eq!(
            s.rows("select k, code, n from t join part on t_id = t.id join unit on unit.id = unit_id"),
            ["a|kg|1"]
        );
    });
}
