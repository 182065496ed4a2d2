//! What `check` takes and refuses: built-in types, facets, patterns and content models.

use crate::harness::Sandbox;
use crate::harness::xsd::{items, list, list_of};

/// Each of `invalid` is exactly one problem, and none of `valid` is any.
#[track_caller]
fn assert_verdicts(xsd: &str, valid: &[&str], invalid: &[&str]) {
    let s = Sandbox::sqlite();
    let run =
        s.write("a.xsd", xsd).write("a.xml", items(&[valid, invalid].concat())).run("check a.xml --xsd a.xsd --json");
    let report = run.exits(1).json();
    let problems = report["files"][0]["problems"].as_array().unwrap();
    let lines: Vec<u64> = problems.iter().map(|problem| problem["line"].as_u64().unwrap()).collect();
    let expected: Vec<u64> = (valid.len() as u64 + 1..).take(invalid.len()).collect();
    assert_eq!(lines, expected, "{xsd}\n{run}");
}

/// A type with its facets, its valid values and its invalid ones, the values divided by `|`.
#[track_caller]
fn assert_values(cases: &[(&str, &str, &str)]) {
    for &(kind, valid, invalid) in cases {
        let [valid, invalid] =
            [valid, invalid].map(|all| all.split('|').map(|v| format!("<v>{v}</v>")).collect::<Vec<_>>());
        let [valid, invalid] = [&valid, &invalid].map(|all| all.iter().map(String::as_str).collect::<Vec<_>>());
        assert_verdicts(&list_of(&[("v", kind)]), &valid, &invalid);
    }
}

/// Children are written as their one-letter names: `ab` is `<a/><b/>`.
#[track_caller]
fn assert_children(model: &str, valid: &[&str], invalid: &[&str]) {
    let spell = |all: &[&str]| all.iter().map(|names| names.chars().map(|c| format!("<{c}/>")).collect()).collect();
    let [valid, invalid]: [Vec<String>; 2] = [valid, invalid].map(spell);
    let [valid, invalid] = [&valid, &invalid].map(|all| all.iter().map(String::as_str).collect::<Vec<_>>());
    assert_verdicts(&list(model), &valid, &invalid);
}

#[test]
fn numbers_and_booleans_are_checked() {
    assert_values(&[
        ("boolean", "true|false|1| 0 ", "TRUE|yes|"),
        ("decimal", "1.|.5|+0|-1.50", "1e3|1,5|.|٣"),
        ("float", "1e3|INF|-INF|NaN", "inf|+INF|1e|0x1"),
        ("double", "-1.5E-3|.5", "Infinity|1d"),
        ("integer", "+7|-0|123456789012345678901234567890", "1.0|1 2"),
        ("long", "-9223372036854775808", "9223372036854775808"),
        ("int", "2147483647", "2147483648"),
        ("short", "-32768", "-32769"),
        ("byte", "127", "128"),
        ("unsignedLong", "18446744073709551615", "18446744073709551616|-1"),
        ("unsignedInt", "4294967295", "4294967296"),
        ("unsignedShort", "65535", "65536"),
        ("unsignedByte", "255", "256"),
        ("positiveInteger", "1", "0"),
        ("nonNegativeInteger", "0", "-1"),
        ("negativeInteger", "-1", "0"),
        ("nonPositiveInteger", "0", "1"),
    ]);
}

#[test]
fn dates_and_times_are_checked() {
    assert_values(&[
        ("date", "2024-02-29|2026-01-01Z", "2026-02-29|2026-1-1|2026-01-01+15:00"),
        ("dateTime", "2026-01-01T24:00:00", "2026-01-01 10:00:00|2026-01-01T10:00|2026-01-01T24:00:01"),
        ("time", "23:59:59.5+01:00", "25:00:00|10:00"),
        ("duration", "P1Y2M3DT4H5M6.7S|-PT1S", "P|P1YT|P1S"),
        ("gYear", "2026", "26"),
        ("gYearMonth", "2026-12", "2026-13"),
        ("gMonth", "--12", "12"),
        ("gMonthDay", "--02-29", "--02-30"),
        ("gDay", "---31", "---32"),
    ]);
}

#[test]
fn valid_date_that_no_column_can_hold_fails_check_as_it_fails_load() {
    let s = Sandbox::sqlite();
    s.write("a.xsd", list_of(&[("v", "date")])).write("a.xml", items(&["<v>-0044-03-15</v>"]));
    for command in ["check", "load"] {
        let report = s.run(&format!("{command} a.xml --xsd a.xsd --json")).exits(1).json();
        assert_eq!(report["files"][0]["problems"][0]["rule"], "fit", "{command}");
    }
}

