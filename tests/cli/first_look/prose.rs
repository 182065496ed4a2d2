//! Text with markup, and the elements within it.

use super::{document, load};
use crate::harness::{Sandbox, on_each_engine};
use crate::parquet;

const ARTICLE: &str = "<article><fig id='1'><label>One</label></fig><fig id='2'><label>Two</label></fig>\
    <p>See <box><b>this</b> <fig id='3'><label>Three</label><p>Also <fig id='4'/> here</p></fig></box> figure, \
    which has more words around it than within it, as running text does.</p><p>Plain</p></article>";

#[test]
fn element_with_a_table_gets_its_row_at_any_depth_of_running_text() {
    for flags in ["", "--infer"] {
        let s = Sandbox::sqlite();
        s.write("a.xml", ARTICLE).run(&format!("load a.xml {flags}")).succeeds().says("0 unmapped");
        s.run(&format!("convert a.xml --out out {flags}")).succeeds();
        let figures = ["1|One|article", "2|Two|article", "3|Three|p", "4|NULL|p"];
        assert_eq!(s.rows("select id, label, _parent_table from fig order by _id"), figures);
        let mut converted = parquet::select(&s, "out/fig", "id label _parent_table");
        converted.sort();
        assert_eq!(converted, figures);
        assert_eq!(s.main_tables(), ["article", "fig", "p"]);
        assert_eq!(s.rows("select count(*) from p where value like '%<label>Three</label>%'"), ["1"]);
    }
}

#[test]
fn rows_finds_an_element_within_running_text() {
    let s = Sandbox::sqlite();
    s.write("a.xml", ARTICLE).run("load a.xml --rows label=//label").succeeds();
    s.run("load a.xml --rows fig=//fig --name figures").succeeds();
    assert_eq!(s.rows("select value from label order by _id"), ["One", "Two", "Three"]);
    assert_eq!(s.rows("select id, label from fig order by id"), ["1|One", "2|Two", "3|Three", "4|NULL"]);
}

#[test]
fn earlier_rows_get_their_plain_text_when_markup_first_comes() {
    on_each_engine(|s| {
        load(s, &["<title>1 &lt; 2</title>", ""]).succeeds();
        s.write("b.xml", document(&["<title>staged</title>"])).run("stage b.xml --infer").succeeds();
        load(s, &["<title>Troms&#xf8; &amp; <i>more</i></title>"]).succeeds();
        assert_eq!(
            s.rows("select title, title_text from r order by _id"),
            ["1 < 2|1 < 2", "NULL|NULL", "staged|staged", "Tromsø &amp; <i>more</i>|Tromsø & more"]
        );
    });
}

#[test]
fn written_table_keeps_markup_as_it_is_written() {
    let s = Sandbox::sqlite();
    s.write("feed.toml", "[tables.r]\nfrom = '/rs/r'\n").write("a.xml", document(&["<p>&#xf8; <i>x</i></p>"]));
    s.run("load a.xml --feed feed.toml --infer").succeeds();
    assert_eq!(s.columns("r"), ["p"]);
    assert_eq!(s.rows("select p from r"), ["&#xf8; <i>x</i>"]);
}

#[test]
fn sparse_text_still_has_its_plain_text_and_its_rows() {
    let s = Sandbox::sqlite();
    let figures = "<fig id='2'><label>b</label></fig><fig id='3'/>";
    let only_markup = "<p><b>a</b> <i>b</i></p><p><i>b</i><b>a</b></p>";
    s.write("a.xml", format!("<sec><p>See <fig id='1'><label>a</label></fig></p>{only_markup}{figures}</sec>"));
    s.run("load a.xml --infer").succeeds().says("/sec/fig and elsewhere");
    assert_eq!(s.rows("select value_text from p order by _id"), ["See a", "a b", "ba"]);
    assert_eq!(s.rows("select id, label from fig order by _id"), ["1|a", "2|b", "3|NULL"]);
}
