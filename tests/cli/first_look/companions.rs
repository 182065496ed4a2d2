//! The columns that keep what values alone would lose, as tables drift.

use super::{document, load};
use crate::harness::{Engine, Sandbox, on_each_engine, on_engine, xsd};
use crate::parquet;

#[test]
fn offset_is_added_to_a_stored_table_when_a_value_has_one() {
    on_each_engine(|s| {
        let schema = xsd::list_of(&[("at", "dateTime"), ("day", "date"), ("at_offset", "string")]);
        s.write("a.xsd", schema).write("1.xml", xsd::items(&["<at>2026-01-01T00:00:00Z</at><day>2026-01-01</day>"]));
        s.write(
            "2.xml",
            xsd::items(&["<at>2026-01-01T00:00:00-03:30</at><day>2026-01-01+02:00</day><at_offset>x</at_offset>"]),
        );
        s.run("load 1.xml --xsd a.xsd").succeeds();
        assert_eq!(s.columns("item"), ["at", "day", "at_offset"]);
        s.run("load 2.xml --xsd a.xsd").succeeds().never_says("warning");
        assert_eq!(
            s.rows("select at_offset_2, day_offset, at_offset from item order by _id"),
            ["NULL|NULL|NULL", "-210|120|x"]
        );
    });
}

#[test]
fn companions_follow_a_value_into_its_new_table() {
    on_each_engine(|s| {
        load(s, &["<at>2026-01-01T00:00:00+01:00</at><n/><g><x>1</x></g>", "<n>1</n><g/>"]).succeeds();
        s.write("b.xml", document(&["<at>2026-01-01T00:00:00+02:00</at>"])).run("stage b.xml --infer").succeeds();
        let repeated = ["<at>2026-01-01T00:00:00Z</at>", "<n>2</n>", "<g><x>3</x></g>"].map(|child| child.repeat(2));
        load(s, &[&repeated.concat()]).succeeds();
        assert_eq!(s.rows("select value_offset from at order by _load_id, _pos"), ["60", "120", "NULL", "NULL"]);
        assert_eq!(s.rows("select count(*), count(value), count(value_empty) from n"), ["4|3|1"]);
        assert_eq!(s.rows("select x from g order by _load_id, _id"), ["1", "NULL", "3", "3"]);
    });
}

#[test]
fn marker_becomes_the_text_of_an_element_that_gains_text() {
    on_each_engine(|s| {
        load(s, &["<flag/>", "<flag by='me'/>", ""]).succeeds();
        load(s, &["<flag>5</flag>"]).succeeds();
        assert_eq!(s.rows("select flag, flag_by from r order by _id"), ["|NULL", "NULL|me", "NULL|NULL", "5|NULL"]);
    });
}

#[test]
fn empty_as_null_gives_up_markers_and_blanks() {
    let s = Sandbox::sqlite();
    s.write("a.xml", document(&["<g/><n> </n>", "<g><x>a</x></g><n>1</n>"]));
    s.run("load a.xml --infer --empty-as-null").succeeds();
    assert_eq!(s.columns("r"), ["n", "g_x"]);
    assert_eq!(s.rows("select typeof(n) from r order by _id"), ["null", "integer"]);
}

#[test]
fn time_with_no_zone_gets_none_until_a_value_has_one() {
    on_engine(Engine::Postgres, |s| {
        let type_of = || s.declared("r").into_iter().find(|(name, _)| name == "at").unwrap().1;
        load(s, &["<at>2026-01-01T10:00:00</at>"]).succeeds();
        assert_eq!(type_of(), "timestamp without time zone");
        load(s, &["<at>2026-01-01T10:00:00+01:00</at>"]).succeeds().says("r/at now has a time zone");
        assert_eq!(type_of(), "timestamp with time zone");
        assert_eq!(s.rows("select extract(hour from at at time zone 'UTC') from r order by _id"), ["10", "9"]);
    });
}

#[test]
fn time_with_no_zone_has_none_in_parquet_unless_the_feed_gives_one() {
    on_each_engine(|s| {
        let has_zone = |out: &str| {
            matches!(parquet::type_of(s, &format!("{out}/r"), "at"), arrow_schema::DataType::Timestamp(_, Some(_)))
        };
        load(s, &["<at>2026-01-01T10:00:00</at>"]).succeeds();
        s.run("export --out exported").succeeds().never_says("warning");
        s.run("convert a.xml --infer --out local").succeeds();
        s.run("convert a.xml --infer --timezone +01:00 --out zoned").succeeds();
        assert_eq!(["exported", "local", "zoned"].map(has_zone), [false, false, true]);
        assert_eq!(parquet::select(s, "exported/r", "at"), parquet::select(s, "local/r", "at"));
    });
}

#[test]
fn time_with_no_zone_gets_none_when_its_column_becomes_text() {
    on_each_engine(|s| {
        load(s, &["<at>2026-01-01T10:00:00</at>"]).succeeds();
        s.write("b.xml", document(&["<at>2026-01-02T10:00:00.5</at>"])).run("stage b.xml --infer").succeeds();
        load(s, &["<at>XYZ</at>"]).succeeds();
        assert_eq!(s.rows("select at from r order by _id"), ["2026-01-01T10:00:00", "2026-01-02T10:00:00.5", "XYZ"]);
    });
}

#[test]
fn spare_columns_with_no_xsd_are_only_those_that_are_filled() {
    let s = Sandbox::sqlite();
    let xsi = "xmlns:xsi='http://www.w3.org/2001/XMLSchema-instance'";
    s.write("a.xml", format!("<rs {xsi}><r xsi:type='T'><g><x>1</x></g></r><r><p>a <i>b</i></p></r></rs>"));
    s.run("convert a.xml --infer --out out").succeeds();
    let names =
        |table: &str| parquet::schema(&s, table).fields().iter().map(|field| field.name().clone()).collect::<Vec<_>>();
    assert_eq!(names("out/rs"), ["_id", "_load_id"]);
    assert_eq!(names("out/r")[4..], ["p", "p_text", "_type", "g_x"]);
}
