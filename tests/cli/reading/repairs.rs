//! Undeclared prefixes, text between documents, and the names and paths in tables and messages.

use crate::harness::{Sandbox, on_each_engine};

#[test]
fn undeclared_prefix_is_accepted_on_request() {
    let s = &Sandbox::sqlite();
    s.write("a.xml", "<r><i dc:id='1'><link>a</link><atom:link>b</atom:link><n xsi:nil='true'/></i></r>");
    s.run("load a.xml").exits(1).says("\"dc\" is not declared").says("--repair");
    s.run("load a.xml --repair").succeeds().says("\"atom\", \"dc\", \"xsi\"");
    assert_eq!(s.rows("select id, link, atom_link, n from i"), ["1|a|b|NULL"]);
    let tables = "tables.t = { from = '/r/i', columns = { link = 'atom:link', xml = 'serialize(atom:link)' } }";
    s.write("feed.toml", format!("name = 'mapped'\nrepair = true\nnamespaces.atom = 'urn:atom'\n{tables}"));
    s.run("load a.xml --feed feed.toml").succeeds();
    assert_eq!(s.rows("select link, xml from t"), ["b|<atom:link xmlns:atom=\"urn:atom\">b</atom:link>"]);
}

#[test]
fn text_between_documents_is_skipped_on_request() {
    let s = &Sandbox::sqlite();
    s.write("a.xml", "Record 1\n<?xml version='1.0'?><e id='1'/>\nR&D 2\n<?xml version='1.0'?><e id='2'/>\nEnd");
    s.run("load a.xml --multi-document").exits(1).says("--repair");
    s.run("load a.xml --multi-document --repair").succeeds().says("text between the documents is skipped");
    assert_eq!(s.rows("select id from e order by 1"), ["1", "2"]);
    s.write("b.xml", "only text").run("load b.xml --multi-document --repair").exits(1).says("no root element");
}

#[test]
fn names_keep_their_combining_marks() {
    on_each_engine(|s| {
        s.write("a.xml", "<r><संख्या>1</संख्या><ชื่อ>2</ชื่อ></r>").run("load a.xml").succeeds();
        assert_eq!(s.rows("select संख्या, ชื่อ from r"), ["1|2"]);
    });
}

#[test]
fn element_within_running_text_gives_no_warning() {
    let s = &Sandbox::sqlite();
    s.write("a.xml", "<r><p>Some text, <i>with a <xref id='1'/></i> and more words</p></r>");
    s.write("feed.toml", "tables.t = { from = '//xref', columns = { id = '@id' } }");
    s.run("load a.xml --feed feed.toml").succeeds().never_says("is no element");
    assert_eq!(s.rows("select id from t"), ["1"]);
    s.write("feed.toml", "tables.t = { from = '//xrefs', columns = { id = '@id' } }");
    s.run("check a.xml --feed feed.toml").says("\"xrefs\" is no element");
}

#[test]
fn problem_names_the_path_that_matched() {
    on_each_engine(|s| {
        s.sql("create table t (k integer primary key, n integer check (n < 10))");
        for (number, from) in ["['/r/a', '/r/b']", "'/r/(a | b)'"].into_iter().enumerate() {
            let columns = "columns = { k = '@k', n = '@n' }";
            s.write("feed.toml", format!("tables.t = {{ from = {from}, mode = 'upsert', key = 'k', {columns} }}"));
            for (second, status, message) in [
                ("k='2' n='x'", 1, ":2: /r/b/@n: "),
                ("k='2' n='10'", 1, ":2: /r/b: "),
                ("k='1' n='2'", 0, ":1: /r/a: the row of t"),
            ] {
                s.write("a.xml", format!("<r><a k='1' n='1'/>\n<b {second}/></r><!-- {number} -->"));
                s.run("load a.xml --feed feed.toml").exits(status).says(message).never_says("(a | b)");
            }
        }
    });
}

#[test]
fn encoding_declared_after_skipped_text_is_not_passed_over() {
    let s = Sandbox::sqlite();
    s.write("a.xml", b"\x1b[32mINFO\x1b[0m\n<?xml version='1.0' encoding='ISO-8859-1'?><r><o>\xe9</o></r>");
    s.run("load a.xml --multi-document --repair").exits(1).says("declares another encoding");
    s.run("load a.xml --multi-document --repair --encoding latin1 --infer").succeeds();
    assert_eq!(s.rows("select o from r"), ["é"]);
}
