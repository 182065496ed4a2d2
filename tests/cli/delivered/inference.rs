//! Folded and typed tables with no XSD.

use crate::harness::{Engine, Outcome, Sandbox, on_each_engine, on_engine};

fn load(s: &Sandbox, records: &[&str]) -> Outcome {
    let records: String = records.iter().map(|record| format!("<r>{record}</r>")).collect();
    s.write("a.xml", format!("<rs>{records}<r/></rs>")).run("load a.xml --infer")
}

#[test]
fn values_are_typed_by_their_place_and_only_where_that_is_safe() {
    on_engine(Engine::Postgres, |s| {
        let cases = [
            ("n", "<value>7</value>", "bigint"),
            ("d", "<value>2026-02-28</value>", "date"),
            ("zip", "<value>90210</value>", "text"),
            ("price", "9.90", "numeric"),
            ("t", "2026-02-28T10:00:00+01:00", "timestamp with time zone"),
            ("b", "true", "boolean"),
            ("account_balance", "-5", "bigint"),
            ("version", "1.10", "text"),
            ("zeros", "007", "text"),
            ("plus", "+5", "text"),
            ("long", "12345678901234567890123", "text"),
            ("nanos", "2026-02-28T10:00:00.123456789Z", "text"),
            ("no_day", "2026-02-30", "text"),
        ];
        let record: String = cases.iter().map(|(name, content, _)| format!("<{name}>{content}</{name}>")).collect();
        load(s, &[&record, "<price/><b/>"]).succeeds().never_says("warning");
        let declared = s.declared("r");
        for (name, _, wanted) in cases {
            let column = declared.iter().find(|(column, _)| column.trim_end_matches("_value") == name).unwrap();
            assert_eq!(column.1, wanted, "{name}");
        }
        assert_eq!(s.main_tables(), ["r", "rs"]);
    });
}

#[test]
fn column_widens_and_becomes_text_and_keeps_its_values() {
    on_each_engine(|s| {
        load(s, &["<n>58</n><b>true</b><t>2026-01-02T03:04:05+01:00</t>"]).succeeds();
        load(s, &["<n>9.8</n>"]).succeeds();
        assert_eq!(s.rows("select n from r where n > 0 order by n"), ["9.8", "58"]);
        load(s, &["<n>n/a</n><b>no</b><t>soon</t>"]).succeeds().says("r.n has become text");
        assert_eq!(
            s.rows("select n, b, t from r where n is not null order by _id"),
            ["58|true|2026-01-02T02:04:05Z", "9.8|NULL|NULL", "n/a|no|soon"]
        );
    });
}

#[test]
fn values_that_move_to_a_table_as_they_become_text_are_spelt_as_in_xsd() {
    on_each_engine(|s| {
        load(s, &["<b>true</b><g><t>2026-01-02T03:04:05Z</t></g>"]).succeeds();
        load(s, &["<b>x</b><b>y</b><g><t>soon</t></g><g/>"]).succeeds();
        assert_eq!(s.rows("select value from b order by _load_id, _pos"), ["true", "x", "y"]);
        assert_eq!(s.rows("select t from g order by _load_id, _pos"), ["2026-01-02T03:04:05Z", "soon", "NULL"]);
    });
}

#[test]
fn name_is_a_table_only_under_the_parents_where_it_repeats() {
    let s = Sandbox::sqlite();
    let record = "<a><name><x>1</x></name><name><x>2</x></name></a><name><x>3</x></name><b><name>plain</name></b>";
    load(&s, &[record]).succeeds();
    assert_eq!(s.rows("select x from name order by x"), ["1", "2"]);
    assert_eq!(s.rows("select name_x, b_name from r where b_name is not null"), ["3|plain"]);
}

#[test]
fn inline_markup_stays_in_its_text() {
    let s = Sandbox::sqlite();
    load(&s, &["<title>plain</title><note>a <i>b</i> c <i>d</i></note>"]).succeeds();
    load(&s, &["<title><i>all</i></title>"]).succeeds();
    assert_eq!(s.main_tables(), ["r", "rs"]);
    assert_eq!(s.rows("select title from r where title is not null order by _id"), ["plain", "<i>all</i>"]);
}

#[test]
fn files_of_one_run_shape_the_tables_together() {
    let s = Sandbox::sqlite();
    s.write("in/1.xml", "<r><n/><tag>a</tag><g/></r>")
        .write("in/2.xml", "<r><n>2</n><tag>b</tag><tag>c</tag><g><x>1</x></g></r>");
    s.run("load in --infer").succeeds().never_says("warning");
    assert_eq!(s.columns("r"), ["n", "n_empty", "g", "g_x"]);
    assert_eq!(s.rows("select typeof(n) from r order by _id"), ["null", "integer"]);
}

#[test]
fn list_that_turns_up_under_two_folded_parents_keeps_them_apart() {
    on_each_engine(|s| {
        let party = |role: &str, lines: &str| format!("<{role}><address>{lines}</address></{role}>");
        load(s, &[&(party("seller", "<line>s1</line>") + &party("buyer", "<line>b1</line>"))]).succeeds();
        load(s, &[&party("buyer", "<line>b2</line><line>b3</line>")]).succeeds();
        let under = |table: &str| {
            s.rows(&format!("select l.value from line l join {table} p on p._id = l._parent_id order by 1"))
        };
        assert_eq!((under("r"), under("buyer")), (vec!["s1".into()], vec!["b1".into(), "b2".into(), "b3".into()]));
    });
}

#[test]
fn columns_that_become_text_together_keep_their_numbers() {
    on_each_engine(|s| {
        s.write("1.xml", "<r><a>1.5</a><b>1234567.12345678</b><c>0.00001</c></r>");
        s.write("2.xml", "<r><a>x</a><b>x</b><c>x</c></r>");
        s.run("load 1.xml --infer").succeeds();
        s.run("load 2.xml --infer").succeeds();
        assert_eq!(s.rows("select a, b, c from r order by _load_id"), ["1.5|1234567.12345678|0.00001", "x|x|x"]);
    });
}

#[test]
fn name_that_repeats_anywhere_is_proposed_as_a_table_everywhere() {
    let s = Sandbox::sqlite();
    let tags = "<tag k='a' v='1'/><tag k='b' v='2'/>";
    s.write("1.xml", format!("<map><node id='1'>{tags}</node><way id='2'><tag k='a' v='1'/></way></map>"));
    s.write("2.xml", format!("<map><node id='3'/><way id='4'>{tags}</way></map>"));
    s.run("init 1.xml --infer --propose --out feed").succeeds();
    s.run("load 2.xml --feed feed/feed.toml --unmapped error").succeeds();
}
