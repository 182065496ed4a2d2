//! The keys that loosen or steer validation, as flags and in a feed file.

use crate::harness::xsd::{items, list_element, list_of, schema_with};
use crate::harness::{Sandbox, on_each_engine};

#[test]
fn validate_fit_loads_what_its_column_holds_with_a_warning() {
    on_each_engine(|s| {
        s.write("a.xsd", list_of(&[("c", "string maxLength=2 pattern=[A-Z]+"), ("n", "int maxInclusive=9")]));
        s.write("a.xml", items(&["<n>10</n><c>de</c>"])).run("load a.xml --xsd a.xsd").exits(1).says("--validate fit");
        s.run("load a.xml --xsd a.xsd --validate fit").succeeds().says("warning: a.xml:1:");
        let run =
            s.write("b.xml", items(&["<c>DEU</c>", "<n>x</n>"])).run("load b.xml --xsd a.xsd --validate fit --json");
        run.exits(1).finds(&["1 /list/item/c maxLength", "2 /list/item/n type"]);
        assert_eq!(s.rows("select c, n from item"), ["de|10"]);
    });
}

#[test]
fn validate_fit_never_drops_a_second_value_of_a_column() {
    let s = Sandbox::sqlite();
    s.write("a.xsd", list_of(&[("n", "int")])).write("a.xml", items(&["<n>1</n><n>2</n>"]));
    s.run("load a.xml --xsd a.xsd --validate fit").exits(1).says("/list/item/n");
}

#[test]
fn undeclared_content_is_refused_or_kept_in_extra() {
    on_each_engine(|s| {
        s.write("a.xsd", list_of(&[("n", "int")]));
        s.write(
            "a.xml",
            r#"<list><item bin="7"><n>1</n><lot  id='2'>a&amp;b</lot></item><item><n>2</n></item></list>"#,
        );
        let refused = s.run("load a.xml --xsd a.xsd --json");
        refused.exits(1).finds(&["1 /list/item/@bin unknown", "1 /list/item/lot unknown"]).says("--on-unknown keep");
        s.run("load a.xml --xsd a.xsd --on-unknown keep").succeeds().says("warning").says("/list/item/lot");
        assert_eq!(
            s.rows("select n, _extra from item order by n"),
            [r#"1|<attributes bin="7"/><lot  id='2'>a&amp;b</lot>"#, "2|NULL"]
        );
    });
}

#[test]
fn empty_as_null_holds_for_its_own_run_only() {
    on_each_engine(|s| {
        s.write("a.xsd", list_of(&[("n", "int"), ("d", "date")])).write("a.xml", items(&["<n/><d> </d>"]));
        s.run("load a.xml --xsd a.xsd --empty-as-null").succeeds();
        s.run("load a.xml --xsd a.xsd --force").exits(1).says("--empty-as-null");
        assert_eq!(s.rows("select n, d from item"), ["NULL|NULL"]);
    });
}

#[test]
fn ignore_namespaces_matches_by_local_name() {
    on_each_engine(|s| {
        let root = list_element(r#"<xs:attribute name="n" type="xs:int"/>"#);
        s.write("a.xsd", schema_with(r#"targetNamespace="urn:v1" elementFormDefault="qualified""#, &root));
        s.write("1.xml", r#"<list xmlns="urn:v2"><item n="1"/></list>"#)
            .write("2.xml", r#"<list><item n="2"/></list>"#);
        s.run("load 1.xml --xsd a.xsd").exits(1).says("urn:v1").says("urn:v2").says("--ignore-namespaces");
        s.run("load 1.xml 2.xml --xsd a.xsd --ignore-namespaces").succeeds();
        assert_eq!(s.rows("select n from item order by n"), ["1", "2"]);
    });
}

#[test]
fn timezone_applies_only_to_values_with_no_zone() {
    on_each_engine(|s| {
        s.write("a.xsd", list_of(&[("t", "dateTime")]));
        s.write(
            "a.xml",
            items(&["<t>2026-01-15T12:00:00</t>", "<t>2026-07-15T12:00:00</t>", "<t>2026-07-15T12:00:00Z</t>"]),
        );
        s.run("load a.xml --xsd a.xsd --timezone Europe/Berlin").succeeds();
        assert_eq!(
            s.rows("select t from item order by _id"),
            ["2026-01-15 11:00:00", "2026-07-15 10:00:00", "2026-07-15 12:00:00"]
        );
    });
}

#[test]
fn time_that_the_clocks_skip_is_a_problem() {
    let s = Sandbox::sqlite();
    s.write("a.xsd", list_of(&[("t", "dateTime")])).write("a.xml", items(&["<t>2026-03-29T02:30:00</t>"]));
    s.run("load a.xml --xsd a.xsd --timezone Europe/Berlin --json").exits(1).finds(&["1 /list/item/t timezone"]);
}

#[test]
fn feed_file_finds_its_xsd_beside_it_and_a_flag_wins_over_its_key() {
    let s = Sandbox::sqlite();
    s.write("feed/a.xsd", list_of(&[("t", "dateTime")])).write("feed/feed.toml", "xsd = 'a.xsd'\ntimezone = '+05:00'");
    s.write("a.xml", items(&["<t>2026-01-15T12:00:00</t>"])).run("load a.xml --feed feed/feed.toml").succeeds();
    s.run("load a.xml --feed feed/feed.toml --force --timezone +01:00").succeeds();
    assert_eq!(s.rows("select t from item order by _id"), ["2026-01-15 07:00:00", "2026-01-15 11:00:00"]);
}
