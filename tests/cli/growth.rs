//! Without an XSD, the tables follow the feed as it grows.

use crate::harness::{Sandbox, on_each_engine};

const SINGLE: &str = r#"<r><p n="1"><tag lang="en">a</tag></p><p n="2"/></r>"#;
const REPEATED: &str = r#"<r><p n="3"><tag lang="de">b</tag><tag>c</tag></p></r>"#;

#[track_caller]
fn assert_promoted(s: &Sandbox) {
    let tags = "select p.n, t.value, t.lang, t._pos from p join tag t on t._parent_id = p._id order by p.n, t._pos";
    assert_eq!(s.rows(tags), ["1|a|en|1", "3|b|de|1", "3|c|NULL|2"]);
    assert_eq!(s.rows("select n, tag, tag_lang from p order by n"), ["1|a|en", "2|NULL|NULL", "3|b|de"]);
    let ids = "select count(*), count(distinct _id) from (select _id from p union all select _id from tag) ids";
    assert_eq!(s.rows(ids), ["6|6"]);
}

#[test]
fn every_value_is_text() {
    on_each_engine(|s| {
        s.write("a.xml", "<r><a>007</a><b>1.50</b><c>true</c><d> 1e3 </d><e/></r>").run("load a.xml").succeeds();
        assert_eq!(s.rows("select a, b, c, d, e from r"), ["007|1.50|true| 1e3 |"]);
    });
}

#[test]
fn new_columns_and_tables_are_added_in_place() {
    on_each_engine(|s| {
        s.write("1.xml", r#"<r><p n="1"/></r>"#).run("load 1.xml").succeeds();
        s.write("2.xml", r#"<r><p n="2" x="3"><y>4</y><box z="5"/></p></r>"#).run("load 2.xml").succeeds();
        let all = "select n, x, y, z from p left join box on box._parent_id = p._id order by n";
        assert_eq!(s.rows(all), ["1|NULL|NULL|NULL", "2|3|4|5"]);
    });
}

#[test]
fn column_that_starts_to_repeat_gets_a_table_with_its_earlier_values() {
    on_each_engine(|s| {
        s.write("1.xml", SINGLE).run("load 1.xml").succeeds();
        s.write("2.xml", REPEATED).run("load 2.xml").succeeds().says("/r/p/tag");
        assert_promoted(s);
    });
}

#[test]
fn promotion_reaches_a_load_that_waits_in_staging() {
    on_each_engine(|s| {
        s.write("1.xml", SINGLE).run("stage 1.xml").succeeds();
        s.write("2.xml", REPEATED).run("stage 2.xml").succeeds();
        s.run("merge").succeeds();
        assert_promoted(s);
    });
}

#[test]
fn promotion_within_one_run_gives_the_same_rows() {
    on_each_engine(|s| {
        s.write("1.xml", SINGLE).write("2.xml", REPEATED).run("load 1.xml 2.xml").succeeds();
        assert_promoted(s);
    });
}

#[test]
fn column_that_gains_children_gets_a_table_with_its_earlier_values() {
    on_each_engine(|s| {
        s.write("1.xml", "<r><box>large</box></r>").run("load 1.xml").succeeds();
        s.write("2.xml", "<r><box><w>2</w></box></r>").run("load 2.xml").succeeds().says("/r/box");
        assert_eq!(s.rows("select b.value from box b join r on r._id = b._parent_id where r.box = 'large'"), ["large"]);
        assert_eq!(s.rows("select w from box order by _load_id"), ["NULL", "2"]);
    });
}

#[test]
fn zero_width_no_break_space_that_opens_markup_is_kept() {
    on_each_engine(|s| {
        let doctype = "<!DOCTYPE r [<!ENTITY e '&#xFEFF;c<b/>'>]>";
        s.write("a.xml", format!("{doctype}<r xmlns='urn:r'><p>\u{FEFF}a<b/></p><q>d&e;</q></r>"));
        s.run("load a.xml").succeeds();
        assert_eq!(s.rows("select p from r"), ["\u{FEFF}a<b xmlns=\"urn:r\"/>"]);
        assert_eq!(s.rows("select q from r"), ["d\u{FEFF}c<b xmlns=\"urn:r\"/>"]);
    });
}

#[test]
fn mixed_content_is_kept_as_inner_xml() {
    on_each_engine(|s| {
        s.write("a.xml", "<r><p>R&amp;D is <b>open</b></p></r>").run("load a.xml").succeeds();
        assert_eq!(s.rows("select p from r"), ["R&amp;D is <b>open</b>"]);
        assert_eq!(s.main_tables(), ["r"]);
    });
}
