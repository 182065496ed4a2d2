//! Generated documents can be rebuilt from their staging rows.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;

use crate::harness::{Sandbox, for_seeded_cases, on_each_engine, xsd};

const NAMES: [&str; 3] = ["box", "crate", "pallet"];

/// `<name key="…"><label>…</label><tag>…</tag>…children…</name>`
#[derive(Debug, Clone, PartialEq)]
struct Node {
    name: &'static str,
    key: String,
    label: Option<String>,
    tags: Vec<String>,
    children: Vec<Node>,
}

fn trees() -> impl Strategy<Value = Node> {
    let text = || "[a0 <>&\"'\\\\\t\n\r\\]é語😀]{0,6}";
    let leaf =
        move || {
            (select(&NAMES[..]), text(), option::of(text()), vec(text(), 0..3))
                .prop_map(|(name, key, label, tags)| Node { name, key, label, tags, children: Vec::new() })
        };
    let branch = move |inner: BoxedStrategy<Node>| {
        (leaf(), vec(inner, 1..4)).prop_map(|(node, children)| Node { children, ..node })
    };
    branch(leaf().prop_recursive(4, 30, 3, branch).boxed())
}

fn escaped(text: &str) -> String {
    text.chars().map(|c| if "<>&\"\t\n\r".contains(c) { format!("&#{};", u32::from(c)) } else { c.into() }).collect()
}

fn xml(Node { name, key, label, tags, children }: &Node) -> String {
    let label: String = label.iter().map(|text| format!("<label>{}</label>", escaped(text))).collect();
    let tags: String = tags.iter().map(|text| format!("<tag>{}</tag>", escaped(text))).collect();
    format!("<{name} key=\"{}\">{label}{tags}{}</{name}>", escaped(key), children.iter().map(xml).collect::<String>())
}

fn schema() -> String {
    let references = NAMES.map(|name| format!(r#"<xs:element ref="{name}"/>"#)).concat();
    let elements = NAMES.map(|name| format!(r#"<xs:element name="{name}" type="Node"/>"#)).concat();
    xsd::schema(&format!(
        r#"{elements}<xs:complexType name="Node"><xs:sequence>
          <xs:element name="label" type="xs:string" minOccurs="0"/>
          <xs:element name="tag" type="xs:string" minOccurs="0" maxOccurs="unbounded"/>
          <xs:choice minOccurs="0" maxOccurs="unbounded">{references}</xs:choice>
        </xs:sequence><xs:attribute name="key" type="xs:string"/></xs:complexType>"#
    ))
}

/// A staged row's element name, and those of its values that are not NULL.
type Row = (&'static str, BTreeMap<String, String>);

/// In order of `_id`.
fn staged_rows(s: &Sandbox) -> Vec<Row> {
    let (tables, mut rows) = (s.tables(), Vec::<Row>::new());
    for name in NAMES.into_iter().chain(["tag"]).filter(|name| tables.contains(&format!("stg_{name}"))) {
        let columns = s.declared(&format!("stg_{name}"));
        for cells in s.cells(&format!("select * from stg_{name}")) {
            let values = columns.iter().zip(cells).filter_map(|((column, _), value)| Some((column.clone(), value?)));
            rows.push((name, values.collect()));
        }
    }
    rows.sort_by_key(|(_, values)| values["_id"].parse::<i64>().unwrap());
    rows
}

fn rebuild(rows: &[Row], (name, values): &Row) -> Node {
    let (tags, children): (Vec<&Row>, Vec<&Row>) =
        rows.iter().filter(|row| row.1.get("_parent_id") == values.get("_id")).partition(|row| row.0 == "tag");
    // Without an XSD, a tag is a column until it first repeats under that parent.
    let tags = match tags.is_empty() {
        true => values.get("tag").into_iter().cloned().collect(),
        false => tags.iter().map(|row| row.1["value"].clone()).collect(),
    };
    let children = children.into_iter().map(|row| rebuild(rows, row)).collect();
    Node { name, key: values["key"].clone(), label: values.get("label").cloned(), tags, children }
}

/// All cases go to one feed, so that each also meets the tables that the earlier ones left.
fn assert_round_trips(flags: &str) {
    on_each_engine(|s| {
        s.write("a.xsd", schema());
        for_seeded_cases(12, trees(), |tree| {
            s.write("a.xml", xml(&tree)).run(&format!("load a.xml --name trees --force {flags}")).succeeds();
            let rows = staged_rows(s);
            assert_eq!(rebuild(&rows, &rows[0]), tree);
        });
    });
}

#[test]
fn document_is_rebuilt_from_rows_staged_by_its_xsd() {
    assert_round_trips("--xsd a.xsd");
}

#[test]
fn document_is_rebuilt_from_rows_staged_with_no_xsd() {
    assert_round_trips("");
}
