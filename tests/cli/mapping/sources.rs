//! Several ways into one table, and documents in envelopes.

use super::load;
use crate::harness::{Sandbox, on_each_engine, xsd};

#[test]
fn all_columns_are_added_to_and_overridden() {
    on_each_engine(|s| {
        s.write(
            "feed.toml",
            "[tables.t]\nfrom = '/r/i'\nall_columns = true\ncolumns = { b = 'upper-case(@b)', up = '../@v' }",
        );
        load(s, "<r v='1'><i a='x' b='y'/></r>").succeeds();
        assert_eq!(s.columns("t"), ["a", "b", "up"]);
        assert_eq!(s.rows("select a, b, up from t"), ["x|Y|1"]);
    });
}

#[test]
fn source_overrides_a_column_of_the_table_but_not_its_type() {
    let s = &Sandbox::sqlite();
    let feed = "[tables.t]\ncolumns.n = { path = '@n', type = 'integer' }
        [[tables.t.sources]]\nfrom = '/r/a'
        [[tables.t.sources]]\nfrom = '/r/b'\ncolumns = { n = '@m', only = '@m' }";
    load(s.write("feed.toml", feed), "<r><a n='01'/><b n='8' m='02'/></r>").succeeds();
    assert_eq!(s.rows("select n, only from t order by n"), ["1|NULL", "2|02"]);
    s.write("feed.toml", feed.replace("n = '@m'", "n = { path = '@m', type = 'date' }"));
    load(s, "<r/>").exits(2).says("feed.toml:7").says("must agree");
}

#[test]
fn payloads_are_validated_and_their_envelope_is_not() {
    on_each_engine(|s| {
        let root = r#"<xs:element name="d"><xs:complexType><xs:attribute name="n" type="xs:int"/></xs:complexType></xs:element>"#;
        s.write("a.xsd", xsd::schema(root)).write("feed.toml", "xsd = 'a.xsd'\npayload = '/env/body/*'");
        let outcome = load(s, "<env id='7'><head>x</head><body><d n='1'/><d n='2'/></body></env>");
        outcome.succeeds().reports("files.0.values.unmapped", 2).says("/env/@id, /env/head");
        load(s, "<d n='3'/>").succeeds();
        assert_eq!(s.rows("select n from d order by n"), ["1", "2", "3"]);
        load(s, "<env><body>\n<d n='x'/></body></env>").exits(1).finds(&["2 /d/@n type"]);
        load(s, "<env><fault/></env>").exits(1).says("payload");
    });
}

#[test]
fn root_that_has_not_arrived_yet_gives_no_warning_unless_it_looks_like_a_mistake() {
    let s = Sandbox::sqlite();
    s.write("catalog.xml", "<catalog><product sku='1'/></catalog>");
    let check = |from: &str| {
        let tables = format!("[tables.product]\nfrom = '/catalog/product'\n[tables.other]\nfrom = '{from}'");
        s.write("feed.toml", format!("name = 'shop'\n{tables}\ncolumns = {{ id = '@sku' }}"));
        s.run("check catalog.xml --feed feed.toml")
    };
    check("/orders/order").succeeds().never_says("warning");
    s.run("load catalog.xml --feed feed.toml --record /orders/order").succeeds().never_says("warning");
    check("/katalog/artikel").succeeds().never_says("warning");
    check("/catalogs/product").succeeds().says("did you mean \"catalog\"");
    check("/export/catalog/product").succeeds().says("\"export\" is no root element");
    check("/product").succeeds().says("\"product\" is no root element");
}