#[test]
fn names_and_binary_values_are_checked() {
    assert_values(&[
        ("hexBinary", "0aFF|", "0|zz"),
        ("base64Binary", "QUJD|QQ= =", "QUJ|!!!!"),
        ("language", "de-CH", "de_CH"),
        ("Name", "a:b", "1a"),
        ("NCName", "é-1", "a:b"),
        ("ID", "k1", "1k"),
        ("NMTOKEN", "1a", "a b"),
        ("NMTOKENS", "a  b", "a !|"),
        ("QName", "xsi:nil|plain", "undeclared:x|a:b:c"),
    ]);
}

#[test]
fn facets_are_checked_on_values_and_not_on_their_spelling() {
    assert_values(&[
        ("string length=2", "ab|😀😀", "a|abc"),
        ("anyURI minLength=3", "a:b", "ab"),
        ("hexBinary maxLength=2", "0a0b", "0a0b0c"),
        ("NMTOKENS maxLength=2", "abc def", "a b c"),
        ("string whiteSpace=collapse maxLength=3", " a   b ", "a bc"),
        ("decimal enumeration=1.5 enumeration=2", "1.50|+2.0", "1"),
        ("decimal totalDigits=3", "00123.00|0.12", "1234|12.34"),
        ("decimal fractionDigits=1", "1.500", "1.55"),
        ("decimal minExclusive=0 maxInclusive=1", "0.001|1.0", "0.0|1.001"),
        ("date minInclusive=2026-01-01 maxExclusive=2027-01-01", "2026-01-01", "2025-12-31|2027-01-01"),
        ("dateTime maxInclusive=2026-01-01T00:00:00Z", "2026-01-01T01:00:00+01:00", "2025-12-31T23:30:00-01:00"),
    ]);
}

#[test]
fn patterns_are_anchored_and_have_the_classes_of_xsd() {
    assert_values(&[
        ("string pattern=a|bc", "a|bc", "ab|abc|xa"),
        ("string pattern=a+ pattern=b+", "aa|b", "ab"),
        ("string pattern=^a$", "^a$", "a"),
        (r"string pattern=\i\c*", "_a-1", "1a"),
        (r"string pattern=\w+", "é€+", "a_b|a-b"),
        (r"string pattern=\p{IsBasicLatin}+\p{Lu}", "aÉ", "éA"),
        ("string pattern=[a-z-[aeiou]]{2,3}", "bc|bcd", "ba|b|bcdf"),
        ("string pattern=a.b", "a😀b", "a&#10;b|a&#13;b"),
    ]);
}

#[test]
fn sequence_checks_order_and_occurrence() {
    let model = r#"<xs:sequence><xs:element name="a"/><xs:element name="b" minOccurs="2" maxOccurs="3"/>
        <xs:element name="c" minOccurs="0"/></xs:sequence>"#;
    assert_children(model, &["abb", "abbbc"], &["bb", "ab", "abbbb", "bba", "aabb", "acbb", "abxb"]);
}

#[test]
fn nested_and_repeated_choices_are_checked() {
    let model = r#"<xs:choice maxOccurs="2"><xs:element name="a"/>
        <xs:sequence><xs:element name="b"/><xs:choice><xs:element name="c"/><xs:element name="d"/></xs:choice></xs:sequence>
        </xs:choice>"#;
    assert_children(model, &["a", "aa", "bca", "bdbc"], &["", "b", "aaa"]);
}

#[test]
fn one_repeat_too_many_of_a_group_is_one_problem() {
    let model = r#"<xs:sequence maxOccurs="2"><xs:element name="a"/>
        <xs:choice><xs:element name="b"/><xs:element name="c"/></xs:choice></xs:sequence>"#;
    assert_children(model, &["abac"], &["abacab"]);
}

#[test]
fn all_takes_each_child_once_in_any_order() {
    let model = r#"<xs:all><xs:element name="a"/><xs:element name="b"/><xs:element name="c" minOccurs="0"/></xs:all>"#;
    assert_children(model, &["ab", "cba"], &["a", "aba"]);
}

#[test]
fn fixed_values_and_nil_are_checked() {
    let content = r#"<xs:sequence><xs:element name="f" type="xs:decimal" fixed="1.5" minOccurs="0"/>
        <xs:element name="n" type="xs:int" nillable="true" minOccurs="0"/></xs:sequence>"#;
    let valid = ["<f>1.50</f>", "<f/>", "<n xsi:nil='1'/>"];
    assert_verdicts(&list(content), &valid, &["<f>2</f>", "<f xsi:nil='true'/>", "<n xsi:nil='true'>1</n>", "stray"]);
}

#[test]
fn wildcards_check_namespace_and_declaration() {
    let any = |attributes: &str| list(&format!("<xs:sequence><xs:any {attributes}/></xs:sequence>"));
    assert_verdicts(&any("namespace='##other' processContents='skip'"), &["<a xmlns='urn:a'/>"], &[""]);
    assert_verdicts(&any("namespace='urn:a' processContents='lax' minOccurs='0'"), &["<a xmlns='urn:a'/>"], &["<a/>"]);
    assert_verdicts(&any("minOccurs='0'"), &["<list><item/></list>"], &["<a/>", "<list/>"]);
}
