//! From samples to a feed that loads them, as it stands and with its proposals taken.

use std::process::Command;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::read;
use crate::harness::{Sandbox, for_seeded_cases, leave_out, on_each_engine, xsd};

fn take_proposals(s: &Sandbox) -> String {
    let feed = read(s, "feed/feed.toml").replace("\n# ", "\n");
    s.write("feed/feed.toml", &feed);
    feed
}

/// Runs `init` on one sample, and has xmllint and a load take it. Returns the first XSD.
fn accepts(s: &Sandbox, xml: &str) -> String {
    let written = s.write("a.xml", xml).run("init a.xml --out feed --force --json").succeeds().json();
    let xsd = written["written"][0].as_str().unwrap();
    match Command::new("xmllint")
        .args(["--noout", "--nonet", "--schema", xsd, "a.xml"])
        .current_dir(s.path(""))
        .output()
    {
        Ok(output) => {
            assert!(output.status.success(), "{}\n{xml}\n{}", String::from_utf8_lossy(&output.stderr), read(s, xsd))
        }
        Err(_) => leave_out("the check of each XSD by xmllint, which was not found"),
    }
    s.run("load a.xml --feed feed/feed.toml").succeeds();
    read(s, xsd)
}

#[test]
fn order_sample_gets_its_key_and_the_address_dimension_with_an_xsd_or_none() {
    on_each_engine(|outer| {
        for flags in ["", "--xsd orders.xsd"] {
            let s = Sandbox::new(outer.engine);
            s.with_samples().run(&format!("init day1.xml day2.xml --out feed {flags}")).succeeds();
            let feed = take_proposals(&s);
            assert!(feed.contains("record = \"/orders/order\"") && feed.contains("key = [\"number\"]"), "{feed}");
            assert!(feed.contains("11 occurrences of <shipTo>, <billTo> hold 3 distinct"), "{feed}");
            s.run("load day1.xml day2.xml --feed feed/feed.toml").succeeds().never_says("warning");
            // The second day changes an order, so an upsert would overwrite values of the first.
            assert!(feed.contains("parent = \"orders\"") && feed.contains("in place of parent"), "{feed}");
            assert_eq!([s.count("address"), s.count("customer"), s.count("order"), s.count("line")], [3, 2, 6, 8]);
        }
    });
}

