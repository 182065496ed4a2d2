//! The short ways for plain tags, leaves and values change nothing.

use proptest::collection::vec;
use proptest::sample::select;

use super::{REJECT, TABLES, commands, documents, result, sandbox};
use crate::harness::for_seeded_cases;

fn compare(files: &[String], command: &str, xsd: &str, plan: &str) {
    let [expected, found] = ["plain", ""].map(|shortcuts_off| {
        let s = sandbox(files);
        let outcome = s
            .write("t.xsd", xsd)
            .write("plan.toml", plan)
            .run_with(&format!("{command} --json"), |command| command.env("XMLSTAGE_SHORTCUTS_OFF", shortcuts_off));
        result(&s, &outcome)
    });
    let difference = expected.iter().zip(&found).find(|(expected, found)| expected != found);
    assert_eq!((difference, found.len()), (None, expected.len()));
}

#[test]
fn documents_come_out_as_they_do_the_long_way() {
    for_seeded_cases(40, (vec(documents::document(), 1..3), commands()), |(files, command)| {
        compare(&files, &command, documents::XSD, TABLES);
    });
}

#[test]
fn typed_values_come_out_as_they_do_the_long_way() {
    let types = select(vec![
        ("decimal", "<xs:totalDigits value='4'/><xs:fractionDigits value='1'/>"),
        ("decimal", "<xs:minExclusive value='0'/><xs:maxInclusive value='100'/>"),
        ("decimal", "<xs:pattern value='\\d+\\.\\d\\d'/>"),
        ("int", "<xs:enumeration value='7'/>"),
        ("unsignedByte", ""),
        ("positiveInteger", ""),
        ("long", ""),
        ("token", "<xs:maxLength value='3'/>"),
        ("string", "<xs:minLength value='1'/>"),
        ("boolean", ""),
    ]);
    let values: Vec<&str> =
        "|0|1|7|007| 7 |-7|0.0|1.5|1.50|1.55|1.|.5|100|100.01|256|999.9|9999.9|12345|9223372036854775808|a  b|äöü|&#55;"
            .split('|')
            .collect();
    let item = |value: &&str| format!("<item><note>{value}</note></item>\n<item amount='{value}'/>\n");
    // Each path takes the long way when it first occurs.
    let items = values.iter().map(item).collect::<String>().repeat(2);
    let file = [format!("<batch xmlns='urn:t'><group>{items}</group></batch>")];
    let commands = select(vec!["load in", "load in --feed plan.toml", "convert in --out out", "check in"]);
    for_seeded_cases(40, (types, commands), |((base, facets), command)| {
        let simple = format!("<xs:simpleType name='T'><xs:restriction base='xs:{base}'>{facets}</xs:restriction>");
        let xsd = documents::XSD
            .replace("maxOccurs=\"70\"", "maxOccurs=\"unbounded\"")
            .replace("\"note\" type=\"xs:string\"", "\"note\" type=\"T\"")
            .replace("\"amount\" type=\"xs:decimal\"", "\"amount\" type=\"T\"")
            .replace("</xs:schema>", &format!("{simple}</xs:simpleType></xs:schema>"));
        let plan = "[tables.t]\nfrom = '/batch/group/item'\ncolumns = { amount = '@amount', note = 'note' }";
        compare(&file, &format!("{command} {REJECT}"), &xsd, plan);
    });
}
