//! `null_values`, and numbers with an exponent.

use crate::harness::{Sandbox, on_each_engine, xsd};

const XML: &str = "<r><i><n>N/A</n><t>N/A</t></i><i><n>2</n><t>x</t></i><i><n>-1</n><t>-1</t></i></r>";
const FLAGS: &str = "--null-values N/A --null-values -1";

fn schema(number_type: &str) -> String {
    let fields = xsd::sequence(&(xsd::field("n", number_type) + &xsd::field("t", "string")));
    let item = format!("<xs:element name='i' maxOccurs='9'><xs:complexType>{fields}</xs:complexType></xs:element>");
    xsd::schema(&xsd::root("r", &item))
}

#[test]
fn placeholder_is_null_in_every_column_but_text() {
    on_each_engine(|s| {
        s.write("a.xml", XML).write("a.xsd", schema("positiveInteger"));
        s.write(
            "feed.toml",
            "[tables.mapped]\nfrom = '/r/i'\ncolumns = { n = { path = 'n', type = 'integer' }, t = 't' }",
        );
        let ways =
            [("xsd_i", "--xsd a.xsd --prefix xsd_"), ("in_i", "--infer --prefix in_"), ("mapped", "--feed feed.toml")];
        for (table, way) in ways {
            s.run(&format!("load a.xml --name {table} {way} {FLAGS}")).succeeds();
            assert_eq!(s.rows(&format!("select count(n), max(n), count(t) from {table}")), ["1|2|3"], "{way}");
        }
    });
}

#[test]
fn refusal_names_the_flag() {
    let s = &Sandbox::sqlite();
    s.write("a.xml", XML).write("a.xsd", schema("int"));
    s.write("feed.toml", "[tables.t]\nfrom = '/r/i'\ncolumns.n = { path = 'n', type = 'integer' }");
    for way in ["--xsd a.xsd", "--feed feed.toml", "--type //n=integer"] {
        s.run(&format!("check a.xml {way}")).exits(1).says("--null-values");
        s.run(&format!("check a.xml {way} --null-values N/A")).succeeds();
    }
}

#[test]
fn placeholder_is_no_operand() {
    let s = &Sandbox::sqlite();
    let columns = "twice = 'i[1]/n * 2', total = 'sum(i/n)', least = 'min(i/n)', large = 'count(i[n > 0])'";
    s.write(
        "feed.toml",
        format!("null_values = ['N/A', '-1']\ntables.t = {{ from = '/r', columns = {{ {columns} }} }}"),
    );
    s.write("a.xml", XML).run("load a.xml --feed feed.toml").succeeds();
    assert_eq!(s.rows("select twice, total, least, large from t"), ["NULL|2|2|1"]);
}

#[test]
fn decimal_cast_takes_an_exponent_where_that_is_exact() {
    let s = &Sandbox::sqlite();
    s.write("feed.toml", "[tables.t]\nfrom = '/r/i'\ncolumns.n = { path = '.', type = 'decimal(8,2)' }");
    s.write("a.xml", "<r><i>1.5E3</i><i>-25e-2</i></r>").run("load a.xml --feed feed.toml").succeeds();
    assert_eq!(s.rows("select cast(n * 100 as integer) from t order by 1"), ["-25", "150000"]);
    s.write("b.xml", "<r><i>1e-3</i></r>").run("load b.xml --feed feed.toml").exits(1).says("\"1e-3\"");
}

#[test]
fn init_draws_types_past_placeholders() {
    let s = Sandbox::sqlite();
    s.write("a.xml", "<r><l n='N/A'/><l n='2'/></r>");
    s.run("init a.xml --null-values N/A --propose --out i").succeeds();
    s.run("load a.xml --feed i/feed.toml").succeeds();
    assert_eq!(s.rows("select count(n) from l"), ["1"]);
}

#[test]
fn placeholder_is_null_under_a_type_that_is_stored_as_text() {
    let s = Sandbox::sqlite();
    let root =
        "<xs:element name='r'><xs:complexType><xs:attribute name='y' type='xs:gYear'/></xs:complexType></xs:element>";
    s.write("s.xsd", xsd::schema(root)).write("a.xml", "<r y='N/A'/>");
    s.run("load a.xml --xsd s.xsd --null-values N/A").succeeds();
    assert_eq!(s.rows("select count(y) from r"), ["0"]);
}
