//! A newer XSD adds and widens in place, and harms no stored row.

use crate::harness::xsd::{field, items, list, list_of, sequence};
use crate::harness::{Outcome, Sandbox, on_each_engine};

fn run(s: &Sandbox, command: &str, xsd: String, item: &str) -> Outcome {
    s.write("a.xsd", xsd).write("a.xml", items(&[item])).run(&format!("{command} a.xml --xsd a.xsd"))
}

#[test]
fn columns_are_added_and_widened() {
    on_each_engine(|s| {
        let old =
            list_of(&[("t", "string maxLength=2"), ("i", "int"), ("d", "decimal totalDigits=3 fractionDigits=1")]);
        run(s, "load", old, "<t>ab</t><i>1</i><d>12.5</d>").succeeds();
        let new = list_of(&[("t", "string maxLength=5"), ("i", "long"), ("d", "decimal"), ("e", "date")]);
        run(s, "load", new, "<t>abcde</t><i>5000000000</i><d>0.125</d><e>2026-01-02</e>").succeeds();
        assert_eq!(
            s.rows("select t, i, d, e from item order by _id"),
            ["ab|1|12.5|NULL", "abcde|5000000000|0.125|2026-01-02"]
        );
    });
}

#[test]
fn nothing_is_dropped_or_narrowed_but_the_new_xsd_is_enforced() {
    on_each_engine(|s| {
        run(s, "load", list_of(&[("t", "string maxLength=5"), ("gone", "int")]), "<t>abcde</t><gone>1</gone>")
            .succeeds();
        let before = s.declared("item");
        run(s, "load", list_of(&[("t", "string maxLength=2")]), "<t>ab</t>").succeeds();
        run(s, "load", list_of(&[("t", "string maxLength=2")]), "<t>abc</t>").exits(1);
        assert_eq!(s.declared("item"), before);
        assert_eq!(s.rows("select t, gone from item order by _id"), ["abcde|1", "ab|NULL"]);
    });
}

#[test]
fn types_that_disagree_make_the_column_text() {
    on_each_engine(|s| {
        let old = list_of(&[("i", "int"), ("d", "date"), ("n", "decimal"), ("b", "boolean")]);
        run(s, "load", old, "<i>7</i><d>2026-01-02</d><n>1.5</n><b>true</b>").succeeds();
        let new = list_of(&[("i", "date"), ("d", "int"), ("n", "string"), ("b", "string")]);
        run(s, "load", new, "<i>2026-03-04</i><d>8</d><n>007</n><b>maybe</b>").succeeds();
        assert_eq!(
            s.rows("select i, d, n, b from item order by _id"),
            ["7|2026-01-02|1.5|true", "2026-03-04|8|007|maybe"]
        );
    });
}

#[test]
fn load_staged_under_the_old_xsd_merges_after_the_widening() {
    on_each_engine(|s| {
        run(s, "stage", list_of(&[("v", "int")]), "<v>7</v>").succeeds();
        run(s, "load", list_of(&[("v", "decimal"), ("w", "int")]), "<v>0.5</v><w>1</w>").succeeds();
        assert_eq!(s.rows("select v, w from item order by _id"), ["7|NULL", "0.5|1"]);
    });
}

#[test]
fn column_that_may_now_repeat_gets_a_table() {
    on_each_engine(|s| {
        run(s, "load", list_of(&[("v", "int")]), "<v>1</v>").succeeds();
        let new = list(&sequence(r#"<xs:element name="v" type="xs:int" maxOccurs="9"/>"#));
        run(s, "load", new, "<v>2</v><v>3</v>").succeeds().says("/list/item/v");
        let all = "select i.v, c.value from item i join v c on c._parent_id = i._id order by 2";
        assert_eq!(s.rows(all), ["1|1", "2|2", "2|3"]);
    });
}

#[test]
fn folded_element_that_starts_to_repeat_gets_a_table_with_its_earlier_values_and_children() {
    on_each_engine(|s| {
        let xsd = |most: u8| {
            let tags = r#"<xs:element name="tag" type="xs:string" minOccurs="0" maxOccurs="9"/>"#;
            let content = format!("<xs:complexType>{}</xs:complexType>", sequence(&(field("w", "int") + tags)));
            list(&sequence(&format!(r#"<xs:element name="box" maxOccurs="{most}">{content}</xs:element>"#)))
        };
        run(s, "load --foreign-keys", xsd(1), "<box><w>1</w><tag>a</tag></box>").succeeds();
        run(s, "stage --foreign-keys", xsd(1), "<box><tag>b</tag></box>").succeeds();
        let second = "<box><w>2</w></box><box><w>3</w><tag>c</tag></box>";
        run(s, "load --foreign-keys", xsd(9), second).succeeds().says("item/box").says("the table box");
        assert_eq!(
            s.rows(
                "select i._load_id, b._pos, b.w, t.value from item i join box b on b._parent_id = i._id
                 left join tag t on t._parent_id = b._id order by 1, 2"
            ),
            ["1|1|1|a", "2|1|NULL|b", "3|1|2|NULL", "3|2|3|c"]
        );
    });
}

#[test]
fn feed_may_gain_an_xsd_later() {
    on_each_engine(|s| {
        s.write("old.xml", items(&["<v>007</v>"])).run("load old.xml").succeeds();
        run(s, "load", list_of(&[("v", "int")]), "<v>8</v>").succeeds();
        assert_eq!(s.rows("select v from item order by _id"), ["007", "8"]);
    });
}

#[test]
fn instants_and_doubles_that_become_text_are_spelt_the_same_on_every_engine() {
    on_each_engine(|s| {
        let old = list_of(&[("t", "dateTime"), ("f", "double")]);
        run(s, "load", old, "<t>2026-01-02T03:04:05Z</t><f>0.30000000000000004</f>").succeeds();
        run(s, "load", list_of(&[("t", "string"), ("f", "string")]), "").succeeds();
        let stored = s.rows("select t, f from item where _load_id = 1");
        assert_eq!(stored, ["2026-01-02T03:04:05Z|0.30000000000000004"]);
    });
}

#[test]
fn inferred_values_that_are_copied_into_a_text_column_keep_the_notation_of_xsd() {
    for [first, second] in [["true", "false"], ["2026-06-01T08:00:00.5Z", "2026-06-02T08:00:00Z"], ["7.5", "80.25"]] {
        for command in ["load", "stage"] {
            on_each_engine(|s| {
                s.write("1.xml", format!("<r><a><v>{first}</v></a><v>p</v></r>"));
                s.write("2.xml", format!("<r><a><v>{second}</v><v>{second}</v></a><a/><v>q</v><v>q</v></r>"));
                s.write("3.xml", format!("<r><a><v>{first}</v></a></r>"));
                s.run(&format!("{command} 1.xml --infer")).succeeds();
                s.run("load 2.xml --infer").succeeds();
                s.run("load 3.xml --infer").succeeds();
                let in_a = "select v.value from v join a on a._id = v._parent_id order by v._load_id";
                assert_eq!(s.rows(in_a), [first, second, second, first]);
                let folded: Vec<String> = s.rows("select v from a where v is not null order by _load_id");
                let is_text = s.declared("a").iter().any(|(name, declared)| name == "v" && declared.contains("text"));
                assert!(!is_text || folded == [first, second, first], "{folded:?}");
            });
        }
    }
}