#[test]
fn types_are_cautious_and_lengths_have_headroom() {
    let s = Sandbox::sqlite();
    let row = |a: &str, n: &str| {
        format!(
            "<row a='{a}' n='{n}' zip='90210' d='{n}.50' plus='+1' pad=' 1' on='true' day='2026-02-28' no_day='2026-02-30' long='{}'/>",
            "1".repeat(30)
        )
    };
    let xsd = accepts(&s, &format!("<rows>{}{}</rows>", row("00417", "7"), row("12", "-3")));
    assert!(xsd.contains(r#"<xs:maxLength value="100"/><!-- longest seen: 30 -->"#), "{xsd}");
    let types: Vec<String> = s.declared("row").into_iter().skip(4).map(|(name, own)| format!("{name} {own}")).collect();
    let expected = "a varchar(10), n bigint, zip varchar(10), d , plus varchar(10), pad varchar(10), on boolean, day date, no_day varchar(20), long varchar(100)";
    assert_eq!(types.join(", "), expected);
    s.write("b.xml", "<rows><row n='007'/></rows>").run("check b.xml --feed feed/feed.toml").exits(1).says("007");
}

#[test]
fn namespaces_derived_types_and_mixed_content_are_declared() {
    let s = Sandbox::sqlite();
    accepts(
        &s,
        r#"<d:doc xmlns:d="urn:d" xmlns:xs="urn:other" xmlns:t="urn:types" xmlns:w="http://www.w3.org/2001/XMLSchema"
             xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xml:lang="en">
           <d:item xs:id="1" id="a"><xs:name>x</xs:name><d:name>y</d:name><plain xsi:nil="true"/></d:item>
           <d:item xs:id="2" id="b"><d:from xsi:type="t:Place" city="Ely"/><d:to xsi:type="t:Place"><d:zone>4</d:zone></d:to></d:item>
           <d:p>Some <d:b>bold</d:b> text</d:p><d:item/><d:q xsi:type="t:Q">text<d:b/></d:q><d:any xsi:type="w:int">5</d:any><d:blank a="1"> </d:blank></d:doc>"#,
    );
    take_proposals(&s);
    s.run("load a.xml --feed feed/feed.toml --db other.db").succeeds();
}

#[test]
fn any_tree_of_elements_is_accepted_by_its_xsd() {
    let name = || select(&["a", "b", "n:a", "n:c", "as"][..]);
    let text = || select(&["", "", " ", "7", "007", "1.5", "true", "2026-01-01", "x y"][..]);
    let attribute =
        || prop_oneof![Just(String::new()), (name(), text()).prop_map(|(name, value)| format!(" {name}='{value}'"))];
    let element = move |inner: BoxedStrategy<String>| {
        (name(), attribute(), inner).prop_map(|(name, attribute, inner)| format!("<{name}{attribute}>{inner}</{name}>"))
    };
    let content = text().prop_map(str::to_owned).prop_recursive(4, 40, 5, move |inner| {
        (text(), vec(element(inner), 1..5)).prop_map(|(text, children)| format!("{text}{}", children.concat()))
    });
    for_seeded_cases(25, content, |content| {
        let s = Sandbox::sqlite();
        accepts(&s, &format!("<root xmlns:n='urn:n'>{content}</root>"));
        take_proposals(&s);
        s.run("load a.xml --feed feed/feed.toml --db other.db").succeeds();
    });
}

#[test]
fn value_that_repeats_or_is_missing_once_is_no_key() {
    let s = Sandbox::sqlite();
    s.write("a.xml", "<items><item id='1' no='1'/><item id='2'/><item id='1' no='3'/></items>");
    s.run("init a.xml --out feed").succeeds();
    assert!(read(&s, "feed/feed.toml").contains("No key was found in the 3 <item> seen"));
}

#[test]
fn nothing_is_overwritten_and_bad_samples_alone_write_nothing() {
    let s = Sandbox::sqlite();
    s.write("a.xml", "<list><a>1</a></list>").write("bad.xml", "<list>\n<a></list>").write("feed/list.xsd", "mine");
    s.run("init a.xml --out feed").exits(2).says("list.xsd exists; --force");
    s.run("init bad.xml --out feed --force").exits(1).says("bad.xml:2:");
    assert!(read(&s, "feed/list.xsd") == "mine" && !s.path("feed/feed.toml").exists());
    s.run_with("init - --out feed --force", |command| command.write_stdin("<list><a>1</a></list>")).succeeds();
    s.run("check a.xml --feed feed/feed.toml").succeeds();
}

#[test]
fn samples_with_several_roots_make_one_named_feed() {
    let s = Sandbox::sqlite();
    s.write("in/1.xml", "<sale xmlns='urn:a'><n>1</n></sale>").write("in/2.xml", "<refund><n>2</n></refund>");
    s.run("init in --out feed --prefix v_").succeeds();
    s.run("load in --feed feed/feed.toml").succeeds();
    assert_eq!(s.main_tables(), ["v_refund", "v_sale"]);
}

#[test]
fn numbered_lines_of_a_document_with_a_key_are_its_children() {
    let s = Sandbox::sqlite();
    for number in ["A", "B"] {
        let lines = "<line no='1'><sku>x</sku></line><line no='2'><sku>y</sku></line>";
        s.write(&format!("in/{number}.xml"), format!("<invoice><number>{number}</number>{lines}</invoice>"));
    }
    s.run("init in --out feed --on-error reject-record").succeeds();
    assert!(take_proposals(&s).contains("record = \"/invoice\""));
    s.run("load in --feed feed/feed.toml").succeeds();
    assert_eq!([s.count("invoice"), s.count("line")], [2, 4]);
}

#[test]
fn amount_is_no_key_and_a_key_that_comes_again_unchanged_is_pointed_out() {
    let s = Sandbox::sqlite();
    s.write("in/1.xml", "<rates><rate cur='USD' n='5'>1.1</rate><rate cur='GBP' n='6'>0.8</rate></rates>");
    s.write("in/2.xml", "<rates><rate cur='USD' n='5'>1.1</rate></rates>").run("init in --out feed").succeeds();
    let feed = read(&s, "feed/feed.toml");
    assert!(feed.contains("key = [\"cur\"]") && feed.contains("come again") && !feed.contains("same holds"), "{feed}");
}

#[test]
fn key_that_is_unique_only_within_a_file_is_that_of_a_child_and_a_bad_sample_is_left_out() {
    for flags in ["", "--infer"] {
        let s = Sandbox::sqlite();
        for (number, texts) in [("P1", ["a", "b"]), ("P2", ["c", "d"])] {
            let claims = format!("<claim id='C-1'>{}</claim><claim id='C-2'>{}</claim>", texts[0], texts[1]);
            s.write(&format!("in/{number}.xml"), format!("<patent><number>{number}</number>{claims}</patent>"));
        }
        s.write("in/P3.xml", "<patent>\n<number>");
        s.run(&format!("init in --out feed --propose {flags}")).succeeds().says("P3.xml:2").says("left out");
        assert_eq!(s.path("feed/patent.xsd").exists(), flags.is_empty());
        s.run("load in --feed feed/feed.toml").exits(1);
        let query = "select number, id, value from patent p join claim c on c._parent_id = p._id order by 3";
        assert_eq!(s.rows(query), ["P1|C-1|a", "P1|C-2|b", "P2|C-1|c", "P2|C-2|d"]);
    }
}

#[test]
fn keys_that_differ_only_in_spelling_are_not_proposed() {
    let s = Sandbox::sqlite();
    s.write("a.xml", "<items><item id='1.0' v='a'/><item id='1.00' v='b'/></items>");
    s.run("init a.xml --out feed --propose").succeeds();
    s.run("load a.xml --feed feed/feed.toml").succeeds();
    assert_eq!(s.rows("select v from item order by v"), ["a", "b"]);
}

#[test]
fn group_that_hardly_repeats_is_no_dimension() {
    let s = Sandbox::sqlite();
    let items: String = (0..20).map(|n| format!("<item><size><w>{}</w><h>1</h></size></item>", n % 19)).collect();
    s.write("a.xml", format!("<items>{items}</items>")).run("init a.xml --out feed").succeeds();
    assert!(!read(&s, "feed/feed.toml").contains("dimension"));
}

#[test]
fn proposals_keep_what_a_wildcard_lets_in() {
    let s = Sandbox::sqlite();
    let any = r#"<xs:sequence><xs:any processContents="skip" minOccurs="0" maxOccurs="9"/></xs:sequence>"#;
    s.write("a.xsd", xsd::list(&format!(r#"{any}<xs:anyAttribute processContents="skip"/>"#)));
    s.write("a.xml", "<list><item own='1'><x>2</x><x>3</x></item><item/></list>");
    s.run("init a.xml --xsd a.xsd --out feed --propose").succeeds().never_says("warning");
    s.run("load a.xml --feed feed/feed.toml --unmapped error").succeeds();
    assert_eq!(s.rows("select own, x from item order by _id"), ["1|<x>2</x><x>3</x>", "NULL|NULL"]);
}

#[test]
fn what_the_vendors_xsd_lets_repeat_is_a_list_though_the_sample_has_one() {
    let s = Sandbox::sqlite();
    let entry = r#"<xs:element name="entry" maxOccurs="9"><xs:complexType><xs:attribute name="sum"/></xs:complexType></xs:element>"#;
    let xsd = format!(
        r#"<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema"><xs:element name="bill"><xs:complexType>
           <xs:sequence>{entry}</xs:sequence></xs:complexType></xs:element></xs:schema>"#
    );
    s.write("a.xsd", xsd).write("a.xml", "<bill><entry sum='1'/></bill>");
    s.run("init a.xml --xsd a.xsd --out feed").succeeds();
    take_proposals(&s);
    s.write("b.xml", "<bill><entry sum='2'/><entry sum='2'/></bill>")
        .run("load b.xml --feed feed/feed.toml")
        .succeeds();
    assert_eq!(s.count("entry"), 2);
}
